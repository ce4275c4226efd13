"""The MCP server: how soon it lists its tools, and its memory. Memory is read from /proc, so only on Linux."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from timings.figures import Figure, Setting, compared, in_turns
from timings.machine import MEMVAULT, Machine, Run

_EMPTY = [sys.executable, "-P", "-c", "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"]
_QUERIES = 30
_MISTYPED = "databse migr*"  # only such a query opens Whoosh's own files


class _Client:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        about = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")
        self.ask("tools/list")

    def ask(self, method: str, **parameters: Any) -> None:
        self._send(id=time.time_ns() % (1 << 31), method=method, params=parameters)
        reply = json.loads(self._process.stdout.readline())
        assert not reply["result"].get("isError"), reply

    def megabytes(self, kind: str) -> float:
        file = Path(f"/proc/{self._process.pid}/status")
        return int(re.search(rf"{kind}:\s*(\d+)", file.read_text())[1]) / 1024 if file.exists() else 0

    def _send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)


@contextmanager
def _serving(machine: Machine, command: list[str]) -> Iterator[_Client]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=machine.environment, cwd=machine.project, text=True, **pipes) as process:
        yield _Client(process)
    machine.wait_for_worker()


def measure(setting: Setting, machine: Machine) -> Iterator[Figure]:
    def ready(command: list[str]) -> Run:
        began = time.perf_counter()
        with _serving(machine, command) as client:
            return Run(time.perf_counter() - began, client.megabytes("VmHWM"))

    machine.settle()
    baseline, ours = in_turns(setting.repeats, lambda: ready(_EMPTY), lambda: ready([*MEMVAULT, "mcp"]))
    yield compared("MCP server ready", ours, baseline, "an empty SDK server", "≤ 1.2")
    if not ours.megabytes:
        return
    with _serving(machine, [*MEMVAULT, "mcp"]) as client:
        for mode, kind, what, most in (("keyword", "VmRSS", "resident", 150), ("hybrid", "RssAnon", "private", 350)):
            for query in (*setting.prose.queries(_QUERIES), _MISTYPED):
                client.ask("tools/call", name="search", arguments={"query": query, "mode": mode})
            name = f"MCP server, {what} after {mode} queries"
            yield Figure(name, client.megabytes(kind), most, "the limit", "≤ 1", client.megabytes("VmHWM"), "MB")
