import click

from memvault import dates
from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option
from memvault.cli.output import print_difference, print_json, print_notes
from memvault.core.memory import history
from memvault.vault.notes.escape import unescape


@click.command("history")
@click.argument("ref", metavar="[ID]", required=False)
@click.argument("version", default="")
@scope_option
@click.option("--limit", type=click.IntRange(1), default=30, show_default=True, help="The most changes to give.")
@vault_option
@json_option
def command(ref: str | None, version: str, project: str, limit: int, as_json: bool) -> None:
    """List a note's versions, or show one. With no ID, list the project's recent activity.

    \b
    Example:
      memvault history 3f2a9c
      memvault history 3f2a9c 81be07
    """
    workspace = open_workspace()
    if ref and version:
        shown, body = history.version_of(workspace, ref, version)
        if as_json:
            print_json(vars(shown) | {"text": unescape(body)})
        else:
            click.secho(shown.title, bold=True)
            click.secho(f"{shown.commit}  {dates.shown(shown.date)}  {shown.action}", dim=True)
            click.echo(f"\n{unescape(body)}")
        return
    found = history.versions(workspace, ref, limit) if ref else history.activity(workspace, project or scope(""), limit)
    if as_json:
        print_json({"history": found})
    else:
        lines = [f"{each.commit}  {dates.shown(each.date)}  {each.action:8} {each.id}  {each.title}" for each in found]
        click.echo("\n".join(lines) or "No changes.")


@click.command("diff")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@click.argument("other", default="")
@vault_option
@json_option
def diff_command(ref: str, version: str, other: str, as_json: bool) -> None:
    """Show how a note has changed since a version from `history`; by default, the one before.

    With two versions, compare those.

    \b
    Example:
      memvault diff 3f2a9c
      memvault diff 3f2a9c 81be07 c4d913
    """
    text = history.difference(open_workspace(), ref, version, other)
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
    """Put back a note's text from a version in `history`; by default, the one before.

    A later pin, approval, expiry or replacement stays.

    \b
    Example:
      memvault revert 3f2a9c
    """
    note, has_changed = history.revert(open_workspace(), ref, version)
    print_notes("Reverted" if has_changed else "Nothing to restore in", [note], as_json)
