"""Secrets in tables: beside their name in a row, or under it in a column. Also the columns of an SQL INSERT."""

import re
from collections.abc import Iterator

from memvault.patterns import lazy
from memvault.redact import literals, values
from memvault.redact.names import Name, Role, secret_at
from memvault.redact.source import MARGIN, Source
from memvault.redact.values import Form, Secret

# The cells of each style of table: drawn, tab-separated, aligned with spaces, and comma-separated.
_DRAWN = lazy(r"[^|│┃║]++")
_TABBED = lazy(r"[^\t]++")
_ALIGNED = lazy(r"\S++(?: \S++)*+")
_COMMAS = lazy(r"""(?:^|(?<=[,;]))(?:"[^"]*+"|[^,;]*+)""")
_MARGIN = lazy(MARGIN)
_CELL_ENDS = lazy(r"""[`*"]{0,2}(?: \w{1,12}| \([\w ]{1,20}\))?(?: *+[|│┃║\t]|  |[,;]\S|[ \r]*+(?:\n|$))""")
_HEADING = lazy(r"[\w ./()#*`:-]{0,60}")
_RULE = lazy(r"[\s|│┃║+=:─━═┼├┤╪╞╡╋┡┩╇-]*")
_INSERT = lazy(r"insert into [^\s(]{1,80} ?\(([^()]{1,1000}+)\)\s{0,40}values")
_ROW = lazy(r"\s{0,40},?\s{0,40}\(((?:'[^']{0,1000}+'|\([^()]{0,200}+\)|[^()']){1,2000}+)\)")
_ITEM = lazy(r"(?:'[^']*+'|\([^()]*+\)|[^,])++")
_STRING = lazy(r"'([^']++)'")
_MOST_WORDS = 4
_LONGEST_LINE = 1000

Cell = tuple[int, str]


def find(source: Source, names: list[Name]) -> Iterator[Secret]:
    walked: dict[int, int] = {}  # for each column, how far down it has been read
    for name in names:
        if not _CELL_ENDS.match(source.text, name.end):
            continue
        start, end = source.line_start(name.start), source.line_end(name.end, _LONGEST_LINE)
        if start and source.text[start - 1] != "\n":
            continue
        for style in _styles(source.text[start:end]):
            cells = _cells(source.text, start, end, style)
            index = next((i for i, (at, cell) in enumerate(cells) if at <= name.start < at + len(cell)), None)
            if index is None or len(cells) < 2 or not _is_heading(cells[index][1]):
                continue
            yield from _beside(cells[index + 1 :], name.role, style)
            if end > walked.get(index, -1) and all(_is_heading(cell) for _, cell in cells):
                walked[index], found = _below(source, end, cells[index][0] - start, len(cells), index, name.role, style)
                yield from found
            break
    if "insert" in source.words and names:
        yield from _inserted(source, names)


def _styles(line: str) -> Iterator[re.Pattern[str]]:
    line = line.strip()
    if "|" in line or "│" in line or "┃" in line or "║" in line:
        yield _DRAWN
    if "\t" in line:
        yield _TABBED
    if "  " in line:
        yield _ALIGNED
    if ("," in line or ";" in line) and ", " not in line:
        yield _COMMAS


def _cells(text: str, start: int, end: int, style: re.Pattern[str]) -> list[Cell]:
    start = _MARGIN.match(text, start, end).end() if style is not _DRAWN else start  # type: ignore[union-attr]
    found = map(literals.unquoted, style.finditer(text[start:end].rstrip()))
    return [(start + at, cell) for at, cell in found]


def _is_heading(cell: str) -> bool:
    return cell.count(" ") < _MOST_WORDS and (cell in (">", "+") or _HEADING.fullmatch(cell) is not None)


def _beside(cells: list[Cell], role: Role, style: re.Pattern[str]) -> Iterator[Secret]:
    if role is not Role.KEY:
        for cell in cells[: 1 if style is _COMMAS else 3]:
            if secret := _in_cell(cell, role):
                yield secret


def _below(
    source: Source, end: int, offset: int, width: int, index: int, role: Role, style: re.Pattern[str]
) -> tuple[int, list[Secret]]:
    """Return where a table ends, and the secrets in one column. `end` is the end of the row of headings."""
    text, found = source.text, []
    while text.startswith("\n", end):
        start, stop = end + 1, source.line_end(end + 1, _LONGEST_LINE)
        if start == stop:
            break
        if not _RULE.fullmatch(text, start, stop):
            cells = _cells(text, start, stop, style)
            if len(cells) == width:
                column = [cells[index]]
            elif style is _ALIGNED and len(cells) > 1:  # some cells are empty
                column = [cell for cell in cells if cell[0] - start == offset]
            else:
                break
            found += [secret for cell in column if (secret := _in_cell(cell, role))]
        end = stop
    return end, found


def _in_cell(cell: Cell, role: Role) -> Secret | None:
    start, value = cell
    if not value or values.is_code(value) or (" " in value and values.form_of(value) is not Form.PHRASE):
        return None
    # A column of keys or secrets often lists their names.
    is_listing = role is not Role.PASSWORD and value.islower() and values.form_of(value) is not Form.RANDOM
    return None if is_listing and "-" in value else secret_at(start, value, role)


def _inserted(source: Source, names: list[Name]) -> Iterator[Secret]:
    text, roles = source.text, {name.start: name.role for name in names}
    for insert in _INSERT.finditer(source.lower):
        columns = [roles.get(literals.unquoted(item)[0]) for item in _ITEM.finditer(text, *insert.span(1))]
        position = insert.end()
        while any(columns) and (row := _ROW.match(text, position)):
            position = row.end()
            for role, item in zip(columns, _ITEM.finditer(text, *row.span(1)), strict=False):
                string = role and _STRING.search(text, *item.span())
                if role and string and (secret := secret_at(string.start(1), string[1], role, values.LITERAL)):
                    yield secret
