from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from memvault.cli.key import asking_for_key, encrypt_option, set_up_vault
from memvault.cli.new_hosts import settle
from memvault.cli.options import PATH, json_option, open_named, vault_option
from memvault.cli.output import confirm, disclosure, is_interactive, print_json, progress_bar, warn
from memvault.cli.scan import summary, warn_about
from memvault.core.capture import consent, new_hosts
from memvault.core.capture.scan import scan_all, survey, transcripts
from memvault.core.removal.exclude import exclude_folders
from memvault.core.search import reindex
from memvault.core.setup import install_hosts
from memvault.core.setup.first_brief import busiest_brief
from memvault.core.setup.init import make_default
from memvault.core.sync.run import shown_addresses, shown_url, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.hosts import HOSTS
from memvault.text import count
from memvault.transcripts import READERS, Reader
from memvault.vault.git.filters import NotesFiltered


@click.command("install")
@click.option("--host", "hosts", multiple=True, type=click.Choice(list(HOSTS)), help="Only this host. Repeatable.")
@click.option("--remote", default="", metavar="URL", help="A private git repository to sync with.")
@encrypt_option
@click.option(
    "--exclude", type=PATH, multiple=True, metavar="PATH", help="Never record sessions in this folder. Repeatable."
)
@click.option("--yes", "-y", is_flag=True, help="Agree to import every host's history, and to push it.")
@click.option("--refresh", is_flag=True, help="Only point the hosts that are wired at this installation.")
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
    """Set up the vault, import your history and wire the hosts that are installed.

    Safe to run again. History is pushed only after you agree.

    \b
    Example:
      memvault install --remote git@github.com:you/memory.git --exclude ~/clients/acme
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
        say(f"Vault: {workspace.root}")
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
        say(f"Indexed {count(indexed.passages, 'passage')}. {_vectors_summary(workspace)}")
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
        elif not host.error and HOSTS[host.host].files():
            say(f"{host.host} is already wired.")
    if refresh and not hosts:
        _mention_unwired_hosts(workspace, say)
        if not dry_run:
            settle(workspace, yes=yes)
    for host in wired:
        for step in host.todo:
            say(f"To do for {host.host}: {step}")
    if not dry_run and not refresh and (brief := busiest_brief(workspace)):
        say(f"\nWhat a new session in {brief[0]} is told:\n\n{brief[1]}")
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


def _mention_unwired_hosts(workspace: Workspace, say: Callable[[str], None]) -> None:
    unwired = [name for name in install_hosts.present() if not HOSTS[name].is_wired()]
    if unwired:
        say(f"Installed but not wired: {', '.join(unwired)}. `memvault install` wires them.")
    if captured := [name for name in unwired if name in consent.swept(workspace.home)]:
        say(f"Sessions of {', '.join(captured)} are captured and synced all the same, from an agent's next start.")
        say("To keep a folder's out, run `memvault exclude FOLDER` before then.")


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
    return "Vectors follow in the background when a session starts."


def _remote_summary(workspace: Workspace) -> str:
    if not workspace.remote.url:
        return "No remote yet. To share memory between machines: memvault install --remote URL"
    if not workspace.remote.is_agreed:
        return "Nothing was pushed. Run `memvault sync` to agree; after that it is automatic."
    return f"In sync with {shown_url(workspace)}{', encrypted' if workspace.remote.is_encrypted else ''}."
