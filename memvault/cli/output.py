"""What commands print and ask. Results go to stdout; progress, warnings and questions go to stderr."""

import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memvault.errors import MemvaultError
from memvault.model import Note
from memvault.redact import Redactor
from memvault.text import count

if TYPE_CHECKING:
    from memvault.core.memory.save import Saved


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=asdict))


def print_difference(text: str) -> None:
    for line in text.split("\n"):
        click.secho(line, fg={"+": "green", "-": "red"}.get(line[:1]))


def print_notes(verb: str, notes: list[Note], as_json: bool) -> None:
    if as_json:
        print_json(notes[0].as_json() if len(notes) == 1 else {"notes": [note.as_json() for note in notes]})
    else:
        for note in notes:
            click.echo(f"{verb} {note.id}: {note.title}")


def print_saved(saved: "Saved", as_json: bool) -> None:
    verb = "Already saved as" if saved.outcome == "unchanged" else saved.outcome.capitalize()
    print_notes(verb, [saved.note], as_json)
    for notice in saved.notices():
        warn(notice)


def disclosure(projects: Counter[str], remote: str) -> str:
    """Return what the user is told before their history first leaves the machine."""
    lines = [f"  {name}  ({count(number, 'session')})" for name, number in projects.most_common()]
    listing = "\n".join(lines) or "  (no sessions yet)"
    return (
        f"These projects, and every later session, go to {remote}:\n{listing}\n"
        "That repository must be private: it will hold everything you told your agents."
    )


def short_path(path: Path | str) -> str:
    """Return a path with `~` for the home folder."""
    for home in (Path.home(), Path.home().resolve()):
        if Path(path).is_relative_to(home):
            return str("~" / Path(path).relative_to(home))
    return str(path)


def typed_path(path: Path) -> str:
    """Return a path as it is typed in a shell."""
    short = short_path(path)
    return short if shlex.quote(rest := short.removeprefix("~")) == rest else shlex.quote(str(path))


def program() -> str:
    """Return what the user types to run memvault. After `install.sh --demo`, for one, it isn't on their PATH."""
    import shutil  # slow to import, and a search doesn't need it

    own = Path(sys.executable).with_name("memvault")
    if shutil.which("memvault"):
        return "memvault"
    for file in (Path.home() / ".local" / "bin" / "memvault", own):
        if own.exists() and os.path.realpath(file) == os.path.realpath(own):
            return typed_path(file)
    return f"{typed_path(Path(sys.executable))} -m memvault"


def warn(message: str) -> None:
    click.echo(Redactor().redact(message), err=True)


def warn_of_deletions(forgotten: int, restored_markers: int) -> None:
    """Say what a commit made of the sessions and markers that the user deleted by hand."""
    if forgotten:
        warn(f"Forgot {count(forgotten, 'session')} that you deleted by hand. To undo that, put the note back.")
    if restored_markers:
        warn(
            f"Put back {count(restored_markers, 'marker')} in forgotten/ or excluded/, which keep sessions from being "
            "captured again. To lift an exclusion, run `memvault exclude SESSION --undo`."
        )


def warn_held_back(held_back: Mapping[str, str]) -> None:
    for path, reason in held_back.items():
        remedy = "`memvault redact --apply` removes that" if "secret" in reason else "other notes still sync"
        warn(f"Held back {path}: {reason}. It stays on this machine; {remedy}.")


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> None:
    """Ask a yes-or-no question, and raise unless the answer is yes.

    If stdin is a pipe, the answer is read from the terminal. With no terminal, it raises without asking.
    """
    if not sys.stderr.isatty():
        raise MemvaultError("nothing was changed: there is no terminal to ask on", "Run it again with --yes.")
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    with nullcontext(sys.stdin) if sys.stdin.isatty() else open("/dev/tty") as terminal:
        if terminal.readline().strip().lower() not in ("y", "yes"):
            raise MemvaultError("nothing was changed")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the amount done and the total. It draws a bar only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
