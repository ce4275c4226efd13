import click

from memvault.cli.options import ids_argument, json_option, open_workspace, vault_option
from memvault.cli.output import print_notes, warn
from memvault.core.memory.edit import Revision, revise, why_untold


@click.command("pin")
@ids_argument
@vault_option
@json_option
def command(refs: tuple[str, ...], as_json: bool) -> None:
    """Have a note told to every new session in its project.

    A global note is told in every project.

    \b
    Example:
      memvault pin 3f2a9c
    """
    workspace = open_workspace()
    notes = revise(workspace, refs, Revision(pinned=True))
    print_notes("Pinned", notes, as_json)
    for note in notes:
        if reason := why_untold(workspace, note):
            warn(f"Agents still aren't told {note.id}: {reason}.")
    if any(note.kind == "session" for note in notes):
        warn("A pinned session is only spared from pruning. To tell it to other sessions, pin its summary.")


@click.command("unpin")
@ids_argument
@vault_option
@json_option
def unpin_command(refs: tuple[str, ...], as_json: bool) -> None:
    """Undo a pin.

    New sessions may still be told the note, if there is room for it.

    \b
    Example:
      memvault unpin 3f2a9c
    """
    print_notes("Unpinned", revise(open_workspace(), refs, Revision(pinned=False)), as_json)
