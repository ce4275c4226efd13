"""Builds commits from bytes, away from the work tree and git's index. No branch moves.

What is committed is exactly what was checked for secrets, even if the file changes meanwhile.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import IO

from memvault.vault.git.repository import FILE_MODE, Entry, Repository

_REF = b"refs/memvault/draft"


class CommitBuilder:
    """Collects changes and commits for `git fast-import`. Changes apply to the next commit's first parent."""

    def __init__(self, repository: Repository, stream: IO[bytes]) -> None:
        self._repository = repository
        self._stream = stream
        self._marks = (f":{number}" for number in count(1))
        self._deletions: list[bytes] = []
        self._additions: list[bytes] = []

    def put(self, path: str, data: bytes, mode: str = FILE_MODE) -> None:
        mark = next(self._marks)
        self._stream.write(b"blob\nmark %s\ndata %d\n%s\n" % (mark.encode(), len(data), data))
        self.link(path, Entry(mode, mark))

    def link(self, path: str, entry: Entry) -> None:
        """Put a blob that git already has at `path`."""
        self._additions.append(b"M %s %s %s\n" % (entry.mode.encode(), entry.blob.encode(), _quoted(path)))

    def delete(self, path: str) -> None:
        self._deletions.append(b"D %s\n" % _quoted(path))

    def commit(self, message: str, parents: Sequence[str]) -> str:
        """Write one commit, made now by this user, and return its id."""
        name, email = (re.sub(r"[<>\n]", "", self._repository.config(key)) for key in ("user.name", "user.email"))
        committer = f"committer {name or 'memvault'} <{email or 'memvault@localhost'}> {int(time.time())} +0000\n"
        self.add_commit(os.fsencode(committer), message.encode() + b"\n", parents)
        return self.finish()[0]

    def add_commit(self, people: bytes, message: bytes, parents: Sequence[str]) -> str:
        """Add a commit, and return a mark by which later ones can name it as a parent.

        `people` holds its author and committer lines.
        """
        mark, write = next(self._marks), self._stream.write
        write(b"reset %s\ncommit %s\nmark %s\n%s" % (_REF, _REF, mark.encode(), people))
        write(b"data %d\n%s\n" % (len(message), message))
        for index, parent in enumerate(filter(None, parents)):
            write(f"{'merge' if index else 'from'} {parent}\n".encode())
        self._stream.writelines(self._deletions + self._additions)
        self._deletions, self._additions = [], []
        write(b"\nget-mark %s\n" % mark.encode())
        return mark

    def finish(self) -> list[str]:
        """Write the commits, and return their ids in order."""
        self._stream.write(b"reset %s\n\ndone\n" % _REF)
        self._stream.seek(0)
        # No deltas: git would compare each blob only with the one before, which is a different file.
        options = "--quiet", "--done", "--depth=0", "--big-file-threshold=1m"
        return self._repository.run("fast-import", *options, stdin=self._stream).split()


@contextmanager
def building_commits(repository: Repository) -> Iterator[CommitBuilder]:
    repository.scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryFile(dir=repository.scratch) as stream:
        yield CommitBuilder(repository, stream)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
