"""Merges a fetched commit away from the work tree, then brings the files up to it."""

import unicodedata
from contextlib import suppress

from memvault.core.workspace import Workspace
from memvault.errors import GitError, UsageError
from memvault.files import can_exist
from memvault.vault import layout
from memvault.vault.conflict_copies import blob_id
from memvault.vault.git import filters
from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.repository import Tree
from memvault.vault.merge import merge_tree
from memvault.vault.merge.merge_tree import Blobs
from memvault.vault.store import check_format


def take_in(workspace: Workspace, incoming: str, is_all_committed: bool = False) -> list[str]:
    """Merge a fetched commit into the vault, and return the paths that changed.

    Call it under the write lock, after committing.
    """
    repository = workspace.repository
    head = repository.head()
    base = repository.ask("merge-base", head, incoming) if head else ""
    if base == incoming:
        return []
    blobs = Blobs(repository.read)
    format_file = repository.tree(incoming, layout.FORMAT_FILE) if head and base == head else {}
    if format_file and is_all_committed:  # the usual case, which needs no whole tree
        _require_vault(format_file, blobs)
        return _write(workspace, (head, incoming), *repository.differences(head, incoming), blobs, set())
    ours, theirs = repository.tree(head), repository.tree(incoming)
    _require_vault(theirs, blobs)
    target, merged = incoming, theirs
    if base != head:
        ancestor = repository.tree(base) if base else _skeleton_in(ours, theirs, blobs)
        merged = merge_tree.merge(ancestor, ours, theirs, blobs)
        target = commit_tree(workspace, ours, merged, blobs, "Merge", [head, incoming])
    return check_out(workspace, (head, target), ours, merged, blobs)


def commit_tree(workspace: Workspace, old: Tree, new: Tree, blobs: Blobs, message: str, parents: list[str]) -> str:
    """Commit the tree `new`, and return the commit's id. `old` is the tree of the first parent."""
    with building_commits(workspace.repository) as builder:
        for path in old.keys() - new.keys():
            builder.delete(path)
        for path, entry in new.items():
            if old.get(path) != entry:
                if entry.blob in blobs.new:
                    builder.put(path, blobs.new[entry.blob])
                else:
                    builder.link(path, entry)
        return builder.commit(message, parents)


def check_out(workspace: Workspace, move: tuple[str, str], old: Tree, new: Tree, blobs: Blobs) -> list[str]:
    """Move the branch and its files from one commit to another, and return the paths that changed.

    A file with uncommitted changes gets the incoming change merged into it, and stays uncommitted.
    """
    return _write(workspace, move, old, new, blobs, set(filter(layout.is_note, workspace.repository.status())))


def _write(
    workspace: Workspace, move: tuple[str, str], old: Tree, new: Tree, blobs: Blobs, uncommitted: set[str]
) -> list[str]:
    store = workspace.store
    changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    respelt = _respell(workspace, old.keys() - new.keys(), new.keys() - old.keys())
    old = {respelt.get(path, path): entry for path, entry in old.items()}
    concerned = {respelt.get(path, path) for path in changed | uncommitted}
    paths = {path for path in concerned if _is_ours_to_write(workspace, path, old, new)}
    old, new = filters.as_on_disk(workspace.repository, move[1], paths, old, new, blobs.add)
    on_disk: Tree = {}
    for path in paths:
        if (data := store.read(path)) is not None:
            is_clean = path in old and old[path].blob == blob_id(data)
            on_disk[path] = old[path] if is_clean else blobs.add(data)
    before, after = ({path: tree[path] for path in paths if path in tree} for tree in (old, new))
    wanted = after if on_disk == before else merge_tree.merge(before, on_disk, after, blobs, one_wins=True)
    for path in on_disk.keys() | wanted.keys():
        if on_disk.get(path) != wanted.get(path):
            current = blobs.read(on_disk[path]) if path in on_disk else None
            if path not in paths:  # the merge chose this name, so it hasn't been read yet
                current = store.read(path)
            store.replace(path, current, blobs.read(wanted[path]) if path in wanted else None)
    store.apply(move)
    return sorted(changed)


def _respell(workspace: Workspace, gone: set[str], come: set[str]) -> dict[str, str]:
    """Rename files whose names changed only in a way that this disk ignores, such as letter case.

    Deleting the old name would delete the new file too. Returns the new path for each old one.
    """
    if not gone:
        return {}
    by_spelling, respelt = {_spelling(path): path for path in gone}, {}
    for path in sorted(come):
        if former := by_spelling.pop(_spelling(path), None):
            with suppress(OSError, UsageError):
                source, target = (layout.inside(workspace.root, each) for each in (former, path))
                if source.samefile(target):
                    respelt[former] = path
                    for spelt, wanted in zip((source, *source.parents), (target, *target.parents), strict=True):
                        if spelt.name != wanted.name:
                            spelt.rename(spelt.with_name(wanted.name))
    return respelt


def _spelling(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()


def _is_ours_to_write(workspace: Workspace, path: str, old: Tree, new: Tree) -> bool:
    """Return True if a path from git may be written to disk.

    Symlinks, submodules, and paths that are too long or lead out of the vault stay in git only.
    """
    if not can_exist(workspace.root, path) or workspace.repository.is_in_git_folder(path):
        return False
    try:
        layout.inside(workspace.root, path)
    except UsageError:
        return False
    return all(tree[path].is_file for tree in (old, new) if path in tree)


def _skeleton_in(ours: Tree, theirs: Tree, blobs: Blobs) -> Tree:
    """Return the starter files that both trees have, as the merge base of two vaults with no common history."""
    return {path: blobs.add(data) for path, data in layout.skeleton().items() if path in ours and path in theirs}


def _require_vault(tree: Tree, blobs: Blobs) -> None:
    if layout.FORMAT_FILE in tree:
        check_format(blobs.read(tree[layout.FORMAT_FILE]), "the remote vault")
    elif layout.TEAM_FILE in tree or not layout.looks_like_notes(tree):
        what = "a team's shared notes" if layout.TEAM_FILE in tree else "another project"
        remedy = "Use an empty private repository: `memvault init --remote URL`."
        raise GitError(f"the remote holds {what}, not a vault", remedy)
