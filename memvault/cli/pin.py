import click

from memvault.cli.options import ids_argument, json_option, open_workspace, vault_option
from memvault.cli.output import warn
from memvault.cli.saving import print_notes
from memvault.core.memory.edit import Revision, revise


@click.command("pin")
@ids_argument
@vault_option
@json_option
def command(refs: tuple[str, ...], as_json: bool) -> None:
    """Tell a note to every session of its project, or to all if it is global.

    \b
    Example:
      memvault pin 3f2a9c
    """
    notes = revise(open_workspace(), refs, Revision(pinned=True))
    print_notes("Pinned", notes, as_json)
    if any(note.kind == "session" for note in notes):
        warn("A pinned session is only spared from pruning. To tell it to other sessions, pin its summary.")
