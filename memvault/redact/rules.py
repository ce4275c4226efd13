"""Runs every built-in rule on a text."""

from memvault.redact import assignments, blocks, calls, commands, names, positions, prose, records, tables, tokens
from memvault.redact.names import Name, Role
from memvault.redact.source import Source
from memvault.redact.unwrapped import Unwrapped, is_wrapped
from memvault.redact.values import Secret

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
    if any(name.role >= Role.SECRET for name in named) and is_wrapped(text):
        unwrapped = Unwrapped(text)
        source = Source(unwrapped.text)
        found += map(unwrapped.in_original, _by_context(source, names.find(source)))
    return found


def _by_context(source: Source, named: list[Name]) -> list[Secret]:
    found = [*assignments.find(source, named), *tables.find(source, named)] if named else []
    return [*found, *records.find(source, named), *commands.find(source, named), *prose.find(source, named)]
