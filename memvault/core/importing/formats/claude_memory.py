"""Reads a claude-memory vault: its sessions, digests, insights and graph file."""

import re
import subprocess
from datetime import datetime
from pathlib import Path, PurePosixPath

from memvault import dates
from memvault.core.importing.formats import claude_memory_events, claude_memory_graph
from memvault.core.importing.formats.claude_memory_messages import Copy, copies, merged
from memvault.core.importing.formats.claude_memory_projects import folder_of, join_split_projects
from memvault.core.importing.formats.files import modified_at, parse_json, reason, sides, table, text_of
from memvault.core.importing.formats.unfinished_rebase import waiting_files
from memvault.core.importing.records import ForeignNote, Found, OldSession, Piece, ProjectHint
from memvault.errors import Unparsable
from memvault.events import Event

NAME = "claude-memory"
GRAPH = "knowledge-graph.json"
_FOLDERS = ("sessions", "summaries")
_STAMP = re.compile(r"(?mi)^(?:---[ \t]*\n{1,9})?[_*](?:Created|Added): (\d{4}[^_*\n]{4,30})[_*][ \t]*$")


def is_vault(folder: Path) -> bool:
    patterns = (GRAPH, "sessions/*/*/*.md", "summaries/*/*.md", "summaries/*/digests/*.md")
    return any(next(folder.glob(pattern), None) for pattern in patterns)


def read(root: Path) -> Found:
    found = Found(NAME)
    files = _Files(root, found)
    by_id: dict[str, list[str]] = {}
    for path in files.paths:
        try:
            if path == GRAPH:
                _graph(files.versions(path), files.modified(path), found)
            elif path.startswith("sessions/"):
                by_id.setdefault(_session_id(path, files), []).append(path)
            else:
                versions = [side for text in files.versions(path) for side in sides(text)]
                if PurePosixPath(path).parent.name == "digests":
                    found.notes.append(_digest(path, versions, files.modified(path), found))
                else:
                    found.notes.append(_insight(path, versions, files.modified(path)))
        except (OSError, Unparsable) as error:
            found.skip(path, reason(error))
    found.sessions = [_session(session_id, paths, files, found) for session_id, paths in by_id.items()]
    join_split_projects(found)
    return found


class _Files:
    def __init__(self, root: Path, found: Found) -> None:
        self._root = root
        try:
            self._waiting = waiting_files(root, *_FOLDERS, GRAPH)
        except (OSError, subprocess.SubprocessError):
            self._waiting = {}
            found.skip(".git", "a rebase is in progress, and git can't read the commits that wait in it")
        if self._waiting:
            found.notices.append("A rebase is in progress there; the commits that wait in it were read too.")
        present = [*root.glob(GRAPH), *(file for name in _FOLDERS for file in (root / name).rglob("*.[mM][dD]"))]
        paths = {file.relative_to(root).as_posix() for file in present if not file.is_dir()} | set(self._waiting)
        self.paths = sorted(path for path in paths if path.lower().endswith((".md", GRAPH)))

    def versions(self, path: str) -> list[str]:
        """Return the file's text in the work tree, and in any commits that an unfinished rebase has yet to replay."""
        file, waiting = self._root / path, self._waiting.get(path, [])
        if file.is_symlink() and not file.resolve().is_relative_to(self._root.resolve()):
            raise Unparsable("it is a link that leads out of the folder")
        return waiting if waiting and not file.exists() else [text_of(file), *waiting]

    def copies(self, paths: list[str]) -> list[Copy]:
        return [copy for path in paths for text in self.versions(path) for copy in copies(text)]

    def modified(self, path: str) -> datetime:
        return modified_at(self._root / path if (self._root / path).exists() else self._root)


def _session_id(path: str, files: _Files) -> str:
    fullest = max(files.copies([path]), key=lambda copy: len(copy.messages))
    if not fullest.messages:
        raise Unparsable("it holds no message")
    return fullest.session_id or PurePosixPath(path).stem


def _session(session_id: str, paths: list[str], files: _Files, found: Found) -> OldSession:
    versions = sorted(files.copies(paths), key=lambda copy: -len(copy.messages))
    fields = {name: value for version in reversed(versions) for name, value in version.fields.items()}
    messages, folders = merged(versions), PurePosixPath(paths[0]).parts[1:-1]
    # A folder is named after the day of capture, so its date is only the next best.
    days = filter(None, (dates.parse_time(PurePosixPath(path).parent.name) for path in paths))
    day = found.time(paths[0], fields.get("date")) or min(days, default=files.modified(paths[0]))
    if any(version.preface for version in versions):
        found.skip(f"{paths[0]}, the text above the first message", "it is no message")
    project = fields.get("project") or (folders[0] if folders else "unknown")
    folder = folder_of(project, claude_memory_events.paths_in(messages))
    started = next(filter(None, claude_memory_events.moments(messages, day)), day)

    def events() -> list[Event]:
        return claude_memory_events.events(merged(files.copies(paths)), day, folder)

    return OldSession(paths[0], session_id, ProjectHint(project, folder), fields.get("branch", ""), started, events)


def _digest(path: str, versions: list[str], modified: datetime, found: Found) -> ForeignNote:
    """Return a session's summary. Versions that differ are joined, so that neither hides the other."""
    split = [re.split(r"(?m)^---[ \t]*$", text, maxsplit=1) if table(text) else ["", text] for text in versions]
    head, parts = "\n".join(each[0] for each in split), PurePosixPath(path).parts
    fields, title = table(head), re.search(r"(?m)^# +(.+)", head)
    day, written = found.time(path, fields.get("date")), found.time(path, fields.get("summarized"))
    session_id = fields.get("session") or PurePosixPath(path).stem
    return ForeignNote(
        path,
        "summary",
        [Piece("\n\n".join(dict.fromkeys(each[-1].strip() for each in split)), day or written or modified)],
        ProjectHint(fields.get("project") or parts[1]),
        (NAME, "digest", session_id),
        title[1] if title else "",
        [tag for line in re.findall(r"(?m)^\*\*Tags:\*\*(.*)", head) for tag in re.findall(r"`([^`]+)`", line)],
        updated=written,
        session_id=session_id,
    )


def _insight(path: str, versions: list[str], modified: datetime) -> ForeignNote:
    file, pieces, title = PurePosixPath(path), [], ""
    for text in versions:
        if heading := re.match(r"\s*# +(.+)", text):
            title, text = title or heading[1].strip(), text[heading.end() :]
        preface, *stamped = _STAMP.split(text)
        times = [dates.parse_time(stamp) or modified for stamp in stamped[::2]]
        pieces += [Piece(preface, min(times, default=modified)), *map(Piece, stamped[1::2], times)]
    hint = ProjectHint(file.parts[1]) if len(file.parts) > 2 else ProjectHint(is_global=True)
    return ForeignNote(
        path, "insight", sorted(pieces, key=lambda piece: piece.at), hint, (NAME, path), title or file.stem
    )


def _graph(versions: list[str], modified: datetime, found: Found) -> None:
    graphs = []
    for text in (side for version in versions for side in sides(version)):
        try:
            if not claude_memory_graph.is_graph(graph := parse_json(text)):
                raise Unparsable("it has no lists of entities and relations")
            graphs.append(graph)
        except Unparsable as error:
            found.skip(GRAPH, error.cause)
    claude_memory_graph.read(graphs, GRAPH, modified, found)
