"""Textbook retrieval with memvault's own passages, terms and vectors. A turn scores as its best passage."""

from collections import Counter, defaultdict

import numpy as np
from conversations import Place

from memvault.core.workspace import Workspace
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.corpus import Floats, Ints
from memvault.index.keyword import analyzer
from memvault.index.keyword.query import telling_words
from memvault.policy import Use

_K1, _B = 1.2, 0.75
_FUSION_CONSTANT = 60
_DEPTH = 100


class Baselines:
    def __init__(self, workspace: Workspace) -> None:
        self._indexes = workspace.indexes
        index = workspace.indexes.fulltext()
        corpus, turn_table = index.corpus, index.turn_table
        self._corpus, self._turn_table = corpus, turn_table
        notes = workspace.catalog.find_by_file(NoteQuery(), use=Use.OPEN)
        self.places: list[Place] = [
            (notes[corpus.notes.file[note]].session_id, int(number))
            for note, number in zip(turn_table.note, turn_table.number, strict=True)
        ]
        self._is_turn = turn_table.number > 0  # capture also proposes memories, which search leaves out
        texts = workspace.catalog.texts(corpus.ids)
        self._postings: dict[str, Counter[int]] = defaultdict(Counter)
        self._lengths = np.zeros(len(corpus))
        for row, passage in enumerate(corpus.ids.tolist()):
            for term in analyzer.terms(texts[passage]):
                self._postings[term][row] += 1
                self._lengths[row] += 1

    def bm25(self, question: str) -> list[Place]:
        return [self.places[turn] for turn in _best(self._bm25_scores(question))]

    def rank_fusion(self, question: str) -> list[Place]:
        """Rank turns by reciprocal rank fusion of BM25 and cosine similarity."""
        vector = self._indexes.embedding_model(download=False).of_queries([question])[0]
        cosines = np.nan_to_num(self._indexes.vectors.similarities(vector, self._corpus.hash))
        fused = np.zeros(len(self.places))
        for turns in (_best(self._bm25_scores(question)), _best(self._turn_table.best(cosines) * self._is_turn)):
            fused[turns] += 1 / (_FUSION_CONSTANT + 1 + np.arange(len(turns)))
        return [self.places[turn] for turn in _best(fused)]

    def _bm25_scores(self, question: str) -> Floats:
        scores = np.zeros(len(self._corpus))
        damping = _K1 * (1 - _B + _B * self._lengths / self._lengths.mean())
        for term in sorted({term for word in telling_words(question) for term in analyzer.terms_of(word)}):
            if postings := self._postings.get(term):
                rows, counts = np.array(list(postings.items())).T
                rarity = np.log(1 + (len(scores) - len(rows) + 0.5) / (len(rows) + 0.5))
                scores[rows] += rarity * counts * (_K1 + 1) / (counts + damping[rows])
        return self._turn_table.best(scores) * self._is_turn


def _best(scores: Floats) -> Ints:
    turns = np.argsort(-scores, kind="stable")[:_DEPTH]
    return turns[scores[turns] > 0]
