"""Works out a folder's path from the forms in which hosts record it: a URI, a hash or a slug."""

import os
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]|\\\\")


def is_absolute(path: str) -> bool:
    """Return True for an absolute path of any system, since a transcript may come from another one."""
    return bool(_ABSOLUTE.match(path))


def makes_hashes(alias: Callable[[str], str]) -> bool:
    """Return True if a host names folders by a hash, which unlike a slug doesn't show what they are inside."""
    return not alias("/a/b").startswith(alias("/a"))


def from_uri(uri: str) -> str:
    """Return the path in a `file://` or `vscode-remote://` address. A plain path is returned as it is."""
    address = re.fullmatch(r"[a-z-]+://[^/]*(/.*)", uri)
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(address[1])) if address else uri


def folder_among(paths: Iterable[str], is_it: Callable[[str], bool]) -> str:
    """Return the first of the paths, or of the folders above them, that `is_it` accepts, or ""."""
    for path in paths:
        if is_absolute(path) and len(path) < 4096:
            for end in re.finditer(r"(?<=.)(?=[/\\])|\Z", path):
                if is_it(path[: end.start()]):
                    return path[: end.start()]
    return ""


def folder_with(slug: str, slug_of: Callable[[str], str], parent: str = "/") -> str:
    """Return the folder on this machine that has this slug, or "".

    A slug is the names in a path, each passed through `slug_of`, joined with hyphens.
    """
    try:
        names = sorted(os.listdir(parent), key=lambda name: (-len(name), name))
    except OSError:
        return ""
    for name in names:
        start, path = slug_of(name), os.path.join(parent, name)
        if start == slug and os.path.isdir(path):
            return path
        if start and slug.startswith(f"{start}-") and (found := folder_with(slug[len(start) + 1 :], slug_of, path)):
            return found
    return ""
