import click

from memvault.cli.options import json_option, open_workspace, project_option, vault_option
from memvault.cli.output import print_json
from memvault.core.notes.filters import Filters
from memvault.core.views import recap_format
from memvault.core.views.recap import recap


@click.command("recap")
@click.option("--since", default="", metavar="DATE", help="From this date, such as yesterday.  [default: 7d]")
@click.option("--until", default="", metavar="DATE", help="Up to this date.")
@project_option
@vault_option
@json_option
def command(since: str, until: str, project: str, as_json: bool) -> None:
    """Show what was done, by day and project.

    Each session comes with its outcome, commits, pull requests and what it left open.

    \b
    Example:
      memvault recap --since yesterday
    """
    found = recap(open_workspace(), Filters(project=project, since=since, until=until))
    if as_json:
        print_json(recap_format.as_json(found))
    else:
        click.echo(recap_format.as_markdown(found))
