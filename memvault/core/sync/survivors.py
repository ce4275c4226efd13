"""Undoes the pruning of a note that another machine had changed meanwhile.

A marker that stayed would make older releases delete the note, and would split a session that is resumed.
"""

from memvault.core.notes import enforce
from memvault.core.notes.lost_markers import accept_markers
from memvault.core.workspace import Workspace
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import SEQUEL, known_to_host
from memvault.policy import Use
from memvault.vault import layout, markers
from memvault.vault.notes import frontmatter
from memvault.vault.notes.frontmatter import Document
from memvault.vault.sessions.writer import note_id_of


def restore_survivors(workspace: Workspace) -> bool:
    """Bring back what was pruned with each note that is still here, and drop the markers. Return True if any.

    Use under the write lock, with a fresh catalog, and commit afterwards.
    """
    catalog, pruned = workspace.catalog, _pruned(workspace)
    if not pruned:
        return False
    notes = catalog.find(NoteQuery(keys=[f"n{name}" for name in pruned], is_own=True), use=Use.OPEN)
    # An edit that is held back hasn't reached the other machines, so for them the note is still gone.
    notes = [note for note in notes if workspace.repository.read_committed(note.path) is not None]
    waiting, done = {markers.name_of(note.id) for note in notes} & pruned, set[str]()
    removals: dict[str, _Removal] = {}
    while waiting:
        done.add(name := waiting.pop())
        commits = _pruning_commits(workspace, name)
        for commit in commits[:1]:
            removal = removals[commit] = removals.get(commit) or _Removal(workspace, commit)
            if removal.put_back(name, commits):
                waiting |= (removal.relatives_of(name) & pruned) - done
        if present := catalog.find(NoteQuery(keys=[f"n{name}"], is_own=True), use=Use.OPEN):
            if _has_sequel(workspace, name, present[0].host, present[0].session_id):
                workspace.store.delete(markers.path_of(name))  # the cut-off keeps the sequel's turns out of it
                workspace.store.apply()
            else:
                enforce.unmark(workspace, name, layout.FORGOTTEN)
    if done:
        accept_markers(workspace)
    return bool(done)


def _pruned(workspace: Workspace) -> set[str]:
    """Return the names of the notes that are marked for their age alone."""
    known = workspace.catalog.markers()
    # A history comes from `forget`, on a machine that didn't know of the pruning.
    forgotten = {markers.id_in(name) for name in known.forgotten if "-history-" in name}
    return (known.cut_offs.keys() & known.forgotten) - forgotten


def _pruning_commits(workspace: Workspace, name: str) -> list[str]:
    """Return the commits that added a note's cut-offs, newest first."""
    paths = [path for path in workspace.catalog.markers().paths() if path.startswith(f"{layout.FORGOTTEN}/{name}-")]
    return _log(workspace, "A", "HEAD", paths)


def _log(workspace: Workspace, change: str, commits: str, paths: list[str]) -> list[str]:
    options = "--full-history", "--topo-order", "--no-renames", f"--diff-filter={change}", "--format=%H", "--no-patch"
    return workspace.repository.run("log", *options, commits, "--", *paths).split()


def _has_sequel(workspace: Workspace, name: str, host: str, session_id: str) -> bool:
    known = workspace.catalog.markers()
    sequel = note_id_of(host, f"{known_to_host(session_id)}{SEQUEL}{known.cut_offs[name].ended}")
    return bool(workspace.catalog.find(NoteQuery(keys=[note_key(sequel)]), use=Use.OPEN) or known.marks_of(sequel))


class _Removal:
    """The files that one commit deleted."""

    def __init__(self, workspace: Workspace, commit: str) -> None:
        self._workspace, repository = workspace, workspace.repository
        self._before = repository.resolve(f"{commit}^")
        old, new = repository.differences(self._before, commit) if self._before else ({}, {})
        self._files = {path: entry.blob for path, entry in old.items() if path not in new and entry.is_file}
        self._notes: dict[str, Document] = {
            path: Document(frontmatter.parse_bytes(repository.read(blob)).meta, "")
            for path, blob in self._files.items()
            if layout.is_note(path)
        }

    def relatives_of(self, name: str) -> set[str]:
        """Return the names of a note's parent and of its children."""
        pairs = [{markers.name_of(each.text(key)) for key in ("id", "parent_id")} for each in self._notes.values()]
        return {each for pair in pairs if name in pair for each in pair}

    def put_back(self, name: str, pruning_commits: list[str]) -> bool:
        """Write a note's missing files and ledgers again. Return False if the user has removed it too."""
        workspace, store = self._workspace, self._workspace.store
        own = {path: each for path, each in self._notes.items() if markers.name_of(each.text("id")) == name}
        present = {note.part for note in workspace.catalog.find(NoteQuery(keys=[f"n{name}"]), use=Use.OPEN)}
        missing = [
            path
            for path, document in own.items()
            if document.text("part") not in present
            and set(_log(workspace, "D", f"{self._before}..HEAD", [path])) <= set(pruning_commits)
        ]
        if not present and not missing:
            return False
        ledgers = [
            path for path in self._files if path.startswith(f"{layout.LEDGERS}/") and markers.id_in(path) == name
        ]
        for path in missing + ledgers:
            if store.read(path) is None:
                store.replace(path, None, workspace.repository.read(self._files[path]))
        store.apply()
        workspace.catalog.update(missing)
        return True
