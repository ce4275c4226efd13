"""The MCP server for both sets of tools. It shortens their definitions, checks arguments and identifies the caller."""

import os
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import Tool
from starlette.types import ASGIApp

from memvault.core.capture.running_session import Caller, called_by, calling_folder
from memvault.mcp.arguments import as_declared

HTTP_PATH = "/mcp"
HTTP_PORT = 8766

_CALLER_ARGUMENT = "_caller"  # added by our opencode plugin, and in no tool's definition
_NEEDLESS_KEYS = ("title", "anyOf", "default", "additionalProperties")


class LeanServer(MCPServer):
    _is_over_http = False

    async def list_tools(self) -> list[Tool]:
        """Return the tools with shortened schemas, because every session pays for them in tokens."""
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in tools]

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None) -> Any:
        """Run a tool on behalf of the session that the request names."""
        arguments = dict(arguments)
        from_plugin = _object(arguments.pop(_CALLER_ARGUMENT, None))
        meta = _object(context.request_context.meta if context else None)
        for tool in await super().list_tools():
            if tool.name == name:
                _refuse_unknown_arguments(tool, arguments)
                arguments = as_declared(arguments, tool.input_schema)
        caller = Caller(
            session_id=_string(meta.get("threadId")) if _is_from_codex(meta) else _string(from_plugin.get("session")),
            folder=self._codex_folder(meta) or _string(from_plugin.get("folder")),
            is_remote=self._is_over_http,
        )
        with called_by(caller):
            return await super().call_tool(name, arguments, context)

    def http_application(self) -> ASGIApp:
        """Return the tools as a streamable HTTP application, to be served by a `Listener`.

        The listener checks Host, Origin, token and size by the same rules as the viewer's, so the SDK's check is off.
        """
        self._is_over_http = True
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        # No tool keeps anything between calls, so a client outlives a restart of the server.
        return self.streamable_http_app(
            streamable_http_path=HTTP_PATH, stateless_http=True, json_response=True, transport_security=unchecked
        )

    def _codex_folder(self, meta: dict[str, Any]) -> str:
        """Return the repository that Codex says it works in, or "" if the server's own folder is more exact."""
        repositories = list(_object(_object(meta.get("x-codex-turn-metadata")).get("workspaces")))
        if len(repositories) != 1 or not os.path.isabs(repositories[0]):
            return ""
        if not self._is_over_http and Path(calling_folder()).is_relative_to(repositories[0]):
            return ""
        return repositories[0]


def _refuse_unknown_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    """Raise for an argument that the tool lacks. The SDK would ignore it, and the agent would never know."""
    known = tool.input_schema["properties"]
    if unknown := sorted(arguments.keys() - known.keys()):
        listed = ", ".join(known) or "none"
        raise ToolError(f"{tool.name} has no argument {', '.join(unknown)}. Its arguments are: {listed}.")


def _is_from_codex(meta: dict[str, Any]) -> bool:
    return "x-codex-turn-metadata" in meta


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the schema without generated titles and defaults, and with only the first type of each argument.

    The other types are still accepted.
    """
    lean = {key: value for key, value in schema.items() if key not in _NEEDLESS_KEYS}
    if "items" in lean:
        lean["items"] = _lean(lean["items"])
    if "anyOf" in schema:
        lean |= _lean(schema["anyOf"][0])
    if "enum" in lean:
        lean["enum"] = [choice for choice in lean["enum"] if choice]
    if "properties" in schema:
        lean["properties"] = {name: _lean(inner) for name, inner in schema["properties"].items()}
    return lean
