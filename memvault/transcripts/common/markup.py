"""Tagged blocks that clients wrap around, or put beside, what the user typed."""

import re

from memvault.transcripts.common.jsonl import string


def text_of(content: object) -> str:
    """The text of a message or tool result, with a word in place of each image or document."""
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
    """Drops whole blocks from both ends. One in the middle of a text is somebody writing about it."""
    start, end = 0, len(text.rstrip())
    opening = re.compile(rf"\s*<({'|'.join(tags)})(?: [^<>\n]*)?>")
    while (found := opening.match(text, start)) and (close := text.find(f"</{found[1]}>", found.end())) >= 0:
        start = close + len(f"</{found[1]}>")
    while tag := next((tag for tag in tags if text.endswith(f"</{tag}>", start, end)), ""):
        opened = text.rfind(f"\n<{tag}>", start, end)
        if opened < 0:
            break
        end = opened
        while end > start and text[end - 1].isspace():
            end -= 1
    return text[start:end].strip("\n")


def enclosing_tag(text: str) -> str:
    """The name of the tag that a text both starts with and closes at its end."""
    found = re.match(r"\s*<([\w-]+)[^<>\n]*>", text)
    closing = re.search(r"</([\w -]+)>\s*\Z", text[-200:])
    return found[1] if found and closing and f"</{found[1]}" in text else ""


def inside(tag: str, text: str) -> str:
    _, _, rest = text.partition(f"<{tag}>")
    body, closed, _ = rest.rpartition(f"</{tag}>")
    return (body if closed else rest).strip()
