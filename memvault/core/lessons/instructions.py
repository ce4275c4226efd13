"""Counts what the user has asked for in several sessions, however it was worded.

Two clauses ask for the same if they share a phrase: two words that stand close together, or the one thing that they
say to use or to avoid. Each word has a sign, so that "use npm" is the contrary of "not npm".
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from memvault.core.lessons.history import History
from memvault.core.lessons.lesson import Lesson, Sighting, per_session
from memvault.core.notes.text_similarity import terms
from memvault.index.evidence.directions import PROCESS, VERBS, is_lasting
from memvault.index.evidence.steps import word_set

Phrase = frozenset[tuple[str, bool]]  # stems, each with whether it is wanted

_LEAST_SESSIONS = 3
_LONG_HISTORY = 40  # sessions
_SHORT = 5  # words that carry meaning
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
_WEAK = terms(
    """fix implement check look change code file project repo new one first all next last push merge pr pull request
    continue proceed go ahead done issue error same way good still see try current remove work works right fail
    comment"""
) | terms(" ".join(VERBS - PROCESS))
_GO_AHEAD = terms(
    "commit push merge pr open create change ship deploy release branch main master origin remote draft direct"
)
_COMMON = _WEAK | _GO_AHEAD | terms(" ".join(PROCESS))
_REVERSAL = re.compile(
    r"(?i)\b(?:from now on|going forward|switch\w*|moved?|instead|no longer|anymore|changed my mind)\b"
)


@dataclass(eq=False)
class _Clause:
    text: str
    force: str
    project: str
    sighting: Sighting
    order: int
    words: Phrase
    phrases: frozenset[Phrase]


def instructions(history: History) -> list[Lesson]:
    """Return the standing instructions in a history. In that of all projects, only those that several share."""
    clauses: list[_Clause] = []
    for file, directions in history.field("directions").items():
        for turn, at, text, force in directions:
            sighting, project = history.sighting(file, turn, at), history.notes[file].project
            clauses.append(_Clause(text, force, project, sighting, len(clauses), *_analysed(text, force == "rule")))
    clauses.sort(key=lambda clause: (clause.sighting.at, clause.order))
    for order, clause in enumerate(clauses):
        clause.order = order
    lessons: dict[str, Lesson] = {}
    is_long = _sessions(clauses) > _LONG_HISTORY
    for phrase, group in _groups(clauses):
        if not history.projects and not _is_shared(group):
            continue
        if is_long and _sessions(group) <= _LEAST_SESSIONS and not any(map(_is_emphatic, group)):
            continue  # among so many prompts, three alike may be chance
        if contrary := _contrary(phrase, group, clauses):
            # What overturned it is told instead, though it may have been said only once.
            phrase, group = contrary
        lesson = _lesson(phrase, group)
        lesson.is_global = not history.projects
        if lesson.is_global and contrary and not _is_shared(group):
            continue
        if lesson.text not in lessons or lessons[lesson.text].sessions < lesson.sessions:
            lessons[lesson.text] = lesson
    return list(lessons.values())


def says(line: str, lesson: Lesson) -> bool:
    """Return True if a line of a rule file or a memory gives an instruction, and not its contrary."""
    for sentence in re.split(r"(?<=[.!?;:])\s+", line):
        words, phrases = _analysed(sentence, True)
        is_rule = len(words) <= 2 * _SHORT
        known = {*map(_key, phrases), *(_key(frozenset([word])) for word in words if is_rule and _is_told(sentence))}
        if lesson.keys[0] in known or len(known.intersection(lesson.keys)) > 1:
            return True
    return False


def _is_told(sentence: str) -> bool:
    return not (_CHOOSING | _NEGATING).isdisjoint(_WORD.findall(sentence.lower().replace("'", "")))


@lru_cache(maxsize=20_000)
def _analysed(text: str, is_rule: bool) -> tuple[Phrase, frozenset[Phrase]]:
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
            is_chosen = is_chosen and stems[0][0] in _WEAK
    paired = [(stem, True) for stem, _ in signed] if has_exception else signed
    pairs = (
        frozenset((one, two)) for (at, one), (to, two) in combinations(enumerate(paired[:24]), 2) if to - at <= _NEAR
    )
    phrases = {pair for pair in pairs if len({stem for stem, _ in pair}) == 2 and _is_telling(pair)}
    if not is_rule:
        phrases = {pair for pair in phrases if not _is_request({stem for stem, _ in pair})}
    if len(signed) <= _SHORT or is_lasting(text):
        # A word for a step of work, such as "commit", stands alone only if the clause has no other.
        apart = [each for each in signed if each[0] not in _COMMON or len(signed) == 1]
        singles = [frozenset([each]) for each in (apart + chosen if is_rule else [c for c in chosen if c[1]])]
        singles += [frozenset([(stem, True)]) for stem, _ in apart if has_exception]
        phrases |= set(filter(_is_telling, singles))
    return frozenset(signed), frozenset(phrases)


def _stems(word: str) -> list[str]:
    if "/" in word.strip("/`"):
        return [word.strip("`")]  # a path is one thing
    return sorted(terms(word)) or ([word.strip("`")] if word[0] == "`" else [])


def _is_request(stems: set[str]) -> bool:
    """Return True for words such as "run the tests" and "review the PR", which ask for something now."""
    return stems <= _COMMON and bool(stems & {"run", "pr", "commit", "push"})


def _is_telling(phrase: Phrase) -> bool:
    stems = {stem for stem, _ in phrase}
    if not any(is_wanted for _, is_wanted in phrase):
        return bool(stems - (_WEAK - _GO_AHEAD))
    return bool(stems - _WEAK - _GO_AHEAD) or (len(stems) == 2 and not stems & _WEAK)


def _groups(clauses: list[_Clause]) -> list[tuple[Phrase, list[_Clause]]]:
    """Return the phrase and clauses of each instruction, the most repeated first. No clause is used twice."""
    having: dict[Phrase, list[_Clause]] = defaultdict(list)
    for clause in clauses:
        for phrase in clause.phrases:
            having[phrase].append(clause)
    uses = Counter(stem for clause in clauses for stem in {stem for stem, _ in clause.words})
    # A word that mostly turns up in other clauses is one of the project's subjects, and not what a rule is about.
    apt = (
        each
        for each, group in having.items()
        if len(each) > 1 or 2 * len(group) >= uses[min(each)[0]] or _is_bare(group)
    )
    candidates = [phrase for phrase in apt if len(having[phrase]) > 1 and _is_standing(having[phrase])]
    candidates.sort(key=lambda phrase: (-_sessions(having[phrase]), -len(phrase), _key(phrase)))
    groups: list[tuple[Phrase, list[_Clause]]] = []
    taken: set[_Clause] = set()
    for phrase in candidates:
        rest = [clause for clause in having[phrase] if clause not in taken]
        # Other wordings of an instruction overlap with it: "pnpm, not npm" joins "use pnpm" and "no npm".
        same = next(
            (group for _, group in groups if len(set(group) & set(having[phrase])) * 2 >= len(having[phrase])), None
        )
        if same is not None:
            rest = [clause for clause in rest if clause.force != "mention"]
            same += rest
        elif _is_standing(rest):
            groups.append((phrase, rest))
        else:
            continue
        taken.update(rest)
    return groups


def _is_bare(group: list[_Clause]) -> bool:
    """Return True if most clauses say little besides the word that they share, as in "use pnpm"."""
    return 2 * sum(clause.force == "rule" and len(clause.words) <= 2 for clause in group) > len(group)


def _is_emphatic(clause: _Clause) -> bool:
    return clause.force == "rule" and (len(clause.words) <= 3 or is_lasting(clause.text))


def _sessions(clauses: list[_Clause]) -> int:
    return len({clause.sighting.note_id for clause in clauses})


def _is_standing(group: list[_Clause]) -> bool:
    # In a long clause, two words are a small part of what is said.
    stated = [each for each in group if each.force != "mention" and _shares_much(each, group)]
    if _sessions(stated) >= 2 and _sessions(group) >= _LEAST_SESSIONS:
        return len(stated) * 2 >= len(group) or (_sessions(stated) >= 4 and len(stated) * 3 >= len(group))
    # Twice is enough for a rule that was put in nearly the same words, and meant for good.
    rules = [clause for clause in stated if clause.force == "rule"]
    return any(
        one.sighting.note_id != two.sighting.note_id
        and _likeness(one, two) >= 0.6
        and is_lasting(one.text + " " + two.text)
        for one, two in combinations(rules[:10], 2)
    )


def _shares_much(clause: _Clause, group: list[_Clause]) -> bool:
    others = (other for other in group[-30:] if other.sighting.note_id != clause.sighting.note_id)
    return len(clause.words) <= _SHORT or any(_likeness(clause, other) >= 0.5 for other in others)


def _is_shared(group: list[_Clause]) -> bool:
    """Return True if an instruction was given in several projects, and not in one with a stray echo in another."""
    by_project = defaultdict(list)
    for clause in group:
        if clause.force != "mention":
            by_project[clause.project].append(clause)
    counts = sorted(map(_sessions, by_project.values()))
    return len(counts) > 1 and (sum(counts[:-1]) > 1 or counts[-1] <= 3)


def _contrary(phrase: Phrase, group: list[_Clause], clauses: list[_Clause]) -> tuple[Phrase, list[_Clause]] | None:
    """Return the phrase and clauses of a rule that came after an instruction's last use and says otherwise."""
    if sum(clause.force == "rule" for clause in group) * 3 < len(group):
        return None  # a routine has exceptions, and they don't end it
    last = max(clause.order for clause in group if clause.force != "mention")
    quoted = _representative(group)
    opposites = {_flipped(each) for each in (phrase, *_common(group), *(p for p in quoted.phrases if len(p) == 1))}
    for clause in reversed(clauses[last + 1 :]):
        if clause.force != "rule" or clause in group or len(clause.words) > _SHORT * (1 + is_lasting(clause.text)):
            continue
        if clashing := [each for each in opposites if each in clause.phrases or _denies(clause, each)]:
            opposite = min(clashing, key=_key)
            return opposite, [each for each in clauses if opposite in each.phrases and each.order > last] or [clause]
        if _REVERSAL.search(clause.text) and not phrase <= clause.words and _replaces(clause, group):
            return min(clause.phrases, key=_key), [clause]
    return None


def _denies(clause: _Clause, opposite: Phrase) -> bool:
    return opposite <= clause.words and bool(_REVERSAL.search(clause.text) or is_lasting(clause.text))


def _replaces(clause: _Clause, group: list[_Clause]) -> bool:
    """Return True if a clause names another choice for the same purpose: "use X for dates" after "use Y for dates"."""
    stems = {stem for stem, _ in clause.words} - _WEAK
    sharing = [each for each in group if stems & {stem for stem, _ in each.words}]
    return bool(clause.phrases) and len(sharing) * 2 >= len(group)


def _flipped(phrase: Phrase) -> Phrase:
    return frozenset((stem, not is_wanted) for stem, is_wanted in phrase)


def _common(group: list[_Clause]) -> list[Phrase]:
    """Return the phrases that at least half of an instruction's clauses have."""
    phrases = {phrase for clause in group for phrase in clause.phrases}
    return sorted(
        (
            each
            for each in phrases
            if sum(each in c.phrases for c in group) * 2 >= max(len(group), 2 + (len(group) > 1))
        ),
        key=_key,
    )


def _likeness(one: _Clause, two: _Clause) -> float:
    return 2 * len(one.words & two.words) / max(len(one.words) + len(two.words), 1)


def _representative(group: list[_Clause]) -> _Clause:
    """Return the clause that is most like the others and can be understood alone."""
    stated = [clause for clause in group if clause.force != "mention"][-40:] or group

    def score(clause: _Clause) -> tuple[float, int]:
        likeness = sum(_likeness(clause, other) for other in group[-40:]) / len(group[-40:])
        is_whole = len(clause.text.split()) > 2
        says_what_not = len({is_wanted for _, is_wanted in clause.words}) > 1
        return likeness * (1 + 0.3 * (clause.force == "rule") + 0.2 * is_whole + 0.3 * says_what_not), clause.order

    return max(stated, key=score)


def _key(phrase: Phrase) -> str:
    return " ".join(f"{'+' if is_wanted else '-'}{stem}" for stem, is_wanted in sorted(phrase))


def _lesson(phrase: Phrase, group: list[_Clause]) -> Lesson:
    quoted = _representative(group)
    phrases = list(dict.fromkeys([phrase, *_common(group)]))[:12]
    telltales = [sorted(stem for stem, _ in words) for words in (phrase, quoted.words)]
    evidence = per_session(clause.sighting for clause in group)
    return Lesson("instruction", quoted.text, list(map(_key, phrases)), evidence, telltales)
