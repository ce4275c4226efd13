"""The queries that fill the corpus: the catalog's notes and passages, as rows of plain values."""

from collections.abc import Iterator
from typing import Any, Protocol

# The bits of a passage's `marks` column.
TITLE = 1  # the passage holds a session's title, tags and properties, and is filed under its first turn
LAST = 2  # it ends a turn's prose
ASKS = 4  # it ends a turn's prose with a question
COMMANDS = 8  # it lists shell commands that succeeded, one on each line

# file number, id, parent's id, kind, project, path
NoteRow = tuple[int, str, str, str, str, bytes]
# id, file number, time, hash of the text, and the small fields packed into one integer, which is quicker to read
PassageRow = tuple[int, int, int, int, int]

_NOTES = "SELECT file, id, parent_id, kind, project, path FROM notes"
_PASSAGES = """SELECT id, file, at, hash, (turn << 32) | (size << 8) | (marks << 2) | (is_user << 1) | is_prose
    FROM passages"""
_CHANGED_FILES = "SELECT file FROM touched WHERE number > ?"
_BATCH = 100_000


class _Database(Protocol):
    """The part of `Catalog` that is used here. Importing it would make a circle, through the parser of passages."""

    def rows(self, query: str, *parameters: object) -> list[Any]: ...


class CorpusRows:
    """Reads rows from the catalog. Use it inside `Catalog.unchanging`, so that all its answers agree.

    The catalog numbers each change to a note, and `since` is such a number.
    """

    def __init__(self, catalog: _Database) -> None:
        self._rows = catalog.rows

    def last_change(self) -> int:
        """Return the number of the latest change, or 0 if there has been none."""
        ((number,),) = self._rows("SELECT coalesce(max(number), 0) FROM touched")
        return int(number)

    def all_notes(self) -> list[NoteRow]:
        """Return every note, in order of file number."""
        return self._rows(f"{_NOTES} ORDER BY file")

    def all_passages(self) -> Iterator[list[PassageRow]]:
        """Yield every passage in order of id, in batches that keep memory use low."""
        last_id = 0
        while batch := self._rows(f"{_PASSAGES} WHERE id > ? ORDER BY id LIMIT ?", last_id, _BATCH):
            yield batch
            last_id = batch[-1][0]

    def changed_files(self, since: int) -> list[int]:
        """Return the numbers of the files that were added, changed or deleted."""
        return [file for (file,) in self._rows(_CHANGED_FILES, since)]

    def changed_notes(self, since: int) -> list[NoteRow]:
        return self._rows(f"{_NOTES} WHERE file IN ({_CHANGED_FILES})", since)

    def changed_passages(self, since: int) -> list[PassageRow]:
        """Return all the passages of the notes that were added or changed."""
        return self._rows(f"{_PASSAGES} WHERE file IN ({_CHANGED_FILES})", since)
