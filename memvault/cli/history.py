import click

from memvault import dates
from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option
from memvault.cli.output import print_difference, print_json, print_notes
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
        history.versions(workspace, ref)[:limit] if ref else history.activity(workspace, project or scope(""), limit)
    )
    if as_json:
        print_json({"history": found})
    else:
        lines = [f"{each.commit}  {dates.shown(each.date)}  {each.action:8} {each.id}  {each.title}" for each in found]
        click.echo("\n".join(lines) or "No changes.")


@click.command("diff")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@vault_option
@json_option
def diff_command(ref: str, version: str, as_json: bool) -> None:
    """Show how a note has changed since a version from `history`; by default, the one before.

    \b
    Example:
      memvault diff 3f2a9c
    """
    text = history.difference(open_workspace(), ref, version)
    if as_json:
        print_json({"difference": text})
    else:
        print_difference(text)


@click.command("revert")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="Never needed: a revert can itself be reverted.")
@vault_option
@json_option
def revert_command(ref: str, version: str, as_json: bool) -> None:
    """Put a note back to a version from `history`; by default, the one before.

    \b
    Example:
      memvault revert 3f2a9c
    """
    print_notes("Reverted", [history.revert(open_workspace(), ref, version)], as_json)
