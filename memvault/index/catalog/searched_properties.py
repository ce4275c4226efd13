"""Chooses the properties of a note whose words are searched: all but ids, times and memvault's bookkeeping."""

from collections.abc import Iterator

from memvault.model import KINDS
from memvault.patterns import lazy
from memvault.redact import Redactor
from memvault.vault.notes import graph_fields
from memvault.vault.notes.frontmatter import Document

# The first three are searched with the title.
_NEVER = frozenset(
    """title tags aliases id kind project project_page created updated ended expires reviewed pinned pending importance
    supersedes replaces distinct_from retracted session_id parent_id conflict_of imported_from
    cssclasses""".split()  # noqa: SIM905
)
# In a note that memvault wrote, these are its own, or repeat the text. In a person's, `host` may be a podcast's.
_BOOKKEEPING = frozenset(
    """host machine model agent part turns files commits order by author session also_from parent covers
    captured_in continues shares_history_with forked_from fork_of checkout subfolder
    resumes resumed_from resumed_after resumed_hash""".split()  # noqa: SIM905
)
_USUAL_BRANCHES = ("main", "master", "HEAD")
_OUTCOME_LABELS = "committed planned more"
_WORD = lazy(r"[^\W\d_]{3,}")
# A hash, a UUID, a time or a checkbox.
_WORDLESS = lazy(
    r"(?i)(?=\d*[a-f])[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?|true|false|null|~"
)
_LABELLED_LINK = lazy(r"\[\[[^\]|\n]{1,500}\|([^\]\n]{1,500})\]\]")


def lines(document: Document, redactor: Redactor) -> list[str]:
    """Return a redacted `key: value` line for each searched value, and for each item of a list."""
    kind = document.text("kind").lower()
    skipped = _NEVER
    if kind in KINDS and (document.text("id") or document.text("author")):  # a teammate's note has no id
        skipped |= _BOOKKEEPING
    if kind == "entity":
        skipped = _NEVER | graph_fields.RESERVED_KEYS - {"description", "also_called"}
    if kind == "session" and document.text("branch") in _USUAL_BRANCHES:
        skipped |= {"branch"}
    if kind == "session" and _repeats_the_text(document.text("outcome"), document):
        skipped |= {"outcome"}
    found = (line for key, value in document.meta.items() if key not in skipped for line in _lines(key, value))
    # The key goes to the redactor with its value, because `password` is what gives a password away.
    return [redactor.redact(line) for line in dict.fromkeys(found)]


def _repeats_the_text(outcome: str, document: Document) -> bool:
    """Return True for an outcome that has only its session's words, and so would be a second hit for them."""
    words = _WORD.findall(outcome)
    known = " ".join([document.body, *document.items("commits"), _OUTCOME_LABELS]) if words else ""
    return all(word in known or word.lower() in known for word in words)


def _lines(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _lines(f"{key}.{inner_key}", inner)
    elif isinstance(value, list):
        for item in value:
            yield from _lines(key, item)
    elif isinstance(value, str) and (text := value.strip()) and not _WORDLESS.fullmatch(text):
        # The target of a labelled link is a path with a hash in it.
        yield f"{key}: " + _LABELLED_LINK.sub(r"\1", text)
