from typing import Any

import click

from memvault.cli.options import (
    global_option,
    json_option,
    open_workspace,
    scope,
    scope_option,
    text_from,
    vault_option,
)
from memvault.cli.output import print_saved
from memvault.core.graph.drafts import EntityDraft, RelationDraft
from memvault.core.memory.save import SAVED_KINDS, Draft, save
from memvault.core.notes.short import TOOL_TAG
from memvault.vault.notes.authorship import Author


@click.command("remember")
@click.argument("text")
@click.option(
    "--kind",
    type=click.Choice(SAVED_KINDS),
    metavar="KIND",
    default="fact",
    show_default=True,
    help=f"One of: {', '.join(SAVED_KINDS)}.",
)
@scope_option
@global_option
@click.option("--tool", default="", metavar="NAME", help="Tell it in any project, whenever a prompt names this tool.")
@click.option("--title", default="", help="A title. Insights with the same title are kept in one note.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag. Repeatable.")
@click.option("--importance", type=click.IntRange(1, 5), metavar="N", help="1 to 5.  [default: 3]")
@click.option("--pin", "pinned", is_flag=True, help="Tell it to every session.")
@click.option("--expires", default="", metavar="DATE", help="When it stops being true: 2027-03-14, friday, 30d.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A note that this replaces. Repeatable.")
@click.option("--session", default="", metavar="ID", help="The session that it comes from, or summarizes.")
@click.option(
    "--entity",
    "entities",
    multiple=True,
    metavar="NAME[:TYPE]",
    help="A thing that it is about, for `graph`. Repeatable.",
)
@click.option(
    "--relation",
    "relations",
    multiple=True,
    metavar="'A TYPE B'",
    help="How two things are related, for `graph`. Repeatable.",
)
@vault_option
@json_option
def command(
    text: str, project: str, is_global: bool, tool: str, tags: tuple[str, ...], as_json: bool, **rest: Any
) -> None:
    """Save a memory: something short that your agents should know.

    It belongs to the project that you are in, unless you give --global or --project. If TEXT is -, it is read from
    stdin.

    \b
    Example:
      memvault remember "Use pnpm, never npm" --kind preference --global --pin
      memvault remember "Carts live in Redis" --relation "shop uses Redis"
    """
    tags = (*tags, TOOL_TAG + tool) if tool else tags
    rest["entities"] = [EntityDraft.read(each) for each in rest["entities"]]
    rest["relations"] = [RelationDraft.read(each) for each in rest["relations"]]
    rest["author"] = Author.CALLER
    draft = Draft(text_from(text), project=scope(project, is_global or bool(tool and not project)), tags=tags, **rest)
    print_saved(save(open_workspace(), draft), as_json)
