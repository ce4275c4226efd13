"""Edits, pins and merges notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memvault import local_time
from memvault.core.capture.admission import require_saving_allowed
from memvault.core.capture.running_session import running_session
from memvault.core.memory import pairs, provenance
from memvault.core.memory.expiry import expiry
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.read import read, require_one_copy, resolve
from memvault.core.notes.short import TOOL_TAG, ShortNote, ShortNotes, own_words
from memvault.core.notes.write import Meta, change, clean, clean_tags, create, extended, require_tags
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, UsageError
from memvault.model import MEMORY_KINDS, Note
from memvault.policy import PRIVATE_TAG, Mark, is_private_tag
from memvault.text import one_line
from memvault.vault.notes import frontmatter
from memvault.vault.notes.authorship import Author


@dataclass(frozen=True)
class Revision:
    """The changes to make to a note. A field that is None stays as it is."""

    text: str | None = None
    kind: str | None = None
    title: str | None = None
    tags: Sequence[str] | None = None
    importance: int | None = None
    pinned: bool | None = None
    expires: str | None = None  # `never` removes it
    author: Author = field(default=Author.AGENT, compare=False)  # of the text


@retry_on_damaged_index
def revise(workspace: Workspace, refs: Sequence[str], revision: Revision) -> list[Note]:
    if revision == Revision():
        raise UsageError("no change was given")
    if revision.text is not None and len(refs) > 1:
        raise UsageError("one text can replace only one note's", "Give one id, or merge the notes.")
    if revision.kind and revision.kind not in (*MEMORY_KINDS, "insight", "note"):
        raise UsageError(
            f"can't make a note a {revision.kind!r}", f"Use one of: {', '.join(MEMORY_KINDS)}, insight, note."
        )
    text = None if revision.text is None else clean(workspace, revision.text)
    changes: Meta = {key: value for key in ("kind", "importance") if (value := getattr(revision, key))}
    if revision.title and revision.title.strip():
        changes["title"] = one_line(clean(workspace, revision.title), 200)
    if revision.tags is not None:
        require_tags(workspace, revision.tags)
        changes["tags"] = clean_tags(workspace, revision.tags) or None
    if revision.pinned is not None:
        changes["pinned"] = revision.pinned or None
    if revision.expires:
        changes["expires"] = expiry(revision.expires)
    brings_text = text is not None or "title" in changes
    session_id = running_session(workspace) if brings_text else None
    if session_id is not None:
        require_saving_allowed(workspace, session_id)
    with workspace.store.writing():
        notes = [resolve(workspace, ref) for ref in refs]
        short_notes = ShortNotes(workspace)
        for note in notes:
            if text is not None or revision.kind:
                require_editable(note)
            if revision.pinned and note.id in short_notes.by_id and short_notes.by_id[note.id].is_pending:
                raise MemvaultError(
                    f"{note.id} is a proposal that isn't approved",
                    f"A person runs `memvault review approve {note.id}`.",
                )
        author = provenance.author_in(session_id, revision.author)
        revised = [
            change(workspace, note, _with_provenance(workspace, note, changes, session_id), text, author=author)
            for note in notes
        ]
        commit_if_possible(workspace, "Edit")
    return revised


def _with_provenance(workspace: Workspace, note: Note, changes: Meta, session_id: str | None) -> Meta:
    """Return the changes, plus the tag and origin that keep new text as private as its session.

    `session_id` is None if there is no new text.
    """
    if session_id is None or note.kind == "session":
        return changes
    if any(map(is_private_tag, provenance.tags_from(workspace, session_id))):
        given = changes.get("tags", list(note.tags))
        changes = changes | {"tags": list(dict.fromkeys([*(given if isinstance(given, list) else []), PRIVATE_TAG]))}
    return changes | provenance.added_from(workspace, note, session_id)


def why_untold(workspace: Workspace, note: Note) -> str:
    """Return why agents aren't told a note even if it is pinned, or an empty string."""
    short_notes = ShortNotes(workspace)
    if chain := short_notes.chain(note.id):
        return f"it is superseded by {chain[-1]}"
    short = short_notes.by_id.get(note.id)
    if short and short.is_expired and (end := short.time("expires")):
        return f"it expired on {local_time.day(end)}"
    return ""


def require_editable(note: Note) -> None:
    if note.kind == "session":
        raise UsageError(f"{note.id} is a session, whose text is a record", "Edit its file by hand if you must.")


@retry_on_damaged_index
def merge(
    workspace: Workspace, refs: Sequence[str], text: str = "", keep: str = "", author: Author = Author.AGENT
) -> Note:
    """Make one note supersede the others and take over their tags, pin and relations, so that nothing is lost.

    That is the note `keep`, or else a new one with `text` or with all of their texts.
    """
    if text and keep:
        raise UsageError("a merge keeps one note or gets a new text, not both", "Keep one, then edit it.")
    session_id = running_session(workspace) if text else ""
    if text:
        require_saving_allowed(workspace, session_id)
    with workspace.store.writing():
        notes = [resolve(workspace, ref) for ref in refs]
        for note in notes:
            require_one_copy(workspace, note)
        ids = {note.id for note in notes}
        short_notes = ShortNotes(workspace)
        shorts = [short for short in short_notes.own if short.id in ids]
        if len(shorts) < max(len(ids), 2) or any(short.is_pending for short in shorts):
            raise UsageError("merge needs two or more notes, and no session or unapproved proposal")
        if len(projects := {short.note.project or "global" for short in shorts}) > 1:
            raise UsageError(
                f"these notes have different scopes: {', '.join(sorted(projects))}", "Merge notes of one scope."
            )
        if not text and not keep:
            pairs.require_agreement(workspace, short_notes, ids)
        files = [frontmatter.parse_bytes(workspace.store.read(short.note.path)) for short in shorts]
        meta = _combined(workspace, short_notes, shorts, provenance.tags_from(workspace, session_id) if text else [])
        for key in ("entities", "relations", "retracted"):  # or they would be retired with the old notes
            meta[key] = list(dict.fromkeys(item for file in files for item in file.items(key))) or None
        if keep:
            note = _keep(workspace, short_notes, shorts, resolve(workspace, keep), meta)
        else:
            meta |= {"supersedes": [short.id for short in shorts], "also_from": [session_id] if session_id else None}
            meta["by"] = "merge" if text else None
            joined = clean(workspace, text or joined_text(workspace, [short.note for short in shorts]))
            shared = {name for team in workspace.sources.load().values() if team.is_team for name in team.projects}
            project = min((short.note.stated_project for short in shorts), key=shared.__contains__)
            source = "\n".join(file.body for file in files)
            author = provenance.author_in(session_id, author) if text else Author.AGENT
            note = create(workspace, shorts[-1].note.kind, project, joined, meta, source=source, author=author)
        commit_if_possible(workspace, "Merge notes")
    return note


def joined_text(workspace: Workspace, notes: Sequence[Note]) -> str:
    """Return the text that merging these notes gives, unless a person rewrites it."""
    return "\n\n".join(dict.fromkeys(own_words(read(workspace, note.path).text) for note in notes))


def _combined(workspace: Workspace, short_notes: ShortNotes, shorts: list[ShortNote], more_tags: list[str]) -> Meta:
    """Return the properties of a note that stands for all of these."""
    ends = [end for short in shorts if (end := short.time("expires"))]
    is_general = not all(short.tools for short in shorts)  # a tool's tag would take it out of a session's context
    tags = [tag for short in shorts for tag in short.note.tags if not (is_general and tag.startswith(TOOL_TAG))]
    # It inherits these anyway. The tag shows that in Obsidian, and holds whatever happens to its sources.
    if any(short_notes.marks.of(short.note) & (Mark.PRIVATE | Mark.VERBATIM) for short in shorts):
        tags.append(PRIVATE_TAG)
    return {
        "tags": clean_tags(workspace, tags + more_tags) or None,
        "importance": max(short.importance for short in shorts),
        "pinned": any(short.is_pinned for short in shorts) or None,
        "expires": max(ends) if len(ends) == len(shorts) else None,
    }


def _keep(workspace: Workspace, short_notes: ShortNotes, shorts: list[ShortNote], keeper: Note, meta: Meta) -> Note:
    others = [short.id for short in shorts if short.id != keeper.id]
    if len(others) == len(shorts):
        raise UsageError(f"{keeper.id} is not one of the notes to merge", "Keep one of those.")
    if chain := short_notes.chain(keeper.id):
        raise UsageError(f"{keeper.id} is superseded by {chain[-1]}", "Keep a note that is in force.")
    return change(workspace, keeper, meta | extended(workspace, keeper, "supersedes", others))
