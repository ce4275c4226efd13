"""Works out where a session stopped, with no model, from its note or from a transcript not captured yet."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from memvault.core.notes.uncommitted import left_uncommitted
from memvault.core.workspace import Workspace
from memvault.events import Session, Speech, ToolCall
from memvault.files import decode, read_if_present
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import SENT, TAKEN_BACK, UNCOMMITTED, Note
from memvault.policy import Use
from memvault.relayed import is_relayed
from memvault.text import one_line, printable
from memvault.vault.notes import frontmatter, titles
from memvault.vault.sessions import branches, callouts, corrections, messages, next_steps, outcome, plain, turns
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.cut_short import REJECTED, was_cut_short
from memvault.vault.sessions.effort import Effort, is_version_control

_UNTICKED = re.compile(r"^\s*(?:[-*] )?\[[ ~]\] (.+)", re.MULTILINE)
_ABOUT_COMMITTING = re.compile(r"(?i)\b(?:commit|push|merge|pr|pull request)\b")
_ERROR = re.compile(r"(?i)error|\bfail|fatal|panic|not found|denied|cannot|no such|unknown|invalid")
_STILL_FAILING = re.compile(
    r"(?i)\bstill (?:\w+ )?(?:fail|broken|red\b)|\b(?:is|are|keeps?|remains?) (?:failing|broken)"
)
_LEADING_CD = re.compile(r"^(?:cd \S+ && )+")
_MOVED_ON = 8  # a failure that this many commands have followed is taken as dealt with
_ABANDONED = 5  # a to-do list that hasn't changed for this many requests is out of date
_GOAL = 130  # characters
_BRIEF = 300  # characters; a longer message is a report or a paste
_REPLIES = 12  # how far back a reply that says something is looked for


@dataclass
class Digest:
    note_id: str
    ended: datetime
    machine: str = ""
    title: str = ""
    branches: tuple[str, ...] = ()
    goal: str = ""
    last_prompt: str = ""
    corrections: list[str] = field(default_factory=list)
    replies: list[messages.Reply] = field(default_factory=list)
    open_replies: list[str] = field(default_factory=list)  # those that no work has followed
    is_committed: bool = False  # version control was used after the first of the open replies
    is_unanswered: bool = False
    todos: list[str] = field(default_factory=list)
    listed_at: int = 0  # how many requests there had been when the to-dos last changed
    files: list[str] = field(default_factory=list)
    uncommitted: list[str] = field(default_factory=list)  # only if they were changed on another machine
    failing: tuple[str, str] | None = None  # the last command that failed, and its output
    commands_since: int = 0
    calls_since: int = 0  # commands and edits
    has_reported: bool = False  # a reply has followed the last call
    tasks: dict[str, str] = field(default_factory=dict)
    effort: Effort = field(default_factory=Effort)
    was_rejected: bool = False  # the user has rejected a call since the last message

    def said(self, role: str, text: str, label: str = "") -> None:
        """Record the session's next message, which is already redacted."""
        # Older notes have other agents' messages as the user's.
        if role == "user" and (label == TAKEN_BACK or is_relayed(text) or text == "Tool loaded."):
            return
        was_rejected, self.was_rejected = self.was_rejected, False
        if label == messages.ANSWERED:
            if was_rejected and len(plain.words(text)) >= 3:
                self.corrections.append(text)
            return
        # What is sent in mid-turn steers the work, and often gets no words in reply.
        self.is_unanswered = role == "user" and label != SENT
        if role == "user":
            if not self.goal or (titles.is_weak(self.goal) and not titles.is_weak(text)):
                self.goal = text
            elif correction := corrections.in_prompt(text):
                self.corrections.append(correction)
            self.last_prompt = text
            self.effort.asked(text)
        else:
            self.replies.append(messages.Reply(text, label == messages.PLAN, is_final=True))
            self.has_reported = True
            self.effort.has_plan |= label == messages.PLAN
            self.open_replies = [] if label == messages.PLAN else [*self.open_replies, text]

    def called(self, name: str, subject: str, detail: str, output: str, failed: bool) -> None:
        """Update the open to-dos and the last failing command from the next tool call."""
        if name == "TodoWrite":
            self.todos = _UNTICKED.findall(detail)
        elif name == "TaskCreate":  # the client numbers a session's tasks from 1
            self.tasks[str(len(self.tasks) + 1)] = subject
        elif name == "TaskUpdate" and re.search(r"^status: (?:completed|deleted)$", detail, re.MULTILINE):
            for number in re.findall(r"^taskId: (\S+)$", detail, re.MULTILINE):
                self.tasks[number] = ""
        elif name in ("Edit", "MultiEdit", "Write"):
            self.calls_since += not failed
        elif name in ("Bash", "Shell") and not (was_cut_short(output) if failed else output.startswith(REJECTED)):
            self.calls_since = 0 if failed else self.calls_since + 1
            self.commands_since = 0 if failed else self.commands_since + 1
            if failed:
                self.failing = detail, output
            elif self.failing and (self.commands_since > _MOVED_ON or _is_retry(self.failing[0], detail)):
                self.failing = None

    def worked(self, name: str, detail: str, output: str) -> None:
        """Record that a tool call came after the messages so far, which may settle what a reply left open."""
        self.effort.called(name, detail)
        self.has_reported = False
        if name in ("TodoWrite", "TaskCreate", "TaskUpdate"):
            self.listed_at = self.effort.requests
        self.was_rejected |= output.startswith(REJECTED)
        if self.replies and not self.is_unanswered:
            self.replies[-1] = self.replies[-1]._replace(is_final=False)
        if is_version_control(name, detail):
            self.is_committed = True
        else:
            self.open_replies, self.is_committed = [], False

    def lines(self) -> list[tuple[int, str]]:
        """Return the lines in reading order, each with its importance to the next session, from 1 to 9."""
        is_kept_up = self.effort.requests - self.listed_at < _ABANDONED
        todos = [*self.todos, *filter(None, self.tasks.values())] if is_kept_up else []
        steps, question = self._left_open()
        prompt = one_line(self.last_prompt, 120) if self.last_prompt != self.goal else ""
        corrected = [each for each in dict.fromkeys(self.corrections) if one_line(each, 120) not in prompt]
        is_telling = len(plain.words(prompt)) >= 3 and len(self.last_prompt) <= _BRIEF
        is_correction = len(corrected) < len(set(self.corrections))
        is_pressing = self.is_unanswered and not titles.is_weak(prompt)
        asked = "Last prompt, not yet answered" if is_pressing else "Last prompt"
        lines = [
            (9, "Goal", self._goal()),
            (7, "The user corrected", "; ".join(f'"{one_line(each, 110)}"' for each in corrected[-2:])),
            (
                8 if is_pressing or is_correction else 2,
                asked,
                prompt if is_pressing or is_correction or is_telling else "",
            ),
            (7, "Open to-dos", _listed(todos, 170, "; ")),
            (6, "Failing", self._failure()),
            (3, "Files", _listed(_own_files(self.files), 110, ", ", from_end=True)),
            (8, f"{UNCOMMITTED} on {self.machine or 'another machine'}", _listed(self.uncommitted, 110, ", ")),
            (3 if steps else 6, "Last state", one_line(self._state([*steps, question]), 110 if steps else 190)),
            (8, "Next", _listed(steps, 240, "; ")),
            (4 if steps else 7, "Asked the user", one_line(question, 140)),
        ]
        return [(worth, f"{label}: {value}") for worth, label, value in lines if value]

    def text(self) -> str:
        return "\n".join(line for _, line in self.lines())

    def _failure(self) -> str:
        """Return the last failing command, unless the agent worked on and then reported nothing amiss."""
        if not self.failing or (
            self.calls_since and self.has_reported and not _STILL_FAILING.search(self.replies[-1].text)
        ):
            return ""
        command, error = self.failing
        return f"`{one_line(_LEADING_CD.sub('', command), 70)}`: {one_line(error, 100)}".removesuffix(": ")

    def _goal(self) -> str:
        """Return the first prompt, or the session's title if that prompt is too short or too long to serve."""
        goal = one_line(self.goal, _GOAL)
        is_whole = goal == " ".join(self.goal.split()) and len(plain.words(goal)) >= 3
        if not goal:
            return ""
        title = self.title or titles.from_prompt(self.goal)
        return goal if is_whole or goal.startswith(title.rstrip("…")) else one_line(title, _GOAL)

    def _state(self, told: list[str]) -> str:
        """Return the gist of the last reply that says something, without the sentences in `told`."""
        latest = self.replies[-_REPLIES:][::-1]
        # Words before a tool call mostly announce it, unless the session was cut off there.
        gists = (outcome.gist_of(each) for each in latest if each.is_final or each.is_plan or each is latest[0])
        gist = next((gist for gist in gists if len(plain.words(gist)) >= 3), "")
        sentences = (each for each in plain.sentences(gist) if len(plain.words(each)) > 1)
        return " ".join(each for each in sentences if not any(step and step[:40] in each for step in told))

    def _left_open(self) -> tuple[list[str], str]:
        """Return the next steps and the question that the last replies leave open.

        Steps stay open if only a commit or a short reply followed them.
        """
        question = ""
        for age, reply in enumerate(self.open_replies[-_REPLIES:][::-1]):
            lines = next_steps.lines_of(reply)
            if not age and not self.is_unanswered and self.replies[-1].is_final:
                question = next_steps.question(lines)
            steps = [step for step in next_steps.stated(lines) if step not in question]
            steps = steps or (next_steps.implied(lines) if not age and self.has_reported else [])
            if steps:
                return [
                    step for step in steps if not (age and self.is_committed and _ABOUT_COMMITTING.search(step))
                ], question
            if len(reply) > _BRIEF:
                break
        return [], question


def of_note(workspace: Workspace, note: Note, is_elsewhere: bool = False) -> Digest:
    """Return a captured session's digest, reading only its first file and its last two.

    With `is_elsewhere`, it names the files that the session changed and didn't commit.
    """
    return _redacted(workspace, _read(workspace, note, is_elsewhere))


def of_transcript(workspace: Workspace, note_id: str, session: Session) -> Digest:
    """Return the digest of a session that isn't fully captured yet.

    The part that is captured is taken from the note, where a person may have removed text.
    """
    notes = workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)
    captured, clean = Ledger.load(workspace.root, note_id), _cleaner(workspace)
    digest = _read(workspace, notes[-1]) if notes else Digest(note_id, session.started)
    digest.machine = workspace.machine_name
    events = filter(captured.news_in, session.events) if notes else session.events
    for event in events:
        digest.ended = max(digest.ended, event.at or digest.ended).replace(microsecond=0)
        if isinstance(event, Speech):
            digest.said(event.role or "assistant", clean(event.text), event.label)
        elif isinstance(event, ToolCall):
            detail = workspace.redactor.redact(event.detail) if event.name == "TodoWrite" else event.detail
            digest.worked(event.name, detail, event.output)
            digest.called(event.name, event.subject, detail, event.output, event.failed)
            if event.changes_path and event.subject not in digest.files:
                digest.files.append(event.subject)
    digest.branches = branches.named([*digest.branches, clean(session.branch)])
    return _redacted(workspace, digest)


def _read(workspace: Workspace, note: Note, is_elsewhere: bool = False) -> Digest:
    paths = list(workspace.catalog.parts(note.id).values())
    parts = workspace.catalog.find(NoteQuery(id=note.id), use=Use.OPEN)
    digest = Digest(note.id, note.updated, title=note.title)
    digest.files = list(dict.fromkeys(file for part in parts for file in part.files))
    digest.branches = branches.named(branch for part in parts for branch in part.branches)
    found, clean = [], _cleaner(workspace)
    for path in dict.fromkeys([*paths[:1], *paths[-2:]]):
        document = frontmatter.parse(printable(decode(read_if_present(workspace.root / path) or b"")))
        digest.machine = document.text("machine")
        found += turns.split(document.body)
    found.sort(key=lambda turn: turn.number != 1)  # the part that began it may also be the latest
    for turn in found:
        for block in callouts.blocks(turn.text) if turn.number else ():
            if isinstance(block, str):
                for label, words in _messages(turn.role, clean(block)):
                    digest.said(turn.role, words, label)
            elif block.is_call:
                code = block.code or [""]
                digest.worked(block.tool, code[0], code[-1])
    for _, call in turns.session_calls(found):
        digest.called(*call)
    if is_elsewhere:
        digest.uncommitted = list(map(clean, left_uncommitted(found, digest.files)))
    return digest


def _messages(role: str, prose: str) -> Iterable[tuple[str, str]]:
    return messages.labelled(role, prose) if role == "user" else messages.in_reply(prose)


def _cleaner(workspace: Workspace) -> Callable[[str], str]:
    return lambda text: workspace.redactor.redact(printable(text))


def _redacted(workspace: Workspace, digest: Digest) -> Digest:
    """Redact the texts that a digest took from tool calls, and return it.

    This comes before any shortening, which could cut a secret in two.
    """
    clean = _cleaner(workspace)
    digest.machine = clean(digest.machine)
    digest.todos, digest.files = list(map(clean, digest.todos)), list(map(clean, digest.files))
    digest.tasks = {number: clean(subject) for number, subject in digest.tasks.items()}
    if digest.failing:
        command, output = digest.failing
        lines = clean(output).strip().split("\n")[::-1]  # errors are at the end
        digest.failing = clean(command), next(filter(_ERROR.search, lines), lines[0])
    return digest


def _is_retry(failed: str, command: str) -> bool:
    """Return True if a command does what the failed one tried to: it starts the same, or has most of its words."""
    tried, words = set(failed.split()), set(command.split())
    return _gist(failed) == _gist(command) or len(tried & words) > 0.6 * len(tried)


def _gist(command: str) -> list[str]:
    """Return a command's first words, which stay the same when it is run again with other flags."""
    words = _LEADING_CD.sub("", command).split()
    return list(takewhile(lambda word: word[0].isalpha() or word[0] == ".", words[:3]))


def _own_files(files: list[str]) -> list[str]:
    """Return the files inside the project, or all if there are none."""
    return [file for file in files if not file.startswith(("/", "~"))] or files


def _listed(items: list[str], room: int, separator: str, from_end: bool = False) -> str:
    """Return the first or last items that fit in about `room` characters, and how many more there are."""
    shown: list[str] = []
    for item in items[::-1] if from_end else items:
        line = one_line(item, max(room // min(len(items), 3), 80))
        if shown and len(separator.join([*shown, line])) > room:
            break
        shown.append(line.rstrip(".:") if len(items) > 1 else line)
    more = f" (+{len(items) - len(shown)} more)" if len(items) > len(shown) else ""
    return separator.join(shown[::-1] if from_end else shown) + more
