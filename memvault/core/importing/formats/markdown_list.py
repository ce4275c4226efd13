"""Reads a markdown file in which each item of a list is a memory."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from memvault.core.importing.export_format import PREAMBLE
from memvault.core.importing.records import ForeignNote, Found, Piece, ProjectHint
from memvault.dates import parse_time
from memvault.model import MEMORY_KINDS
from memvault.text import one_line, printable
from memvault.vault.notes import frontmatter
from memvault.vault.notes.authorship import Author

LARGEST = 5_000_000
_KIND = "|".join(MEMORY_KINDS)
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])[ \t]*")
_TYPED_BULLET = re.compile(r"(?m)^( *+)(?:[•◦▪–][ \t\xa0]|[-*+]\xa0)")
_DAY = re.compile(r"[\[(*]*(\d{4}-\d\d-\d\d)(?:[\])]:?|\*\*:?|:\**| [-–—])\s+")
_LABEL = re.compile(
    rf"(?i)(?:\*\*(?P<bold>{_KIND}|insight: .*?)(?P<pin>, pinned)?"
    r"(?: \((?P<details>(?:tags|importance|expires): .*?)\))?(?::\*\*|\*\*:)"
    rf"|\[(?P<tag>{_KIND})\]|(?P<plain>{_KIND}):)\s+"
)
_DEEP_INDENT = re.compile(r"^ {13,}")
_DEEP_MARKERS = re.compile(r"^((?: *+(?:>|[-*+] |\d{1,9}[.)] )){6}).*")
_BOX = re.compile(r"\[([ xX])\]\s+")


@dataclass(frozen=True)
class Block:
    line: int
    text: str
    is_item: bool
    headings: tuple[str, ...]  # the headings above it, except the document's title


def blocks(text: str) -> Iterator[Block]:
    """Yield each outermost list item with all that is nested in it, and each other paragraph, table or code fence."""
    from markdown_it import MarkdownIt

    text = printable(text)
    head = frontmatter.head_length(text) if frontmatter.parse(text).meta else 0
    text = "\n" * text.count("\n", 0, head) + _TYPED_BULLET.sub(r"\1- ", text[head:])
    lines = text.split("\n")
    # Flatten deep nesting first: past its limit, the parser would take the rest of the file for one item.
    outline = "\n".join(
        _DEEP_MARKERS.sub(r"\1x", _DEEP_INDENT.sub(" " * 12, line.expandtabs(4))[:300]) for line in lines
    )
    tokens = MarkdownIt("commonmark", {"maxNesting": 100}).disable("inline").parse(outline)
    headings: dict[str, str] = {}
    for index, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or (token.level and not is_item) or token.type.endswith(("_list_open", "hr")):
            continue
        own = lines[token.map[0] : token.map[1]]
        if token.type == "heading_open":
            headings = {tag: name for tag, name in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[index + 1].content if index or token.tag != "h1" else ""
            continue
        if is_item:
            own = [_BULLET.sub("", own[0], count=1), textwrap.dedent("\n".join(own[1:]))]
        yield Block(token.map[0] + 1, "\n".join(own).strip(), is_item, tuple(filter(None, headings.values())))


def note_of(block: Block, where: str, modified: datetime) -> ForeignNote:
    """Return the memory that a block holds.

    A label or a heading may give its kind, and a leading date its day. Other headings become tags.
    """
    text, foreign = block.text, ForeignNote(where, "fact", [])
    for heading in block.headings:
        if named := re.fullmatch(rf"(?i)(?:\w+ )?({_KIND})s?:?", heading):
            foreign.kind = named[1].lower()
        elif day := parse_time(heading):
            modified = day
        else:
            foreign.tags.append(one_line(heading, 60))
    if box := _BOX.match(text):
        text, foreign.kind = text[box.end() :], "task"
        if box[1] != " ":
            foreign.tags.append("done")
    dated = _DAY.match(text)
    if dated and (day := parse_time(dated[1])):
        text, modified = text[dated.end() :], day
    if label := _LABEL.match(text):
        kind, _, foreign.title = (label["bold"] or label["tag"] or label["plain"]).partition(": ")
        text, foreign.kind, foreign.pinned = text[label.end() :], kind.lower(), bool(label["pin"])
        details = dict(each.partition(": ")[::2] for each in (label["details"] or "").split("; "))
        foreign.tags += filter(None, [details.get("tags")])
        foreign.importance = int(stated) if (stated := details.get("importance", "")) in list("12345") else None
        foreign.expires = parse_time(details.get("expires"))
    foreign.pieces = [Piece(text, modified)]
    return foreign


def read(text: str, name: str, modified: datetime) -> Found | None:
    found, parsed = Found("markdown list"), list(blocks(text))
    is_own_export = bool(parsed) and parsed[0].text == PREAMBLE
    if is_own_export:
        del parsed[0]
    for block in parsed:
        where = f"{name}, line {block.line}"
        if not block.is_item:
            found.skip(where, "it is not an item of a list")
            continue
        foreign = note_of(replace(block, headings=()) if is_own_export else block, where, modified)
        foreign.author = Author.CALLER
        found.notes.append(foreign)
        if is_own_export and block.headings:
            scope = block.headings[0]
            foreign.hint = ProjectHint(is_global=True) if scope == "Everywhere" else ProjectHint(scope)
    return found if found.notes else None
