"""Works out where an admitted session's note goes, and which notes it links to."""

import posixpath
from contextlib import suppress

from memvault.core.capture import hook_metadata, replace_imported
from memvault.core.capture.admission import Admission
from memvault.core.capture.forks import FirstKeys
from memvault.core.notes.fork_origin import forks_of
from memvault.core.notes.old_buffers import restore_turns
from memvault.core.notes.write import clean_tags
from memvault.core.projects import pages
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable
from memvault.events import Session
from memvault.index.catalog.marks import file_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import PRIVATE_TAG, Use
from memvault.transcripts.common.paths import is_absolute
from memvault.vault import layout
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.writer import Placement, note_id_of, writer_of


def place(workspace: Workspace, admission: Admission, session: Session, tags: str = "") -> Placement:
    """Return what the writer needs to know besides the transcript. Use under the write lock.

    `tags` apply unless the session's own hook gave some.
    """
    note_id = note_id_of(session.host, session.session_id)
    parts = workspace.catalog.parts(note_id)
    writers = set(captured_keys.paths_of(workspace.root, note_id))
    if writers - set(map(writer_of, parts)) or not all((workspace.root / path).exists() for path in parts.values()):
        workspace.catalog.refresh()  # a pull, a rename or another scan came since ours began
        parts = workspace.catalog.parts(note_id)
    # Adding to a file that an editor has set back would hide that. Another git tool may have committed it.
    if parts:
        restore_turns(workspace, parts.values(), admission.checked_commit)
    if parts and replace_imported.meet(workspace, session):
        parts = workspace.catalog.parts(note_id)
    known = hook_metadata.recall(workspace, session.parent_session_id or session.session_id)
    names = known.get("tags", tags).split()
    if known.get("is_private"):  # it is a fork of a private session that has been forgotten
        names.append(PRIVATE_TAG)
    project = admission.project_of(session)
    if session.started_above:
        _refile(workspace, note_id, project)
    # A file that has lost its frontmatter still goes by its writer's key.
    strays = NoteQuery(keys=[file_key(writer) for writer in writers], is_session=False)
    top = admission.folders.checkout(session.cwd).top
    return Placement(
        workspace.machine_id,
        workspace.machine_name,
        project,
        parts,
        relative=lambda path: _relative(path, top),
        links=lambda first_key: (
            pages.link(workspace, project)
            | _links(workspace, admission.first_keys, session, first_key)
            | _resumes(workspace, session)
        ),
        checkout=top if is_absolute(top) else "",
        has_stray_part=bool(writers and not parts and workspace.catalog.find(strays, use=Use.OPEN)),
        keep_thinking=workspace.config.keep_thinking,
        tags=clean_tags(workspace, names),
        refusals=lambda: admission.refusals(session),
    )


def link_earlier_notes(workspace: Workspace, session: Note) -> None:
    """Link to a session that has just been captured the subagents, forks and saved notes that came before it."""
    catalog, store = workspace.catalog, workspace.store
    subagents = catalog.find(NoteQuery(parent_id=session.id, is_session=True), use=Use.OPEN)
    saved = catalog.find(NoteQuery(session_id=session.session_id, is_session=False), use=Use.OPEN)
    forks = forks_of(workspace, session)
    for note in subagents + saved + forks:
        key = "fork_of" if note in forks else "parent" if note.is_subagent else "session"
        link = {key: layout.link_to(session.path, session.title)}
        if (old := store.read(note.path)) is not None:
            with suppress(Unparsable):
                store.revise(note.path, old, link)
    store.apply()


def _refile(workspace: Workspace, note_id: str, project: str) -> None:
    """Move a captured session and its subagents to a project, if they aren't in it."""
    catalog, store = workspace.catalog, workspace.store
    queries = NoteQuery(id=note_id), NoteQuery(parent_id=note_id, is_session=True)
    notes = [note for query in queries for note in catalog.find(query, use=Use.OPEN) if note.stated_project != project]
    for note in notes:
        with suppress(Unparsable):
            store.revise(
                note.path, store.read(note.path) or b"", {"project": project, **pages.link(workspace, project)}
            )
    store.apply()
    catalog.update([note.path for note in notes])


def _relative(path: str, top: str) -> str:
    top = top.replace("\\", "/").rstrip("/")
    return posixpath.normpath(path.replace("\\", "/")).removeprefix(f"{top}/") if top else path


def _resumes(workspace: Workspace, session: Session) -> dict[str, str]:
    """Return the link from a resumed copy to the session that it continues."""
    origins = workspace.catalog.find(NoteQuery(id=session.resumed.note_id), use=Use.OPEN) if session.resumed else []
    return {"resumes": layout.link_to(origins[0].path, origins[0].title)} if origins else {}


def _links(workspace: Workspace, first_keys: FirstKeys, session: Session, first_key: str) -> dict[str, str]:
    """Return the properties that name a new session's parent, or the session that it was forked from."""
    catalog = workspace.catalog
    if session.parent_session_id:
        parent_id = note_id_of(session.host, session.parent_session_id)
        for parent in catalog.find(NoteQuery(id=parent_id), use=Use.OPEN):
            return {"parent_id": parent_id, "parent": layout.link_to(parent.path, parent.title)}
        return {"parent_id": parent_id}
    links = {"forked_from": session.forked_from} if session.forked_from else {}
    # A fork copies its origin's records, times included. Neither file may say which of the two came first.
    own_id = note_id_of(session.host, session.session_id)
    for note in first_keys.sessions_with(first_key, session.started):
        if note.id != own_id:
            stated = {} if note.session_id == session.forked_from else links  # the link says that already
            return stated | {"shares_history_with": layout.link_to(note.path, note.title)}
    if session.forked_from:
        for origin in catalog.find(NoteQuery(id=note_id_of(session.host, session.forked_from)), use=Use.OPEN):
            return links | {"fork_of": layout.link_to(origin.path, origin.title)}
    return links
