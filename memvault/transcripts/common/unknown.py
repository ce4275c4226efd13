"""Reports records of unknown kinds that may hold conversation. Hosts often add bookkeeping, which goes unreported."""

import re
from functools import cache
from pathlib import Path

from memvault.text import digest, one_line

UNKNOWN = "in an unknown form"  # every such problem has these words
REMEDY = "Update memvault (./update.sh in its checkout), and the file is read again"
_WORDS = re.compile(r"(?i)text|content|message|prompt|body|reply|response")
_LABEL = re.compile(r"(?i).*(?:title|name|summary|description|label|path|cwd|dir|reason|status)")
_MOST_KINDS = 5
_MAX_DEPTH = 8


def report(problems: list[str], kind: object, record: object) -> None:
    """Add a problem for a record's kind, once, if the record may hold conversation."""
    problem = f"records of type {one_line(str(kind or 'none'), 40)!r} are {UNKNOWN}, and were left out. {REMEDY}"
    if problem not in problems and sum(REMEDY in each for each in problems) < _MOST_KINDS and _has_words(record):
        problems.append(problem)


@cache
def readers_version() -> str:
    """Return a text that changes with the readers' code, even if an update keeps memvault's version number."""
    return digest(*(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _has_words(value: object, key: str = "", depth: int = 0) -> bool:
    """Return True if a value holds a sentence, a long text, or any text under a key that messages use."""
    if isinstance(value, str):
        if _WORDS.fullmatch(key):
            return bool(value.strip())
        return not _LABEL.fullmatch(key) and (value.count(" ") >= 2 or len(value) > 500 or not value.isascii())
    if depth < _MAX_DEPTH and isinstance(value, dict):
        return any(_has_words(inner, name, depth + 1) for name, inner in value.items())
    return depth < _MAX_DEPTH and isinstance(value, list) and any(_has_words(each, key, depth + 1) for each in value)
