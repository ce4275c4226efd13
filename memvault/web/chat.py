"""Lays a turn out for reading: its prose, with runs of tool calls folded between."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from memvault.core.search import quoted
from memvault.core.search.highlight import weight_in
from memvault.vault.sessions import callouts, messages
from memvault.vault.sessions.callouts import Callout
from memvault.web import markup

_LONG = 2500  # characters of a prompt that are shown before "Show all"
_OVERRUN = 6  # words; a call that holds no more of a quotation than this stays folded
_EVIDENCE = re.compile(r"Said in turn \d+")  # the callout in which a proposal quotes a prompt


@dataclass(frozen=True)
class Block:
    html: Markup
    fold: Callout | None
    subject: Markup
    is_best: bool  # True for the block that a search hit leads to
    is_found: bool  # True for that one, and for any other that the hit quoted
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


def runs(
    text: str,
    terms: set[str],
    is_hit: bool = False,
    linker: markup.Linker | None = None,
    quote: str = "",
    role: str = "",
) -> list[Run]:
    """Split a note's text, or that of a turn in some `role`, into runs of prose and of callouts.

    The query's `terms` are marked. `quote` is the fingerprint of what the hit quoted.
    """
    parts, wanted = list(callouts.blocks(text)), quoted.parse(quote if is_hit else "")
    weights = [_match_weight(part, terms) if is_hit else 0 for part in parts]
    found = _found(parts, weights, wanted)
    blocks = []
    for at, part in enumerate(parts):
        matches = bool(weights[at]) or at in found
        fold = part if isinstance(part, Callout) else None
        html = _html(part, role, linker, defer_code=not matches)
        html = markup.pointed(html, wanted) if at in found else html
        html = markup.marked(html, terms if matches or not fold else set())
        subject = markup.marked(fold.subject, terms) if fold else Markup()
        is_long = isinstance(part, str) and len(part) > _LONG and not matches
        blocks.append(Block(html, fold, subject, at in found[:1], at in found, is_long))
    return [Run(list(group)) for _, group in groupby(blocks, lambda block: block.fold is None)]


def _found(parts: list[str | Callout], weights: list[float], wanted: set[str]) -> list[int]:
    """Return the indexes of the parts that a hit quoted, best first, or else that of the best match."""
    order = sorted(range(len(parts)), key=lambda at: isinstance(parts[at], Callout))  # so that prose wins a tie
    held = {order[place]: size for place, size in quoted.holders([_words(parts[at]) for at in order], wanted).items()}
    found = [at for rank, at in enumerate(held) if weights[at] or held[at] > _OVERRUN or not rank]
    if any(weights) and not any(weights[at] for at in found):
        found.append(weights.index(max(weights)))
    return sorted(found, key=lambda at: not weights[at])


def _match_weight(part: str | Callout, terms: set[str]) -> float:
    """Return how well a part matches the query. Prose wins a tie with a callout."""
    weight = weight_in(_words(part), terms)
    return weight + 0.5 if weight and isinstance(part, str) else weight


def _words(part: str | Callout) -> str:
    return part if isinstance(part, str) else f"{part.subject}\n{part.body}"


def _html(part: str | Callout, role: str, linker: markup.Linker | None, defer_code: bool) -> Markup:
    """Render a part: what the user typed as it was typed, and all else as markdown."""
    if isinstance(part, Callout):
        return (
            markup.typed(part.body) if _EVIDENCE.fullmatch(part.name) else markup.prose(part.body, linker, defer_code)
        )
    if not role:
        return markup.prose(part, linker)
    html = Markup()
    for label, text in messages.in_prompt(part) if role == "user" else messages.in_reply(part):
        html += Markup('<p class="faint"><em>{}:</em></p>').format(label) if label else ""
        html += markup.typed(text) if role == "user" or label == messages.ANSWERED else markup.prose(text)
    return html
