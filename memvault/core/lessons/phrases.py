"""Reduces a typed clause to the phrases by which it is compared with others.

A phrase is two words that stand close together, or the one thing that a clause says to use or to avoid. Each word has
a sign, so that "use npm" is the contrary of "not npm".
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from memvault.core.lessons.lesson import Lesson, Sighting
from memvault.core.notes.text_similarity import terms
from memvault.index.evidence.directions import PROCESS, VERBS, is_lasting
from memvault.text import word_set

Phrase = frozenset[tuple[str, bool]]  # stems, each with whether it is wanted

SHORT = 5  # words that carry meaning
_NEAR = 3  # words
_WORD = re.compile(r"`[^`\s]+`|[\w+#./]*[\w+#](?:(?<!\w{3})-[\w-]+)?|[,;]")
# "I will merge" says not to, and so does "leave the trailer out".
_NOT_THE_AGENT = re.compile(r"^(?:i will|ill|let me) |\bmy manual |^leave (?=.*\b(?:out|alone|to me)\b)")
_NEGATING = word_set(
    """dont not no never stop quit avoid without instead rather shouldnt mustnt nicht nie kein keine nunca jamais pas
    não не"""
)
_EXCEPTING = word_set("without unless until before")
_CHOOSING = word_set(
    "use using prefer with switch switched stick only always usa utilise utiliza benutze verwende nutze"
)
_EMPTY = _CHOOSING | word_set(
    """please pls make sure ensure remember keep follow want need thing things stuff now ever like really actually also
    get let lets ill im youre thats u yourself myself going forward future anymore longer time every just ok yes"""
)
# Two of these together could be any task or go-ahead.
WEAK = terms(
    """give fix implement option approach second third check look change code file project repo new one first all next
    last push merge pr pull request continue proceed go ahead done issue error same way good still see try current
    remove back onto up work works right fail"""
) | terms(" ".join(VERBS - PROCESS))
_GO_AHEAD = terms("commit push merge pr open create change ship deploy release main master origin remote direct")
COMMON = (WEAK | _GO_AHEAD | terms(" ".join(PROCESS))) - terms("rebase squash draft docstring tdd worktree screenshot")


@dataclass(eq=False)
class Clause:
    text: str
    force: str
    project: str
    sighting: Sighting
    order: int
    words: Phrase
    phrases: frozenset[Phrase]

    @property
    def is_stated(self) -> bool:
        return self.force in ("rule", "routine")


def says(line: str, lesson: Lesson) -> bool:
    """Return True if a line of a rule file or a memory gives an instruction, and not its contrary."""
    for sentence in re.split(r"(?<=[.!?;:])\s+", line):
        words, phrases = analysed(sentence, True)
        is_rule = len(words) <= 2 * SHORT
        known = {
            *map(key_of, phrases),
            *(key_of(frozenset([word])) for word in words if is_rule and _is_told(sentence)),
        }
        if any(key == lesson.keys[0] or _is_distinct(key) for key in known.intersection(lesson.keys)):
            return True
    return False


def _is_distinct(key: str) -> bool:
    return any(word[1:] not in COMMON for word in key.split())


def _is_told(sentence: str) -> bool:
    return not (_CHOOSING | _NEGATING).isdisjoint(_WORD.findall(sentence.lower().replace("'", "")))


@lru_cache(maxsize=20_000)
def analysed(text: str, is_rule: bool) -> tuple[Phrase, frozenset[Phrase]]:
    """Return a clause's signed words, and its phrases."""
    signed: list[tuple[str, bool]] = []
    chosen: list[tuple[str, bool]] = []
    is_wanted, is_chosen, has_exception = True, False, False
    for word in _WORD.findall(_NOT_THE_AGENT.sub("not ", text.lower().replace("'", "").replace("’", ""))):
        if word in _EXCEPTING and not is_wanted:  # "don't push without asking" is "ask before pushing"
            is_wanted, has_exception = True, True
        elif word in _NEGATING or word in ",;":
            is_wanted, is_chosen = word in ",;", word not in ",;"
            chosen += signed[-1:] if word in ("not", "instead", "rather") else []
        elif word in _EMPTY:
            is_chosen = is_chosen or word in _CHOOSING
        elif stems := [(stem, is_wanted) for stem in _stems(word)]:
            signed += stems
            chosen += stems if is_chosen else []
            is_chosen = is_chosen and stems[0][0] in WEAK
    paired = [(stem, True) for stem, _ in signed] if has_exception else signed
    pairs = (
        frozenset((one, two)) for (at, one), (to, two) in combinations(enumerate(paired[:24]), 2) if to - at <= _NEAR
    )
    phrases = {pair for pair in pairs if len({stem for stem, _ in pair}) == 2 and _is_telling(pair)}
    if not is_rule:
        phrases = {pair for pair in phrases if not _is_request({stem for stem, _ in pair})}
    if len(signed) <= SHORT + 2 * is_rule or is_lasting(text):
        # A word that any work has, such as "tests", stands alone only if a rule forbids it or has little else to say.
        is_bare = is_rule and len([stem for stem, _ in signed if stem not in WEAK]) <= 1
        alone = [(stem, sign) for stem, sign in signed if stem not in COMMON or is_bare or (is_rule and not sign)]
        alone += [each for each in chosen if is_rule or each[1]] + [(stem, True) for stem, _ in alone if has_exception]
        is_only = len(signed) == 1
        phrases |= {frozenset([each]) for each in alone if each[0] not in WEAK or is_only or each in chosen[:1]}
        phrases = set(filter(_is_telling, phrases))
    return frozenset(signed), frozenset(phrases)


def _stems(word: str) -> list[str]:
    if "/" in word.strip("/`"):
        return [word.strip("`")]  # a path is one thing
    return sorted(terms(word.removesuffix(".md"))) or ([word.strip("`")] if word[0] == "`" else [])


def _is_request(stems: set[str]) -> bool:
    """Return True for words such as "run the tests" and "review the PR", which ask for something now."""
    return stems <= COMMON and bool(stems & {"run", "give", "pr", "commit", "push", "main", "master"})


def _is_telling(phrase: Phrase) -> bool:
    stems = {stem for stem, _ in phrase}
    if all(stem in WEAK or stem.isdecimal() for stem in stems) and any(map(str.isdecimal, stems)):
        return False  # it picks one of the agent's options
    if not any(is_wanted for _, is_wanted in phrase):
        return bool(stems - (WEAK - _GO_AHEAD))
    return bool(stems - WEAK - _GO_AHEAD) or (len(stems) == 2 and not stems & WEAK)


def sessions_in(clauses: list[Clause]) -> int:
    return len({clause.sighting.note_id for clause in clauses})


def likeness(one: Clause, two: Clause) -> float:
    return 2 * len(one.words & two.words) / max(len(one.words) + len(two.words), 1)


def flipped(phrase: Phrase) -> Phrase:
    return frozenset((stem, not is_wanted) for stem, is_wanted in phrase)


def key_of(phrase: Phrase) -> str:
    return " ".join(f"{'+' if is_wanted else '-'}{stem}" for stem, is_wanted in sorted(phrase))
