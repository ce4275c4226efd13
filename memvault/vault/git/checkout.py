"""Names the project that a folder belongs to, so that worktrees, subfolders and other machines agree."""

import os
import re
from collections import namedtuple

from memvault.patterns import lazy
from memvault.vault.git.host_aliases import real_address
from memvault.vault.git.worktree import own_folder, text_of

_SCHEME = lazy(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>[^/:]*)(?::\d*)?(?P<path>/.*)?", re.IGNORECASE)
_SCP = lazy(r"(?:[^/]*@)?(?P<host>[^/:]{2,}):(?P<path>.*)")


class Checkout(namedtuple("Checkout", "project top main as_written", defaults=[""])):  # `typing` would slow hooks
    project: str
    top: str  # the worktree's own top folder
    main: str  # the main worktree's top folder
    as_written: str  # the project by its remote's alias, if that differs


def normalise_remote(url: str) -> str:
    """Return the project name for a remote's address, the same for ssh and https.

    `git@github.com:Acme/shop.git` and `https://user@github.com/acme/shop` both give `github.com/acme/shop`.
    """
    match = (_SCHEME.fullmatch(url.strip()) or _SCP.fullmatch(url.strip())) if ":" in url else None
    host, path = (match["host"], match["path"] or "") if match else ("", url.strip())
    path = path.partition("?")[0].partition("#")[0].strip("/").removesuffix(".git").strip("/")
    host = host.lower()
    if host.startswith(("www.", "ssh.", "altssh.")):
        host = host.partition(".")[2]
    for forge in ("github.com", "gitlab.com", "bitbucket.org"):
        if host.startswith((f"{forge}-", f"{forge}_")):  # an alias in ~/.ssh/config
            host = forge
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path}".strip("/").lower()


def folder_name(folder: str) -> str:
    """Return the last name in a path, whether it uses slashes or backslashes."""
    return folder.replace("\\", "/").rstrip("/").rpartition("/")[2]


def checkout_at(folder: str) -> Checkout | None:
    """Return the git checkout that holds a folder, or None if there is none.

    A home folder that is kept in git doesn't count for the folders inside it.
    """
    top = path = os.path.normpath(folder)
    while not os.path.exists(os.path.join(top, ".git")):
        if top == (above := os.path.dirname(top) or "."):
            return None
        top = above
    if top != path and top == os.path.normpath(os.path.expanduser("~")):
        return None
    common = common_folder(top)
    main = (os.path.dirname(common) or ".") if os.path.basename(common).startswith(".") else common
    url = _remote_url(common)
    if url.startswith("."):
        url = os.path.normpath(os.path.join(main, url))
    project, as_written = normalise_remote(real_address(url, common)), normalise_remote(url)
    name = project or os.path.basename(main).removesuffix(".git")
    return Checkout(name, top, main, as_written if as_written != project else "")


def superprojects_of(checkout: Checkout) -> list[str]:
    """Return the projects that a checkout is a submodule of, the nearest first."""
    above = checkout_at(os.path.dirname(checkout.top)) if checkout.top != "/" else None
    if not above:
        return []
    try:
        listed = re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)/?"?\s*$', text_of(f"{above.top}/.gitmodules"))
    except (OSError, ValueError):
        return []
    return [above.project, *superprojects_of(above)] if os.path.relpath(checkout.top, above.top) in listed else []


def common_folder(top: str) -> str:
    """Return the git folder that all worktrees of a repository share."""
    folder = os.path.join(top, ".git")
    try:
        if os.path.isfile(folder):
            folder = own_folder(top)
            folder = os.path.join(folder, text_of(f"{folder}/commondir"))
    except (OSError, ValueError):
        pass  # a submodule has no `commondir`
    return os.path.normpath(folder)


def worktrees_of(top: str) -> list[str]:
    """Return the folders of a repository's linked worktrees, including deleted ones that git hasn't pruned."""
    folder = os.path.join(common_folder(top), "worktrees")
    try:
        files = (os.path.join(folder, name, "gitdir") for name in os.listdir(folder))
        return [os.path.dirname(text_of(file)) for file in files if os.path.exists(file)]
    except (OSError, ValueError):
        return []


def has_remote(top: str) -> bool:
    return bool(_remote_url(common_folder(top)))


def _remote_url(common: str) -> str:
    urls = _plain_urls(f"{common}/config")
    if urls is None:
        urls = _urls_by_git(common)
    return urls.get("remote.origin.url") or (urls[min(urls)] if urls else "")


def _plain_urls(path: str) -> dict[str, str] | None:
    """Return the remotes' addresses from a config file, or None if it uses more than git's simplest syntax.

    Every hook and search needs them, and starting git would be too slow.
    """
    urls: dict[str, str] = {}
    remote = ""
    try:
        with open(path, encoding="utf-8") as file:
            lines = file.read().split("\n")
    except (OSError, ValueError):
        return None
    for line in filter(None, lines):
        match = re.fullmatch(r'\[([a-z]+)(?: "([^"\\]+)")?\]|\t([\w-]+) = ([^"\\#;\s]*)', line)
        if not match or not line.isascii():
            return None
        if match[1]:
            remote = match[2] if match[1] == "remote" else ""
        elif remote and match[3].lower() == "url":
            urls.setdefault(f"remote.{remote}.url", match[4])
    return urls


def _urls_by_git(common: str) -> dict[str, str]:
    import subprocess  # not GitPython: importing that costs more than a search

    command = ["git", "config", "--file", f"{common}/config", "--get-regexp", r"^remote\..*\.url$"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10, cwd="/").stdout
    except (OSError, subprocess.TimeoutExpired):
        return {}
    urls: dict[str, str] = {}
    for line in listing.splitlines():
        key, _, url = line.partition(" ")
        urls.setdefault(key, url)
    return urls
