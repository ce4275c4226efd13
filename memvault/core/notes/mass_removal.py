"""Notices when many notes are removed at once, so that a person decides before that is synced."""

from dataclasses import dataclass, field

from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.files import can_exist, decode, read_if_present, write_atomic
from memvault.text import count
from memvault.vault import layout, markers
from memvault.vault.git.filters import Filters
from memvault.vault.git.repository import Tree
from memvault.vault.notes import frontmatter, project_page

# Ends the message of a commit whose deletions have passed this check, so that no other machine asks again.
CHECKED = "Deletions: checked"

_MANY_NOTES = 5  # fewer are never taken for an accident
_TOO_MANY_NOTES = 25
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class NotesVanished(MemvaultError):
    def __init__(self, number: int, where: str = "the vault") -> None:
        remedy = "Run `memvault sync --restore` to keep them, or `memvault sync --yes` to delete them everywhere."
        super().__init__(f"{count(number, 'note')} vanished from {where} at once, so nothing was synced", remedy)


@dataclass
class Removal:
    """What other tools' commits deleted or emptied, with each file as it was before."""

    notes: Tree = field(default_factory=dict)
    others: Tree = field(default_factory=dict)  # ledgers, attachments and bare pages, which come back with the notes


def is_mass(removed: int, total: int) -> bool:
    """Return True if removing so many of `total` notes at once may be an accident."""
    return removed >= _TOO_MANY_NOTES or (removed >= _MANY_NOTES and removed * 2 > total)


def is_mass_in(workspace: Workspace, commit: str, removed: int) -> bool:
    """Return True if removing so many of a commit's notes may be an accident.

    Project pages and starter files don't count towards the total.
    """
    if not _MANY_NOTES <= removed < _TOO_MANY_NOTES:
        return removed >= _TOO_MANY_NOTES
    paths = workspace.repository.tree(commit).keys() - layout.skeleton().keys()
    return is_mass(removed, sum(layout.is_note(path) and not path.startswith("projects/") for path in paths))


def removed_between(workspace: Workspace, old: str, new: str) -> Removal:
    """Return what went between two commits and was not renamed, forgotten or deleted through memvault."""
    repository = workspace.repository
    before, after = repository.differences(old, new)
    gone = {path: entry for path, entry in before.items() if path not in after or after[path].blob == _EMPTY_BLOB}
    if sum(map(layout.is_note, gone)) < _MANY_NOTES:
        return Removal()
    listing = "--diff-filter=DM", "--no-renames", "--name-only", "--format=", "-z"
    checked = set(repository.ask("log", f"--grep=^{CHECKED}$", *listing, f"{old}..{new}").split("\0"))
    added = {entry.blob for path, entry in after.items() if path not in before and layout.is_note(path)}
    renamed = {frontmatter.parse_bytes(repository.read(blob)).identity for blob in added} - {("", "")}
    marked = repository.tree(new, layout.FORGOTTEN)
    removal = Removal()
    for path, entry in gone.items():
        if path in checked or not entry.is_file or entry.blob in added or markers.is_marker(path):
            continue
        if not layout.is_note(path):
            removal.others[path] = entry
            continue
        document = frontmatter.parse_bytes(repository.read(entry.blob))
        if project_page.is_untouched(document):
            removal.others[path] = entry
            continue
        ids = document.text("id") or layout.id_by_path(path), document.text("parent_id")
        if document.identity not in renamed and not any(markers.path_of(each) in marked for each in ids):
            removal.notes[path] = entry
    return removal


def put_back(workspace: Workspace, removal: Removal) -> int:
    """Write the removed files again, where they are still missing or empty. Use under the write lock."""
    store, restored = workspace.store, 0
    removed = removal.notes | removal.others
    filters = Filters(workspace.repository, removed)
    for path, entry in removed.items():
        if can_exist(workspace.root, path) and not (present := store.read(path)):
            store.replace(path, present, filters.smudge(path, workspace.repository.read(entry.blob)))
            restored += 1
    store.apply()
    return restored


def last_checked(workspace: Workspace, head: str) -> str:
    """Return the last commit that memvault has looked at. Those from there to `head` were made by other tools."""
    stored = decode(read_if_present(workspace.state / "checked-commit") or b"").strip()
    is_behind = stored and head and stored != head and workspace.repository.ask("merge-base", stored, head) == stored
    return stored if is_behind else head


def mark_checked(workspace: Workspace, head: str) -> None:
    file = workspace.state / "checked-commit"
    if read_if_present(file) != head.encode():
        write_atomic(file, head.encode(), is_durable=False)
