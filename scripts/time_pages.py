"""Times the viewer's pages on a vault. It serves the vault read-only, on loopback, and ends by itself."""

import json
import re
import statistics
import threading
import time
from urllib.request import ProxyHandler, build_opener

import click

from memvault.core.shared_workspace import SharedWorkspace
from memvault.core.workspace import Workspace
from memvault.httpserver.access import Access
from memvault.httpserver.listen import Listener
from memvault.web.app import application

_SECTIONS = ("/", "/?offset=5000", "/memories", "/lessons", "/review", "/graph", "/context", "/activity", "/health")


@click.command(help=__doc__)
@click.argument("vault", type=click.Path(exists=True, file_okay=False))
@click.option("--repeats", type=click.IntRange(1, 100), default=9, help="Requests after the first; the median counts.")
def main(vault: str, repeats: int) -> None:
    listener = Listener(Access(), 0)
    app = application(SharedWorkspace(Workspace.open(vault)), read_only=True, has_token=False)
    threading.Thread(target=listener.serve, args=(app,), daemon=True).start()
    opener = build_opener(ProxyHandler({}))

    def timed(path: str) -> tuple[float, float]:
        began = time.perf_counter(), time.process_time()
        opener.open(listener.url + path, timeout=600).read()
        return 1000 * (time.perf_counter() - began[0]), 1000 * (time.process_time() - began[1])

    def report(name: str, paths: list[str]) -> None:
        first, *later = map(timed, paths)
        wall, processor = (statistics.median(each) for each in zip(*later, strict=True))
        click.echo(f"{name:20}{first[0]:10.0f}{first[1]:10.0f}{wall:10.0f}{processor:10.0f}")

    click.echo(f"{'milliseconds':20}{'first':>10}{'processor':>10}{'median':>10}{'processor':>10}")
    for path in _SECTIONS:
        report(path, [path] * (1 + repeats))
    sessions = json.load(opener.open(f"{listener.url}/v1/timeline?kind=session&limit={1 + repeats}"))["notes"]
    if len(sessions) < 2:
        raise click.ClickException("the vault needs at least two sessions")
    queries = ["+".join(re.findall(r"[A-Za-z]+", note["excerpt"])[3:8]) for note in sessions]
    for mode in ("keyword", "hybrid"):
        report(f"{mode} search", [f"/search?mode={mode}&query={query}" for query in queries])
    report("a session", [f"/note/{note['id']}" for note in sessions])


if __name__ == "__main__":
    main()
