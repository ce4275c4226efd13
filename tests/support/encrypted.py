"""Encrypted remotes as a test sees them: read with the key, but with none of memvault's code."""

import tempfile
from pathlib import Path
from subprocess import check_output

import pytest
from pyrage import decrypt, x25519

from support.machine import git

KEY = str(x25519.Identity.generate())

both_transports = pytest.mark.parametrize("is_encrypted", [False, True], ids=["plain", "encrypted"])


def join(machine, remote, is_encrypted=True):
    return machine.run("init", "--remote", remote, *["--encrypt"] * is_encrypted, MEMVAULT_KEY=KEY)


def blob(remote, name):
    return check_output(["git", "-C", remote, "cat-file", "blob", name])


def bundles_in(remote, commit="HEAD"):
    """The git ids of each bundle's pieces."""
    found = {}
    for line in git(remote, "ls-tree", "-r", commit, "bundles").splitlines():
        found.setdefault(Path(line.split()[3]).parent, []).append(line.split()[2])
    return [tuple(pieces) for pieces in found.values()]


def readable(remote, key=KEY):
    """A plain repository with all that any bundle in the remote's history holds. A plain remote is its own."""
    if not git(remote, "ls-tree", "HEAD", "index.age"):
        return remote
    folder = Path(tempfile.mkdtemp(dir=remote.parent, prefix="decrypted-"))
    git(folder, "init", "--quiet", "--bare")
    git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    commits = git(remote, "rev-list", "--reverse", "--all").split()
    for number, pieces in enumerate(dict.fromkeys(each for commit in commits for each in bundles_in(remote, commit))):
        plain = (decrypt(blob(remote, piece), [x25519.Identity.from_str(key)]) for piece in pieces)
        (folder / "bundle").write_bytes(b"".join(plain))
        git(folder, "fetch", "--quiet", "--update-head-ok", "bundle", "+main:main", f"main:refs/bundles/{number}")
    return folder
