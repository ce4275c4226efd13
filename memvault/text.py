"""Cleans, shortens, hashes and measures text, the same way in every layer."""

from memvault.patterns import lazy

_TERMINAL_CODE = lazy(r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z0-9])")
_CONTROL_AS_SPACE = bytes(32 if byte == 127 or (byte < 32 and byte not in b"\t\n\r") else byte for byte in range(256))


def printable(text: str) -> str:
    """Return the text with `\\n` line ends, and without terminal codes, control characters or lone surrogates."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    try:
        data = text.encode()
    except UnicodeEncodeError:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        data = text.encode()
    spaced = data.translate(_CONTROL_AS_SPACE)
    return text if spaced == data else spaced.decode()


def trimmed(text: str) -> str:
    """Strip the whitespace around a text. A text of several lines keeps the indent of its first."""
    bare = text.strip()
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[2]
    return indent + bare if "\n" in bare else bare


def one_line(text: str, limit: int) -> str:
    """Return the text as one line, cut at a word and ended with "…" if it is longer than `limit`."""
    line = " ".join(text.lstrip()[: limit * 8].split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit // 2, limit)
    return line[: space if space > 0 else limit - 1].rstrip(" ,;:.") + "…"


def short_name(project: str) -> str:
    """Return a project's last two names, such as `acme/shop` for `github.com/acme/shop`. Filters accept this form."""
    return "/".join(project.split("/")[-2:]) or "-"


def digest(*parts: object, length: int = 12) -> str:
    """Return a short hash of the parts that is the same on every machine."""
    import hashlib  # slow to load, and the failure hook seldom needs it

    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def count(number: int, noun: str) -> str:
    """Return a number with its noun in the singular or plural, such as "3 memories"."""
    plural = {"summary": "summaries", "entity": "entities", "memory": "memories", "synthesis": "syntheses"}
    return f"{number:,} {noun if number == 1 else plural.get(noun, f'{noun}s')}"


def tokens(text: str) -> int:
    """Estimate the number of tokens at 3.5 bytes each, which errs high for prose."""
    return (len(text.encode("utf-8", "replace")) * 2 + 6) // 7  # rounded up


def word_set(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())
