import click

from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option
from memvault.cli.output import print_json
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
    built = fresh(open_workspace(), scope(project), max_tokens)
    if as_json:
        print_json({"text": built.text, "tokens": built.tokens, "left_out": built.left_out})
    else:
        click.echo(built.text)
