"""Just enough of an MCP client to try a server. Unlike the SDK's, it objects to stray output, as hosts do."""

import contextlib
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from memvault import __version__
from memvault.errors import MemvaultError
from memvault.system.processes import read_pipe, running_in_group
from memvault.text import one_line

ANSWER_SECONDS = 30


class Client:
    def __init__(self, process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output, self._log = process, process.stdin, process.stdout, log
        self._unread, self._number = b"", 0
        began = time.monotonic()
        about = {"name": "memvault doctor", "version": __version__}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about})
        self.seconds_to_start = time.monotonic() - began
        self._send({"method": "notifications/initialized"})

    def tools(self) -> set[str]:
        return {tool["name"] for tool in self._ask("tools/list", {})["tools"]}

    def call(self, tool: str, **arguments: object) -> str:
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        text = "\n".join(block.get("text", "") for block in result["content"])
        if result.get("isError"):
            raise MemvaultError(f"`{tool}` answered: {one_line(text, 200)}")
        return text

    def _ask(self, method: str, parameters: dict[str, object]) -> Any:
        self._number += 1
        self._send({"id": self._number, "method": method, "params": parameters})
        deadline = time.monotonic() + ANSWER_SECONDS
        while (message := self._receive(deadline)).get("id") != self._number:
            pass
        if "result" not in message:
            raise MemvaultError(f"it refused `{method}`: {one_line(str(message.get('error')), 200)}")
        return message["result"]

    def _send(self, message: dict[str, object]) -> None:
        with contextlib.suppress(BrokenPipeError):  # the next read reports why the server ended
            self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _receive(self, deadline: float) -> dict[str, Any]:
        while b"\n" not in self._unread:
            left = deadline - time.monotonic()
            chunk = read_pipe(self._output, left) if left > 0 else None
            if chunk is None:
                raise MemvaultError(f"it didn't answer within {ANSWER_SECONDS} s")
            if not chunk:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(2)
                self._log.seek(0)
                last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise MemvaultError(f"it ended: {one_line(last_line, 200) or 'it gave no reason'}")
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        with contextlib.suppress(ValueError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise MemvaultError(f"it wrote something other than MCP: {one_line(line.decode(errors='replace'), 200)}")


@contextlib.contextmanager
def connected(command: list[str], environment: dict[str, str], folder: Path) -> Iterator[Client]:
    """Start a server and yield a client that has completed the handshake. The server is ended afterwards."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        running_in_group(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=environment, cwd=folder
        ) as process,
    ):
        yield Client(process, log)
