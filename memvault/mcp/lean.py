"""A server whose tool definitions cost few tokens: every session pays for them."""

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import Tool


class LeanServer(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Without generated titles and empty defaults, and with one type for each argument. Others are still accepted."""
    lean = {
        key: value for key, value in schema.items() if key not in ("title", "anyOf") and (key != "default" or value)
    }
    if "anyOf" in schema:
        lean |= _lean(schema["anyOf"][0])
    if "enum" in lean:
        lean["enum"] = [choice for choice in lean["enum"] if choice]
    if "properties" in schema:
        lean["properties"] = {name: _lean(inner) for name, inner in schema["properties"].items()}
    return lean
