"""Reads a query into weighted terms, phrases and what it asks for. Nothing that a user types is a syntax error."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from memvault import dates
from memvault.index.keyword import analyzer, english
from memvault.index.keyword.fulltext import FullText

MAX_CHARACTERS = 4000
_MAX_WORDS = 200
_MAX_PHRASES = 8
_QUOTED = re.compile(r'["“”]([^"“”]+)["“”]')
_CODE = re.compile(r".[A-Z_.+#]|\d")

_GUESS_WEIGHT = 0.7
_MOST_GUESSES = 20
_MOST_CORRECTED = 6  # each costs hundreds of look-ups, and a pasted log is full of unknown words
_ENDINGS = ("n", "on", "ion", "tion", "ation", "g", "ng", "e", "y", "ty")


class Concept(NamedTuple):
    """One thing that the query asks for. A passage may hold any of its spellings."""

    spellings: tuple[str, ...]
    weight: float = 1.0
    is_optional: bool = False  # a bonus, and no reason to count a passage as a match


class Query(NamedTuple):
    text: str
    concepts: list[Concept]
    phrases: list[str]
    is_all_quoted: bool
    unknown: list[str]  # words with no match in the vault, not even a near one
    is_foreign: bool  # probably in another language: half its words or more are unknown, and none is from code
    asks_for_a_decision: bool

    @property
    def terms(self) -> set[str]:
        return {term for concept in self.concepts for term in concept.spellings}

    def share_in(self, text: str) -> float:
        """Return how much of the query a text holds, from 0 to 1."""
        terms = set(analyzer.terms(text))
        held = sum(concept.weight for concept in self.concepts if terms.intersection(concept.spellings))
        return held / (sum(concept.weight for concept in self.concepts) or 1)


def parse(text: str, index: FullText) -> Query:
    """Parse a query, keeping the terms that the index has and guessing at the words that it lacks."""
    phrases = [phrase for phrase in _QUOTED.findall(text) if analyzer.terms(phrase)][:_MAX_PHRASES]
    is_all_quoted = bool(phrases) and not analyzer.terms(_QUOTED.sub(" ", text))
    asks_for_a_decision = not is_all_quoted and english.asks_for_a_decision(text)
    # In "what did we decide yesterday about redis", only the last word is the subject.
    subject = english.DECISION_WORDS.sub(" ", text) if asks_for_a_decision else text
    in_dates = []
    if english.may_name_a_date(text):
        subject = dates.RELATIVE.sub(" ", subject)
        in_dates = analyzer.words(" ".join(match[0] for match in dates.CALENDAR.finditer(text)))
    words = [] if phrases else telling_words(subject)
    words = words or telling_words(text) or analyzer.words(text)
    starred = set(re.findall(r"(?<![\w*.-])([\w.-]+)\*(?![\w*])", analyzer.fold(text)))  # as in `auth*`
    speller = _Speller(index)
    words = list(dict.fromkeys(words))[:_MAX_WORDS]
    found = {word: list(_concepts(word, analyzer.fold(word) in starred, speller)) for word in words}
    known = [word for word, concepts in found.items() if any(not concept.is_optional for concept in concepts)]
    unknown = [word for word in found if word not in known and word not in in_dates and analyzer.terms_of(word)]
    is_mostly_unknown = len(unknown) >= max(len(known), 2)
    is_foreign = is_mostly_unknown and not any(_CODE.search(word) or analyzer.is_cjk(word) for word in known)
    concepts = list(dict.fromkeys(concept for each in found.values() for concept in each))
    return Query(text, concepts, phrases, is_all_quoted, unknown, is_foreign, asks_for_a_decision)


def telling_words(text: str) -> list[str]:
    """Return the words of a text that aren't stop words."""
    # In `NOT NULL` the capitals say that the small word is meant.
    return [
        word
        for word in analyzer.words(text)
        if analyzer.bare(word).lower() not in english.STOP_WORDS or (word.isupper() and len(word) > 1)
    ]


def _concepts(word: str, is_prefix: bool, speller: "_Speller") -> Iterator[Concept]:
    """Yield the concepts that a word stands for, leaving out those that the vault lacks."""
    terms = analyzer.terms_of(word)
    if not terms:
        return
    index, whole = speller.index, analyzer.joined(word)
    if analyzer.is_cjk(word):
        for term in filter(index.has, terms):
            is_pair = len(term) == 2
            # One character of a longer word is too common to make a match by itself.
            yield Concept((term,), weight=1 if is_pair else 0.3, is_optional=not is_pair and len(word) > 1)
    elif analyzer.VERSION.fullmatch(word):
        yield from (Concept((term,), 1 if term == terms[0] else 0.3) for term in terms if index.has(term))
    elif is_prefix:
        spellings = [*filter(index.has, terms[:1]), *_completions(whole, index)]
        if spellings:
            yield Concept(tuple(dict.fromkeys(spellings)))
    else:
        yield from _spelt(whole, 1, speller)
        parts = [part for part in analyzer.parts_of(word) if part not in english.STOP_WORDS]
        for part in parts:
            yield from _spelt(part, len(parts) ** -0.5, speller)


def _spelt(word: str, weight: float, speller: "_Speller") -> Iterator[Concept]:
    """Yield a word's concept: its forms that the vault has or, failing that, guesses at a lower weight."""
    term = analyzer.stem(word)
    if forms := tuple(filter(speller.index.has, english.FORMS.get(term, (term,)))):
        yield Concept(forms, weight)
    elif guesses := speller.guesses(word):
        yield Concept(tuple(guesses), weight * _GUESS_WEIGHT)


class _Speller:
    """Guesses what the unknown words of one query stand for: the start of a longer word, or a typo."""

    def __init__(self, index: FullText) -> None:
        self.index = index
        self._corrections_left = _MOST_CORRECTED

    def guesses(self, word: str) -> list[str]:
        """Return the indexed terms that a word may stand for. The word must be folded, but not stemmed."""
        if len(word) < 4 or word.isdecimal():
            return []
        found = _completions(word, self.index)
        if found or not word.isalpha() or not self._corrections_left:
            return found
        self._corrections_left -= 1
        return _corrections(word, self.index)


def _completions(prefix: str, index: FullText) -> list[str]:
    """Return the indexed terms of words that start with the prefix."""
    # The index holds stems, and `authentica` is longer than the stem of the word that it begins.
    stems = dict.fromkeys(analyzer.stem(prefix + ending) for ending in _ENDINGS)
    shorter = [stem for stem in stems if len(prefix) > 5 and prefix.startswith(stem) and index.has(stem)]
    return index.starting_with(prefix, _MOST_GUESSES) + shorter


def _corrections(word: str, index: FullText) -> list[str]:
    """Return the indexed terms that are one typo away from the word.

    Fewer kinds of typo are tried in a short word or at the first letter, where most would make another real word.
    """
    if not 5 <= len(word) <= 40:
        return []
    edits = {word[1] + word[0] + word[2:]}
    for cut in range(0 if len(word) > 7 else 1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}  # a letter dropped, or two swapped
        edits |= {head + letter + tail for letter in string.ascii_lowercase}  # one added
        if len(word) > 5:
            edits |= {head + letter + tail[1:] for letter in string.ascii_lowercase}  # one replaced
    stems = {stem for edit in edits if len(stem := analyzer.stem(edit)) >= max(len(word) - 6, 4)}
    return index.known(sorted(stems))[:_MOST_GUESSES]
