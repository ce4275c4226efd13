"""Tells a real secret from a placeholder such as `$TOKEN` or `your-key-here`."""

import re
from typing import NamedTuple

from memvault.patterns import lazy


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


_PLACEHOLDER = lazy(
    r"""
      \$[{(].* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\d | \$env:.*       # shell and template variables
    | \{.*\} | \{\{.* | \#\{.* | %\(.* | %[sdvq] | %[A-Z_]+%
    | <.*> | <[A-Za-z_ -]* | \[?REDACTED.* | [*.…xX•#_-]+ | .{0,12}(?:\.\.\.|…|\*\*\*)
    | (?i: (?:your|my|some|the|an?|example|dummy|fake|test|new|old|insert)
           [_ -][a-z_ -]*(?:key|token|secret|password|here)
         | true | false | null | nil | none | undefined | empty | required | optional | placeholder | unset
         | string | str | bytes | text | bool | boolean | int | number | any | object
         | pass | passwd | password | pwd | secret | token | key | apikey | api[_-]key | value )
    """,
    re.VERBOSE,
)


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value.replace("\u2060", "")) is not None


def looks_random(value: str) -> bool:
    """Return True if a value mixes digits with letters, is a long number, or has too many capitals for words."""
    letters = [character for character in value[:200] if character.isalpha()]
    if any(character.isdigit() for character in value[:200]):
        return bool(letters) or len(value) >= 16
    capitals = sum(character.isupper() for character in letters)
    return len(letters) >= 12 and 0.3 <= capitals / len(letters) <= 0.75
