"""Runs every built-in rule on a text."""

from memvault.redact import assignments, blocks, calls, commands, names, positions, prose, records, tables, tokens
from memvault.redact.source import Source
from memvault.redact.values import Secret

_SHORTEST = 6  # `pw=abc` holds nothing that a rule would take


def find(text: str, is_typed: bool) -> list[Secret]:
    """Return the secrets in no order. Of two with the same span, the first has the more telling kind."""
    if len(text) <= _SHORTEST:
        return []
    source = Source(text)
    named = names.find(source)
    found = [*blocks.find(text, source.lower, is_typed), *tokens.find(text, source.lower), *positions.find(source)]
    if named:
        found += assignments.find(source, named)
        found += tables.find(source, named)
    found += records.find(source, named)
    found += commands.find(source, named)
    found += prose.find(source, named)
    if "(" in text:
        found += calls.find(source)
    return found
