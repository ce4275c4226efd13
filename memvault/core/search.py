"""Finds the turns and notes that answer a query."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from memvault.core.filters import Filters
from memvault.core.markers import forgotten_paths
from memvault.core.projects import matching_projects
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace, no_progress
from memvault.errors import ModelUnavailable, UsageError
from memvault.index import query, ranking
from memvault.index.corpus import Corpus, Floats
from memvault.index.indexes import after
from memvault.index.snippets import snippet
from memvault.model import MODES, Note
from memvault.text import count, printable

# A search catches up on recent changes, but leaves a long build to `memvault index` or the worker.
_INDEXING_SECONDS = 10
_EMBEDDING_SECONDS = 1.5
_CURRENT_PROJECT_BONUS = 0.3


@dataclass(frozen=True)
class Hit:
    note: Note
    turn: int | None
    at: datetime
    snippet: str
    score: float

    @property
    def place(self) -> str:
        return f"turn {self.turn}" if self.turn else self.note.kind

    def as_json(self) -> dict[str, Any]:
        found = {"date": self.at.date().isoformat(), "turn": self.turn, "snippet": self.snippet, "score": self.score}
        return self.note.as_json() | found


@dataclass
class Results:
    mode: str  # the one really used
    hits: list[Hit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {"mode": self.mode, "hits": [hit.as_json() for hit in self.hits]}


@self_healing
def search(
    workspace: Workspace, text: str, filters: Filters, mode: str = "hybrid", limit: int = 10, favoured: str = ""
) -> Results:
    """Never uses the network. With no model it answers by keyword, and says so."""
    if mode not in MODES:
        raise UsageError(f"unknown mode {mode!r}", f"Use one of: {', '.join(MODES)}.")
    text = printable(text)
    since, until = (moment.timestamp() for moment in filters.span())
    workspace.catalog.refresh()
    workspace.indexes.index_keywords(after(_INDEXING_SECONDS), no_progress)
    results = Results(mode)
    vector = _query_vector(workspace, text, results) if mode != "keyword" else None
    index = workspace.indexes.fulltext()
    corpus = index.corpus
    forgotten = forgotten_paths(workspace)
    admitted = [
        ok and note.path not in forgotten for note, ok in zip(corpus.notes, filters.admit(corpus.notes), strict=True)
    ]
    if len(index.missing):
        results.notices.append(
            f"{count(len(index.missing), 'passage')} not indexed yet; `memvault index` finishes that."
        )
    if not len(corpus) or not text.strip():
        return results
    parsed = query.parse(text, index)
    similarities = None if vector is None else workspace.indexes.vectors.similarities(vector, corpus.hash)
    scores, matched = ranking.combine(
        ranking.keyword_scores(parsed, index) if results.mode != "semantic" else None, similarities
    )
    current = matching_projects(favoured, {note.project for note in corpus.notes}) if favoured else set()
    scores = scores + _CURRENT_PROJECT_BONUS * np.array([note.project in current for note in corpus.notes])[corpus.note]
    matched &= np.array(admitted)[corpus.note] & (corpus.at >= since) & (corpus.at <= until)
    rows = np.flatnonzero(matched)
    results.hits = _hits(
        workspace, corpus, rows[np.lexsort((corpus.hash[rows], -corpus.at[rows], -scores[rows]))], scores, parsed, limit
    )
    return results


def _query_vector(workspace: Workspace, text: str, results: Results) -> Floats | None:
    indexes = workspace.indexes
    try:
        model = indexes.embedder(download=False)
        indexes.embed(after(_EMBEDDING_SECONDS), no_progress, download=False)
    except ModelUnavailable as error:
        results.mode = "keyword"
        results.notices.append(f"Searched by keyword only: {error.cause}. {error.remedy}")
        return None
    if missing := len(indexes.unembedded(indexes.fulltext().corpus)):
        results.notices.append(
            f"{count(missing, 'passage')} can be found only by keyword until `memvault index` has run."
        )
    vector: Floats = model.embed([text])[0]
    return vector


def _hits(
    workspace: Workspace, corpus: Corpus, rows: Any, scores: Floats, parsed: query.Query, limit: int
) -> list[Hit]:
    hits: dict[tuple[str, int], Hit] = {}
    for row in rows:
        note, turn = corpus.notes[corpus.note[row]], int(corpus.turn[row])
        if (note.id, turn) not in hits:
            for text in workspace.catalog.texts([corpus.ids[row]]).values():
                at = datetime.fromtimestamp(int(corpus.at[row]), UTC)
                hits[note.id, turn] = Hit(
                    note, turn or None, at, snippet(text, parsed.terms), round(float(scores[row]), 3)
                )
        if len(hits) == limit:
            break
    return list(hits.values())
