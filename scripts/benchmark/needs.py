"""Measures how often an agent's first reply from search holds the answer. docs/benchmarks.md has the method."""

import asyncio
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import cache
import click
from histories import relocate, unpacked
from mcp import Client, StdioServerParameters

from memvault.core.capture.scan import scan, transcripts
from memvault.core.search import reindex
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace

_FIRST_REPLY = 4_000
_IN_ALL = 12_000
_HITS_READ = 3
_COLUMNS = ("first reply", "limit 30", "3 reads")

Need = dict[str, Any]


@click.command(help=__doc__)
@click.argument("histories", type=click.Path(exists=True, path_type=Path))
@click.argument("needs", type=click.File("rb"))
@click.option("--cache", "folder", type=click.Path(file_okay=False, path_type=Path), help="Keep vectors here.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword"]), default="hybrid", show_default=True)
def main(histories: Path, needs: Any, folder: Path | None, mode: str) -> None:
    wanted: list[Need] = json.load(needs)
    rows: dict[str, list[list[bool]]] = {}
    with tempfile.TemporaryDirectory(prefix="memvault-benchmark-") as name:
        scratch = Path(name).resolve()
        histories = unpacked(histories, scratch)
        for number, history in enumerate(sorted({need["history"] for need in wanted}), 1):
            home = scratch / f"home-{number}"
            source = min(histories.rglob(history), key=lambda found: len(found.parts))
            _prepare(source, home, folder, mode)
            rows[history] = asyncio.run(_ask(home, [need for need in wanted if need["history"] == history], mode))
            rows.setdefault("odd half" if number % 2 else "even half", []).extend(rows[history])
            rows.setdefault("all", []).extend(rows[history])
    click.echo(f"{'':20}{'needs':>6}" + "".join(f"{column:>13}" for column in _COLUMNS))
    for label in sorted(rows, key=lambda label: (label == "all", label.endswith(" half"))):
        shares = (100 * sum(column) / len(column) for column in zip(*rows[label], strict=True))
        click.echo(f"{label:20}{len(rows[label]):6}" + "".join(f"{share:13.1f}" for share in shares))


def _prepare(history: Path, home: Path, folder: Path | None, mode: str) -> None:
    """Capture and index a history in a fresh vault, as if all its sessions had run in one repository."""
    relocate(history, home)
    with Workspace(f"{home}/vault", f"{home}/state") as workspace:
        if folder:
            cache.keep_vectors(workspace, folder, history.name)
        create_vault(workspace)
        scan(workspace, transcripts([home / "transcripts"], ["claude-code"]))
        reindex.index_keywords(workspace)
        if mode != "keyword" and (problem := reindex.embed(workspace).problem):
            raise click.ClickException(problem)


async def _ask(home: Path, needs: list[Need], mode: str) -> list[list[bool]]:
    """Return, for each need, whether each of the three ways of asking a real MCP server answered it."""
    from huggingface_hub.constants import HF_HUB_CACHE

    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    environment |= {"MEMVAULT_HOME": f"{home}/state", "MEMVAULT_VAULT": f"{home}/vault"}
    server = StdioServerParameters(command=sys.executable, args=["-m", "memvault", "mcp"], env=environment, cwd=home)
    async with Client(server) as client:

        async def call(tool: str, **arguments: Any) -> str:
            result = await client.call_tool(tool, arguments)
            text = "".join(getattr(block, "text", "") for block in result.content)
            if result.is_error or "Searched by keyword only" in text:
                raise click.ClickException(text)
            return text

        rows = []
        for need in needs:
            asked = {"query": need["query"], "project": need["history"], "mode": mode}
            first, wide = await call("search", **asked), await call("search", **asked, limit=30)
            hits = re.findall(r"(?m)^(\w+) turn (\d+)", first)[:_HITS_READ]
            reads = [await call("read", ids=note, turn=int(turn), query=need["query"]) for note, turn in hits]
            texts = first[:_FIRST_REPLY], wide[:_IN_ALL], "\n".join([first, *reads])[:_IN_ALL]
            rows.append([any(_plain(each) in _plain(text) for each in need["evidence"]) for text in texts])
    return rows


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


if __name__ == "__main__":
    main()
