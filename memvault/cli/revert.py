import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.saving import print_notes
from memvault.core.memory.history import revert


@click.command("revert")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="Never needed: a revert can itself be reverted.")
@vault_option
@json_option
def command(ref: str, version: str, as_json: bool) -> None:
    """Put a note back to a version from `history`; by default, the one before.

    \b
    Example:
      memvault revert 3f2a9c
    """
    print_notes("Reverted", [revert(open_workspace(), ref, version)], as_json)
