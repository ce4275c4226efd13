"""Makes a title from a session's first prompt or a note's text, when it was given none."""

import re

from memvault.text import one_line

_LENGTH = 72
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_IMAGE = re.compile(r"\[[Ii]mage(?: #\d+)?\]")
_PREAMBLE = re.compile(
    r"(?i)(?:(?:hey|hi|hello)(?: claude)?[,!]\s+|(?:ok|okay|oh|so),\s+|(?:can|could|would) you\s+|please\s+"
    r"|implement the following plan:\s+)+(?=\S)"
)
# A code span, which stays as it is; a wikilink; a link; and the type of a callout.
_MARKUP = re.compile(
    r"(`[^`\n]*`)|!?\[\[(?=\S)(?:[^\[\]|\n]*\|)?([^\[\]\n]+)\]\]|(?<![\w\]])!?\[([^\[\]\n]+)\]\([^()\s]*\)"
    r"|(?<=> )\[!\w+\][-+]?"
)


def is_weak(prompt: str) -> bool:
    """Return True if a prompt would make a poor title, as a greeting or `/model opus` would."""
    return len(prompt) < 30 and (bool(_COMMAND.match(prompt)) or len(prompt.strip()) < 8)


def from_prompt(prompt: str) -> str:
    text = _IMAGE.sub("", prompt[:2000]).strip()
    if text.startswith("[["):  # Obsidian takes a property that is all in brackets for a link
        text = text.replace("[[", "").replace("]]", "")
    if preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
        if re.match(r"[a-z]+\s", text):
            text = text[0].upper() + text[1:]
    lines = [line for raw in text.split("\n") if (line := raw.strip(" \t#>*`-"))]
    first = lines[0] if lines and len(lines[0]) >= 20 else " ".join(lines[:3])
    sentence = re.match(r".{25,}?[.?!](?=\s+[A-Z])", first)
    return one_line(sentence[0] if sentence else first, _LENGTH).rstrip(".:") or "Untitled session"


def from_text(text: str) -> str:
    """Return the title for a short note, in which a link is only its words."""
    title = from_prompt(_MARKUP.sub(lambda match: match[1] or match[2] or match[3] or "", text[:2000]))
    return title.replace("`", "") if title.count("`") % 2 else title  # a code span at either end has lost one


def is_made_from(title: str, text: str) -> bool:
    """Return True if nobody chose this title. Earlier releases left the links in."""
    return title in (from_text(text), from_prompt(text))
