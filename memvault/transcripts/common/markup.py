"""Takes a message's text out of its content blocks, and out of the tags that clients wrap around it."""

import re

from memvault.transcripts.common.jsonl import string


def text_of(content: object) -> str:
    """Return the text of a message or tool result, with `[image]` or `[document]` in place of each attachment."""
    if isinstance(content, str):
        return content
    pieces = []
    for block in content if isinstance(content, list) else [content]:
        kind = string(block, "type")
        if kind in ("image", "document"):
            pieces.append(f"[{kind}]")
        else:
            pieces.append(block if isinstance(block, str) else string(block, "text") or string(block, "tool_name"))
    return "\n\n".join(piece for piece in pieces if piece)


def without(text: str, *tags: str) -> str:
    """Return the text without blocks of these tags at its start and end.

    A block in the middle stays, because there somebody is writing about the tag.
    """
    start, end = 0, len(text.rstrip())
    opening = re.compile(rf"\s*<({'|'.join(tags)})(?: [^<>\n]*)?>")
    while found := opening.match(text, start):
        close = text.find(f"</{found[1]}>", found.end())
        if close < 0:
            break
        start = close + len(f"</{found[1]}>")
    while tag := next((tag for tag in tags if text.endswith(f"</{tag}>", start, end)), ""):
        opened = text.rfind(f"\n<{tag}>", start, end)
        if opened < 0:
            break
        end = opened
        while end > start and text[end - 1].isspace():
            end -= 1
    return text[start:end].strip("\n")


def without_appended(text: str, tag: str) -> str:
    """Return the text without the last block of this tag that follows an empty line, whatever was added after it."""
    before, opened, rest = text.rpartition(f"\n\n<{tag}>")
    _, closed, after = rest.rpartition(f"</{tag}>")
    return before + after if opened and closed else text


def enclosing_tag(text: str) -> str:
    """Return the name of the tag that opens the text, if that tag is closed and the text ends with a closing tag."""
    found = re.match(r"\s*<([\w-]+)[^<>\n]*>", text)
    closing = re.search(r"</([\w -]+)>\s*\Z", text[-200:])
    return found[1] if found and closing and f"</{found[1]}" in text else ""


def inside(tag: str, text: str) -> str:
    """Return the text between the first `<tag>` and the last `</tag>`, or to the end if the tag isn't closed."""
    _, _, rest = text.partition(f"<{tag}>")
    body, closed, _ = rest.rpartition(f"</{tag}>")
    return (body if closed else rest).strip()
