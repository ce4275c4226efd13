from contextlib import suppress
from dataclasses import asdict

import click

from memvault.cli.options import json_option, open_default, open_named, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core.views.status import describe, status
from memvault.errors import MemvaultError


@click.command("status")
@vault_option
@json_option
def command(as_json: bool) -> None:
    """Show what the vault holds, and whether recording, sync and search are up to date.

    \b
    Example:
      memvault status
    """
    workspace = open_named(must_exist=False)
    if workspace.vaults().are_several:
        _of_several(as_json)
        return
    workspace.require_vault()
    found = status(workspace)
    if as_json:
        print_json(found)
    else:
        click.echo(describe(found))


def _of_several(as_json: bool) -> None:
    """Show the status of the working folder's vault, or else of the default one, and an overview of each."""
    from memvault.core.capture.own_vault import is_agent
    from memvault.core.routing import overview, setup

    workspace = open_default()
    vaults = overview.overview(workspace)
    problems = list(map(str, setup.clashes(workspace)))
    with suppress(MemvaultError):  # the overview says what is missing
        workspace = open_workspace()
    found = status(workspace)
    if is_agent():  # another vault's projects must not enter its transcript
        problems = []
        for each in vaults:
            each.in_default = {}
    if as_json:
        print_json(asdict(found) | {"vaults": vaults, "route_errors": problems})
    else:
        click.echo("\n".join([describe(found), "", *map(overview.describe, vaults), *problems]))
