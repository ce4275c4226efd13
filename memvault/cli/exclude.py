import click

from memvault.cli.options import PATH, json_option, open_named, open_workspace, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.removal.exclude import exclude
from memvault.core.vaults import NoVault
from memvault.text import count


@click.command("exclude")
@click.argument("target", type=PATH, metavar="PATH|SESSION")
@click.option("--undo", is_flag=True, help="Record it again.")
@vault_option
@json_option
def command(target: str, undo: bool, as_json: bool) -> None:
    """Keep a folder or a session from being recorded.

    A folder includes its subfolders and git worktrees. Put a path with wildcards in quotes. What is already recorded
    stays until you `forget` it.

    \b
    Example:
      memvault exclude ~/clients/acme
    """
    try:
        workspace = open_workspace(must_exist=False)
    except NoVault:  # every vault heeds an exclusion, whichever holds it
        workspace = open_named(must_exist=False)
    excluded = exclude(workspace, target, undo)
    ids = [note.id for note in excluded.captured]
    if as_json:
        print_json({excluded.kind: excluded.name, "excluded": not undo, "captured": ids})
    else:
        click.echo(f"The {excluded.kind} {excluded.name} is {'no longer ' if undo else ''}excluded.")
    for warning in excluded.warnings:
        warn(warning)
    if ids:
        listed = " ".join(ids[:10]) + (" ..." if len(ids) > 10 else "")
        warn(f"The vault already has {count(len(ids), 'session')} that may be from it: memvault forget {listed}")
