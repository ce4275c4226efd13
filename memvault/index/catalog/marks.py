"""Works out every note's marks. This is the only place that follows the origins of stored notes.

It starts from the few notes and markers that have a mark, and passes each on as `policy.inherit` allows. So its cost
grows with what is marked, and not with the vault.
"""

import json
import math
import os
from collections.abc import Callable, Collection, Iterable
from functools import cached_property, lru_cache
from typing import Any

from memvault import dates
from memvault.model import Note
from memvault.policy import CONFIDENTIAL, Mark, Origin, Use, inherit, refusal
from memvault.vault import layout
from memvault.vault.markers import Markers, name_of, private_id

SCHEMA = (
    "CREATE TABLE note_keys (key TEXT, file INTEGER, PRIMARY KEY (key, file)) WITHOUT ROWID",
    "CREATE INDEX note_keys_by_file ON note_keys (file)",
    "CREATE TABLE origins (key TEXT, file INTEGER, origin INTEGER, PRIMARY KEY (key, file, origin)) WITHOUT ROWID",
    "CREATE INDEX origins_by_file ON origins (file)",
    "CREATE TABLE awaited (file INTEGER, session INTEGER, key TEXT, PRIMARY KEY (file, session, key)) WITHOUT ROWID",
    "CREATE INDEX marked_notes ON notes (marks) WHERE marks != 0 OR expires IS NOT NULL",
    """CREATE TRIGGER drop_lineage AFTER DELETE ON notes BEGIN
        DELETE FROM note_keys WHERE file = old.file; DELETE FROM origins WHERE file = old.file;
        DELETE FROM awaited WHERE file = old.file; END""",
)

_AMONG = "IN (SELECT value FROM json_each(?))"


def marker_key(note_id: str) -> str:
    """Return the key of a note's marker, which differs from every note's own key."""
    return f"m{name_of(note_id)}"


def note_key(note_id: str) -> str:
    return f"n{name_of(note_id)}"


def private_key(name: str) -> str:
    """Return the key of a session, whichever host ran it, or of the marker that a private note leaves."""
    return f"p{private_id(name)}"


def file_key(writer: str) -> str:
    """Return the key of the files that one machine wrote for one session."""
    return f"f{writer}"


class Marks:
    """The marks of all notes, for one state of the catalog and the markers. Get it from `Catalog.marks`."""

    def __init__(self, rows: Callable[..., list[Any]], markers: Markers, trusted_sources: frozenset[str]) -> None:
        self.markers = markers
        self.trusted_sources = trusted_sources
        self.valid_until = math.inf  # when the next note expires
        self._rows = rows
        self._paths: dict[int, str] = {}
        self._own = self._own_marks()
        self._forgotten = self._spread({}, self._forgotten_origins())[0] if markers.forgotten else {}
        self.successor = self._successors()  # each superseded note's id, with that of the newest to replace it
        self._by_file = self._current_marks()
        self._by_path = self._with_paths(self._by_file)

    def of(self, note: Note) -> Mark:
        """Return all of a note's marks."""
        return self.standing(note) | self._confidential[0].get(note.path, Mark.NONE)

    def standing(self, note: Note) -> Mark:
        """Return the marks that decide whether a note is shown. This is quicker than `of`, which adds the rest."""
        marks = self._by_path.get(note.path, Mark.NONE)
        return marks | Mark.UNTRUSTED if note.source and note.source not in self.trusted_sources else marks

    def refusal(self, note: Note, use: Use) -> Mark:
        """Return the marks that forbid a use of a note. An empty result allows it."""
        return refusal(self.of(note) if refusal(CONFIDENTIAL, use) else self.standing(note), use)

    def allowed(self, notes: dict[int, Note], use: Use) -> dict[int, Note]:
        """Return the notes that the policy allows for a use. Most have no mark, and skip the check."""
        confidential = self._confidential[0] if refusal(CONFIDENTIAL, use) else {}

        def is_marked(note: Note) -> bool:
            return note.path in self._by_path or note.path in confidential or bool(note.source)

        return {file: note for file, note in notes.items() if not (is_marked(note) and self.refusal(note, use))}

    def hidden_files(self, use: Use) -> dict[int, str]:
        """Return the number and path of each of the vault's files that the policy refuses for a use."""
        assert not refusal(CONFIDENTIAL, use)
        return {file: self._paths[file] for file, marks in self._by_file.items() if refusal(marks, use)}

    def forgotten_with(self, note_ids: Iterable[str]) -> list[int]:
        """Return the files that would inherit being forgotten from these notes."""
        return list(self._spread({}, dict.fromkeys(map(note_key, note_ids), Mark.FORGOTTEN))[0])

    def inherited(self, own: Mark, origins: Iterable[tuple[Origin, str]]) -> Mark:
        """Return the marks of a note that isn't in the catalog: a new one, or one that was just deleted."""
        by_key, origins = self._confidential[1], list(origins)
        forgotten = self._forgotten_among(key for _, key in origins)
        passed = [(origin, by_key.get(key, Mark.NONE) | forgotten.get(key, Mark.NONE)) for origin, key in origins]
        return inherit(own, passed)

    def is_known(self, keys: Collection[str]) -> bool:
        """Return True if a note or a marker goes by one of these keys."""
        is_marked = any(self.markers.marks_of(key[1:]) for key in keys)
        return is_marked or bool(self._rows(f"SELECT 1 FROM note_keys WHERE key {_AMONG} LIMIT 1", _listed(keys)))

    def _own_marks(self) -> dict[int, Mark]:
        own, now = {}, dates.now().timestamp()
        query = "SELECT file, path, marks, expires FROM notes WHERE marks != 0 OR expires IS NOT NULL"
        for file, path, marks, expires in self._rows(query):
            self._paths[file], own[file] = os.fsdecode(path), Mark(marks)
            if expires is not None and expires <= now:
                own[file] |= Mark.EXPIRED
            elif expires is not None:
                self.valid_until = min(self.valid_until, expires)
        return own

    def _forgotten_origins(self) -> dict[str, Mark]:
        """Return the forgotten keys that some note names. They are few, however many markers there are."""
        query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM origins WHERE origins.key = value)"
        return self._forgotten_among(key for (key,) in self._rows(query, _keys_of(self.markers.forgotten_for_good)))

    def _forgotten_among(self, keys: Iterable[str]) -> dict[str, Mark]:
        # A pruned note that is still here was changed on another machine meanwhile, and so is in use.
        keys = [key for key in keys if key[0] in "mn" and key[1:] in self.markers.forgotten_for_good]
        names = {key[1:] for key in keys}
        # A note that states no id has one made from its path. A marker for that was meant for an earlier note.
        namesakes = self._rows(f"SELECT id, path FROM notes WHERE id {_AMONG}", json.dumps(list(names)))
        reused = {note_id for note_id, path in namesakes if note_id == layout.id_by_path(os.fsdecode(path))}
        return {key: Mark.FORGOTTEN for key in keys if key[1:] not in reused}

    def _successors(self) -> dict[str, str]:
        query = "SELECT file, id, supersedes FROM notes WHERE supersedes != '[]' ORDER BY created, id"
        successor = {
            old: new
            for file, new, olds in self._rows(query)
            if file not in self._forgotten
            for old in json.loads(olds)
            if old != new
        }
        # Notes that replace each other would all vanish.
        return {old: new for old, new in successor.items() if not _is_in_a_circle(old, successor)}

    def _current_marks(self) -> dict[int, Mark]:
        marks = dict(self._own)
        for file in self._forgotten:
            marks[file] = marks.get(file, Mark.NONE) | Mark.FORGOTTEN
        for file, path in self._rows(f"SELECT file, path FROM notes WHERE id {_AMONG}", json.dumps([*self.successor])):
            self._paths[file], marks[file] = os.fsdecode(path), marks.get(file, Mark.NONE) | Mark.SUPERSEDED
        return marks

    @cached_property
    def _confidential(self) -> tuple[dict[str, Mark], dict[str, Mark]]:
        """Return the confidential marks by path and by key. Only sharing needs them, so hooks don't pay for them."""
        by_file = {file: marks & CONFIDENTIAL for file, marks in self._own.items() if marks & CONFIDENTIAL}
        for file in self._of_unknown_origin():
            by_file[file] = by_file.get(file, Mark.NONE) | Mark.DOUBTFUL
        by_key = {f"p{name}": Mark.PRIVATE for name in self.markers.forgotten}
        by_key |= {f"{prefix}{name}": Mark.EXCLUDED for name in self.markers.excluded for prefix in "mn"}
        by_file, by_key = self._spread(by_file, by_key)
        return self._with_paths(by_file), by_key

    def _of_unknown_origin(self) -> list[int]:
        """Return the notes with a session or parent that has neither a note nor a marker."""
        query = f"""SELECT file, path FROM awaited JOIN notes USING (file) GROUP BY file, session
            HAVING NOT max(substr(key, 2) {_AMONG} OR EXISTS (SELECT 1 FROM note_keys k WHERE k.key = awaited.key))"""
        names = json.dumps([*self.markers.forgotten, *self.markers.excluded])
        rows = self._rows(query, names)
        self._paths |= {file: os.fsdecode(path) for file, path in rows}
        return [file for file, _ in rows]

    def _spread(self, by_file: dict[int, Mark], by_key: dict[str, Mark]) -> tuple[dict[int, Mark], dict[str, Mark]]:
        """Pass marks from notes to their keys, and from keys to the notes made from them, until nothing changes."""
        new_files, new_keys = set(by_file), set(by_key)
        while new_files or new_keys:
            for file, key in self._rows(f"SELECT file, key FROM note_keys WHERE file {_AMONG}", _listed(new_files)):
                if (marks := by_key.get(key, Mark.NONE) | by_file[file]) != by_key.get(key):
                    by_key[key] = marks
                    new_keys.add(key)
            query = f"SELECT file, path, origin, key FROM origins JOIN notes USING (file) WHERE key {_AMONG}"
            heirs, new_files, new_keys = self._rows(query, _listed(new_keys)), set(), set()
            for file, path, origin, key in heirs:
                before = by_file.get(file, Mark.NONE)
                if (marks := inherit(before, [(Origin(origin), by_key[key])])) != before:
                    self._paths[file], by_file[file] = os.fsdecode(path), marks
                    new_files.add(file)
        return by_file, by_key

    def _with_paths(self, by_file: dict[int, Mark]) -> dict[str, Mark]:
        return {self._paths[file]: marks for file, marks in by_file.items()}


@lru_cache(maxsize=1)  # a scan changes the catalog with every session, and the markers hardly ever
def _keys_of(names: frozenset[str]) -> str:
    return _listed(f"{prefix}{name}" for prefix in "mn" for name in sorted(names))


def _listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def _is_in_a_circle(start: str, successor: dict[str, str]) -> bool:
    seen = set()
    note_id = start
    while note_id in successor and note_id not in seen:
        seen.add(note_id)
        note_id = successor[note_id]
    return note_id == start
