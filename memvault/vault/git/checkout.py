"""Names the project that a folder belongs to, so that worktrees, subfolders and other machines agree."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memvault.vault.git.host_aliases import real_address

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>[^/:]*)(?::\d*)?(?P<path>/.*)?", re.IGNORECASE)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:]{2,}):(?P<path>.*)")


class Checkout(NamedTuple):
    project: str
    top: str  # the worktree's own top folder
    main: str  # the main worktree's top folder
    as_written: str = ""  # the project by its remote's alias, if that differs


def normalise_remote(url: str) -> str:
    """Return the project name for a remote's address, the same for ssh and https.

    `git@github.com:Acme/shop.git` and `https://user@github.com/acme/shop` both give `github.com/acme/shop`.
    """
    match = _SCHEME.fullmatch(url.strip()) or _SCP.fullmatch(url.strip())
    host, path = (match["host"], match["path"] or "") if match else ("", url.strip())
    path = re.split(r"[?#]", path)[0].strip("/").removesuffix(".git").strip("/")
    host = re.sub(r"^(?:www|ssh|altssh)\.", "", host.lower())
    host = re.sub(r"^(github\.com|gitlab\.com|bitbucket\.org)[-_].*", r"\1", host)  # an alias in ~/.ssh/config
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path}".strip("/").lower()


def folder_name(folder: str) -> str:
    """Return the last name in a path, whether it uses slashes or backslashes."""
    return re.split(r"[/\\]", folder.rstrip("/\\"))[-1]


def checkout_at(folder: str) -> Checkout | None:
    """Return the git checkout that holds a folder, or None if there is none.

    A home folder that is kept in git doesn't count for the folders inside it.
    """
    path = Path(folder)
    top = next((parent for parent in (path, *path.parents) if os.path.exists(parent / ".git")), None)
    if top is None or (top == Path.home() and top != path):
        return None
    common = common_folder(top)
    main = common.parent if common.name.startswith(".") else common
    url = _remote_url(common)
    if url.startswith("."):
        url = os.path.normpath(main / url)
    project, as_written = normalise_remote(real_address(url, str(common))), normalise_remote(url)
    name = project or main.name.removesuffix(".git")
    return Checkout(name, str(top), str(main), as_written if as_written != project else "")


def superprojects_of(checkout: Checkout) -> list[str]:
    """Return the projects that a checkout is a submodule of, the nearest first."""
    above = checkout_at(os.path.dirname(checkout.top)) if checkout.top != "/" else None
    if not above:
        return []
    try:
        listed = re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)/?"?\s*$', Path(above.top, ".gitmodules").read_text())
    except (OSError, ValueError):
        return []
    return [above.project, *superprojects_of(above)] if os.path.relpath(checkout.top, above.top) in listed else []


def common_folder(top: Path) -> Path:
    """Return the git folder that all worktrees of a repository share."""
    folder = top / ".git"
    try:
        if folder.is_file():
            folder = top / folder.read_text().partition("gitdir:")[2].strip()
            folder = folder / (folder / "commondir").read_text().strip()
    except (OSError, ValueError):
        pass  # a submodule has no `commondir`
    return Path(os.path.normpath(folder))


def worktrees_of(top: Path) -> list[str]:
    """Return the folders of a repository's linked worktrees, including deleted ones that git hasn't pruned."""
    try:
        return [str(Path(file.read_text().strip()).parent) for file in common_folder(top).glob("worktrees/*/gitdir")]
    except (OSError, ValueError):
        return []


def has_remote(top: str) -> bool:
    return bool(_remote_url(common_folder(Path(top))))


def _remote_url(common: Path) -> str:
    urls = _plain_urls(common / "config")
    if urls is None:
        urls = _urls_by_git(common)
    return urls.get("remote.origin.url") or (urls[min(urls)] if urls else "")


def _plain_urls(file: Path) -> dict[str, str] | None:
    """Return the remotes' addresses from a config file, or None if it uses more than git's simplest syntax.

    Every hook and search needs them, and starting git would be too slow.
    """
    urls: dict[str, str] = {}
    remote = ""
    try:
        lines = file.read_text(encoding="ascii").split("\n")
    except (OSError, ValueError):
        return None
    for line in filter(None, lines):
        if not (match := re.fullmatch(r'\[([a-z]+)(?: "([^"\\]+)")?\]|\t([\w-]+) = ([^"\\#;\s]*)', line)):
            return None
        if match[1]:
            remote = match[2] if match[1] == "remote" else ""
        elif remote and match[3].lower() == "url":
            urls.setdefault(f"remote.{remote}.url", match[4])
    return urls


def _urls_by_git(common: Path) -> dict[str, str]:
    import subprocess  # not GitPython: importing that costs more than a search

    command = ["git", "config", "--file", str(common / "config"), "--get-regexp", r"^remote\..*\.url$"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10, cwd="/").stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    urls: dict[str, str] = {}
    for line in listing.splitlines():
        key, _, url = line.partition(" ")
        urls.setdefault(key, url)
    return urls
