"""The `graph` tool."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from memvault.core.context import usage
from memvault.core.graph import queries
from memvault.core.graph.format import as_text
from memvault.core.workspace import Workspace
from memvault.mcp.replies import RECORD


def add(server: MCPServer, opened: Callable[[], AbstractContextManager[Workspace]], hints: ToolAnnotations) -> None:
    @server.tool(annotations=hints, structured_output=False)
    def graph(entity: str = "", to: str = "", type: str = "", project: str = "") -> str:
        """Relations of an entity or its path to another. Else hubs."""
        with opened() as workspace:
            view = queries.ask(workspace, entity, to, type, project)
            text = f"{RECORD}\n{as_text(view, 'narrow by type or project.')}"
            usage.record(workspace, "graph", text)
            return text
