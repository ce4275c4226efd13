"""Makes a session file's `title` and `outcome` from that file alone, and decides when memvault may change them.

They are drawn from the note and not from the transcript, so they never bring back what the user has deleted.
"""

import re
from collections.abc import Callable, Sequence

from memvault.model import Turn
from memvault.text import digest
from memvault.vault.notes.frontmatter import Document
from memvault.vault.sessions import outcome, plain, title, turns
from memvault.vault.sessions.captured_keys import Ledger

KEYS = ("title", "outcome")
_REMOVED = re.compile(r"purged-\w{4}|\[REDACTED:[^\]]*\]")
_OWN_WORDS = {"committed", "planned", "more", "pr"}


def made(key: str, document: Document, numbered: Sequence[Turn] | None = None) -> str:
    """Return the title or the outcome that a file's text gives. `numbered` is its turns, if they are at hand."""
    numbered = turns.split(document.body) if numbered is None else numbered
    if key == "title":
        return title.title_of(numbered, document.items("commits"), document.text("branch"))
    return outcome.outcome_of(numbered, document.items("commits"))


def changes(
    document: Document, ledger: Ledger, writer: str, clean: Callable[[str], str], retitle: bool
) -> dict[str, str]:
    """Return the properties to change in a file, and record in the ledger that memvault set them."""
    numbered = turns.split(document.body)
    keys = [key for key, is_ours in zip(KEYS, (retitle, not has_own_outcome(document, ledger)), strict=True) if is_ours]
    values = {key: clean(made(key, document, numbered)) for key in keys}
    changed = {key: value for key, value in values.items() if value and value != document.text(key)}
    for key, value in changed.items():
        record(ledger, writer, key, value)
    return changed


def record(ledger: Ledger, writer: str, key: str, value: str) -> None:
    """Note in the ledger that memvault made this title or outcome."""
    for line in ("title", "guess") if key == "title" else ("outcome",):
        ledger.add(writer, line, digest(value))


def has_own_outcome(document: Document, ledger: Ledger) -> bool:
    """Return True if the user wrote or emptied the file's outcome."""
    text = document.text("outcome")
    if "outcome" not in document.meta or digest(text) in ledger.outcomes:
        return False
    if not _REMOVED.search(text):
        return True
    # Purging or redacting has changed it. It is still memvault's if it has no word that the session lacks.
    held = set(plain.words(" ".join([document.body, *document.items("commits")]))) | _OWN_WORDS
    return any(word and not word.isdecimal() and word not in held for word in plain.words(_REMOVED.sub(" ", text)))
