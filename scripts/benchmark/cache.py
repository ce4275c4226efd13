"""Keeps the models' output between runs. It is keyed by their input, so it changes no result."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memvault.core.workspace import Workspace
from memvault.index.corpus import Floats
from memvault.index.semantic.reranker import Reranker
from memvault.text import digest


def keep_vectors(workspace: Workspace, folder: Path, conversation: str) -> None:
    """Link the workspace's vectors to a folder that outlives the run."""
    kept = folder.resolve() / "vectors" / digest(conversation)
    kept.mkdir(parents=True, exist_ok=True)
    (workspace.state / "vectors").symlink_to(kept)


class CachedReranker:
    def __init__(self, reranker: Reranker, name: str, folder: Path) -> None:
        self._reranker = reranker
        self._name = name
        self._database = sqlite3.connect(folder / "reranker.sqlite", timeout=60)
        self._database.execute("CREATE TABLE IF NOT EXISTS logits (key TEXT PRIMARY KEY, logit REAL)")

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        keys = {text: digest(self._name, query, text, length=24) for text in texts}
        if new := [text for text, key in keys.items() if self._get(key) is None]:
            logits = self._reranker.score(query, new).tolist()
            with self._database:
                self._database.executemany(
                    "REPLACE INTO logits VALUES (?, ?)", zip(map(keys.get, new), logits, strict=True)
                )
        return np.array([self._get(keys[text]) for text in texts], dtype=np.float32)

    def _get(self, key: str) -> float | None:
        row = self._database.execute("SELECT logit FROM logits WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None
