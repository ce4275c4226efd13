from typing import Any

import click

from memvault.cli.options import json_option, open_workspace, project_option, vault_option
from memvault.cli.output import print_json
from memvault.core.graph import queries
from memvault.core.graph.format import as_mermaid, as_text


@click.command("graph")
@click.argument("entity", default="")
@click.option("--to", default="", metavar="ENTITY", help="Show the shortest chain of relations to this one.")
@click.option("--search", is_flag=True, help="List all matches, even if one has exactly that name.")
@click.option("--type", default="", metavar="TYPE", help="Only entities or relations of this type.")
@project_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", default=queries.LIMIT, show_default=True, help="At most this many."
)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@vault_option
@json_option
def command(mermaid: bool, as_json: bool, **question: Any) -> None:
    """Show how projects, files and tools are related.

    Each of those things is an entity. Name one to see its relations, or give part of a name to list those that match.
    With no ENTITY, it counts them and lists the best connected.

    \b
    Example:
      memvault graph Postgres
      memvault graph shop --to Redis --mermaid
    """
    if mermaid and as_json:
        raise click.UsageError("Give --mermaid or --json, not both.")
    view = queries.ask(open_workspace(), **question)
    if as_json:
        print_json(view.as_json())
    else:
        click.echo(as_mermaid(view) if mermaid else as_text(view, "raise --limit."))
