"""The tools that carry memory over: context, save, revise and forget."""

from typing import Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from memvault.core.context import usage
from memvault.core.context.build import fresh
from memvault.core.graph.drafts import EntityDraft, RelationDraft
from memvault.core.memory import edit, save
from memvault.core.projects.resolve import chosen_project
from memvault.core.removal import forget
from memvault.core.review import queue
from memvault.errors import UsageError
from memvault.mcp.vault_handle import VaultHandle

READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
_MAX_IDS = 20
_SAVE = (
    f"Save one lasting point. kind: {' '.join(save.SAVED_KINDS)}. An insight adds to its title. "
    "project: current or global. importance: 1-5. entities: {name type description aliases}. "
    "relations: {source type target} with types like uses or depends_on"
)

Ids = list[str] | str
Claim = dict[str, Any] | str


def listed(ids: Ids | None) -> list[str]:
    """Return the ids as a list, whether the agent gave one, several or none."""
    found = [ids] if isinstance(ids, str) else ids or []
    if len(found) > _MAX_IDS:
        raise UsageError(f"give at most {_MAX_IDS} at once")
    return [each for each in found if each]


def required(ids: Ids) -> list[str]:
    """Return the ids as a list, and raise if there is none."""
    if not (found := listed(ids)):
        raise UsageError(f"give between 1 and {_MAX_IDS} ids")
    return found


def add_tools(server: MCPServer, vault: VaultHandle) -> None:

    @server.tool(annotations=READ_ONLY, structured_output=False)
    def context(project: str = "", max_tokens: int | None = None) -> str:
        """Pins, memories and where work stopped"""
        with vault.opened() as workspace:
            text = fresh(workspace, chosen_project(project), max_tokens).text or "Nothing is remembered yet."
            usage.record(workspace, "context", text)
            return text

    @server.tool(name="save", description=_SAVE, annotations=ADDS, structured_output=False)
    def save_note(
        text: str,
        kind: str,
        title: str = "",
        project: str = "",
        tags: list[str] | None = None,
        importance: int | None = None,
        session: str = "",
        supersedes: Ids | None = None,
        decisions: list[str] | None = None,
        files: list[str] | None = None,
        entities: list[Claim] | None = None,
        relations: list[Claim] | None = None,
    ) -> str:
        with vault.opened() as workspace:
            scope = chosen_project(project)
            draft = save.Draft(
                text,
                kind,
                scope,
                title,
                tags or (),
                importance,
                session=session,
                supersedes=listed(supersedes),
                decisions=decisions or (),
                files=files or (),
                entities=[EntityDraft.read(each) for each in entities or ()],
                relations=[RelationDraft.read(each) for each in relations or ()],
            )
            saved = save.save(workspace, draft)
        vault.wake_worker()
        outcome = "Already saved as" if saved.outcome == "unchanged" else saved.outcome.capitalize()
        return "\n".join([f"{outcome} {saved.note.id}.", *saved.notices()])

    @server.tool(annotations=CHANGES, structured_output=False)
    def revise(
        ids: Ids,
        text: str | None = None,
        kind: str | None = None,
        tags: list[str] | None = None,
        pinned: bool | None = None,
        review: Literal["dismiss"] | None = None,
    ) -> str:
        """Edit or pin notes or dismiss duplicate flags. Only people approve proposals"""
        with vault.opened() as workspace:
            refs, revision = required(ids), edit.Revision(text=text, kind=kind, tags=tags, pinned=pinned)
            lines = []
            if revision != edit.Revision() or not review:
                lines += [f"Revised {note.id}." for note in edit.revise(workspace, refs, revision)]
            if review:
                flags = queue.flags_on(workspace, refs)
                queue.settle(workspace, flags, "dismiss")
                lines.append(f"Dismissed {len(flags)} flags.")
        vault.wake_worker()
        return "\n".join(lines)

    @server.tool(name="forget", annotations=CHANGES, structured_output=False)
    def forget_notes(ids: Ids) -> str:
        """Remove notes, entities or relations when the user asks"""
        with vault.opened() as workspace:
            found = forget.plan(workspace, required(ids))
            forget.forget(workspace, found.notes, found.claims)
        vault.wake_worker()
        gone = ", ".join(found.ids)
        notices = "".join(f"\n{notice}" for notice in found.notices())
        return f"Forgot {gone}. Git history still holds it; the user's `memvault purge` removes a secret.{notices}"
