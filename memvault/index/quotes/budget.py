"""Chooses, within a limit of characters, the pieces of each hit that are likeliest to hold the answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memvault.index.quotes.pieces import Sentence, as_line, pieces, text_of
from memvault.index.quotes.relevance import Relevance, Style

_GAP = " … "
_LEAST_PER_HIT = 50  # characters: a shorter sentence, such as a heading, is quoted with the next one
_MOST_BELOW_BEST = 3.0  # a piece isn't quoted if its odds are this far below those of its hit's best

# Weights in the logarithm of the odds.
_RANK = 10.0  # of a hit's score, as a share of the best hit's
_MEANING = 3.0  # of the closeness of the piece's passage


class Source(NamedTuple):
    """A passage that a hit may quote from."""

    text: str
    style: Style
    closeness: float  # its closeness in meaning to the query, minus that of the hit's closest passage


@dataclass(eq=False)
class _Piece:
    place: tuple[int, int]  # the number of its source, and its own number there
    sentences: list[Sentence]
    odds: float


def quotations(hits: list[tuple[float, list[Source]]], relevance: Relevance, budget: int, longest: int) -> list[str]:
    """Return a line for each hit, which is given as its score and its passages, the best first.

    Every hit gets its best sentence, even beyond the budget. The rest goes to whole pieces, the likeliest first,
    as long as no line grows beyond `longest`.
    """
    top = max((score for score, _ in hits), default=0) or 1
    ranked = [_ranked(sources, relevance, _RANK * score / top) for score, sources in hits]
    lines = [as_line(_best_sentences(each[0].sentences, relevance)) for each in ranked]
    chosen: list[list[_Piece]] = [[] for _ in hits]
    left, quoted = budget - sum(map(len, lines)), set()
    line_of = cache(as_line)  # a hit's line is put together again for each piece that is tried
    offers = [(piece, hit) for hit, each in enumerate(ranked) for piece in each]
    for piece, hit in sorted(offers, key=lambda offer: -round(offer[0].odds, 4)):
        text = text_of(piece.sentences).strip()
        # A hit's best piece comes before its others, because it holds the sentence that is shown already.
        if text in quoted or not (chosen[hit] or piece is ranked[hit][0]) or left <= 0:
            continue
        line = _joined([*chosen[hit], piece], line_of)
        if len(line) - len(lines[hit]) <= left and len(line) <= longest:
            left -= len(line) - len(lines[hit])
            lines[hit] = line
            chosen[hit].append(piece)
            quoted.add(text)
    return lines


def _ranked(sources: list[Source], relevance: Relevance, odds_of_hit: float) -> list[_Piece]:
    """Return a hit's pieces, the best first. They share the hit's odds, so a long turn gains nothing by its length."""
    found = [
        _Piece((number, place), piece, relevance.odds(text_of(piece), source.style) + _MEANING * source.closeness)
        for number, source in enumerate(sources)
        for place, piece in enumerate(_pieces_of(source))
    ]
    found.sort(key=lambda piece: -round(piece.odds, 4))
    # The first piece must show why the turn was found, so it has a word of the query if any piece does.
    first = next((piece for piece in found if relevance.share(text_of(piece.sentences))), found[0])
    first.odds = found[0].odds
    found = [first, *(piece for piece in found if piece is not first and piece.odds > first.odds - _MOST_BELOW_BEST)]
    total = math.log(sum(math.exp(piece.odds) for piece in found))
    for piece in found:
        piece.odds += odds_of_hit - total
    return found


def _pieces_of(source: Source) -> list[list[Sentence]]:
    if source.style is Style.COMMAND:
        return [[Sentence(line)] for line in source.text.splitlines(keepends=True)]
    return pieces(source.text)


def _best_sentences(sentences: list[Sentence], relevance: Relevance) -> list[Sentence]:
    """Return the sentence of a piece that holds most of the query, with those after it if it is very short."""
    start = max(range(len(sentences)), key=lambda index: relevance.odds(sentences[index].text, Style.PROSE))
    end = start + 1
    while end < len(sentences) and len(text_of(sentences[start:end])) < _LEAST_PER_HIT:
        end += 1
    return sentences[start:end]


def _joined(chosen: list[_Piece], line_of: Callable[[tuple[Sentence, ...]], str]) -> str:
    """Return pieces as one line, with a mark wherever they weren't neighbours."""
    runs: list[list[Sentence]] = []
    last = None
    for piece in sorted(chosen, key=lambda piece: piece.place):
        if last != (piece.place[0], piece.place[1] - 1):
            runs.append([])
        runs[-1] += piece.sentences
        last = piece.place
    line, *others = map(line_of, map(tuple, runs))
    for other in others:
        line = line.removesuffix("…") + _GAP + other.removeprefix("…")
    return line
