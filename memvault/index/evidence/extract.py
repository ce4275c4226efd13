"""Extracts a session's evidence: the commands it ran, the errors it got past, and what the user asked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict

from memvault.index.evidence import steps, topics
from memvault.index.evidence.chores import chore_of
from memvault.index.evidence.directions import Force, directions
from memvault.index.evidence.errors import error_in
from memvault.index.evidence.recoveries import Run, recoveries, suspects
from memvault.model import Note, Turn
from memvault.relayed import is_relayed
from memvault.vault.sessions import messages
from memvault.vault.sessions.callouts import Call
from memvault.vault.sessions.cut_short import was_cut_short

if TYPE_CHECKING:
    from memvault.index.evidence.remedy import Recovery

_EDITORS = ("Edit", "MultiEdit", "Write", "Patch", "NotebookEdit", "Delete")
_MOST = 200  # of each kind of evidence in one file
_TOPIC_TERMS = 120
_REPLY_TERMS = 80
_PROMPT_SIZE = 3000
_REPLY_SIZE = 1500


class Chore(TypedDict):
    """How one command fared in a session."""

    turn: int
    at: int
    forms: list[tuple[str, str]]  # the folder and the full command of the runs that worked
    is_broken: bool  # its last run failed, and not for a fault in the code
    is_misused: bool  # that failure said that there is no such command


class Evidence(TypedDict):
    machine: str
    branch: str
    chores: dict[str, Chore]
    worked: list[str]  # the program, subcommands and flags of each step that worked
    directions: list[tuple[int, int, str, Force]]  # each with its turn and time
    topics: dict[str, int]


def extract(
    note: Note, turns: Sequence[Turn], calls: Sequence[tuple[int, Call]], machine: str, branch: str
) -> "tuple[Evidence, list[Recovery]]":
    """Return the evidence and the recoveries in one file of a session, whose turns are still escaped."""
    runs = list(_runs(note, turns, calls))
    prompts = [(turn, prompt) for turn in turns for prompt in messages.prompts([turn]) if not is_relayed(prompt)]
    typed = [] if note.parent_id else prompts  # a subagent's prompts are another agent's words
    said = [(turn.number, _time(note, turn), *each) for turn, prompt in typed for each in directions(prompt)]
    worked = (shape_of(step) for run in runs if run.worked for step in run.steps if step.program)
    evidence = Evidence(
        machine=machine,
        branch=branch,
        chores=_chores(note, runs),
        worked=list(dict.fromkeys(worked))[-_MOST:],
        directions=said[-_MOST:],
        topics=_topics(note, [prompt for _, prompt in typed], turns),
    )
    return evidence, list(recoveries(runs))[-_MOST:]


def shape_of(step: steps.Step) -> str:
    """Return a step without its operands."""
    flags = (word.partition("=")[0] for word in step.words[step.end :] if steps.is_flag(word))
    return " ".join([*(word.partition("=")[0] for word in step.words[: step.start]), *step.head, *flags])[:120]


def _time(note: Note, turn: Turn) -> int:
    return int((turn.at or note.created).timestamp())


def _runs(note: Note, turns: Sequence[Turn], calls: Sequence[tuple[int, Call]]) -> Iterator[Run]:
    times = {turn.number: _time(note, turn) for turn in turns}
    edited: list[str] = []
    for number, call in calls:
        if call.name in _EDITORS and not call.failed:
            edited.append(call.subject)
        elif call.name in ("Bash", "Shell") and not (call.failed and was_cut_short(call.output)):
            found = steps.split(call.input)
            yield Run(number, times[number], found, call.failed, error_in(call.output, call.failed, found), edited)
            edited = []


def _chores(note: Note, runs: Sequence[Run]) -> dict[str, Chore]:
    chores: dict[str, Chore] = {}
    for run in runs:
        for step in run.steps if run.worked else suspects(run)[:1]:
            if not (found := chore_of(step)):
                continue
            name, form = found
            chore = chores.setdefault(
                name, Chore(turn=run.turn, at=run.at, forms=[], is_broken=False, is_misused=False)
            )
            # A wrong flag or file says nothing against the command itself.
            is_misuse = bool(run.error and run.error.is_misuse)
            chore["is_misused"] = bool(run.error and is_misuse and any(map(run.error.names, name.split())))
            is_of_a_file = bool(run.error and any(map(run.error.names, step.operands)))
            chore["is_broken"] = chore["is_misused"] or not (run.worked or is_misuse or is_of_a_file)
            ran = _within_project(step.folder, note.files), form
            if run.worked and ran not in chore["forms"] and len(chore["forms"]) < 6:
                chore["forms"].append(ran)
    return dict(list(chores.items())[:_MOST])


def _within_project(folder: str, files: Sequence[str]) -> str:
    """Return a folder as seen from the project's top. A full path is judged by the session's files."""
    if not folder.startswith(("/", "~", "$", "..")):
        return folder.removeprefix("./").strip("/.")
    names = folder.rstrip("/").split("/")
    tails = ("/".join(names[start:]) for start in range(1, len(names)))
    return next((tail for tail in tails if any(file.startswith(f"{tail}/") for file in files)), "")


def _topics(note: Note, prompts: Sequence[str], turns: Sequence[Turn]) -> dict[str, int]:
    """Return the terms that a session was most about, each with how often it came up."""
    counts = Counter[str]()
    for number, prompt in enumerate(prompts[:12]):
        counts.update(topics.terms(prompt[: _PROMPT_SIZE if number < 2 else _PROMPT_SIZE // 6]))
    counts.update(2 * topics.terms(note.title) + topics.terms(note.outcome))
    counts.update(2 * list(dict.fromkeys(topics.terms(" ".join(note.files[:60])))))
    replies = [reply.text[:_REPLY_SIZE] for turn in turns[:60] for reply in messages.replies(turn) if reply.is_final]
    answered = Counter(topics.terms(" ".join(replies))).most_common(_REPLY_TERMS)
    return dict(Counter(dict(counts.most_common(_TOPIC_TERMS))) + Counter({term: (n + 1) // 2 for term, n in answered}))
