"""Makes a title from a session's first prompt, when the host gave it none."""

import re

from memvault.text import one_line

_LENGTH = 72
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_IMAGE = re.compile(r"\[[Ii]mage(?: #\d+)?\]")
_PREAMBLE = re.compile(
    r"(?i)(?:(?:hey|hi|hello)(?: claude)?[,!]\s+|(?:ok|okay|oh|so),\s+|(?:can|could|would) you\s+|please\s+"
    r"|implement the following plan:\s+)+(?=\S)"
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
