import click

from memvault import dates
from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option, warn_if_unknown
from memvault.cli.output import print_difference, print_json, print_notes
from memvault.core.memory import history
from memvault.vault.notes.escape import unescape


@click.command("history")
@click.argument("ref", metavar="[ID]", required=False)
@click.argument("version", default="")
@scope_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", default=30, show_default=True, help="List at most this many."
)
@vault_option
@json_option
def command(ref: str | None, version: str, project: str, limit: int, as_json: bool) -> None:
    """List a note's versions.

    With a VERSION from that list, it prints that version. With no ID, it lists the project's latest changes.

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
        if not (found or ref):
            warn_if_unknown(workspace, scope(project))


@click.command("diff")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@click.argument("other", default="")
@vault_option
@json_option
def diff_command(ref: str, version: str, other: str, as_json: bool) -> None:
    """Show how a note has changed.

    It compares the note with its previous version, or with a VERSION that `memvault history ID` lists. Given two
    versions, it compares those.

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
    """Put back an earlier version of a note.

    That is the previous version, or a VERSION that `memvault history ID` lists. If you have since pinned, approved or
    replaced the note, or set when it expires, that stays as it is.

    \b
    Example:
      memvault revert 3f2a9c
    """
    note, has_changed = history.revert(open_workspace(), ref, version)
    print_notes("Reverted" if has_changed else "Nothing to restore in", [note], as_json)
