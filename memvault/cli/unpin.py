import click

from memvault.cli.options import ids_argument, json_option, open_workspace, vault_option
from memvault.cli.saving import print_notes
from memvault.core.memory.edit import Revision, revise


@click.command("unpin")
@ids_argument
@vault_option
@json_option
def command(refs: tuple[str, ...], as_json: bool) -> None:
    """Let a note compete for a place in the context like any other.

    \b
    Example:
      memvault unpin 3f2a9c
    """
    print_notes("Unpinned", revise(open_workspace(), refs, Revision(pinned=False)), as_json)
