"""Decides whether a changed file may be committed."""

import re

from memvault.files import decode, encoding_of
from memvault.redact import Redactor
from memvault.redact.values import Secret
from memvault.vault import layout
from memvault.vault.notes import frontmatter

MAX_COMMITTED = 50_000_000
TOO_LARGE = f"it is larger than {MAX_COMMITTED // 1_000_000} MB"

_SESSION_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:/agent-[0-9a-f]+)?"
_ID_LINE = re.compile(
    rf'^(?:(?:id|part|parent_id|created|ended): "?[0-9a-fTZ:-]+|session_id: "?{_SESSION_ID})"?$', re.MULTILINE
)
_CONFLICT = re.compile(r"^<{7} .*\n(?:.*\n){0,5000}?={7}\n(?:.*\n){0,5000}?>{7} ", re.MULTILINE)


def is_text(path: str, data: bytes) -> bool:
    return path.lower().endswith(".md") or encoding_of(data) != "utf-8" or b"\0" not in data[:8000]


def is_session_id(key: str, value: str) -> bool:
    return key == "session_id" and re.fullmatch(_SESSION_ID, value) is not None


def secrets_in(path: str, text: str, redactor: Redactor) -> list[Secret]:
    """Return the secrets in a file's text. Ids and hashes are skipped: a user's pattern may match them by chance."""
    found = [] if layout.is_bookkeeping(path) else redactor.find(text)
    if not found:
        return []
    ids = [match.span() for match in _ID_LINE.finditer(text, 0, frontmatter.head_length(text))]
    return [secret for secret in found if not any(start <= secret.start and secret.end <= end for start, end in ids)]


def objection(path: str, data: bytes, committed: bytes | None, redactor: Redactor) -> str:
    """Return why a file must not be committed, or empty if it may be.

    Secrets and conflict markers that are in its `committed` version already don't count.
    """
    if committed is None and not layout.is_bookkeeping(path) and redactor.find(path):
        return "its name holds what looks like a secret"
    if not is_text(path, data):
        return ""
    text, before = decode(data), decode(committed or b"")
    for secret in secrets_in(path, text, redactor):
        if text[secret.start : secret.end] not in before:
            line = text.count("\n", 0, secret.start) + 1
            return f"line {line} holds what looks like a secret ({secret.kind})"
    if "<<<<<<< " in text and (conflict := _CONFLICT.search(text)) and conflict[0] not in before:
        return "it holds git conflict markers"
    return ""
