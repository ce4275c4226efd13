"""Options that several commands share."""

from typing import TYPE_CHECKING

import click

from memvault.model import KINDS

if TYPE_CHECKING:
    from memvault.core.workspace import Workspace


def _kinds(context: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    return [kind for kind in (*KINDS, "memory") if kind.startswith(begun)]


def _keep_vault(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["vault"] = value


PATH = click.Path(readable=False)  # checks nothing; it makes the shell complete file names
vault_option = click.option(
    "--vault",
    type=PATH,
    metavar="FOLDER",
    expose_value=False,
    callback=_keep_vault,
    help="The vault, if not the usual one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
ids_argument = click.argument("refs", metavar="ID...", nargs=-1, required=True)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
kind_option = click.option(
    "--kind", default="", metavar="KIND", shell_complete=_kinds, help="Only notes of this kind, such as session."
)
project_option = click.option("--project", default="", metavar="NAME", help="Only this project.")


def chosen_vault() -> str | None:
    return click.get_current_context().meta.get("vault")


def open_workspace(must_exist: bool = True) -> "Workspace":
    from memvault.core.workspace import Workspace

    workspace = Workspace.open(chosen_vault()) if must_exist else Workspace(chosen_vault())
    return click.get_current_context().with_resource(workspace)
