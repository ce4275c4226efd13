from contextlib import suppress
from pathlib import Path

import click

from memvault.cli.key import asking_for_key, encrypt_option, set_up_vault
from memvault.cli.new_hosts import settle
from memvault.cli.options import PATH, hosts_option, json_option, open_named, vault_option
from memvault.cli.output import confirm, disclosure, is_interactive, print_json, progress_bar, short_path, warn
from memvault.cli.scan import summary, warn_about
from memvault.core.capture import consent, new_hosts
from memvault.core.capture.scan import scan_all, survey, transcripts
from memvault.core.removal.exclude import exclude_folders
from memvault.core.search import reindex
from memvault.core.setup import install_hosts
from memvault.core.setup.agents import SKIPPED, UNDECIDED, UNREADABLE, Agent, agents
from memvault.core.setup.first_brief import busiest_brief
from memvault.core.setup.init import make_default
from memvault.core.sync.run import shown_addresses, shown_url, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.hosts import HOSTS
from memvault.system import under_way
from memvault.text import count
from memvault.transcripts import READERS, Reader
from memvault.vault.git.filters import NotesFiltered

_RECORDING = {
    None: "sessions are recorded",
    UNREADABLE: "sessions aren't recorded: memvault can't read them",
    SKIPPED: "sessions aren't recorded: it is in the setting `skip_hosts`",
    UNDECIDED: "sessions aren't recorded until you run `memvault scan --host {}`",
}


@click.command("install")
@hosts_option(HOSTS, "Wire only this agent.")
@click.option("--remote", default="", metavar="URL", help="A private git repository to sync with.")
@encrypt_option
@click.option(
    "--exclude", type=PATH, multiple=True, metavar="PATH", help="Never record sessions in this folder. Repeatable."
)
@click.option("--yes", "-y", is_flag=True, help="Agree to import every agent's history, and to push it.")
@click.option("--refresh", is_flag=True, help="Only update the agents that are wired already, as after an update.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@vault_option
@json_option
def command(
    hosts: tuple[str, ...],
    remote: str,
    encrypt: bool,
    exclude: tuple[str, ...],
    yes: bool,
    refresh: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Create the vault, import your history and wire your agents.

    Wiring adds memvault to an agent's settings, so that the agent can use the vault. `memvault uninstall` undoes it.
    The sessions of every agent that memvault can read are recorded, whether that agent is wired or not.

    It is safe to run again. Your history is pushed to a remote only after you agree.

    \b
    Example:
      memvault install --exclude ~/clients/acme
      memvault install --remote git@github.com:you/memory.git
    """

    def say(message: str) -> None:
        click.echo(message, err=as_json)

    workspace = open_named(must_exist=False)
    report: dict[str, object] = {"vault": str(workspace.root), "dry_run": dry_run}
    errors: list[str] = []
    if not refresh:  # that leaves each host with its own installation
        _announce_takeover(workspace, hosts, may_ask=not (yes or dry_run))
    if dry_run and not refresh:
        waits = {} if hosts or yes or consent.is_first_use(workspace.home) else new_hosts.waiting(workspace.home)
        names = hosts or [name for name in READERS if name not in (*waits, *workspace.config.skip_hosts)]
        found = {name: len(files) for name in names if (files := _history((name,)))}
        report["transcripts"] = found
        say(f"Would {'use' if workspace.exists else 'create'} the vault at {workspace.root}")
        for folder in exclude:
            say(f"Would exclude {folder}")
        for name, number in found.items():
            say(f"Would import what is new in {count(number, 'transcript')} of {name}")
        if waits:
            say(f"Would ask before importing the history of {', '.join(waits)}")
        if remote:
            how = (", encrypted" if encrypt else "") + ("" if yes else ", and ask before pushing")
            say(f"Would sync with {workspace.redactor.redact(remote)}{how}")
    elif not refresh:
        consent.begin(workspace.home)
        if exclude:
            for warning in exclude_folders(workspace, list(exclude)):
                warn(warning)
            workspace = open_named(must_exist=False)
        set_up_vault(workspace, remote, encrypt, as_json)
        make_default(workspace, force=True)
        click.get_current_context().with_resource(under_way.marked(workspace.home / install_hosts.UNFINISHED))
        say(f"Your vault is {short_path(workspace.root)}.")
        _try_sync(workspace, errors)  # first, so that only what the vault lacks is imported
        settle(workspace, hosts, yes)
        files = _history(hosts)
        if workspace.remote.url and not workspace.remote.is_agreed:
            # Whichever hosts are named, the next sweep reads them all.
            say(disclosure(survey(workspace, transcripts()), shown_addresses(workspace)))
            if yes or (is_interactive() and _ask()):
                workspace.remote.agree()
        with suppress(NotesFiltered):  # the notes are written, and a sync says why they aren't committed
            with progress_bar("Importing history") as progress:
                report["scan"] = scanned = scan_all(workspace, files, progress=progress)
            warn_about(scanned)
            say(summary(scanned))
        with progress_bar("Indexing") as progress:
            indexed = reindex.index_keywords(workspace, progress=progress)
        say(f"Indexed {count(indexed.passages, 'passage')} of text. {_vectors_summary(workspace)}")
        if not errors:
            _try_sync(workspace, errors)
        report |= {"remote": shown_url(workspace) or None, "push_agreed": workspace.remote.is_agreed}
        if not errors:
            say(_remote_summary(workspace))
    report["hosts"] = wired = install_hosts.wire(workspace.home, hosts, only_wired=refresh, dry_run=dry_run)
    errors += [host.error for host in wired if host.error]
    for host in wired:
        if host.changed:
            say(f"{'Would wire' if dry_run else 'Wired'} {host.host}: {', '.join(host.changed)}")
    if refresh and not hosts and not dry_run:
        settle(workspace, yes=yes)
    if not dry_run and not refresh:
        (workspace.home / install_hosts.UNFINISHED).unlink(missing_ok=True)
        if brief := busiest_brief(workspace):
            say(f"\nWhat a new session in {brief[0]} is told:\n\n{brief[1]}")
    agreeing = _would_record(workspace, hosts, yes) if dry_run and not refresh else []
    report["agents"] = present = agents(workspace.home, agreeing, [host.host for host in wired if not host.error])
    report["restart"] = restart = [host.host for host in wired if host.changed and not (host.error or dry_run)]
    say(_agents_summary(present, dry_run))
    for host in wired:
        for step in host.todo:
            say(f"To do for {host.host}: {step}")
    if refresh and not dry_run:
        say("Restart any agent or viewer that was running during the update: until then memvault fails in it.")
    elif restart:
        say(f"Restart {', '.join(restart)} now: an agent that is already running doesn't see the change.")
    if as_json:
        print_json(report)
    for error in errors:
        warn(f"memvault: {error}")
    click.get_current_context().exit(1 if errors else 0)


def _announce_takeover(workspace: Workspace, hosts: tuple[str, ...], may_ask: bool) -> None:
    """Say which hosts are wired to another `MEMVAULT_HOME` before anything changes, and ask on a terminal."""
    taken = install_hosts.wired_elsewhere(workspace.home, hosts)
    for folder, names in taken.items():
        warn(
            f"memvault is already wired into {', '.join(names)} with MEMVAULT_HOME={folder}. Installing here replaces "
            "those hooks and servers, and that installation gets no more sessions from them."
        )
    if taken:
        warn("To keep work and personal apart, keep one installation and run `memvault vaults add`.")
        if may_ask and is_interactive():
            confirm("Replace them?")


def _would_record(workspace: Workspace, hosts: tuple[str, ...], yes: bool) -> list[str]:
    """Return the hosts that this installation would begin to record, if it were no dry run."""
    if consent.is_first_use(workspace.home):
        return [*hosts, *consent.undecided(workspace.home)]
    return list(hosts or (new_hosts.waiting(workspace.home) if yes else ()))


def _agents_summary(found: list[Agent], dry_run: bool) -> str:
    """Return a line for each agent, and what those lines mean."""
    if not found:
        return "\nNo agent was found on this machine.\n"
    width = max(len(each.host) for each in found)
    lines = [f"\nYour agents{', as they would be' if dry_run else ''}:"]
    for each in found:
        wiring = "wired" if each.wired else "not wired"
        lines.append(f"  {each.host:{width}}  {wiring:9}  {_RECORDING[each.reason].format(each.host)}")
    lines.append("A wired agent can search the vault and save to it.")
    if any(not each.wired and HOSTS[each.host].files() for each in found):
        lines.append("To wire another, run `memvault install --host NAME`.")
    if any(each.recorded and not each.wired for each in found):
        lines.append("Sessions are recorded and synced even if their agent isn't wired, whenever a wired one starts.")
        lines.append("To stop that, add the agent to the setting `skip_hosts`, or run `memvault exclude FOLDER`.")
    return "\n".join([*lines, ""])


def _history(hosts: tuple[str, ...]) -> dict[Path, Reader]:
    """Return the transcripts of these hosts, or of every host that is captured if none is named."""
    return transcripts(hosts=hosts)


def _ask() -> bool:
    click.echo("To leave a project out, press Ctrl-C now and run again with --exclude FOLDER.", err=True)
    return click.confirm("Push them?", default=False, err=True)


def _try_sync(workspace: Workspace, errors: list[str]) -> None:
    """Sync, and add any failure to `errors`. An unreachable remote must not stop capture from being set up."""
    try:
        asking_for_key(workspace, lambda: sync(workspace))
    except MemvaultError as error:
        errors.append(str(error))


def _vectors_summary(workspace: Workspace) -> str:
    from memvault.index.semantic.embedder import missing_runtime

    if error := missing_runtime(workspace.config.model, workspace.config.backend):
        return f"Search is by keyword only: {error.cause}. {error.remedy}"
    if workspace.config.backend == "off":
        return "Search is by keyword only, because the setting `backend` is off."
    return "Search by keyword works now; search by meaning gets ready after an agent's next start."


def _remote_summary(workspace: Workspace) -> str:
    if not workspace.remote.url:
        return (
            "The vault is on this machine only. To sync it with a private git repository: memvault install --remote URL"
        )
    if not workspace.remote.is_agreed:
        return "Nothing was pushed. Run `memvault sync` to agree; after that it is automatic."
    return f"In sync with {shown_url(workspace)}{', encrypted' if workspace.remote.is_encrypted else ''}."
