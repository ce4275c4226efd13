"""Shortens a note to the parts that bear on a query."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from memvault.core.notes.read import Content
from memvault.core.search.run import Results, updated_index
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.keyword import query
from memvault.index.quotes.pieces import pieces, text_of
from memvault.index.quotes.relevance import Relevance, Style
from memvault.model import Turn
from memvault.text import one_line, printable
from memvault.vault.sessions.callouts import blocks

GAP = "[…]"
NOTHING = "[No word of the query is here.]"
_OF_A_TURN = 2400  # characters
_OF_A_NOTE = 6000
_LONGEST_COMMAND = 400
_AFTER_A_MATCH = 0.6  # the share of a match that the next piece of prose gets: a fix follows its error


@dataclass(eq=False)
class _Part:
    turn: Turn
    text: str
    style: Style
    heading: str = ""  # of the tool call that it is from
    odds: float = 0.0
    bears: bool = False  # it has a word of the query, or closely follows a part that does


@retry_on_damaged_index
def bearing_on(workspace: Workspace, content: Content, text: str, turn: int | None) -> Content:
    """Return the parts of a note that bear on a query, in their own order.

    With `turn` they come from that turn's prompt and reply, and include how the prompt began and how the reply ended.
    """
    index = updated_index(workspace, Results("keyword"))
    relevance = Relevance(query.parse(printable(text).strip()[: query.MAX_CHARACTERS], index), index)
    if not content.turns:
        whole = Turn(0, "user", None, content.text)
        parts = [_Part(whole, text_of(piece), Style.PROSE) for piece in pieces(content.text)]
    else:
        turns = content.escaped_turns if turn is None else _exchange(content.escaped_turns, turn)
        parts = [part for each in turns for part in _parts(each)]
    _weigh(parts, relevance)
    prose = [part for part in parts if part.style is Style.PROSE]
    if content.turns and turn is not None:
        ends = [part for part in prose[:1] if part.turn.role == "user"] + prose[-1:]
        chosen = _chosen([part for part in parts if part.bears or part.style is Style.PROSE], ends, _OF_A_TURN)
    else:
        is_short = len(content.text) <= _OF_A_TURN and not content.turns
        chosen = _chosen([part for part in parts if part.bears or is_short], [], _OF_A_NOTE)
    if not chosen:
        return replace(content, turns=[], text=NOTHING)
    by_turn = [list(group) for _, group in groupby(parts, key=lambda part: id(part.turn))]
    shown = [replace(each[0].turn, text=_joined(each, chosen)) for each in by_turn if chosen.intersection(each)]
    return content.with_turns(shown) if content.turns else replace(content, text=shown[0].text)


def _exchange(turns: list[Turn], number: int) -> list[Turn]:
    """Return a turn with the prompt that it answers, or with the reply that it got."""
    is_prompt = any(turn.number == number and turn.role == "user" for turn in turns)
    other = (number + 1, "assistant") if is_prompt else (number - 1, "user")
    return [turn for turn in turns if turn.number == number or (turn.number, turn.role) == other]


def _parts(turn: Turn) -> Iterator[_Part]:
    for block in blocks(turn.text):
        if isinstance(block, str):
            yield from (_Part(turn, text_of(piece), Style.PROSE) for piece in pieces(f"{block}\n\n"))
            continue
        heading = f"[{block.name} {one_line(block.subject, 100)}".rstrip() + "]\n"
        given, *rest = block.code or [block.body]
        if block.tool == "Bash" and block.code:
            command = f"$ {one_line(given, _LONGEST_COMMAND)}\n"
            yield _Part(turn, command, Style.OUTPUT if block.failed else Style.COMMAND, heading)
            given = given if len(given) > _LONGEST_COMMAND else ""
        for code in filter(None, (given, *rest)):
            yield from (_Part(turn, text_of(piece), Style.OUTPUT, heading) for piece in pieces(f"{code}\n"))


def _weigh(parts: list[_Part], relevance: Relevance) -> None:
    carried = 0.0
    for part in parts:
        share = relevance.share(part.heading + part.text)
        part.odds, part.bears = relevance.odds(part.heading + part.text, part.style), share > 0
        if part.style is Style.PROSE:
            part.odds += Style.PROSE.value[1] * max(carried - share, 0)
            part.bears |= carried > _AFTER_A_MATCH**3
            carried *= _AFTER_A_MATCH
        carried = max(carried, share * _AFTER_A_MATCH)


def _chosen(offered: list[_Part], required: list[_Part], budget: int) -> set[_Part]:
    """Return the required parts, and the likeliest others that fit. Of two that are as likely, the later is taken."""
    chosen: dict[str, _Part] = {}
    by_odds = sorted(offered, key=lambda part: round(part.odds, 4))
    for part in [*required, *reversed(by_odds)]:
        cost = len(part.heading) + len(part.text) + len(GAP)
        if part.text not in chosen and cost <= budget:
            chosen[part.text] = part
            budget -= cost
    return {*required, *chosen.values()}


def _joined(parts: list[_Part], chosen: set[_Part]) -> str:
    """Return the chosen parts of one turn, with a mark wherever something is left out."""
    runs = []
    for (is_chosen, heading), run in groupby(parts, key=lambda part: (part in chosen, part in chosen and part.heading)):
        runs.append(f"{heading}{''.join(part.text for part in run)}".strip() if is_chosen else GAP)
    return "\n".join(runs)
