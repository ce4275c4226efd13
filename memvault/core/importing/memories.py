"""Files foreign memories, insights and summaries.

A note's id comes from its source, so every machine makes the same one. Each text gets a receipt, so that what a person
edits or deletes stays that way.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memvault.core.capture.replace_imported import SOURCE_KEY
from memvault.core.importing.imported_hashes import Receipts
from memvault.core.importing.projects import Homes
from memvault.core.importing.records import EXCLUDED, FORGOTTEN, Imported, Memo, Piece
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.notes.short import DEFAULT_IMPORTANCE, ShortNotes, has_paragraphs
from memvault.core.notes.write import Meta, clean, clean_tags, from_session, title_and_path
from memvault.core.projects.pages import link
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable, UsageError
from memvault.files import decode
from memvault.model import MEMORY_KINDS
from memvault.redact import Redactor
from memvault.text import digest, printable, trimmed
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault.git.checkout import folder_name
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import escape_prose, unescape
from memvault.vault.sessions.writer import note_id_of


@dataclass
class _Held:
    """A note that is in the vault, or would be after a dry run."""

    id: str
    path: str
    updated: datetime
    hashes: set[str] = field(default_factory=set)


class Filer:
    """Make it from a fresh catalog."""

    def __init__(self, workspace: Workspace, homes: Homes, receipts: Receipts, report: Imported) -> None:
        self._receipts = receipts
        self._workspace = workspace
        self._homes = homes
        self._report = report
        self._short_notes = short_notes = ShortNotes(workspace)
        self._held = {short.id: _Held(short.id, short.note.path, short.note.updated) for short in short_notes.own}
        said = [short for short in short_notes.own if not short.is_pending]
        self._said = {_words(short.note.kind, short.note.project, short.note.session_id, short.text) for short in said}
        self._topics = {
            (short.note.stated_project, short.note.title.casefold()): short.id
            for short in short_notes.current
            if short.note.kind == "insight"
        }
        self._aliases = workspace.catalog.project_aliases()
        self._seconds: Counter[datetime] = Counter()

    def file(self, memos: Sequence[Memo]) -> None:
        """Use under the write lock."""
        for memo in memos:
            try:
                self._file(memo)
            except (UsageError, Unparsable) as error:
                self._report.skip(memo.where, error.cause)

    def _file(self, memo: Memo) -> None:
        workspace, report = self._workspace, self._report
        raw = [piece for piece in memo.pieces if piece.text.strip()] or [Piece("", memo.pieces[0].at)]
        cleaned = [Piece(clean(workspace, piece.text), piece.at.replace(microsecond=0)) for piece in raw]
        pieces = {digest(*piece.text.split()): piece for piece in cleaned}
        stated = self._homes.project_with(memo.session_id if memo.kind == "summary" else "", memo.home)
        project = self._homes.present(stated)
        note_id = digest("imported", *memo.origin) if memo.origin else self._id_by_words(project, raw)
        if objection := self._objection(memo, note_id):
            return report.skip(memo.where, objection)
        topic = self._topics.get((stated, memo.title.strip().casefold())) if memo.kind == "insight" else None
        held = self._held.get(note_id) or self._held.get(topic or "")
        is_added_to = memo.kind == "insight" and memo.origin[:1] != ("auto-memory",)
        if memo.origin and not is_added_to and self._changed_back(memo, note_id, stated, pieces):
            return None
        if held:
            news = {key: piece for key, piece in pieces.items() if digest(note_id, "piece", key) not in self._receipts}
            pieces = news and self._lacking(held, news)
        text = "\n\n".join(piece.text for piece in pieces.values())
        words, version = _words(memo.kind, project, memo.session_id, text), digest(note_id, *pieces)
        receipts = [note_id, *(digest(note_id, "piece", key) for key in pieces)]
        if not pieces or words in self._said or version in self._held:
            self._receipts.add(*receipts)
            return report.present.append(memo.where)
        if not held and note_id in self._receipts:
            return report.skip(memo.where, FORGOTTEN)
        updated = _last_change(memo, pieces)
        if held and is_added_to:
            self._extend(held, pieces, text, updated)
        else:
            # A record that changed in its source supersedes the note that it had become.
            older = [[held.id, *self._short_notes.chain(held.id)][-1]] if held and held.id == note_id else []
            if older and updated < self._held.get(older[0], self._held[note_id]).updated:
                return report.skip(memo.where, f"the vault has a later version, {older[0]}")
            self._create(memo, version if older else note_id, stated, pieces, updated, older)
            receipts += [digest(note_id, "version", version)] if older else []
        self._said.add(words)
        self._receipts.add(*receipts)
        report.redacted += any(workspace.redactor.find(piece.text) for piece in raw)
        return None

    def _id_by_words(self, project: str, raw: list[Piece]) -> str:
        """The id that an earlier import gave it, though a rename or a purge has come between; else a new one."""
        workspace = self._workspace
        names = [project, *sorted(alias for alias, name in self._aliases.items() if name == project)]
        ids = [
            digest("imported", folder_name(name).casefold(), *_keys(raw, redactor))
            for redactor in (workspace.redactor, Redactor())
            for name in names
        ]
        known = (
            each for each in ids if each in self._receipts or each in self._held or is_marked_forgotten(workspace, each)
        )
        return next(known, ids[0])

    def _changed_back(self, memo: Memo, note_id: str, project: str, pieces: dict[str, Piece]) -> bool:
        """Files a record that has gone back to what it said before its last change."""
        *earlier, last = note_id, *self._short_notes.chain(note_id)
        was_said = all(digest(note_id, "piece", key) in self._receipts for key in pieces)
        if not (earlier and was_said and (held := self._held.get(last))):
            return False
        updated, version = _last_change(memo, pieces), digest(note_id, last, *pieces)
        is_current = last in (digest(note_id, *pieces), digest(note_id, earlier[-1], *pieces))
        is_imported = digest(note_id, "version", last) in self._receipts  # and not another record that replaced it
        if is_current or version in self._receipts or not is_imported or updated <= held.updated:
            return False
        self._create(memo, version, project, pieces, updated, [last])
        self._receipts.add(version, digest(note_id, "version", version))
        return True

    def _objection(self, memo: Memo, note_id: str) -> str:
        if is_marked_forgotten(self._workspace, note_id):
            return FORGOTTEN
        objection = self._homes.session_objection(memo.session_id) if memo.session_id else ""
        if objection == EXCLUDED or (objection and memo.kind == "summary"):  # a memory outlives its session
            return objection.replace("it ", "its session ", 1)
        return self._homes.objection(memo.home)

    def _lacking(self, held: _Held, pieces: dict[str, Piece]) -> dict[str, Piece]:
        if held.hashes:  # this import wrote it
            self._workspace.store.apply()
        body = unescape(frontmatter.parse(decode(self._workspace.store.read(held.path) or b"")).body)
        body = trimmed(body)
        lacking = ((key, piece) for key, piece in pieces.items() if key not in held.hashes)
        return {key: piece for key, piece in lacking if not has_paragraphs(body, piece.text)}

    def _extend(self, held: _Held, pieces: dict[str, Piece], text: str, updated: datetime) -> None:
        store = self._workspace.store
        held.hashes, held.updated = held.hashes | set(pieces), max(held.updated, updated)
        if not self._report.dry_run:
            store.revise(
                held.path, store.read(held.path) or b"", {"updated": held.updated}, f"\n{escape_prose(text)}\n"
            )
        self._report.updated["insight"] += 1

    def _create(
        self, memo: Memo, note_id: str, project: str, pieces: dict[str, Piece], updated: datetime, older: list[str]
    ) -> None:
        workspace, text = self._workspace, "\n\n".join(piece.text for piece in pieces.values())
        created = updated if older else min(piece.at for piece in pieces.values())
        if short := self._short_notes.by_id.get(older[0] if older else ""):  # what a person set there holds on
            memo = replace(
                memo,
                tags=[*short.note.tags, *memo.tags],
                importance=memo.importance or short.importance,
                pinned=memo.pinned or short.is_pinned,
                expires=memo.expires or (None if short.is_expired else short.time("expires")),
            )
        title, path = title_and_path(workspace, memo.kind, project, note_id, memo.title, text)
        meta: Meta = {
            "id": note_id,
            "kind": memo.kind,
            "title": title,
            "project": project or None,
            "created": created,
            "updated": updated if updated > created else None,
            "tags": clean_tags(workspace, memo.tags) or None,
            "importance": (memo.importance or DEFAULT_IMPORTANCE) if memo.kind in MEMORY_KINDS else None,
            "pinned": memo.pinned or None,
            "expires": memo.expires,
            "supersedes": older or None,
            **from_session(workspace, memo.session_id),
            "parent_id": note_id_of(HOST, memo.session_id) if memo.kind == "summary" and memo.session_id else None,
            "order": self._seconds[created] or None,
            SOURCE_KEY: self._report.format,
        }
        if not self._report.dry_run:
            meta |= link(workspace, project)
            workspace.store.create(path, meta, f"\n{escape_prose(text)}\n")
        self._seconds[created] += 1
        self._held[note_id] = _Held(note_id, path, updated, set(pieces))
        if memo.kind == "insight":
            self._topics[project, title.casefold()] = note_id
        if older:
            self._report.updated[memo.kind] += 1
        else:
            self._report.add(memo.kind, self._homes.present(project))


def _keys(pieces: list[Piece], redactor: Redactor) -> list[str]:
    return list(dict.fromkeys(digest(*redactor.redact(printable(piece.text)).split()) for piece in pieces))


def _last_change(memo: Memo, pieces: dict[str, Piece]) -> datetime:
    return max(memo.updated or memo.pieces[0].at, *(piece.at for piece in pieces.values())).replace(microsecond=0)


def _words(kind: str, project: str, session_id: str, text: str) -> str:
    """The same for two notes of which the second would say nothing new."""
    scope = session_id if kind == "summary" else project
    return digest("memory" if kind in MEMORY_KINDS else kind, scope, *text.split())
