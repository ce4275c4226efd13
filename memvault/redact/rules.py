"""Runs every built-in rule on a text."""

from memvault.patterns import lazy
from memvault.redact import assignments, blocks, calls, commands, names, positions, prose, records, tables, tokens
from memvault.redact.names import Name, Role
from memvault.redact.source import Source
from memvault.redact.unwrapped import Unwrapped, is_wrapped
from memvault.redact.values import Secret

# What follows a name whose value may be on another line: the end of a string, an element, a cell or the line.
_VALUE_ELSEWHERE = lazy(r"""["'<\\]|[`*]{0,2}(?: ?[|│\t]|  |,\S|[ :=?(>|-]{0,5}(?:[\r\n"\\]|$))""")
_AROUND_NAME = 150, 1000  # characters before and after
_SHORTEST = 7  # no rule finds anything in less


def find(text: str, is_typed: bool) -> list[Secret]:
    """Return the secrets in no order. Of two with the same span, the first has the more telling kind."""
    if len(text) < _SHORTEST:
        return []
    source = Source(text)
    named = names.find(source)
    found = [*blocks.find(text, source.lower, is_typed), *tokens.find(text, source.lower), *positions.find(source)]
    found += _by_context(source, named)
    if "(" in text:
        found += calls.find(source)
    open_ended = [name.end for name in named if name.role >= Role.SECRET and _VALUE_ELSEWHERE.match(text, name.end)]
    for start, end in source.passages(open_ended, *_AROUND_NAME) if open_ended else ():
        if is_wrapped(text[start:end]):
            unwrapped = Unwrapped(text[start:end], start)
            plain = Source(unwrapped.text)
            found += map(unwrapped.in_original, _by_context(plain, names.find(plain)))
    return found


def _by_context(source: Source, named: list[Name]) -> list[Secret]:
    found = [*assignments.find(source, named), *tables.find(source, named)] if named else []
    return [*found, *records.find(source, named), *commands.find(source, named), *prose.find(source, named)]
