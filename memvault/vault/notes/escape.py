"""Makes transcript text inert in a note, and gives it back exactly.

Markup that would load, run, hide, link or look like the note's own structure gets a word joiner (U+2060) in the
middle. It is invisible, and unlike a backslash it also works inside code, where Templater and Dataview look.
Code keeps every character that is harmless there, so that it can be copied.
"""

import re

from memvault.patterns import lazy

JOINER = "\u2060"

_MARGIN = r"[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t][ \t>]*+){0,9}+"
# Each pattern matches the text up to where the joiner goes.
_ANYWHERE = lazy(
    r"<(?=%|(?i:private>))"  # Templater reads the raw file; the redactor would hide all after the tag
    r"|^(?=# \d+ · |> \[!|<{7}|={7}|>{7})",  # our turn heading and callouts; git's conflict markers
    re.MULTILINE,
)
_TAG_SIGN = lazy(r"<(?:%|(?i:private>))")
_LINE_SIGN = lazy(r"\n(?:# \d|> \[!|<{7}|={7}|>{7})")
_INLINE_SIGN = lazy(r"[<\[\]%$#`]")
_MORE_THAN_SPANS = lazy(r"[<\[\]%$#=|\\]|``|://")  # without these, a line of paired backticks needs nothing
_BLOCK_IN_PROSE = lazy(
    rf"^{_MARGIN}(?=```|~~~|#(?:[ \t]|$)|\$?=|\[!|\[[^\]]{{1,999}}\]:)"  # fence, heading, query, callout, link
    r"|^[ \t>]*+(?=-+[ \t]*$)"  # a rule, or an underline that makes a heading
    r"|^(?=[*_]{1,2}\d{4}-\d\d-\d\d [\d:]{8} UTC[*_])"  # a turn's time
)
_INLINE_IN_PROSE = lazy(
    r"<(?=[A-Za-z/!?])(?!https?://[^\s<>]{1,2000}>)|\[(?=\[)|!(?=\[)|%(?=%)|\$(?=\$)|(?<![\w/&#])#(?=[^\s#])|`(?=\s*\$?=)"
    r"|\](?=\((?!#|<?(?i:https?://|mailto:)))"  # Obsidian would look for a linked local file in the vault
)
_QUERY_IN_SPAN = lazy(r"^`++\s*+(?=\$?=)")
_QUERY_IN_FENCE = lazy(r"^\s*+(?=\$?=)")
_RUNNABLE = lazy(r"(?i)dataview|datacore|query|base\b|tasks|button|meta-bind|js-engine|templater|run-|mermaid")
_FENCE = lazy(r"( *)(`{3,}+(?=[^`]*$)|~{3,}+)[ \t]*")
_TICK_IN_LINK = lazy(r"\]\([^)]{0,2000}`|://\S{0,2000}`\S")
_TICKS = lazy(r"(`+)")
_MAX_UNCLOSED = 20
_LINK_OR_TAG = lazy(r"!?\[\[[^\]\n<%]{1,300}\]\]|(?<!\S)#[\w/-]+")
_SCRIPT = lazy(r"(?is)(`{3,}+|~{3,}+)[ \t]*dataviewjs.*?(?:\n[ \t>]*\1|\Z)|<%.*?(?:%>|\Z)")
_SCRIPT_SIGN = lazy(r"(?i)dataviewjs|<%")


def unescape(text: str) -> str:
    return re.sub(f"{JOINER}({JOINER}?)", r"\1", text) if JOINER in text else text


def escape_code(text: str) -> str:
    """Escape text that goes inside a code fence."""
    text = _escape_anywhere(text)
    query = _QUERY_IN_FENCE.match(text)
    return query[0] + JOINER + text[query.end() :] if query else text


def escape_inline(text: str) -> str:
    """Escape one line that follows other text, such as a callout's title."""
    return _escape_line(_escape_anywhere(text), trust_spans=True)[0]


def escape_prose(text: str) -> str:
    """Escape markdown. Its code blocks and code spans stay usable."""
    lines = _escape_anywhere(text).split("\n")
    index, unclosed, trust_spans = 0, 0, True
    while index < len(lines):
        fence = _FENCE.match(lines[index])
        end = _fence_end(lines, index, fence) if fence and unclosed < _MAX_UNCLOSED else None
        if fence and end:
            if _RUNNABLE.match(lines[index], fence.end()):
                lines[index] = fence[0] + JOINER + lines[index][fence.end() :]
            first = next(number for number in range(index + 1, end + 1) if lines[number].strip())
            lines[first] = _break(_QUERY_IN_FENCE, lines[first])
            index = end + 1
            continue
        unclosed += bool(fence)
        line, trust_spans = _escape_line(lines[index], trust_spans or not lines[index].strip(" \t"))
        lines[index] = _break(_BLOCK_IN_PROSE, line)
        index += 1
    return "\n".join(lines)


def _escape_anywhere(text: str) -> str:
    """Escape what is dangerous even in code, and double the text's own joiners so that they survive."""
    text = text.replace(JOINER, JOINER * 2)
    # `_ANYWHERE` is slow, so look for a sign of a match first.
    has_tag = "<" in text and _TAG_SIGN.search(text)
    return _break(_ANYWHERE, text) if has_tag or _LINE_SIGN.search(f"\n{text}") else text


def _fence_end(lines: list[str], start: int, fence: re.Match[str]) -> int | None:
    """Return the index of a fence's closing line, or None unless every markdown parser would see a code block."""
    indent, marks = fence[1], fence[2]
    if len(indent) > 3 and not _continues_list(lines, start, len(indent)):
        return None
    for index in range(start + 1, len(lines)):
        line = lines[index]
        content = line.strip(" \t")
        if content.startswith(marks) and not content.strip(marks[0]):
            if line.startswith(indent + marks):
                return index
            if indent or not line.startswith(("    ", "\t")):
                return None
        elif content and not line.startswith(indent):
            return None
    return None


def _continues_list(lines: list[str], start: int, indent: int) -> bool:
    """Return True if a deeply indented fence starts a code block: in a list item, or after a blank line."""
    previous = lines[start - 1] if start else ""
    item = re.match(r" *(?:[-*+]|1[.)]) (?=\S)", previous)
    return not previous.strip(" \t") or bool(item and len(item[0]) <= 5 and len(item[0]) <= indent < len(item[0]) + 4)


def _escape_line(line: str, trust_spans: bool) -> tuple[str, bool]:
    """Return the escaped line, and whether code spans can still be trusted after it.

    Code spans are left alone as long as their backticks pair up beyond doubt.
    """
    if not _INLINE_SIGN.search(line):
        return line, trust_spans
    if "`" not in line:
        return _break(_INLINE_IN_PROSE, line), trust_spans
    if line.count("`") % 2 == 0 and not _MORE_THAN_SPANS.search(line):
        return line, trust_spans
    pieces = _TICKS.split(line)
    escaped, index = [_break(_INLINE_IN_PROSE, pieces[0])], 1
    may_have_link = "](" in line or "://" in line
    if trust_spans and ("\\`" in line or (may_have_link and _TICK_IN_LINK.search(line))):
        trust_spans = False
    while trust_spans and index < len(pieces):
        end = next((later for later in range(index + 2, len(pieces), 2) if pieces[later] == pieces[index]), None)
        span = "".join(pieces[index : (end or index) + 1])
        if end is None or "|" in span:  # in a table, a bar ends the cell and the span with it
            break
        escaped += [_break(_QUERY_IN_SPAN, span), _break(_INLINE_IN_PROSE, pieces[end + 1])]
        index = end + 2
    return "".join(escaped) + _break(_INLINE_IN_PROSE, "".join(pieces[index:])), trust_spans and index >= len(pieces)


def _break(pattern: re.Pattern[str], text: str) -> str:
    """Insert a joiner after each match of `pattern`."""
    return pattern.sub(_with_joiner, text)


def _with_joiner(match: re.Match[str]) -> str:
    return match[0] + JOINER


def escaped_like(text: str, source: str) -> str:
    """Escape a note's new text, but keep the live markup that a person wrote into its old text, `source`.

    That means its links and tags, and each line that memvault would have escaped but that is unescaped in `source`.
    """
    plain = unescape(source)
    versions = zip(source.split("\n"), plain.split("\n"), escape_prose(plain).split("\n"), strict=False)
    live = {words: written for written, words, escaped in versions if written != escaped}
    old_scripts = {script[0] for script in _SCRIPT.finditer(plain)}
    if any(script[0] not in old_scripts for script in _SCRIPT.finditer(text)):
        # A script that was added or changed, perhaps by an agent, must not run.
        live = {words: written for words, written in live.items() if not _SCRIPT_SIGN.search(words)}
    escaped = escape_prose(text)
    for markup in sorted(set(_LINK_OR_TAG.findall(source)), key=len, reverse=True):
        escaped = escaped.replace(escape_inline(markup), markup)
    return "\n".join(live.get(unescape(line), line) for line in escaped.split("\n"))
