import click

from memvault.cli.options import ids_argument, json_option, open_workspace, text_from, vault_option
from memvault.cli.output import print_notes
from memvault.core.memory.edit import merge
from memvault.vault.notes.authorship import Author


@click.command("merge")
@ids_argument
@click.option("--text", default="", help="The joined note's text, in place of all of theirs.")
@click.option("--keep", default="", metavar="ID", help="Keep this one of them, in place of a new note.")
@vault_option
@json_option
def command(refs: tuple[str, ...], text: str, keep: str, as_json: bool) -> None:
    """Join notes into a new one that supersedes them, or keep one in place of the others.

    \b
    Example:
      memvault merge 3f2a9c 7d04e5
    """
    print_notes("Merged into", [merge(open_workspace(), refs, text_from(text), keep, Author.CALLER)], as_json)
