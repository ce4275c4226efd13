"""Tells the user of the history that an update has made readable, and asks whether to capture it."""

import click

from memvault.cli.output import is_interactive, warn
from memvault.core.capture import consent, new_hosts
from memvault.core.capture.scan import survey, transcripts
from memvault.core.sync.run import shown_addresses
from memvault.core.workspace import Workspace
from memvault.text import count


def settle(workspace: Workspace, named: tuple[str, ...] = (), yes: bool = False) -> None:
    """Record the user's decision on each waiting host. Naming one agrees to it; with no terminal, all wait."""
    home = workspace.home
    if named:
        if new := [host for host in consent.undecided(home) if host in named]:
            consent.agree(home, new)
            warn(f"From now on, sessions of {', '.join(new)} are captured like any other host's.")
    elif (found := new_hosts.waiting(home)) and not (yes or is_interactive()):
        warn(new_hosts.notice(found))
    else:
        for host in found:
            warn(_disclosure(workspace, host))
            if yes or click.confirm(f"Capture {host}'s sessions, now and from now on?", default=False, err=True):
                consent.agree(home, [host])
            else:
                consent.decline(home, host)
                warn(f"Added {host} to the setting `skip_hosts`. Take it out to be asked again.")
    new_hosts.record(home)


def _disclosure(workspace: Workspace, host: str) -> str:
    lines = [f"memvault can now read the history of {host}."]
    if workspace.exists:
        projects = survey(workspace, transcripts(hosts=[host]), with_captured=False)
        lines += [f"  {name}  ({count(number, 'session')})" for name, number in projects.most_common()]
        if workspace.remote.url:
            lines.append(f"What is captured is synced to {shown_addresses(workspace)}.")
    lines.append("To leave a project out, press Ctrl-C and run `memvault exclude FOLDER` first.")
    return "\n".join(lines)
