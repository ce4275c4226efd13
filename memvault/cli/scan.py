import os
import shlex
from pathlib import Path

import click

from memvault.cli.new_hosts import settle
from memvault.cli.options import chosen_vault, hosts_option, json_option, open_named, open_workspace, vault_option
from memvault.cli.output import print_json, progress_bar, warn, warn_held_back, warn_of_deletions
from memvault.core.capture import consent
from memvault.core.capture.retitle import retitle
from memvault.core.capture.scan import Scanned, scan, scan_all, transcripts
from memvault.core.notes.mass_removal import NotesVanished
from memvault.core.vaults import how_to_add
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.system.named_vaults import DEFAULT
from memvault.text import count
from memvault.transcripts import READERS


@click.command("scan")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@hosts_option(READERS, "Only this agent's sessions.")
@click.option("--project", default="", metavar="NAME", help="File new sessions under this project.")
@click.option("--strict", is_flag=True, help="Fail if any line or file is skipped.")
@click.option(
    "--retitle",
    "only_retitle",
    is_flag=True,
    help="Record nothing; only update the titles and outcomes of recorded sessions.",
)
@vault_option
@json_option
def command(
    paths: tuple[Path, ...], hosts: tuple[str, ...], project: str, strict: bool, only_retitle: bool, as_json: bool
) -> None:
    """Record new sessions in the vault now.

    It reads transcripts, the files in which agents keep their sessions. With no path, it looks wherever each agent
    keeps them. A path can be a file or a folder, from any agent. Only what is new is added.

    \b
    Example:
      memvault scan ~/backup/claude/projects
    """
    if only_retitle and (paths or hosts or project):
        raise click.UsageError("--retitle works on the whole vault, so it takes no path, --host or --project.")
    workspace = open_named()
    consent.begin(workspace.home)
    if only_retitle:
        _retitle(open_workspace(), strict, as_json)
        return
    for path in paths:
        if not os.path.lexists(path):
            raise MemvaultError(f"{path} doesn't exist", "Name a transcript, or a folder of them.")
    # These variables describe the current work, so they apply to named paths only, never to a sweep of all history.
    project = project or (os.environ.get("MEMVAULT_PROJECT", "") if paths else "")
    tags = os.environ.get("MEMVAULT_TAGS", "") if paths else ""
    if not paths:
        settle(workspace, hosts)
    with progress_bar("Capturing") as progress:
        capture = scan if chosen_vault() and workspace.name != DEFAULT else scan_all
        scanned = capture(workspace, transcripts(paths, hosts), project, progress, tags)
    if as_json:
        print_json(scanned)
    else:
        click.echo(summary(scanned))
    warn_about(scanned)
    if paths and not (scanned.new or scanned.updated):
        _explain_routes(workspace, is_alone=capture is scan)
    unread = sum(problem.whole_file for problem in scanned.skipped)
    is_all_unread = bool(paths) and unread == scanned.transcripts and not any(path.is_dir() for path in paths)
    click.get_current_context().exit(1 if is_all_unread or (strict and scanned.skipped) else 0)


def _explain_routes(workspace: Workspace, is_alone: bool) -> None:
    """Say why a transcript that the user named may have brought nothing."""
    vaults = workspace.vaults()
    if is_alone:
        warn(f"The vault {workspace.name} takes only the sessions that its routes claim; see `memvault vaults`.")
    for name in [] if is_alone else [name for name in vaults.names if name not in vaults.folders]:
        warn(f"Sessions of the vault {name} are not captured on this machine. {how_to_add(name)}")


def _retitle(workspace: Workspace, strict: bool, as_json: bool) -> None:
    with progress_bar("Retitling") as progress:
        done = retitle(workspace, progress)
    if as_json:
        print_json(done)
    elif done.commit:
        click.echo(f"Wrote {count(done.titles, 'title')} and {count(done.outcomes, 'outcome')}.")
        click.echo(f"To undo: git -C {shlex.quote(str(workspace.root))} revert {done.commit}")
    else:
        click.echo("Every title and outcome is up to date.")
    for path, reason in done.skipped.items():
        warn(f"Skipped {path}: {reason}")
    click.get_current_context().exit(1 if strict and done.skipped else 0)


def summary(scanned: Scanned) -> str:
    parts = f" and {count(scanned.subagents, 'subagent')}" if scanned.subagents else ""
    found = f"{count(scanned.new - scanned.subagents, 'new session')}{parts}, {scanned.updated:,} updated"
    return f"Read {count(scanned.transcripts, 'transcript')}: {found}."


def warn_about(scanned: Scanned) -> None:
    for problem in scanned.skipped:
        warn(f"Skipped {'' if problem.whole_file else 'part of '}{problem.path}: {problem.reason}")
    warn_of_deletions(scanned.committed.forgotten, scanned.committed.restored_markers)
    warn_held_back(scanned.committed.held_back)
    if scanned.committed.vanished:
        warn(str(NotesVanished(len(scanned.committed.vanished))))
