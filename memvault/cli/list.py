from typing import Any

import click

from memvault import local_time
from memvault.cli.options import (
    json_option,
    kind_option,
    open_workspace,
    project_option,
    since_option,
    tag_option,
    until_option,
    vault_option,
)
from memvault.cli.output import print_json, warn
from memvault.core.memory.states import notes_in_state
from memvault.core.notes.filters import Filters
from memvault.model import STATES, Note
from memvault.text import one_line

_SCREENFUL = 30
_OUTCOME = 400


@click.command("list")
@kind_option
@project_option
@tag_option
@since_option
@until_option
@click.option("--state", type=click.Choice(STATES), help="Only notes in this state.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"List at most this many.  [default: {_SCREENFUL}; all with --json]",
)
@vault_option
@json_option
def command(state: str | None, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List sessions and other notes, the latest first.

    \b
    Example:
      memvault list --kind session --project shop --since monday
    """
    workspace = open_workspace()
    notes = notes_in_state(workspace, Filters(state=state or "", **filters))
    if as_json:
        print_json({"notes": [_as_json(note) for note in notes[:limit]]})
        return
    shown = notes[: limit or _SCREENFUL]
    for note in shown:
        kind = "subagent" if note.is_subagent else note.kind
        about = click.style(f"{local_time.day(note.created)}  {kind:8}  {note.project or '-'}", dim=True)
        origin = f"  ({note.origin})" if note.origin else ""
        last = local_time.day(note.updated)
        later = f"  (until {last})" if note.kind == "session" and last > local_time.day(note.created) else ""
        click.echo(f"{click.style(note.id, fg='yellow')}  {about}  {note.title}{origin}{later}")
        if note.outcome:
            click.secho(f"    {one_line(note.outcome, _OUTCOME)}", dim=True)
    if not notes:
        click.echo("No notes.")
    elif not limit and len(notes) > len(shown):
        warn(f"{len(notes) - len(shown):,} more; raise --limit to see them.")


def _as_json(note: Note) -> dict[str, object]:
    return note.as_json() | ({"outcome": note.outcome} if note.outcome else {})
