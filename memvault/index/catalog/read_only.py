"""The few queries of a hook's fast path. It imports almost nothing, and never waits for a writer."""

import sqlite3

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    from typing import Any

Error = sqlite3.Error


class ReadOnlyCatalog:
    """All queries see one state of the catalog."""

    def __init__(self, file: str) -> None:
        path = file.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        self._database = sqlite3.connect(f"file:{path}?mode=ro", timeout=0.1, uri=True)
        self._database.execute("BEGIN")

    def close(self) -> None:
        self._database.close()

    def opening(self, key: str) -> str:
        """Return what `facts.store_opening` kept under a key, or an empty string."""
        return "".join(text for (text,) in self.rows("SELECT opening FROM openings WHERE project = ?", key))

    def version(self) -> tuple[str, int] | None:
        """Return what `Catalog.version` does."""
        return next(iter(self.rows("SELECT instance, changes FROM about")), None)

    def knows_session(self, session_id: str) -> bool:
        return bool(session_id and self.rows("SELECT 1 FROM notes WHERE session_id = ? LIMIT 1", session_id))

    def is_behind(self, tops: list[tuple[str, str, str]]) -> bool:
        """Return True if a recent note has changed since the catalog read it. `tops` is from `Catalog.tops`."""
        from memvault.index.catalog.folder import NoteFolder

        return any(NoteFolder(*top).recent_changes(self.rows).files for top in tops)

    def rows(self, query: str, *parameters: object) -> "list[Any]":
        """Run SQL. Only this package may, so that no feature can go around the policy."""
        return self._database.execute(query, parameters).fetchall()
