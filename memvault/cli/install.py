import click

from memvault.cli import scan
from memvault.cli.consent import disclosure
from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import is_interactive, print_json, progress_bar, warn
from memvault.core import capture, exclusion, indexing, setup, wiring
from memvault.core.sync import shown_url, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.hosts import HOSTS
from memvault.text import count


@click.command("install")
@click.option("--host", "hosts", multiple=True, type=click.Choice(list(HOSTS)), help="Only this host. Repeatable.")
@click.option("--remote", default="", metavar="URL", help="A private git repository to sync with.")
@click.option("--exclude", multiple=True, metavar="PATH", help="Never record sessions in this folder. Repeatable.")
@click.option("--yes", "-y", is_flag=True, help="Agree to push the imported history.")
@click.option("--refresh", is_flag=True, help="Only point the hosts that are wired at this installation.")
@vault_option
@json_option
def command(
    hosts: tuple[str, ...], remote: str, exclude: tuple[str, ...], yes: bool, refresh: bool, as_json: bool
) -> None:
    """Set up the vault, import your history and wire the hosts.

    Safe to run again. History is pushed only after you agree.

    \b
    Example:
      memvault install --remote git@github.com:you/memory.git --exclude ~/clients/acme
    """

    def say(message: str) -> None:
        click.echo(message, err=as_json)

    workspace = open_workspace(must_exist=False)
    report: dict[str, object] = {"vault": str(workspace.root)}
    errors: list[str] = []
    if not refresh:
        if exclude:
            exclusion.exclude_folders(workspace, list(exclude))
            workspace = open_workspace(must_exist=False)
        setup.create_vault(workspace, remote)
        setup.make_default(workspace, force=True)
        say(f"Vault: {workspace.root}")
        _try_sync(workspace, errors)  # first, so that only what the vault lacks is imported
        files = capture.transcripts(hosts=hosts)
        if workspace.remote.url and not workspace.remote.is_agreed:
            say(disclosure(capture.survey(workspace, files), shown_url(workspace)))
            if yes or (is_interactive() and _ask()):
                workspace.remote.agree()
        with progress_bar("Importing history") as progress:
            report["scan"] = scanned = capture.scan(workspace, files, progress=progress)
        scan.warn_about(scanned)
        say(scan.summary(scanned))
        with progress_bar("Indexing") as progress:
            indexed = indexing.index_keywords(workspace, progress=progress)
        say(f"Indexed {count(indexed.passages, 'passage')}. Vectors follow in the background when a session starts.")
        if not errors:
            _try_sync(workspace, errors)
        report |= {"remote": shown_url(workspace) or None, "push_agreed": workspace.remote.is_agreed}
        if not errors:
            say(_remote_summary(workspace))
    report["hosts"] = wired = wiring.wire(workspace.home, hosts, only_wired=refresh)
    for host in wired:
        if host.error:
            errors.append(host.error)
        else:
            say(f"Wired {host.host}: {', '.join(host.changed)}" if host.changed else f"{host.host} is already wired.")
    if as_json:
        print_json(report)
    for error in errors:
        warn(f"memvault: {error}")
    click.get_current_context().exit(1 if errors else 0)


def _ask() -> bool:
    click.echo("To leave a project out, press Ctrl-C now and run again with --exclude FOLDER.", err=True)
    return click.confirm("Push them?", default=False, err=True)


def _try_sync(workspace: Workspace, errors: list[str]) -> None:
    """A remote that can't be reached now must not leave the machine without capture."""
    try:
        sync(workspace)
    except MemvaultError as error:
        errors.append(str(error))


def _remote_summary(workspace: Workspace) -> str:
    if not workspace.remote.url:
        return "No remote yet. To share memory between machines: memvault install --remote URL"
    if not workspace.remote.is_agreed:
        return "Nothing was pushed. Run `memvault sync` to agree; after that it is automatic."
    return f"In sync with {shown_url(workspace)}."
