"""Times memvault against baselines, on vaults made up from TEXT. docs/benchmarks.md has the method.

TEXT is files or folders of recall data sets, Claude Code transcripts or plain text.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click
from timings import aging, building, capture, encryption, first_import, history, hooks, queries, server
from timings.figures import Figure, Setting
from timings.machine import Machine

from memvault.core.capture.scan import transcripts
from memvault.errors import MemvaultError
from memvault.index.semantic import embedder

_PARTS = ("hooks", "queries", "server", "rebuild", "encryption", "session", "capture", "import", "embedding", "aging")
_NO_VAULT = {"capture", "import", "embedding"}  # these parts need no filled vault
_TARGETS_AT = 10_000  # sessions


@click.command(help=__doc__)
@click.argument("text", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option(
    "--sessions", "sizes", multiple=True, type=click.IntRange(100), default=(1000, 10_000), help="Repeatable."
)
@click.option("--only", "parts", multiple=True, type=click.Choice(_PARTS), default=_PARTS, help="Repeatable.")
@click.option("--repeats", type=click.IntRange(1, 100), default=9, help="Runs of each process; the median counts.")
@click.option("--keep", type=click.Path(file_okay=False, resolve_path=True, path_type=Path), help="Reuse vaults here.")
@click.option(
    "--earlier",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The Python of an environment with an earlier release, to compare a first import with.",
)
def main(
    text: tuple[Path], sizes: tuple[int], parts: tuple[str], repeats: int, keep: Path | None, earlier: Path | None
) -> None:
    try:
        prose = history.Prose(text)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise click.ClickException(f"can't make vaults from that text: {error}") from error
    if {"queries", "server", "import", "embedding"} & set(parts):
        Machine.download(embedder.DEFAULT_MODEL, "onnx")
    click.echo(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    click.echo("The vaults' vectors are synthetic. Each line: figure, ratio, target, peak memory, baseline.")
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="memvault-benchmark-") as name:
        folder = Path(name)
        machines = {sessions: Machine(folder / str(sessions)) for sessions in sorted(sizes) if set(parts) - _NO_VAULT}
        files = [file for file in transcripts(text, ["claude-code"]) if file.suffix == ".jsonl"]
        setting = Setting(prose, files, folder, machines, repeats)
        for sessions, machine in machines.items():
            machine.fill(prose, sessions)
            click.echo(f"\n{sessions:,} sessions, {sessions * history.TURNS:,} passages")
            at_one_size = {
                "hooks": hooks.measure(setting, machine),
                "queries": queries.measure(setting, machine),
                "server": server.measure(setting, machine),
                "rebuild": building.rebuild(setting, machine),
                "encryption": encryption.measure(setting, machine),
            }
            _print(at_one_size, parts, sessions == _TARGETS_AT)
        click.echo("\nOther figures")
        others = {
            "session": capture.of_one_session(setting),
            "capture": capture.in_bulk(setting),
            "import": first_import.measure(setting, earlier and earlier.absolute()),
            "embedding": building.embedding(setting),
            "aging": aging.measure(setting),
        }
        _print(others, parts)


def _print(measurements: dict[str, Iterable[Figure]], wanted: tuple[str], has_targets: bool = True) -> None:
    for part, figures in measurements.items():
        if part not in wanted:
            continue  # its generator never starts, so nothing is measured
        for figure in figures:
            shown = figure if has_targets else replace(figure, target="")
            click.echo(shown.line())


if __name__ == "__main__":
    try:
        main()
    except (MemvaultError, RuntimeError) as error:
        sys.exit(str(error))
