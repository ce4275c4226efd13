"""Writes a vault's commits as a git bundle, and reads them back. No ref moves, and no plain file gets a name."""

import tempfile
from collections.abc import Iterable, Iterator

from memvault.errors import GitError
from memvault.vault.git.repository import Repository, failure

PIECE_BYTES = 16_000_000  # GitHub warns of a file of 50 MB, and refuses one of 100 MB
_FEWEST_PACKED = 100  # objects; as in a fetch, fewer aren't worth a pack of their own


def write(repository: Repository, tip: str, base: str) -> Iterator[bytes]:
    """Yield, in pieces, a bundle of the commits from `base` to `tip`. With no `base` it has all history.

    The header is written here because `git bundle` takes only refs, and would name the vault's branch.
    """
    header = "# v2 git bundle\n" + (f"-{base}\n" if base else "") + f"{tip} refs/heads/main\n\n"
    with tempfile.TemporaryFile() as wanted:
        wanted.write((f"{tip}\n" + (f"^{base}\n" if base else "")).encode())
        wanted.seek(0)
        running = repository.start(
            "pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet", stdin=wanted
        )
    process = running.proc
    yield header.encode() + process.stdout.read(PIECE_BYTES - len(header))
    while piece := process.stdout.read(PIECE_BYTES):
        yield piece
    errors = process.stderr.read().decode("utf-8", "replace")
    if process.wait():
        raise failure("pack-objects", errors, "Run `memvault doctor --fix`.")


def read(repository: Repository, pieces: Iterable[bytes]) -> None:
    """Add a bundle's objects to the repository."""
    with tempfile.TemporaryFile(dir=repository.git_dir) as pack:
        remaining = iter(pieces)
        start = next(remaining).partition(b"\n\n")[2]
        pack.write(start)
        pack.writelines(remaining)
        pack.seek(0)
        objects = int.from_bytes(start[8:12])
        command = ("unpack-objects", "-q") if objects < _FEWEST_PACKED else ("index-pack", "--stdin", "--fix-thin")
        repository.run(*command, stdin=pack)


def has_whole(repository: Repository, commit: str) -> bool:
    """Return True if the repository has a commit and all that it leads to. A kill may have left only a part."""
    try:
        repository.run("rev-list", "--objects", "--quiet", commit, "--not", "--branches", "--remotes")
    except GitError:
        return False
    return True
