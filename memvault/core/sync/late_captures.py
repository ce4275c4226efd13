"""Finds the sessions that this machine has captured, and not pushed, although the remote excludes them."""

from collections.abc import Iterator
from dataclasses import dataclass

from memvault.core.notes.lost_markers import INCLUDE_MESSAGE
from memvault.core.notes.resumed_chain import continuations
from memvault.core.notes.shared_turns import forks_of, sessions_with
from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.index.catalog.marks import note_key, private_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, known_to_host
from memvault.policy import Use
from memvault.vault import layout, markers
from memvault.vault.sessions.rewind import lines_added


@dataclass(frozen=True)
class LateCapture:
    """One ledger that has grown."""

    note_id: str
    pushed: bytes | None  # the ledger as the remote has it, or last had it
    added: list[list[str]]  # the words of its other lines


def late_captures(workspace: Workspace, head: str, tip: str) -> dict[str, LateCapture]:
    """Return what the commits that `tip` lacks have captured against its exclusions, by the path of the ledger."""
    exclusions = workspace.repository.tree(tip, layout.EXCLUDED)
    if not exclusions:
        return {}
    unpushed = _Unpushed(workspace, head, tip)
    if not unpushed.ledgers:
        return {}
    workspace.catalog.refresh()
    excluded = {
        markers.id_in(path) for path in exclusions if path == markers.path_of(markers.id_in(path), layout.EXCLUDED)
    }
    excluded -= unpushed.lifted()
    forks = [
        (fork, markers.id_in(path))
        for path, entry in exclusions.items()
        if markers.id_in(path) in excluded
        for fork in _with_history(workspace, path, entry.blob)
    ]
    sessions = set(excluded)
    for note in workspace.catalog.find(
        NoteQuery(origin_keys=list(map(note_key, excluded)), is_session=True), use=Use.OPEN
    ):
        sessions.add(note.id)
    for note in workspace.catalog.find(NoteQuery(keys=list(map(note_key, excluded)), is_session=True), use=Use.OPEN):
        sessions |= {each.id for each in _family(workspace, note)}
        forks += [(fork, note.id) for fork in forks_of(workspace, [note])]
    for fork, origin in forks:
        # Copies don't tell which came first. One that was pushed, or captured despite the marker, may be the origin.
        if unpushed.began_without(fork.id, markers.path_of(origin, layout.EXCLUDED)):
            sessions |= {each.id for each in _family(workspace, fork)}
    found = {path: unpushed.growth(note_id, path) for note_id in sessions for path in unpushed.ledgers.get(note_id, ())}
    return {path: capture for path, capture in found.items() if capture.added}


def _family(workspace: Workspace, session: Note) -> Iterator[Note]:
    """Yield a session, its sequels and resumed copies, and their subagents at any depth."""
    waiting, seen = [session], {session.id}
    while waiting:
        yield (note := waiting.pop())
        query = NoteQuery(origin_keys=[note_key(note.id), private_key(note.session_id)], is_session=True)
        copies = {copy.id for copy, _ in continuations(workspace, note)}
        for other in workspace.catalog.find(query, use=Use.OPEN):
            is_sequel = known_to_host(other.session_id) == known_to_host(note.session_id)
            if other.id not in seen and (other.is_subagent or is_sequel or other.id in copies):
                seen.add(other.id)
                waiting.append(other)


def _with_history(workspace: Workspace, path: str, blob: str) -> list[Note]:
    """Return the sessions that have events which the file at `path` lists, if it is a history."""
    started = markers.start_in(path)
    return sessions_with(workspace, started, decode(workspace.repository.read(blob)).split()) if started else []


class _Unpushed:
    """What the commits that the remote lacks did to ledgers and exclusions."""

    def __init__(self, workspace: Workspace, head: str, tip: str) -> None:
        self._repository = workspace.repository
        self._range = head, "--not", tip
        self._head, self._tip = head, tip
        self.ledgers: dict[str, list[str]] = {}  # the paths of those that were written to, by note id
        for path in self._paths("--diff-filter=AM", folder=layout.LEDGERS):
            self.ledgers.setdefault(markers.id_in(path), []).append(path)

    def lifted(self) -> set[str]:
        """Return the ids of the sessions whose exclusion was undone here."""
        paths = self._paths("--diff-filter=D", f"--grep=^{INCLUDE_MESSAGE}$", folder=layout.EXCLUDED)
        if base := self._repository.ask("merge-base", self._head, self._tip):
            before, after = (self._repository.tree(each, layout.EXCLUDED) for each in (base, self._head))
            paths |= {path for path in before.keys() - after.keys() if not markers.start_in(path)}
        return set(map(markers.id_in, paths))

    def began_without(self, note_id: str, marker: str) -> bool:
        """Return True if a session was never pushed, and was first captured while this machine lacked a marker."""
        if not (paths := self.ledgers.get(note_id)):
            return False
        folder = paths[0].rpartition("/")[0]
        if note_id in map(markers.id_in, self._repository.tree(self._tip, folder)):
            return False
        return not self._repository.tree(self._writers(paths[0], *self._range)[-1], marker)

    def growth(self, note_id: str, path: str) -> LateCapture:
        # A ledger that was deleted and put back is in the remote's history, and is nothing new.
        pushed = next((self._read(commit, path) for commit in self._writers(path, "-1", self._tip)), None)
        versions = (self._read(commit, path) for commit in self._writers(path, *self._range))
        return LateCapture(note_id, pushed, lines_added(pushed or b"", max(versions, key=len)))

    def _paths(self, *options: str, folder: str) -> set[str]:
        listing = "--full-history", "--no-renames", "--name-only", "--format=", "-z"
        return set(self._repository.run("log", *listing, *options, *self._range, "--", folder).split("\0")) - {""}

    def _writers(self, path: str, *commits: str) -> list[str]:
        """Return the commits that wrote a file, newest first."""
        options = "--full-history", "--topo-order", "--no-renames", "--diff-filter=AM", "--format=%H", "--no-patch"
        return self._repository.run("log", *options, *commits, "--", path).split()

    def _read(self, commit: str, path: str) -> bytes:
        return self._repository.read(self._repository.tree(commit, path)[path].blob)
