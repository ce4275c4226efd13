"""The MCP SDK's own client, talking to `memvault mcp` over stdio."""

from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.machine import MEMVAULT


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, fails=False, **arguments):
        result = self.start(tool, **arguments).result(120)
        (content,) = result.content
        assert result.is_error == fails, content.text
        return content.text

    def tools(self):
        return self.portal.call(self.client.list_tools).tools


@contextmanager
def serving(machine, command=(*MEMVAULT, "mcp")):
    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=machine.env, cwd=machine.home)
    with (
        (machine.home / "server.log").open("w") as log,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, log), read_timeout_seconds=120)) as client,
    ):
        yield Agent(portal, client)
