"""Makes the values of properties inert, and gives them back exactly, as `escape.py` does for a note's body.

Templater reads the raw file, and Dataview renders a property as markdown. A YAML escape wouldn't do: Obsidian drops
it when it rewrites the frontmatter.
"""

from collections.abc import Mapping
from typing import Any

from memvault.flatyaml import Value
from memvault.patterns import lazy

JOINER = "\u2060"

# A template, an HTML tag or comment, an embed, and an inline query.
_LIVE = lazy(r"<(?=[%!?]|/?[A-Za-z][\w-]*(?:[\s/>]|$))|!(?=\[)|`(?=\s*\$?=)|(?<=``)`(?=\s*\w)|(?<=~~)~(?=\s*\w)")
_LINK = lazy(r"\[(?=\[)|\](?=\()")
_NEVER_LINKS = ("title", "outcome", "project", "branch", "files", "commits", "model", "agent", "machine")


def escaped(meta: Mapping[str, Value | None]) -> dict[str, Value | None]:
    """Return the properties as they are written."""
    written = dict(meta)
    for key, value in meta.items():
        if isinstance(value, str):
            written[key] = _escaped(key, value)
        elif isinstance(value, list):
            written[key] = [_escaped(key, item) for item in value]
    return written


def unescaped(value: Any) -> Any:
    """Return a text, or a list or mapping of them, as it was before it was escaped."""
    if isinstance(value, dict):
        return {key: unescaped(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [unescaped(inner) for inner in value]
    return JOINER.join(piece.replace(JOINER, "") for piece in value.split(JOINER * 2))


def _escaped(key: str, text: str) -> str:
    text = _LIVE.sub(rf"\g<0>{JOINER}", text.replace(JOINER, JOINER * 2))
    return _LINK.sub(rf"\g<0>{JOINER}", text) if key in _NEVER_LINKS else text
