import click

from memvault import local_time
from memvault.cli.options import json_option, kind_option, open_workspace, project_option, vault_option
from memvault.cli.output import print_json
from memvault.core.notes.filters import Filters
from memvault.core.removal.forget import dependants, forget
from memvault.core.removal.prune import prunable
from memvault.core.removal.retention import trust_clock
from memvault.text import count


@click.command("prune")
@click.option("--older-than", default="", metavar="DATE", help="Notes unchanged since then: 2y, 2025-01.")
@kind_option
@project_option
@click.option("--yes", "-y", is_flag=True, help="Really forget them.")
@vault_option
@json_option
def command(older_than: str, kind: str, project: str, yes: bool, as_json: bool) -> None:
    """Find old or expired notes, and remove them if you agree.

    Without --yes, it only lists them. Pinned notes are never removed.

    \b
    Example:
      memvault prune --kind session --older-than 2y
    """
    workspace = open_workspace()
    notes = prunable(workspace, Filters(project=project, kind=kind), older_than)
    along = dependants(workspace, notes, for_age=True)
    if yes and notes:
        forget(workspace, notes, for_age=True)
    if yes and older_than:
        trust_clock(workspace)
    notes += along
    if as_json:
        print_json({"forgotten": yes, "notes": [note.as_json() for note in notes]})
        return
    for note in notes:
        click.echo(f"{note.id}  {local_time.day(note.updated)}  {note.kind}  {note.title}")
    number = count(len(notes), "note")
    click.echo(f"Forgot {number}." if yes else f"A dry run: --yes would forget {number}.")
