"""claude-memory's four graph tools."""

from collections.abc import Sequence
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from memvault.core.context import usage
from memvault.core.graph import add, queries
from memvault.core.graph.drafts import MOST, EntityDraft, RelationDraft, known_type
from memvault.core.graph.format import as_text
from memvault.core.graph.load import load
from memvault.core.graph.remove import named_by, require_retractable
from memvault.core.projects.resolve import unless_global
from memvault.core.removal import forget
from memvault.dates import parse_time
from memvault.errors import NotFound, UsageError
from memvault.mcp.claude_memory.replies import positive
from memvault.mcp.memory_tools import ADDS, CHANGES, READ_ONLY
from memvault.mcp.replies import RECORD
from memvault.mcp.vault_handle import VaultHandle
from memvault.model import ENTITY_TYPES, RELATION_TYPES
from memvault.text import one_line

_MOST_SHOWN = 200
_ADD = (
    f"Add to the knowledge graph. entities: {{name type description? properties?}}, type: {' '.join(ENTITY_TYPES)}. "
    f"relations: {{source target type description?}}, type: {' '.join(RELATION_TYPES)}."
)


def add_tools(server: MCPServer, vault: VaultHandle) -> None:
    def ask(limit: int, **question: Any) -> str:
        with vault.opened() as workspace:
            view = queries.ask(workspace, limit=min(positive(limit, queries.LIMIT), _MOST_SHOWN), **question)
            usage.record(workspace, "graph", text := f"{RECORD}\n{as_text(view, 'raise limit.')}")
            return text

    @server.tool(description=_ADD, annotations=ADDS, structured_output=False)
    def kg_add(
        entities: Sequence[dict[str, Any]] = (),
        relations: Sequence[dict[str, Any]] = (),
        project: str = "",
        session_id: str = "",
        date: str = "",
    ) -> str:
        with vault.opened() as workspace:
            if not 0 < max(len(entities), len(relations)) <= MOST:
                raise UsageError(f"give 1 to {MOST} entities or relations")
            drafts = list(map(EntityDraft.read, entities)), list(map(RelationDraft.read, relations))
            (added,) = add.add(
                workspace, [add.Assertion(*drafts, unless_global(project), session_id, parse_time(date))]
            )
        vault.wake_worker()
        return f"Entities: {len(added.entities)} ({len(added.created)} new). Relations: {len(added.relations)}."

    @server.tool(annotations=READ_ONLY, structured_output=False)
    def kg_search(query: str = "", type: str = "", project: str = "", limit: int = 20) -> str:
        """Find entities by name or description, type or project."""
        if type and not known_type(type, (*ENTITY_TYPES, *RELATION_TYPES)):
            query, type = f"{query} {type}", ""  # such a type is kept as a property
        return ask(limit, entity=query, type=type, project=project, search=True)

    @server.tool(annotations=READ_ONLY, structured_output=False)
    def kg_query(
        entity: str = "",
        start: Annotated[str, Field(validation_alias="from")] = "",
        to: str = "",
        hubs: bool = False,
        limit: int = 20,
    ) -> str:
        """An entity's relations, the path between from and to, or else the counts and the hubs."""
        return ask(limit) if hubs and not (entity or start) else ask(limit, entity=start or entity, to=to)

    @server.tool(annotations=CHANGES, structured_output=False)
    def kg_remove(entity: str = "", source: str = "", target: str = "", relation_type: str = "") -> str:
        """Remove an entity with its relations, or one relation."""
        with vault.opened() as workspace:
            if not entity and not (source and target and relation_type):
                raise UsageError("give entity, or all of source, target and relation_type")
            ref = entity or f"{source} {known_type(relation_type, RELATION_TYPES) or 'other'} {target}"
            workspace.catalog.refresh()
            # Looked up here, so that a name can't be taken for the id of a session.
            if not (claim := named_by(load(workspace), ref)):
                raise NotFound(f"the graph has no {one_line(ref, 100)}")
            require_retractable(claim)
            found = forget.plan(workspace, [claim.id])
            forget.forget(workspace, found.notes, found.claims)
        vault.wake_worker()
        return f"Removed {claim.text}."
