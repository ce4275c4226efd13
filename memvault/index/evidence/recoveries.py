"""Finds the errors that a session got past, and what got it past each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from memvault.index.evidence.errors import Error
from memvault.index.evidence.hazards import is_for_one_case, is_reckless
from memvault.index.evidence.remedy import edited
from memvault.index.evidence.steps import Step, bare, is_flag, split
from memvault.text import word_set

if TYPE_CHECKING:
    from memvault.index.evidence.remedy import Recovery

Edit = tuple[int, int, list[str]]

_WINDOW = 8  # commands after a failure in which its remedy may be
_MOST_FIRST = 2
_MOST_FILES = 2
_LONGEST = 200  # characters of a remedy; a longer one is a script for the occasion
_MOST_WORDS = 40
_NO_REMEDIES = word_set("commit push curl test lint check typecheck format fmt vet")
_OF_THE_SYSTEM = word_set("sudo brew apt apt-get dnf yum pacman apk choco winget systemctl open")


@dataclass
class Run:
    """One shell call."""

    turn: int
    at: int
    steps: list[Step]
    has_failed: bool
    error: Error | None
    edited_before: list[str]  # files that were changed since the call before

    @property
    def worked(self) -> bool:
        return not self.has_failed and not self.error


def recoveries(runs: Sequence[Run]) -> Iterator["Recovery"]:
    for number, run in enumerate(runs):
        later = runs[number + 1 : number + 1 + _WINDOW]
        if run.error and (found := _recovery(run, run.error, later)):
            yield found


def suspects(run: Run) -> list[Step]:
    """Return the steps that a call's error may have come from, the likeliest first."""
    error = run.error
    if not error:
        return []
    steps = [step for step in run.steps if step.program and (error.is_misuse or not step.is_viewer)]
    named = {step: sum(map(error.names, step.words)) for step in steps}
    if error.is_misuse and any(named.values()):
        steps = [step for step in steps if named[step] == max(named.values())]
    elif len(steps) > 1:
        steps = [step for step in steps if named[step] or not step.is_viewer]
        steps = [step for step in steps if named[step] or not any(named.values()) or error.is_of_setup]
    return sorted(steps, key=lambda step: (-named[step], step.is_piped, step.only_looks))[:4]


def _recovery(run: Run, error: Error, later: Sequence[Run]) -> "Recovery | None":
    steps = [step for step in suspects(run) if len(step.words) <= _MOST_WORDS]
    found: Recovery = {
        "key": error.key,
        "line": error.line,
        "values": error.values,
        "turn": run.turn,
        "at": run.at,
        "failed": [],
        "edits": [],
        "first": [],
        "folder": "",
        "files": [],
        "is_local": False,
        "is_for_one_case": False,
        "is_misuse": error.is_misuse,
    }
    variant = _variant(run, steps, error, later)
    rerun = _rerun(steps, later)
    # Another step of the line may simply have run again, beside the one that was changed.
    if variant and (not rerun or rerun[1] is not variant[1] or rerun[0] > variant[0] + 3):
        _, step, found["edits"] = variant
    elif rerun:
        position, step, again = rerun
        between = later[: position + 1]
        files = list(dict.fromkeys(file for each in between for file in each.edited_before))
        if again.folder and again.folder != step.folder:
            found["folder"] = again.folder
        elif first := _steps_first(run, between, again):
            found["first"] = first if not files and len(first) <= _MOST_FIRST else []
        elif len(files) <= _MOST_FILES and (error.is_misuse or error.is_of_setup):
            found["files"] = files
    else:
        return None
    found["failed"] = step.words
    remedy = " ".join([*found["first"], *(word for *_, added in found["edits"] for word in added)])
    has_remedy = found["edits"] or found["first"] or found["folder"] or found["files"]
    if not has_remedy or len(remedy) > _LONGEST or "\n" in remedy or "[REDACTED" in remedy:
        return None
    if _has_passing_number(remedy, [*step.words, *error.values]) and found["first"]:
        return None
    changes = _changes(found)
    if any(is_reckless(*change) for change in changes):
        return None
    found["is_for_one_case"] = any(is_for_one_case(*change) for change in changes)
    found["is_local"] = _is_local(step, error, found, remedy)
    return found


def _changes(recovery: "Recovery") -> list[tuple[Step, list[str]]]:
    """Return the steps that a remedy runs, each with the words that are new in it."""
    if recovery["first"]:
        return [(step, step.words) for command in recovery["first"] for step in split(command)]
    added = [word for *_, words in recovery["edits"] for word in words]
    return [(Step(edited(recovery["failed"], recovery["edits"])), added)]


def _rerun(steps: list[Step], later: Sequence[Run]) -> tuple[int, Step, Step] | None:
    """Return where one of the steps first worked unchanged, with that step and its later copy."""
    for step in steps:
        for position, run in enumerate(later):
            for again in run.steps if run.worked else ():
                if again.words == step.words:
                    return position, step, again
    return None


def _variant(run: Run, steps: list[Step], error: Error, later: Sequence[Run]) -> tuple[int, Step, list[Edit]] | None:
    """Return where a changed form of one of the steps first worked, with that step and the changes that mattered."""
    for position, attempt in enumerate(later):
        if attempt.edited_before and not error.is_misuse:
            break  # from here on, the edit may be what helped
        others = [each for each in attempt.steps if attempt.worked and all(each.words != s.words for s in run.steps)]
        pairs = [(step, other) for step in steps for other in others if _does_the_same(step, other, error)]
        for step, other in sorted(pairs, key=lambda pair: -_likeness(*pair)):
            if edits := _essential_edits(step, other, error):
                return position, step, edits
    return None


def _likeness(step: Step, other: Step) -> float:
    return SequenceMatcher(None, step.words, other.words, autojunk=False).ratio()


def _does_the_same(step: Step, other: Step, error: Error) -> bool:
    """Return True if `other` is another way to do what `step` failed to do."""
    if len(other.words) > _MOST_WORDS or not other.program or other.asks_for_help:
        return False
    if len(other.words) < len(step.head) and other.program == step.program:
        return False  # it lists the subcommands
    if other.is_piped != step.is_piped or (other.is_viewer and not step.is_viewer):
        return False
    if other.only_looks and not step.only_looks and other.head != step.head:
        return _likeness(step, other) >= 0.7
    if "install" in other.words and "install" not in step.words:
        return False  # it can only come first
    if other.program == step.program:
        if step.head[:2] == other.head[:2] or not step.head[1:] or not other.head[1:]:
            return True
        return error.names(step.head[1]) or _holds(other.words, step.head[1:2])
    if step.is_viewer and not error.is_misuse:
        return False
    if _holds(other.words, step.head[:2]) or _holds(step.words[step.start + 1 :], other.head[:2]):
        return True  # a wrapper was added or dropped
    rest, other_rest = step.words[step.start + 1 :], other.words[other.start + 1 :]
    # Another program is no remedy for a wrong flag or operand, unless it is given the same ones.
    is_wrong_program = error.is_misuse and (any(map(error.names, step.head)) or not any(map(error.names, rest)))
    if rest and rest[0] in other_rest and (is_wrong_program or rest == other_rest[-len(rest) :]):
        return True
    return error.is_misuse and error.names(step.program) and _is_akin(step.program, other.program)


def _is_akin(program: str, other: str) -> bool:
    return min(len(program), len(other)) > 2 and (program in other or other in program)


def _holds(words: list[str], part: list[str]) -> bool:
    names = [word.rpartition("/")[2] for word in words]
    wanted = [word.rpartition("/")[2] for word in part]
    return any(names[at : at + len(wanted)] == wanted for at in range(len(names)))


def _essential_edits(step: Step, other: Step, error: Error) -> list[Edit]:
    """Return the differences that mended a step, without those that only turned to other files or tests."""
    changes = SequenceMatcher(None, step.words, other.words, autojunk=False).get_opcodes()
    edits = [(start, end, other.words[first:last]) for kind, start, end, first, last in changes if kind != "equal"]
    edits = [part for edit in edits for part in _word_by_word(step, edit)]
    if requoted := [edit for edit in edits if _is_requoted(step, edit)]:
        return requoted
    if "no matches" in error.line.lower():
        return []  # another pattern is another question
    named = [edit for edit in edits if any(map(error.names, step.words[edit[0] : edit[1]]))]
    of_named_flags = [edit for edit in named if _has_flag(step, edit)]
    if leading := [edit for edit in edits if edit[0] <= step.start]:  # another program, a wrapper or a variable
        return sorted({edit[0]: edit for edit in leading + of_named_flags}.values())
    of_flags = [edit for edit in edits if _has_flag(step, edit) or any(map(is_flag, edit[2]))]
    of_head = [edit for edit in edits if edit[0] < min(step.end, edit[1])]
    if error.is_misuse and named:
        # A flag that was replaced may have its successor elsewhere in the line.
        successors = [edit for edit in of_flags if of_named_flags and "/" not in "".join(edit[2])]
        return [edit for edit in edits if edit in named + of_head + successors]
    # The error doesn't point at what changed, so only a small change can be told from moving on to something else.
    replaced = [edit for edit in edits if edit[1] > edit[0]]
    if not replaced:
        return edits if len(edits) == 1 or len(edits) == len(of_flags) else of_flags
    if len(edits) > 1 or (of_head and not named):
        return []
    start, end, added = edits[0]
    is_swap = end - start == len(added) == 1 and bool(named or of_flags or is_flag(step.words[start - 1]))
    return edits if is_swap or (of_flags and (error.is_misuse or all(map(is_flag, step.words[start:end])))) else []


def _word_by_word(step: Step, edit: Edit) -> list[Edit]:
    """Split an edit that changes both operands and flags, so that each part can be judged alone."""
    start, end, added = edit
    removed = step.words[start:end]
    is_aligned = len(removed) == len(added) and list(map(is_flag, removed)) == list(map(is_flag, added))
    if start > step.start and is_aligned and not is_flag(removed[0]):
        return [(start + at, start + at + 1, [word]) for at, word in enumerate(added)]
    if start > step.start and len(removed) > 1 and not is_flag(removed[0]) and added and not is_flag(added[0]):
        return [(start, start + 1, added[:1]), *_word_by_word(step, (start + 1, end, added[1:]))]
    return [edit]


def _has_flag(step: Step, edit: Edit) -> bool:
    return any(map(is_flag, step.words[edit[0] : edit[1]]))


def _is_requoted(step: Step, edit: Edit) -> bool:
    return list(map(bare, step.words[edit[0] : edit[1]])) == list(map(bare, edit[2]))


def _steps_first(run: Run, between: Sequence[Run], again: Step) -> list[str]:
    """Return the commands that changed something between a failure and its step's working again."""
    found = []
    for attempt in between:
        for step in attempt.steps if attempt.worked else ():
            if step is again:
                break
            is_new = all(step.words != each.words for each in run.steps)
            if is_new and step.program and not step.only_looks and not step.is_piped and not _mends_nothing(step):
                found.append(" ".join(step.words))
    return list(dict.fromkeys(found))


def _mends_nothing(step: Step) -> bool:
    """Return True if a step records or checks work, which doesn't make another command work."""
    return any(word.partition(":")[0] in _NO_REMEDIES for word in step.head)


def _has_passing_number(remedy: str, known: list[str]) -> bool:
    """Return True if a remedy has a number, such as a process id, that would be another one next time."""
    return any(word.isdecimal() and len(word) > 2 and word not in known for word in remedy.split())


def _is_local(step: Step, error: Error, recovery: "Recovery", remedy: str) -> bool:
    """Return True if the error comes from what a machine has installed, or from its shell or system tools."""
    line = error.line.lower()
    is_missing = error.names(step.program) and ("not found" in line or "not recognized" in line)
    fixed = edited(step.words, recovery["edits"])
    is_gone = not _holds(fixed, [step.program])  # a project's own tool is still run, through a wrapper
    words = remedy.split()
    is_of_the_system = bool(_OF_THE_SYSTEM.intersection(words)) or "PATH=/" in remedy or "no matches found" in line
    is_by_full_path = any(word.startswith(("/", "~")) for word in (*fixed[:1], recovery["folder"]))
    return step.is_viewer or (is_missing and is_gone) or is_of_the_system or is_by_full_path
