"""Appends to a session's notes the events that the vault doesn't have yet. It never removes anything."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime

from memvault import flatyaml
from memvault.dates import parse_time
from memvault.errors import Busy
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.files import decode
from memvault.model import ANSWERED, IN_PLACE, REWOUND, Role
from memvault.text import digest, one_line
from memvault.vault import layout
from memvault.vault.notes import frontmatter, titles
from memvault.vault.sessions import captured_keys, commits_made, description, turns
from memvault.vault.sessions.callouts import Call
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.render import Renderer, turn_heading
from memvault.vault.store import Meta, Store

# Beyond this size a session continues in another file, which keeps memory use low and Obsidian and git fast.
PART_BYTES = 4_000_000
_MAX_LISTED = 1000


def note_id_of(host: str, session_id: str) -> str:
    return digest("session", host, session_id)


def writer_id(note_id: str, machine_id: str) -> str:
    """Return the id that one machine uses for its files of one session."""
    return digest(note_id, machine_id, length=8)


def writer_of(part: str) -> str:
    """Return the writer id in a part's name. Parts are named `WRITER`, `WRITER-2`, `WRITER-3` and so on."""
    return part.partition("-")[0]


@dataclass
class Placement:
    """What the vault and this machine know about a session, beyond its transcript."""

    machine_id: str
    machine_name: str
    project: str
    parts: dict[str, str]  # the path of each file that the session has
    relative: Callable[[str], str]  # a changed file's path within its repository
    links: Callable[[str], Meta]  # properties for a new note, given its first event's key
    checkout: str = ""  # the top folder of its repository, on the machine where it ran
    has_stray_part: bool = False  # one of its files has lost its frontmatter
    keep_thinking: bool = False
    tags: Sequence[str] = ()
    refusals: Callable[[], object] = tuple  # what could keep the session out; nothing is written once it changes


@dataclass
class _Pending:
    """The blocks and list properties that are about to be written to the current file."""

    blocks: list[str] = field(default_factory=list)
    size: int = 0
    lists: dict[str, list[str]] = field(default_factory=lambda: {"files": [], "commits": []})

    @property
    def body(self) -> str:
        return "".join(f"\n{block}\n" for block in self.blocks)


@dataclass(frozen=True)
class _NewFile:
    path: str
    part: str
    title: str
    meta: Meta  # without its links
    body: str


class Overtaken(Busy):
    """Another process has changed a session, or what may be captured, since its writer was made."""


class SessionWriter:
    """Writes one session's new events. Make it under the store's write lock, `add` each event, then `finish`.

    It takes the lock whenever it writes. If the caller has let go of it in between, that may raise `Overtaken`.
    """

    def __init__(self, store: Store, renderer: Renderer, session: Session, placement: Placement) -> None:
        self.note_id = note_id_of(session.host, session.session_id)
        self.written: list[str] = []
        self.size = 0  # of the text that was added, in bytes
        self._store = store
        self._renderer = renderer
        self._session = session
        self._placement = placement
        self._writer = writer_id(self.note_id, placement.machine_id)
        self._ledger = Ledger.load(store.root, self.note_id)
        self._pending = _Pending()
        self._parts = dict(placement.parts)
        self._calls: list[Call] | None = None  # read only when a result comes late
        self._first_key = self._first_words = self._title = ""
        self._ended: datetime | None = None
        self._captured_until: datetime | None = None
        self._headed = 0  # the last turn that has a heading in the current file
        self._room = PART_BYTES
        self._path = ""
        self._planned: _NewFile | None = None
        self._read_existing_files()
        self._basis = self._current_basis()

    @property
    def was_deleted(self) -> bool:
        """Return True if the session was captured before and all of its files are gone."""
        return bool(self._ledger.files) and not self._parts and not self._placement.has_stray_part

    def add(self, event: Event) -> int:
        """Add an event unless it was captured before. Return the number of its turn, or 0 if nothing was added."""
        self._first_key = self._first_key or event.key
        seen = self._ledger.turn_of
        if not (new_keys := self._ledger.news_in(event)):
            return 0
        is_dropped = isinstance(event, Aside) and event.is_thinking and not self._placement.keep_thinking
        is_old = self._captured_until and (event.at is None or event.at.replace(microsecond=0) <= self._captured_until)
        blocks = [] if is_dropped or is_old else self._render(event, result_only=event.key in seen)
        role: Role = self._ledger.role or "assistant"
        number = self._ledger.turn
        if blocks and (not number or event.role not in (None, role)):
            number, role = number + 1, event.role or role
        self._ledger.add(self._writer, "turn", str(number), role, *new_keys)
        if blocks and event.at:
            self._ended = max(event.at, self._ended or event.at)
        may_be_split = len(blocks) > 1 and self._pending.size + sum(len(each.encode()) for each in blocks) > self._room
        with self._store.writing() if may_be_split else nullcontext():  # nobody may see half an event
            for block in blocks:
                if self._pending.size > self._room and len(blocks) > 1:
                    self._flush(complete=False)
                self._append(number, role, event.at, block)
            if blocks and isinstance(event, ToolCall):
                self._note_effects(event)
            if self._pending.size > self._room:
                self._compose_ahead()
                self._flush()
        return number if blocks else 0

    def preview(self) -> Iterator[tuple[str, bytes]]:
        """Yield the path and bytes of the files written so far, and of a new one that `finish` would write now.

        Call it after the last event, without the lock. That leaves little for `finish` to do.
        """
        yield from ((path, self._store.read(path) or b"") for path in self.written)
        if composed := self._compose_ahead():
            yield composed

    def finish(self) -> None:
        self._flush(is_last=True)

    def _compose_ahead(self) -> tuple[str, bytes] | None:
        """Plan the new file that the pending blocks begin, and return its path and bytes. None if they begin none."""
        if self._path or not self._pending.blocks:
            return None
        new = self._planned = self._plan()
        return new.path, self._store.compose({**new.meta, **self._placement.links(self._first_key)}, new.body)

    def _current_basis(self) -> object:
        """Return the ledgers' size, the files' stamps and the refusals, on which the pending blocks depend."""
        files = (self._store.root / path for path in self._parts.values())
        stamps = [(file.stat().st_ino, file.stat().st_mtime_ns) if file.exists() else None for file in files]
        return captured_keys.size_of(self._store.root, self.note_id), stamps, self._placement.refusals()

    def _read_existing_files(self) -> None:
        """Find the file to append to, and the session's title and last turn.

        If the ledger is missing, every event up to the notes' end time counts as captured.
        """
        own = [part for part in self._parts if re.fullmatch(rf"{self._writer}(-[0-9]{{1,5}})?", part)]
        begun = self._ledger.files.get(self._writer, 0)
        last_part = max((int(part.partition("-")[2] or 1) for part in own), default=0)
        for _ in range(begun, last_part):  # files that the ledger doesn't know of
            self._ledger.add(self._writer, "file")
        for part, path in sorted(self._parts.items()):
            is_current = part == self._part_name(self._ledger.files.get(self._writer, 0))
            if self._title and not is_current and not self._captured_until:
                continue
            data = self._store.read(path) or b""
            document = frontmatter.parse_bytes(data)
            self._title = self._title or document.text("title")
            numbered = turns.split(document.body)
            if is_current and len(data) < PART_BYTES and not document.problem:
                self._path, self._room = path, PART_BYTES - len(data)
                self._headed = numbered[-1].number if numbered else 0
            if not self._ledger.turn_of or self._captured_until:
                ended = parse_time(document.text("ended")) or self._session.started
                self._captured_until = max(ended, self._captured_until or ended)
                if numbered and numbered[-1].number >= self._ledger.turn:
                    self._ledger.turn, self._ledger.role = numbered[-1].number, numbered[-1].role

    def _part_name(self, sequence: int) -> str:
        return self._writer if sequence == 1 else f"{self._writer}-{sequence}"

    def _render(self, event: Event, result_only: bool) -> list[str]:
        if isinstance(event, ToolCall):
            if result_only and not event.output.strip() and not event.failed:
                return []
            self._first_words = self._first_words or event.subject or event.name
            if result_only:
                return [self._renderer.late_result(event, self._calls_written())]
            block = self._renderer.call(event)
            if self._calls is not None:
                self._calls += turns.calls(block)
            return [block]
        if isinstance(event, Aside):
            return [self._renderer.aside(event)]
        assert isinstance(event, Speech)
        self._first_words = self._first_words or event.text
        label = event.label
        if abandoned := self._ledger.turn_of.get(event.replaces):
            is_same_turn = abandoned == self._ledger.turn
            label = IN_PLACE if is_same_turn else f"{REWOUND} {abandoned}"
        return self._renderer.speech(event.text, label, is_typed=event.role == "user" or label == ANSWERED)

    def _calls_written(self) -> list[Call]:
        """Return the calls in all of the session's files, and in the blocks that are about to be added."""
        if self._calls is None:
            texts = [decode(self._store.read(path) or b"") for path in self._parts.values()] + self._pending.blocks
            self._calls = [call for text in texts for call in turns.calls(text)]
        return self._calls

    def _note_effects(self, call: ToolCall) -> None:
        """Record the file that a call changed and the commits that it made, for the note's properties."""
        lists, clean = self._pending.lists, self._renderer.clean
        if call.changes_path:
            lists["files"].append(clean(self._placement.relative(call.path)))
        if call.language == "sh":
            lists["commits"] += [
                commits_made.shortened(clean(each)) for each in commits_made.made_by(call.detail, call.output)
            ]

    def _append(self, number: int, role: Role, at: datetime | None, block: str) -> None:
        if self._headed != number:
            self._pending.blocks.append(turn_heading(number, role, at))
            self._headed = number
        self._pending.blocks.append(block)
        size = len(block.encode())
        self._pending.size += size
        self.size += size

    def _flush(self, is_last: bool = False, complete: bool = True) -> None:
        """Write the pending blocks and the ledger together.

        In the middle of an event (`complete` is False) only the note is written, so a crash can repeat text but never
        lose it.
        """
        with self._store.writing():
            if self._current_basis() != self._basis:
                raise Overtaken("a session's note changed while memvault was adding to it", "Run the command again.")
            if self._path:
                self._extend()
            elif self._pending.blocks:
                self._begin(self._planned or self._plan())
            elif self._parts:
                self._new_title()  # there is no file of this machine's to give it to
            self._pending, self._planned = _Pending(), None
            if complete and self._parts and (added := self._ledger.take_added()):
                self._store.append(captured_keys.path_of(self.note_id, self._writer), added.encode())
            self._store.apply()
            self._basis = self._current_basis()
        if not is_last:
            self._path, self._headed, self._room = "", 0, PART_BYTES

    def _new_title(self) -> str:
        """Return the host's latest title if the note never had it and the user hasn't set one; otherwise empty."""
        given = [one_line(self._renderer.clean(title), 200) for title in self._session.titles]
        fresh = [title for title in dict.fromkeys(given) if digest(title) not in self._ledger.titles]
        is_ours = not self._title or digest(self._title) in self._ledger.titles
        if fresh:
            self._ledger.add(self._writer, "title", *map(digest, fresh))
        return given[-1] if given and given[-1] in fresh and is_ours else ""

    def _progress(self, lists: dict[str, list[str]]) -> dict[str, flatyaml.Value | None]:
        """Return the properties that change as a session grows."""
        return {
            "ended": self._ended or self._session.started,
            "turns": self._ledger.turn,
            **{key: list(dict.fromkeys(items))[:_MAX_LISTED] for key, items in lists.items() if items},
        }

    def _origin(self) -> dict[str, flatyaml.Value | None]:
        """Return the properties that name the session which this one resumes, if it does."""
        if not (resumed := self._session.resumed):
            return {}
        return {"resumed_from": resumed.note_id, "resumed_after": resumed.turn, "resumed_hash": resumed.private_id}

    def _extend(self) -> None:
        """Append the pending blocks to the current file, and update its properties."""
        body, lists, title = self._pending.body, self._pending.lists, self._new_title()
        if not body and not title:
            return
        old = self._store.read(self._path) or b""
        document = frontmatter.parse_bytes(old)
        changes: dict[str, flatyaml.Value | None] = {"title": title} if title else {}
        if body:
            self._ended = max(filter(None, (self._ended, parse_time(document.text("ended")))), default=None)
            changes |= self._progress({key: document.items(key) + new for key, new in lists.items() if new})
            if "resumed_from" not in document.meta:
                changes |= self._origin()
            if document.text("branch") and self._session.branch not in ("", "HEAD"):
                changes["branch"] = self._session.branch  # it may have moved to another
            tags = document.items("tags")
            if not set(self._placement.tags) <= set(tags):
                changes["tags"] = list(dict.fromkeys([*tags, *self._placement.tags]))
            grown = frontmatter.Document(document.meta | changes, document.body + body)
            is_guess = digest(grown.text("title")) in self._ledger.guesses and "continues" not in grown.meta
            changes |= description.changes(grown, self._ledger, self._writer, self._renderer.clean, is_guess)
        self._store.revise(self._path, old, changes, body)
        self._title = flatyaml.as_text(changes.get("title")) or self._title
        self.written.append(self._path)

    def _plan(self) -> _NewFile:
        """Return the session's next file, which holds the pending blocks, and record it in the ledger."""
        session, placement, body, lists = self._session, self._placement, self._pending.body, self._pending.lists
        title, clean = self._new_title() or self._title, self._renderer.clean
        known = {"commits": list(dict.fromkeys(lists["commits"]))[:_MAX_LISTED], "branch": clean(session.branch)}
        document = frontmatter.Document(known, body)
        described = description.changes(document, self._ledger, self._writer, clean, retitle=not title)
        if not (title := title or described.get("title", "")):
            title = titles.from_prompt(clean(self._first_words))
            description.record(self._ledger, self._writer, "title", title)
        self._ledger.add(self._writer, "file")
        part = self._part_name(self._ledger.files[self._writer])
        path = layout.session_path(placement.project, session.started, title, part)
        if self._renderer.clean(path) != path:  # hyphens can join words into the shape of a key
            path = layout.session_path(placement.project, session.started, "", part)
        earlier = list(self._parts.values())
        subfolder = session.cwd.removeprefix(placement.checkout) if placement.checkout else session.cwd
        meta: dict[str, flatyaml.Value | None] = {
            "id": self.note_id,
            "kind": "session",
            "title": title,
            "outcome": described.get("outcome"),
            "project": placement.project,
            "created": session.started,
            **self._progress(lists),
            "tags": list(placement.tags) or None,
            "branch": session.branch or None,
            "host": session.host,
            "model": session.model or None,
            "agent": session.agent or None,
            "machine": placement.machine_name,
            "checkout": placement.checkout or None,
            "subfolder": (subfolder.strip("/") or None) if subfolder != session.cwd else None,
            "session_id": session.session_id,
            "part": part,
            "continues": layout.link_to(earlier[-1], title) if earlier else None,
            **self._origin(),
        }
        return _NewFile(path, part, title, meta, body)

    def _begin(self, new: _NewFile) -> None:
        self._store.create(new.path, {**new.meta, **self._placement.links(self._first_key)}, new.body)
        self._parts[new.part], self._title = new.path, new.title
        self.written.append(new.path)
