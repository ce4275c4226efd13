from typing import Any

import click

from memvault.cli.options import json_option, open_workspace, project_option, vault_option
from memvault.cli.output import print_json
from memvault.core.graph import queries
from memvault.core.graph.format import as_mermaid, as_text


@click.command("graph")
@click.argument("entity", default="")
@click.option("--to", default="", metavar="ENTITY", help="The shortest path to this one.")
@click.option("--search", is_flag=True, help="List the entities that fit, even if one has that very name.")
@click.option("--type", default="", metavar="TYPE", help="Only entities or relations of this type.")
@project_option
@click.option("--limit", type=click.IntRange(1), default=queries.LIMIT, show_default=True, help="At most this many.")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@vault_option
@json_option
def command(mermaid: bool, as_json: bool, **question: Any) -> None:
    """Show an entity and its relations, or the entities that fit. With no ENTITY, the counts and the hubs.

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
