"""A server whose tool definitions cost few tokens: every session pays for them."""

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import Tool
from starlette.types import ASGIApp

HTTP_PATH = "/mcp"
HTTP_PORT = 8766


class LeanServer(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]

    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        """The SDK ignores an argument that it doesn't know, and the agent would think that it had been used."""
        for tool in await super().list_tools():
            if tool.name == name and (unknown := sorted(arguments.keys() - tool.input_schema["properties"].keys())):
                known = ", ".join(tool.input_schema["properties"]) or "none"
                raise ToolError(f"{name} has no argument {', '.join(unknown)}. Its arguments are: {known}.")
        return await super().call_tool(name, arguments, *rest, **options)

    def http_application(self) -> ASGIApp:
        """Return the tools as a streamable HTTP application, to be served by a `Listener`.

        The listener checks Host, Origin, token and size by the same rules as the viewer's, so the SDK's check is off.
        """
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        # No tool keeps anything between calls, so a client outlives a restart of the server.
        return self.streamable_http_app(
            streamable_http_path=HTTP_PATH, stateless_http=True, json_response=True, transport_security=unchecked
        )


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Without generated titles and defaults, and with one type for each argument. Others are still accepted."""
    lean = {
        key: value for key, value in schema.items() if key not in ("title", "anyOf", "default", "additionalProperties")
    }
    if "items" in lean:
        lean["items"] = _lean(lean["items"])
    if "anyOf" in schema:
        lean |= _lean(schema["anyOf"][0])
    if "enum" in lean:
        lean["enum"] = [choice for choice in lean["enum"] if choice]
    if "properties" in schema:
        lean["properties"] = {name: _lean(inner) for name, inner in schema["properties"].items()}
    return lean
