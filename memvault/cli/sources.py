from collections import Counter

import click

from memvault.cli.options import PATH, json_option, open_workspace, vault_option, yes_option
from memvault.cli.output import confirm, print_json, progress_bar, warn
from memvault.core.search import reindex
from memvault.core.teams import sources
from memvault.core.teams.sources import Listed
from memvault.model import Note
from memvault.policy import PRIVATE_TAG
from memvault.text import count
from memvault.vault.sources import Source

_SHOWN = 20


@click.group("sources", invoke_without_command=True)
@vault_option
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Search other folders of notes, or share a project's memories with a team.

    Each such folder or team is called a source.

    \b
    Example:
      memvault sources add ~/Documents/Obsidian
      memvault sources add git@example.com:acme/memory.git --team --project shop
    """
    if not context.invoked_subcommand:
        context.invoke(list_all, as_json=as_json)


@command.command("list")
@vault_option
@json_option
def list_all(as_json: bool) -> None:
    """List the sources."""
    listed = sources.list_sources(open_workspace())
    if as_json:
        print_json({"sources": listed})
    else:
        click.echo("\n".join(map(_described, listed)) or "No sources. Add one with `memvault sources add FOLDER`.")


@command.command("add")
@click.argument("place", type=PATH, metavar="FOLDER|URL")
@click.option("--team", is_flag=True, help="Share notes through this git remote or empty folder.")
@click.option(
    "--project",
    "projects",
    multiple=True,
    metavar="NAME",
    help="The project to share, or the one that the folder is about.",
)
@click.option("--name", default="", help="What to call the source.")
@click.option("--author", default="", metavar="NAME", help="How teammates see you.  [default: git's user.name]")
@click.option("--trust", is_flag=True, help="Have teammates' memories told to new sessions.")
@yes_option
@vault_option
@json_option
def add(
    place: str, team: bool, projects: tuple[str, ...], name: str, author: str, trust: bool, yes: bool, as_json: bool
) -> None:
    """Add a folder to search, or a team to share with.

    A folder is only read. With --team, the memories of the projects that you name are shared through a git remote or
    an empty folder.
    """
    if team and not projects:
        raise click.UsageError("Name what to share with --project.")
    if not team and (author or trust or len(projects) > 1):
        raise click.UsageError("--author, --trust and a second --project go with --team.")
    workspace = open_workspace()
    if team:
        source, notes = sources.plan_team(workspace, place, projects, name, author, trust)
        warn(_disclosure(source, notes))
        if not yes:
            confirm("Share?")
        if waiting := sources.add_team(workspace, source).error:
            warn(f"{waiting}. Run `memvault sync`.")
        added = sources.describe(workspace, source.name)
    else:
        added = sources.add_folder(workspace, place, name, *projects)
    with progress_bar("Indexing") as progress:
        reindex.index_keywords(workspace, progress=progress)
    if as_json:
        print_json(added)
    else:
        click.echo(f"Added {_described(added)}")


@command.command("trust")
@click.argument("name")
@click.option("--undo", is_flag=True, help="Stop that; search still finds them.")
@vault_option
@json_option
def trust(name: str, undo: bool, as_json: bool) -> None:
    """Have a team's memories told to new sessions, like your own."""
    source = sources.set_trust(open_workspace(), name, not undo)
    if as_json:
        print_json(source)
    else:
        click.echo(_described(source))


@command.command("remove")
@click.argument("name")
@click.option("--withdraw", is_flag=True, help="First take back what you shared with the team.")
@yes_option
@vault_option
@json_option
def remove(name: str, withdraw: bool, yes: bool, as_json: bool) -> None:
    """Stop searching a source, and stop sharing with it."""
    workspace = open_workspace()
    source = sources.find(workspace, name)
    shared = sources.describe(workspace, source.name).shared
    if withdraw and shared and not yes:
        confirm(f"Take {count(shared, 'note')} back from {source.name}?")
    withdrawn = sources.remove(workspace, source, withdraw)
    if as_json:
        print_json({"removed": source.name, "withdrawn": withdrawn})
    else:
        click.echo(f"Removed {source.name}" + (f", and took back {count(withdrawn, 'note')}." if withdraw else "."))
    if shared and not withdraw:
        warn(f"The team keeps your {count(shared, 'note')}. `forget` and `purge` reach them only if you add it again.")


def _disclosure(source: Source, notes: list[Note]) -> str:
    kinds = ", ".join(f"{kind} {number:,}" for kind, number in Counter(note.kind for note in notes).most_common())
    lines = [
        f"This shares the memories, insights and summaries of {', '.join(source.projects)} with everyone who can read"
        f" {source.location}, under the name {source.author}.",
        f"That is {count(len(notes), 'note')} now{kinds and f' ({kinds})'}, and each new one at the next sync.",
        *(f"  {note.id}  {note.kind}  {note.title}" for note in notes[:_SHOWN]),
    ]
    if len(notes) > _SHOWN:
        lines.append(f"  and {len(notes) - _SHOWN:,} more")
    lines.append(f"Transcripts, handoffs, global memories, proposals and notes tagged {PRIVATE_TAG} are never shared.")
    return "\n".join(lines)


def _described(source: Listed) -> str:
    facts = [count(source.notes, "note")]
    if source.kind == "team":
        facts = [
            f"{facts[0]} from teammates, {'trusted' if source.trusted else 'only searched'}",
            f"{source.shared:,} of {', '.join(source.projects)} shared as {source.author}",
        ]
    error = f"\n  Error: {source.error}" if source.error else ""
    return f"{source.name}  {source.kind}  {source.location}  {'; '.join(facts)}{error}"
