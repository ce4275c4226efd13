"""Finds the git commits that a shell command made, from what it printed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memvault.text import one_line, printable

_COMMITTING = re.compile(r"\bgit\b[^\n|;&]{0,300}?\s(?:commit|cherry-pick|revert|merge|rebase)\b")
_ANNOUNCED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_LISTED = re.compile(r"^([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(\S.*)", re.MULTILINE)
_PUSHED = re.compile(r"^ +[0-9a-f]{7,40}\.\.([0-9a-f]{7,40}) +\S+ -> ", re.MULTILINE)
_QUIET = re.compile(r"\scommit\b[^\n]{0,300}?\s(?:-[a-z]{0,3}q|--quiet)")
_SUBJECT = 100
_TYPE = re.compile(r"(?i)(feat|fix|perf|refactor|docs|chore|style|test|ci|build)(?:\([^)]*\))?!?: +|\[[^\]]{1,20}\] +")
_UPKEEP = re.compile(r"(?i)(?:wip|merge|fixup|squash|bump|address)\b|.*\b(?:lint|typos?|formatting|gofmt|review)\b")


class Subject(NamedTuple):
    text: str
    is_upkeep: bool


def made_by(command: str, output: str) -> list[str]:
    """Return the commits that a command made, each as its hash and, if the output shows it, its subject."""
    if "git" not in command or not _COMMITTING.search(command):
        return []
    output = printable(output)
    found = _ANNOUNCED.findall(output)
    # A quiet commit shows only in the log or the push that follows it.
    if not found:
        found = [each for each in _LISTED.findall(output)[:20] if _is_message_in(command, each[1].strip())]
    if not found and _QUIET.search(command):
        found = [(commit, "") for commit in _PUSHED.findall(output)[:1]]
    return [f"{commit} {subject}".strip() for commit, subject in dict(found).items()]


def shortened(commit: str) -> str:
    return one_line(commit, _SUBJECT)


def subjects(commits: Sequence[str]) -> list[Subject]:
    """Return the commits' subjects without prefixes such as `fix(api):`. Features come first, and upkeep last."""
    ranked = []
    for commit in commits:
        subject = commit.partition(" ")[2].strip()
        prefix = _TYPE.match(subject)
        subject, kind = (subject[prefix.end() :], (prefix[1] or "").lower()) if prefix else (subject, "")
        is_upkeep = kind in ("docs", "chore", "style", "test", "ci", "build") or bool(_UPKEEP.match(subject))
        ranked.append((is_upkeep, kind != "feat", subject))
    return [
        Subject(subject, is_upkeep) for is_upkeep, _, subject in sorted(ranked, key=lambda each: each[:2]) if subject
    ]


def _is_message_in(command: str, subject: str) -> bool:
    """Return True if the command holds `subject` in quotes or on a line of its own."""
    return any(f"{before}{subject}{after}" in command for before in "\"'\n" for after in "\"'\n")
