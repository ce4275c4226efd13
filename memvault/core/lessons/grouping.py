"""Groups the clauses that ask for the same thing, and decides which groups are standing instructions."""

from collections import Counter, defaultdict
from itertools import permutations

from memvault.core.lessons.phrases import COMMON, SHORT, WEAK, Clause, Phrase, key_of, likeness, sessions_in
from memvault.index.evidence.directions import is_lasting

LEAST_SESSIONS = 3


def groups_of(clauses: list[Clause], subjects: set[str]) -> list[tuple[Phrase, list[Clause]]]:
    """Return the phrase and clauses of each instruction, the most repeated first. No clause is used twice."""
    having: dict[Phrase, list[Clause]] = defaultdict(list)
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
    candidates = [phrase for phrase in apt if len(having[phrase]) > 1 and _is_standing(phrase, having[phrase])]
    candidates = [phrase for phrase in candidates if not _is_about_the_code(phrase, having[phrase], subjects)]
    candidates.sort(key=lambda phrase: (-sessions_in(having[phrase]), -len(phrase), key_of(phrase)))
    groups: list[tuple[Phrase, list[Clause]]] = []
    taken: set[Clause] = set()
    for phrase in candidates:
        rest = [clause for clause in having[phrase] if clause not in taken]
        # Other wordings of an instruction overlap with it: "pnpm, not npm" joins "use pnpm" and "no npm".
        same = next(
            (group for _, group in groups if len(set(group) & set(having[phrase])) * 2 >= len(having[phrase])), None
        )
        if same is None:
            same = next((group for _, group in groups if _is_said_with(rest, group)), None)
        if same is not None:
            rest = [clause for clause in rest if clause.is_stated]
            same += rest
        elif _is_standing(phrase, rest):
            groups.append((phrase, rest))
        else:
            continue
        taken.update(rest)
    return groups


def _is_bare(group: list[Clause]) -> bool:
    """Return True if most clauses say little besides the word that they share, as in "use pnpm"."""
    return 2 * sum(clause.force == "rule" and len(clause.words) <= 2 for clause in group) > len(group)


def _is_said_with(clauses: list[Clause], group: list[Clause]) -> bool:
    """Return True if clauses forbid what an instruction replaces, as "not on master" does for "use a branch"."""
    forbidden = {word for clause in group for word in clause.words if not word[1]}
    sessions = {clause.sighting.note_id for clause in group}
    along = [each for each in clauses if each.words & forbidden and each.sighting.note_id in sessions]
    return 2 * len(along) > len(clauses)


def _is_about_the_code(phrase: Phrase, group: list[Clause], subjects: set[str]) -> bool:
    """Return True if a phrase names a part of the project, which comes up in many sessions without being a rule."""
    own = {stem for stem, _ in phrase} - COMMON
    rules = [clause for clause in group if clause.force == "rule"]
    return bool(own) and own <= subjects and sessions_in(rules) < LEAST_SESSIONS


def _is_standing(phrase: Phrase, group: list[Clause]) -> bool:
    # In a long clause, two words are a small part of what is said.
    stated = [each for each in group if each.is_stated and _shares_much(each, group)]
    rules = [each for each in group if each.force == "rule"]
    if len(phrase) == 1:  # one word is weaker evidence than two
        stated = rules
    if sessions_in(group) >= LEAST_SESSIONS:
        if not _is_echoed(group):
            return False
        if sessions_in(stated) >= 2:
            return len(stated) * (2 if sessions_in(stated) < 4 else 3) >= len(group)
        # Once it has been said as a rule, a reminder is often only its name: "constructor injection please".
        reminders = [each for each in group if each.force != "task"]
        is_distinct = len(phrase) == 2 and not any(stem in WEAK for stem, _ in phrase)
        return is_distinct and bool(stated or rules) and sessions_in(reminders) >= max(LEAST_SESSIONS, len(group) * 0.7)
    # Twice is enough for a rule that was put in nearly the same words, and meant for good.
    return any(
        one.sighting.note_id != two.sighting.note_id and likeness(one, two) >= 0.6 and is_lasting(one.text)
        for one, two in permutations(rules[:10], 2)
    )


def _is_echoed(group: list[Clause]) -> bool:
    """Return True if some clauses have hardly any word that no other session uses.

    Requests about one feature share its name, but each adds a wish of its own.
    """
    sessions = Counter(stem for stem, _ in {(stem, each.sighting.note_id) for each in group for stem, _ in each.words})
    stated = [each for each in group if each.is_stated]
    own = {each: sum(sessions[stem] == 1 and stem not in COMMON for stem, _ in each.words) for each in stated}
    return 0 in own.values() or sessions_in([each for each in stated if own[each] == 1]) >= 2


def _shares_much(clause: Clause, group: list[Clause]) -> bool:
    others = (other for other in group[-30:] if other.sighting.note_id != clause.sighting.note_id)
    return len(clause.words) <= SHORT or any(likeness(clause, other) >= 0.5 for other in others)
