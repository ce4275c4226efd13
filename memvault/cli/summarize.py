import click

from memvault.cli.options import (
    global_option,
    json_option,
    open_workspace,
    project_option,
    scope,
    scope_option,
    vault_option,
)
from memvault.cli.output import print_json, print_notes, warn
from memvault.core.notes.filters import Filters
from memvault.core.summaries import models
from memvault.core.summaries.summarize import summarize, unsummarized
from memvault.core.summaries.synthesize import synthesize
from memvault.text import count


@click.command("summarize")
@click.argument("refs", metavar="[ID]...", nargs=-1)
@project_option
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", default=5, show_default=True, help="With no ID, how many sessions."
)
@vault_option
@json_option
def command(refs: tuple[str, ...], project: str, limit: int, as_json: bool) -> None:
    """Have a language model summarize sessions.

    With no ID, it takes the newest sessions that have no summary. It sends their notes, with secrets masked, to the
    model that you choose with the setting `summarizer`. Until you have chosen one, it sends nothing.

    \b
    Example:
      memvault summarize 3f2a9c
    """
    workspace = open_workspace()
    models.require_enabled(workspace)
    done = []
    for ref in refs or [note.id for note in unsummarized(workspace, Filters(project=project))[:limit]]:
        result = summarize(workspace, ref)
        done.append(result)
        if result.failure:
            warn(f"Session {result.session} has no new summary from the model: {result.failure}. See {result.summary}.")
            break
        if not as_json:
            click.echo(
                f"Summarized {result.session} as {result.summary}, with {count(len(result.proposals), 'proposal')}."
            )
    if as_json:
        print_json({"sessions": done})
    elif not done:
        click.echo("Every session has a summary.")


@click.command("synthesize")
@scope_option
@global_option
@vault_option
@json_option
def synthesize_command(project: str, is_global: bool, as_json: bool) -> None:
    """Have a language model condense a project's memories into a short text for new sessions.

    Choose the model with the setting `summarizer`. If the setting `auto_synthesize` is on, this happens in the
    background whenever memories change.

    \b
    Example:
      memvault synthesize --project shop
    """
    print_notes("Wrote", [synthesize(open_workspace(), scope(project, is_global))], as_json)
