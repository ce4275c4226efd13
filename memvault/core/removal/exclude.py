"""Keeps folders and sessions out of the vault from now on."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memvault import config
from memvault.core.capture import opt_out
from memvault.core.capture.scan import transcripts
from memvault.core.notes.commit import commit
from memvault.core.notes.read import resolve
from memvault.core.projects.resolve import Folders
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound
from memvault.model import Note, Reading
from memvault.system.paths import absolute
from memvault.transcripts import READERS
from memvault.vault import layout
from memvault.vault.sessions.writer import note_id_of


@dataclass(frozen=True)
class Excluded:
    kind: str  # folder or session
    name: str
    captured: list[Note]  # what the vault has of it already, and keeps


@retry_on_damaged_index
def exclude(workspace: Workspace, target: str, undo: bool = False) -> Excluded:
    """`target` is a folder if it exists or looks like a path, and a session otherwise."""
    if os.path.isdir(target) or target.startswith(("/", "~", ".")) or ("/" in target and "/agent-" not in target):
        return _exclude_folder(workspace, absolute(target), undo)
    return _exclude_session(workspace, target, undo)


def exclude_folders(workspace: Workspace, folders: list[str]) -> None:
    config.save(workspace.home, "exclude", list(dict.fromkeys(map(absolute, [*workspace.config.exclude, *folders]))))


def _exclude_folder(workspace: Workspace, folder: str, undo: bool) -> Excluded:
    if undo:
        kept = [path for path in workspace.config.exclude if absolute(path) != folder]
        if kept == workspace.config.exclude:
            raise NotFound(f"{folder} isn't excluded", "`memvault config get exclude` lists the folders that are.")
        config.save(workspace.home, "exclude", kept)
        return Excluded("folder", folder, [])
    exclude_folders(workspace, [folder])
    if not workspace.exists:
        return Excluded("folder", folder, [])
    workspace.catalog.refresh()
    folders = Folders(workspace)
    projects = {folders.checkout(folder).project, *folders.projects_under(Path(folder))}
    projects = {workspace.catalog.project_aliases().get(name, name) for name in projects}
    sessions = workspace.catalog.notes("kind = 'session' AND parent_id = ''")
    return Excluded("folder", folder, list({note.id: note for note in sessions if note.project in projects}.values()))


def _exclude_session(workspace: Workspace, ref: str, undo: bool) -> Excluded:
    workspace.require_vault()
    try:
        captured = [note] if (note := resolve(workspace, ref)).kind == "session" else []
    except NotFound:
        captured = []
    session_id = captured[0].session_id if captured else _uncaptured_session(ref)
    store = workspace.store
    with store.writing():
        for host in [captured[0].host] if captured else READERS:
            note_id = note_id_of(host, session_id)
            marker = layout.marker_path(note_id, layout.EXCLUDED)
            store.replace(marker, store.read(marker), None if undo else f"{note_id}\n".encode())
        if undo:
            opt_out.remove(str(workspace.home), session_id)
        commit(workspace, "Include a session" if undo else "Exclude a session")
    return Excluded("session", session_id, [] if undo else captured)


def _uncaptured_session(ref: str) -> str:
    """Confirming the exclusion of a typo would be worse than refusing it."""
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w{26}", ref):
        return ref
    names = set()
    for path, reader in transcripts().items() if ref else ():
        is_its_file = path.stem == ref and path.suffix.startswith(".json")
        with suppress(MemvaultError, OSError):
            for session in reader.read(path, Reading()):
                if session.session_id == ref or is_its_file:
                    return session.session_id
                if session.session_id.startswith(ref) and not session.parent_session_id:
                    names.add(session.session_id)
    if len(names) != 1:
        cause = f"{ref!r} is no folder here, and fits {len(names)} sessions"
        raise NotFound(cause, "Give a folder's full path, or a session's whole id.")
    return names.pop()
