"""Carries a project that was named after an ssh alias or `insteadOf` over to its remote's real address."""

import json

from memvault.core.notes import rename_project
from memvault.core.projects.excluded import list_together
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import known_projects
from memvault.core.workspace import Workspace
from memvault.files import write_atomic
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import SHARED_KINDS
from memvault.policy import Use
from memvault.system.state import load_state


def join_aliased_projects(workspace: Workspace, folders: Folders) -> None:
    """Move each aliased project's notes, teams and entry in `only_projects` to its real address.

    Two names are joined only once, so that the user can split them again.
    """
    file = workspace.state / "joined-aliases.json"
    if not file.exists():
        for main in {each.main for each in folders.remembered.values()}:
            folders.checkout(main)  # it may be remembered by its alias alone
        write_atomic(file, b"[]")
    done: set[str] = load_state(file, set, set())
    aliased = {each.as_written: each.project for each in folders.remembered.values() if each.as_written}
    for old in sorted(aliased.keys() - done):
        list_together(workspace, {old, aliased[old]})
        _keep_sharing(workspace, old, aliased[old])
        if old in known_projects(workspace) or old in workspace.catalog.project_aliases():
            rename_project.join_address(workspace, old, aliased[old])
            write_atomic(file, json.dumps(sorted(done := done | {old})).encode())


def _keep_sharing(workspace: Workspace, old: str, real: str) -> None:
    """Share the real address with the alias's teams, unless that would send notes that the user never offered them."""
    if any(source.is_team and old in source.projects for source in workspace.sources.load().values()):
        workspace.catalog.refresh()
        notes = workspace.catalog.find(NoteQuery(is_session=False, is_own=True), use=Use.FIND)
        if not any(note.stated_project == real and note.kind in SHARED_KINDS for note in notes):
            rename_project.share_under(workspace, old, real)
