import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_difference, print_json
from memvault.core.memory.history import difference


@click.command("diff")
@click.argument("ref", metavar="ID")
@click.argument("version", default="")
@vault_option
@json_option
def command(ref: str, version: str, as_json: bool) -> None:
    """Show how a note has changed since a version from `history`; by default, the one before.

    \b
    Example:
      memvault diff 3f2a9c
    """
    text = difference(open_workspace(), ref, version)
    print_json({"difference": text}) if as_json else print_difference(text)
