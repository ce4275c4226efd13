"""Compares memories with the help of the embedding model. Hooks never do this; they read what it has found."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from memvault.core.memory import findings, pairs
from memvault.core.memory.findings import Findings, Pair
from memvault.core.notes.short import ShortNote, cached_short_notes
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import ModelUnavailable
from memvault.index.corpus import Floats, Ints, key_of
from memvault.index.semantic.embedder import EmbeddingModel, identity
from memvault.index.semantic.vectors import Vectors
from memvault.system.locks import try_lock
from memvault.text import digest

_NEAREST = 5  # how many older memories each is compared with
_LEAST_CLOSENESS = 0.3
_BATCH = 32


@retry_on_damaged_index
def compare(workspace: Workspace, should_stop: Callable[[], bool] = lambda: False) -> bool:
    """Compare the new and changed memories with their nearest ones, and return True if what is stored has changed.

    It downloads nothing. With no model on the disk, the flags are those that words give.
    """
    if workspace.config.backend == "off":
        return False
    workspace.catalog.refresh()
    memories = [short for short in cached_short_notes(workspace).current if short.is_memory]
    covers = digest(*((short.id, short.note.project, short.text) for short in memories), length=24)
    before, found = findings.version(workspace), Findings(workspace, "meaning")
    if len(memories) < 2 or found.covers == covers:
        return False
    try:
        model = workspace.indexes.embedding_model(download=False)
    except ModelUnavailable:
        return False  # `status` and `index` say why
    if (matrix := _vectors_of(workspace, model, memories, should_stop)) is None:
        return False
    places = {short.text: place for place, short in enumerate(memories)}

    @lru_cache(maxsize=20_000)
    def vector(text: str) -> Floats:
        known: Floats = matrix[places[text]] if text in places else model.of_passages([text])[0]
        return known

    def closeness(one: str, other: str) -> float:
        return float(model.closeness(vector(one) @ vector(other)))

    found.update([*_nearest(model, memories, matrix), *pairs.alike_in_words(memories)], closeness, should_stop, covers)
    return findings.version(workspace) != before


def _vectors_of(
    workspace: Workspace, model: EmbeddingModel, memories: list[ShortNote], should_stop: Callable[[], bool]
) -> Floats | None:
    """Return a row for each memory, or None if it had to stop. Search's vectors won't do: they include the tags."""
    vectors = Vectors(workspace.state / "index" / "memory-vectors", identity(workspace.config))
    keys: Ints = np.array([key_of(short.text) for short in memories], np.int64)
    texts = dict(zip(keys.tolist(), (short.text for short in memories), strict=True))
    while not should_stop():
        with try_lock(workspace.state / "memory-vectors.lock", math.inf):
            vectors.open()
            batch = np.unique(keys[~vectors.has(keys)])[:_BATCH]
            if not len(batch):
                matrix = vectors.of(keys)
                vectors.keep_only(keys, False)
                return matrix
            vectors.add(batch, model.of_passages([texts[key] for key in batch.tolist()]))
    return None


def _nearest(model: EmbeddingModel, memories: list[ShortNote], matrix: Floats) -> Iterator[Pair]:
    """Yield each memory with the older ones that are nearest to it, of its own scope or the global one."""
    scopes = np.array([short.note.project for short in memories])
    for place, short in enumerate(memories):
        closeness = model.closeness(matrix[:place] @ matrix[place])
        if short.note.project:
            closeness[(scopes[:place] != short.note.project) & (scopes[:place] != "")] = 0
        for other in np.argsort(-closeness, kind="stable")[:_NEAREST]:
            if closeness[other] >= _LEAST_CLOSENESS:
                yield memories[other], short
