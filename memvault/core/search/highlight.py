"""Searches while a person is still typing, and finds the query's words in a text."""

from collections.abc import Iterator

from memvault.core.notes.filters import Filters
from memvault.core.search.run import Results, search
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.keyword import analyzer, query
from memvault.text import printable

_LONGEST_QUOTATION = 500  # characters: a person skims a list, and the whole turn is a click away


def as_typed(
    workspace: Workspace, text: str, filters: Filters, mode: str, limit: int, favoured: str
) -> tuple[Results, str]:
    """Return the results and the query that was used. An unknown last word is tried as a prefix."""
    results = search(workspace, text, filters, mode, limit, favoured, _LONGEST_QUOTATION)
    unknown = _parsed(workspace, text).unknown
    if unknown and text.endswith(unknown[-1]) and unknown[-1] not in _parsed(workspace, f"{text}*").unknown:
        return search(workspace, f"{text}*", filters, mode, limit, favoured, _LONGEST_QUOTATION), f"{text}*"
    return results, text


def terms(workspace: Workspace, text: str) -> set[str]:
    """Return the terms that a search for this text looks for, including corrections and completions."""
    if not text.strip():
        return set()
    parsed = _parsed(workspace, text)
    return parsed.terms | set(analyzer.terms(" ".join(parsed.unknown)))  # the note may not be indexed yet


def weight_in(text: str, wanted: set[str]) -> int:
    """Return the total length of the wanted terms in a text, so that longer words count for more."""
    return sum(map(len, wanted.intersection(analyzer.terms(text)))) if wanted else 0


def spans(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each match, in order."""
    if not wanted:
        return
    for word in analyzer.WORD.finditer(text):
        found = wanted.intersection(analyzer.terms_of(word[0]))
        if found and not analyzer.is_cjk(word[0]):
            yield word.span()
        elif found:  # one run of Chinese can be a whole sentence
            marked = [
                any(term in word[0][max(place - len(term) + 1, 0) : place + len(term)] for term in found)
                for place in range(len(word[0]))
            ]
            edges = [
                place
                for place, pair in enumerate(zip([False, *marked], [*marked, False], strict=True))
                if sum(pair) == 1
            ]
            yield from ((word.start() + a, word.start() + b) for a, b in zip(edges[::2], edges[1::2], strict=True))


@retry_on_damaged_index
def _parsed(workspace: Workspace, text: str) -> query.Query:
    return query.parse(printable(text).strip()[: query.MAX_CHARACTERS], workspace.indexes.fulltext())
