"""Reads a query into weighted terms. Nothing that a user types is a syntax error."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from memvault.index import analyzer
from memvault.index.fulltext import FullText

MAX_WORDS = 200

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be been before being both but by can could did do does
        doing dont didnt doesnt during each for from had has have having he her here hers him his how i if in into is it
        its just me more most my no nor not of on or other our ours she should so some such than that the their theirs
        them then there these they this those through to too until us very was we were what when where which while who
        whom whose why will with would you your yours""",
    )
)
_PHRASE = re.compile(r'["“”]([^"“”]+)["“”]')
_EXPANSIONS = 20
_GUESS_WEIGHT = 0.7


@dataclass(frozen=True)
class Concept:
    """One thing that the query asks for. A passage scores by the best of its spellings."""

    spellings: tuple[str, ...]  # empty if the vault has nothing like it
    weight: float = 1.0
    is_optional: bool = False  # a bonus, and no reason to count a passage as a match


@dataclass(frozen=True)
class Query:
    concepts: list[Concept]
    phrases: list[str]

    @property
    def terms(self) -> set[str]:
        return {term for concept in self.concepts for term in concept.spellings}


def parse(text: str, index: FullText) -> Query:
    words = analyzer.words(text)[:MAX_WORDS]
    # In `NOT NULL` the capitals say that the small word is meant.
    telling = [word for word in words if _bare(word) not in STOP_WORDS or (word.isupper() and len(word) > 1)]
    starred = set(re.findall(r"(\w+)\*(?!\S)", text))
    concepts = [concept for word in telling or words for concept in _concepts(word, word in starred, index)]
    phrases = [phrase for found in _PHRASE.findall(text) if (phrase := phrase_form(found)).strip()]
    return Query(list(dict.fromkeys(concepts)), phrases)


def phrase_form(text: str) -> str:
    """Text as phrases are compared: words alone, without case or accents."""
    spaced = re.sub(r"[\W_]+", " ", analyzer.fold(text)).strip()
    return spaced if analyzer.is_cjk(spaced) else f" {spaced} "


def _bare(word: str) -> str:
    return re.sub(r"['’](?:s|re|ve|ll|d|m)$|['’]", "", word.lower())


def _concepts(word: str, is_prefix: bool, index: FullText) -> Iterator[Concept]:
    terms = analyzer.terms_of(word)
    if not terms:
        return
    if analyzer.is_cjk(word):
        yield from (Concept((term,), 1 if len(term) == 2 else 0.3, len(term) < min(len(word), 2)) for term in terms)
    elif is_prefix:
        yield Concept(tuple(dict.fromkeys([terms[0], *_completions(analyzer.fold(word), index)])))
    elif len(terms) > 1:
        yield Concept(terms[:1], is_optional=not index.has(terms[0]))
        parts = [term for term in terms[1:] if term not in STOP_WORDS]
        yield from (Concept((term,), len(parts) ** -0.5) for term in parts)
    elif index.has(terms[0]):
        yield Concept(terms)
    else:
        folded = analyzer.fold(word)
        guesses = (_completions(folded, index) if len(folded) >= 4 else []) or _corrections(folded, index)
        yield Concept(tuple(guesses), _GUESS_WEIGHT)


def _completions(prefix: str, index: FullText) -> list[str]:
    # The index holds stems, and `authentica` is longer than the stem of the word that it begins.
    stems = [
        analyzer.stem(prefix + ending) for ending in ("n", "on", "ion", "tion", "ation", "g", "ng", "e", "y", "ty")
    ]
    shorter = [stem for stem in dict.fromkeys(stems) if len(prefix) > 6 and prefix.startswith(stem) and index.has(stem)]
    return index.starting_with(prefix, _EXPANSIONS) + shorter


def _corrections(word: str, index: FullText) -> list[str]:
    """Words one slip away. Short words, and the first letter, are left alone: there a slip makes another word."""
    if not 5 <= len(word) <= 40 or not word.isalpha():
        return []
    edits = set()
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        edits |= {head + letter + tail for letter in string.ascii_lowercase}
        if len(word) > 5:
            edits |= {head + letter + tail[1:] for letter in string.ascii_lowercase}
    stems = {stem for edit in edits if len(stem := analyzer.stem(edit)) >= max(len(word) - 6, 4)}
    return [stem for stem in sorted(stems) if index.has(stem)][:_EXPANSIONS]
