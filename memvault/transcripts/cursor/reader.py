"""Finds Cursor's files, and reads each conversation from the fullest record of it."""

import re
from collections.abc import Generator, Iterator
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.system.host_folders import in_application_data, in_homes, named_by
from memvault.transcripts.common import database, documents, event_log, jsonl
from memvault.transcripts.common.database import Database, Progress
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.paths import folder_among, folder_with
from memvault.transcripts.common.reader import Head, Reader, modified, unknown_format
from memvault.transcripts.cursor import state, transcript
from memvault.transcripts.cursor.index import Index

_TRANSCRIPTS = "agent-transcripts"
_MAX_PATHS = 200


def _folders() -> list[Path]:
    projects = named_by("CURSOR_CONFIG_DIR", "projects") + in_homes(".cursor", "projects")
    return [*in_application_data("Cursor", "User", "globalStorage"), *projects]


def _find(folder: Path) -> Iterator[Path]:
    yield from folder.glob("state.vscdb")
    for transcripts in sorted(folder.glob(f"*/{_TRANSCRIPTS}")):
        yield from files_under(transcripts, ".jsonl", ".txt")


def _subagents(path: Path) -> Iterator[Path]:
    own = path.parent if path.parent.name == stem_of(path) else path.with_name(stem_of(path))
    return files_under(own / "subagents", ".jsonl")


def _recognises(path: Path, head: Head) -> bool:
    if head.tables:
        return "cursorDiskKV" in head.tables or (path.suffix == ".vscdb" and "ItemTable" not in head.tables)
    if not head.records:
        return transcript.is_plain_text(path)
    return any("type" not in record and "role" in record and mapping(record, "message") for record in head.records)


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    if database.is_database(path):
        yield from state.read(path, reading)
        return
    with transcript.as_json_lines(path) as file:
        paths: list[str] = []
        prompts, last_line, is_known = 0, 0, False
        for line in jsonl.lines(file, []):
            is_known = is_known or "role" in line.record or line.record.get("type") == "turn_ended"
            if "role" in line.record or not last_line:
                last_line = line.number
            if transcript.prompt_in(line.record):
                prompts += 1
            if len(paths) < _MAX_PATHS:
                for block in items(mapping(line.record, "message"), "content"):
                    given = mapping(block, "input")
                    paths += [string(given, key) for key in ("path", "file_path", "working_directory")]
        if not last_line and jsonl.header(file) is None:
            return
        if not is_known:
            raise unknown_format("it holds no Cursor message")
        session = Session("cursor", stem_of(path), _cwd(path, paths), modified(path))
        if path.parent.name == "subagents":
            session.parent_session_id, session.parent_cwd = path.parent.parent.name, session.cwd
        for folder in _folders():
            if (folder / "state.vscdb").is_file():
                was_read = yield from _from_editor(folder, session, prompts, reading)
                if was_read:
                    return
        reading.bookmark = {}
        messages = transcript.Transcript(session, reading.problems, {last_line: modified(path)})
        session.events = event_log.follow(file, messages, reading)
        yield session


def _from_editor(folder: Path, session: Session, prompts: int, reading: Reading) -> Generator[Session, None, bool]:
    """Yield the session from the editor's database if that has all the prompts, and return whether it did.

    The database has the times and results that a transcript lacks. If it is behind, only its folder, title and parent
    are taken.
    """
    with Database(folder / "state.vscdb") as editor:
        try:
            index = Index(folder / "state.vscdb", editor)
            composer = state.composer(editor, session.session_id, [])
            fuller = state.session_of(session.session_id, composer, index, session.started)
            is_as_far = bool(composer) and state.count_prompts(editor, session.session_id, composer) >= max(prompts, 1)
        except (MemvaultError, OSError):
            return False
        session.cwd, session.titles = fuller.cwd or session.cwd, fuller.titles
        session.parent_session_id = session.parent_session_id or fuller.parent_session_id
        if is_as_far:
            session.started, session.model, session.branch = fuller.started, fuller.model, fuller.branch
            session.events = state.events(editor, session, composer, Progress(reading), "")
            yield session
        return is_as_far


def _slug(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", folder).strip("-")


def _cwd(path: Path, mentioned: list[str]) -> str:
    """Return the folder that a transcript belongs to or, if that can't be found, its slug."""
    project = next((folder.parent for folder in path.parents if folder.name == _TRANSCRIPTS), None)
    if not project:
        return ""
    return (
        string(documents.small(project / ".workspace-trusted"), "workspacePath")
        or folder_among(mentioned, lambda folder: _slug(folder).lower() == project.name.lower())
        or folder_with(project.name, _slug)
        or project.name
    )


READER = Reader(
    "cursor",
    _folders,
    _find,
    _recognises,
    _read,
    stamp=database.stamp,
    alias=_slug,
    subagents=_subagents,
    other_files=rf"\.vscdb\Z|/{_TRANSCRIPTS}/.*\.txt\Z",
)
