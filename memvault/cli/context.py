import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json
from memvault.cli.saving import scope, scope_option
from memvault.core.context.build import fresh


@click.command("context")
@scope_option
@click.option("--max-tokens", type=int, help="The budget.  [default: the context_tokens setting]")
@vault_option
@json_option
def command(project: str, max_tokens: int | None, as_json: bool) -> None:
    """Print what a new session is told, to read or to paste into another tool.

    \b
    Example:
      memvault context --max-tokens 2000
    """
    built = fresh(open_workspace(), scope(project, False), max_tokens)
    print_json({"text": built.text, "tokens": built.tokens, "left_out": built.left_out}) if as_json else click.echo(
        built.text
    )
