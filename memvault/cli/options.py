"""Options that several commands share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from memvault.core.workspace import Workspace


def _keep_vault(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["vault"] = value


vault_option = click.option(
    "--vault", metavar="FOLDER", expose_value=False, callback=_keep_vault, help="The vault, if not the usual one."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
ids_argument = click.argument("refs", metavar="ID...", nargs=-1, required=True)
yes_option = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")
kind_option = click.option("--kind", default="", metavar="KIND", help="Only notes of this kind, such as session.")
project_option = click.option("--project", default="", metavar="NAME", help="Only this project.")


def chosen_vault() -> str | None:
    return click.get_current_context().meta.get("vault")


def open_workspace(must_exist: bool = True) -> "Workspace":
    from memvault.core.workspace import Workspace

    workspace = Workspace.open(chosen_vault()) if must_exist else Workspace(chosen_vault())
    return click.get_current_context().with_resource(workspace)
