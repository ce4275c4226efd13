"""Compares memories with the embedding and inference models. Hooks never do this; they read what it has found."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from memvault.core.memory import findings, pairs, replacement, second_opinion
from memvault.core.memory.findings import Findings, Pair
from memvault.core.memory.side import Closeness
from memvault.core.notes.short import ShortNote, cached_short_notes
from memvault.core.workspace import Progress, Workspace, no_progress, retry_on_damaged_index
from memvault.errors import ModelUnavailable
from memvault.index.corpus import Floats, Ints, key_of
from memvault.index.semantic.download import is_installed
from memvault.index.semantic.embedder import EmbeddingModel, identity
from memvault.index.semantic.vectors import Vectors
from memvault.system.locks import try_lock
from memvault.text import digest

_NEAREST = 3  # how many older memories each is compared with
_LEAST_CLOSENESS = 0.2
_BATCH = 32
_SECONDS_AFTER_FAILURE = 6 * 3600

Stop = Callable[[], bool]


@dataclass(frozen=True)
class Compared:
    has_changed: bool = False  # what is stored
    problem: str = ""  # with the inference model
    is_unfinished: bool = False  # it had to stop, or another process is at it


@retry_on_damaged_index
def compare(
    workspace: Workspace,
    should_stop: Stop = lambda: False,
    infer: bool = True,
    download: bool = False,
    progress: Progress = no_progress,
) -> Compared:
    """Compare the new and changed memories with their nearest ones. With no model, the flags are those of words.

    `infer` adds the inference model, which takes seconds to load and half a second a pair. `download` lets it be
    fetched.
    """
    config = workspace.config
    if config.backend == "off":
        return Compared()
    workspace.catalog.refresh()
    memories = [short for short in cached_short_notes(workspace).current if short.is_memory]
    covers = digest(*((short.id, short.note.project, short.text) for short in memories), length=24)
    before, by_meaning, by_inference = (
        findings.version(workspace),
        Findings(workspace, "meaning"),
        Findings(workspace, "inference"),
    )
    infer = infer and config.inference_model != "off" and is_installed("sentence_transformers")
    if len(memories) < 2 or (by_meaning.covers == covers and (by_inference.covers == covers or not infer)):
        return Compared()
    try:
        model = workspace.indexes.embedding_model(download=False)
    except ModelUnavailable:
        return Compared()  # `status` and `index` say why
    if (matrix := _vectors_of(workspace, model, memories, should_stop)) is None:
        return Compared(is_unfinished=True)
    near = nearest(model, [short.note.project for short in memories], matrix)
    close = [(memories[older], memories[newer]) for older, newer in near]
    closeness = _closeness(model, dict(zip((short.text for short in memories), matrix, strict=True)))
    judge = partial(replacement.verdict, threshold=config.similarity_threshold, closeness=closeness)
    candidates = [*close, *pairs.alike_in_words(memories)]
    by_meaning.update(candidates, lambda batch: [judge(*texts) for texts in batch], should_stop, covers)
    problem, is_finished = "", by_meaning.covers == covers
    if infer and is_finished:
        # First what is flagged already, since a wrong flag does harm, and then the latest memories.
        flagged = [(older, newer) for older, newer, _ in by_meaning.among(memories)]
        try:
            is_finished = _infer(workspace, [*flagged, *reversed(close)], should_stop, covers, download, progress)
        except ModelUnavailable as error:
            problem = str(error)
    return Compared(findings.version(workspace) != before, problem, not is_finished)


def _infer(
    workspace: Workspace, candidates: list[Pair], should_stop: Stop, covers: str, download: bool, progress: Progress
) -> bool:
    """Have the inference model read the pairs that are new to it, and return True if none is left."""
    wanted = [(older, newer) for older, newer in candidates if second_opinion.can_judge(older.text, newer.text)]
    judge = cache(lambda: second_opinion.Judge(workspace.config.inference_model, download))  # only if a pair is new
    with try_lock(workspace.state / "inference.lock", 0) as is_held:  # the model is too large to be loaded twice
        found = Findings(workspace, "inference")
        if is_held:
            found.update(wanted, lambda batch: judge().verdicts(batch), should_stop, covers, progress)
    return all(found.has_compared(*pair) for pair in wanted)


def compare_in_background(workspace: Workspace, should_stop: Stop) -> bool:
    """Compare, and return True if what is stored has changed. A download that failed isn't repeated for some hours."""
    failed = workspace.state / "no-inference-model"
    is_too_soon = failed.exists() and abs(time.time() - failed.stat().st_mtime) < _SECONDS_AFTER_FAILURE
    compared = compare(workspace, should_stop, download=not is_too_soon)
    if compared.problem and not is_too_soon:
        failed.touch()
    return compared.has_changed


def _closeness(model: EmbeddingModel, known: dict[str, Floats]) -> Closeness:
    """Return a function that gives the closeness of two texts, embedding any that isn't `known`."""

    @lru_cache(maxsize=20_000)
    def vector(text: str) -> Floats:
        return known[text] if text in known else model.of_passages([text])[0]

    return lambda one, other: float(model.closeness(vector(one) @ vector(other)))


def _vectors_of(
    workspace: Workspace, model: EmbeddingModel, memories: list[ShortNote], should_stop: Stop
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


def nearest(model: EmbeddingModel, projects: list[str], matrix: Floats) -> Iterator[tuple[int, int]]:
    """Yield pairs of positions, older first, for each memory and its nearest older ones in its scope or global."""
    scopes = np.array(projects)
    for place, project in enumerate(projects):
        closeness = model.closeness(matrix[:place] @ matrix[place])
        if project:
            closeness[(scopes[:place] != project) & (scopes[:place] != "")] = 0
        for other in np.argsort(-closeness, kind="stable")[:_NEAREST].tolist():
            if closeness[other] >= _LEAST_CLOSENESS:
                yield other, place
