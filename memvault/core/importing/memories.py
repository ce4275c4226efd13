"""Imports other tools' memories, insights and summaries.

A note's id is derived from its source, so every machine makes the same one. The hash of each text is recorded, so that
importing again doesn't undo a person's edits or deletions.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memvault.core.capture.replace_imported import SOURCE_KEY
from memvault.core.importing.imported_hashes import ImportedHashes
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import EXCLUDED, FORGOTTEN, ForeignNote, Imported, Piece
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.notes.short import DEFAULT_IMPORTANCE, ShortNotes, has_paragraphs
from memvault.core.notes.write import Meta, clean, clean_tags, from_session, title_and_path
from memvault.core.projects.pages import link
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable, UsageError
from memvault.model import MEMORY_KINDS
from memvault.redact import Redactor
from memvault.text import digest, printable, trimmed
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault.git.checkout import folder_name
from memvault.vault.notes import frontmatter
from memvault.vault.notes.authorship import written_by
from memvault.vault.notes.escape import unescape
from memvault.vault.sessions.writer import note_id_of


@dataclass
class _KnownNote:
    """A note that is in the vault, or would be after a dry run."""

    id: str
    path: str
    updated: datetime
    hashes: set[str] = field(default_factory=set)


class NoteImporter:
    """Writes foreign notes into the vault. Refresh the catalog before creating one."""

    def __init__(
        self, workspace: Workspace, projects: ProjectChooser, imported: ImportedHashes, report: Imported
    ) -> None:
        self._imported = imported
        self._workspace = workspace
        self._projects = projects
        self._report = report
        self._short_notes = short_notes = ShortNotes(workspace)
        self._held = {short.id: _KnownNote(short.id, short.note.path, short.note.updated) for short in short_notes.own}
        said = [short for short in short_notes.own if not short.is_pending]
        self._said = {_words(short.note.kind, short.note.project, short.note.session_id, short.text) for short in said}
        self._topics = {
            (short.note.stated_project, short.note.title.casefold()): short.id
            for short in short_notes.current
            if short.note.kind == "insight"
        }
        self._aliases = workspace.catalog.project_aliases()
        self._seconds: Counter[datetime] = Counter()

    def write(self, notes: Sequence[ForeignNote]) -> None:
        """Import the notes, reporting those that can't be. Call it under the write lock."""
        for foreign in notes:
            try:
                self._write(foreign)
            except (UsageError, Unparsable) as error:
                self._report.skip(foreign.where, error.cause)

    def _write(self, foreign: ForeignNote) -> None:
        workspace, report = self._workspace, self._report
        raw = [piece for piece in foreign.pieces if piece.text.strip()] or [Piece("", foreign.pieces[0].at)]
        cleaned = [Piece(clean(workspace, piece.text), piece.at.replace(microsecond=0)) for piece in raw]
        pieces = {digest(*piece.text.split()): piece for piece in cleaned}
        stated = self._projects.project_with(foreign.session_id if foreign.kind == "summary" else "", foreign.hint)
        project = self._projects.present(stated)
        note_id = digest("imported", *foreign.origin) if foreign.origin else self._id_by_words(project, raw)
        if objection := self._objection(foreign, note_id):
            report.skip(foreign.where, objection)
            return
        topic = self._topics.get((stated, foreign.title.strip().casefold())) if foreign.kind == "insight" else None
        held = self._held.get(note_id) or self._held.get(topic or "")
        is_added_to = foreign.kind == "insight" and foreign.origin[:1] != ("auto-memory",)
        if foreign.origin and not is_added_to and self._changed_back(foreign, note_id, stated, pieces):
            return
        if held:
            news = {key: piece for key, piece in pieces.items() if digest(note_id, "piece", key) not in self._imported}
            pieces = self._lacking(held, news) if news else {}
        text = "\n\n".join(piece.text for piece in pieces.values())
        words, version = _words(foreign.kind, project, foreign.session_id, text), digest(note_id, *pieces)
        hashes = [note_id, *(digest(note_id, "piece", key) for key in pieces)]
        if not pieces or words in self._said or version in self._held:
            self._imported.add(*hashes)
            report.present.append(foreign.where)
            return
        if not held and note_id in self._imported:
            report.skip(foreign.where, FORGOTTEN)
            return
        updated = _last_change(foreign, pieces)
        if held and is_added_to:
            self._extend(held, pieces, written_by(foreign.author, text), updated)
        else:
            # A record that changed in its source supersedes the note that it had become.
            older = [[held.id, *self._short_notes.chain(held.id)][-1]] if held and held.id == note_id else []
            if older and updated < self._held.get(older[0], self._held[note_id]).updated:
                report.skip(foreign.where, f"the vault has a later version, {older[0]}")
                return
            self._create(foreign, version if older else note_id, stated, pieces, updated, older)
            if older:
                hashes.append(digest(note_id, "version", version))
        self._said.add(words)
        self._imported.add(*hashes)
        report.redacted += any(workspace.redactor.find(piece.text) for piece in raw)

    def _id_by_words(self, project: str, raw: list[Piece]) -> str:
        """Return an id derived from a note's text and project.

        If an earlier import gave it an id, before a project was renamed or a text purged, return that one.
        """
        workspace = self._workspace
        names = [project, *sorted(alias for alias, name in self._aliases.items() if name == project)]
        ids = [
            digest("imported", folder_name(name).casefold(), *_keys(raw, redactor))
            for redactor in (workspace.redactor, Redactor())
            for name in names
        ]
        known = (
            each for each in ids if each in self._imported or each in self._held or is_marked_forgotten(workspace, each)
        )
        return next(known, ids[0])

    def _changed_back(self, foreign: ForeignNote, note_id: str, project: str, pieces: dict[str, Piece]) -> bool:
        """Import a record that has gone back to an earlier text, as a new version. Return True if it did."""
        *earlier, last = note_id, *self._short_notes.chain(note_id)
        was_said = all(digest(note_id, "piece", key) in self._imported for key in pieces)
        if not (earlier and was_said and (held := self._held.get(last))):
            return False
        updated, version = _last_change(foreign, pieces), digest(note_id, last, *pieces)
        is_current = last in (digest(note_id, *pieces), digest(note_id, earlier[-1], *pieces))
        is_imported = digest(note_id, "version", last) in self._imported  # and not another record that replaced it
        if is_current or version in self._imported or not is_imported or updated <= held.updated:
            return False
        self._create(foreign, version, project, pieces, updated, [last])
        self._imported.add(version, digest(note_id, "version", version))
        return True

    def _objection(self, foreign: ForeignNote, note_id: str) -> str:
        """Return the reason that a note may not be imported, or an empty string."""
        if is_marked_forgotten(self._workspace, note_id):
            return FORGOTTEN
        objection = self._projects.session_objection(foreign.session_id) if foreign.session_id else ""
        if objection == EXCLUDED or (objection and foreign.kind == "summary"):  # a memory outlives its session
            return objection.replace("it ", "its session ", 1)
        return self._projects.objection(foreign.hint)

    def _lacking(self, held: _KnownNote, pieces: dict[str, Piece]) -> dict[str, Piece]:
        """Return the pieces that the vault's note doesn't contain yet."""
        if held.hashes:  # this import wrote it
            self._workspace.store.apply()
        body = unescape(frontmatter.parse_bytes(self._workspace.store.read(held.path)).body)
        body = trimmed(body)
        lacking = ((key, piece) for key, piece in pieces.items() if key not in held.hashes)
        return {key: piece for key, piece in lacking if not has_paragraphs(body, piece.text)}

    def _extend(self, held: _KnownNote, pieces: dict[str, Piece], body: str, updated: datetime) -> None:
        store = self._workspace.store
        held.hashes, held.updated = held.hashes | set(pieces), max(held.updated, updated)
        if not self._report.dry_run:
            store.revise(held.path, store.read(held.path) or b"", {"updated": held.updated}, f"\n{body}\n")
        self._report.updated["insight"] += 1

    def _create(
        self,
        foreign: ForeignNote,
        note_id: str,
        project: str,
        pieces: dict[str, Piece],
        updated: datetime,
        older: list[str],
    ) -> None:
        workspace, text = self._workspace, "\n\n".join(piece.text for piece in pieces.values())
        created = updated if older else min(piece.at for piece in pieces.values())
        if short := self._short_notes.by_id.get(older[0] if older else ""):  # keep what a person set on it
            foreign = replace(
                foreign,
                tags=[*short.note.tags, *foreign.tags],
                importance=foreign.importance or short.importance,
                pinned=foreign.pinned or short.is_pinned,
                expires=foreign.expires or (None if short.is_expired else short.time("expires")),
            )
        title, path = title_and_path(workspace, foreign.kind, project, note_id, foreign.title, text)
        meta: Meta = {
            "id": note_id,
            "kind": foreign.kind,
            "title": title,
            "project": project or None,
            "created": created,
            "updated": updated if updated > created else None,
            "tags": clean_tags(workspace, foreign.tags) or None,
            "importance": (foreign.importance or DEFAULT_IMPORTANCE) if foreign.kind in MEMORY_KINDS else None,
            "pinned": foreign.pinned or None,
            "expires": foreign.expires,
            "supersedes": older or None,
            **from_session(workspace, foreign.session_id),
            "parent_id": note_id_of(HOST, foreign.session_id)
            if foreign.kind == "summary" and foreign.session_id
            else None,
            "order": self._seconds[created] or None,
            SOURCE_KEY: self._report.format,
        }
        if not self._report.dry_run:
            meta |= link(workspace, project)
            workspace.store.create(path, meta, f"\n{written_by(foreign.author, text)}\n")
        self._seconds[created] += 1
        self._held[note_id] = _KnownNote(note_id, path, updated, set(pieces))
        if foreign.kind == "insight":
            self._topics[project, title.casefold()] = note_id
        if older:
            self._report.updated[foreign.kind] += 1
        else:
            self._report.add(foreign.kind, self._projects.present(project))


def _keys(pieces: list[Piece], redactor: Redactor) -> list[str]:
    return list(dict.fromkeys(digest(*redactor.redact(printable(piece.text)).split()) for piece in pieces))


def _last_change(foreign: ForeignNote, pieces: dict[str, Piece]) -> datetime:
    return max(foreign.updated or foreign.pieces[0].at, *(piece.at for piece in pieces.values())).replace(microsecond=0)


def _words(kind: str, project: str, session_id: str, text: str) -> str:
    """Return a hash of a note's kind, scope and words, by which a repeat of it is recognised."""
    scope = session_id if kind == "summary" else project
    return digest("memory" if kind in MEMORY_KINDS else kind, scope, *text.split())
