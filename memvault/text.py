"""Rules for text that every layer shares."""

import hashlib

from memvault.patterns import lazy

_TERMINAL_CODE = lazy(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z0-9])")
_CONTROL_AS_SPACE = bytes(32 if byte == 127 or (byte < 32 and byte not in b"\t\n\r") else byte for byte in range(256))


def printable(text: str) -> str:
    """Drop what would make a note binary or drive a terminal."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    try:
        data = text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        data = text.encode()
    return text if (spaced := data.translate(_CONTROL_AS_SPACE)) == data else spaced.decode()


def trimmed(text: str) -> str:
    """Without the space around it, but for an indent that belongs to a block of lines."""
    bare = text.strip()
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[2]
    return indent + bare if "\n" in bare else bare


def one_line(text: str, limit: int) -> str:
    """Whitespace folded, and cut at a word if longer than `limit`."""
    line = " ".join(text.lstrip()[: limit * 8].split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit // 2, limit)
    return line[: space if space > 0 else limit - 1].rstrip(" ,;:.") + "…"


def short_name(project: str) -> str:
    """`acme/shop` for `github.com/acme/shop`. As a filter it finds the same project."""
    return "/".join(project.split("/")[-2:]) or "-"


def digest(*parts: object, length: int = 12) -> str:
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def count(number: int, noun: str) -> str:
    plural = {"summary": "summaries", "entity": "entities", "memory": "memories", "synthesis": "syntheses"}
    return f"{number:,} {noun if number == 1 else plural.get(noun, f'{noun}s')}"


def tokens(text: str) -> int:
    """An estimate that errs high for prose: 3.5 bytes to a token. The models' own tokenizers aren't at hand."""
    return -(-len(text.encode("utf-8", "replace")) * 2 // 7)
