"""Takes back what this machine captured of a session before it learned that another machine had excluded it.

Only commits that were never pushed are rewritten, so that the text doesn't reach the remote even as history.
A note that loses anything is first copied to the local state, because its owner may have written in it.
"""

from pathlib import Path

from memvault.core.sync.late_captures import LateCapture, late_captures
from memvault.core.workspace import Workspace
from memvault.files import can_exist, write_atomic
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.origins import lineage_of
from memvault.policy import Origin
from memvault.vault import layout
from memvault.vault.conflict_copies import blob_id
from memvault.vault.git.repository import Entry, Repository, Tree
from memvault.vault.git.unpushed import unpushed_commits, with_replacements
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter
from memvault.vault.notes.frontmatter import Document
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.rewind import rewound
from memvault.vault.sessions.writer import writer_of


def copies_folder(workspace: Workspace) -> Path:
    """Return the folder that has the notes as they were before something was taken back."""
    return workspace.state / "taken-back"


def take_back_excluded(workspace: Workspace, tip: str) -> int:
    """Undo the unpushed captures of the sessions that `tip` excludes, and return how many sessions.

    Use under the write lock, before pushing.
    """
    repository, store = workspace.repository, workspace.store
    head = repository.head()
    captures = late_captures(workspace, head, tip) if tip and head not in ("", tip) else {}
    if not captures:
        return 0
    versions = _Versions(repository, captures)
    replacements = versions.replacements(unpushed_commits(repository, head, tip))
    new_head = with_replacements(repository, replacements, head, tip)
    if uncommitted := list(filter(layout.is_note, repository.status())):
        versions.note_pushed(repository.tree(head, *uncommitted))
    for path in {*repository.differences(head, new_head)[0], *uncommitted, *captures}:
        if not can_exist(workspace.root, path) or (workspace.root / path).is_symlink():
            continue
        if (data := store.read(path)) is None:
            continue
        if (kept := versions.cleaned(path, data)) != data:
            if layout.is_note(path):
                # Named by its content, because a title may have to be purged later.
                write_atomic(copies_folder(workspace) / f"{blob_id(data)[:12]}.md", data)
            store.replace(path, data, kept)
    store.apply((head, new_head))
    workspace.catalog.refresh()
    return len({capture.note_id for capture in captures.values()})


class _Versions:
    """Follows each note through the unpushed commits by its id and part, whatever it was renamed to."""

    def __init__(self, repository: Repository, captures: dict[str, LateCapture]) -> None:
        self._repository = repository
        self._captures = captures
        self._sessions = {capture.note_id for capture in captures.values()}
        self._grown: set[str] = set()  # the ledgers that have changed so far
        self._own: set[str] = set()  # the blobs that the unpushed commits wrote
        self._pushed: dict[tuple[str, str], bytes] = {}
        self._clean: dict[tuple[str, str], bytes] = {}  # the last version with nothing to take back
        self._known: dict[str, Document] = {}  # by path, for a file that loses its frontmatter

    def replacements(self, commits: dict[str, list[str]]) -> dict[tuple[str, Entry], bytes | None]:
        """Return what takes the place of each version that has something to take back."""
        repository, found = self._repository, dict[tuple[str, Entry], bytes | None]()
        for commit, parents in commits.items():
            sides = [repository.differences(parent, commit) for parent in parents] or [({}, repository.tree(commit))]
            for old, _ in sides:
                self.note_pushed(old)
            written = {path: entry for path, entry in sides[0][1].items() if all(path in new for _, new in sides)}
            self._grown |= written.keys() & self._captures.keys()
            for path, entry in written.items():
                self._own.add(entry.blob)
                if entry.is_file and (layout.is_note(path) or path in self._captures):
                    kept = self.cleaned(path, repository.read(entry.blob))
                    if kept is None or blob_id(kept) != entry.blob:
                        found[path, entry] = kept
        return found

    def note_pushed(self, files: Tree) -> None:
        """Record the versions of notes that came from the remote. After a plain `git pull` a note may have several."""
        for path, entry in files.items():
            if entry.blob in self._own or not entry.is_file or not layout.is_note(path):
                continue
            if document := self._concerned(path, data := self._repository.read(entry.blob)):
                base, clean = (each.get(document.identity, data) for each in (self._pushed, self._clean))
                self._clean[document.identity] = merge_note.merge(base, data, clean, one_wins=True).data
                self._pushed[document.identity] = data

    def cleaned(self, path: str, data: bytes) -> bytes | None:
        """Return the next version of a file without the late captures, or None if nothing is left of it."""
        if path in self._captures:
            return self._captures[path].pushed
        if not (document := self._concerned(path, data)):
            return data
        earlier = self._clean.get(document.identity)
        ledger = _ledger_of(document)
        if capture := self._captures.get(ledger):
            sequence = document.text("part").partition("-")[2] or "1"
            if sequence.isdecimal() and int(sequence) < (capture.pushed or b"").split().count(b"file"):
                return data  # capture had gone on to the next file
            if earlier is None:
                return None
            if ledger in self._grown or not _agree(document, earlier, "turns", "ended"):
                return rewound(data, earlier, capture.added)
        else:
            is_late = any(self._captures[each].note_id == document.text("parent_id") for each in self._grown)
            # An edit by hand sets neither property.
            if is_late and (earlier is None or not _agree(document, earlier, "turns", "updated")):
                return earlier
        self._clean[document.identity] = data
        return data

    def _concerned(self, path: str, data: bytes) -> Document | None:
        """Return a note's properties if a late capture wrote to it, or if it quotes such a session."""
        document = frontmatter.parse_bytes(data)
        if not document.text("id"):
            return self._known.get(path)
        parent = document.text("parent_id")
        quotes = parent in self._sessions and (Origin.QUOTED, note_key(parent)) in lineage_of(path, document).origins
        if not quotes and _ledger_of(document) not in self._captures:
            return None
        self._known[path] = Document(document.meta, "")
        return document


def _ledger_of(document: Document) -> str:
    note_id = document.text("conflict_of") or document.text("id")
    return captured_keys.path_of(note_id, writer_of(document.text("part")))


def _agree(document: Document, other: bytes, *keys: str) -> bool:
    properties = frontmatter.parse_bytes(other)
    return all(document.text(key) == properties.text(key) for key in keys)
