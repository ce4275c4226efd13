"""Finds the turns and notes that answer a query."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from memvault.core.filters import Filters
from memvault.core.memory import relations
from memvault.core.memory.cards import Deck
from memvault.core.memory.states import ids_in, standing
from memvault.core.projects import matching_projects, present_name
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace, no_progress
from memvault.errors import ModelUnavailable, UsageError
from memvault.index import query
from memvault.index.corpus import Floats, Mask
from memvault.index.fulltext import FullText
from memvault.index.indexes import after
from memvault.index.meaning import Meaning
from memvault.index.ranking import Scope
from memvault.index.reranker import Reranker
from memvault.index.retrieval import Retrieval
from memvault.index.snippets import snippet
from memvault.model import MODES, Note
from memvault.text import count, one_line, printable

# A search catches up on recent changes, but leaves a long build to `memvault index` or the worker.
_INDEXING_SECONDS = 10
_EMBEDDING_SECONDS = 1
_SPARE = 10  # hits past the limit, among which may be the successor of one within it


@dataclass(frozen=True)
class Hit:
    note: Note
    turn: int | None
    at: datetime
    snippet: str
    score: float
    superseded_by: str = ""
    remark: str = ""  # how it stands to other notes

    @property
    def place(self) -> str:
        place = f"turn {self.turn}" if self.turn else self.note.kind
        if self.note.kind == "summary" and self.note.parent_id:
            place += f" of {self.note.parent_id}"
        remarks = "; ".join(filter(None, (self.note.origin, self.remark)))
        return f"{place} ({remarks})" if remarks else place

    def as_json(self) -> dict[str, Any]:
        found = {"date": self.at.date().isoformat(), "turn": self.turn, "snippet": self.snippet, "score": self.score}
        standing = {"superseded_by": self.superseded_by, "remark": self.remark}
        return self.note.as_json() | found | {key: value for key, value in standing.items() if value}


@dataclass
class Results:
    mode: str  # the one really used
    hits: list[Hit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {"mode": self.mode, "hits": [hit.as_json() for hit in self.hits]}


def short_name(project: str) -> str:
    """`acme/shop` for `github.com/acme/shop`. As a filter it finds the same project."""
    return "/".join(project.split("/")[-2:]) or "-"


@self_healing
def search(
    workspace: Workspace, text: str, filters: Filters, mode: str = "hybrid", limit: int = 10, favoured: str = ""
) -> Results:
    """Never uses the network. With no model it answers by keyword, and says so."""
    if mode not in MODES:
        raise UsageError(f"unknown mode {mode!r}", f"Use one of: {', '.join(MODES)}.")
    text = printable(text).strip()[: query.MAX_CHARACTERS]
    workspace.catalog.refresh()
    filters, favoured = (
        replace(filters, project=present_name(workspace, filters.project)),
        present_name(workspace, favoured),
    )
    workspace.indexes.index_keywords(after(_INDEXING_SECONDS), no_progress)
    results = Results(mode)
    meaning = _meaning(workspace, results) if mode != "keyword" else None
    reranker = _reranker(workspace, results) if results.mode == "deep" else None
    index = workspace.indexes.fulltext()
    corpus, timeline = index.corpus, index.timeline
    if missing := len(index.missing):
        results.notices.append(f"{count(missing, 'passage')} not indexed yet; `memvault index` finishes that.")
    deck = Deck(workspace)
    wanted = ids_in(workspace, deck, filters.state) if filters.state else None
    hidden = {*deck.forgotten.values(), *(ids_in(workspace, deck, "pending") - (wanted or set()))}
    outdated = {*deck.successor, *(card.id for card in deck.cards if card.is_expired)}
    scope = _scope(index, filters, favoured, hidden, outdated, wanted)
    if filters.project and not matching_projects(filters.project, set(timeline.projects)):
        results.notices.append(f"No project is called {one_line(filters.project, 60)}; `status` lists them.")
    if not scope.admitted.any() or not any(character.isalnum() for character in text):
        return results

    parsed = query.parse(text, index)
    closeness = _closeness(workspace, meaning, text, index, results) if meaning else None
    retrieval = Retrieval(parsed, index, workspace.catalog, scope)
    found = retrieval.run(results.mode != "semantic", closeness, reranker, limit + _SPARE * bool(deck.cards))
    texts = workspace.catalog.texts(corpus.ids[each.passage] for each in found)
    for each in found:
        note = corpus.notes[corpus.note[each.passage]]
        if passage := texts.get(int(corpus.ids[each.passage])):  # else deleted just now
            turn, at = int(corpus.turn[each.passage]), datetime.fromtimestamp(corpus.at[each.passage], UTC)
            shown = snippet(passage, parsed.terms)
            results.hits.append(Hit(note, turn or None, at, shown, round(each.score, 3)))
    results.hits = _with_standing(results.hits, deck)[:limit]
    if results.hits and parsed.unknown and results.mode != "semantic" and not missing:
        results.notices.append(f"Not in any note: {one_line(', '.join(parsed.unknown), 60)}")
    return results


def _with_standing(hits: list[Hit], deck: Deck) -> list[Hit]:
    """Says what each note replaced or was replaced by. One that a guess says is replaced goes below its successor."""
    guesses = relations.guesses(deck.current) if any(hit.note.id in deck.by_id for hit in hits) else {}
    ordered = [
        replace(hit, superseded_by=deck.successor.get(hit.note.id, ""), remark=standing(deck, guesses, hit.note.id))
        for hit in hits
    ]
    for guess in sorted(guesses.values(), key=lambda guess: guess.older.age):
        ids = [hit.note.id for hit in ordered]
        if {guess.older.id, guess.newer.id} <= set(ids) and ids.index(guess.newer.id) > ids.index(guess.older.id):
            ordered.insert(ids.index(guess.older.id), ordered.pop(ids.index(guess.newer.id)))
    return [replace(hit, score=place.score) for hit, place in zip(ordered, hits, strict=True)]


def _scope(
    index: FullText, filters: Filters, favoured: str, hidden: set[str], outdated: set[str], wanted: set[str] | None
) -> Scope:
    """A session passes the filters if any of its files does. The sets hold ids."""
    corpus, timeline = index.corpus, index.timeline

    def sources(ids: Iterable[str]) -> Mask:
        named = np.zeros(timeline.sources, bool)
        named[timeline.source_of_note[[file for note_id in ids for file in corpus.files_of.get(note_id, [])]]] = True
        return named

    passes = np.full(timeline.sources, not filters.narrows_notes)
    if filters.narrows_notes:
        passes[timeline.source_of_note[np.array(filters.admit(corpus.notes), bool)]] = True
    superseded = sources(outdated)
    passes &= ~sources(hidden) & ((filters.include_history | ~superseded) if wanted is None else sources(wanted))
    since, until = (moment.timestamp() for moment in filters.span())
    admitted = passes[timeline.source_of_passage] & (corpus.at >= since) & (corpus.at <= until)
    current = matching_projects(favoured, set(timeline.projects)) if favoured else set()
    is_current = np.array([project in current for project in timeline.projects], bool)[timeline.project]
    return Scope(admitted, is_current, superseded[timeline.source])


def _meaning(workspace: Workspace, results: Results) -> Meaning | None:
    try:
        meaning = workspace.indexes.meaning(download=False)
    except ModelUnavailable as error:
        results.mode = "keyword"
        results.notices.append(f"Searched by keyword only: {error.cause}. {error.remedy}")
        return None
    workspace.indexes.embed(after(_EMBEDDING_SECONDS), no_progress, download=False)
    return meaning


def _reranker(workspace: Workspace, results: Results) -> Reranker | None:
    try:
        return workspace.indexes.reranker(download=False)
    except ModelUnavailable as error:
        results.mode = "hybrid"
        results.notices.append(f"Not reranked: {error.cause}. {error.remedy}")
        return None


def _closeness(workspace: Workspace, meaning: Meaning, text: str, index: FullText, results: Results) -> Floats:
    corpus = index.corpus
    cosines = workspace.indexes.vectors.similarities(meaning.of_queries([text])[0], corpus.hash)
    if waiting := int(np.count_nonzero(np.isnan(cosines) & corpus.is_prose)):
        results.notices.append(
            f"{count(waiting, 'passage')} can be found only by keyword until `memvault index` has run."
        )
    return meaning.closeness(np.where(corpus.is_prose, cosines, np.nan))
