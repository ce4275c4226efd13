"""Tells `Admission` in which folder a session and its parent ran, even where their host doesn't say."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from memvault.core.capture import hook_metadata
from memvault.core.projects.folders import Folders
from memvault.core.projects.worktree_paths import repository_names
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.events import Session
from memvault.transcripts import Reader
from memvault.transcripts.common.paths import is_absolute


class SessionFolders:
    """Finds the folders of the sessions in `files`, the transcripts that will be read."""

    def __init__(self, workspace: Workspace, folders: Folders, files: Mapping[Path, Reader]) -> None:
        self.read: dict[str, str] = {}  # each session's folder, for a host that doesn't tell it to subagents
        self._workspace = workspace
        self._folders = folders
        self._files = files
        self._searched: set[str] = set()  # names of repositories

    def place(self, session: Session, reader: Reader) -> None:
        """Fill in a session's folder if its host didn't give the path, and look up its repository."""
        self._locate(session, reader.alias)
        self.read[session.session_id] = session.cwd
        self._find_repository(session.cwd)

    def _locate(self, session: Session, alias: Callable[[str], str]) -> None:
        """Give a session its folder, if its host stored none or only a name for it."""
        if not is_absolute(session.cwd):
            hinted = hook_metadata.recall(self._workspace, session.parent_session_id or session.session_id).get("cwd")
            known = (folder for folder in self._folders.remembered if alias(folder) == session.cwd)
            folder = hinted or next(known, session.cwd)
            if session.parent_session_id and session.parent_cwd == session.cwd:
                session.parent_cwd = folder
            session.cwd = folder

    def _find_repository(self, folder: str) -> None:
        """Look for the repository of a worktree that is gone among the folders of this scan's other sessions."""
        names = set(repository_names(folder)) - self._searched
        if not names or self._folders.repository_of(folder):
            return
        self._searched |= names
        fitting = (
            path for path, by in self._files.items() if any(by.alias(name) in str(path.parent) for name in names)
        )
        for path in {path.parent: path for path in fitting}.values():
            with suppress(MemvaultError, OSError, StopIteration):
                self._folders.checkout(self._files[path].first_session(path).cwd)
        self._folders.forget_guesses()

    def of_parent(self, session: Session) -> str:
        """Return the folder in which a subagent's parent started, or an empty string if that isn't known."""
        parent = session.parent_session_id
        if not parent or is_absolute(session.parent_cwd):
            return session.parent_cwd
        return hook_metadata.recall(self._workspace, parent).get("cwd") or self.read.get(parent, "")
