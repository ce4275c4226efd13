"""Counts the commands with which a project is built, tested, linted and run."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from memvault.core.lessons.history import History
from memvault.core.lessons.lesson import Lesson, Sighting, per_session
from memvault.index.evidence.chores import jobs_in, names_a_job
from memvault.index.evidence.remedy import code
from memvault.index.evidence.steps import Step, is_flag, split

_LEAST_SESSIONS = 2
_LEAST_IF_UNNAMED = 3  # for a command whose name doesn't say what it is for
_MANY_SESSIONS = 5
_VARIED = 0.7  # the share of all runs below which the usual commands don't tell the whole story
_LEFT_BEHIND = 30  # sessions that ran other commands since its last use
_RARE = 15  # a command of a few sessions is left out if another ran this many times as often
_REPLACED = 3  # sessions that did its job with another program since


@dataclass
class _Command:
    name: str
    sightings: list[Sighting] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)
    folders: Counter[str] = field(default_factory=Counter)
    first: int = 0  # the positions, among the sessions that ran any command, of the first and last in which it worked
    last: int = 0
    failures: int = 0  # since it last worked; one that says that there is no such command counts twice


def commands(history: History) -> list[Lesson]:
    found: dict[str, _Command] = {}
    positions: dict[str, int] = defaultdict(lambda: len(positions))
    for file, chores in history.field("chores").items():
        for name, chore in chores.items():
            sighting = history.sighting(file, chore["turn"], chore["at"])
            command = found.setdefault(name, _Command(name, first=positions[sighting.note_id]))
            if chore["forms"]:
                command.sightings.append(sighting)
                command.forms.update({form for _, form in chore["forms"]})
                command.folders.update({folder for folder, _ in chore["forms"]})
                command.last, command.failures = positions[sighting.note_id], 0
            command.failures += chore["is_broken"] + chore["is_misused"]
    usual = [command for command in found.values() if _is_usual(command) and command.failures < 2]
    runs = [sum(len(command.sightings) for command in some) for some in (usual, found.values())]
    if len(positions) >= _MANY_SESSIONS and runs[0] < _VARIED * runs[1]:
        # Where commands seldom repeat, as in a repository of many packages, one recent success is worth telling.
        recent = (each for each in found.values() if each.sightings and len(positions) - each.last <= _MANY_SESSIONS)
        usual += [each for each in recent if each not in usual and not each.failures and names_a_job(each.name.split())]
    current = [each for each in usual if len(positions) - each.last <= _LEFT_BEHIND and not _is_replaced(each, usual)]
    most = max((len(command.sightings) for command in current), default=0)
    return [
        _lesson(command) for command in current if len(command.sightings) * _RARE >= most or len(command.sightings) > 3
    ]


def _is_usual(command: _Command) -> bool:
    least = _LEAST_SESSIONS if names_a_job(command.name.split()) else _LEAST_IF_UNNAMED
    return len(per_session(command.sightings)) >= least


def _is_replaced(command: _Command, others: list[_Command]) -> bool:
    """Return True if another program took over a command's job when that was last used, as `pnpm` may from `npm`."""
    return any(
        other.first >= command.last
        and len(other.sightings) >= _REPLACED
        and other.name.split()[0] != command.name.split()[0]
        and (jobs_in(other.name) or other.name.split()[1:]) == (jobs_in(command.name) or command.name.split()[1:] or 0)
        for other in others
    )


def _lesson(command: _Command) -> Lesson:
    evidence = per_session(command.sightings)
    form = _usual_form(command)
    folders = sorted(folder for folder, times in command.folders.items() if times >= max(len(evidence) / 4, 2))
    first, *others = folders if folders and "" not in folders else [""]
    text = code(f"cd {first} && {form}" if first else form) + (f" or in {', '.join(others)}" if others else "")
    return Lesson("command", text, [command.name], evidence, [[command.name]])


def _usual_form(command: _Command) -> str:
    """Return the command as most sessions ran it, or else with only the variables and flags that nearly all gave."""
    form, times = min(command.forms.items(), key=lambda item: (-item[1], len(item[0]), item[0]))
    share = 2 / 3 if "'" in form or '"' in form else 1 / 2  # what is in quotes is usually the name of a test
    if times >= max(len(command.sightings) * share, 2):
        return form
    steps = [next(iter(split(each)), Step([])) for each in command.forms]
    shared = [word for word in steps[0].words if all(word in step.words for step in steps)]
    shared = shared if len(command.sightings) > 1 else []
    variables = [word for word in shared if word in steps[0].words[: steps[0].start]]
    flags = [word for word in shared if word not in variables + command.name.split() and _stands_alone(word, steps)]
    given = [bool(set(step.operands) - {*command.name.split(), *flags}) for step in steps]
    needs_more = sum(given) >= 0.8 * len(given)
    return " ".join([*variables, command.name, *flags, *["…"] * needs_more])


def _stands_alone(word: str, steps: list[Step]) -> bool:
    """Return True unless a word is a flag whose value differs from run to run."""
    following = ["".join(step.words[step.words.index(word) + 1 :][:1]) for step in steps]
    return not is_flag(word) or "=" in word or (word != "--" and any(not each or is_flag(each) for each in following))
