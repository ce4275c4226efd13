import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.core.views.stats import stats

_DAYS = 14


@click.command("stats")
@vault_option
@json_option
def command(as_json: bool) -> None:
    """Count your notes, and the tokens that memvault has sent to agents.

    \b
    Example:
      memvault stats
    """
    found = stats(open_workspace())
    if as_json:
        print_json(found)
        return
    recent = dict(sorted(found.tokens_by_day.items())[-_DAYS:])
    for heading, counts in (
        ("Notes", found.notes),
        ("Projects", found.projects),
        (
            "Times that an agent was told something without asking",
            {name.replace("_", " "): times for name, times in found.spoke.items()},
        ),
        ("Tokens by tool", found.tokens_by_tool),
        ("Tokens by day", recent),
    ):
        click.secho(heading, bold=True)
        click.echo("\n".join(f"{number:>10,}  {name}" for name, number in counts.items()) or "      none")
    click.echo(
        f"About {found.tokens_sent:,} tokens sent, and {found.tokens_saved:,} saved against reading raw transcripts."
    )
