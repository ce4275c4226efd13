import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.saving import global_option, print_notes, scope, scope_option
from memvault.core.summaries.synthesize import synthesize


@click.command("synthesize")
@scope_option
@global_option
@vault_option
@json_option
def command(project: str, is_global: bool, as_json: bool) -> None:
    """Have a model roll a scope's memories into a short text for the context.

    It needs the `summarizer` setting.

    \b
    Example:
      memvault synthesize --project shop
    """
    print_notes("Wrote", [synthesize(open_workspace(), scope(project, is_global))], as_json)
