"""Where a session stopped, worked out with no model: from its note, or from a transcript not captured yet."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import SENT, TAKEN_BACK, Note, Session, Speech, ToolCall
from memvault.policy import Use
from memvault.text import one_line, printable
from memvault.transcripts.common.relayed import is_relayed
from memvault.vault.notes import frontmatter, titles
from memvault.vault.sessions import messages, turns
from memvault.vault.sessions.captured_keys import Ledger

_UNTICKED = re.compile(r"^\s*(?:[-*] )?\[[ ~]\] (.+)", re.MULTILINE)
_MOVED_ON = 8  # commands; a failure that long ago was dealt with some other way


@dataclass
class Digest:
    note_id: str
    ended: datetime
    machine: str = ""
    branch: str = ""
    goal: str = ""
    last_prompt: str = ""
    last_state: str = ""
    is_unanswered: bool = False
    todos: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    failing: tuple[str, str] | None = None  # the last command that failed, and its output
    commands_since: int = 0
    tasks: dict[str, str] = field(default_factory=dict)

    def said(self, role: str, text: str, label: str = "") -> None:
        """Take in the next message of the session."""
        # Older notes have other agents' messages as the user's.
        if role == "user" and (label == TAKEN_BACK or is_relayed(text) or text == "Tool loaded."):
            return
        # What is sent in mid-turn steers the work, and often gets no words in reply.
        self.is_unanswered = role == "user" and label != SENT
        if role == "user":
            if not self.goal or (titles.is_weak(self.goal) and not titles.is_weak(text)):
                self.goal = text
            self.last_prompt = text
        else:
            self.last_state = text

    def called(self, name: str, subject: str, detail: str, output: str, failed: bool) -> None:
        """Take in the next tool call, keeping track of open to-dos and of the last failing command."""
        if name == "TodoWrite":
            self.todos = _UNTICKED.findall(detail)
        elif name == "TaskCreate":  # the client numbers a session's tasks from 1
            self.tasks[str(len(self.tasks) + 1)] = subject
        elif name == "TaskUpdate" and re.search(r"^status: (?:completed|deleted)$", detail, re.MULTILINE):
            for number in re.findall(r"^taskId: (\S+)$", detail, re.MULTILINE):
                self.tasks[number] = ""
        elif name in ("Bash", "Shell") and not output.startswith("Rejected by the user"):
            self.commands_since = 0 if failed else self.commands_since + 1
            if failed:
                self.failing = detail, output
            elif self.failing and (self.commands_since > _MOVED_ON or _gist(self.failing[0]) == _gist(detail)):
                self.failing = None

    def text(self) -> str:
        todos = [*self.todos, *filter(None, self.tasks.values())]
        asked = "Last prompt, not yet answered" if self.is_unanswered else "Last prompt"
        lines = {
            "Goal": one_line(self.goal, 200),
            asked: one_line(self.last_prompt, 160) if self.last_prompt != self.goal else "",
            "Open to-dos": "; ".join(one_line(todo, 80) for todo in todos[:6]) + _more(todos, 6),
            "Failing": self.failing and f"`{one_line(self.failing[0], 100)}`: {one_line(self.failing[1], 120)}",
            "Branch": self.branch,
            "Files": ", ".join(self.files[-6:]) + _more(self.files, 6),
            "Last state": one_line(self.last_state, 400),
        }
        return "\n".join(f"{label}: {value}" for label, value in lines.items() if value)


def of_note(workspace: Workspace, note: Note) -> Digest:
    """Return a captured session's digest, reading only its first file and its last two."""
    paths = list(workspace.catalog.parts(note.id).values())
    digest = Digest(note.id, note.updated, files=list(note.files))
    found = []
    for path in dict.fromkeys([*paths[:1], *paths[-2:]]):
        document = frontmatter.parse(printable(decode(read_if_present(workspace.root / path) or b"")))
        digest.machine, digest.branch = document.text("machine"), document.text("branch")
        found += turns.split(document.body)
    found.sort(key=lambda turn: turn.number != 1)  # the part that began it may also be the latest
    for turn in found:
        if not turn.number:
            continue
        for is_prose, text in turns.sections(turn.text):
            if is_prose:
                for label, words in messages.labelled(turn.role, text):
                    digest.said(turn.role, words, label)
    for _, call in turns.session_calls(found):
        digest.called(*call)
    return _redacted(workspace, digest)


def of_transcript(workspace: Workspace, note_id: str, session: Session) -> Digest:
    """Return the digest of a session that isn't fully captured yet.

    The part that is captured is taken from the note, where a person may have removed text.
    """
    notes = workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)
    captured = Ledger.load(workspace.root, note_id)
    digest = of_note(workspace, notes[-1]) if notes else Digest(note_id, session.started)
    digest.machine = workspace.machine_name
    events = filter(captured.news_in, session.events) if notes else session.events
    for event in events:
        digest.ended = max(digest.ended, event.at or digest.ended).replace(microsecond=0)
        if isinstance(event, Speech):
            digest.said(event.role or "assistant", event.text, event.label)
        elif isinstance(event, ToolCall):
            detail = workspace.redactor.redact(event.detail) if event.name == "TodoWrite" else event.detail
            digest.called(event.name, event.subject, detail, event.output, event.failed)
            if event.changes_path and event.subject not in digest.files:
                digest.files.append(event.subject)
    digest.branch = session.branch
    return _redacted(workspace, digest)


def _redacted(workspace: Workspace, digest: Digest) -> Digest:
    """Redact a digest in place and return it. This must come before shortening, which could cut a secret in two."""

    def clean(text: str) -> str:
        return workspace.redactor.redact(printable(text))

    for name in ("machine", "branch", "goal", "last_prompt", "last_state"):
        setattr(digest, name, clean(getattr(digest, name)))
    digest.todos, digest.files = list(map(clean, digest.todos)), list(map(clean, digest.files))
    digest.tasks = {number: clean(subject) for number, subject in digest.tasks.items()}
    if digest.failing:
        command, output = digest.failing
        digest.failing = clean(command), clean(output).strip().rpartition("\n")[2]  # errors are on the last line
    return digest


def _gist(command: str) -> list[str]:
    """Return a command's first words, which stay the same when it is run again with other flags."""
    words = re.sub(r"^(?:cd \S+ && )+", "", command).split()
    return list(takewhile(lambda word: word[0].isalpha() or word[0] == ".", words[:3]))


def _more(items: list[str], shown: int) -> str:
    return f" (+{len(items) - shown} more)" if len(items) > shown else ""
