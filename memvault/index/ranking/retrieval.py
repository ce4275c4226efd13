"""Ranks the turns for a query, from the first scores to the final order."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memvault import dates
from memvault.index.catalog import facts
from memvault.index.catalog.database import Catalog
from memvault.index.corpus import Floats, Ints, Mask
from memvault.index.keyword import analyzer, english, phrases
from memvault.index.keyword.fulltext import FullText
from memvault.index.keyword.query import Query
from memvault.index.ranking.scores import Match, Scope, by_meaning, by_words, prior_factors, with_exchanges
from memvault.model import KINDS

if TYPE_CHECKING:
    from memvault.index.semantic.reranker import Reranker

_QUOTED = 1.5  # the factor for a turn that holds a quoted phrase
_VERBATIM = 1.3  # and for one that holds the whole query, word for word
_VERBATIM_WORDS = range(2, 31)  # the lengths of query for which that is checked
_VERBATIM_READS = 200  # the most passages read to check it
_LEAST_CLOSENESS = 0.2  # a closeness below which a shared word is a coincidence
_POOL = 1000  # how many turns beyond the limit are kept for the later steps

_FREE_HITS = 3  # hits from one session that keep their full score
_CROWDING = 0.85  # the factor for each further one

_RERANKED = 20  # how many of the best hits the reranker reads
_RERANKER_WEIGHT = 0.05  # the share of the best score that one unit of its logit is worth
_CONTEXT = 200  # characters of the previous turn that it reads too

_QUOTABLE = (8, 4, 1)  # how many of a turn's best passages of prose, commands and output a hit may quote from

_DECISIONS = 30  # how many of the best hits are checked for a decision
_SAME_SUBJECT = 0.6  # the share of the best match that a decision must reach
_BRIEF = 400  # characters of prose

# Returns each passage's closeness to the query, given the admitted passages and a function that names some rows.
# In a large vault it is exact only for those rows and for the closest admitted passages; the rest are estimates.
Measure = Callable[[Mask, Callable[[], Ints]], Floats]


class RankedTurn(NamedTuple):
    turn: int  # a row of the turn table
    passage: int  # the row of the corpus that shows it best
    score: float
    quotable: tuple[tuple[int, float], ...] = ()  # rows, best first, each with its closeness minus the highest


class Retrieval:
    """Ranks the turns for one query."""

    def __init__(self, query: Query, index: FullText, catalog: Catalog, scope: Scope) -> None:
        self._query = query
        self._index = index
        self._catalog = catalog
        self._scope = scope
        self._closeness: Floats | None = None
        self._corpus, self._turn_table = index.corpus, index.turn_table
        self._ancestors_of: dict[int, set[str]] = {}  # by file

    def run(
        self, use_words: bool, measure: Measure | None, reranker: "Reranker | None", limit: int
    ) -> list[RankedTurn]:
        """Return the best `limit` turns. At least one of `use_words` and `measure` must be given."""
        match = self._match(use_words, measure, limit)
        priors = prior_factors(self._query, self._index, self._scope)
        scores = with_exchanges(match.turns, self._turn_table) * priors
        turns = np.flatnonzero(self._turn_table.any(match.found))
        pool = _POOL + limit
        if len(turns) > pool:
            least = np.partition(scores[turns], -pool)[-pool]
            turns = turns[scores[turns] >= least]
        wanted = limit
        if reranker:
            wanted = max(wanted, _RERANKED)
        if self._query.asks_for_a_decision:
            wanted = max(wanted, _DECISIONS)
        hits = self._distinct(self._spread(turns, scores), scores, match, wanted)
        if reranker and hits:
            hits = self._reranked(hits, reranker, priors)
        if self._query.asks_for_a_decision and hits:
            hits = self._latest_decision_first(hits, match)
        return [hit._replace(quotable=self._quotable(hit, match)) for hit in hits[:limit]]

    def _match(self, use_words: bool, measure: Measure | None, limit: int) -> Match:
        """Score the turns by words, by meaning or by both, and then by phrases."""
        query = self._query
        words = by_words(query, self._index, self._scope.admitted) if use_words else None
        if measure is None:
            assert words
            return self._with_phrases(words, limit)
        closeness = measure(self._scope.admitted, lambda: self._promising(words))
        meaning = by_meaning(closeness, self._turn_table, self._scope.admitted, words)
        self._closeness = meaning.passages
        if words is None:
            return meaning
        found_by_words = words.found
        if query.is_foreign:  # its few known words probably match by chance, so the meaning must agree
            found_by_words = found_by_words & self._corpus.is_prose & ~(closeness < _LEAST_CLOSENESS)
        passages = words.passages + meaning.passages + words.found  # a snippet shows the query's words if it can
        found = found_by_words | meaning.found
        if english.WHAT_THE_USER_SAID.search(query.text):
            found |= self._prompts_around(found) & self._scope.admitted
        both = Match(words.turns + meaning.turns, passages, found)
        return self._with_phrases(both, limit)

    def _prompts_around(self, found: Mask) -> Mask:
        """Return a mask of the prompts just before and after the replies that were found.

        A prompt such as "No, keep ours" doesn't name its subject, but the replies around it do.
        """
        turn_table = self._turn_table
        slots = np.zeros(turn_table.slots, bool)
        replies = turn_table.slot[turn_table.any(found) & ~turn_table.is_user & turn_table.is_work]
        slots[replies - 1] = slots[replies + 1] = True
        return slots.take(turn_table.slot_of_passage) & self._corpus.is_user & self._corpus.is_last

    def _promising(self, words: Match | None) -> Ints:
        """Return the passages of the turns that match best by words, whose closeness must be exact."""
        if words is None:
            return np.empty(0, np.int64)
        scores = words.turns * self._turn_table.any(words.found)
        # A sample gives the cut-off closely enough, and is quicker to sort.
        step = len(scores) // 10_000 + 1
        sample = np.sort(scores[::step])
        least = sample[-min(_POOL // step, len(sample))]
        return np.flatnonzero((scores > least).take(self._turn_table.of_passage))

    def _with_phrases(self, match: Match, limit: int) -> Match:
        """Raise the score of turns that hold a quoted phrase, or the whole query word for word.

        If the query is nothing but quoted phrases, only turns that hold them all are found.
        """
        query = self._query
        wanted = [(phrase, _QUOTED, len(self._corpus)) for phrase in query.phrases]
        if not query.is_all_quoted and len(analyzer.words(query.text)) in _VERBATIM_WORDS:
            wanted.append((query.text, _VERBATIM, _VERBATIM_READS))
        turns, passages, found = match.turns, match.passages, match.found
        has_all = np.ones(len(self._turn_table), bool)
        for phrase, factor, most_read in wanted:
            holding = phrases.holding(
                phrase, self._index, self._catalog, self._scope.admitted, _POOL + limit, most_read
            )
            has_phrase = self._turn_table.any(holding)
            has_all &= has_phrase
            turns[has_phrase] *= factor
            passages[holding] += 3  # so that the snippet shows the phrase
            found = found | holding
        if query.is_all_quoted:
            found = found & has_all[self._turn_table.of_passage]
        return Match(turns, passages, found)

    def _in_order(self, turns: Ints, scores: Floats) -> Ints:
        """Sort turns best first, then newest first. Scores are rounded, so that float noise decides nothing."""
        turn_table = self._turn_table
        sources = self._corpus.notes.source[turn_table.source[turns]]
        return turns[np.lexsort((turns, sources, -turn_table.at[turns], -scores[turns].round(4)))]

    def _spread(self, turns: Ints, scores: Floats) -> Ints:
        """Lower the scores of a session's later hits, so that it can't fill the list, and return the turns sorted.

        A subagent's turns count as its parent's. `scores` is changed in place.
        """
        turns = self._in_order(turns, scores)
        families = self._corpus.notes.family[self._turn_table.note[turns]]
        by_family = np.argsort(families, kind="stable")
        turns, families = turns[by_family], families[by_family]
        place = np.arange(len(turns)) - np.searchsorted(families, families)  # within the family, from 0
        scores[turns] *= _CROWDING ** np.clip(place + 1 - _FREE_HITS, 0, 20)
        return self._in_order(turns, scores)

    def _distinct(self, turns: Ints, scores: Floats, match: Match, limit: int) -> list[RankedTurn]:
        """Return the first `limit` turns, each with its best passage, skipping copies of an earlier one.

        A fork repeats the turns of its origin, with the same numbers. An older fork of Codex gives them new times.
        """
        corpus, turn_table = self._corpus, self._turn_table
        hits: list[RankedTurn] = []
        seen: dict[tuple[int, int, int], list[int]] = {}  # the turns with each project, number and text
        for turn in turns.tolist():
            rows = turn_table.passages(turn).tolist()
            row = max(filter(match.found.item, rows), key=lambda row: round(match.passages.item(row), 4))
            project = corpus.notes.project.item(turn_table.note.item(turn))
            # A note that isn't a session has no turn number. It gets one of its own, so it is never taken for a copy.
            place = project, turn_table.number.item(turn) or -turn
            # Titles are left out, because a fork may have another title.
            hashes = {each: corpus.hash.item(each) for each in rows if not corpus.is_title[each]}
            keys = {(*place, sum(hashes.values()))}
            if row in hashes:  # the last shared turn may have grown since the fork, so its best passage counts too
                keys.add((*place, hashes[row]))
            if not any(self._is_copy(turn, other) for key in keys for other in seen.get(key, ())):
                hits.append(RankedTurn(turn, row, float(scores[turn])))
            for key in keys:
                seen.setdefault(key, []).append(turn)
            if len(hits) == limit:
                break
        return hits

    def _quotable(self, hit: RankedTurn, match: Match) -> tuple[tuple[int, float], ...]:
        """Return the passages that a hit may quote from."""
        corpus = self._corpus
        rows = self._turn_table.passages(hit.turn)
        rows = rows[np.argsort(-match.passages[rows].round(4), kind="stable")]
        is_prose, is_commands, is_found = corpus.is_prose[rows], corpus.is_commands[rows], match.found[rows]
        kinds = is_prose & ~corpus.is_title[rows], is_commands & is_found, ~is_prose & ~is_commands & is_found
        best = [row for kind, most in zip(kinds, _QUOTABLE, strict=True) for row in rows[kind][:most].tolist()]
        best = list(dict.fromkeys([hit.passage, *best] if corpus.is_title[hit.passage] else [*best, hit.passage]))
        closeness = {row: 0 if self._closeness is None else self._closeness.item(row) for row in best}
        closest = max(closeness.values())
        return tuple((row, (closeness[row] - closest) * corpus.is_prose.item(row)) for row in best)

    def _is_copy(self, turn: int, other: int) -> bool:
        """Return True if two turns with the same text have the same time, or are in forks of one session."""
        at = self._turn_table.at
        return bool(at.item(turn) == at.item(other) or self._ancestors(turn) & self._ancestors(other))

    def _ancestors(self, turn: int) -> set[str]:
        file = self._corpus.notes.file.item(self._turn_table.note.item(turn))
        if file not in self._ancestors_of:
            self._ancestors_of[file] = facts.forebears(self._catalog, file)
        return self._ancestors_of[file]

    def _reranked(self, hits: list[RankedTurn], reranker: "Reranker", priors: Floats) -> list[RankedTurn]:
        """Reorder the best hits with the reranker.

        Its score is added to the match rather than replacing it, so dates, projects and sessions still count.
        """
        head = hits[:_RERANKED]
        logits = reranker.score(self._query.text, [self._with_context(hit) for hit in head])
        gains = (logits - logits.min()) * _RERANKER_WEIGHT * head[0].score
        gains *= priors[[hit.turn for hit in head]] / priors[head[0].turn]
        head = [hit._replace(score=hit.score + float(gain)) for hit, gain in zip(head, gains, strict=True)]
        return sorted(head, key=lambda hit: -round(hit.score, 4)) + hits[_RERANKED:]

    def _with_context(self, hit: RankedTurn) -> str:
        """Return a hit's passage, preceded by the end of the previous turn."""
        text = self._text(hit.passage)
        if not self._turn_table.follows(hit.turn):
            return text
        rows = self._turn_table.passages(hit.turn - 1)
        last = rows[self._corpus.is_last[rows]]
        return f"{self._text(last[0])[-_CONTEXT:]}\n{text}" if len(last) else text

    def _latest_decision_first(self, hits: list[RankedTurn], match: Match) -> list[RankedTurn]:
        """Move hits that state a decision to the front: the current project's first, then the newest.

        The scores stay in their places, so that they still descend.
        """
        turn_table = self._turn_table
        least = _SAME_SUBJECT * max(match.turns[hit.turn] for hit in hits[:_DECISIONS])
        decisions = [hit for hit in hits[:_DECISIONS] if match.turns[hit.turn] >= least and self._is_decision(hit)]
        at, horizon = turn_table.at, dates.horizon().timestamp()
        decisions.sort(key=lambda hit: (not self._scope.is_current[hit.turn], at[hit.turn] > horizon, -at[hit.turn]))
        ordered = decisions + [hit for hit in hits if hit not in decisions]
        return [hit._replace(score=place.score) for hit, place in zip(ordered, hits, strict=True)]

    def _is_decision(self, hit: RankedTurn) -> bool:
        if self._scope.is_superseded[hit.turn]:
            return False
        kind = KINDS[self._corpus.notes.kind[self._turn_table.note[hit.turn]]]
        if kind in ("decision", "correction", "preference"):
            return True
        sentences = english.decisions_in(self._text(hit.passage)) if self._corpus.is_prose[hit.passage] else []
        # A long reply says "instead" or "replaced" about all sorts of things.
        is_brief = self._turn_table.prose_size[hit.turn] <= _BRIEF
        return any(is_brief or self._query.share_in(sentence) > 0.5 for sentence in sentences)

    def _text(self, row: int) -> str:
        return "".join(self._catalog.texts([self._corpus.ids[row]]).values())
