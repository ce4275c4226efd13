"""Commits what changed in the vault, whoever changed it, except what must not spread."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from memvault.core.notes import enforce, mass_removal
from memvault.core.notes.lost_markers import accept_markers, restore_markers
from memvault.core.notes.old_buffers import restore_turns
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import Busy, GitError
from memvault.files import can_exist, read_if_present
from memvault.index.catalog import facts
from memvault.index.catalog.origins import lineage_of
from memvault.policy import Mark
from memvault.text import count, digest, one_line
from memvault.vault import layout
from memvault.vault.git import commit_checks
from memvault.vault.git.commit_builder import CommitBuilder, building_commits
from memvault.vault.git.filters import Filters, is_attachment
from memvault.vault.git.repository import is_conflict
from memvault.vault.notes import frontmatter, project_page
from memvault.vault.sessions import captured_keys

MACHINE = "Machine"  # the trailer by which a conflict can say where each version was written
_REFUSED_NAME = re.compile(r"(?i)(?:^|[/\\])(?:git~1|\.git)[. ]*(?:[/\\:]|$)")


@dataclass
class Committed:
    files: int = 0
    forgotten: int = 0  # sessions whose notes were deleted by hand
    restored_markers: int = 0  # that were deleted by hand
    held_back: dict[str, str] = field(default_factory=dict)  # each path, and why
    vanished: list[str] = field(default_factory=list)  # too many deleted notes to commit unasked

    def add(self, other: "Committed") -> None:
        self.files += other.files
        self.forgotten += other.forgotten
        self.restored_markers += other.restored_markers
        self.held_back |= other.held_back
        self.vanished += other.vanished


@retry_on_damaged_index
def commit(
    workspace: Workspace, message: str = "", allow_deletions: bool = False, is_refreshed: bool = False
) -> Committed:
    """Commit every change. `is_refreshed` says that the command has refreshed the catalog already."""
    repository = workspace.repository
    with workspace.store.writing():
        workspace.store.apply()
        repository.require_idle()
        repository.branch()
        result = Committed(restored_markers=restore_markers(workspace))
        status = _status_with_fresh_catalog(workspace, is_refreshed)
        if any(map(is_conflict, status.values())):
            remedy = f"Settle it with `git -C {workspace.root} status`, then run `memvault sync`."
            raise GitError("another git tool left a merge conflict in the vault", remedy)
        filters = Filters(repository, status)  # raises if a note has one
        head = repository.head()
        checked = mass_removal.last_checked(workspace, head)
        if _restore_turns(workspace, list(status), checked, head):
            status = repository.status()
            filters = Filters(repository, status)
        deleted = _deleted_notes(workspace, list(status))
        vanished = {
            *deleted,
            *emptied_notes(workspace, status),
            *removed_by_other_tools(workspace, checked, head).notes,
        }
        # Forgetting a project's last note takes its page along, with no marker.
        pages = sum(map(project_page.is_untouched, deleted.values()))
        if not allow_deletions and mass_removal.is_mass_in(workspace, checked, len(vanished) - pages):
            result.vanished = sorted(vanished)
        else:
            result.forgotten = enforce.mark_deleted(workspace, deleted)
        if deleted or workspace.catalog.forgotten():
            enforce.unmark_returned(workspace)
            result.held_back = enforce.enforce_markers(workspace)
            accept_markers(workspace)
            status = {path: code for path, code in repository.status().items() if path not in result.held_back}
            filters = Filters(repository, status)
        if status:
            with building_commits(repository) as builder:
                _add_changes(workspace, list(status), builder, result, filters)
                if result.files:
                    message = message or f"Update {count(result.files, 'file')}"
                    message += f"\n\n{MACHINE}: {machine_label(workspace)}"
                    if not result.vanished and (vanished or any("D" in code for code in status.values())):
                        message += f"\n{mass_removal.CHECKED}"
                    old_head, head = head, builder.commit(message, [head])
                    repository.advance(old_head, head)
                elif head and any(code[0] not in " ?" for code in status.values()):
                    repository.advance(head, head)  # git's index lags after a kill
        if not result.vanished:
            mass_removal.mark_checked(workspace, head)
        told = "; ".join(f"{path}: {reason}" for path, reason in list(result.held_back.items())[:3])
        if told or workspace.health_of("held-back").get("error"):
            workspace.record_health("held-back", told)
        return result


def _status_with_fresh_catalog(workspace: Workspace, is_refreshed: bool) -> Mapping[str, str]:
    """Return git's status and refresh the catalog. Each looks at every file, so they run side by side."""
    if is_refreshed:
        workspace.catalog.refresh_again(status := workspace.repository.status())
        return status
    from concurrent.futures import ThreadPoolExecutor  # hooks and searches import this module, and never commit

    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(workspace.repository.status)
        workspace.catalog.refresh()
        return asked.result()


def machine_label(workspace: Workspace) -> str:
    """Return this machine's name, with a hash that tells it from another of that name."""
    name = one_line(workspace.redactor.redact(workspace.machine_name), 60)
    return f"{name} ({digest(workspace.machine_id, length=6)})"


def commit_if_possible(workspace: Workspace, message: str = "") -> None:
    """Commit, and record a failure of git instead of raising it: the note is safely on disk either way."""
    try:
        commit(workspace, message)
    except (GitError, Busy) as error:
        workspace.record_health("sync", str(error))


def held_back(workspace: Workspace) -> dict[str, str]:
    """Return the files that a commit would leave out, and why. This changes nothing."""
    status = workspace.repository.status()
    filters = Filters(workspace.repository, filter(is_attachment, status))
    verdicts = {path: _screen(workspace, path, filters)[1] for path in status}
    verdicts |= {note.path: enforce.FORGOTTEN_ID for note in workspace.catalog.forgotten() if note.path in verdicts}
    return {path: objection for path, objection in verdicts.items() if objection}


def emptied_notes(workspace: Workspace, paths: Iterable[str]) -> list[str]:
    """Return those of the changed notes that have become empty files, as a failing sync tool leaves them."""
    files = {path: workspace.root / path for path in paths if layout.is_note(path)}
    empty = (path for path, file in files.items() if os.path.isfile(file) and not file.stat().st_size)
    return [path for path in empty if workspace.repository.read_committed(path)]


def removed_by_other_tools(workspace: Workspace, checked: str, head: str) -> mass_removal.Removal:
    """Return the files that a plain `git commit` or `git pull` removed since `checked`, and that are still gone."""
    removal = mass_removal.removed_between(workspace, checked, head) if checked != head else mass_removal.Removal()
    possible = {path: entry for path, entry in removal.notes.items() if can_exist(workspace.root, path)}
    removal.notes = {path: entry for path, entry in possible.items() if not read_if_present(workspace.root / path)}
    return removal


def _restore_turns(workspace: Workspace, changed: list[str], checked: str, head: str) -> list[str]:
    """Restore the turns that an editor's outdated buffer overwrote, even if another git tool has committed that."""
    restored = restore_turns(workspace, changed)
    if checked != head:
        before, after = workspace.repository.differences(checked, head)
        restored += restore_turns(workspace, before.keys() & after.keys(), checked)
    return restored


def _deleted_notes(workspace: Workspace, paths: list[str]) -> dict[str, frontmatter.Document]:
    """Return the committed notes that were deleted by hand, leaving out renamed and forgotten ones."""
    missing = [path for path in paths if layout.is_note(path) and not (workspace.root / path).exists()]
    if not missing:
        return {}
    added = {hash(read_if_present(workspace.root / path)) for path in paths if layout.is_note(path)}
    deleted, marks = {}, workspace.catalog.marks()
    for path in missing:
        data = workspace.repository.read_committed(path)
        if data is None or hash(data) in added:
            continue
        document = frontmatter.parse_bytes(data)
        note_id, part = document.identity
        is_named = enforce.is_marked_forgotten(workspace, note_id or layout.id_by_path(path))
        is_forgotten = is_named or Mark.FORGOTTEN in marks.inherited(Mark.NONE, lineage_of(path, document).origins)
        if not is_forgotten and not (note_id and part in workspace.catalog.parts(note_id)):
            deleted[path] = document
    return deleted


def _screen(workspace: Workspace, path: str, filters: Filters) -> tuple[bytes | None, str]:
    """Return the bytes to commit for a changed file, or None and any reason why it is held back."""
    file = workspace.root / path
    if path.endswith("/"):
        return None, "it is a git repository of its own"
    if _REFUSED_NAME.search(path) and file.exists():
        return None, "git refuses its name"
    if file.is_symlink() or not file.is_file() or file.resolve() != file:
        return None, ""
    try:
        if file.stat().st_size > commit_checks.MAX_COMMITTED:
            return None, commit_checks.TOO_LARGE
        data = file.read_bytes()
    except OSError as error:
        return None, f"it can't be read: {error.strerror}"
    objection = commit_checks.objection(path, data, workspace.repository.read_committed(path), workspace.redactor)
    return (None, objection) if objection else filters.clean(path, data)


def _add_changes(
    workspace: Workspace, paths: list[str], builder: CommitBuilder, result: Committed, filters: Filters
) -> None:
    gone, waiting = [], set[str]()
    for path in sorted(paths, key=layout.is_bookkeeping):
        data, objection = _screen(workspace, path, filters)
        if objection:
            result.held_back[path] = objection
            # If its edit is discarded with git, the turns that came since must count as not captured.
            ids = facts.ids_at(workspace.catalog, path)
            waiting.update(each for note_id in ids for each in captured_keys.paths_of(workspace.root, note_id).values())
        elif path in waiting or path in result.vanished:
            continue
        elif data is not None and data != workspace.repository.read_committed(path):
            builder.put(path, data)
            result.files += 1
        elif data is None and not result.vanished and path != layout.FORMAT_FILE:
            file = workspace.root / path
            if not file.is_file() and not file.is_symlink():
                gone.append(path)
    held_ids = {note_id for path in result.held_back for note_id in facts.ids_at(workspace.catalog, path)}
    for path in gone:
        data = workspace.repository.read_committed(path)
        # A note that was renamed and is now held back must not look deleted to other machines.
        if data is not None and not (held_ids and frontmatter.parse_bytes(data).text("id") in held_ids):
            builder.delete(path)
            result.files += 1
