"""Lists the files in a host's folders, following symbolic links."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from memvault.transcripts.common.packed import plain_name

# Given a folder's subfolders and files by name, it removes from those lists what isn't wanted.
Prune = Callable[[list[str], list[str]], None]


def files_under(folder: Path, *endings: str, prune: Prune | None = None) -> Iterator[Path]:
    """Yield the files with these endings, compressed or not, parents before their subagents.

    A folder that can't be listed and a link to a missing folder are yielded too, so that reading reports them.
    Linked folders come last, so that a file is found by its own path if it can be.
    """
    pending, entered = deque([(folder, os.path.realpath(folder))]), set[str]()
    while pending:
        root, real = pending.popleft()
        if real in entered:
            continue
        entered.add(real)
        try:
            folders, names, links = _listing(root)
        except OSError as error:
            if isinstance(error, PermissionError):
                yield root
            continue
        if prune:
            prune(folders, names)
        for name in sorted(names, key=lambda name: (name.startswith("agent-"), name)):
            is_lost_folder = name in links and "." not in name and not os.path.exists(root / name)
            if is_lost_folder or plain_name(name).lower().endswith(endings):
                yield root / name
        own = (name for name in sorted(folders, reverse=True) if name not in links)
        pending.extendleft((root / name, f"{real}/{name}") for name in own)
        linked = (root / name for name in sorted(folders) if name in links)
        pending.extend((link, os.path.realpath(link)) for link in linked if not _leads_up(link, folder))


def distinct(paths: Iterable[Path]) -> list[Path]:
    """Return the paths with one for each file. The file's own path is preferred to a link to it."""
    found: dict[object, Path] = {}
    for path in paths:
        try:
            key: object = os.stat(path).st_ino
        except OSError:
            key = path
        # An inode is quick to get, but isn't unique on every file system.
        if key in found and (real := os.path.realpath(path)) != os.path.realpath(found[key]):
            key = real
        if key not in found or found[key].is_symlink():
            found[key] = path
    return list(found.values())


def _listing(folder: Path) -> tuple[list[str], list[str], set[str]]:
    """Return the names of a folder's subfolders, of its files, and of the links among both."""
    folders, names, links = list[str](), list[str](), set[str]()
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_link := entry.is_symlink():
                links.add(entry.name)
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
            (folders if is_folder else names).append(entry.name)
    return folders, names, links


def _leads_up(link: Path, top: Path) -> bool:
    """Return True if a link leads to a folder above itself or `top`, such as the home folder."""
    target = os.path.realpath(link)
    return any(Path(os.path.realpath(folder)).is_relative_to(target) for folder in (link.parent, top))
