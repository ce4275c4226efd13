"""A catalog that answers from what it last read, for a report that must write nothing and wait for nobody."""

import sqlite3
from typing import Any

from memvault.errors import Busy
from memvault.index.catalog.database import Catalog

_WAIT_SECONDS = 1


class FrozenCatalog(Catalog):
    def refresh(self, seconds: float | None = None, list_all: bool = False) -> int:
        return 0

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(
                f"{self.file.as_uri()}?mode=ro", uri=True, timeout=_WAIT_SECONDS, isolation_level=None
            )
            self._require_same_settings(self._connection)
        return self._connection

    def rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            return super().rows(query, *parameters)
        except sqlite3.OperationalError as error:  # what `Catalog` doesn't take for damage
            raise Busy("another memvault process is writing the catalog") from error
