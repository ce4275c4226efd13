"""Replays real histories, and measures the help that each session gets unasked. docs/benchmarks.md has the method."""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any

import click
from histories import relocate, unpacked

from memvault.core.capture.scan import scan, transcripts
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.events import Reading, Speech, ToolCall
from memvault.hook import failure, reply
from memvault.transcripts.detect import recognise
from memvault.vault.sessions.writer import note_id_of

_WARM_UP = 5  # sessions
_HUB_SHARE = 0.2
_OFTEN = 5  # sessions in which an instruction was typed

# What counts as a command or a pitfall is decided here, by rules that the product doesn't use.
_JOB = re.compile(
    r"(?:^|&&|;)\s*((?!git |gh |ls |cat |cd |echo |grep |rm |find |mkdir |docker )[a-z][\w-]*"
    r"(?: --?[\w-]+ [\w@/-]+)?(?: [a-z][\w-]*){0,2}?"
    r" (?:[a-z]+:)?(?:build|test|lint|typecheck|tsc|vet|vitest|jest|eslint|check)(?::[\w:-]+)?)(?=\s|$)"
)
_COMPLAINT = re.compile(
    r"(?i)error|fatal|unknown|unrecognized|not found|no such|cannot|invalid|denied|ignored|no match"
)
_ORDINARY = re.compile(r"\bFAIL|\d+ fail|Found \d+ (?:error|warning)|\.\w+[:(]\d+[:,]\d+|Traceback|CONFLICT")
_FILE_TOOLS = ("ls", "cat", "cd", "grep", "find", "head", "tail", "wc", "echo")


@dataclass
class Played:
    file: Path
    id: str
    session_id: str
    started: datetime
    ended: datetime
    branch: str
    prompt: str
    calls: list[ToolCall]

    @property
    def files(self) -> set[str]:
        return {call.subject for call in self.calls if call.changes_path}

    @property
    def commands(self) -> set[str]:
        worked = (call.detail.split("\n")[0] for call in self.calls if call.name == "Bash" and not call.failed)
        return {job for line in worked for job in _JOB.findall(line)}


@dataclass
class Scores:
    """For each measure, whether each case was met."""

    cases: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    brief: str = ""


@click.command(help=__doc__)
@click.argument("histories", type=click.Path(exists=True, path_type=Path))
@click.argument("standing", type=click.File("rb"))
@click.option("--half", type=click.Choice(["odd", "even"]), help="Only every other history, in order of name.")
@click.option("--briefs", is_flag=True, help="Print each history's final brief.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Leave the vaults in this new folder.")
def main(histories: Path, standing: Any, half: str | None, briefs: bool, keep: Path | None) -> None:
    entries, results = json.load(standing), {}
    with tempfile.TemporaryDirectory(prefix="memvault-benchmark-") as name:
        scratch = (keep or Path(name)).resolve()
        folders = sorted(each.parent for each in unpacked(histories, scratch).rglob("projects") if each.is_dir())
        for history in folders[{"odd": 0, "even": 1}[half] :: 2] if half else folders:
            patterns = [each["pattern"] for each in entries if each["history"] == history.name and _is_often(each)]
            results[history.name] = _replay(history, scratch / f"home-{history.name}", patterns)
            if briefs:
                click.echo(f"## {history.name}\n{results[history.name].brief}\n")
    click.echo(f"{'':34}" + "".join(f"{name[:13]:>14}" for name in results) + f"{'mean':>8}{'pooled':>8}")
    for measure in dict.fromkeys(measure for scores in results.values() for measure in scores.cases):
        rows = [scores.cases[measure] for scores in results.values()]
        shares = mean(100 * mean(row) for row in rows if row), 100 * mean(case for row in rows for case in row)
        cells = "".join(f"{f'{sum(row)}/{len(row)}':>14}" for row in rows)
        click.echo(f"{measure:34}{cells}" + "".join(f"{share:8.1f}" for share in shares))


def _is_often(entry: dict[str, Any]) -> bool:
    return bool(entry["sessions"] >= _OFTEN)


def _replay(history: Path, home: Path, patterns: list[str]) -> Scores:
    sessions = sorted(filter(None, map(_read, relocate(history, home))), key=lambda each: each.started)
    editing = [each for each in sessions if each.files]
    times = Counter(file for each in editing for file in each.files)
    hubs = {file for file, number in times.items() if number > _HUB_SHARE * len(editing)}
    repository, state, scores = home / history.name, f"{home}/state", Scores()
    os.environ["MEMVAULT_VAULT"] = f"{home}/vault"
    with Workspace(None, state) as workspace:
        create_vault(workspace)
        earlier: list[Played] = []
        covered: dict[str, list[bool]] = defaultdict(list)
        for session in [*sessions, None]:
            ended = [each for each in sessions if not session or (each.ended <= session.started and each != session)]
            if new := [each.file for each in ended if each not in earlier]:
                scan(workspace, transcripts(new, ["claude-code"]))
            earlier = sorted(ended, key=lambda each: each.ended)
            branch = (session or earlier[-1]).branch
            subprocess.run(["git", "-C", repository, "symbolic-ref", "HEAD", f"refs/heads/{branch}"], check=True)
            details = {"session_id": session.session_id if session else "next", "cwd": str(repository)}
            scores.brief = reply.answer(state, details | {"event": "session-start", "source": "startup"}, "")
            if session and len(earlier) >= _WARM_UP:
                told = reply.answer(state, details | {"event": "prompt"}, session.prompt)
                _score_related(scores, session.files - hubs, earlier, told)
                section = "".join(re.findall(r"(?m)^Commands that work.*(?:\n- .*)*", scores.brief))
                scores.cases["commands named"] += [f"{each} " in section.replace("`", " ") for each in session.commands]
            if session:
                _score_failures(scores, covered, session, earlier, state, details)
    scores.cases["pitfalls covered"] = [case for cases in covered.values() for case in cases]
    scores.cases["  by distinct error"] = [mean(cases) >= 0.5 for cases in covered.values()]
    quotations = "\n".join(re.findall(r"(?m)^- “.*", scores.brief))
    scores.cases["standing instructions"] = [bool(re.search(each, quotations, re.IGNORECASE)) for each in patterns]
    return scores


def _read(file: Path) -> Played | None:
    reader = recognise(file)
    for session in reader.read(file, Reading()) if reader else ():
        events = list(session.events)
        prompts = [each.text for each in events if isinstance(each, Speech) and each.role == "user"]
        calls = {each.key: each for each in events if isinstance(each, ToolCall)}
        branch = re.search(r'"gitBranch": ?"(?!HEAD")([^"]+)"', file.read_text(encoding="utf-8"))
        return Played(
            file,
            note_id_of(session.host, session.session_id),
            session.session_id,
            session.started,
            max((each.at for each in events if each.at), default=session.started),
            branch[1] if branch else "main",
            "".join(prompts[:1]),
            list(calls.values()),
        )
    return None


def _score_related(scores: Scores, files: set[str], earlier: list[Played], told: str) -> None:
    if not files:
        return
    named = sorted((each for each in earlier if each.id in told), key=lambda each: told.index(each.id))
    scores.cases["related work: speaks"].append(bool(named))
    scores.cases["  is right"] += [bool(each.files & files) for each in named[:1]]
    scores.cases["  the latest session is right"].append(bool(earlier[-1].files & files))


def _score_failures(
    scores: Scores, covered: dict[str, list[bool]], session: Played, earlier: list[Played], state: str, details: Any
) -> None:
    """Call the hook at each failure. Only the first of a kind in a session is scored, since it speaks once."""
    seen = {error for each in earlier for _, error, _ in _failures(each)}
    recovered = Counter(
        error for each in earlier for error in {error for _, error, is_past in _failures(each) if is_past}
    )
    scored = set()
    for call, error, _ in _failures(session):
        hint = failure.answer(state, details, call.detail, call.output.partition("\n")[2], True)
        if error not in scored and error not in seen:
            scores.cases["first-time failures spoken at"].append(bool(hint))
        if error not in scored and recovered[error] >= 2:
            covered[error].append(bool(hint) or error.partition(": ")[2][:60] in _masked(scores.brief))
        scored.add(error)


def _failures(session: Played) -> list[tuple[ToolCall, str, bool]]:
    """Return each command that ran and failed, its error, and whether it was a pitfall that the session got past."""
    found = []
    calls = [call for call in session.calls if call.name == "Bash" or call.changes_path]
    for at, call in enumerate(calls):
        if call.name == "Bash" and call.failed and call.output.startswith("Exit code"):
            lines = [line.strip() for line in call.output.split("\n")[1:] if line.strip()]
            line = next(filter(_COMPLAINT.search, lines), "".join(lines[:1]))
            program = _program(call.detail)
            following = []
            for later in calls[at + 1 : at + 6]:
                if later.name != "Bash":
                    break
                following.append(later)
            is_past = any(not each.failed and each.detail != call.detail for each in following if _is_like(each, call))
            is_pitfall = bool(line) and program not in _FILE_TOOLS and not _ORDINARY.search(call.output)
            found.append((call, f"{program}: {_masked(line)}", is_past and is_pitfall))
    return found


def _program(command: str) -> str:
    return "".join(re.sub(r"^cd \S+ *&&", "", command).split()[:1])


def _is_like(one: ToolCall, other: ToolCall) -> bool:
    words = set(one.detail.split()[:12]), set(other.detail.split()[:12])
    return 2 * len(words[0] & words[1]) >= min(map(len, words))


def _masked(text: str) -> str:
    return re.sub(r"[^\s'\"]*/[^\s'\"]*|\d+", "_", text)


if __name__ == "__main__":
    main()
