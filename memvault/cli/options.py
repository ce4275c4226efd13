"""The options and arguments that several commands share, and how their values are read."""

import sys
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, TypeVar

import click

from memvault.model import KINDS

if TYPE_CHECKING:
    from memvault.core.workspace import Workspace

F = TypeVar("F", bound=Callable[..., None])


def _complete_kind(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    return [kind for kind in (*KINDS, "memory") if kind.startswith(begun)]


def _keep_vault(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["vault"] = value


PATH = click.Path(readable=False)  # checks nothing; it makes the shell complete file names
vault_option = click.option(
    "--vault",
    type=PATH,
    metavar="NAME|FOLDER",
    expose_value=False,
    callback=_keep_vault,
    help="Use this vault, not the usual one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
ids_argument = click.argument("refs", metavar="ID...", nargs=-1, required=True)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
kind_option = click.option(
    "--kind",
    default="",
    metavar="KIND",
    shell_complete=_complete_kind,
    help="Only notes of this kind, such as session, memory or decision.",
)
project_option = click.option(
    "--project", default="", metavar="NAME", help="Only this project. `global` means the notes for all projects."
)
tag_option = click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only notes with this tag. Repeatable.")
since_option = click.option(
    "--since", default="", metavar="DATE", help="From this date: 2026-03-14, 2026-03, 7d, last week."
)
until_option = click.option("--until", default="", metavar="DATE", help="Up to and including this date.")
scope_option = click.option("--project", default="", metavar="NAME", help="Use this project, not the current folder's.")
global_option = click.option("--global", "is_global", is_flag=True, help="For every project.")


def hosts_option(names: Collection[str], purpose: str) -> Callable[[F], F]:
    """Return the repeatable option `--host`. Its choices go in the help, where they can wrap."""
    text = f"{purpose} Repeatable. One of: {', '.join(names)}."
    return click.option("--host", "hosts", multiple=True, type=click.Choice(list(names)), metavar="NAME", help=text)


def listening_options(command: F) -> F:
    """Add the options of a command that listens on a port: `port`, and one for each field of `Access`."""
    from memvault.httpserver.access import LOOPBACK

    options = (
        click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The port, or 0 for any free one."),
        click.option(
            "--token",
            default="",
            envvar="MEMVAULT_TOKEN",
            metavar="TOKEN",
            help="Require this bearer token. Safer as MEMVAULT_TOKEN, which other users can't see.",
        ),
        click.option("--bind", "address", default=LOOPBACK, metavar="ADDRESS", help=f"Listen here, not on {LOOPBACK}."),
        click.option(
            "--allow-host", "names", multiple=True, metavar="NAME", help="Answer to this name too. Repeatable."
        ),
        click.option("--allow-remote", is_flag=True, help="Agree to be reached from other machines. Needs a token."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def chosen_vault() -> str | None:
    """Return the value of `--vault`, whether it came before or after the command's name."""
    return click.get_current_context().meta.get("vault")


def open_workspace(must_exist: bool = True) -> "Workspace":
    """Open the vault of `--vault`, or else that of `--project` or of the working folder, until the command ends."""
    workspace = open_named(must_exist=False)
    if workspace.vaults().are_several:
        workspace = _routed(workspace)
    if must_exist and not workspace.exists:
        _point_to_demo(workspace)
        workspace.require_vault()
    return workspace


def _point_to_demo(workspace: "Workspace") -> None:
    """Raise an error that says how to use the demo, if that is all that the user has."""
    from memvault.cli.output import program, typed_path
    from memvault.core.capture.consent import is_first_use
    from memvault.core.setup.demo import usual_demo
    from memvault.errors import MemvaultError

    if not chosen_vault() and is_first_use(workspace.home) and (folder := usual_demo(workspace.home)):
        remedy = f"For the demo, add `--vault {typed_path(folder)}`. For your own sessions, run `{program()} install`."
        raise MemvaultError(f"there is no vault at {workspace.root}", remedy)


def open_named(must_exist: bool = True) -> "Workspace":
    """Open the vault that `--vault` or the settings name, whatever the working folder, until the command ends."""
    from memvault.core.workspace import Workspace

    workspace = Workspace.open(chosen_vault()) if must_exist else Workspace(chosen_vault())
    return click.get_current_context().with_resource(workspace)


def open_default() -> "Workspace":
    from memvault.system.named_vaults import DEFAULT

    workspace = open_named(must_exist=False).other(DEFAULT)
    workspace.require_vault()
    return workspace


def require_person(what: str) -> None:
    """Refuse to show an agent another vault's notes: they would enter its transcript, and so its own vault."""
    from memvault.core.capture.own_vault import is_agent
    from memvault.errors import MemvaultError

    if is_agent():
        raise MemvaultError(f"an agent's session sees only its own vault, so it can't use {what}", "Use a terminal.")


def _routed(named: "Workspace") -> "Workspace":
    from memvault.core.capture.own_vault import is_agent, vault_of_caller, vault_of_project
    from memvault.core.vaults import NoVault
    from memvault.core.workspace import Workspace

    context = click.get_current_context()
    if chosen_vault():
        if is_agent():
            with Workspace() as usual:
                if named.root in usual.vaults().folders.values() and named.name != vault_of_caller(usual):
                    require_person(f"--vault {named.name}")
        return named
    project = "" if is_agent() else str(context.params.get("project") or "")
    try:
        workspace = named.other(vault_of_caller(named))
    except NoVault:
        if not project or (name := vault_of_project(named, project, unclaimed="")) == "":
            raise
        return named.other(name)
    return workspace.other(vault_of_project(workspace, project))


def scope(project: str, is_global: bool = False) -> str:
    """Return the project that `--project` and `--global` select: by default the current one, and "" for global."""
    from memvault.core.projects.resolve import chosen_project

    if project and is_global:
        raise click.UsageError("Give --project or --global, not both.")
    return "" if is_global else chosen_project(project)


def warn_if_unknown(workspace: "Workspace", project: str) -> None:
    """Say so if the vault has nothing on a project, which usually means that the user is in another folder."""
    from memvault.cli.output import warn
    from memvault.core.projects.resolve import known_projects, matching_projects, present_name

    known = known_projects(workspace)
    if known and not matching_projects(present_name(workspace, project), known):
        where = f"The vault has nothing on the project `{project}`" if project else "This is about no one project"
        warn(f"{where}. Run this in a project's folder, or give --project one of `memvault projects`.")


def text_from(argument: str) -> str:
    """Return the argument itself, or standard input if it is `-`."""
    from memvault.files import decode_strictly

    return decode_strictly(sys.stdin.buffer.read(), "standard input") if argument == "-" else argument
