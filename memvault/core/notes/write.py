"""Creates and changes short notes. Use it under the write lock."""

import secrets
from collections.abc import Iterable

from memvault import dates
from memvault.core.notes.commit import commit
from memvault.core.notes.short import own_words, quotation_in
from memvault.core.projects.pages import link
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, Unparsable, UsageError
from memvault.files import Editable
from memvault.flatyaml import Value
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import own_marks
from memvault.model import Note
from memvault.policy import PRIVATE_TAG, Mark, Use, is_private_tag
from memvault.text import one_line, printable, trimmed
from memvault.vault import layout
from memvault.vault.notes import frontmatter, tag_names, titles
from memvault.vault.notes.authorship import Author, written_by
from memvault.vault.notes.frontmatter import Document

MAX_TEXT = 1_000_000
Meta = dict[str, Value | None]


def clean(workspace: Workspace, text: str) -> str:
    """Return a text redacted and trimmed. Raise if it is empty or too long."""
    if len(text) > MAX_TEXT:
        raise UsageError(f"the text has more than {MAX_TEXT:,} characters", "Save it in several parts.")
    if not (cleaned := trimmed(workspace.redactor.redact(printable(text)))):
        raise UsageError("there is no text to save")
    return cleaned


def clean_tags(workspace: Workspace, tags: Iterable[str]) -> list[str]:
    """Return the names of typed tags. They are redacted first, since renaming would hide a key's shape."""
    typed = (name for tag in tags for name in tag_names.split(workspace.redactor.redact(printable(tag))))
    return list(dict.fromkeys(filter(None, map(tag_names.name_of, typed))))


def require_tags(workspace: Workspace, tags: Iterable[str]) -> None:
    """Refuse a tag that a person gave and that `clean_tags` would drop."""
    for name in (name for tag in tags for name in tag_names.split(printable(tag))):
        if not tag_names.name_of(name):
            shown = one_line(workspace.redactor.redact(name), 40)
            raise UsageError(f"{shown!r} can't be a tag", "A tag needs a letter, a digit or an emoji.")


def from_session(workspace: Workspace, session_id: str) -> Meta:
    """Return the properties that tie a note to a session: its id, and a link if it is captured already."""
    if not session_id:
        return {"session_id": None}
    for note in workspace.catalog.find(NoteQuery(session_id=session_id, is_session=True), use=Use.OPEN):
        return {"session": layout.link_to(note.path, note.title), "session_id": session_id}
    return {"session_id": session_id}


def title_and_path(
    workspace: Workspace, kind: str, project: str, note_id: str, given: str, text: str
) -> tuple[str, str]:
    """Return a new note's title, which is `given` or else made from its text, and its path."""
    title = one_line(clean(workspace, given), 200) if given.strip() else titles.from_text(text)
    path = layout.note_path(kind, project, title, note_id)
    # Hyphens can join words into the shape of a key.
    return title, layout.note_path(kind, project, "", note_id) if workspace.redactor.find(path) else path


def create(
    workspace: Workspace,
    kind: str,
    project: str,
    text: str,
    meta: Meta,
    title: str = "",
    tail: str = "",
    source: str = "",
    author: Author = Author.AGENT,
) -> Note:
    """Write a new note, and return it.

    `text` must have been through `clean`. `tail` is markdown of memvault's own, and goes after it. `source` is the
    markdown that the text comes from, if that was in the vault.
    """
    note_id, now = str(meta.get("id") or secrets.token_hex(6)), dates.now()
    project = clean(workspace, project).strip() if project.strip() else ""
    title, path = title_and_path(workspace, kind, project, note_id, title, text)
    of_this_second = workspace.catalog.find(NoteQuery(created=now, is_session=False), use=Use.OPEN)
    order = sum(note.kind != "entity" for note in of_this_second)
    head: Meta = {"id": note_id, "kind": kind, "title": title, "project": project or None, "created": now}
    meta = meta | _replaced(workspace, meta) | link(workspace, project)
    body = f"\n{written_by(author, text, source)}\n{tail}"
    workspace.store.create(path, head | meta | {"order": order or None}, body)
    return apply_and_find(workspace, path)


def change(
    workspace: Workspace,
    note: Note,
    changes: Meta,
    text: str | None = None,
    appended: str = "",
    author: Author = Author.AGENT,
) -> Note:
    """Change a note's properties, replace its text or append to it, and return the note.

    Other keys, comments and a proposal's quotation stay. A title that was made from the old text follows the new one.
    """
    old = workspace.store.read(note.path) or b""
    document = frontmatter.parse_bytes(old)
    if document.problem:
        raise Unparsable(f"{note.path}: {document.problem}", "Correct its frontmatter; the file was not changed.")
    if text is not None:
        require_in_history(workspace, note, old)
    if text is not None and titles.is_made_from(document.text("title"), own_words(document.body)):
        changes = {"title": titles.from_text(text), **changes}
    if text is not None or appended:
        changes = changes | {"updated": dates.now()}
    changes = changes | _replaced(workspace, changes)
    if isinstance(tags := changes.get("tags"), list):  # a tag that it has keeps its owner's spelling
        spelt = {each: tag for tag in document.items("tags") if "," not in tag for each in clean_tags(workspace, [tag])}
        changes["tags"] = [spelt.get(tag, tag) for tag in tags]
    body = None if text is None else f"\n{written_by(author, text, document.body)}{quotation_in(document.body)}\n"
    edited = Document(document.meta | changes, document.body if body is None else body)
    changes |= kept_private(document, edited)
    workspace.store.revise(note.path, old, changes, appended and f"\n{written_by(author, appended)}\n", body)
    return apply_and_find(workspace, note.path)


def kept_private(before: Document, after: Document) -> Meta:
    """Return the change that keeps a note private through an edit that would drop its tag, or no change."""
    was_private, is_private = (Mark.PRIVATE in own_marks(each, each.text("kind").lower()) for each in (before, after))
    if is_private or not was_private:
        return {}
    return {"tags": [*after.items("tags"), *(list(filter(is_private_tag, before.tags())) or [PRIVATE_TAG])]}


def put_version(workspace: Workspace, path: str, data: bytes) -> None:
    """Replace a file with another version of it. If the note is private, it stays so."""
    current, version = workspace.store.read(path), Editable(data)
    if current is not None and layout.is_note(path):
        changes = kept_private(frontmatter.parse_bytes(current), frontmatter.parse(version.text))
        data = version.encode(frontmatter.edit(version.text, changes)) if changes else data
    workspace.store.replace(path, current, data)


def extended(workspace: Workspace, note: Note, key: str, items: Iterable[str]) -> Meta:
    """Return the change that adds items to one of a note's lists, or no change if it has them all."""
    held = frontmatter.parse(Editable(workspace.store.read(note.path) or b"").text).items(key)
    return {key: merged} if (merged := list(dict.fromkeys([*held, *items]))) != held else {}


def _replaced(workspace: Workspace, meta: Meta) -> Meta:
    """Return the property `replaces`, which shows the ids in `supersedes` as links for Obsidian."""
    ids = meta.get("supersedes")
    queries = [NoteQuery(id=each, is_own=True) for each in ids] if isinstance(ids, list) else []
    olds = (workspace.catalog.find(query, use=Use.OPEN) for query in queries)
    links = [layout.link_by_path(notes[0].path, notes[0].title) for notes in olds if notes]
    return {"replaces": links or None} if "supersedes" in meta else {}


def require_in_history(workspace: Workspace, note: Note, data: bytes | None) -> None:
    """Commit a note's present text, or raise if git can't have it. Call it before replacing the text."""
    if workspace.repository.read_committed(note.path) == data:
        return
    if note.path in commit(workspace).held_back:
        cause = f"{note.path} has changes that aren't in history"
        raise MemvaultError(cause, "`memvault status` says why; nothing was changed.")
    if workspace.repository.read_committed(note.path) is None:
        raise MemvaultError(f"git ignores {note.path}, so its text would be lost", "Edit its file by hand.")


def apply_and_find(workspace: Workspace, path: str) -> Note:
    """Write the staged changes, and return the note at `path` as the catalog now has it."""
    workspace.store.apply()
    workspace.catalog.update([path])
    return workspace.catalog.find(NoteQuery(path=path), use=Use.OPEN)[0]
