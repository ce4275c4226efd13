import click

from memvault.cli.options import open_workspace, project_option, vault_option
from memvault.core.export import as_markdown


@click.command("export")
@click.option("--format", type=click.Choice(["markdown"]), required=True, expose_value=False, help="The form to print.")
@project_option
@vault_option
def command(project: str) -> None:
    """Print every current memory and insight, to paste into a tool with no MCP.

    \b
    Example:
      memvault export --format markdown --project shop
    """
    click.echo(as_markdown(open_workspace(), project))
