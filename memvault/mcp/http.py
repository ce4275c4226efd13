"""The MCP tools over streamable HTTP."""

from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

PATH = "/mcp"
PORT = 8766


def application(server: MCPServer) -> ASGIApp:
    """For a `Listener`, whose guard checks Host, Origin, token and size by the same rules as the viewer's."""
    left_to_the_guard = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    # No tool keeps anything between calls, so a client outlives a restart of the server.
    return server.streamable_http_app(
        streamable_http_path=PATH, stateless_http=True, json_response=True, transport_security=left_to_the_guard
    )
