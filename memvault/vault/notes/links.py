"""Reads wikilinks as Obsidian does, and finds the text in which they count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memvault.patterns import lazy

LINK = r"(?<![!\\])\[\[[^\[\]\n]{1,500}\]\]"

_FENCE = lazy(r"[ \t]*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_HIDDEN = lazy(r"%%.*?(?:%%|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_SPAN = lazy(r"(?<!`)(`{1,9})(?!`).{1,2000}?(?<!`)\1(?!`)")
_ITEM = lazy(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")


class Link(NamedTuple):
    target: str  # a file's name or path, without `.md`
    label: str = ""

    @classmethod
    def read(cls, text: str) -> "Link":
        """Parse a wikilink. A bare name is read as a link to that name."""
        text = text.strip()
        if not (text.startswith("[[") and text.endswith("]]")):
            return cls(text)
        target, _, label = text[2:-2].replace("\\|", "|").partition("|")
        # `[[C#]]` names a language; `[[note#heading]]` a place in a note.
        target = re.sub(r"(?i)\.md$", "", re.sub(r"#[^#].*", "", target).strip())
        return cls(target, label.strip())

    @property
    def shown(self) -> str:
        return self.label or self.target

    @property
    def written(self) -> str:
        return f"[[{self.target}|{self.label}]]" if self.label else f"[[{self.target}]]"


def links_in(text: str) -> list[Link]:
    return [Link.read(found) for found in re.findall(LINK, text)]


def own_lines(body: str) -> Iterator[tuple[int, str]]:
    """Yield the index and text of each line in which links count.

    Code spans and comments are blanked out, so every other character keeps its position.
    """
    kept = "\n".join(_SPAN.sub(lambda span: "`" * len(span[0]), line) for line in prose_lines(body))
    visible = _HIDDEN.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), kept)
    return ((index, line) for index, line in enumerate(visible.split("\n")) if line.strip())


def without_comments(body: str) -> str:
    """Return the body without the comments that Obsidian hides. Comment marks inside code are kept."""
    lines = body.split("\n")
    shown = (_SPAN.sub(lambda span: "`" * len(span[0]), line) for line in prose_lines(body, keep_quotations=True))
    masked = "\n".join(text or "`" * len(line) for text, line in zip(shown, lines, strict=True))
    for comment in reversed(list(_HIDDEN.finditer(masked))):
        body = body[: comment.start()] + body[comment.end() :]
    return body


def prose_lines(body: str, keep_quotations: bool = False) -> Iterator[str]:
    """Yield every line, as an empty one if it is in a code block or a quotation."""
    fence, is_in_list = "", False
    for line in body.split("\n"):
        if line[:1] == ">" and not fence:  # most lines of a session
            is_in_list = False
            yield line if keep_quotations else ""
            continue
        opening = _FENCE.match(line)
        is_code = bool(fence or opening)
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif opening:
            fence = opening[1]
        elif line.startswith(("    ", "\t")):
            is_code = not (is_in_list and _ITEM.match(line))
        elif line.strip():
            is_in_list = bool(_ITEM.match(line))
        yield "" if is_code or (line.lstrip().startswith(">") and not keep_quotations) else line
