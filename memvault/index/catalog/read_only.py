"""The few queries of a hook's fast path. It imports almost nothing, and never waits for a writer."""

import _sqlite3  # what `sqlite3` wraps; that adds only dates, and 2 ms
import os

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    from typing import Any

Error = _sqlite3.Error

_MOST_PLAIN = 200  # files to read, rather than leave them to the catalog


class ReadOnlyCatalog:
    """A connection to the catalog that only reads. All its queries see the same state."""

    def __init__(self, file: str) -> None:
        path = file.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        self._database = _sqlite3.connect(f"file:{path}?mode=ro", timeout=0.1, uri=True)
        self._database.execute("BEGIN")

    def close(self) -> None:
        self._database.close()

    def opening(self, key: str) -> str:
        """Return what `facts.store_opening` kept under a key, or an empty string."""
        return "".join(text for (text,) in self.rows("SELECT opening FROM openings WHERE project = ?", key))

    def version(self) -> tuple[str, int] | None:
        """Return the catalog's random id and its number of changes, as `Catalog.version` does."""
        return next(iter(self.rows("SELECT instance, changes FROM about")), None)

    def knows_session(self, session_id: str) -> bool:
        return bool(session_id and self.rows("SELECT 1 FROM notes WHERE session_id = ? LIMIT 1", session_id))

    def is_behind(self, tops: list[tuple[str, str, str]], counts_plain: bool = False) -> bool:
        """Return True if a recent note has changed since the catalog read it. `tops` is from `Catalog.tops`.

        A new or edited note that is plain, was so before and isn't superseded counts only with `counts_plain`.
        """
        from memvault.index.catalog.folder import NoteFolder

        for top, prefix, skipped in tops:
            found = NoteFolder(top, prefix, skipped).recent_changes(self.rows)
            if found.misnamed or len(found.files) > (0 if counts_plain else _MOST_PLAIN):
                return True
            if not all(self._stays_plain(top, prefix, path) for path in found.files):
                return True
        return False

    def rows(self, query: str, *parameters: object) -> "list[Any]":
        """Run a query and return its rows. Only this package may, so that no feature can go around the policy."""
        return self._database.execute(query, parameters).fetchall()

    def _stays_plain(self, top: str, prefix: str, path: bytes) -> bool:
        from memvault.index.catalog.plain_notes import is_plain_file

        key = os.fsencode(prefix) + path
        had_effect = self.rows("SELECT 1 FROM files WHERE path = ? AND NOT is_plain", key)
        return not had_effect and not self._is_superseded(key) and is_plain_file(top, path)

    def _is_superseded(self, path: bytes) -> bool:
        """Return True if a note replaces this one. An agent is told the start of a replaced note, even a plain one."""
        query = "SELECT 1 FROM notes WHERE supersedes != '[]' AND instr(supersedes, ?) LIMIT 1"
        return any(self.rows(query, note_id) for (note_id,) in self.rows("SELECT id FROM notes WHERE path = ?", path))


def instance_of(file: str) -> str:
    """Return a catalog's random id, which a rebuild changes, or an empty string if it can't be read now."""
    try:
        catalog = ReadOnlyCatalog(file)
        try:
            return (catalog.version() or ("",))[0]
        finally:
            catalog.close()
    except Error:
        return ""
