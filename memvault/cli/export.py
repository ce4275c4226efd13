import click

from memvault.cli.options import open_workspace, project_option, vault_option
from memvault.cli.output import warn
from memvault.core.views import export


@click.command("export")
@click.option("--format", "form", type=click.Choice(["json", "markdown"]), default="json", help="[default: json]")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
@project_option
@vault_option
def command(form: str, project: str) -> None:
    """Print the vault as JSON, or its memories as markdown.

    `memvault import` can restore the JSON. The markdown is for pasting into a tool that memvault can't be added to.

    \b
    Example:
      memvault export > vault.json
      memvault export --format markdown --project shop
    """
    workspace = open_workspace()
    if form == "markdown":
        click.echo(export.as_markdown(workspace, project))
    else:
        for piece in export.as_json(workspace, project, warn):
            click.echo(piece, nl=False)
