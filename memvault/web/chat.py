"""Lays a turn out for reading: its prose, with runs of tool calls folded between."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from memvault.core.search.highlight import weight_in
from memvault.vault.sessions import callouts
from memvault.vault.sessions.callouts import Callout
from memvault.web import markup

_LONG = 2500  # characters of a prompt that are shown before "Show all"


@dataclass(frozen=True)
class Block:
    html: Markup
    fold: Callout | None
    subject: Markup
    is_best: bool  # True for the block that matches the query best, in the turn that a search hit leads to
    is_long: bool


@dataclass(frozen=True)
class Run:
    """One piece of prose, or several callouts in a row."""

    blocks: list[Block]

    @property
    def folds(self) -> list[Callout]:
        return [block.fold for block in self.blocks if block.fold]

    @property
    def tools(self) -> str:
        return ", ".join(name for name, _ in Counter(fold.tool for fold in self.folds if fold.is_call).most_common(5))

    @property
    def failures(self) -> int:
        return sum(fold.failed for fold in self.folds)


def runs(text: str, terms: set[str], is_hit: bool = False, linker: markup.Linker | None = None) -> list[Run]:
    """Split a turn's text into runs of prose and of callouts, with the query's `terms` marked."""
    parts = list(callouts.blocks(text))
    weights = [_match_weight(part, terms) if is_hit else 0 for part in parts]
    best = weights.index(max(weights)) if any(weights) else None
    blocks = [_block(part, terms, bool(weights[at]), at == best, linker) for at, part in enumerate(parts)]
    return [Run(list(group)) for _, group in groupby(blocks, lambda block: block.fold is None)]


def _match_weight(part: str | Callout, terms: set[str]) -> float:
    """Return how well a part matches the query. Prose wins a tie with a callout."""
    text = part if isinstance(part, str) else f"{part.subject}\n{part.body}"
    weight = weight_in(text, terms)
    return weight + 0.5 if weight and isinstance(part, str) else weight


def _block(part: str | Callout, terms: set[str], matches: bool, is_best: bool, linker: markup.Linker | None) -> Block:
    if isinstance(part, str):
        html = markup.marked(markup.prose(part, linker), terms)
        return Block(html, None, Markup(), is_best, len(part) > _LONG and not matches)
    html = markup.marked(markup.prose(part.body, linker, defer_code=not matches), terms if matches else set())
    return Block(html, part, markup.marked(part.subject, terms), is_best, False)
