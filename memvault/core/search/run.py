"""Finds the turns and notes that answer a query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import ShortNotes, cached_short_notes
from memvault.core.projects.resolve import filtered_projects, present_name
from memvault.core.search.candidates import scope_of
from memvault.core.search.notices import should_tell
from memvault.core.workspace import Workspace, no_progress, retry_on_damaged_index
from memvault.errors import ModelUnavailable, UsageError
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.corpus import Corpus, Floats, Ints, Mask
from memvault.index.indexes import after
from memvault.index.keyword import query
from memvault.index.keyword.fulltext import FullText
from memvault.index.quotes.budget import Source, quotations
from memvault.index.quotes.relevance import Relevance, Style
from memvault.index.ranking.retrieval import Measure, RankedTurn, Retrieval
from memvault.model import MODES, Note
from memvault.text import count, one_line, printable, short_name

if TYPE_CHECKING:
    from memvault.index.semantic.embedder import EmbeddingModel
    from memvault.index.semantic.reranker import Reranker

# A search catches up on recent changes, but leaves a long build to `memvault index` or the worker.
_INDEXING_SECONDS = 10
_EMBEDDING_SECONDS = 1
LONGEST_QUERY = 1_000_000
_LONG_BUILD_SECONDS = 0.7  # for each of reading and indexing, which is enough for the newest sessions
_LONG_INDEXING = 5_000_000  # characters
_LONG_EMBEDDING = 200  # passages
_CHARACTERS_PER_HIT = 400  # of the limit
_LEAST_CHARACTERS = 1200
_LONGEST_QUOTATION = 2000
_FRAME = 130  # a reply's first and last lines
_LABEL = 28  # a hit's id and date, and the spaces around them
_SPARE = 10  # extra hits to fetch, in case one of them replaces a hit within the limit


@dataclass(frozen=True)
class Hit:
    note: Note
    turn: int | None
    at: datetime
    snippet: str
    score: float
    superseded_by: str = ""
    remark: str = ""  # what it replaced, or what replaced it
    vault: str = ""  # its name, in a search of all vaults

    @property
    def place(self) -> str:
        """Return where the hit is, such as "turn 3" or "decision", with any remarks in brackets."""
        place = f"turn {self.turn}" if self.turn else self.note.kind
        if self.note.kind == "summary" and self.note.parent_id:
            place += f" of {self.note.parent_id}"
        remarks = "; ".join(filter(None, (self.note.origin, self.remark)))
        return f"{place} ({remarks})" if remarks else place

    def as_json(self) -> dict[str, Any]:
        found = {"date": self.at.date().isoformat(), "turn": self.turn, "snippet": self.snippet, "score": self.score}
        optional = {"superseded_by": self.superseded_by, "remark": self.remark, "vault": self.vault}
        return self.note.as_json() | found | {key: value for key, value in optional.items() if value}


@dataclass
class Results:
    mode: str  # the one really used
    hits: list[Hit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {"mode": self.mode, "hits": [hit.as_json() for hit in self.hits]}


@retry_on_damaged_index
def search(
    workspace: Workspace,
    text: str,
    filters: Filters,
    mode: str = "hybrid",
    limit: int = 10,
    favoured: str = "",
    longest: int = _LONGEST_QUOTATION,
) -> Results:
    """Return the best hits for a query, ranking the project `favoured` higher. A hit quotes up to `longest` characters.

    It never uses the network. Without a model it searches by keyword, and says so in a notice.
    """
    if mode not in MODES:
        raise UsageError(f"unknown mode {mode!r}", f"Use one of: {', '.join(MODES)}.")
    if len(text) > LONGEST_QUERY:
        raise UsageError(f"the query has more than {LONGEST_QUERY:,} characters", "Search for a few telling words.")
    text = printable(text).strip()[: query.MAX_CHARACTERS]
    workspace.catalog.refresh(_LONG_BUILD_SECONDS)
    filters = replace(filters, project=present_name(workspace, filters.project))
    favoured = present_name(workspace, favoured)
    results = Results(mode)
    index = updated_index(workspace, results)
    is_complete = not results.notices
    model = _embedding_model(workspace, index, results) if mode != "keyword" else None
    reranker = _reranker(workspace, results) if results.mode == "deep" else None
    index = workspace.indexes.fulltext() if model else index  # embedding may have taken up a newer one
    corpus, short_notes = index.corpus, cached_short_notes(workspace)
    scope = scope_of(workspace, index, short_notes, filters, favoured)
    is_empty = not scope.admitted.any()
    if is_empty and filters.project and not filtered_projects(filters.project, workspace.catalog.projects()):
        results.notices.append(f"No project is called {one_line(filters.project, 60)}; `status` lists them.")
    if is_empty or not any(character.isalnum() for character in text):
        return results

    parsed = query.parse(text, index)
    measure = _measure(workspace, model, text, index, results) if model else None
    retrieval = Retrieval(parsed, index, workspace.catalog, scope)
    wanted = limit + _SPARE if short_notes.own else limit
    found = retrieval.run(results.mode != "semantic", measure, reranker, wanted)
    quotable = list(_hits(workspace, corpus, found, filters))
    hits = _with_remarks(workspace, [hit for hit, _ in quotable], short_notes)[:limit]
    if hits and parsed.unknown and results.mode != "semantic" and is_complete:
        results.notices.append(f"Not in any note: {one_line(', '.join(parsed.unknown), 60)}")
    sources = {(hit.note.path, hit.turn): passages for hit, passages in quotable}
    offers = [(hit.score, sources[hit.note.path, hit.turn]) for hit in hits]
    lines = quotations(offers, Relevance(parsed, index), _budget(limit, hits, results.notices), longest)
    results.hits = [replace(hit, snippet=line) for hit, line in zip(hits, lines, strict=True)]
    return results


def _hits(
    workspace: Workspace, corpus: Corpus, found: list[RankedTurn], filters: Filters
) -> Iterator[tuple[Hit, list[Source]]]:
    """Yield a hit, still without its quotation, for each turn that was found, and the passages that it may quote."""
    files = [corpus.notes.file.item(corpus.note[each.passage]) for each in found]
    notes = workspace.catalog.find_by_file(NoteQuery(files=files), use=filters.use)
    texts = workspace.catalog.texts(corpus.ids[row] for each in found for row, _ in each.quotable)
    for each, file in zip(found, files, strict=True):
        sources = [
            Source(text, _style_of(corpus, row), closeness)
            for row, closeness in each.quotable
            if (text := texts.get(corpus.ids.item(row)))
        ]
        if file in notes and sources:  # otherwise the note was deleted just now
            turn, at = int(corpus.turn[each.passage]), datetime.fromtimestamp(corpus.at[each.passage], UTC)
            at = at if turn else notes[file].created  # the note's own time says whether it is floating
            yield Hit(notes[file], turn or None, at, "", round(each.score, 3)), sources


def _style_of(corpus: Corpus, row: int) -> Style:
    if corpus.is_prose[row]:
        return Style.PROSE
    return Style.COMMAND if corpus.is_commands[row] else Style.OUTPUT


def _budget(limit: int, hits: list[Hit], notices: list[str]) -> int:
    """Return how many characters the rest of the reply leaves for quotations."""
    labels = sum(_LABEL + len(hit.place) + len(short_name(hit.note.project)) for hit in hits)
    return max(limit * _CHARACTERS_PER_HIT, _LEAST_CHARACTERS) - _FRAME - labels - len("\n".join(notices))


def updated_index(workspace: Workspace, results: Results) -> FullText:
    """Index new passages for a limited time and return the keyword index. Add a notice if some are left."""
    index = workspace.indexes.fulltext()
    if len(index.missing):
        is_long = workspace.catalog.unread or index.corpus.size[index.missing].sum() > _LONG_INDEXING
        should_stop = after(_LONG_BUILD_SECONDS if is_long else _INDEXING_SECONDS)
        workspace.indexes.index_keywords(should_stop, no_progress, in_haste=True)
        index = workspace.indexes.fulltext()
    if unread := workspace.catalog.unread:
        results.notices.append(f"Up to {count(unread, 'note')} not indexed yet; `memvault index` finishes that.")
    elif missing := len(index.missing):
        results.notices.append(f"{count(missing, 'passage')} not indexed yet; `memvault index` finishes that.")
    return index


def _with_remarks(workspace: Workspace, hits: list[Hit], short_notes: ShortNotes) -> list[Hit]:
    """Return the hits with remarks on what replaced what. A note that seems replaced goes below its successor."""
    if not any(hit.note.id in short_notes.by_id or hit.note.id in short_notes.successor for hit in hits):
        return hits
    from memvault.core.memory.pairs import cached_guesses  # most searches find only sessions
    from memvault.core.memory.states import standing

    guesses = cached_guesses(workspace, short_notes)
    ordered = [
        replace(
            hit,
            superseded_by=short_notes.successor.get(hit.note.id, ""),
            remark=standing(short_notes, guesses, hit.note.id),
        )
        for hit in hits
    ]
    for guess in sorted(guesses.values(), key=lambda guess: guess.older.age):
        ids = [hit.note.id for hit in ordered]
        if {guess.older.id, guess.newer.id} <= set(ids) and ids.index(guess.newer.id) > ids.index(guess.older.id):
            ordered.insert(ids.index(guess.older.id), ordered.pop(ids.index(guess.newer.id)))
    return [replace(hit, score=place.score) for hit, place in zip(ordered, hits, strict=True)]


def _embedding_model(workspace: Workspace, index: FullText, results: Results) -> "EmbeddingModel | None":
    """Return the embedding model, after embedding a few new passages. Without one, fall back to keyword mode."""
    try:
        model = workspace.indexes.embedding_model(download=False)
    except ModelUnavailable as error:
        if results.mode != "hybrid" or should_tell(workspace, error):
            results.notices.append(f"Searched by keyword only: {error.cause}. {error.remedy}")
        results.mode = "keyword"
        return None
    if 0 < _unembedded(workspace, index) <= _LONG_EMBEDDING:
        workspace.indexes.embed(after(_EMBEDDING_SECONDS), no_progress, download=False)
    return model


def _reranker(workspace: Workspace, results: Results) -> "Reranker | None":
    """Return the reranker. Without one, fall back to hybrid mode."""
    try:
        return workspace.indexes.reranker(download=False)
    except ModelUnavailable as error:
        results.mode = "hybrid"
        results.notices.append(f"Not reranked: {error.cause}. {error.remedy}")
        return None


def _unembedded(workspace: Workspace, index: FullText) -> int:
    return len(workspace.indexes.unembedded(index.corpus))


def _measure(workspace: Workspace, model: "EmbeddingModel", text: str, index: FullText, results: Results) -> Measure:
    """Return a function that scores passages by their closeness in meaning to the query."""
    corpus = index.corpus
    if waiting := _unembedded(workspace, index):
        results.notices.append(
            f"{count(waiting, 'passage')} can be found only by keyword until `memvault index` has run."
        )

    def measure(admitted: Mask, exact: Callable[[], Ints]) -> Floats:
        (vector,) = model.of_queries([text])
        cosines = workspace.indexes.vectors.similarities(vector, corpus.hash, admitted, exact)
        cosines[~corpus.is_prose] = np.nan
        return model.closeness(cosines)

    return measure
