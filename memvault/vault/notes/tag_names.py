"""Turns what a person types as tags into their names."""

import unicodedata

from memvault.patterns import lazy

_SEPARATOR = lazy(r"[,;，、；\n\t]|\s(?=#\w)")
# Obsidian allows none of these signs in a tag, but only they tell `c`, `c++` and `c#` apart, or `.net` from `net`.
_KEPT_SIGNS = lazy(r"(?<=\w)(?:\++|#)(?![^\W\d])|(?<![^\s/#])\.(?=[^\W\d])")
_IN_EMOJI = "\u200d\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"


def split(typed: str) -> list[str]:
    """Return each tag of a list such as `ops, data model` or `#ops #deploy`, still as it was typed."""
    return [name.strip() for name in _SEPARATOR.split(typed) if name.strip()]


def name_of(typed: str) -> str:
    """Return one tag in lower case, with hyphens for spaces and punctuation, and not of digits alone."""
    text = unicodedata.normalize("NFC", typed.lower().replace(":", "/"))
    kept = {at for match in _KEPT_SIGNS.finditer(text) for at in range(*match.span())}
    spaced = "".join(sign if at in kept or _is_allowed(sign) else " " for at, sign in enumerate(text))
    name = "-".join(spaced.split()).strip("-/")
    return f"n{name}" if name.isdecimal() else name


def _is_allowed(sign: str) -> bool:
    category = unicodedata.category(sign)
    return category[0] in "LMN" or category == "So" or sign in "_-/" or sign in _IN_EMOJI
