"""Tells the user of the history that an update has made readable, and asks whether to capture it."""

from collections import Counter

import click

from memvault.cli.output import is_interactive, warn
from memvault.core.capture import consent, new_hosts
from memvault.core.capture.scan import survey, transcripts
from memvault.core.sync.run import shown_addresses
from memvault.core.workspace import Workspace
from memvault.text import count


def settle(workspace: Workspace, named: tuple[str, ...] = (), yes: bool = False) -> None:
    """Record the user's decision on the waiting hosts. Naming one agrees to it; with no terminal, all go on waiting."""
    home = workspace.home
    if named:
        if new := consent.agree(home, named):
            warn(f"From now on, sessions of {', '.join(new)} are captured like any other host's.")
    elif found := new_hosts.waiting(home):
        if not (yes or is_interactive()):
            warn(new_hosts.notice(found))
        elif _is_agreed(workspace, list(found), yes):
            consent.agree(home, found)
        else:
            consent.decline(home, found)
            warn("They are now in the setting `skip_hosts`. To capture one after all: memvault scan --host NAME")
    new_hosts.record(home)


def _is_agreed(workspace: Workspace, hosts: list[str], yes: bool) -> bool:
    """List the projects in these hosts' history, and ask unless the answer is given."""
    warn("memvault can now read the history of these hosts:")
    for host in hosts:
        projects = survey(workspace, transcripts(hosts=[host]), with_captured=False) if workspace.exists else Counter()
        listed = ", ".join(f"{name} ({count(number, 'session')})" for name, number in projects.most_common())
        warn(f"  {host}: {listed or 'no session to capture yet'}")
    if workspace.exists and workspace.remote.url:
        warn(f"What is captured is synced to {shown_addresses(workspace)}.")
    if not yes:
        warn("To leave a project out, press Ctrl-C and run `memvault exclude FOLDER` first.")
    return yes or click.confirm("Capture them, now and from now on?", default=False, err=True)
