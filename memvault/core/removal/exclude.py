"""Keeps folders and sessions out of the vault from now on."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from memvault import config
from memvault.core.capture import opt_out
from memvault.core.capture.scan import survey, transcripts
from memvault.core.notes import enforce
from memvault.core.notes.commit import commit
from memvault.core.notes.lost_markers import INCLUDE_MESSAGE, accept_markers
from memvault.core.notes.read import resolve
from memvault.core.notes.shared_turns import forks_of, sessions_with
from memvault.core.projects.excluded import ExcludedFolders, warnings_about
from memvault.core.projects.folders import Folders
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound
from memvault.events import Reading, Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import CHAT_HOSTS, Note
from memvault.policy import Use
from memvault.system.path_forms import is_windows_path
from memvault.transcripts import READERS
from memvault.vault import layout, markers
from memvault.vault.sessions.writer import note_id_of

_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w{26}")


@dataclass(frozen=True)
class Excluded:
    kind: str  # folder or session
    name: str
    captured: list[Note] = field(default_factory=list)  # what the vault has of it already, and keeps
    warnings: list[str] = field(default_factory=list)


@retry_on_damaged_index
def exclude(workspace: Workspace, target: str, undo: bool = False) -> Excluded:
    """Exclude a folder, a pattern of folders or a session, or undo that. What looks like a path is taken for one."""
    is_path = target.startswith(("/", "~", ".")) or "*" in target or ("/" in target and "/agent-" not in target)
    if is_path or is_windows_path(target) or os.path.isdir(target):
        folder = config.full_path(target)
        return _include_folder(workspace, folder) if undo else _exclude_folder(workspace, folder)
    workspace.require_vault()
    return _include_session(workspace, target) if undo else _exclude_session(workspace, target)


def exclude_folders(workspace: Workspace, folders: list[str]) -> list[str]:
    """Add folders to the `exclude` setting. Return a warning for each that doesn't exist."""
    patterns = dict.fromkeys(map(config.full_path, [*workspace.config.exclude, *folders]))
    config.save(workspace.home, "exclude", list(patterns))
    ExcludedFolders(folders, Folders(workspace))  # notes their worktrees now, in case those are removed
    return warnings_about(folders)


def _exclude_folder(workspace: Workspace, folder: str) -> Excluded:
    warnings = exclude_folders(workspace, [folder])
    if not workspace.exists:
        return Excluded("folder", folder, [], warnings)
    excluded = ExcludedFolders([folder], Folders(workspace))
    if any(top != checkout.main and excluded.covers(top) for top, checkout in excluded.folders.remembered.items()):
        # Admission remembers which sessions are from those worktrees, whose paths may be reused before the next scan.
        with Workspace(str(workspace.root), str(workspace.home)) as with_new_setting:
            survey(with_new_setting, transcripts(hosts=list(READERS)))
    catalog = workspace.catalog
    catalog.refresh()
    aliases = catalog.project_aliases()
    projects = {aliases.get(name, name) for name in excluded.projects()}
    sessions = catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.OPEN)
    return Excluded(
        "folder", folder, list({note.id: note for note in sessions if note.project in projects}.values()), warnings
    )


def _include_folder(workspace: Workspace, folder: str) -> Excluded:
    kept = [path for path in workspace.config.exclude if config.full_path(path) != folder]
    if kept == workspace.config.exclude:
        raise NotFound(f"{folder} isn't excluded", "`memvault config get exclude` lists the folders that are.")
    config.save(workspace.home, "exclude", kept)
    return Excluded("folder", folder)


def _exclude_session(workspace: Workspace, ref: str) -> Excluded:
    note = _captured_session(workspace, ref)
    session = None if note else _uncaptured_session(ref)
    session_id = note.session_id if note else session.session_id if session else ref
    keys = [event.key for event in session.events] if session else []
    with workspace.store.writing():
        for host in [note.host] if note else (*READERS, *CHAT_HOSTS):
            enforce.mark(workspace, note_id_of(host, session_id), layout.EXCLUDED)
        if note:
            enforce.record_history(workspace, layout.EXCLUDED, note.id, session_id, note.created)
        elif session and keys:
            note_id, started = note_id_of(session.host, session_id), int(session.started.timestamp())
            path, data = markers.history_file(layout.EXCLUDED, note_id, session_id, started, keys)
            workspace.store.replace(path, workspace.store.read(path), data)
        commit(workspace, "Exclude a session")
    forks = forks_of(workspace, [note]) if note else []
    if session:
        workspace.catalog.refresh()
        forks = sessions_with(workspace, session.started, keys)
    warnings = [
        f"Session {fork.id} shares turns with it, and may go on being captured: memvault exclude {fork.id}"
        for fork in forks
        if not workspace.catalog.markers().marks_of(fork.id)
    ]
    return Excluded("session", session_id, [note, *forks] if note else forks, warnings)


def _include_session(workspace: Workspace, ref: str) -> Excluded:
    session = _captured_session(workspace, ref) or _uncaptured_session(ref)
    session_id = session.session_id if session else ref
    with workspace.store.writing():
        commit(workspace)  # puts back any other marker that is missing, before those present are accepted
        for host in (*READERS, *CHAT_HOSTS):
            enforce.unmark(workspace, note_id_of(host, session_id), layout.EXCLUDED)
        accept_markers(workspace)
        opt_out.remove(str(workspace.home), session_id)
        commit(workspace, INCLUDE_MESSAGE)
    return Excluded("session", session_id)


def _captured_session(workspace: Workspace, ref: str) -> Note | None:
    with suppress(NotFound):
        if (note := resolve(workspace, ref)).kind == "session":
            return note
    return None


def _uncaptured_session(ref: str) -> Session | None:
    """Find a session among this machine's transcripts. Only a whole id may name one that isn't here.

    Confirming the exclusion of a typo would be worse than refusing it.
    """
    is_whole, fitting = bool(_WHOLE_ID.fullmatch(ref)), {}
    for path, reader in transcripts(hosts=list(READERS)).items():
        if not ref or (is_whole and ref not in str(path) and path.suffix != ".db"):
            continue
        is_its_file = path.stem == ref and path.suffix.startswith(".json")
        with suppress(MemvaultError, OSError):
            for session in reader.read(path, Reading()):
                is_it = session.session_id == ref or is_its_file
                if is_it or (session.session_id.startswith(ref) and not session.parent_session_id):
                    session.events = list(session.events)
                    fitting[session.session_id] = session
                if is_it:
                    return session
    if len(fitting) != 1 and not is_whole:
        cause = f"{ref!r} is no folder here, and fits {len(fitting)} sessions"
        raise NotFound(cause, "Give a folder's full path, or a session's whole id.")
    return next(iter(fitting.values()), None)
