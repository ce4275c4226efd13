from collections import Counter
from pathlib import Path

import click

from memvault.cli.options import chosen_vault, json_option, open_workspace, vault_option
from memvault.cli.output import is_interactive, print_json, progress_bar, warn, warn_held_back
from memvault.core.importing import run
from memvault.core.importing.formats import detect
from memvault.core.importing.records import Imported
from memvault.core.projects.resolve import current_project
from memvault.text import count


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--project", default="", metavar="NAME", help="File everything under this project, or `global`.")
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and change nothing.")
@click.option("--strict", is_flag=True, help="Fail if any record is skipped.")
@vault_option
@json_option
def command(path: Path, project: str, dry_run: bool, strict: bool, as_json: bool) -> None:
    """Bring in what another tool remembers, or an export.

    PATH is a claude-memory vault, an export of memvault, sessionmem or Membank, a markdown list, Claude Code's
    folder with its memory files, a data export of ChatGPT or claude.ai, or transcripts of any agent. It is only read.
    Running it again adds only what is new.

    \b
    Example:
      memvault import ~/codebases/claude-memory --dry-run
    """
    workspace, source = open_workspace(), detect.read(path)
    if not project and run.needs_project(source) and is_interactive():
        project = click.prompt("Which project are these memories for (or `global`)?", current_project(), err=True)
    with progress_bar("Importing") as progress:
        take = run.take if chosen_vault() else run.take_into_each
        report = take(workspace, source, project, dry_run, progress)
    if as_json:
        print_json(report.as_json())
    else:
        click.echo("\n".join(_summary(report)))
    for line in [*report.notices, *(f"Skipped {each.record}: {each.reason}" for each in report.skipped)]:
        warn(line)
    warn_held_back(report.committed.held_back)
    click.get_current_context().exit(1 if strict and report.skipped else 0)


def _summary(report: Imported) -> list[str]:
    added, updated = ("Would import", "Would update") if report.dry_run else ("Imported", "Updated")
    projects = ", ".join(f"{name} ({number:,})" for name, number in report.projects.most_common())
    lines = [
        (True, f"{added} from {report.format}: {_tally(report.added) or 'nothing new'}."),
        (projects, f"Projects: {projects}."),
        (report.updated, f"{updated}: {_tally(report.updated)}."),
        (report.present, f"Already in the vault: {count(len(report.present), 'record')}."),
        (report.skipped, f"Skipped: {count(len(report.skipped), 'record')}."),
        (report.redacted, f"Redacted: secrets in {count(report.redacted, 'record')}. The source still holds them."),
    ]
    return [line for is_wanted, line in lines if is_wanted]


def _tally(kinds: Counter[str]) -> str:
    return ", ".join(count(number, kind) for kind, number in kinds.items())
