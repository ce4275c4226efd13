"""Every write to the vault goes through here: it is locked, redacted, atomic and kept inside the vault."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from memvault import flatyaml
from memvault.errors import MemvaultError, Unparsable
from memvault.files import Editable, decode, read_if_present
from memvault.redact import Redactor
from memvault.system.locks import locked
from memvault.text import printable
from memvault.vault import layout
from memvault.vault.git import commit_checks
from memvault.vault.git.filters import ENCRYPTED
from memvault.vault.git.repository import Repository
from memvault.vault.journal import Journal
from memvault.vault.notes import frontmatter

Meta = Mapping[str, flatyaml.Value | None]


def check_format(data: bytes, where: str, name: str = layout.FORMAT_FILE) -> None:
    """Raise an error unless a format file names a format that this version can write."""
    if data.startswith(ENCRYPTED):
        remedy = "Clone it with plain git and run `git-crypt unlock`. memvault then saves notes, and git syncs them."
        raise MemvaultError(f"{where} is encrypted with git-crypt, which memvault can't sync", remedy)
    try:
        number = flatyaml.as_text(flatyaml.load(decode(data)).get("format"))
    except Unparsable as error:
        raise Unparsable(f"{name} in {where}: {error.cause}", "Restore it from git.") from None
    if not number.isdecimal():
        raise Unparsable(f"{name} in {where} has no `format` number", "Restore it from git.")
    if int(number) > layout.FORMAT:
        cause = f"{where} has format {number}, and this memvault writes only format {layout.FORMAT}"
        raise MemvaultError(cause, "Update memvault: run ./update.sh in its checkout.")


class Store:
    """Stages changes, and writes them together at `apply` or at the end of `writing`."""

    def __init__(self, repository: Repository, lock: Path, redactor: Redactor) -> None:
        self.root = repository.root
        self._lock = lock
        self._redactor = redactor
        self._journal = Journal(repository)
        self._is_writing = False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock for a block, and apply its changes at the end. Blocks can be nested."""
        if self._is_writing:
            yield
            return
        with locked(self._lock, "writing to the vault"):
            self._journal.recover()
            if (data := self.read(layout.FORMAT_FILE)) is not None:
                check_format(data, "the vault")
            self._is_writing = True
            try:
                yield
                self.apply()
            finally:
                self._is_writing = False

    def read(self, path: str) -> bytes | None:
        return read_if_present(layout.inside(self.root, path))

    def create(self, path: str, meta: Meta, body: str) -> None:
        self._stage(path, None, self.compose(meta, body))

    def compose(self, meta: Meta, body: str) -> bytes:
        """Return a new note's redacted bytes, as `create` writes them.

        It needs no lock. The check for secrets is remembered, so a later `create` of the same note is quick.
        """
        meta, body = self._clean_meta(meta), printable(body)
        self._redactor.check_file(frontmatter.compose(meta, body), body)
        return frontmatter.compose(meta, self._redactor.redact(body)).encode()

    def revise(self, path: str, old: bytes, changes: Meta, appended: str = "", body: str | None = None) -> None:
        """Change properties of a note, and append to its body or replace it. All its other bytes stay.

        `old` is the note as the caller read it.
        """
        file = Editable(old)
        try:
            text = frontmatter.edit(file.text, self._clean_meta(changes)) if changes else file.text
        except Unparsable as error:
            raise Unparsable(f"{path}: {error.cause}", "Correct its frontmatter; the file was not changed.") from None
        if body is not None:
            text = text[: frontmatter.head_length(text)] + self._clean(body)
        if appended:
            text += ("" if text.endswith("\n") else "\n") + self._clean(appended)
        self._stage(path, old, file.encode(text))

    def replace(self, path: str, old: bytes | None, new: bytes | None) -> None:
        """Replace a file's bytes without redacting them. None means that there is no file.

        Use it only for bytes that hold no new text: ledgers, markers, starter files, and what git brings.
        """
        self._stage(path, old, new)

    def append(self, path: str, data: bytes) -> None:
        """Add bytes to a file, which need not exist. As with `replace`, they aren't redacted."""
        old = self.read(path)
        self._stage(path, old, (old or b"") + data)

    def move(self, path: str, old: bytes, new_path: str, new: bytes) -> None:
        """Replace a file, perhaps under another name. Another file of that name is never overwritten."""
        if new_path == path:
            self._stage(path, old, new)
            return
        self._stage(path, old, None)
        while self._journal.is_staged(new_path) or self.read(new_path) not in (None, new):
            new_path = layout.next_name(new_path)
        self._stage(new_path, self.read(new_path), new)

    def delete(self, path: str) -> None:
        self._stage(path, self.read(path), None)

    def apply(self, move: tuple[str, str] | None = None) -> None:
        self._journal.apply(move)

    def _stage(self, path: str, old: bytes | None, new: bytes | None) -> None:
        assert self._is_writing
        self._journal.stage(path, old, new)

    def _clean(self, text: str) -> str:
        return self._redactor.redact(printable(text))

    def _clean_meta(self, meta: Meta) -> Meta:
        cleaned = dict(meta)
        for key, value in meta.items():
            if isinstance(value, list):
                cleaned[key] = [self._clean(item) for item in value]
            elif (
                isinstance(value, str)
                and key not in ("id", "part", "parent_id")
                and not commit_checks.is_session_id(key, value)
            ):
                cleaned[key] = self._clean(value)
        return cleaned
