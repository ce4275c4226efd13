import click

from memvault.cli.options import (
    json_option,
    open_workspace,
    scope,
    scope_option,
    text_from,
    vault_option,
    warn_if_unknown,
)
from memvault.cli.output import print_json, print_saved
from memvault.core.context.last_session import where_work_stopped
from memvault.core.memory.save import Draft, save
from memvault.dates import stamp
from memvault.vault.notes.authorship import Author


@click.group("handoff")
@vault_option
def command() -> None:
    """Leave a message for the next session in this project, on any machine.

    \b
    Example:
      memvault handoff save "Migration written; the backfill is next"
    """


@command.command("save")
@click.argument("text", default="-")
@scope_option
@vault_option
@json_option
def save_(text: str, project: str, as_json: bool) -> None:
    """Save a message for the next session.

    With no TEXT, it is read from stdin.
    """
    draft = Draft(text_from(text), "handoff", scope(project), author=Author.CALLER)
    print_saved(save(open_workspace(), draft), as_json)


@command.command("show")
@scope_option
@vault_option
@json_option
def show(project: str, as_json: bool) -> None:
    """Print where work on this branch stopped.

    That is the latest handoff, or a short account of the latest session if that is newer.
    """
    workspace = open_workspace()
    stop = where_work_stopped(workspace, scope(project))
    if as_json:
        fields = stop and {
            "id": stop.note_id,
            "kind": stop.kind,
            "time": stamp(stop.at),
            "machine": stop.machine,
            "text": stop.text,
        }
        print_json({"handoff": fields})
    else:
        click.echo(f"{stop.heading}\n{stop.text}" if stop else "No handoff and no session for this project.")
        warn_if_unknown(workspace, scope(project))
