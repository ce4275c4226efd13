"""Works out the real address behind a remote that uses a short name from git's or ssh's settings."""

import os
import re
from collections.abc import Iterator

from memvault.patterns import lazy

_SSH = lazy(r"(?i)((?:(?:git\+)?ssh://)?(?:[^/@]*@)?)([^/:@]+)([:/].*)")
_SETTING = lazy(r"\s*(\w+)[\s=]+(.*?)\s*")
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")
_DEEPEST_INCLUDE = 5


def real_address(url: str, git_folder: str) -> str:
    """Return a remote's address with `insteadOf` and ssh aliases resolved.

    A full host name stays, even if the settings send it through a mirror or a jump host: other machines use that name.
    """
    if not url or url.startswith(("/", ".", "~", "file:")):
        return url
    if "." not in re.split(r"[:/]", url.partition("://")[2] or url)[0].rpartition("@")[2]:
        url = _rewritten(url, git_folder)
    address = _SSH.fullmatch(url)
    if not address or ("://" in url and "ssh://" not in address[1].lower()):
        return url
    alias = address[2].lower()
    host = _host_name(alias)
    if host.removeprefix("ssh.").removeprefix("altssh.") not in _FORGES:
        is_named = "." in host and re.search("[a-z]", host)  # an IP address differs from network to network
        host = host if is_named and ("." not in alias or host in alias) else ""
    if not host and "." not in alias:  # its settings may be on another machine; people name it after the host
        host = next((forge for forge in _FORGES[:4] if forge.partition(".")[0] in re.split("[-_]", alias)), "")
    return f"{address[1]}{host or alias}{address[3]}"


def _rewritten(url: str, git_folder: str) -> str:
    import subprocess  # only for the few remotes that need it

    command = ["git", f"--git-dir={git_folder}", "ls-remote", "--get-url", "--", url]  # this contacts nothing
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10, cwd="/")
    except (OSError, subprocess.TimeoutExpired):
        return url
    return done.stdout.strip() or url


def _host_name(alias: str) -> str:
    """Return the `HostName` that the user's ssh settings give an alias. `ssh -G` would run their `Match exec` lines."""
    import fnmatch  # few remotes come this far, and every hook imports this module

    applies = True
    for key, value in _settings(os.path.expanduser("~/.ssh/config")):
        if key == "host":
            fitting = [each for each in value.lower().split() if fnmatch.fnmatchcase(alias, each.lstrip("!"))]
            applies = bool(fitting) and not any(each.startswith("!") for each in fitting)
        elif key == "match":
            applies = False
        elif key == "hostname" and applies:
            return value.lower().replace("%h", alias)
    return ""


def _settings(path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield each key, in lower case, and value of an ssh settings file and of those that it includes."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read().splitlines()
    except OSError:
        return
    for setting in filter(None, map(_SETTING.fullmatch, lines)):
        key, value = setting[1].lower(), setting[2].partition(" #")[0].replace('"', "").strip()
        if key != "include":
            yield key, value
        elif depth < _DEEPEST_INCLUDE:
            import glob

            patterns = (os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(each)) for each in value.split())
            for included in sorted(found for pattern in patterns for found in glob.glob(pattern)):
                yield from _settings(included, depth + 1)
