"""Scores every turn against a query: how well it matches, times how likely such a turn is to be the one wanted.

The weights are in units of the best passage's BM25 score, so they mean the same in a vault of any size.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memvault import dates
from memvault.index.corpus import Floats, Ints, Mask
from memvault.index.keyword import english
from memvault.index.keyword.fulltext import K1, FullText
from memvault.index.keyword.query import Concept, Query
from memvault.index.turns import TurnTable, highest

# What a query word is worth to a turn that lacks it, as a share of its worth to a neighbour that has it.
_FROM_QUESTION = 0.9  # an answer seldom repeats the words of its question
_NEARBY = 0.6  # up to two turns away

# Added to a turn's own match.
_COVERAGE = 1.0
_SESSION = 0.75
_MEANING = 1.25
_MEANING_OF_QUESTION = 0.5
_MEANING_OF_SESSION = 1.0

# Factors.
_USUAL_SIZE = (200, 400)  # characters of prose: a shorter turn says little, and a longer one matches by chance
_SIZE_POWER = 0.15
_ON_THE_DATE = 0.75
_TELLS_A_TIME = 1.25
_BY_THE_USER = 1.25
_MEMORY = 1.5
_CURRENT_PROJECT = 1.2
_SUPERSEDED = 0.7

# Closeness runs from 0, for unrelated texts, to 1. The more passages, the closer the nearest comes by chance.
_CLOSE = 0.28
_CLOSER_PER_TENFOLD = 0.04  # past a hundred passages
_MOST_USUAL = 0.15  # in a small vault every passage may be close
_CLEAR_LEAD = 0.3

_WEEK = 7 * 86_400


@dataclass(frozen=True, eq=False)
class Scope:
    admitted: Mask  # the passages that pass the filters
    is_current: Mask  # the turns of the project at hand
    is_superseded: Mask  # the turns of notes that another has replaced


class Match(NamedTuple):
    """What one kind of evidence says."""

    turns: Floats
    passages: Floats  # the best is 1
    found: Mask  # the passages that may be hits


class _NeighbourScores:
    """Works on the turn_table's slots, where a turn's neighbours are next to it and nothing else is."""

    def __init__(self, turn_table: TurnTable) -> None:
        self._turn_table = turn_table
        self._own, self._pairs, self._direct, self._nearby = np.zeros((4, turn_table.slots), np.float32)

    def add(self, scores: Floats, rows: Ints) -> None:
        """One word's scores in the passages that hold it."""
        own, pairs, turn_table = self._own, self._pairs, self._turn_table
        slots = turn_table.slot_of_passage.take(rows)
        np.maximum.at(own, slots, scores)
        np.maximum(own[:-1], own[1:], out=pairs[:-1])
        nearby = np.maximum(pairs[:-4], pairs[2:-2])
        self._nearby[2:-2] += np.maximum(nearby, own[4:], out=nearby)
        asking = slots[turn_table.slot_asks.take(slots)]
        own[asking + 1] = np.maximum(own.take(asking + 1), _FROM_QUESTION * own.take(asking))
        self._direct += own
        own.fill(0)

    def total(self) -> Floats:
        return (self._direct + _NEARBY * self._nearby).take(self._turn_table.slot)


def by_words(query: Query, index: FullText, admitted: Mask) -> Match:
    corpus, turn_table, lengths = index.corpus, index.turn_table, index.lengths
    passages, covered = np.zeros((2, len(corpus)), np.float32)
    in_context = _NeighbourScores(turn_table)
    by_session = np.zeros(turn_table.sources, np.float32)
    found = np.zeros(len(corpus), bool)
    for concept in query.concepts:
        rows, counts = _postings(concept, index)
        worth = lengths.worth.take(rows)
        scores = worth * _bm25(concept.weight, counts, lengths.of_passages.take(rows), len(rows), len(corpus))
        np.add.at(passages, rows, scores)
        np.add.at(covered, rows, worth * concept.weight)
        if not concept.is_optional:
            found[rows] = True
        in_context.add(scores, rows)
        totals = _sums(counts * worth, turn_table.source_of_passage.take(rows), turn_table.sources)
        holding = int(np.count_nonzero(totals > 0))
        by_session += _bm25(concept.weight, totals, lengths.of_sessions, holding, lengths.sessions)
    found &= admitted
    rows = np.flatnonzero(found)
    if not len(rows):
        return Match(np.zeros(len(turn_table), np.float32), np.zeros(len(corpus), np.float32), found)
    passages *= found
    best = passages.max()
    by_session *= _SESSION / by_session.take(turn_table.source_of_passage.take(rows)).max()
    turns = in_context.total() / best + by_session.take(turn_table.source)
    turns += turn_table.best(covered) * (_COVERAGE / sum(concept.weight for concept in query.concepts))
    return Match(turns, passages / best, found)


def by_meaning(closeness: Floats, turn_table: TurnTable, admitted: Mask, words: Match | None) -> Match:
    """`closeness` is NaN for a passage with no vector."""
    has_vector = ~np.isnan(closeness)
    passages: Floats = np.zeros(len(closeness), np.float32)
    if known := np.count_nonzero(has_vector & admitted):
        # When nothing is close, the least distant passage must not count as a perfect match.
        total = np.fmax(closeness, 0).sum(dtype=np.float64) + np.fmin(closeness, 0).sum(dtype=np.float64)
        usual = min(float(total) / int(np.count_nonzero(has_vector)), _MOST_USUAL)
        passages = np.fmax(closeness - usual, 0)  # `fmax` passes over NaN
        passages /= max((passages * admitted).max(), _CLEAR_LEAD)
    if words:  # prose that waits for its vector is taken to be as close as its words suggest
        passages = passages + words.passages * (turn_table.corpus.is_prose & ~has_vector)
    own = turn_table.best(passages)
    turns = _MEANING * own + (_MEANING_OF_SESSION * highest(own, turn_table.source, turn_table.sources)).take(
        turn_table.source
    )
    turns[turn_table.answers] += _MEANING_OF_QUESTION * own.take(turn_table.answers - 1)
    least = _CLOSE + _CLOSER_PER_TENFOLD * math.log10(max(known / 100, 1))
    return Match(turns, passages, admitted & (closeness >= least))


def prior_factors(query: Query, index: FullText, scope: Scope) -> Floats:
    turn_table = index.turn_table
    factors = _usual_priors(turn_table, scope).copy()
    if english.may_name_a_date(query.text) and (nearness := _on_the_date(query.text, turn_table)) is not None:
        factors *= 1 + _ON_THE_DATE * nearness
    if english.ABOUT_THE_USER.search(query.text):
        factors *= 1 + np.float32(_BY_THE_USER - 1) * turn_table.is_user
    if english.ASKS_WHEN.search(query.text):
        tells = np.zeros(len(index.corpus), bool)
        tells[_postings(Concept(english.TIME_TERMS), index)[0]] = True
        factors[turn_table.any(tells & index.corpus.is_prose)] *= _TELLS_A_TIME
    return factors


@lru_cache(maxsize=1)
def _usual_priors(turn_table: TurnTable, scope: Scope) -> Floats:
    """What doesn't depend on the query."""
    size = np.clip(turn_table.prose_size, 20, 20 * _USUAL_SIZE[1]).astype(np.float32)
    too_short = np.maximum(_USUAL_SIZE[0] / size * (turn_table.number > 0), 1)
    factors: Floats = np.maximum(size / _USUAL_SIZE[1], too_short) ** -_SIZE_POWER
    factors[turn_table.is_memory] *= _MEMORY
    factors[scope.is_current] *= _CURRENT_PROJECT
    factors[scope.is_superseded] *= _SUPERSEDED
    return factors


def _postings(concept: Concept, index: FullText) -> tuple[Ints, Floats]:
    postings = [index.postings(term) for term in concept.spellings]
    if len(postings) == 1:
        return postings[0]
    rows, counts = (np.concatenate(column) for column in zip(*postings, strict=True))
    totals = _sums(counts, rows, len(index.corpus))
    rows = np.flatnonzero(totals > 0)
    return rows, totals.take(rows)


def _sums(values: Floats, groups: Ints, size: int) -> Floats:
    totals = np.zeros(size, np.float32)
    np.add.at(totals, groups, values)
    return totals


def _bm25(weight: float, counts: Floats, damping: Floats, holding: int, total: int) -> Floats:
    rarity = math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
    return weight * rarity * (K1 + 1) * counts / (counts + damping)


def _on_the_date(text: str, turn_table: TurnTable) -> Floats | None:
    """1 within a date that the text names, and a little in the week after, when it is still talked about."""
    at, nearness = turn_table.at, None
    for first, last in dates.mentioned(text, turn_table.years[-50:]):
        if nearness is None:
            nearness = np.zeros(len(at), np.float32)
        rows = np.flatnonzero((at >= int(first.timestamp())) & (at <= int(last.timestamp()) + _WEEK))
        nearness[rows] = np.maximum(nearness[rows], np.where(at[rows] <= last.timestamp(), 1, 0.25))
    return nearness
