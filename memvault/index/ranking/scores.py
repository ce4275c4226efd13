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

# The weights of what is added to a turn's own match.
_COVERAGE = 1.0
_COMMAND_COVERAGE = 0.8
_SESSION = 0.75
_MEANING = 1.25
_MEANING_OF_QUESTION = 0.5
_MEANING_OF_SESSION = 1.0

# In a session of work, the prompt names the problem and the reply holds the answer. Each gets a share of the other.
_EXCHANGE = 0.3

# Factors by which a turn's match is multiplied.
_USUAL_SIZE = (200, 400)  # characters of prose: a shorter turn says little, and a longer one matches by chance
_SIZE_POWER = 0.15
_SIZE_POWER_OF_WORK = 0.05  # a reply that did work is long because it did much
_PASTED = (400, 3000)  # characters from which a prompt of work is ever more likely a pasted plan or log
_PASTED_POWER = 0.3
_ON_THE_DATE = 0.75
_TELLS_A_TIME = 1.25
_BY_THE_USER = 1.25
_SAID_BY_THE_USER = 1.5
_MEMORY = 1.5
_CURRENT_PROJECT = 1.2
_SUPERSEDED = 0.7

# Closeness runs from 0, for unrelated texts, to 1. The more passages there are, the closer the
# nearest one comes by chance, so the threshold for a hit rises with their number.
_CLOSE = 0.28
_CLOSER_PER_TENFOLD = 0.04  # past a hundred passages
_CLOSER_IF_TINY = 0.15  # "Hello" is fairly close to any one word
_TINY = (10, 40)  # characters, over which that fades
_MOST_USUAL = 0.15  # in a small vault every passage may be close
_CLEAR_LEAD = 0.3

_WEEK = 7 * 86_400


@dataclass(frozen=True, eq=False)
class Scope:
    """Which passages a search may return, and which turns it favours or holds back."""

    admitted: Mask  # the passages that pass the filters
    is_current: Mask  # the turns of the project at hand
    is_superseded: Mask  # the turns of notes that another has replaced


class Match(NamedTuple):
    """The scores from one kind of evidence, words or meaning, or from both added up."""

    turns: Floats  # each turn's score
    passages: Floats  # each passage's score; the best is 1
    found: Mask  # the passages that may be hits


class _NeighbourScores:
    """Adds up what the query's words are worth to each turn, with the help of its neighbours.

    A word that a turn lacks still counts if it is in the question that the turn answers, or within two turns. Only a
    word's best passage counts, so repeating it adds nothing. The arrays are indexed by the turn table's slots.
    """

    def __init__(self, turn_table: TurnTable) -> None:
        self._turn_table = turn_table
        self._own, self._pairs, self._direct, self._nearby = np.zeros((4, turn_table.slots), np.float32)

    def add(self, scores: Floats, rows: Ints) -> None:
        """Add one word, given its scores in the passages that hold it and the rows of those passages."""
        own, pairs, turn_table = self._own, self._pairs, self._turn_table
        slots = turn_table.slot_of_passage.take(rows)
        np.maximum.at(own, slots, scores)
        # The best score within two slots, from shifted views of the array, without a loop.
        np.maximum(own[:-1], own[1:], out=pairs[:-1])
        nearby = np.maximum(pairs[:-4], pairs[2:-2])
        self._nearby[2:-2] += np.maximum(nearby, own[4:], out=nearby)
        # An answer inherits most of the score of its question.
        asking = slots[turn_table.slot_asks.take(slots)]
        own[asking + 1] = np.maximum(own.take(asking + 1), _FROM_QUESTION * own.take(asking))
        self._direct += own
        own.fill(0)

    def total(self) -> Floats:
        """Return each turn's score over all the words added."""
        return (self._direct + _NEARBY * self._nearby).take(self._turn_table.slot)


def by_words(query: Query, index: FullText, admitted: Mask) -> Match:
    """Score turns by BM25: of the turn and its neighbours, of its session, and by the share of the query it holds."""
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
    covered /= sum(concept.weight for concept in query.concepts)
    turns += _COVERAGE * turn_table.best(covered)
    if len(commands := rows[corpus.is_commands.take(rows)]):
        shares = covered.take(commands) / lengths.worth.take(commands)
        turns += _COMMAND_COVERAGE * highest(shares, turn_table.of_passage.take(commands), len(turn_table))
    return Match(turns, passages / best, found)


def by_meaning(closeness: Floats, turn_table: TurnTable, admitted: Mask, words: Match | None) -> Match:
    """Score turns by their closeness to the query, and by that of their session and of the question they answer.

    `closeness` has a value for each passage, and NaN for a passage with no vector.
    """
    has_vector = ~np.isnan(closeness)
    passages: Floats = np.zeros(len(closeness), np.float32)
    known = np.count_nonzero(has_vector & admitted)
    if known:
        # When nothing is close, the least distant passage must not count as a perfect match.
        total = np.fmax(closeness, 0).sum(dtype=np.float64) + np.fmin(closeness, 0).sum(dtype=np.float64)
        usual = min(float(total) / int(np.count_nonzero(has_vector)), _MOST_USUAL)
        passages = np.fmax(closeness - usual, 0)  # `fmax` passes over NaN
        passages /= max((passages * admitted).max(), _CLEAR_LEAD)
    if words:  # prose that waits for its vector is taken to be as close as its words suggest
        passages = passages + words.passages * (turn_table.corpus.is_prose & ~has_vector)
    own = turn_table.best(passages)
    by_session = _MEANING_OF_SESSION * highest(own, turn_table.source, turn_table.sources)
    turns = _MEANING * own + by_session.take(turn_table.source)
    turns[turn_table.answers] += _MEANING_OF_QUESTION * own.take(turn_table.answers - 1)
    least = _CLOSE + _CLOSER_PER_TENFOLD * math.log10(max(known / 100, 1))
    close = np.flatnonzero(admitted & (closeness >= least))
    tiny = np.interp(turn_table.corpus.size.take(close), _TINY, (_CLOSER_IF_TINY, 0))
    found = np.zeros(len(closeness), bool)
    found[close[closeness.take(close) >= least + tiny]] = True
    return Match(turns, passages, found)


def with_exchanges(turns: Floats, turn_table: TurnTable) -> Floats:
    """Return the scores with a share moved between each prompt and its reply, in sessions that did work."""
    prompts, replies = turn_table.exchanges
    moved = _EXCHANGE * (turns.take(prompts) - turns.take(replies))
    traded = turns.copy()
    traded[prompts] -= moved
    traded[replies] += moved
    return traded


def prior_factors(query: Query, index: FullText, scope: Scope) -> Floats:
    """Return a factor for each turn that says how likely it is to be wanted, however well it matches."""
    turn_table = index.turn_table
    factors = _usual_priors(turn_table, scope).copy()
    if english.may_name_a_date(query.text):
        nearness = _on_the_date(query.text, turn_table)
        if nearness is not None:
            factors *= 1 + _ON_THE_DATE * nearness
    if english.WHAT_THE_USER_SAID.search(query.text):
        factors *= 1 + np.float32(_SAID_BY_THE_USER - 1) * turn_table.is_user
    elif english.ABOUT_THE_USER.search(query.text):
        factors *= 1 + np.float32(_BY_THE_USER - 1) * turn_table.is_user
    if english.ASKS_WHEN.search(query.text):
        rows, _ = _postings(Concept(english.TIME_TERMS), index)
        tells_a_time = np.zeros(len(index.corpus), bool)
        tells_a_time[rows] = True
        factors[turn_table.any(tells_a_time & index.corpus.is_prose)] *= _TELLS_A_TIME
    return factors


@lru_cache(maxsize=1)
def _usual_priors(turn_table: TurnTable, scope: Scope) -> Floats:
    """Return the factors that don't depend on the query."""
    size = np.clip(turn_table.prose_size, 20, 20 * _USUAL_SIZE[1]).astype(np.float32)
    # Only turns of sessions, which are numbered from 1, lose by being short.
    too_short = np.maximum(_USUAL_SIZE[0] / size * (turn_table.number > 0), 1)
    too_long = np.maximum(size / _USUAL_SIZE[1], 1)
    factors: Floats = np.maximum(too_long, too_short) ** -_SIZE_POWER
    work = np.flatnonzero(turn_table.is_work & (too_long > 1))
    pasted = (np.clip(size.take(work), *_PASTED) / _PASTED[0]) ** -_PASTED_POWER
    factors[work] = too_long.take(work) ** -_SIZE_POWER_OF_WORK * np.where(turn_table.is_user.take(work), pasted, 1)
    factors[turn_table.is_memory] *= _MEMORY
    factors[scope.is_current] *= _CURRENT_PROJECT
    factors[scope.is_superseded] *= _SUPERSEDED
    return factors


def _postings(concept: Concept, index: FullText) -> tuple[Ints, Floats]:
    """Return the rows that hold any spelling of a concept, and the total count in each."""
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
    """Return the BM25 scores of a term that occurs in `holding` of `total` documents."""
    rarity = math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
    return weight * rarity * (K1 + 1) * counts / (counts + damping)


def _on_the_date(text: str, turn_table: TurnTable) -> Floats | None:
    """Return how near each turn is to a date that the text names, or None if it names none.

    A turn on the date gets 1. One in the week after gets a little, since the event is still talked about then.
    """
    at, nearness = turn_table.at, None
    for first, last in dates.mentioned(text, turn_table.years[-50:]):
        if nearness is None:
            nearness = np.zeros(len(at), np.float32)
        rows = np.flatnonzero((at >= int(first.timestamp())) & (at <= int(last.timestamp()) + _WEEK))
        nearness[rows] = np.maximum(nearness[rows], np.where(at[rows] <= last.timestamp(), 1, 0.25))
    return nearness
