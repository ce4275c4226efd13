import shlex
from collections import Counter

import click

from memvault.cli.key import encrypt_option, set_up_vault, with_key
from memvault.cli.options import PATH, json_option, open_default, vault_option, yes_option
from memvault.cli.output import confirm, is_interactive, print_json, warn
from memvault.core.capture.misplaced import Misplaced
from memvault.core.projects.excluded import warnings_about
from memvault.core.removal.purge import purge
from memvault.core.routing import former_notes, move, overview, setup
from memvault.core.routing.all_vaults import sync_each
from memvault.core.search import reindex
from memvault.core.sync.run import Synced, shown_addresses
from memvault.core.workspace import Workspace, refreshed
from memvault.errors import MemvaultError, explain
from memvault.text import count

match_option = click.option(
    "--match", "patterns", multiple=True, metavar="PATTERN", help="Projects such as 'example.com/acme/*'. Repeatable."
)
folder_option = click.option(
    "--folder", "folders", multiple=True, type=PATH, metavar="PATH", help="Every project in this folder. Repeatable."
)


@click.group("vaults", invoke_without_command=True)
@vault_option
@json_option
def command(as_json: bool) -> None:
    """Keep projects apart in several vaults, such as work and personal ones.

    A route (--match or --folder) says which projects go to a vault; all others go to the default vault. With no
    subcommand, this lists the vaults with their routes and remotes.

    \b
    Example:
      memvault vaults add work --folder ~/job --match 'example.com/acme/*'
    """
    if click.get_current_context().invoked_subcommand:
        return
    found = overview.overview(open_default())
    if as_json:
        print_json({"vaults": found})
    else:
        click.echo("\n".join(map(overview.describe, found)))


@command.command("add")
@click.argument("name")
@click.option("--remote", default="", metavar="URL", help="A private git repository for this vault alone.")
@encrypt_option
@match_option
@folder_option
@click.option(
    "--path", default="", type=PATH, metavar="FOLDER", help="Where to keep it.  [default: ~/memory-vault-NAME]"
)
@vault_option
@json_option
def add(
    name: str, remote: str, encrypt: bool, patterns: tuple[str, ...], folders: tuple[str, ...], path: str, as_json: bool
) -> None:
    """Create or join a vault, or add routes to one.

    Giving a remote is your agreement to push this vault to it.
    """
    if encrypt and not remote:
        raise click.UsageError("--encrypt needs --remote.")
    default, routes = open_default(), setup.routes_from(name, patterns, folders)
    workspace = setup.add(default, name, routes, remote, path, lambda new: set_up_vault(new, remote, encrypt, as_json))
    if remote:
        workspace.remote.agree()
    failed = _sync([default, workspace])
    if remote and not workspace.remote.is_encrypted:
        warn(f"Keep {shown_addresses(workspace)} private: it will hold everything from this vault's projects.")
    held = Misplaced(refreshed(default)).projects().get(name, {})
    (added,) = (each for each in overview.overview(default) if each.name == name)
    added.in_default = {project: kinds.total() for project, kinds in held.items()}
    if as_json:
        print_json(added)
    else:
        click.echo(overview.describe(added, with_projects=False))
        _print_held(name, held)
    if not workspace.remote.url:
        warn(f"It stays on this machine. To sync it, or to join it elsewhere: memvault vaults add {name} --remote URL")
    if (patterns or folders) and default.remote.url:
        warn("Update memvault on your other machines: an older release knows no routes, and captures into the default.")
    for warning in warnings_about(folders):
        warn(warning.replace("excluded", "routed"))
    for message in setup.clashes(default):
        warn(f"memvault: {message}")
    click.get_current_context().exit(1 if remote and name in failed else 0)


@command.command("move")
@click.argument("project")
@click.argument("name")
@click.option(
    "--purge/--keep-history",
    "is_purging",
    default=None,
    help="Remove the notes from the old vault's git history on every machine, or don't.  [default: ask]",
)
@click.option("--yes", "-y", is_flag=True, help="Don't ask: the same as --purge, unless --keep-history is given.")
@vault_option
@json_option
def move_(project: str, name: str, is_purging: bool | None, yes: bool, as_json: bool) -> None:
    """Move a project to another vault.

    Its notes move to the vault NAME, and its later sessions go there too. PROJECT is a name or a folder.
    If this is interrupted, run it again.
    """
    default = open_default()
    if name not in default.vaults().names:
        raise MemvaultError(f"no vault is called {name}", f"Add it with `memvault vaults add {name}`.")
    target, present = default.other(name), [each for each in default.all() if each.exists]
    target.require_vault()
    _sync(present)  # so that what other machines have written moves too
    moved = move.move(default, move.find_project(default, project), target)
    failed = _sync([target])  # first: other machines must not lose sight of the notes
    sources = [each for each in present if each.name != name]
    _sync(sources)
    if not as_json:
        amounts = f"{count(moved.sessions, 'session')} and {count(moved.notes, 'other note')}"
        click.echo(f"Moved {amounts} of {moved.project} to the vault {name}. Its later sessions go there too.")
    left, purged = [], []
    for source in sources:
        if any(each.is_team and moved.names & set(each.projects) for each in source.sources.load().values()):
            warn(f"Its notes are withdrawn from your team. To share them again: memvault sources add --vault {name}")
        if not (paths := former_notes.paths_in_history(source, target, moved.names)):
            continue
        if not _wants_purge(source, yes or None if is_purging is None else is_purging):
            left.append(source.name)
        elif failed:
            raise MemvaultError(f"the history was kept, because {name} isn't pushed yet", "Run this again once it is.")
        else:
            purge(source, [], paths)
            purged.append(source.name)
    for each in present:
        reindex.index_keywords(each)
    for old in left:
        warn(f"The history of the vault {old} still holds them. To remove them there, run this again with --purge.")
    if as_json:
        counts = {"project": moved.project, "vault": name, "sessions": moved.sessions, "notes": moved.notes}
        print_json(counts | {"purged_from": purged, "in_history_of": left})
    for old in [] if as_json else purged:
        click.echo(f"Removed them from the history of the vault {old}. Other machines follow when they sync.")


@command.command("remove")
@click.argument("name")
@match_option
@folder_option
@yes_option
@vault_option
@json_option
def remove(name: str, patterns: tuple[str, ...], folders: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Stop using a vault on this machine.

    No note is deleted. The vault's routes stay, so its projects' sessions are no longer recorded here.

    With --match or --folder, it keeps the vault and drops only those routes, on every machine.
    """
    default = open_default()
    if routes := setup.routes_from(name, patterns, folders):
        setup.require_routes(default, routes)
        if not yes:
            confirm("Send new sessions that only those routes claim to the default vault, on every machine?")
        setup.drop_routes(default, routes)
        _sync([default])
        report: dict[str, object] = {"name": name, "dropped": [route.value for route in routes]}
        message = f"Dropped {count(len(routes), 'route')} of {name}. The sessions that it has stay there."
    else:
        root = setup.remove(default, name)
        report = {"name": name, "path": str(root)}
        message = (
            f"This machine no longer uses the vault {name}. Its notes are still in {root}.\n"
            f"Its projects' sessions are not captured here until you run `memvault vaults add {name}` again."
        )
    if as_json:
        print_json(report)
    else:
        click.echo(message)


def _sync(workspaces: list[Workspace]) -> set[str]:
    """Sync these vaults, warn of each that fails, and return their names."""
    failed = set()
    for workspace, first in sync_each(workspaces) if workspaces else ():
        if not isinstance(outcome := with_key(workspace, first), Synced):
            failed.add(workspace.name)
            warn(f"memvault: the vault {workspace.name} didn't sync: {explain(outcome)}")
    return failed


def _print_held(name: str, held: dict[str, Counter[str]]) -> None:
    if held:
        click.echo("The default vault already has these. They stay there until you move them:")
    for project, kinds in sorted(held.items()):
        amounts = ", ".join(count(number, kind) for kind, number in sorted(kinds.items(), reverse=True))
        click.echo(f"  memvault vaults move {shlex.quote(project)} {name}    # {amounts}")


def _wants_purge(source: Workspace, is_purging: bool | None) -> bool:
    if is_purging is not None or not is_interactive():
        return bool(is_purging)
    warn("Removing them rewrites history, here and on the remote. A machine with an older memvault must then update.")
    return click.confirm(f"Remove them from the history of the vault {source.name} too?", err=True)
