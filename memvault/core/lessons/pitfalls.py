"""Counts the commands that failed in the same way in several sessions, with what worked instead."""

from collections import defaultdict
from typing import TYPE_CHECKING

from memvault.core.lessons.history import History
from memvault.core.lessons.known_fix import key_of
from memvault.core.lessons.lesson import Lesson, per_session
from memvault.index.evidence.remedy import code, described, edited
from memvault.index.evidence.steps import Step, bare, is_flag
from memvault.text import one_line

if TYPE_CHECKING:
    from memvault.index.evidence.remedy import Recovery

    Met = list[tuple[int, Recovery]]

_LEAST_SESSIONS = 2
_LONGEST_COMMAND = 120


def pitfalls(history: History) -> list[Lesson]:
    by_error: dict[str, Met] = defaultdict(list)
    for file, recovery in history.recoveries():
        if not recovery["files"]:  # an edit mends a fault for good, so there is nothing to warn of
            by_error[key_of(recovery)].append((file, recovery))
    return [lesson for key, met in by_error.items() if (lesson := _lesson(history, key, met))]


def _lesson(history: History, key: str, met: "Met") -> Lesson | None:
    def sessions_in(some: "Met") -> int:
        return len({history.sighting(file, each["turn"], each["at"]).note_id for file, each in some})

    by_remedy: dict[object, Met] = defaultdict(list)
    for file, recovery in met:
        by_remedy[_gist(recovery)].append((file, recovery))
    usual = max(by_remedy.values(), key=lambda some: (sessions_in(some), some[-1][1]["at"]))
    recovery = min((each for _, each in reversed(usual)), key=lambda each: len(" ".join(each["failed"])))
    # Where only a file or a name was wrong, it has to be the same one each time.
    met = met if _is_general(recovery) else usual
    if recovery["first"] and not recovery["is_misuse"] and sessions_in(usual) < _LEAST_SESSIONS:
        return None  # what came between may have had nothing to do with it
    failed = " ".join(recovery["failed"])
    if sessions_in(met) < _LEAST_SESSIONS or len(failed) > _LONGEST_COMMAND or "\n" in failed:
        return None
    machines = _where_it_holds(history, met, recovery)
    if machines is None:
        return None
    verb = "has failed" if recovery["first"] else "failed"
    text = f"{code(failed)} {verb} with “{one_line(recovery['line'], 200)}”; {described(recovery)}"
    for path in Step(recovery["failed"]).operands if _is_general(recovery) else ():
        if "/" in path and not _is_reworded(path, recovery) and any(path not in each["failed"] for _, each in met):
            kept = path.rpartition("/")[0] + "/" if recovery["is_for_one_case"] else ""
            text = text.replace(bare(path), f"{bare(kept)}…")  # it was another one each time
    evidence = per_session(history.sighting(file, each["turn"], each["at"]) for file, each in met)
    return Lesson("pitfall", text, [key], evidence, _telltales(recovery), machines=machines)


def _is_reworded(operand: str, recovery: "Recovery") -> bool:
    return any(operand in recovery["failed"][start:end] for start, end, _ in recovery["edits"])


def _gist(recovery: "Recovery") -> object:
    """Return a key that is equal for remedies that differ only in the call that they were applied to."""
    own = {bare(word) for word in (*Step(recovery["failed"]).operands, *recovery["values"])}
    if not _is_general(recovery):
        return repr([(recovery["failed"][start:end], added) for start, end, added in recovery["edits"]])
    added = [word for *_, words in recovery["edits"] for word in words] + " ".join(recovery["first"]).split()
    return tuple(word for word in added if bare(word) not in own), recovery["folder"].rpartition("/")[2]


def _is_general(recovery: "Recovery") -> bool:
    """Return True unless the remedy replaced one operand with another."""
    operands = Step(recovery["failed"]).operands
    return not any(
        word in operands and not any(bare(word) in bare(each) or is_flag(each) for each in added)
        for start, end, added in recovery["edits"]
        for word in recovery["failed"][start:end][:1]
    )


def _where_it_holds(history: History, met: "Met", recovery: "Recovery") -> list[str] | None:
    """Return the machines to which a pitfall is limited: none if it holds everywhere, and None if it holds nowhere."""
    machine_of = history.field("machine")
    last_failure = {machine_of[file]: history.notes[file].updated for file, _ in met}
    failed_in = {history.notes[file].id for file, _ in met}
    works_on = {
        machine_of[file]
        for file, shapes in history.field("worked").items()
        if history.notes[file].id not in failed_in
        and history.notes[file].updated >= last_failure.get(machine_of[file], history.notes[file].updated)
        and recovery["is_misuse"]
        and any(
            _has_the_fault(shape.split(), recovery) for shape in shapes if Step(recovery["failed"]).program in shape
        )
    }
    machines = sorted(last_failure.keys() - works_on)
    if not machines:
        return None
    return machines if works_on or recovery["is_local"] else []


def _has_the_fault(shape: list[str], recovery: "Recovery") -> bool:
    """Return True if a step that worked had all that the remedy changes."""
    failed = Step(recovery["failed"])
    removed = [word.partition("=")[0] for start, end, _ in recovery["edits"] for word in failed.words[start:end]]
    has_program = shape[: len(failed.head[:2])] == failed.head[:2]
    is_wrapped = any(start == end == failed.start for start, end, _ in recovery["edits"])
    is_same_command = not any(map(is_flag, removed)) or shape[: len(failed.head)] == failed.head
    return bool(removed or is_wrapped) and has_program and is_same_command and set(removed) <= set(shape)


def _telltales(recovery: "Recovery") -> list[list[str]]:
    failed = Step(recovery["failed"])
    if not recovery["edits"]:
        return [[" ".join(failed.head[:2]), *recovery["first"], *filter(None, [recovery["folder"]])]]
    removed = [word for start, end, _ in recovery["edits"] for word in failed.words[start:end]]
    added = [word for *_, words in recovery["edits"] for word in words]
    fixed = Step(edited(failed.words, recovery["edits"]))
    if not removed:
        return [[failed.program, " ".join(added)]]
    # A rule that says to use what fails must not hide the pitfall, so the remedy has to stand there by itself.
    return [[*removed, *added[:2]] if added else [*removed, f"`{' '.join(fixed.head[:2])}"]]
