"""Says how likely a piece of text is to hold the answer to a query, from its words and from what kind of text it is."""

import math
from enum import Enum

from memvault.index.keyword import analyzer
from memvault.index.keyword.fulltext import FullText
from memvault.index.keyword.query import Query

_PHRASE = 8.0  # what holding a quoted phrase adds


class Style(Enum):
    """A kind of text, with its odds when it has no word of the query and what holding all the words adds.

    Both are logarithms. An answer in prose is often in other words, but a command or an output must match.
    """

    PROSE = (0.0, 3.0)
    COMMAND = (-2.5, 7.5)
    OUTPUT = (-5.0, 7.5)


class Relevance:
    """Weighs pieces of text against one query."""

    def __init__(self, query: Query, index: FullText) -> None:
        self._phrases = [_spaced(phrase) for phrase in query.phrases]
        self._concepts = []
        for concept in query.concepts:
            holding = max(len(index.postings(term)[0]) for term in concept.spellings)
            rarity = math.log(1 + (len(index.corpus) + 1) / (holding + 1))
            self._concepts.append((concept.spellings, concept.weight * math.sqrt(rarity)))
        self._total = sum(weight for _, weight in self._concepts) or 1

    def share(self, text: str) -> float:
        """Return how much of the query a text holds, from 0 to 1. A rare word counts for more."""
        terms = set(analyzer.terms(text))
        return sum(weight for spellings, weight in self._concepts if not terms.isdisjoint(spellings)) / self._total

    def odds(self, text: str, style: Style) -> float:
        """Return the logarithm of the odds that a text holds the answer. Only differences mean anything."""
        unmatched, gain = style.value
        has_phrase = bool(self._phrases) and any(phrase in _spaced(text) for phrase in self._phrases)
        return unmatched + gain * self.share(text) + _PHRASE * has_phrase


def _spaced(text: str) -> str:
    return " ".join(analyzer.terms(text))
