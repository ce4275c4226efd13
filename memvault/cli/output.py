"""Results go to stdout; progress and warnings go to stderr."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import click

from memvault.redact import Redactor


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=asdict))


def warn(message: str) -> None:
    click.echo(Redactor().redact(message), err=True)


def warn_held_back(held_back: Mapping[str, str]) -> None:
    for path, reason in held_back.items():
        warn(f"Held back {path}: {reason}. It stays on this machine until that is put right.")


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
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
