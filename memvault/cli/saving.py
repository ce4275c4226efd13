"""What the commands that save or change a note share."""

import sys

import click

from memvault.cli.output import print_json, warn
from memvault.core.memory.save import Saved
from memvault.core.projects.resolve import current_project
from memvault.files import decode_strictly
from memvault.model import Note

scope_option = click.option("--project", default="", metavar="NAME", help="The project, if not the current one.")
global_option = click.option("--global", "is_global", is_flag=True, help="For every project.")


def scope(project: str, is_global: bool) -> str:
    if project and is_global:
        raise click.UsageError("Give --project or --global, not both.")
    return "" if is_global else project or current_project()


def text_from(argument: str) -> str:
    return decode_strictly(sys.stdin.buffer.read(), "standard input") if argument == "-" else argument


def print_notes(verb: str, notes: list[Note], as_json: bool) -> None:
    if as_json:
        print_json(notes[0].as_json() if len(notes) == 1 else {"notes": [note.as_json() for note in notes]})
    else:
        for note in notes:
            click.echo(f"{verb} {note.id}: {note.title}")


def print_saved(saved: Saved, as_json: bool) -> None:
    print_notes(
        "Already saved as" if saved.outcome == "unchanged" else saved.outcome.capitalize(), [saved.note], as_json
    )
    for notice in saved.notices():
        warn(notice)
