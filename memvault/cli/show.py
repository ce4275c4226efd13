import click

from memvault import local_time
from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core.memory.states import properties
from memvault.core.notes.brief import brief
from memvault.core.notes.fork_origin import origin_of
from memvault.core.notes.read import Content, read
from memvault.core.notes.resumed_chain import resumed_from
from memvault.dates import stamp
from memvault.errors import NotFound


@click.command("show")
@click.argument("ref", metavar="ID")
@click.option(
    "--turn", type=click.IntRange(1), metavar="N", help="Only this turn of a session, and those on either side."
)
@click.option("--query", default="", metavar="TEXT", help="Only the parts that are about this.")
@click.option("--brief", "is_brief", is_flag=True, help="Shrink each run of tool calls to a line.")
@vault_option
@json_option
def command(ref: str, turn: int | None, query: str, is_brief: bool, as_json: bool) -> None:
    """Print a session or another note.

    ID is what `search` and `list` print first on each line; its first few characters are enough. It can also be the
    agent's own id for a session, or a path in the vault. A turn is one prompt or one reply.

    \b
    Example:
      memvault show 3f2a9c --turn 4
      memvault show 3f2a9c --turn 4 --query "why did we drop redis"
    """
    workspace = open_workspace()
    try:
        content = read(workspace, ref, turn)
    except NotFound as error:
        if not workspace.vaults().are_several:
            raise
        raise NotFound(
            f"{error.cause} in the vault {workspace.name}", f"{error.remedy} --vault names another."
        ) from None
    if query.strip():
        from memvault.core.search.excerpts import bearing_on  # imports numpy, which is slow

        content = bearing_on(workspace, content, query, turn)
    elif is_brief:
        content = brief(content)
    if as_json:
        turns = [
            {"turn": t.number, "role": t.role, "time": t.at and stamp(t.at), "text": t.text} for t in content.turns
        ]
        origin = origin_of(workspace, content.note)
        fork = {"forked_from": origin.session_id, "fork_of": origin.note and origin.note.id} if origin else {}
        if resumed := resumed_from(workspace, content.note):
            fork["resumed_from"] = resumed.note_id
        print_json(content.note.as_json() | fork | {"text": content.text, "turns": turns})
    else:
        _print_content(content, properties(workspace, content.note))


def _print_content(content: Content, lines: list[str]) -> None:
    note = content.note
    about = [f"{note.id}  {note.kind}  {local_time.day(note.created)}  {note.project}".rstrip(), note.path]
    about += lines
    about += [f"Subagent {child.id}: {child.title}" for child in content.subagents]
    click.secho(note.title, bold=True)
    click.secho("\n".join(about), dim=True)
    click.echo(f"\n{content.local_text}")
