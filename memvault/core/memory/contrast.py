"""Compares two statements word by word: do they give one thing two values, say the same, or speak of two things?"""

import re
from itertools import groupby, pairwise

from memvault.core.memory.side import Closeness, Side
from memvault.core.memory.statement import ARTICLES, Statement, Word
from memvault.core.notes.text_similarity import terms

# How close two meanings must be. These and the figures below were chosen on the tuning pairs of docs/benchmarks.md.
_PARAPHRASES = 0.65
_SAME_MATTER = 0.45
_ONE_TOPIC = 0.62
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
_STEPS = terms("upgraded downgraded bumped raised lowered increased decreased reduced")  # these change a number


class Contrast:
    """An older and a newer statement. Without `closeness`, only their words are compared."""

    def __init__(self, old: Statement, new: Statement, closeness: Closeness | None = None) -> None:
        self._old, self._new, self._closeness = old, new, closeness
        self._gone, self._come = Side(old, new, closeness), Side(new, old, closeness)
        self._sides = self._gone, self._come
        self._shared = [word for word in old.content if word not in self._gone.lone]

    def is_replacement(self) -> bool:
        """Return True if the newer statement denies the older, or gives the same thing another value."""
        if self._new.adds or self.is_of_two_things():
            return False
        if not self._shared:
            return self._has_other_name_in_other_words()
        if self._is_reversed():
            return self._is_same_claim()
        if self._old.denies or self._old.ends:
            return self._has_other_number() and not (self._gone.plain or self._come.plain)
        return (
            self._has_other_number()
            or self._has_other_name()
            or self._has_other_word()
            or self._is_turned_round()
            or self._rejects_the_old()
        )

    def is_repetition(self, threshold: float) -> bool:
        """Return True if both say the same. `threshold` is the share of words in common that is enough."""
        old, new, (gone, come) = self._old, self._new, self._sides
        if not self._shared or self._may_differ() or self.is_of_two_things():
            return False
        if not (gone.lone and come.lone) and 2 * len(self._shared) >= threshold * (len(old.content) + len(new.content)):
            return True
        if max(len(side.plain) for side in self._sides) > _MOST_UNMATCHED:
            return False
        doubts = min(*(len(side.nouns + side.verbs) for side in self._sides), 2) + bool(gone.values or come.values)
        return self._is_close(_PARAPHRASES + 0.1 * doubts)

    def allows_replacement(self) -> bool:
        """Return False if the two could both hold, whatever their words mean."""
        is_addition = self._new.adds or self._holds_of_many() or (self._old.denies and self._new.denies)
        return bool(self._shared) and not is_addition and not self.is_of_two_things()

    def differs_plainly(self) -> bool:
        """Return True for a difference that a model may overlook: a number, a word or two, or their order."""
        gone, come = self._sides
        return bool(
            (self._new.changes and not self._old.changes and gone.lone + come.lone)
            or (gone.numbers and come.numbers)
            or self._has_one_other_place()
            or self._is_reordered()
            or self._has_opposites()
        )

    def has_two_values(self) -> bool:
        """Return True if each has a value of its own, or one has a name and the other ends with a word instead."""
        return bool(self._gone.values and self._come.values) or any(
            one.ending and other.names and one.ending[-1] in one.nouns
            for one, other in (self._sides, self._sides[::-1])
        )

    def _may_differ(self) -> bool:
        """Return True at any sign that the two disagree, however alike they are otherwise."""
        old, new, (gone, come) = self._old, self._new, self._sides
        has_other_ends = gone.ending and come.ending and old.subject and not (gone.subject or come.subject)
        return bool(
            self.differs_plainly()
            or self._is_reversed()
            or new.adds != old.adds
            or any(word.role == "number" or word.sort == "date" for word in gone.values + come.values)
            or self.has_two_values()
            or (has_other_ends and new.subject)
            or (all(side.said for side in self._sides) and not any(word.is_value for word in self._shared))
            or self._rejects_the_old()
        )

    def _is_reversed(self) -> bool:
        return (self._old.denies or self._old.ends) != (self._new.denies or self._new.ends)

    def is_of_two_things(self) -> bool:
        """Return True if the subjects differ, or the statements differ in more than a value."""
        gone, come = self._sides
        is_parallel = len(self._old.subject) == len(self._new.subject)
        if gone.subject and come.subject and (is_parallel or (gone.nouns and come.nouns)):
            return True
        narrowed = gone.narrowed & come.narrowed
        if narrowed and (gone.values or come.values or narrowed & {word.key for word in self._old.subject}):
            return True
        return min(gone.places, come.places) > 1

    def _is_same_claim(self) -> bool:
        """Return True if what one of them denies is what the other claims."""
        gone, come = self._sides
        is_new_denial = self._new.denies or self._new.ends
        denial, claim = (come, gone) if is_new_denial else (gone, come)
        if gone.settings & come.settings or (gone.numbers and come.numbers):
            return False
        if len(claim.plain) > len(self._shared) + 2:  # it says much else, which may well stand
            return False
        if claim.statement.changes and (is_new_denial or come.values):
            return False
        if not is_new_denial and self._old.ends and come.nouns:
            return False
        if denied := denial.nouns + [word for word in denial.values if word.sort != "date"]:
            return len(self._shared) >= 2 * len(denied) and self._is_close(0.7)
        return len(denial.verbs) <= 1 and (len(self._shared) > 1 or denial.statement.ends or not claim.lone)

    def _has_other_number(self) -> bool:
        gone, come = self._sides
        if any(word.key in ("support", "accept") for word in self._shared) and not self._new.changes:
            return False  # of several versions at once
        if not any(self._are_comparable(old, new) for old in gone.numbers for new in come.numbers):
            return False
        names = [[word for word in side.names if word.sort != "date"] for side in self._sides]
        if all(names) or (any(names) and not self._is_close(0.8)):
            return False
        if gone.versioned & come.versioned and len(gone.plain + come.plain) <= 1:
            return True
        is_narrowed = any(side.narrowed & {word.key for word in side.statement.subject} for side in self._sides)
        if is_narrowed and not self._new.changes and not self._is_close(0.8):
            return False
        if (gone.nouns and come.nouns) or (gone.verbs and come.verbs):
            return self._is_close(0.75)
        return len(self._shared) > len(gone.nouns + come.nouns) or self._is_close(0.65)

    def _are_comparable(self, old: Word, new: Word) -> bool:
        if old.sort == new.sort or old.sort in _MEASURES or new.sort in _MEASURES:
            return old.sort == new.sort
        is_counted = any(word.sort.removeprefix("of ") in self._old.keys & self._new.keys for word in (old, new))
        return is_counted or not (old.sort and new.sort)

    def _has_other_name(self) -> bool:
        gone, come = self._sides
        if not (gone.names or come.names) or self._holds_of_many() or terms(self._new.text) & _STEPS:
            return False
        if (gone.verbs and come.verbs) or (
            gone.verbs + come.verbs and not self._new.changes and not self._is_close(0.6)
        ):
            return False
        if not self._is_of_one_topic():
            return False
        if not (gone.names and come.names):  # the other may be written in lower case
            named, other = (gone, come) if gone.names else (come, gone)
            is_one_word = (
                len(other.ending) == 1 and other.ending[0].role == "noun" and set(other.nouns) <= {*other.ending}
            )
            return is_one_word and not (other.values or named.nouns or gone.verbs or come.verbs)
        if not {word.sort for word in gone.names} & {word.sort for word in come.names} or (gone.nouns and come.nouns):
            return False
        if (
            come.subject
            and self._old.subject
            and not (gone.actor or self._is_close(0.8) or not come.nouns or self._new.subject[-1] not in come.lone)
        ):
            return False
        if len(gone.nouns + come.nouns) > 1 + self._is_close(_SAME_MATTER):
            return False
        return any(word.role != "verb" for word in self._shared) or not (gone.plain or come.plain)

    def _is_of_one_topic(self) -> bool:
        """Return False if, apart from their values, the two have little in common."""
        if self._closeness is None:
            return (
                len(self._shared) > 1 or self._new.changes or not any(side.nouns and side.names for side in self._sides)
            )
        topics = [
            " ".join(
                word.text
                for word in side.statement.content
                if word not in side.lone or (word in side.plain and (side.names or word not in side.ending))
            )
            for side in self._sides
        ]
        return self._closeness(*topics) >= _ONE_TOPIC

    def _has_other_name_in_other_words(self) -> bool:
        """Return True for two names in statements that are otherwise made of synonyms."""
        is_named = all(side.names and len(side.lone) > len(side.values) for side in self._sides)
        is_plain = not (self._is_reversed() or self._old.denies or self._holds_of_many())
        return (
            is_named and is_plain and not any(side.nouns or side.verbs for side in self._sides) and self._is_close(0.3)
        )

    def _has_other_word(self) -> bool:
        """Return True if the two differ in one place, which says what their subject is or does."""
        gone, come = self._sides
        if not (gone.lone and come.lone) or gone.subject or come.subject or self._holds_of_many():
            return False
        if gone.names or come.names or come.numbers or gone.verbs or come.verbs:
            return False
        ends_differ = all(side.ending and set(side.nouns) <= set(side.ending) for side in self._sides)
        if ends_differ and self._new.changes:
            return max(len(gone.ending), len(come.ending)) == 1 or self._is_close(0.7)
        if gone.narrowed & come.narrowed:
            return self._has_one_other_place() and self._is_close(0.8)
        is_state = all(
            each.subject and each.words[each.verb_at].key in ("is", "are") for each in (self._old, self._new)
        )
        is_same_frame = self._has_one_other_place() and not gone.settings & come.settings
        return ((ends_differ and is_state) or is_same_frame) and self._is_close(0.65 if is_state else 0.7)

    def _rejects_the_old(self) -> bool:
        """Return True for `B, not A` after `A`."""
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

    def _is_turned_round(self) -> bool:
        """Return True for the same sentence with two things in each other's place: `A to B` and `B to A`."""
        is_ranking = any(word.key in ("to", "than", "over", "before", "after") for word in self._old.words)
        return is_ranking and self._old.words[:1] == self._new.words[:1] and self._is_reordered()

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
