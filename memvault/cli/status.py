import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core.views.status import describe, status


@click.command("status")
@vault_option
@json_option
def command(as_json: bool) -> None:
    """Show what the vault holds, and how capture and sync last went.

    \b
    Example:
      memvault status
    """
    found = status(open_workspace())
    if as_json:
        print_json(found)
    else:
        click.echo(describe(found))
