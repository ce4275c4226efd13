"""What resolved an error, and how to fit that to another call. The failure hook imports this, so it is light."""

from memvault.index.evidence.errors import Error
from memvault.index.evidence.steps import Step, bare, is_flag

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from typing import TypedDict

    class Recovery(TypedDict):
        """One error that a session got past. It has `edits`, or else one of `first`, `folder` and `files`."""

        key: str
        line: str
        is_misuse: bool
        values: list[str]  # the paths and numbers in the line
        turn: int
        at: int
        failed: list[str]  # the step's words
        edits: list[tuple[int, int, list[str]]]  # each replaces a slice of `failed`
        first: list[str]  # commands after which the same step worked
        folder: str  # where the same step worked
        files: list[str]  # after editing which the same step worked
        is_local: bool  # it says more about the machine than about the project
        is_for_one_case: bool  # it deletes, forces or runs as root, so it isn't carried over to other files


def edited(words: list[str], edits: "list[tuple[int, int, list[str]]]") -> list[str]:
    words = list(words)
    for start, end, added in sorted(edits, reverse=True):
        words[start:end] = added
    return words


def fitted(recovery: "Recovery", steps: list[Step], error: Error) -> str:
    """Return a recovery's remedy, worded for a new call with the same error, or "" if it doesn't fit."""
    old = Step(recovery["failed"])
    # A line may run one program twice, and only the step with the words that the error names has failed.
    blamed = [word for word in old.head[1:] if recovery["is_misuse"] and word in error.words]
    for new in sorted(steps, key=lambda step: step.words != old.words):
        is_at_fault = _is_same_kind(recovery, old, new) and all(word in new.words for word in blamed)
        if is_at_fault and (text := _fitted(recovery, old, new, error)) and "\n" not in text:
            return text
    return ""


def described(recovery: "Recovery") -> str:
    """Return, as a clause, what resolved the error where it was met."""
    if recovery["first"]:
        return f"it worked after {code(' && '.join(recovery['first']))}"
    return f"{_worded(recovery, edited(recovery['failed'], recovery['edits']), [])} worked instead"


def _worded(recovery: "Recovery", words: list[str], first: list[str]) -> str:
    if first:
        return f"{code(' && '.join(first))}, then the same command"
    if recovery["files"]:
        return f"an edit to {' and '.join(recovery['files'])}, then the same command"
    return code(" ".join(["cd", recovery["folder"], "&&", *words] if recovery["folder"] else words))


def code(text: str) -> str:
    """Return a command as markdown code."""
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def _is_same_kind(recovery: "Recovery", old: Step, new: Step) -> bool:
    if old.program != new.program:
        return False
    added = {word for start, _, words in recovery["edits"] if start >= old.end for word in words}
    adds_a_flag = any(map(is_flag, added - {"--", *old.words}))
    if adds_a_flag and not old.is_viewer and any(one != two for one, two in zip(old.head[:3], new.head, strict=False)):
        return False  # another subcommand has other flags
    sets_the_scene = all(start <= old.start for start, *_ in recovery["edits"])  # for any subcommand alike
    return (
        recovery["is_misuse"] or sets_the_scene or old.head[:2] == new.head[:2] or not (old.head[1:] and new.head[1:])
    )


def _fitted(recovery: "Recovery", old: Step, new: Step, error: Error) -> str:
    counterparts = dict(zip(recovery["values"], error.values, strict=False))
    if len(old.operands) == len(new.operands):
        counterparts |= zip(map(bare, old.operands), map(bare, new.operands), strict=True)
    unmatched = {bare(word) for word in old.operands if word not in new.words} - counterparts.keys()

    def carried(words: list[str]) -> list[str] | None:
        """Return words of the old remedy with the new call's values, or None if one has no counterpart."""
        return None if unmatched & set(map(bare, words)) else [_with_values(word, counterparts) for word in words]

    edits = []
    for start, end, added in recovery["edits"]:
        removed = old.words[start:end]
        is_reworded = all(is_flag(word) or any(bare(word) in bare(each) for each in added) for word in removed)
        place = _place(old, new, start, end, counterparts if is_reworded else {})
        if place is None or (words := carried(added)) is None:
            return ""
        edits.append((place, place + end - start, words))
    first = [carried(command.split(" ")) for command in recovery["first"]]
    words = edited(new.words, edits)
    is_done = any(set(added) <= set(new.words) for start, end, added in edits if start == end)
    is_same_case = first == [each.split(" ") for each in recovery["first"]] and (first or _places(old) == _places(new))
    if recovery["is_for_one_case"] and not is_same_case:
        return ""
    if None in first or is_done or (recovery["folder"] and new.folder.endswith(recovery["folder"])):
        return ""
    return _worded(recovery, words, [" ".join(command) for command in first if command])


def _places(step: Step) -> set[str]:
    """Return what a step works on, with a file's folder standing for the file."""
    return {bare(word).rpartition("/")[0] or word for word in step.words if not is_flag(word)}


def _place(old: Step, new: Step, start: int, end: int, counterparts: dict[str, str]) -> int | None:
    """Return where in the new step an edit of the old one belongs, or None if the words to replace aren't there."""
    if start == end:
        if start == len(old.words):
            return len(new.words)
        if start <= old.start:
            return 0 if start == 0 else new.start
        before, after = old.words[start - 1 : start + 1]
        if before in new.words:
            return new.words.index(before) + 1
        return new.words.index(after) if after in new.words else new.end
    wanted = [_any_number(bare(_with_values(word, counterparts))) for word in old.words[start:end]]
    words = [_any_number(bare(word)) for word in new.words]
    return next((at for at in range(len(words)) if words[at : at + len(wanted)] == wanted), None)


def _any_number(word: str) -> str:
    return "0" if word.removesuffix("s").isdecimal() else word


def _with_values(word: str, counterparts: dict[str, str]) -> str:
    for old, new in sorted(counterparts.items(), key=lambda pair: -len(pair[0])):
        if old == bare(word) and "'" not in new:
            return word.replace(old, new) if old in word else f"'{new}'"
        if len(old) > 2 and old in word and not old.isalpha():
            return word.replace(old, new)
    return word
