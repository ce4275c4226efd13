"""Imports the conversations of a ChatGPT or claude.ai export as sessions, one at a time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from memvault.core.capture.placement import place
from memvault.core.importing.formats import chat_files, chatgpt, claude_ai
from memvault.core.importing.formats.chat_tree import Node
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import Imported, ProjectHint
from memvault.core.importing.sessions import has_secret
from memvault.core.notes.commit import commit
from memvault.core.projects import pages
from memvault.core.workspace import Progress, Workspace
from memvault.errors import Unparsable
from memvault.events import Aside, Event, Session, ToolCall
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import BRANCH
from memvault.policy import Mark, Use
from memvault.text import digest, one_line
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.writer import SessionWriter, note_id_of

_READERS = {"chatgpt": chatgpt.read, "claude-ai": claude_ai.read}
_UNTITLED = ("", "New chat", "Untitled")
_COMMIT_EVERY = 2000  # sessions, so that an interrupted import leaves little to commit
_MEGABYTE = 1_000_000


def add(workspace: Workspace, path: Path, projects: ProjectChooser, report: Imported, progress: Progress) -> None:
    """Write what is new in each conversation of an export. Progress is in megabytes."""
    importer = _Importer(workspace, projects, report)
    with ExitStack() as stack:
        files = chat_files.files_at(path, stack)
        total, done = sum(file.size for file in files), 0
        for file in files:

            def on_read(position: int, before: int = done) -> None:
                progress((before + position) // _MEGABYTE, total // _MEGABYTE + 1)

            number = 0
            try:
                for record in chat_files.records(file, on_read):
                    number += 1
                    importer.take(record, f"{file.name}, conversation {number}")
                    del record  # or it would stay in memory while the next is read
            except Unparsable as error:
                if not number and len(files) == 1:
                    raise Unparsable(f"{path}: {error.cause}", error.remedy) from None
                report.skip(f"{file.name}, from conversation {number + 1} on", f"{error.cause}. {error.remedy}")
            done += file.size
    if unknown := sorted(one_line(kind, 40) or "(unnamed)" for kind in importer.unknown):
        report.notices.append(f"Content of unknown kinds was left out: {', '.join(unknown[:10])}.")


class _Importer:
    def __init__(self, workspace: Workspace, projects: ProjectChooser, report: Imported) -> None:
        self.unknown: set[str] = set()
        self._workspace, self._projects, self._report = workspace, projects, report
        self._renderer = Renderer(workspace.redactor)
        self._written = 0

    def take(self, record: object, where: str) -> None:
        """Import one conversation, or report why it is skipped. `where` locates it in the export."""
        if not (host := chat_files.host_of(record)) or not isinstance(record, dict):
            self._report.skip(where, record.cause if isinstance(record, Unparsable) else "it is no conversation")
            return
        chat = _READERS[host](record)
        self.unknown |= chat.unknown
        if not (ordered := chat.in_order()):
            self._report.skip(where, "it has no messages")
            return
        first = ordered[0][0]
        started = chat.started or first.at or datetime.fromtimestamp(0, UTC)
        session = Session(host, one_line(chat.id, 200) or digest(first.id, started), "", started, model=chat.model)
        session.titles = [] if chat.title.strip() in _UNTITLED else [chat.title]
        session.events = [event for node, _ in ordered for event in node.events]
        with self._workspace.store.writing():  # for each, so that a long import holds up no agent's save
            self._session(session, ordered, where)

    def _session(self, whole: Session, ordered: list[tuple[Node, Node | None]], where: str) -> None:
        workspace, report, admission = self._workspace, self._report, self._projects.admission
        admission.require_same_rules()
        note_id = note_id_of(whole.host, whole.session_id)
        held = workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)
        # A chat has no folder. In the current project it would pass for the place where work stopped.
        hint = ProjectHint(name=os.environ.get("MEMVAULT_PROJECT") or whole.host)
        project = held[0].stated_project if held else self._projects.project(hint) or whole.host
        session = admission.admit(whole, project=project)
        if isinstance(session, Mark):
            report.skip(where, self._projects.reason(session, project))
            return
        ledger = Ledger.load(workspace.root, note_id)
        news = {event.key: event for event in session.events if ledger.news_in(event)}
        if not news:
            report.present.append(where)
        elif held:
            report.updated["session"] += 1
        else:
            report.add("session", project)
        if report.dry_run:
            report.redacted += has_secret(workspace, news.values())
            return
        if not news and all(
            digest(one_line(self._renderer.clean(title), 200)) in ledger.titles for title in whole.titles
        ):
            return
        placement = place(workspace, admission, replace(session, events=()))
        links = pages.link(workspace, project)
        placement = replace(placement, machine_name="", project=project, links=lambda _: links)
        writer = SessionWriter(workspace.store, self._renderer, session, placement)
        _write(writer, ordered, news, ledger.turn_of)
        writer.finish()
        for path in writer.written:  # one at a time, which takes less memory
            workspace.catalog.update([path])
        if any(b"[REDACTED:" in (workspace.store.read(path) or b"") for path in writer.written):  # looking is slow
            report.redacted += has_secret(workspace, news.values())
        self._written += 1
        if not self._written % _COMMIT_EVERY:
            commit(workspace, f"Import from {report.format}")


def _write(
    writer: SessionWriter, ordered: list[tuple[Node, Node | None]], news: dict[str, Event], turn_of: dict[str, int]
) -> None:
    """Add the new events. A message that doesn't follow the one before it in the note opens a branch."""
    turn_of = dict(turn_of)
    turn = max(turn_of.values(), default=0)
    latest = next((key for key in reversed(turn_of) if turn_of[key] == turn), "")
    for node, before in ordered:
        events = [event for event in node.events if event.key in news]
        earlier = set(_keys(before)) if before else set()
        if events and latest and latest not in earlier and not any(key in turn_of for key in _keys(node)):
            after = max((turn_of.get(key, 0) for key in earlier), default=0)
            title = f"{BRANCH} after turn {after}" if after else BRANCH
            events.insert(0, Aside(key=digest(node.id, "branch"), role=events[0].role, at=node.at, title=title))
        for event in events:
            turn = writer.add(event) or turn
            turn_of[latest := event.key] = turn


def _keys(node: Node) -> Iterator[str]:
    for event in node.events:
        yield event.key
        if isinstance(event, ToolCall) and event.result_key:
            yield event.result_key
