"""Reads wikilinks as Obsidian does, and finds the text in which they count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LINK = r"(?<![!\\])\[\[[^\[\]\n]{1,500}\]\]"

_FENCE = re.compile(r"[ \t]*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_HIDDEN = re.compile(r"%%.*?(?:%%|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_SPAN = re.compile(r"(?<!`)(`{1,9})(?!`).{1,2000}?(?<!`)\1(?!`)")
_ITEM = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]")


class Link(NamedTuple):
    target: str  # a file's name or path, without `.md`
    label: str = ""

    @classmethod
    def read(cls, text: str) -> "Link":
        """A bare name stands for a link to it."""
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


def links_in(text: str) -> list[Link]:
    return [Link.read(found) for found in re.findall(LINK, text)]


def own_lines(body: str) -> Iterator[tuple[int, str]]:
    """Each line, by its index, that is neither code, a comment nor a quotation. Code spans are blanked."""
    fence, is_in_list, kept = "", False, []
    for line in body.split("\n"):
        opening = _FENCE.match(line)
        is_code = bool(fence or opening)
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
        elif opening:
            fence = opening[1]
        elif line.startswith(("    ", "\t")):
            is_code = not (is_in_list and _ITEM.match(line))
        elif line.strip():
            is_in_list = bool(_ITEM.match(line))
        is_left_out = is_code or line.lstrip().startswith(">")
        kept.append("" if is_left_out else _SPAN.sub(lambda span: "`" * len(span[0]), line))
    visible = _HIDDEN.sub(lambda comment: re.sub(r"[^\n]", " ", comment[0]), "\n".join(kept))
    return ((index, line) for index, line in enumerate(visible.split("\n")) if line.strip())
