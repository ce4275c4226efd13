"""Takes back what this machine captured of a session before it learned that another machine had excluded it.

Only commits that were never pushed are rewritten, so that the text doesn't reach the remote even as history.
"""

from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import lineage_of
from memvault.policy import Mark, Use
from memvault.vault import layout, markers
from memvault.vault.git.repository import Entry
from memvault.vault.git.unpushed import without_changes_to
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import captured_keys


def take_back_excluded(workspace: Workspace, tip: str) -> int:
    """Undo the unpushed captures of the sessions that `tip` newly excludes, and return how many.

    Use under the write lock, before the merge.
    """
    repository, head = workspace.repository, workspace.repository.head()
    incoming = repository.tree(tip, layout.EXCLUDED).keys() - workspace.catalog.markers().paths()
    if not incoming or not head:
        return 0
    base = repository.ask("merge-base", head, tip)
    ours, pushed = repository.tree(head), repository.tree(base)
    captured = _captured_paths(workspace, {markers.id_in(path) for path in incoming - pushed.keys()})
    as_pushed: dict[str, Entry | None] = {
        path: pushed.get(path) for path in captured if ours.get(path) != pushed.get(path)
    }
    if not as_pushed:
        return 0
    new_head = without_changes_to(repository, as_pushed, head, tip)
    for path, entry in as_pushed.items():
        workspace.store.replace(path, workspace.store.read(path), repository.read(entry.blob) if entry else None)
    workspace.store.apply((head, new_head))
    workspace.catalog.refresh()
    return len({captured[path] for path in as_pushed} - {""})


def _captured_paths(workspace: Workspace, note_ids: set[str]) -> dict[str, str]:
    """Return the files that capture wrote for these sessions, their subagents and forks, with each session's id."""
    catalog, paths = workspace.catalog, dict[str, str]()
    waiting = catalog.find(NoteQuery(origin_keys=[note_key(each) for each in note_ids], is_session=True), use=Use.OPEN)
    while waiting:
        note = waiting.pop()
        if note.path in paths:
            continue
        paths |= dict.fromkeys(captured_keys.paths_of(workspace.root, note.id).values(), "")
        paths[note.path] = note.id if note.kind == "session" else ""
        keys = lineage_of(note.path, frontmatter.parse(decode(workspace.store.read(note.path) or b""))).keys
        waiting += catalog.find(NoteQuery(origin_keys=keys, is_session=True), use=Use.OPEN)
        for child in catalog.find(NoteQuery(parent_id=note.id), use=Use.OPEN):
            if child.kind in ("session", "summary", "handoff") or Mark.PENDING in catalog.marks().standing(child):
                waiting.append(child)
    return paths
