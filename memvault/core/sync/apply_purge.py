"""Makes this machine clean after a purge, whether it was run here or elsewhere. Unpushed notes are kept."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memvault.core.sync.late_exclusions import copies_folder
from memvault.core.sync.late_routes import rescue_dropped
from memvault.core.workspace import Workspace, discard_indexes
from memvault.errors import GitError
from memvault.files import read_if_present, write_atomic
from memvault.vault import layout
from memvault.vault.git.filters import Filters, require_plain_notes
from memvault.vault.git.repository import Repository
from memvault.vault.purge import purge_records
from memvault.vault.purge.purge_records import Records

if TYPE_CHECKING:
    from memvault.vault.purge.scrubber import Scrubber

FINISH = "Run `memvault purge --resume`; your notes are safe, and it keeps every machine's."


def records_behind(workspace: Workspace, tip: str) -> Records:
    """Return the records of all purges if this machine has yet to finish any, else none.

    Raises if the remote, whose latest commit is `tip`, still has purged history.
    """
    repository = workspace.repository
    ours, theirs = (purge_records.in_commit(repository, commit) for commit in (repository.head(), tip))
    records = ours | theirs
    if not records:
        return {}
    if tip and ours.keys() - theirs.keys():
        raise GitError("a purge hasn't reached the remote, or the remote's old history is back", FINISH)
    if purge_records.holds_old_history(repository, records, workspace.remote.branches().values()):
        raise GitError("history that was purged is back on the remote", FINISH)
    done = (read_if_present(repository.scratch / "purges-done") or b"").decode().split()
    if not records.keys() <= set(done) or purge_records.holds_old_history(repository, records, [repository.head()]):
        return records
    return {}


def adopt(workspace: Workspace, records: Records, clean_tip: str) -> "Scrubber":
    """Rewrite the local history as the purging machine did, and return the scrubber that was used.

    Call it under the write lock. Then merge, and then call `clean_up`.
    """
    from memvault.vault.purge.rewrite import History
    from memvault.vault.purge.scrubber import Scrubber

    repository = workspace.repository
    scrubber = Scrubber(purge_records.fingerprints(records))
    dropped = purge_records.dropped(records)
    renewed = History(repository, scrubber, local_tips(repository), [clean_tip] if clean_tip else [], dropped).rewrite()
    head = repository.head()
    new_head, gone = renewed.get(head, head), set[str]()
    if dropped and new_head != head:
        hashes = frozenset[str]().union(*dropped.values())
        before, after = repository.differences(head, new_head)
        gone = {path for path in before.keys() - after.keys() if purge_records.path_hash(path) in hashes}
        shared = repository.ask("merge-base", new_head, clean_tip) if clean_tip else ""
        rescue_dropped(workspace, gone, next((old for old, new in renewed.items() if new == shared), shared), clean_tip)
    move_over(workspace, scrubber, renewed, new_head, gone)
    return scrubber


def local_tips(repository: Repository) -> list[str]:
    """Return the commit of every local branch, tag and stash."""
    return [*repository.refs("refs/heads", "refs/tags").values(), *_stashes(repository)]


def files_with_text(workspace: Workspace, scrubber: "Scrubber") -> Iterator[tuple[str, bytes, str, bytes]]:
    """Yield the path, bytes, clean path and clean bytes of each file that holds purged text.

    Files that git ignores, such as Obsidian's trash, are included.
    """
    paths = list(layout.walk_files(workspace.root))
    require_plain_notes(workspace.repository, paths)  # or the text couldn't be found in their history
    for path in paths:
        scrubber.learn(read_if_present(workspace.root / path) or b"")
    for path in paths:
        data = read_if_present(workspace.root / path)
        if data is None:
            continue
        new_path, new_data = scrubber.path(path), scrubber.content(path, data)
        if (new_path, new_data) != (path, data):
            yield path, data, new_path, new_data


def filtered_among(workspace: Workspace, paths: list[str]) -> list[str]:
    """Return the paths that have a git filter. A purge can't read their history."""
    filters = Filters(workspace.repository, paths)
    return [path for path in paths if path in filters]


def move_over(
    workspace: Workspace, scrubber: "Scrubber", renewed: dict[str, str], new_head: str, gone: Collection[str] = ()
) -> None:
    """Switch to the rewritten history: first the files and the branch in one step, then the other refs.

    `renewed` maps each old commit to its rewritten one. The files that are `gone` from it are deleted.
    """
    from memvault.vault.purge.rewrite import renewed_target

    store, repository = workspace.store, workspace.repository
    for path, data, new_path, new_data in files_with_text(workspace, scrubber):
        if path not in gone:
            store.move(path, data, new_path, new_data)
    for path in gone:
        store.delete(path)
    store.apply((repository.head(), new_head) if new_head else None)
    with repository.changing("local"):
        for ref in repository.refs("refs/heads", "refs/tags"):
            if target := renewed_target(repository, scrubber, renewed, ref):
                repository.run("update-ref", ref, target)
        stashes = _stashes(repository)
        if renewed.keys() & stashes:
            for commit in reversed(stashes):
                repository.run("stash", "store", "-m", "Kept through a purge", renewed.get(commit, commit))
            for _ in stashes:
                repository.run("stash", "drop", f"stash@{{{len(_stashes(repository)) - 1}}}")


def clean_up(workspace: Workspace, scrubber: "Scrubber") -> None:
    """Drop the old objects and whatever local state may quote the text. Use under the sync and write locks."""
    repository = workspace.repository
    done = purge_records.in_commit(repository, repository.head())
    workspace.remote.drop_copies(lambda tip: purge_records.holds_old_history(repository, done, [tip]))
    with repository.changing("local"), repository.changing("remote"):
        _drop_traces(repository)
        for leftover in (
            *repository.git_dir.glob("fast_import_crash_*"),
            *repository.common_dir.glob("objects/pack/.tmp-*"),
        ):
            leftover.unlink()
        repository.close()
        repository.run("repack", "-a", "-d", "-q")
        repository.run("prune", "--expire=now")
        for graph in (repository.common_dir / "objects" / "info").glob("commit-graph*"):
            if graph.is_dir():
                shutil.rmtree(graph)
            else:
                graph.unlink()
    _clean_state(workspace, scrubber)
    write_atomic(repository.scratch / "purges-done", "\n".join(done).encode())


def _drop_traces(repository: Repository) -> None:
    """Delete the reflogs and special refs that still lead to old commits.

    The stash's log is kept: it is the stash itself, and has been rewritten.
    """
    common = repository.common_dir
    for folder in (common, *common.glob("worktrees/*/")):
        for name in ("ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "AUTO_MERGE"):
            (folder / name).unlink(missing_ok=True)
        for log in (folder / "logs").rglob("*"):
            if log.is_file() and log != common / "logs/refs/stash":
                log.unlink()
    if (common / "reftable").is_dir():  # a clone may keep its refs in a reftable, not in files
        for name in ("ORIG_HEAD", "AUTO_MERGE"):
            repository.run("update-ref", "-d", name)
        if logged := [name for name in repository.run("reflog", "list").split() if name != "refs/stash"]:
            repository.run("reflog", "expire", "--expire=all", *logged)
        repository.run("pack-refs", "--all")


def _clean_state(workspace: Workspace, scrubber: "Scrubber") -> None:
    discard_indexes(workspace)
    workspace.catalog.refresh()
    workspace.indexes.tidy(lambda: False, thorough=True)
    (workspace.state / "bookmarks.sqlite").unlink(missing_ok=True)
    home, state = workspace.home, workspace.state
    texts: list[Path] = [
        *home.glob("worker.log*"),
        *home.glob("health/*"),
        *workspace.shared_state.glob("hints/*"),
        *home.glob("waiting/**/*.md*"),
        *state.glob("*.json"),
        *state.glob("sources/*/notes/*"),
        *copies_folder(workspace).glob("*.md"),
    ]
    for file in texts:
        data = read_if_present(file) or b""
        if (clean := scrubber.content(file.name, data)) != data:
            write_atomic(file, clean)


def _stashes(repository: Repository) -> Sequence[str]:
    return repository.ask("rev-list", "--walk-reflogs", "refs/stash").split()
