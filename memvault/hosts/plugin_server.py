"""What Claude Code's plugin starts as its MCP server. Copies of the plugin name this module, so it keeps its name.

If `memvault install` has added the server too, this one offers nothing: the model would see every tool twice.
"""

import json
import os
import sys

from memvault import __version__
from memvault.hosts import claude_code
from memvault.hosts.edit import SERVER_ARGUMENTS

_UNKNOWN_METHOD = -32601


def main() -> None:
    if not claude_code.server_file().is_wired():
        os.execv(sys.executable, [sys.executable, *SERVER_ARGUMENTS])
    for line in filter(str.strip, sys.stdin):
        request = json.loads(line)
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **_answer(request.get("method"))}), flush=True)


def _answer(method: object) -> dict[str, object]:
    """Return the reply of a server that has no tools."""
    if method == "initialize":
        about = {"name": "memvault", "version": __version__}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}}
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": _UNKNOWN_METHOD, "message": "Method not found"}}


if __name__ == "__main__":
    main()
