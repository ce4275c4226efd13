"""Tells `Admission` which events of an admitted session reach into an excluded folder, or into another vault's."""

from functools import cache
from itertools import chain

from memvault.core.capture.destinations import Destinations
from memvault.core.capture.named_paths import Named, paths_in
from memvault.core.projects.excluded import ExcludedFolders
from memvault.events import Event, ToolCall
from memvault.transcripts.common.paths import is_absolute


class ForeignEvents:
    def __init__(self, excluded: ExcludedFolders, destinations: Destinations) -> None:
        self._excluded = excluded
        self._destinations = destinations
        self._is_excluded = cache(self._is_excluded_path)

    def include(self, event: Event, start: str) -> bool:
        """Return True if an event happened in, or reached into, an excluded folder or another vault's.

        `start` is the main checkout of the session's own project.
        """
        if not self._excluded and not self._destinations:
            return False
        paths = chain([(event.cwd, Named.PATH)], paths_in(event) if isinstance(event, ToolCall) else ())
        return any(self._is_excluded(path, how) or self._is_foreign(path, how, start) for path, how in paths)

    def _is_foreign(self, path: str, how: Named, start: str) -> bool:
        if not self._destinations or how is Named.WORD or not is_absolute(path):
            return False
        if how is Named.PATTERN and self._destinations.may_be_meant_by(path):
            return True
        return self._destinations.is_foreign(path, start)

    def _is_excluded_path(self, path: str, how: Named) -> bool:
        if not self._excluded or not is_absolute(path):
            return False
        if how is Named.WORD:
            return self._excluded.is_named(path)  # the folder may have been removed since
        return self._excluded.covers(path) or (how is Named.PATTERN and self._excluded.may_be_meant_by(path))
