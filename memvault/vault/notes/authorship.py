"""Decides by a short note's author how much of its markup is escaped. Transcript text is always escaped."""

from enum import Enum, auto

from memvault.patterns import lazy
from memvault.vault.notes.escape import JOINER, escaped_like


class Author(Enum):
    AGENT = auto()  # it may be quoting anything, so all its markup is inert
    CALLER = auto()  # of a command or an API, who may be a person or a script: nothing runs, loads or hides
    PERSON = auto()  # in an editor: as typed


_QUOTATION = r"> \[!quote\]- Said in turn"  # only a proposal may have that
# The joiners that only break harmless markup. A doubled joiner is the text's own, and is matched so that it stays.
_HARMLESS = lazy(
    rf"(?m){JOINER}{JOINER}"
    rf"|!{JOINER}\[{JOINER}\[(?=[^\[\]\n]+\]\](?![(\[{JOINER}]))"  # an embed, unless it can be read as an image
    rf"|\[{JOINER}(?=\[)|#{JOINER}(?!{JOINER})|\${JOINER}(?=\$(?!=))|\]{JOINER}(?=\()"  # link, tag, formula, local link
    rf"|{JOINER}(?=#(?:[ \t]|$)|-+[ \t]*$|\[[^\]\n]+\]:|(?!{_QUOTATION})> \[!|\[!(?!quote\]- Said in turn))"
)
# Unescaped, these would have the redactor hide the rest, the file held back, or the text taken for a quotation.
_RESERVED = lazy(rf"(?m)<(?=(?i:private>))|^(?=<{{7}}|>{{7}}|{_QUOTATION})")


def written_by(author: Author, text: str, source: str = "") -> str:
    """Return a note's text as it is stored. `source` is the stored text that it replaces or is made from."""
    if author is Author.AGENT:
        return escaped_like(text, source)
    # An editor shows no joiners, so saving in one must not activate markup that an agent left in the note.
    if author is Author.CALLER or JOINER in _with_structure(source).replace(JOINER * 2, ""):
        return _with_structure(escaped_like(text, source))
    return _RESERVED.sub(rf"\g<0>{JOINER}", text.replace(JOINER, JOINER * 2))


def _with_structure(escaped: str) -> str:
    return _HARMLESS.sub(lambda match: match[0] if match[0] == JOINER * 2 else match[0].replace(JOINER, ""), escaped)
