"""Keeps the verdict on each pair of memories that has been compared, so that no pair is compared twice."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from memvault import __version__
from memvault.core.notes.short import ShortNote
from memvault.core.workspace import Progress, Workspace, no_progress
from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.text import digest

if TYPE_CHECKING:
    from memvault.core.memory.replacement import Verdict

Way = Literal["words", "meaning", "inference"]
Pair = tuple[ShortNote, ShortNote]  # the older first
Texts = tuple[str, str]  # of such a pair
Finding = tuple[ShortNote, ShortNote, "Verdict"]

BY_MODELS: tuple[Way, ...] = ("meaning", "inference")  # each overrules the one before it, and words
_BATCH = 4  # the inference model is quicker with a few pairs at once, and no quicker with many
_SECONDS_UNSAVED = 120


class Findings:
    """The verdicts that one way of comparing gave. Each holds for as long as both of its texts are unchanged."""

    def __init__(self, workspace: Workspace, way: Way) -> None:
        self._file, self._settings = file_of(workspace, way), _settings(workspace, way)
        stored: dict[str, Any] = load_state(self._file, lambda stored: dict(stored[self._settings]), {})
        self.covers: str = stored.get("covers", "")  # stands for the memories, once all their pairs are compared
        self._rows: dict[str, list[Any]] = stored.get("pairs", {})  # two ids and a verdict, or nothing

    def has_compared(self, older: ShortNote, newer: ShortNote) -> bool:
        return _key(older, newer) in self._rows

    def among(self, memories: Sequence[ShortNote]) -> Iterator[Finding]:
        by_id = {short.id: short for short in memories}
        for key, row in self._rows.items():
            if row and row[0] in by_id and row[1] in by_id:
                older, newer = by_id[row[0]], by_id[row[1]]
                if older.age < newer.age and key == _key(older, newer):
                    yield older, newer, row[2]

    def update(
        self,
        pairs: Sequence[Pair],
        judge: "Callable[[list[Texts]], list[Verdict | None]]",
        should_stop: Callable[[], bool] = lambda: False,
        covers: str = "",
        progress: Progress = no_progress,
    ) -> None:
        """Compare those of the pairs that are new, in their order, and drop the verdicts on all other pairs."""
        by_key = {_key(*pair): pair for pair in pairs}
        rows = {key: self._rows[key] for key in by_key if key in self._rows}
        new = [(key, *pair) for key, pair in by_key.items() if key not in rows]
        saved = time.monotonic()
        try:
            for done in range(0, len(new), _BATCH):
                if should_stop():
                    break
                progress(done, len(new))
                batch = new[done : done + _BATCH]
                verdicts = judge([(older.text, newer.text) for _, older, newer in batch])
                for (key, older, newer), verdict in zip(batch, verdicts, strict=True):
                    rows[key] = [older.id, newer.id, verdict] if verdict else []
                if time.monotonic() - saved > _SECONDS_UNSAVED:
                    self._save(rows, "")
                    saved = time.monotonic()
        finally:  # Ctrl-C loses nothing
            self._save(rows, covers if len(rows) == len(by_key) else "")

    def _save(self, rows: dict[str, list[Any]], covers: str) -> None:
        if (rows, covers) != (self._rows, self.covers):
            self._rows, self.covers = dict(rows), covers
            with suppress(OSError):
                write_atomic(self._file, json.dumps({self._settings: {"covers": covers, "pairs": rows}}).encode())


def file_of(workspace: Workspace, way: Way) -> Path:
    return workspace.state / "index" / f"pairs-by-{way}.json"


def version(workspace: Workspace) -> str:
    """Return a text that changes when the same memories may have other flags: with a setting, or a model's verdict."""
    stamps = []
    for way in BY_MODELS:
        with suppress(OSError):
            stat = file_of(workspace, way).stat()
            stamps.append((stat.st_ino, stat.st_mtime_ns))
    return f"{_settings(workspace, 'inference')} {stamps}"


def _settings(workspace: Workspace, way: Way) -> str:
    config = workspace.config
    embedding = config.backend == "off", config.model, config.passage_prefix
    models = {"words": (), "meaning": embedding, "inference": (*embedding, config.inference_model)}
    return digest(__version__, config.similarity_threshold, *models[way])


def _key(older: ShortNote, newer: ShortNote) -> str:
    return digest(older.id, newer.id, older.text, newer.text, length=16)
