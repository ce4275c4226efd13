"""Keeps the keyword index and the vectors in step with the catalog."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from memvault.config import Config
from memvault.errors import Busy
from memvault.index import meaning
from memvault.index.catalog import Catalog
from memvault.index.corpus import Corpus, Ints
from memvault.index.fulltext import FullText
from memvault.index.meaning import Meaning
from memvault.index.reranker import CrossEncoderReranker, Reranker
from memvault.index.vectors import Vectors
from memvault.locks import locked

_EMBEDDING_BATCH = 32
_SMALL_BATCH = 8  # for a search, which has little time

Stop = Callable[[], bool]
Report = Callable[[int, int], None]


def after(seconds: float) -> Stop:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


class Indexes:
    """Locks are held for one batch at a time, so a search gets its turn during a long build."""

    def __init__(self, state: Path, catalog: Catalog, config: Config) -> None:
        self._state = state
        self._catalog = catalog
        self._config = config
        self._fulltext: FullText | None = None
        self._meaning: Meaning | None = None
        self.loaded_reranker: Reranker | None = None
        # Outside `index`, which a rebuild deletes: the same text is never embedded twice.
        self.vectors = Vectors(state / "vectors", meaning.identity(config))

    def close(self) -> None:
        if self._fulltext:
            self._fulltext.close()

    def fulltext(self) -> FullText:
        """The keyword index as it is now, with the corpus that it covers."""
        if self._fulltext is None or self._fulltext.corpus.version != self._catalog.version():
            self._fulltext = FullText(self._state / "index" / "fulltext", Corpus.load(self._catalog), self._fulltext)
        self._fulltext.open()
        return self._fulltext

    def meaning(self, download: bool) -> Meaning:
        """Whoever may download is about to embed in bulk."""
        if self._meaning is None:
            self._meaning = Meaning(self._config, download, bulk=download)
        return self._meaning

    def reranker(self, download: bool) -> Reranker:
        if self.loaded_reranker is None:
            self.loaded_reranker = CrossEncoderReranker(self._config.reranker, download)
        return self.loaded_reranker

    def index_keywords(self, should_stop: Stop, report: Report) -> int:
        done = 0
        while (left := len(self.fulltext().missing)) and not should_stop():
            report(done, done + left)
            try:
                with locked(self._state / "fulltext.lock", "indexing", timeout=0.1):
                    done += self.fulltext().add_next(self._catalog)
            except Busy:
                continue
        report(done, done + left)
        return done

    def unembedded(self, corpus: Corpus) -> Ints:
        """Rows of prose with no vector, newest first, one for each distinct text."""
        self.vectors.open()
        rows = np.flatnonzero(corpus.is_prose & ~self.vectors.has(corpus.hash))
        rows = rows[np.unique(corpus.hash[rows], return_index=True)[1]]
        return rows[np.argsort(-corpus.at[rows], kind="stable")]

    def embed(self, should_stop: Stop, report: Report, download: bool) -> int:
        corpus = self.fulltext().corpus
        rows = self.unembedded(corpus)
        done = 0
        while done < len(rows) and not should_stop():
            model = self.meaning(download)
            report(done, len(rows))
            batch = rows[done : done + (_EMBEDDING_BATCH if download else _SMALL_BATCH)]
            self.vectors.open()
            texts = self._catalog.texts(corpus.ids[batch[~self.vectors.has(corpus.hash[batch])]])
            if texts:
                hashes = corpus.hash[np.searchsorted(corpus.ids, list(texts))]
                vectors = model.of_passages(list(texts.values()))
                with locked(self._state / "vectors.lock", "storing vectors"):
                    self.vectors.add(hashes, vectors)
            done += len(batch)
        report(done, len(rows))
        return done

    def tidy(self, should_stop: Stop, thorough: bool = False) -> None:
        with locked(self._state / "fulltext.lock", "indexing"):
            self.fulltext().tidy(self._catalog, thorough, should_stop)
        with locked(self._state / "vectors.lock", "storing vectors"):
            self.vectors.keep_only(self.fulltext().corpus.hash, thorough)
