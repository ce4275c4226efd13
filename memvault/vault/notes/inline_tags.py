"""Finds the `#tags` in a note's text, by Obsidian's rules."""

import unicodedata
from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.vault.notes.escape import JOINER
from memvault.vault.notes.links import prose_lines

# A tag follows a space or emphasis, and ends at a space or at any punctuation but `_`, `-` and `/`.
_NAME = r"[^\s!-,.:-@\[-^`{-~¡«»¿،؛؟।\u2000-\u200b\u200e-\u206f\u3001-\u3003\u3008-\u3011\uff01-\uff0f\uff1a-\uff1f]+"
_TAG = lazy(rf"#(?<![^\s*~>]#)({JOINER}?)({_NAME})")
# Code spans, wikilinks, HTML comments and HTML tags.
_NOT_TEXT = lazy(
    r"(?<!`)(`{1,9})(?!`).{1,2000}?(?<!`)\1(?!`)|\[\[[^\]\n]{1,500}\]\]|<!--(?s:.){0,2000}?-->|<\w[^<>\n]{0,500}>"
)
_PASTED_CODE = lazy(r"(?:[0-9a-f]{3}){1,2}|[0-9a-f]{8}|include|define|undef|ifn?def|if|elif|else|endif|pragma|import")


def in_note(body: str) -> Iterator[str]:
    """Yield the tags of a note that isn't a session, in lower case."""
    return _tags(body, keep_quotations=True, with_escaped=True)


def in_turn(text: str, is_prompt: bool) -> Iterator[str]:
    """Yield the tags that a person typed in a prompt, or added to a turn by hand. `text` is still escaped.

    Capture escapes every tag, so an unescaped one was added later. Tool calls are quotations, and are passed over.
    """
    return _tags(text, keep_quotations=False, with_escaped=is_prompt)


def normalised(tag: str) -> str:
    """Return a tag in the form in which tags are compared."""
    return unicodedata.normalize("NFC", tag.strip().lower()).lstrip("#").rstrip("/")


def _tags(text: str, keep_quotations: bool, with_escaped: bool) -> Iterator[str]:
    if not any(with_escaped or not joiner for joiner, _ in _TAG.findall(text)):  # much quicker than finding the prose
        return
    prose = _NOT_TEXT.sub("`", "\n".join(prose_lines(text, keep_quotations)))
    for joiner, written in _TAG.findall(prose):
        tag = normalised(written)
        # Escaped text didn't come from Obsidian, and there `#fff` and `#include` are seldom meant as tags.
        if tag and not tag.isdecimal() and (not joiner or (with_escaped and not _PASTED_CODE.fullmatch(tag))):
            yield tag
