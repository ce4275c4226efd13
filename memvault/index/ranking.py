"""Scores every turn against a query: how well it matches, times how likely such a turn is to be the one wanted.

The weights are in units of the best passage's BM25 score, so they mean the same in a vault of any size.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from memvault import dates
from memvault.index import english
from memvault.index.corpus import Floats, Ints, Mask
from memvault.index.fulltext import FullText
from memvault.index.query import Concept, Query
from memvault.index.timeline import Timeline, highest

_K1, _B = 1.2, 0.75
_TOOL_OUTPUT = 0.5

# Added to a turn's own match.
_FROM_QUESTION = 0.9  # an answer seldom repeats the words of its question
_COVERAGE = 1.0
_NEARBY = 0.6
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


@dataclass(frozen=True)
class Scope:
    admitted: Mask  # the passages that pass the filters
    is_current: Mask  # the turns of the project at hand
    is_superseded: Mask  # the turns of notes that another has replaced


@dataclass(frozen=True)
class Match:
    """What one kind of evidence says."""

    turns: Floats
    passages: Floats  # the best is 1
    found: Mask  # the passages that may be hits


def by_words(query: Query, index: FullText, admitted: Mask) -> Match:
    corpus, timeline = index.corpus, index.timeline
    lengths = np.maximum(index.lengths, 0)
    mean_length = max(lengths.mean(), 1)
    session_lengths = _sums(lengths.astype(float), timeline.source_of_passage, timeline.sources)
    sessions = max(int(np.count_nonzero(session_lengths)), 1)
    session_lengths /= max(session_lengths.sum() / sessions, 1)
    passages, covered = np.zeros((2, len(corpus)), np.float32)
    in_context = np.zeros(len(timeline), np.float32)
    by_session = np.zeros(timeline.sources)
    found = np.zeros(len(corpus), bool)
    for concept in query.concepts:
        rows, counts = _postings(concept, index)
        weights = concept.weight * np.where(corpus.is_prose[rows], 1, _TOOL_OUTPUT)
        scores = weights * _bm25(counts, lengths[rows] / mean_length, len(rows), len(corpus))
        passages[rows] += scores
        covered[rows] += weights
        found[rows] |= not concept.is_optional
        in_context += _in_context(timeline.best(scores, rows), timeline)
        totals = _sums(counts * weights / concept.weight, timeline.source_of_passage[rows], timeline.sources)
        by_session += concept.weight * _bm25(totals, session_lengths, int(np.count_nonzero(totals)), sessions)
    found &= admitted
    if not found.any():
        return Match(np.zeros(len(timeline)), np.zeros(len(corpus)), found)
    best = passages[found].max()
    by_session /= by_session[timeline.source_of_passage[found]].max()
    coverage = timeline.best(covered) / sum(concept.weight for concept in query.concepts)
    turns = in_context / best + _COVERAGE * coverage + _SESSION * by_session[timeline.source]
    return Match(turns, passages / best * found, found)


def by_meaning(closeness: Floats, timeline: Timeline, admitted: Mask, words: Match | None) -> Match:
    """`closeness` is NaN for a passage with no vector."""
    has_vector = ~np.isnan(closeness)
    known = closeness[has_vector & admitted]
    passages = np.zeros(len(closeness), np.float32)
    if len(known):
        # When nothing is close, the least distant passage must not count as a perfect match.
        usual = min(float(closeness[has_vector].mean(dtype=np.float64)), _MOST_USUAL)
        passages = np.where(has_vector, np.maximum(closeness - usual, 0) / max(known.max() - usual, _CLEAR_LEAD), 0)
    if words:  # prose that waits for its vector is taken to be as close as its words suggest
        passages = np.where(timeline.corpus.is_prose & ~has_vector, words.passages, passages)
    own = timeline.best(passages)
    turns = (
        _MEANING * own
        + _MEANING_OF_QUESTION * timeline.before(own * timeline.asks)
        + _MEANING_OF_SESSION * highest(own, timeline.source, timeline.sources)[timeline.source]
    )
    least = _CLOSE + _CLOSER_PER_TENFOLD * np.log10(max(len(known) / 100, 1))
    return Match(turns, passages, admitted & (closeness >= least))


def priors(query: Query, index: FullText, scope: Scope) -> Floats:
    timeline = index.timeline
    is_note = timeline.number == 0
    size = np.clip(timeline.prose_size, 20, 20 * _USUAL_SIZE[1])
    unusual = np.maximum(size / _USUAL_SIZE[1], np.where(is_note, 1, np.maximum(_USUAL_SIZE[0] / size, 1)))
    factors: Floats = unusual**-_SIZE_POWER * (1 + _ON_THE_DATE * _on_the_date(query.text, timeline.at))
    factors[timeline.is_memory] *= _MEMORY
    factors[scope.is_current] *= _CURRENT_PROJECT
    factors[scope.is_superseded] *= _SUPERSEDED
    if english.ABOUT_THE_USER.search(query.text):
        factors[timeline.is_user] *= _BY_THE_USER
    if english.ASKS_WHEN.search(query.text):
        tells = np.zeros(len(index.corpus), bool)
        tells[_postings(Concept(english.TIME_TERMS), index)[0]] = True
        factors[timeline.any(tells & index.corpus.is_prose)] *= _TELLS_A_TIME
    return factors


def _postings(concept: Concept, index: FullText) -> tuple[Ints, Floats]:
    postings = [index.postings(term) for term in concept.spellings]
    if len(postings) == 1:
        return postings[0]
    rows, places = np.unique(np.concatenate([rows for rows, _ in postings]), return_inverse=True)
    return rows, _sums(np.concatenate([counts for _, counts in postings]), places, len(rows))


def _sums(values: Floats, groups: Ints, size: int) -> Floats:
    return np.asarray(np.bincount(groups, values, size), dtype=np.float64)


def _bm25(counts: Floats, relative_lengths: Floats, holding: int, total: int) -> Floats:
    rarity = np.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
    scores: Floats = rarity * counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_lengths))
    return scores


def _in_context(own: Floats, timeline: Timeline) -> Floats:
    """One word's worth to each turn. Neighbours supply a word that the turn lacks; repeating it adds nothing."""
    nearby = own
    for step in (1, 2):
        nearby = np.maximum(nearby, np.maximum(timeline.before(own, step), timeline.after(own, step)))
    worth: Floats = np.maximum(own, _FROM_QUESTION * timeline.before(own * timeline.asks)) + _NEARBY * nearby
    return worth


def _on_the_date(text: str, at: Ints) -> Floats:
    """1 within a date that the text names, and a little in the week after, when it is still talked about."""
    years = range(datetime.fromtimestamp(at.min(), UTC).year, datetime.fromtimestamp(at.max(), UTC).year + 1)
    nearness = np.zeros(len(at))
    for first, last in dates.mentioned(text, years[-50:]):
        start, end = first.timestamp(), last.timestamp()
        nearness = np.maximum(nearness, (at >= start) * np.where(at <= end, 1, 0.25 * (at <= end + _WEEK)))
    return nearness
