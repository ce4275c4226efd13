"""Finds the sessions that changed a file, and what they had been asked."""

import os
import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from memvault.core.notes.filters import Filters
from memvault.core.notes.read import escaped_turns, list_notes
from memvault.core.notes.short import ShortNotes
from memvault.core.projects.resolve import present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import UsageError
from memvault.index.catalog import facts
from memvault.model import Note, Turn
from memvault.policy import Use
from memvault.system.paths import absolute
from memvault.text import one_line
from memvault.vault.git.checkout import checkout_at
from memvault.vault.git.file_history import Commit, history_of
from memvault.vault.sessions import commits_made, turns
from memvault.vault.sessions.callouts import Call

LIMIT = 10
_WHY = 300
_EDITOR = re.compile("edit|write|patch|replace|create|delete", re.IGNORECASE)
# "Yes, go on" says nothing, so the prompt before it is given too.
_ENOUGH_WORDS = 5
_CLOCK_SLACK = timedelta(minutes=10)


@dataclass(frozen=True)
class EditingTurn:
    turn: int
    why: str  # the prompt that led to it


@dataclass(frozen=True)
class Touch:
    """What one session did to the file or folder."""

    session: Note
    files: list[str]
    changes: list[EditingTurn]
    commits: list[str]  # the file's own if its repository is here, else the first after each change
    summary: str

    def as_json(self) -> dict[str, Any]:
        changes = [{"turn": change.turn, "why": change.why} for change in self.changes]
        made = [dict(zip(("hash", "subject"), each.partition(" ")[::2], strict=True)) for each in self.commits]
        return self.session.as_json() | {
            "files": self.files,
            "changes": changes,
            "commits": made,
            "summary": self.summary or None,
        }


@dataclass(frozen=True)
class Blame:
    path: str
    touches: list[Touch]  # newest first
    total: int


@retry_on_damaged_index
def blame(workspace: Workspace, typed: str, project: str = "", limit: int = LIMIT) -> Blame:
    """Return the sessions that changed a file or folder, newest first.

    A path inside a checkout means exactly that file or folder, under its earlier names too. Any other path matches the
    files that end with it.
    """
    if not typed.strip() or "\0" in typed:
        raise UsageError("that is not a path", "Name a file or folder, such as src/cart.py.")
    place = Path(absolute(typed))
    place = place.resolve() if place.is_dir() else place.parent.resolve() / place.name
    checkout = None if project else checkout_at(str(place))
    history = history_of(Path(checkout.top), place) if checkout else None
    if checkout and history and (history.commits or os.path.lexists(place)):
        filters = Filters(project=present_name(workspace, checkout.project), kind="session")
    else:
        filters, history = Filters(project=project, kind="session", file=typed), None
    sessions = list_notes(workspace, filters, use=Use.FIND)
    made = facts.commits_by_session(workspace.catalog)
    found = []
    for session in sessions:
        own = made.get(session.id, [])
        if history:
            files = [file for file in session.files if history.covers(file)]
            own = [each for each in own if any(_is_same(each, commit, session) for commit in history.commits)]
        else:
            files = [file for file in session.files if filters.admits_file(file)]
        if files or own:
            found.append((session, files, own))
    short_notes = ShortNotes(workspace)
    summaries = {short.note.session_id: short.text for short in short_notes.current if short.note.kind == "summary"}
    touches = []
    for session, files, own in found[:limit]:
        changes, own = _changes_and_commits(
            escaped_turns(workspace, session), files, own, are_its_commits=bool(history)
        )
        touches.append(Touch(session, files, changes, own, summaries.get(session.session_id, "")))
    return Blame(history.path if history else typed, touches, len(found))


def _is_same(recorded: str, commit: Commit, session: Note) -> bool:
    """Return True if a commit that a session recorded is this commit.

    A rebase changes the hash, so the same subject with an author's date within the session counts too.
    """
    short_hash, _, subject = recorded.partition(" ")
    is_in_session = session.created - _CLOCK_SLACK <= commit.authored <= session.updated + _CLOCK_SLACK
    return (len(short_hash) >= 7 and commit.hash.startswith(short_hash)) or (
        is_in_session and bool(subject) and commits_made.shortened(f"{short_hash} {commit.subject}") == recorded
    )


def _changes_and_commits(
    every: list[Turn], files: list[str], made: list[str], are_its_commits: bool
) -> tuple[list[EditingTurn], list[str]]:
    """Return the turns that changed the files, each with its prompt, and the commits that belong to them.

    A change by a shell command can't be seen, so if no turn edited the files, the turns that committed are used.
    """

    def turn_of(commit: str) -> int:
        return next((index for index, turn in enumerate(every) if commit.partition(" ")[0] in turn.text), -1)

    numbers = {number for number, call in turns.session_calls(every) if _edits(call, files)}
    editing = [index for index, turn in enumerate(every) if turn.number in numbers]
    made_in = {commit: turn_of(commit) for commit in made}
    if not are_its_commits:
        following = {min((at for at in made_in.values() if at >= index), default=None) for index in editing}
        made = [commit for commit in made if made_in[commit] in following]
    indexes = editing or sorted({made_in[commit] for commit in made} - {-1})
    return [EditingTurn(every[index].number, _asked(every[:index])) for index in indexes], made


def _edits(call: Call, files: list[str]) -> bool:
    """Return True if a call changed one of the files. Its subject is relative to its folder, and may be cut short."""
    if call.failed or not _EDITOR.search(call.name):
        return False
    shown = call.subject.replace("\\", "/")
    return any(
        f"/{file}".endswith(f"/{shown}") or shown.endswith(f"/{file}") or (shown[-1:] == "…" and shown[:-1] in file)
        for file in files
    )


def _asked(before: list[Turn]) -> str:
    """Return the last prompt in some turns, with up to two earlier ones if it is too short to explain anything."""
    prompts: list[str] = []
    for turn in reversed(before):
        if turn.role == "user":
            prompts.insert(0, " ".join(text for is_prose, text in turns.sections(turn.text) if is_prose))
            if len(prompts[0].split()) >= _ENOUGH_WORDS or len(prompts[0]) > 40 or len(prompts) == 3:
                break
    return " → ".join(one_line(prompt, _WHY) for prompt in prompts if prompt)
