"""Imports other tools' sessions, with the same writer that capture uses."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memvault.core.capture import event_keys, replace_imported
from memvault.core.capture.admission import Admission
from memvault.core.capture.placement import link_earlier_notes, place
from memvault.core.capture.scan import scan, transcripts
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import Imported, OldSession
from memvault.core.projects.pages import link
from memvault.core.workspace import Progress, Workspace
from memvault.events import Event, Session, Speech, ToolCall
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Mark, Use
from memvault.text import count, digest
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault.sessions import turns
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.writer import SessionWriter, note_id_of, writer_id


def capture_originals(workspace: Workspace, sessions: list[OldSession], project: str, report: Imported) -> set[str]:
    """Capture the original transcripts that are still on this machine, and return the new sessions' ids.

    An original holds more than another tool's copy of it.
    """
    wanted = {old.session_id for old in sessions}
    found = [path for path in transcripts(hosts=[HOST]) if path.stem in wanted] if wanted else []
    new = [path for path in found if not workspace.catalog.parts(note_id_of(HOST, path.stem))]
    if found and not report.dry_run:
        scanned = scan(workspace, transcripts(found, [HOST]), project)
        report.notices += [f"{problem.path}: {problem.reason}" for problem in scanned.skipped]
        new = [path for path in new if workspace.catalog.parts(note_id_of(HOST, path.stem))]
    if new:
        report.notices.append(f"The original transcript is used for {count(len(new), 'session')}.")
    return {path.stem for path in new}


def add(
    workspace: Workspace,
    sessions: list[OldSession],
    originals: set[str],
    projects: ProjectChooser,
    report: Imported,
    progress: Progress,
) -> None:
    """Write each session's new events, and record the outcome in `report`. `originals` were just captured."""
    renderer = Renderer(workspace.redactor)
    for done, old in enumerate(sessions):
        progress(done, len(sessions))
        # One at a time, so that a long import holds up no agent's save.
        with workspace.store.writing():
            projects.admission.require_same_rules()
            note_id = note_id_of(HOST, old.session_id)
            held = workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)
            whole = Session(HOST, old.session_id, old.hint.folder, old.started, branch=old.branch, events=old.events())
            session = projects.admission.admit(whole, project=projects.project(old.hint), name=old.hint.name)
            if isinstance(session, Mark):
                report.skip(old.where, projects.reason(session, projects.project(old.hint)))
                continue
            events = _news(workspace, note_id, list(session.events), renderer)
            project = held[0].project if held else projects.project(old.hint) or old.hint.name
            if old.session_id in originals or (events and not held):
                report.add("session", project)
            elif events:
                report.updated["session"] += 1
            elif held:
                report.present.append(old.where)
            else:
                report.skip(old.where, "it holds nothing but the client's own messages")
            report.redacted += has_secret(workspace, events)
            if events and not report.dry_run:
                _write(workspace, replace(session, events=()), events, project, projects.admission, report.format)


def has_secret(workspace: Workspace, events: Iterable[Event]) -> bool:
    return any(workspace.redactor.find(_text(event)) for event in events)


def _write(
    workspace: Workspace, session: Session, events: list[Event], project: str, admission: Admission, source: str
) -> None:
    # The same import makes the same files on every machine, which git merges; any other makes files of its own.
    author = digest("import", project, session.started, *(event.key for event in events))
    links = link(workspace, project) | {replace_imported.SOURCE_KEY: source}
    placement = replace(
        place(workspace, admission, session), machine_id=author, machine_name="", project=project, links=lambda _: links
    )
    writer = SessionWriter(workspace.store, Renderer(workspace.redactor), session, placement)
    for event in events:
        writer.add(event)
    writer.finish()
    if writer.written:
        replace_imported.seal(workspace, writer.note_id, writer_id(writer.note_id, author), writer.written)
        workspace.catalog.update(writer.written)
        link_earlier_notes(workspace, workspace.catalog.find(NoteQuery(id=writer.note_id), use=Use.OPEN)[0])


def _news(workspace: Workspace, note_id: str, events: list[Event], renderer: Renderer) -> list[Event]:
    """Return the events that weren't imported before and are later than everything that was captured."""
    seen = Ledger.load(workspace.root, note_id).turn_of
    assign = event_keys.Keys(renderer.clean, seen).assign
    for event in events:
        assign(event)
    imported = replace_imported.imported_parts(workspace, note_id).values()
    captured = [
        note for note in workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN) if note.path not in imported
    ]
    if captured:
        covered = _covered(events, max(note.updated for note in captured))
        events = events[covered:]
        # The times don't overlap, so compare the text to see whether this is the same conversation.
        if not covered and (first := next((event for event in events if isinstance(event, Speech)), None)):
            bodies = (("", (workspace.store.read(note.path) or b"").decode(errors="replace")) for note in captured)
            if any(renderer.clean(first.text).strip() in turn.text for turn in turns.join(bodies)):
                return []
    return [
        event
        for event in events
        if event.key not in seen or (isinstance(event, ToolCall) and event.output and event.result_key not in seen)
    ]


def _covered(events: list[Event], ended: datetime) -> int:
    """Return how many events happened up to `ended`.

    Their dates are guessed, so an event with the same time of day as `ended` is taken for the last one.
    """
    times = list(enumerate((event.at for event in events), 1))
    exact = [number for number, at in times if at and at.time() == ended.time()]
    return max(exact or [number for number, at in times if not at or at <= ended], default=0)


def _text(event: Event) -> str:
    return f"{event.detail}\n{event.output}" if isinstance(event, ToolCall) else getattr(event, "text", "")
