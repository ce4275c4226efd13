"""Decides whether a changed file may be committed."""

import re

from memvault.files import decode, encoding_of
from memvault.redact import Redactor

MAX_COMMITTED = 50_000_000
TOO_LARGE = f"it is larger than {MAX_COMMITTED // 1_000_000} MB"

_CONFLICT = re.compile(r"^<{7} .*\n(?:.*\n){0,5000}?={7}\n(?:.*\n){0,5000}?>{7} ", re.MULTILINE)


def objection(path: str, data: bytes, committed: bytes | None, redactor: Redactor) -> str:
    """Why the file must be held back, or nothing. What is in git already is no reason."""
    if redactor.find(path) and committed is None:
        return "its name holds what looks like a secret"
    if encoding_of(data) == "utf-8" and b"\0" in data[:8000] and not path.lower().endswith(".md"):
        return ""
    text, before = decode(data), decode(committed or b"")
    for secret in redactor.find(text):
        if text[secret.start : secret.end] not in before:
            line = text.count("\n", 0, secret.start) + 1
            return f"line {line} holds what looks like a secret ({secret.kind})"
    if "<<<<<<< " in text and (conflict := _CONFLICT.search(text)) and conflict[0] not in before:
        return "it holds git conflict markers"
    return ""
