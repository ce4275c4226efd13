import os
import shlex
import sys

import click

from memvault import local_time
from memvault.cli.options import json_option, open_workspace, scope, scope_option, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.capture import session_vaults
from memvault.core.resume import choose
from memvault.core.resume.hosts import TARGETS
from memvault.core.resume.prepare import Prepared, prepare, pull
from memvault.core.workspace import Workspace
from memvault.errors import NotFound, UsageError
from memvault.hosts.table import HOSTS
from memvault.model import CHAT_HOSTS
from memvault.system.named_vaults import DEFAULT
from memvault.text import one_line
from memvault.transcripts import READERS

_HOSTS = list(dict.fromkeys([*TARGETS, *HOSTS, *READERS, *CHAT_HOSTS]))


@click.command("resume")
@click.argument("ref", metavar="[ID]", default="")
@click.option(
    "--host", type=click.Choice(_HOSTS), metavar="NAME", help="Continue in this agent, not the session's own."
)
@click.option("--print", "only_print", is_flag=True, help="Prepare it, and print the command instead of running it.")
@click.option("--exact", is_flag=True, help="Start from this very session, even if it was continued in another.")
@click.option(
    "--max-tokens",
    type=click.IntRange(1000),
    metavar="N",
    help="Shorten the conversation to this size, if it has to be rebuilt from the vault.",
)
@scope_option
@vault_option
@json_option
def command(
    ref: str, host: str | None, only_print: bool, exact: bool, max_tokens: int | None, project: str, as_json: bool
) -> None:
    """Continue a session on this machine, whichever machine or agent it began on.

    With no ID, it offers this project's recent sessions. Claude Code, Codex, Gemini CLI and opencode are started with
    the conversation loaded. For any other agent, it prints a prompt to paste. --json implies --print.

    \b
    Example:
      memvault resume
      memvault resume 3f2a9c --host codex
    """
    workspace = open_workspace()
    if problem := pull(workspace):
        warn(problem)
    ref, to_start = ref or _picked(workspace, scope(project)), not only_print and not as_json
    prepared = prepare(workspace, ref, host or "", exact, max_tokens or 0, to_start)
    if workspace.name != DEFAULT and prepared.is_rebuilt and prepared.session_id:  # no route may claim its folder
        session_vaults.remember(str(workspace.home), prepared.session_id, {"vault": workspace.name})
    for line in [_summary(prepared), *prepared.notices]:
        warn(line)
    if as_json:
        print_json(_as_json(prepared))
    elif not prepared.command:
        click.echo(prepared.prompt)
    elif only_print:
        move = "" if prepared.folder == os.getcwd() else f"cd {shlex.quote(prepared.folder)} && "
        click.echo(move + shlex.join(prepared.command))
    else:
        workspace.close()
        os.chdir(prepared.folder)
        sys.stdout.flush()
        os.execvpe(prepared.command[0], prepared.command, os.environ | {"PWD": prepared.folder})


def _picked(workspace: Workspace, project: str) -> str:
    """List a project's recent sessions, and return the id of the one that the user picks."""
    sessions = choose.recent(workspace, project or "global")
    if not sessions:
        remedy = "Run it in the project's folder, or name one with --project. `memvault projects` lists them."
        raise NotFound(f"the vault has no session of {project or 'global'}", remedy)
    for number, (note, machine) in enumerate(sessions, 1):
        about = "  ".join(filter(None, (local_time.minute(note.updated), note.host, one_line(machine, 30))))
        warn(f"{number:2}  {note.id}  {about}  {one_line(note.title, 70)}")
    try:
        number = click.prompt("Which one?", 1, type=click.IntRange(1, len(sessions)), err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        warn("")
        raise UsageError("no session was picked", f"Name one, as in `memvault resume {sessions[0][0].id}`.") from None
    return sessions[number - 1][0].id


def _summary(prepared: Prepared) -> str:
    session = f"{prepared.note.id} ({one_line(prepared.note.title, 60)})"
    if not prepared.command:
        return f"To continue {session}, open {prepared.host} in {prepared.folder} and paste this prompt."
    source = "rebuilt from its note" if prepared.is_rebuilt else "from its own transcript"
    return f"Resuming {session} in {TARGETS[prepared.host].name}, {source}."


def _as_json(prepared: Prepared) -> dict[str, object]:
    return {
        "host": prepared.host,
        "session_id": prepared.session_id or None,
        "command": prepared.command,
        "cwd": prepared.folder,
        "id": prepared.note.id,
        "rebuilt": prepared.is_rebuilt,
        "prompt": prepared.prompt or None,
        "notices": prepared.notices,
    }
