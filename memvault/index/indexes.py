"""Keeps the keyword index and the vectors in step with the catalog."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from memvault.config import Config
from memvault.index.catalog.database import Catalog
from memvault.index.corpus import Corpus, Ints
from memvault.index.keyword import fulltext
from memvault.index.keyword.fulltext import FullText
from memvault.system.locks import try_lock

if TYPE_CHECKING:  # imported on first use, since a keyword search needs none of them
    from memvault.index.semantic.embedder import EmbeddingModel
    from memvault.index.semantic.reranker import Reranker
    from memvault.index.semantic.vectors import Vectors

_EMBEDDING_BATCH = 32
_SMALL_BATCH = 8  # when a search embeds, since it has little time
_LOCK_SECONDS = 0.1  # how long to wait for another process before checking whether it has done the work
_COPY_AFTER = 50  # changed notes; catching up on fewer is quicker than saving the corpus again

Stop = Callable[[], bool]
Report = Callable[[int, int], None]


def after(seconds: float) -> Stop:
    """Return a function that returns True once `seconds` have passed."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


class Indexes:
    """One vault's keyword index, vectors and models, each opened on first use.

    Locks are held for one batch at a time, so that a search gets its turn during a long build.
    """

    def __init__(self, state: Path, catalog: Catalog, config: Config) -> None:
        self._state = state
        self._catalog = catalog
        self._config = config
        self._fulltext: FullText | None = None
        self._corpus_file = state / "index" / "corpus.i64"
        self._copied = "", 0  # which catalog that file is a copy of, and up to which change
        self._embedding_model: EmbeddingModel | None = None
        self.loaded_reranker: Reranker | None = None

    @cached_property
    def vectors(self) -> "Vectors":
        from memvault.index.semantic.embedder import identity
        from memvault.index.semantic.vectors import Vectors

        # Kept outside `index`, which a rebuild deletes, so that the same text is never embedded twice.
        return Vectors(self._state / "vectors", identity(self._config))

    def close(self) -> None:
        if self._fulltext:
            self._fulltext.close()

    def fulltext(self) -> FullText:
        """Return the keyword index, brought up to date with the catalog and with the shards on disk."""
        if self._fulltext is None or self._fulltext.corpus.version != self._catalog.version():
            self._fulltext = FullText(self._state / "index" / "fulltext", self._corpus(), self._fulltext)
        self._fulltext.open()
        return self._fulltext

    def embedding_model(self, download: bool) -> "EmbeddingModel":
        """Return the embedding model. A caller that allows a download is taken to embed in bulk."""
        if self._embedding_model is None:
            from memvault.index.semantic.embedder import EmbeddingModel

            self._embedding_model = EmbeddingModel(self._config, download, bulk=download)
        return self._embedding_model

    def reranker(self, download: bool) -> "Reranker":
        if self.loaded_reranker is None:
            from memvault.index.semantic.reranker import CrossEncoderReranker

            self.loaded_reranker = CrossEncoderReranker(self._config.reranker, download)
        return self.loaded_reranker

    def index_keywords(self, should_stop: Stop, report: Report, in_haste: bool = False) -> int:
        """Index the passages that the keyword index lacks, newest first, and return how many.

        The first shard is small, so that recent sessions can soon be found. With `in_haste`, no shard is large.
        """
        later_size = fulltext.QUICK_SHARD if in_haste else fulltext.FULL_SHARD
        done = 0
        while (left := len(self.fulltext().missing)) and not should_stop():
            report(done, done + left)
            with try_lock(self._state / "fulltext.lock", _LOCK_SECONDS) as is_our_turn:
                if is_our_turn:
                    size = later_size if done else fulltext.FIRST_SHARD
                    added = self.fulltext().add_in_parallel(self._catalog) if size == fulltext.FULL_SHARD else 0
                    done += added or self.fulltext().add_next(self._catalog, size)
        report(done, done + left)
        return done

    def unembedded(self, corpus: Corpus) -> Ints:
        """Return the rows of prose that have no vector, newest first, one for each distinct text."""
        self.vectors.open()
        rows = np.flatnonzero(corpus.is_prose & ~self.vectors.has(corpus.hash))
        rows = rows[np.argsort(-corpus.at[rows], kind="stable")]
        _, first_of_each_text = np.unique(corpus.hash[rows], return_index=True)
        return rows[np.sort(first_of_each_text)]

    def embed(self, should_stop: Stop, report: Report, download: bool) -> int:
        """Embed the prose that has no vector, and return how many texts got one.

        Processes take turns batch by batch, so that no two embed the same text.
        """
        corpus = self.fulltext().corpus
        rows = self.unembedded(corpus)
        total = len(rows)
        while len(rows) and not should_stop():
            model = self.embedding_model(download)
            report(total - len(rows), total)
            with try_lock(self._state / "embedding.lock", _LOCK_SECONDS) as is_our_turn:
                self.vectors.open()
                batch = rows[: _EMBEDDING_BATCH if download else _SMALL_BATCH]
                is_embedded = self.vectors.has(corpus.hash[batch])
                if is_embedded.any():  # by another process
                    rows = np.concatenate([batch[~is_embedded], rows[len(batch) :]])
                elif is_our_turn:
                    self._embed(model, corpus, batch)
                    rows = rows[len(batch) :]
        report(total - len(rows), total)
        return total - len(rows)

    def tidy(self, should_stop: Stop, thorough: bool = False) -> None:
        """Merge small shards, and drop deleted text from the keyword index and the vectors.

        The catalog must have read every file first, or vectors of text that it hasn't yet seen may be dropped.
        """
        with try_lock(self._state / "fulltext.lock", math.inf):
            self.fulltext().tidy(self._catalog, thorough, should_stop)
            for leftover in self._corpus_file.parent.glob("corpus.[0-9]*"):
                leftover.unlink(missing_ok=True)
            if thorough:
                self._corpus_file.unlink(missing_ok=True)
                self._copy(self.fulltext().corpus)
        with try_lock(self._state / "vectors.lock", math.inf):
            self.vectors.keep_only(self.fulltext().corpus.hash, thorough)

    def _embed(self, model: "EmbeddingModel", corpus: Corpus, rows: Ints) -> None:
        if texts := self._catalog.texts(corpus.ids[rows]):
            vectors = model.of_passages(list(texts.values()))
            with try_lock(self._state / "vectors.lock", math.inf):
                self.vectors.add(corpus.hash[np.searchsorted(corpus.ids, list(texts))], vectors)

    def _corpus(self) -> Corpus:
        """Load the current corpus, and save a copy if the one on disk has fallen far behind."""
        earlier = self._fulltext.corpus if self._fulltext else None
        if earlier is None:
            earlier = Corpus.read(self._corpus_file)
            if earlier is not None:
                self._copied = earlier.version[0], earlier.touched
        corpus = Corpus.load(self._catalog, earlier)
        copied_catalog, copied_changes = self._copied
        unsaved_changes = corpus.touched - (copied_changes if copied_catalog == corpus.version[0] else 0)
        if unsaved_changes >= max(_COPY_AFTER, len(corpus.notes.file) // 200):
            self._copy(corpus)
        return corpus

    def _copy(self, corpus: Corpus) -> None:
        corpus.write(self._corpus_file)
        self._copied = corpus.version[0], corpus.touched
