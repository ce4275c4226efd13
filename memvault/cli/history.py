import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.cli.saving import scope, scope_option
from memvault.core.memory import history


@click.command("history")
@click.argument("ref", metavar="[ID]", required=False)
@scope_option
@click.option("--limit", type=click.IntRange(1), default=30, show_default=True, help="The most changes to give.")
@vault_option
@json_option
def command(ref: str | None, project: str, limit: int, as_json: bool) -> None:
    """List a note's versions or, with no ID, the project's recent activity.

    \b
    Example:
      memvault history 3f2a9c
    """
    workspace = open_workspace()
    found = (
        history.versions(workspace, ref)[:limit] if ref else history.activity(workspace, scope(project, False), limit)
    )
    if as_json:
        print_json({"history": found})
    else:
        lines = [f"{each.commit}  {each.date[:16]}  {each.action:8} {each.id}  {each.title}" for each in found]
        click.echo("\n".join(lines) or "No changes.")
