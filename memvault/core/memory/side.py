"""Sorts the words that one statement has and another lacks, which are called its lone words."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby, pairwise

from memvault.core.memory.statement import ARTICLES, Statement, Word
from memvault.core.notes.text_similarity import terms

Closeness = Callable[[str, str], float]  # of two texts' meanings: about 0 if they are unrelated, and 1 if the same

_SYNONYMS = 0.55  # the closeness from which one word may stand for another
# These say only that a thing has a value, so any of them may stand for another.
_LINKING = terms(
    "host store define build built write written serve send sent base locate provide power work set hold "
    "return contain allow start last limit target open generate install version"
)
_SETTINGS = ("for", "on", "in", "as", "of", "when", "before", "after", "during")


class Side:
    """What one statement says that the other doesn't."""

    def __init__(self, own: Statement, other: Statement, closeness: Closeness | None) -> None:
        self.statement = own
        self.lone = [word for word in own.content if not other.has(word)]
        self._other, self._closeness = other, closeness

    @cached_property
    def values(self) -> list[Word]:
        found = [word for word in self.lone if word.is_value and word not in self._topics]
        return found if any(word.role == "name" for word in found) else [*self.actor, *found]

    @cached_property
    def _topics(self) -> list[Word]:
        """Return the names that say what the statement is about, as in `The API has`, and so are no values."""
        words = self.statement.words[: self.statement.verb_at]
        is_one_name = all(word.is_value or word is words[0] for word in words) and not any(
            word.key in ARTICLES or word.text[-2:].istitle() for word in words
        )
        return [] if is_one_name else [word for word in words if word.role == "name"]

    @cached_property
    def names(self) -> list[Word]:
        return [word for word in self.values if word.role == "name"]

    @cached_property
    def numbers(self) -> list[Word]:
        return [word for word in self.values if word.role == "number"]

    @cached_property
    def actor(self) -> list[Word]:
        """Return the subject if it is a name that holds a place, as in `Ada owns the parser`.

        Any first word has a capital, so this is told from the words that follow.
        """
        at, words = self.statement.verb_at, self.statement.words
        subject = words[:at]
        if not subject or len(words) < at + 2 or any(word not in self.lone for word in subject):
            return []
        verb, after = words[at : at + 2]
        has_object = after.key in ("the", "our", "my", "over", "used") or (verb.role == "verb" and after.role == "noun")
        is_single = verb.text.endswith(("s", "took")) and verb.key not in ("uses", "has", "needs", "requires", "gets")
        is_name = all(word.role == "name" for word in subject[1:])
        return [word._replace(role="name") for word in subject] if has_object and is_single and is_name else []

    @cached_property
    def plain(self) -> list[Word]:
        """Return the lone words that are no values, and for which the other statement has no synonym."""
        values = [word.key for word in self.values + self.actor]
        return [word for word in self.lone if word.key not in values and not self._has_synonym(word)]

    @cached_property
    def nouns(self) -> list[Word]:
        return [word for word in self.plain if word.role != "verb" and word.key not in _LINKING]

    @cached_property
    def verbs(self) -> list[Word]:
        return [word for word in self.plain if word.role == "verb" and word.key not in _LINKING]

    @cached_property
    def said(self) -> list[Word]:
        """Return the lone words that are said of the subject. Opposites have close vectors, so synonyms count too."""
        words = self.statement.words[self.statement.verb_at :]
        return [word for word in words if word in self.lone and word.role != "verb" and word.key not in _LINKING]

    @cached_property
    def places(self) -> int:
        """Return in how many separate places it has lone values or nouns."""
        marked = {word.key for word in self.values + self.nouns}
        runs = groupby(self.statement.words, lambda word: word.key in marked)
        return sum(is_marked for is_marked, _ in runs)

    @cached_property
    def subject(self) -> list[Word]:
        return [word for word in self.statement.subject if word in self.lone and not self.actor]

    @cached_property
    def narrowed(self) -> set[str]:
        """Return the shared words that a lone word narrows, as `read` does in `read timeout`."""
        return {
            after.key
            for before, after in pairwise(self.statement.words)
            if before in self.lone
            and before.role == "noun"
            and after.role in ("noun", "name")
            and after not in self.lone
        }

    @cached_property
    def settings(self) -> set[str]:
        """Return the prepositions that lead to a lone word, as in `for staging`."""
        words = (word for word in self.statement.words if word.key not in ARTICLES)
        return {before.key for before, after in pairwise(words) if before.key in _SETTINGS and after in self.lone}

    @cached_property
    def ending(self) -> list[Word]:
        """Return the lone words that the statement ends with, where a value in lower case would stand."""
        words = [word for word in self.statement.words[self.statement.verb_at :] if word.role != "glue"]
        shared = [at for at, word in enumerate(words) if word not in self.lone or word.role == "verb"]
        return words[shared[-1] + 1 if shared else 0 :]

    def _has_synonym(self, word: Word) -> bool:
        others = (each for each in self._other.content if each.role != "number" and not self.statement.has(each))
        near = self._closeness
        return near is not None and any(near(word.text.lower(), each.text.lower()) >= _SYNONYMS for each in others)
