import click

from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option, warn_if_unknown
from memvault.cli.output import print_json
from memvault.core.context.build import fresh


@click.command("context")
@scope_option
@click.option(
    "--max-tokens",
    type=int,
    metavar="N",
    help="Keep it within this many tokens.  [default: the setting context_tokens]",
)
@vault_option
@json_option
def command(project: str, max_tokens: int | None, as_json: bool) -> None:
    """Print what a new session in this project is told.

    A wired agent gets this text by itself. You can also paste it into any other tool.

    \b
    Example:
      memvault context --max-tokens 2000
    """
    workspace = open_workspace()
    built = fresh(workspace, scope(project), max_tokens)
    if as_json:
        print_json({"text": built.text, "tokens": built.tokens, "left_out": built.left_out})
    else:
        click.echo(built.text)
        warn_if_unknown(workspace, scope(project))
