"""Commits, fetches, merges and pushes. The network is used outside the write lock, so it never holds up a save."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memvault.core.capture import arrivals, replace_imported
from memvault.core.notes import mass_removal
from memvault.core.notes.commit import commit, emptied_notes, removed_by_other_tools
from memvault.core.notes.enforce import scrub_if_forgotten
from memvault.core.notes.lost_markers import restore_markers
from memvault.core.notes.mass_removal import NotesVanished
from memvault.core.projects.excluded import listed_projects
from memvault.core.sync import apply_purge
from memvault.core.sync.encryption import switch_if_encrypted
from memvault.core.sync.late_exclusions import copies_folder, take_back_excluded
from memvault.core.sync.late_routes import forward_late_changes, take_back_routed
from memvault.core.sync.pull import take_in
from memvault.core.sync.survivors import restore_survivors
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import GitError, explain
from memvault.files import can_exist
from memvault.system import sync_retry
from memvault.vault import layout
from memvault.vault.git import lfs, local_setup
from memvault.vault.git.filters import Filters, require_plain_notes
from memvault.vault.git.remote import push_until_accepted

if TYPE_CHECKING:
    from memvault.core.teams.exchange import Exchanged


@dataclass
class Synced:
    remote: str = ""
    committed: int = 0
    forgotten: int = 0
    restored_markers: int = 0
    taken_back: int = 0  # sessions that were captured here before their exclusion arrived
    pulled: int = 0
    removed: int = 0  # those of the pulled notes that were deleted or renamed
    pushed: bool = False
    adopted_purge: bool = False
    conflicts: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)
    teams: list["Exchanged"] = field(default_factory=list)
    taken_back_to: str = ""  # the folder with copies of the notes that something was taken back from
    rerouted: int = 0  # notes that were written here before their route arrived, and go to their own vault

    @property
    def team_errors(self) -> str:
        return "; ".join(f"the team source {team.name}: {team.error}" for team in self.teams if team.error)


def sync(workspace: Workspace, allow_deletions: bool = False, undo_deletions: bool = False) -> Synced:
    """Commit, pull and push. It pushes only to a remote that the user has agreed to, and with none it only commits.

    If many notes have vanished at once it raises `NotesVanished`, unless a flag says what to do about that.
    """
    try:
        with workspace.syncing():
            try:
                synced = _sync(workspace, allow_deletions, undo_deletions)
            except GitError:
                exchange_with_teams(workspace)  # a team's remote may be in reach when ours isn't
                raise
            synced.teams = exchange_with_teams(workspace)
        scrub_if_forgotten(workspace)
    except Exception as error:
        workspace.record_health("sync", explain(error))
        raise
    workspace.record_health("sync", synced.team_errors)
    if not synced.team_errors:
        sync_retry.cancel(str(workspace.home), str(workspace.root))
    return synced


def exchange_with_teams(workspace: Workspace) -> list["Exchanged"]:
    """Exchange shared notes with every team, and return each outcome. Hold the sync lock."""
    if not any(source.is_team for source in workspace.sources.load().values()):
        return []
    from memvault.core.teams.exchange import exchange_all  # numpy, which most syncs can do without

    return exchange_all(workspace)


def restore_deleted(workspace: Workspace) -> int:
    """Bring back the files that were deleted or emptied here since memvault last committed. Return how many."""
    store, repository = workspace.store, workspace.repository
    with store.writing():
        status, head = repository.status(), repository.head()
        missing = [path for path in status if not os.path.exists(workspace.root / path)]
        missing += emptied_notes(workspace, status)
        filters = Filters(repository, missing)
        for path in missing:
            data = repository.read_committed(path)
            store.replace(path, store.read(path), data and filters.smudge(path, data))
        store.apply()
        removal = removed_by_other_tools(workspace, mass_removal.last_checked(workspace, head), head)
        return len(missing) + mass_removal.put_back(workspace, removal)


def shown_url(workspace: Workspace) -> str:
    return workspace.redactor.redact(workspace.remote.url)


def shown_addresses(workspace: Workspace) -> str:
    """Return the addresses that a push goes to, for a person who is about to agree to them."""
    return workspace.redactor.redact(" and ".join(workspace.remote.push_addresses))


def _sync(workspace: Workspace, allow_deletions: bool, undo_deletions: bool) -> Synced:
    remote, repository = workspace.remote, workspace.repository
    synced = Synced(shown_url(workspace))
    version = _catalog_version(workspace)
    if arrivals.waiting_for(workspace.home, workspace.name):
        with workspace.store.writing():
            arrivals.take_in_waiting(workspace)
    _commit(workspace, synced, allow_deletions)
    local_setup.install(repository, workspace.home)
    if repository.folders.inner:
        with workspace.store.writing():
            local_setup.untrack_git_folder(repository)
    if not synced.remote:
        _catch_up(workspace, "", version, synced)
        return synced

    if remote.is_agreed:
        remote.agree()  # an agreement that lists no addresses gets today's

    def merged(branch: str, tip: str) -> str:
        with workspace.store.writing():
            remote.track(branch)
            removal = _removed_on_remote(workspace, tip)
            if removal.notes and not allow_deletions and not undo_deletions:
                raise NotesVanished(len(removal.notes), "the remote")
            _catch_up(workspace, tip, version, synced)
            if undo_deletions and mass_removal.put_back(workspace, removal):
                synced.removed -= len(removal.notes)
                _commit(workspace, synced)
            return repository.head()

    def attempt() -> bool:
        nonlocal remote
        branch = remote.fetch()
        tip = remote.tip(branch)
        if switch_if_encrypted(workspace, tip):
            remote = workspace.remote
            return attempt()
        try:
            head = merged(branch, tip)
        except lfs.NotDownloaded:
            remote.download_attachments(tip)
            head = merged(branch, tip)
        if head in (tip, "") or not remote.is_agreed:
            return True
        require_plain_notes(repository, repository.differences(tip, head)[1] if tip else repository.tree(head))
        synced.pushed = remote.push(head, branch)
        return synced.pushed

    push_until_accepted(attempt)
    return synced


def _removed_on_remote(workspace: Workspace, tip: str) -> mass_removal.Removal:
    """Return the notes that merging `tip` would remove, if they are so many that it may be an accident."""
    base = workspace.repository.ask("merge-base", "HEAD", tip) if tip else ""
    if base in ("", tip):
        return mass_removal.Removal()
    removal = mass_removal.removed_between(workspace, base, tip)
    removal.notes = {path: entry for path, entry in removal.notes.items() if os.path.exists(workspace.root / path)}
    return removal if mass_removal.is_mass_in(workspace, base, len(removal.notes)) else mass_removal.Removal()


def _commit(workspace: Workspace, synced: Synced, allow_deletions: bool = False) -> None:
    committed = commit(workspace, allow_deletions=allow_deletions)
    synced.committed += committed.files
    synced.forgotten += committed.forgotten
    synced.restored_markers += committed.restored_markers
    synced.held_back = committed.held_back
    if committed.vanished:
        raise NotesVanished(len(committed.vanished))


def _catch_up(workspace: Workspace, tip: str, before: tuple[str, int], synced: Synced) -> None:
    """Merge the fetched commit `tip`, and apply the purges, exclusions, routes and markers that it brings.

    `before` is the catalog's version from before the last commit.
    """
    with workspace.store.writing():
        purges = apply_purge.records_behind(workspace, tip)
        if not purges and (not tip or workspace.repository.ask("merge-base", "HEAD", tip) == tip):
            _settle_plain_pull(workspace, tip, synced)
            return
        workspace.repository.require_idle()
        if purges or not _is_still_current(workspace, before, tip):
            _commit(workspace, synced)  # what was saved while the network was busy
        scrubber = apply_purge.adopt(workspace, purges, tip) if purges else None
        listed_projects(workspace)  # fixed before another machine's merge of projects arrives
        _take_back(workspace, tip, synced)
        synced.rerouted += take_back_routed(workspace, tip)
        forward_late_changes(workspace, tip)
        before_pull = workspace.repository.head()
        changed = take_in(workspace, tip, not purges and not synced.held_back) if tip else []
        mass_removal.mark_checked(workspace, workspace.repository.head())
        arrivals.keep_routes(workspace)
        synced.pulled += sum(map(layout.is_note, changed))
        notes = (path for path in changed if layout.is_note(path) and can_exist(workspace.root, path))
        synced.removed += sum(not os.path.exists(workspace.root / path) for path in notes)
        copies = [path for path in changed if layout.original_of(path) != path]
        synced.conflicts += [path for path in copies if os.path.exists(workspace.root / path)]
        workspace.catalog.refresh_again(changed)
        restored = restore_markers(workspace, before_pull)
        synced.restored_markers += restored
        has_survivors = restore_survivors(workspace)
        version = workspace.catalog.version()
        replace_imported.settle(workspace)
        is_settled = version == workspace.catalog.version() and not workspace.catalog.forgotten() and not restored
        if purges or synced.held_back or has_survivors or not is_settled:
            _commit(workspace, synced)  # what another machine forgot goes before anything is pushed
        if scrubber:
            apply_purge.clean_up(workspace, scrubber)
            synced.adopted_purge = True


@retry_on_damaged_index
def _settle_plain_pull(workspace: Workspace, tip: str, synced: Synced) -> None:
    """Apply the remote's exclusions and routes, and restore survivors, in case a plain `git pull` has merged it."""
    _take_back(workspace, tip, synced)
    if workspace.vaults().are_several:
        synced.rerouted += take_back_routed(workspace, tip)
        arrivals.keep_routes(workspace)
    if restore_survivors(workspace):
        _commit(workspace, synced)


def _take_back(workspace: Workspace, tip: str, synced: Synced) -> None:
    if taken_back := take_back_excluded(workspace, tip):
        synced.taken_back += taken_back
        synced.taken_back_to = str(copies_folder(workspace))


@retry_on_damaged_index
def _catalog_version(workspace: Workspace) -> tuple[str, int]:
    return workspace.catalog.version()


@retry_on_damaged_index
def _is_still_current(workspace: Workspace, before: tuple[str, int], tip: str) -> bool:
    """Return True if nothing was written since `before` that has to be committed before `tip` is merged.

    The catalog tells much sooner than git, but knows only notes.
    """
    if not (head := workspace.repository.head()):
        return False
    ours, theirs = workspace.repository.differences(head, tip)
    workspace.catalog.refresh_again(paths := ours | theirs)
    is_known = all(layout.is_note(path) or layout.is_bookkeeping(path) for path in paths)
    return is_known and workspace.catalog.version() == before
