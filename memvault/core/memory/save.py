"""Saves a memory, an insight, a handoff or a summary. Nothing is dropped or overwritten for being similar."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from memvault import dates, local_time
from memvault.core.capture import hook_metadata
from memvault.core.capture.admission import require_saving_allowed
from memvault.core.capture.own_vault import vault_of_project
from memvault.core.capture.running_session import running_session
from memvault.core.capture.scan import scan, transcripts
from memvault.core.graph.add import Writer
from memvault.core.graph.drafts import MOST, EntityDraft, RelationDraft
from memvault.core.memory import pairs, provenance
from memvault.core.memory.expiry import expiry
from memvault.core.memory.succession import inheritance
from memvault.core.notes import text_similarity
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.read import escaped_body, require_one_copy, resolve
from memvault.core.notes.short import DEFAULT_IMPORTANCE, TOOL_TAG, ShortNote, ShortNotes, has_paragraphs, whole_text
from memvault.core.notes.write import Meta, change, clean, clean_tags, create, extended, from_session, require_tags
from memvault.core.projects.resolve import full_project, name_to_state
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import Busy, GitError, MemvaultError, NotFound, UsageError
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import MEMORY_KINDS, Note
from memvault.policy import Use, refusal
from memvault.vault.notes import frontmatter
from memvault.vault.notes.authorship import Author

SAVED_KINDS = (*MEMORY_KINDS, "insight", "handoff", "summary")


@dataclass(frozen=True)
class Draft:
    text: str
    kind: str = "fact"
    project: str = ""  # empty for global
    title: str = ""  # an insight's topic
    tags: Sequence[str] = ()
    importance: int | None = None
    pinned: bool = False
    expires: str = ""
    session: str = ""
    supersedes: Sequence[str] = ()
    decisions: Sequence[str] = ()
    files: Sequence[str] = ()
    entities: Sequence[EntityDraft] = ()
    relations: Sequence[RelationDraft] = ()
    extra: Meta = field(default_factory=dict)
    author: Author = Author.AGENT
    retire: Sequence[str] | None = None  # the superseded notes' relations that no longer hold; None goes by the text


@dataclass
class Saved:
    note: Note
    outcome: str = "saved"  # or `unchanged`, `extended`, `updated`
    retired: list[str] = field(default_factory=list)  # relations that went with the notes that it supersedes
    expired: datetime | None = None  # its expiry, if that has passed already
    similar: list[ShortNote] = field(default_factory=list)
    replaced: list[ShortNote] = field(default_factory=list)  # by a guess, so still in force
    kept: list[str] = field(default_factory=list)  # how the note that was there differs from the draft
    vault: str = ""  # the name of its project's vault, if that isn't the one that was asked

    def notices(self) -> list[str]:
        lines = [f"This may replace {short.id}: {short.note.title}" for short in self.replaced]
        lines += [f"Similar to {short.id}: {short.note.title}" for short in self.similar if short not in self.replaced]
        both = ["Both are kept: supersede one, or settle it with `memvault review`."] if lines else []
        both += [f"This relation is retired with the old note: {each}" for each in self.retired]
        both += [f"It expired on {local_time.day(self.expired)}, so agents aren't told it."] if self.expired else []
        kept = [f"It keeps its own {' and '.join(self.kept)}; `memvault edit` changes that."] if self.kept else []
        elsewhere = [f"It is in the vault {self.vault}, like the rest of its project."] if self.vault else []
        return lines[:5] + both + kept + elsewhere


@retry_on_damaged_index
def save(workspace: Workspace, draft: Draft) -> Saved:
    if draft.kind not in SAVED_KINDS:
        raise UsageError(f"can't save the kind {draft.kind!r}", f"Use one of: {', '.join(SAVED_KINDS)}.")
    if draft.importance is not None and not 1 <= draft.importance <= 5:
        raise UsageError(f"importance can't be {draft.importance}", "Use 1 (least) to 5 (most).")
    if max(len(draft.entities), len(draft.relations)) > MOST:
        raise UsageError(f"one note can assert at most {MOST} entities and {MOST} relations", "Save several notes.")
    require_tags(workspace, draft.tags)
    text = clean(workspace, draft.text)
    if not draft.extra:  # the summarizer's text comes from the vault, wherever it is run
        if draft.kind != "summary" and (name := vault_of_project(workspace, draft.project)) != workspace.name:
            return _save_in(workspace.other(name), draft)
        hook_metadata.take_in_waiting(workspace)
        draft = replace(draft, author=provenance.author_in(running_session(workspace), draft.author))
        project = "" if draft.kind == "summary" else name_to_state(workspace, draft.project)
        require_saving_allowed(workspace, running_session(workspace), project)
    if draft.kind == "summary" and not draft.extra:
        _capture_so_far(workspace, draft.session or running_session(workspace))
    with workspace.store.writing():
        workspace.catalog.refresh()
        saver = _summary if draft.kind == "summary" else _note
        saved = saver(workspace, draft, text, ShortNotes(workspace))
        commit_if_possible(workspace, f"Save a {draft.kind}".replace("a i", "an i"))
    if saved.note.kind in MEMORY_KINDS and saved.outcome == "saved":
        _compare(workspace, saved)
    return saved


def _save_in(other: Workspace, draft: Draft) -> Saved:
    """Save in another vault than the caller's, and tell nothing of that vault's notes."""
    other.require_vault()
    if draft.supersedes:
        cause = f"{draft.project} belongs to the vault {other.name}, whose notes can't be superseded from here"
        raise UsageError(cause, "Save it from that project's folder.")
    return Saved(save(other, draft).note, vault=other.name)


def _note(workspace: Workspace, draft: Draft, text: str, short_notes: ShortNotes) -> Saved:
    project, stated = full_project(workspace, draft.project), name_to_state(workspace, draft.project)
    replaced = [_replaceable(workspace, ref) for ref in draft.supersedes]
    olds = [note.id for note in replaced]
    session_id = _session_id(workspace, draft.session)
    sessions = _sessions_behind(workspace, draft, session_id)
    if refusal(provenance.marks_from(workspace, draft.kind, session_id), Use.OPEN):
        raise MemvaultError(f"this session was forgotten, so its {draft.kind} isn't kept", "Save a memory instead.")
    tags = clean_tags(workspace, [*draft.tags, *provenance.tags_from(workspace, *sessions)])
    peers = [short for short in short_notes.current if short.note.project == project and short.id not in olds]
    if draft.kind == "handoff":
        if not project:
            raise UsageError("a handoff belongs to a project", "Name the project.")
        peers = _standing_handoff(workspace, project, peers)  # once outdated, the same words are news
    else:
        guessed = pairs.cached_guesses(workspace, short_notes)  # saying an overturned thing again is news
        peers = [
            short
            for short in peers
            if short.id not in guessed
            and (short.is_memory if draft.kind in MEMORY_KINDS else short.note.kind == draft.kind)
        ]
    same = next((short for short in peers if text_similarity.is_identical(whole_text(workspace, short), text)), None)
    expires = expiry(draft.expires)
    asserted = Writer(workspace).write(draft.entities, draft.relations, project)
    inherited = inheritance(workspace, replaced, text, asserted.relations, draft.retire)
    asserted.extend(inherited.passed)
    if existing := same or _of_topic(workspace, draft, peers, stated, sessions):
        is_news = not same and not has_paragraphs(whole_text(workspace, existing), text)
        changes = extended(workspace, existing.note, "supersedes", olds)
        changes |= asserted.added_to(workspace, existing.note)
        if is_news:
            changes |= extended(workspace, existing.note, "tags", tags)
            changes |= provenance.added_from(workspace, existing.note, *sessions)
        changes |= {"pinned": True} if draft.pinned and not existing.is_pinned else {}
        kept = _differences(draft, expires, existing, None if is_news else tags)
        if not changes and not is_news:
            return Saved(existing.note, "unchanged", kept=kept)
        note = change(workspace, existing.note, changes, appended=text if is_news else "", author=draft.author)
        return Saved(note, "extended" if is_news else "updated", inherited.retired, kept=kept)
    meta: Meta = {
        "tags": tags or None,
        "importance": draft.importance or (DEFAULT_IMPORTANCE if draft.kind in MEMORY_KINDS else None),
        "pinned": draft.pinned or None,
        "expires": expires,
        "supersedes": olds or None,
        "machine": workspace.machine_name if draft.kind == "handoff" else None,
        **from_session(workspace, session_id),
        "also_from": [each for each in sessions if each != session_id] or None,
        **asserted.meta,
    }
    source = "\n".join(escaped_body(workspace, old.path) for old in replaced)
    note = create(
        workspace, draft.kind, stated, text, meta | draft.extra, draft.title, source=source, author=draft.author
    )
    return Saved(note, retired=inherited.retired, expired=expires if expires and expires <= dates.now() else None)


def _sessions_behind(workspace: Workspace, draft: Draft, session_id: str) -> list[str]:
    """Return the sessions that a draft's text may come from: the one that it names, then the one that is running."""
    running = "" if draft.extra else running_session(workspace)
    return list(filter(None, dict.fromkeys((session_id, running))))


def _standing_handoff(workspace: Workspace, project: str, peers: list[ShortNote]) -> list[ShortNote]:
    """Return the project's latest handoff, unless a session has gone on since."""
    latest = [short for short in peers if short.note.kind == "handoff"][-1:]
    query = NoteQuery(project=project, is_session=True, has_parent=False, latest=1)
    for session in workspace.catalog.find(query, use=Use.INJECT):
        return [short for short in latest if short.outlasts(session.session_id, session.created, session.updated)]
    return latest


def _of_topic(
    workspace: Workspace, draft: Draft, peers: list[ShortNote], stated: str, sessions: list[str]
) -> ShortNote | None:
    """Return the insight to add to. A private session adds to none that a team has, which would then lose it."""
    if draft.kind != "insight":
        return None
    if provenance.is_confidential(workspace, *sessions):
        peers = [short for short in peers if workspace.catalog.marks().refusal(short.note, Use.SHARE)]
    titled = (short for short in peers if short.note.title.casefold() == draft.title.strip().casefold())
    return next((short for short in titled if short.note.stated_project == stated), None)


def _differences(draft: Draft, expires: datetime | None, existing: ShortNote, tags: list[str] | None) -> list[str]:
    """Return the properties in which an existing note differs from a draft. If `tags` is None, they don't count."""
    ends = existing.time("expires")
    differences = {
        "kind": draft.kind != existing.note.kind,
        "title": " ".join(draft.title.split()).casefold() not in ("", existing.note.title.casefold()),
        "importance": draft.importance not in (None, existing.importance),
        "expiry": abs(expires - ends) > timedelta(hours=1) if expires and ends else expires != ends,
        "tags": tags is not None
        and (not set(tags) <= set(existing.note.tags) or any(TOOL_TAG + tool not in tags for tool in existing.tools)),
    }
    return [name for name, differs in differences.items() if differs]


def _capture_so_far(workspace: Workspace, session_id: str) -> None:
    """Capture a session's latest turns, since an agent that sums up its own session is ahead of the last sweep."""
    if not session_id:
        return
    # Gemini CLI names a file after the start of the id, and opencode keeps all sessions in one database.
    own = {path: by for path, by in transcripts().items() if session_id[:8] in str(path) or path.suffix == ".db"}
    if own:
        with contextlib.suppress(GitError, Busy):  # the note is written before the commit
            scan(workspace, own)


def _summary(workspace: Workspace, draft: Draft, text: str, short_notes: ShortNotes) -> Saved:
    """Create or replace a session's one summary. An earlier one stays in git's history."""
    ref = draft.session or running_session(workspace)
    if not ref:
        raise UsageError("a summary needs its session", "Give the session's id.")
    session = resolve(workspace, ref)
    if session.kind != "session":
        raise UsageError(f"{ref} is a {session.kind}, not a session")
    if draft.decisions:
        text += "\n\n## Decisions\n" + "\n".join(f"- {clean(workspace, each)}" for each in draft.decisions)
    parts = [
        frontmatter.parse_bytes(workspace.store.read(path)) for path in workspace.catalog.parts(session.id).values()
    ]
    sessions = _sessions_behind(workspace, draft, session.session_id)
    tags = [*draft.tags, *provenance.tags_from(workspace, *sessions)]
    meta: Meta = {
        "tags": clean_tags(workspace, tags) or None,
        "files": list(draft.files or session.files) or None,
        "turns": max((int(turns) for part in parts if (turns := part.text("turns")).isdecimal()), default=0),
        "by": None,
        **from_session(workspace, session.session_id),
        "parent_id": session.id,
    } | draft.extra
    expires = expiry(draft.expires)
    wishes: Meta = {"importance": draft.importance, "pinned": draft.pinned, "expires": expires}
    meta |= (asked := {key: value for key, value in wishes.items() if value})
    asserted = Writer(workspace).write(draft.entities, draft.relations, session.project)
    for short in reversed(short_notes.own):
        if short.note.kind == "summary" and short.note.parent_id == session.id:
            added = asserted.added_to(workspace, short.note)
            is_same = text_similarity.is_identical(whole_text(workspace, short), text)
            if is_same and short.value("turns") == str(meta["turns"]) and not added and not asked:
                return Saved(short.note, "unchanged")
            meta |= (
                added
                | provenance.added_from(workspace, short.note, *sessions)
                | {
                    "tags": clean_tags(workspace, [*short.note.tags, *tags]) or None,
                    "title": draft.title or short.note.title,
                }
            )
            return Saved(change(workspace, short.note, meta, text, author=draft.author), "updated")
    meta["also_from"] = sessions[1:] or None
    project, title = session.stated_project, draft.title or session.title
    return Saved(create(workspace, "summary", project, text, meta | asserted.meta, title, author=draft.author))


def _replaceable(workspace: Workspace, ref: str) -> Note:
    note = resolve(workspace, ref)
    if note.kind == "session":
        raise UsageError(f"{ref} is a session, which can't be superseded", "Name a memory or another note.")
    require_one_copy(workspace, note)
    return note


def _session_id(workspace: Workspace, ref: str) -> str:
    try:
        return (resolve(workspace, ref).session_id or ref) if ref else running_session(workspace)
    except NotFound:
        return ref  # not captured yet


def _compare(workspace: Workspace, saved: Saved) -> None:
    short_notes = ShortNotes(workspace)
    if short := short_notes.by_id.get(saved.note.id):
        others = (other for other in short_notes.current if other.is_memory and other.id != short.id)
        threshold = workspace.config.similarity_threshold
        saved.similar = [
            other
            for other in others
            if pairs.share_a_scope(short, other) and text_similarity.similarity(short.text, other.text) >= threshold
        ]
        guesses = pairs.cached_guesses(workspace, short_notes).values()
        saved.replaced = [guess.older for guess in guesses if guess.newer.id == short.id]
