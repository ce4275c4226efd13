import re
import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from memvault import local_time
from memvault.cli.options import (
    chosen_vault,
    json_option,
    kind_option,
    open_named,
    open_workspace,
    project_option,
    require_person,
    since_option,
    tag_option,
    until_option,
    vault_option,
)
from memvault.cli.output import print_json, program, warn
from memvault.core.notes.filters import Filters
from memvault.core.projects.resolve import current_project
from memvault.model import MODES
from memvault.text import short_name

if TYPE_CHECKING:
    from memvault.core.search.run import Results


class _TakesFlagsAsText(click.Command):
    """A command that takes an argument like "--force push" as text, since people search for flags."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, [f" {each}" if re.match(r"-[^=\s]*\s", each) else each for each in args])
        except click.NoSuchOption as error:
            raise click.UsageError(
                f"{error.format_message()} To search for it, put -- before the query.", ctx
            ) from None


@click.command("search", cls=_TakesFlagsAsText)
@click.argument("query", nargs=-1, required=True)
@click.option("--mode", type=click.Choice(MODES), default="hybrid", show_default=True, help="How to match.")
@project_option
@kind_option
@tag_option
@click.option("--host", default="", metavar="NAME", help="Only this agent's sessions, such as codex.")
@since_option
@until_option
@click.option("--file", default="", metavar="PATH", help="Only sessions that changed this file or folder.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    default=10,
    show_default=True,
    help="Give at most this many results.",
)
@click.option("--include-history", is_flag=True, help="Also find notes that newer ones have replaced.")
@click.option("--all-vaults", is_flag=True, help="Search every vault, and say where each result is.")
@vault_option
@json_option
def command(query: tuple[str, ...], mode: str, limit: int, all_vaults: bool, as_json: bool, **filters: Any) -> None:
    """Search your past sessions and memories.

    It searches every project, and favours the one that you are in. Each result starts with an ID for `memvault show`.

    The default mode, hybrid, matches both by keyword and by meaning (semantic). The mode deep is slower and finds
    more; its first use downloads a model.

    \b
    Example:
      memvault search "why did we drop redis" --since 30d
    """
    workspace = open_named() if all_vaults else open_workspace()
    if all_vaults and workspace.vaults().are_several:
        require_person("--all-vaults")
    with workspace.catalog.refreshing():
        from memvault.core.search.run import search  # imports numpy, which is slow
    if mode == "deep" and workspace.config.backend != "off":
        from memvault.core.search import reindex

        problem = reindex.fetch_reranker(workspace, lambda: warn(f"Downloading {workspace.config.reranker}, once."))
        if problem:
            warn(f"Not reranked: {problem}")
            mode = "hybrid"
    question = " ".join(query), Filters(**filters), mode, limit, current_project()
    if all_vaults:
        from memvault.core.routing.all_vaults import search_all

        results = search_all(workspace, *question)
    else:
        results = search(workspace, *question)
    if as_json:
        print_json(results.as_json())
    else:
        print_hits(results)
    vault = f" --vault {shlex.quote(name)}" if (name := chosen_vault()) else ""
    for notice in results.notices:
        warn(notice.replace("`memvault index`", f"`memvault index{vault}`"))
    if results.hits and not as_json and sys.stdout.isatty():
        best = results.hits[0]
        turn, vault = f" --turn {best.turn}" if best.turn else "", f" --vault {best.vault}" if best.vault else vault
        warn(f"\nTo read the first result: {program()} show {best.note.id}{turn}{vault}")


def print_hits(results: "Results") -> None:
    for hit in results.hits:
        about = click.style(f"{hit.place}  {local_time.day(hit.at)}  {short_name(hit.note.project)}", dim=True)
        vault = f"[{hit.vault}] " if hit.vault else ""
        click.echo(f"{vault}{click.style(hit.note.id, fg='yellow')}  {about}  {hit.snippet}")
    if not results.hits:
        click.echo("No results.")
