"""Compares two statements word by word: do they give one thing two values, say the same, or speak of two things?"""

import re
from itertools import groupby, pairwise

from memvault.core.memory.side import Closeness, Side
from memvault.core.memory.statement import ARTICLES, Statement, Word
from memvault.core.notes.text_similarity import terms

_PARAPHRASES = 0.75  # how close two meanings must be; chosen on the tuning pairs of docs/benchmarks.md
_MOST_UNMATCHED = 4  # words; a text with more says something of its own
# These hold of many things at once: to support one language doesn't end the support of another.
_OF_MANY = terms("support accept like love enjoy learn know speak need require include allow avoid")
_OPPOSITES = [
    set(group.split())
    for group in (
        "before after during",
        "over above under",
        "on off",
        "up down",
        "in out",
        "< > <= >= == !=",
        "all some",
        "can may must",
        "and or",
        "more less fewer",
        "most least",
    )
]
_EXCEPTIONS = {"without", "except", "until"}
_MEASURES = ("time", "size", "clock", "share")


class Contrast:
    """An older and a newer statement. Without `closeness`, only their words are compared."""

    def __init__(self, old: Statement, new: Statement, closeness: Closeness | None = None) -> None:
        self._old, self._new, self._closeness = old, new, closeness
        self._gone, self._come = Side(old, new, closeness), Side(new, old, closeness)
        self._sides = self._gone, self._come
        self._shared = [word for word in old.content if word not in self._gone.lone]

    def is_replacement(self) -> bool:
        """Return True if the newer is the older statement denied, or with one value exchanged.

        Words can't tell more than that: looser rules are wrong about one pair in four.
        """
        gone, come = self._sides
        if not self._shared or self._new.adds or self._is_of_two_things():
            return False
        if self._is_reversed():
            return not (gone.lone or come.lone or self._old.rejected or self._new.rejected)
        if self._old.denies or self._old.ends or self._holds_of_many():
            return False
        if any(self._are_comparable(old, new) for old in gone.numbers for new in come.numbers):
            return not (gone.names or come.names) and len(gone.plain + come.plain) <= 1
        is_one_name = all(side.places == 1 and set(side.lone) == set(side.names) for side in self._sides)
        return is_one_name and bool({word.sort for word in gone.names} & {word.sort for word in come.names})

    def is_repetition(self, threshold: float) -> bool:
        """Return True if both say the same. `threshold` is the share of words in common that is enough."""
        old, new, (gone, come) = self._old, self._new, self._sides
        if not self._shared or self._may_differ() or self._is_of_two_things():
            return False
        if not (gone.lone and come.lone) and 2 * len(self._shared) >= threshold * (len(old.content) + len(new.content)):
            return True
        if max(len(side.plain) for side in self._sides) > _MOST_UNMATCHED:
            return False
        doubts = min(*(len(side.nouns + side.verbs) for side in self._sides), 2) + bool(gone.values or come.values)
        return self._is_close(_PARAPHRASES + 0.1 * doubts)

    def may_hide_a_change(self) -> bool:
        """Return True if they differ in a value or only in the last word, which a model may take for a rewording."""
        return self._has_two_values() or all(
            side.lone and side.lone == side.statement.content[-1:] for side in self._sides
        )

    def _differs_plainly(self) -> bool:
        """Return True for a difference that vectors hardly show: a number, a word or two, or their order."""
        gone, come = self._sides
        return bool(
            (self._new.changes and not self._old.changes and gone.lone + come.lone)
            or (gone.numbers and come.numbers)
            or self._has_one_other_place()
            or self._is_reordered()
            or self._has_opposites()
        )

    def _has_two_values(self) -> bool:
        """Return True if each has a value of its own, or one has a name and the other ends with a word instead."""
        old, new = (set(re.findall(r"`[^`]+`", each.text)) for each in (self._old, self._new))
        if old - new and new - old:
            return True
        return bool(self._gone.values and self._come.values) or any(
            one.ending and other.names and one.ending[-1] in one.nouns
            for one, other in (self._sides, self._sides[::-1])
        )

    def _may_differ(self) -> bool:
        """Return True at any sign that the two disagree, however alike they are otherwise."""
        old, new, (gone, come) = self._old, self._new, self._sides
        has_other_ends = gone.ending and come.ending and old.subject and not (gone.subject or come.subject)
        return bool(
            self._differs_plainly()
            or self._is_reversed()
            or new.adds != old.adds
            or any(word.role == "number" or word.sort == "date" for word in gone.values + come.values)
            or self._has_two_values()
            or (has_other_ends and new.subject)
            or (all(side.said for side in self._sides) and not any(word.is_value for word in self._shared))
            or self._rejects_the_old()
        )

    def _is_reversed(self) -> bool:
        return (self._old.denies or self._old.ends) != (self._new.denies or self._new.ends)

    def _is_of_two_things(self) -> bool:
        """Return True if the subjects differ, or the statements differ in more than a value."""
        gone, come = self._sides
        is_parallel = len(self._old.subject) == len(self._new.subject)
        if gone.subject and come.subject and (is_parallel or (gone.nouns and come.nouns)):
            return True
        narrowed = gone.narrowed & come.narrowed
        if narrowed and (gone.values or come.values or narrowed & {word.key for word in self._old.subject}):
            return True
        return min(gone.places, come.places) > 1

    def _are_comparable(self, old: Word, new: Word) -> bool:
        if old.sort == new.sort or old.sort in _MEASURES or new.sort in _MEASURES:
            return old.sort == new.sort
        is_counted = any(word.sort.removeprefix("of ") in self._old.keys & self._new.keys for word in (old, new))
        return is_counted or not (old.sort and new.sort)

    def _rejects_the_old(self) -> bool:
        """Return True if the newer rejects what the older says, as `B, not A` does after `A`."""
        rejected = self._new.rejected
        return (
            bool(rejected and self._come.lone)
            and all(map(self._old.has, rejected))
            and not self._gone.settings & self._come.settings
        )

    def _has_one_other_place(self) -> bool:
        """Return True for the same sentence with a word or two exchanged. A paraphrase seldom keeps so much."""
        return all(side.lone and len(side.lone) <= 2 for side in self._sides) and self._frame_is_same()

    def _frame_is_same(self) -> bool:
        frames = [
            [
                key
                for key, _ in groupby(
                    "" if word in side.lone else word.key for word in side.statement.words if word.key not in ARTICLES
                )
            ]
            for side in self._sides
        ]
        return frames[0] == frames[1]

    def _is_reordered(self) -> bool:
        old, new = ([word.key for word in each.words] for each in (self._old, self._new))
        return old != new and sorted(old) == sorted(new)

    def _has_opposites(self) -> bool:
        """Return True if they differ in a small word or a sign that turns the sense, which vectors hardly show."""
        old, new = (set(re.findall(r"\w+|[<>=!]=|[<>]", each.text.lower())) for each in (self._old, self._new))
        is_opposed = any((old - new) & group and (new - old) & group for group in _OPPOSITES)
        return is_opposed or bool((old ^ new) & _EXCEPTIONS)

    def _holds_of_many(self) -> bool:
        words = self._old.words + self._new.words
        verbs = (word for word in words if word.role in ("verb", "glue") or word.text.endswith("ing"))
        return any(terms(word.text) & _OF_MANY or word.key == "can" for word in verbs) or any(
            word.key in ("has", "have") and after.key != "been" and not after.text.endswith("ed")
            for word, after in pairwise(words)
        )

    def _is_close(self, least: float) -> bool:
        """Return True if the meanings are known to be at least this close."""
        return self._closeness is not None and self._closeness(self._old.text, self._new.text) >= least
