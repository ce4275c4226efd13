"""Reads and checks the files in memvault's own export, which is trusted no more than any other input."""

import base64
import os
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from memvault.core.importing import export_format
from memvault.core.importing.formats.files import check_record
from memvault.core.notes.secrets import without_secrets
from memvault.core.workspace import Workspace
from memvault.dates import parse_time
from memvault.errors import Unparsable, UsageError
from memvault.files import decode
from memvault.transcripts.common.jsonl import string
from memvault.vault import layout, markers
from memvault.vault.git import commit_checks
from memvault.vault.notes import frontmatter

_LONGEST_NAME = 250
_LONGEST_PATH = 900
_HASHES = re.compile(rb"[\w:\s-]*")
_LEDGER = re.compile(rf"{re.escape(layout.LEDGERS)}/[0-9a-f]{{2}}/([0-9a-f]{{12}})-\w+\.txt")


@dataclass
class File:
    path: str
    data: bytes = field(repr=False)
    modified: datetime | None = None
    is_redacted: bool = False

    @cached_property
    def head(self) -> frontmatter.Document:
        """Return a note's frontmatter, without its body."""
        document = frontmatter.parse(decode(self.data) if layout.is_note(self.path) else "")
        return frontmatter.Document(document.meta, "", document.problem)

    @property
    def stated_id(self) -> str:
        """Return the id in the frontmatter, or nothing for a conflict copy, which repeats its original's id."""
        return self.head.text("id") if layout.original_of(self.path) == self.path else ""

    @property
    def kind(self) -> str:
        return (self.head.text("kind").lower() or "note") if layout.is_note(self.path) else "file"

    @property
    def session(self) -> str:
        """Return the id of the session whose note or ledger this is, or an empty string."""
        if ledger := _LEDGER.fullmatch(self.path):
            return ledger[1]
        return self.stated_id if self.kind == "session" else ""

    @property
    def updated(self) -> datetime | None:
        return next(filter(None, (parse_time(self.head.text(key)) for key in ("ended", "updated", "created"))), None)


def file_of(workspace: Workspace, entry: Any) -> File:
    """Return an export's entry as a redacted file. Raise Unparsable if its path or content isn't acceptable."""
    check_record(entry)
    try:
        if isinstance(text := entry.get("text"), str):
            data = text.encode()
        else:
            data = base64.b64decode(entry["base64"], validate=True)
    except (KeyError, TypeError, ValueError):
        raise Unparsable("it has no valid `text` or `base64`") from None
    if len(data) > commit_checks.MAX_COMMITTED:
        raise Unparsable(commit_checks.TOO_LARGE)
    path = string(entry, "path")
    _check_path(workspace.root, path)
    # Bookkeeping files are never screened for secrets, so they may hold only ids and hashes.
    named = decode(data[:1000]).strip()  # a marker holds an id, which a person may have chosen
    is_marker = path == markers.path_of(named) and len(data) < 1000 and not workspace.redactor.find(named)
    if layout.is_bookkeeping(path) and not _HASHES.fullmatch(data) and not is_marker:
        raise Unparsable("it should hold only ids and hashes")
    clean = without_secrets(workspace, path, data)
    _check_path(workspace.root, clean[0])
    return File(*clean, parse_time(entry.get("modified")), is_redacted=clean != (path, data))


def _check_path(root: Path, path: str) -> None:
    try:
        names = os.fsencode(path).split(b"/")
        if max(map(len, names)) > _LONGEST_NAME or sum(map(len, names)) + len(names) > _LONGEST_PATH:
            raise Unparsable("its path is too long")
        layout.inside(root, path)
    except (UsageError, ValueError):
        raise Unparsable("its path is missing, or leads out of the vault") from None
    if not export_format.is_content(path):
        raise Unparsable("it is a hidden file or a setting, not a note")
    if (root / path).is_dir() or any((root / parent).is_file() for parent in PurePosixPath(path).parents):
        raise Unparsable("a file or a folder of the vault is in the way of its path")
