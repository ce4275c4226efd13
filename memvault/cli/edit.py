from dataclasses import replace
from typing import Any

import click

from memvault.cli.options import json_option, open_workspace, text_from, vault_option
from memvault.cli.output import is_interactive, print_notes, warn
from memvault.core.memory.edit import Revision, require_editable, revise, why_untold
from memvault.core.memory.not_private import make_not_private
from memvault.core.notes.read import read
from memvault.core.notes.short import own_words
from memvault.errors import MemvaultError
from memvault.vault.notes.authorship import Author


@click.command("edit")
@click.argument("ref", metavar="ID")
@click.argument("words", metavar="[TEXT]", required=False)
@click.option("--text", help="The new text, or - for stdin.")
@click.option("--kind", help="Make it this kind of memory, such as decision.")
@click.option("--title", help="A new title.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Replaces the tags, except `private`. Repeatable.")
@click.option("--importance", type=click.IntRange(1, 5), metavar="N", help="1 to 5.")
@click.option("--expires", metavar="DATE", help="When it stops being true: 2027-03-14, friday, 30d, never.")
@click.option("--not-private", is_flag=True, help="Remove the tag `private`, which --tag never does.")
@vault_option
@json_option
def command(
    ref: str, words: str | None, text: str | None, tags: tuple[str, ...], not_private: bool, as_json: bool, **rest: Any
) -> None:
    """Change a note.

    With no TEXT and no option, it opens the note in your editor.

    \b
    Example:
      memvault edit 3f2a9c "Use pnpm 9" --importance 4
    """
    workspace = open_workspace()
    text = words if text is None else text
    revision = Revision(text=text and text_from(text), tags=tags or None, author=Author.CALLER, **rest)
    if not_private:
        note, is_still_kept = make_not_private(workspace, ref)
        if is_still_kept:
            warn(f"{note.id} is still kept from teams, by the session or the notes that it comes from.")
        if revision == Revision():
            print_notes("Edited", [note], as_json)
            return
    typed = None
    if revision == Revision() and is_interactive():
        content = read(workspace, ref)
        require_editable(content.note)
        typed = click.edit(own_words(content.text), extension=".md")
        revision = replace(revision, text=typed, author=Author.PERSON)
    try:
        (note,) = revise(workspace, [ref], revision)
    except (MemvaultError, OSError):
        if typed:
            warn(f"This text was not saved:\n{typed}")
        raise
    print_notes("Edited", [note], as_json)
    if reason := why_untold(workspace, note):
        warn(f"Agents aren't told {note.id}: {reason}.")
