"""Finds the git commits that a shell command made, from what it printed."""

import re

from memvault.text import one_line, printable

_COMMITTING = re.compile(r"\bgit\b[^\n|;&]{0,300}?\s(?:commit|cherry-pick|revert|merge|rebase)\b")
_ANNOUNCED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_LISTED = re.compile(r"^([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(\S.*)", re.MULTILINE)
_PUSHED = re.compile(r"^ +[0-9a-f]{7,40}\.\.([0-9a-f]{7,40}) +\S+ -> ", re.MULTILINE)
_QUIET = re.compile(r"\scommit\b[^\n]{0,300}?\s(?:-[a-z]{0,3}q|--quiet)")
_SUBJECT = 100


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


def _is_message_in(command: str, subject: str) -> bool:
    """Return True if the command holds `subject` in quotes or on a line of its own."""
    return any(f"{before}{subject}{after}" in command for before in "\"'\n" for after in "\"'\n")
