"""Counts what the user has asked for in several sessions, however it was worded. The latest word on it wins."""

import re
from collections import Counter, defaultdict

from memvault.core.lessons.grouping import LEAST_SESSIONS, groups_of
from memvault.core.lessons.history import History
from memvault.core.lessons.lesson import Lesson, per_session
from memvault.core.lessons.phrases import (
    COMMON,
    SHORT,
    WEAK,
    Clause,
    Phrase,
    analysed,
    flipped,
    key_of,
    likeness,
    sessions_in,
)
from memvault.core.notes.text_similarity import terms
from memvault.index.evidence.directions import is_lasting

_LONG_HISTORY = 40  # sessions
_REVERSAL = re.compile(
    r"(?i)\b(?:from now on|going forward|stop|switch\w*|moved?|instead|no longer|anymore|changed my mind)\b"
)


def instructions(history: History) -> list[Lesson]:
    """Return the standing instructions in a history. In that of all projects, only those that several share."""
    clauses: list[Clause] = []
    for file, directions in history.field("directions").items():
        for turn, at, text, force in directions:
            sighting, project = history.sighting(file, turn, at), history.notes[file].project
            clauses.append(Clause(text, force, project, sighting, len(clauses), *analysed(text, force == "rule")))
    clauses.sort(key=lambda clause: (clause.sighting.at, clause.order))
    for order, clause in enumerate(clauses):
        clause.order = order
    lessons: dict[str, Lesson] = {}
    is_long = sessions_in(clauses) > _LONG_HISTORY
    for phrase, group in groups_of(clauses, _subjects(history)):
        if is_long and sessions_in(group) <= LEAST_SESSIONS and not any(map(_is_emphatic, group)):
            continue  # among so many prompts, three alike may be chance
        contraries = _contraries(phrase, group, clauses)
        objectors = {clause.project for _, clause in contraries}
        if contraries and history.projects:
            # What overturned it is told instead, though it may have been said only once.
            phrase = contraries[-1][0]
            group = [clause for its_phrase, clause in contraries if its_phrase == phrase]
        lesson = _lesson(phrase, group)
        if not history.projects:
            if not _is_shared([clause for clause in group if clause.project not in objectors]):
                continue
            lesson.is_global, lesson.not_in = True, sorted(objectors)
        if lesson.text not in lessons or lessons[lesson.text].sessions < lesson.sessions:
            lessons[lesson.text] = lesson
    # Where projects disagree, each keeps its own rule.
    found = list(lessons.values())
    return [each for each in found if history.projects or not any(map(each.opposes, found))]


def _subjects(history: History) -> set[str]:
    """Return the stems in the paths that several sessions edited."""
    words = (set(re.findall(r"[A-Z]?[a-z]+", " ".join(note.files[:50]))) for note in history.notes.values())
    times = Counter(word.lower() for each in words for word in each)
    return {stem for word, number in times.items() if number >= LEAST_SESSIONS for stem in terms(word)}


def _is_emphatic(clause: Clause) -> bool:
    return clause.force == "rule" and (len(clause.words) <= 3 or is_lasting(clause.text))


def _is_shared(group: list[Clause]) -> bool:
    """Return True if an instruction was given in several projects, and not in one with a stray echo in another."""
    by_project = defaultdict(list)
    for clause in group:
        if clause.is_stated:
            by_project[clause.project].append(clause)
    counts = sorted(map(sessions_in, by_project.values()))
    return len(counts) > 1 and (sum(counts[:-1]) > 1 or counts[-1] <= 3)


def _contraries(phrase: Phrase, group: list[Clause], clauses: list[Clause]) -> list[tuple[Phrase, Clause]]:
    """Return the rules that came after an instruction's last use and say otherwise, each with its phrase."""
    *earlier, latest = sorted((clause for clause in group if clause.is_stated), key=lambda clause: clause.order)
    if changed := _changed_choice(latest, earlier):
        return [(changed, latest)]
    is_routine = sum(clause.force == "rule" for clause in group) * 3 < len(group)
    singles = (each for each in _representative(group).phrases if len(each) == 1)
    opposites = {flipped(each) for each in (phrase, *_common(group), *singles)}
    found = []
    for clause in clauses[latest.order + 1 :]:
        is_for_good = is_lasting(clause.text) or bool(_REVERSAL.search(clause.text))
        # A routine has exceptions, and they don't end it.
        if clause.force != "rule" or len(clause.words) > SHORT * (1 + is_for_good) or is_routine > is_for_good:
            continue
        if clashing := [each for each in opposites if each in clause.phrases or (is_for_good and each <= clause.words)]:
            found.append((min(clashing, key=key_of), clause))
        elif _REVERSAL.search(clause.text) and not phrase <= clause.words and _replaces(clause, group):
            found.append((min(clause.phrases, key=key_of), clause))
    return found


def _changed_choice(latest: Clause, earlier: list[Clause]) -> Phrase | None:
    """Return the new choice if an instruction's latest wording announces one, as in "2 spaces from now on"."""
    times = Counter(word for clause in earlier for word in clause.words if word[0] not in COMMON)
    is_dropped = any(number == len(earlier) > 1 and word not in latest.words for word, number in times.items())
    new = frozenset(word for word in latest.words if word not in times and word[0] not in COMMON)
    return new if new and is_dropped and _REVERSAL.search(latest.text) else None


def _replaces(clause: Clause, group: list[Clause]) -> bool:
    """Return True if a clause names another choice for the same purpose: "use X for dates" after "use Y for dates"."""
    stems = {stem for stem, _ in clause.words} - WEAK
    sharing = [each for each in group if stems & {stem for stem, _ in each.words}]
    return bool(clause.phrases) and len(sharing) * 2 >= len(group)


def _common(group: list[Clause]) -> list[Phrase]:
    """Return the phrases that at least half of an instruction's clauses have."""
    times = Counter(phrase for clause in group for phrase in clause.phrases)
    least = max(len(group) / 2, min(len(group), 2))
    return sorted((phrase for phrase, number in times.items() if number >= least), key=key_of)


def _representative(group: list[Clause]) -> Clause:
    """Return the clause that is most like the others and can be understood alone."""
    # A prompt that is pasted again and again counts once.
    wordings = list({clause.text.lower(): clause for clause in group}.values())[-40:]
    stated = [clause for clause in wordings if clause.is_stated] or wordings

    def score(clause: Clause) -> tuple[float, int]:
        typical = sum(likeness(clause, other) for other in wordings) / len(wordings)
        is_whole = len(clause.text.split()) > 2
        says_what_not = len({is_wanted for _, is_wanted in clause.words}) > 1
        return typical * (1 + 0.3 * (clause.force == "rule") + 0.2 * is_whole + 0.3 * says_what_not), clause.order

    return max(stated, key=score)


def _lesson(phrase: Phrase, group: list[Clause]) -> Lesson:
    quoted = _representative(group)
    phrases = list(dict.fromkeys([phrase, *_common(group)]))[:12]
    telltales = [sorted(stem for stem, _ in words) for words in (phrase, quoted.words)]
    evidence = per_session(clause.sighting for clause in group)
    return Lesson("instruction", quoted.text, list(map(key_of, phrases)), evidence, telltales)
