"""Works out from a session's tool calls which of its changes it never committed."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from memvault.errors import GitError
from memvault.model import Turn
from memvault.transcripts.common.paths import is_absolute
from memvault.vault.sessions import callouts, commits_made

_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Delete")
_GIT = re.compile(r"(?:^|[\s;&|(])git(?: +-[cC] +\S+)* +(add|rm|mv|commit|restore|checkout +--)(?![\w-])([^;&|\n]*)")
_WORD = re.compile(r"""["']([^"']*)["']|(\S+)""")
_COMMITS_ALL = re.compile(r" (?:-[a-z]*a[a-z]*|--all)\b")
_NO_COMMIT = re.compile(r"(?:nothing|no changes) added to commit")


def left_uncommitted(turns: Sequence[Turn], files: Sequence[str]) -> dict[str, datetime | None]:
    """Return the files that were changed after their last commit, each with the time of the turn that did it.

    `turns` are still escaped, and `files` are the note's. Those outside the repository are left out.
    """
    inside = [file for file in files if not is_absolute(file) and not file.startswith("../")]
    times = {turn.number: turn.at for turn in turns}
    changed: dict[str, datetime | None] = {}
    staged: set[str] | None = None  # None while the session has staged nothing itself
    for number, call in callouts.session_calls(turns):
        if call.name in _EDITORS and not call.failed:
            for file in _changed_by(call.subject, inside):
                changed[file] = times[number]
                if staged:
                    staged.discard(file)
        elif call.name in ("Bash", "Shell") and "git" in call.input:
            was_empty = "status" not in call.input and _NO_COMMIT.search(call.output)
            has_worked = bool(commits_made.made_by(call.input, call.output)) or not (call.failed or was_empty)
            for verb, arguments in _GIT.findall(call.input.replace("\\\n", " ")):
                done: set[str] = set()
                if verb in ("add", "rm", "mv"):
                    staged = (staged or set()) | _named(arguments, changed)
                elif verb != "commit":
                    done = _named(arguments, changed) if has_worked and "--staged" not in arguments else done
                elif has_worked:
                    is_all = _COMMITS_ALL.search(re.split("[\"']", arguments)[0])
                    done, staged = set(changed) if staged is None or is_all else staged, None
                changed = {file: at for file, at in changed.items() if file not in done}
    return changed


def still_missing(top: str, changed: dict[str, datetime | None]) -> list[str]:
    """Return those of the files that no commit in a checkout has touched since, and that git doesn't ignore."""
    from memvault.vault.git.repository import Repository

    if not changed or not top:
        return list(changed)
    repository, missing = Repository(Path(top)), dict(changed)
    ignored: list[str] = []
    try:
        since = min((int(at.timestamp()) for at in changed.values() if at), default=0)
        options = "--all", f"--max-age={since}", "--format=%x01%at", "--name-only", "--no-renames", "-z"
        for commit in repository.ask("log", *options).split("\1")[1:] if since else ():
            made, *names = (word.strip("\n") for word in commit.split("\0"))
            for name in names:
                if (at := missing.get(name)) and made.isdecimal() and int(made) >= at.timestamp():
                    del missing[name]
        with suppress(GitError):  # it fails if it ignores none
            paths, literal = os.fsencode("\0".join(missing)), ["--no-literal-pathspecs"]
            listed = repository.pipe("check-ignore", "--stdin", "-z", data=paths, options=literal)
            ignored = os.fsdecode(listed).split("\0")
    finally:
        repository.close()
    return [file for file in missing if file not in ignored]


def _changed_by(subject: str, files: Sequence[str]) -> list[str]:
    """Return the file that a call's subject names. That is absolute, or relative to where the session started."""
    path = subject.replace("\\", "/")
    if path.endswith("…"):
        return [file for file in files if path[:-1][-40:] in file]
    if path in files:
        return [path]
    above = [file for file in files if path.endswith(f"/{file}")]
    return [max(above, key=len)] if above else [file for file in files if file.endswith(f"/{path}")][:1]


def _named(arguments: str, files: Iterable[str]) -> set[str]:
    """Return the files that a git command's arguments may cover. The folder in which it ran isn't known."""
    words = ["".join(each) for each in _WORD.findall(arguments)]
    paths = [posixpath.normpath(word).removeprefix("../") for word in words if word and not word.startswith("-")]
    paths = [path for path in paths if not re.match(r"\d?>", path)]
    if not paths or any(path in (".", "..", ":") or "$" in path for path in paths):
        return set(files)
    return {
        file
        for file in files
        for path in paths
        if f"/{path}/" in f"/{file}/" or path.endswith(f"/{file}") or fnmatchcase(file, f"*{path}" * ("*" in path))
    }
