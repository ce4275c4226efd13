"""Gives the sessions that are already in the vault the titles and outcomes that capture would give them now."""

from dataclasses import dataclass, field
from itertools import groupby

from memvault.core.notes.commit import commit
from memvault.core.workspace import Progress, Workspace, no_progress, retry_on_damaged_index
from memvault.errors import Unparsable
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.text import count, digest
from memvault.vault import layout
from memvault.vault.notes import frontmatter, titles
from memvault.vault.sessions import captured_keys, description, messages, turns
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.title import UNTITLED
from memvault.vault.sessions.writer import writer_id

_VIEW = "views/sessions.base"


@dataclass
class Retitled:
    titles: int = 0
    outcomes: int = 0
    commit: str = ""  # empty if nothing changed
    skipped: dict[str, str] = field(default_factory=dict)  # each path, and why


@retry_on_damaged_index
def retitle(workspace: Workspace, progress: Progress = no_progress) -> Retitled:
    """Update every session's title and outcome, in a commit that holds nothing else. No file is renamed."""
    result = Retitled()
    with workspace.store.writing():
        held_back = commit(workspace).held_back
        before = workspace.repository.head()
        files = workspace.catalog.find(NoteQuery(is_session=True, is_own=True), use=Use.OPEN)
        sessions = [list(parts) for _, parts in groupby(sorted(files, key=lambda note: note.id), lambda note: note.id)]
        for done, parts in enumerate(sessions):
            progress(done, len(sessions))
            result.skipped |= {part.path: held_back[part.path] for part in parts if part.path in held_back}
            if not any(part.path in held_back for part in parts):
                _describe(workspace, parts, result)
        _add_column(workspace)
        commit(workspace, f"Give sessions {count(result.titles, 'title')} and {count(result.outcomes, 'outcome')}")
        if (head := workspace.repository.head()) != before:
            result.commit = head[:12]
    return result


def _describe(workspace: Workspace, parts: list[Note], result: Retitled) -> None:
    """Update one session's files. Those that continue another take its new title."""
    store, note_id = workspace.store, parts[0].id
    ledger, writer = Ledger.load(workspace.root, note_id), writer_id(note_id, workspace.machine_id)
    files = [(part.path, data := store.read(part.path) or b"", frontmatter.parse_bytes(data)) for part in parts]
    clean, renamed = Renderer(workspace.redactor).clean, dict[str, str]()
    for path, data, document in sorted(files, key=lambda file: "continues" in file[2].meta):
        if document.problem:
            result.skipped[path] = document.problem
            continue
        if not document.text("session_id") or not document.text("part"):
            continue  # the user wrote it
        old_title, is_first = document.text("title"), "continues" not in document.meta
        changes = description.changes(document, ledger, writer, clean, is_first and _is_guess(document, ledger))
        if "title" in changes:
            renamed[old_title] = changes["title"]
        elif not is_first and old_title in renamed:
            changes["title"] = renamed[old_title]
        try:
            if changes:
                store.revise(path, data, changes)
        except Unparsable as error:
            result.skipped[path] = error.cause
            continue
        result.titles += is_first and "title" in changes
        result.outcomes += "outcome" in changes
    if added := ledger.take_added():
        store.append(captured_keys.path_of(note_id, writer), added.encode())
        store.apply()


def _is_guess(document: frontmatter.Document, ledger: Ledger) -> bool:
    """Return True if memvault made up the title, which then came from neither the user nor the host.

    Older ledgers don't tell a host's title from memvault's, but memvault's was always the start of a prompt.
    """
    title = document.text("title")
    if digest(title) in ledger.guesses or title == UNTITLED:
        return True
    if ledger.titles and digest(title) not in ledger.titles:
        return False
    prompts = messages.prompts(turns.split(document.body))
    return any(title == titles.from_prompt(text) for each in prompts for text in (each, *each.split("\n\n", 3)))


def _add_column(workspace: Workspace) -> None:
    """Add outcomes to Obsidian's table of sessions, unless the user has changed that."""
    new = layout.skeleton()[_VIEW]
    old = new.replace(b" outcome,", b"")
    if not (workspace.root / _VIEW).is_symlink() and workspace.store.read(_VIEW) == old:
        workspace.store.replace(_VIEW, old, new)
