import click

from memvault.cli.options import ids_argument, json_option, open_workspace, text_from, vault_option
from memvault.cli.output import print_notes
from memvault.core.memory.edit import merge
from memvault.vault.notes.authorship import Author


@click.command("merge")
@ids_argument
@click.option("--text", default="", help="Give the new note this text, not their joined texts.")
@click.option("--keep", default="", metavar="ID", help="Make no new note; this one replaces the others.")
@vault_option
@json_option
def command(refs: tuple[str, ...], text: str, keep: str, as_json: bool) -> None:
    """Join several notes into a new one, which replaces them.

    \b
    Example:
      memvault merge 3f2a9c 7d04e5
    """
    print_notes("Merged into", [merge(open_workspace(), refs, text_from(text), keep, Author.CALLER)], as_json)
