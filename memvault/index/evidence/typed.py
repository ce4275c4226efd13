"""Separates what the user typed from what they pasted, in one prompt."""

import re
from collections.abc import Iterator

_LONG_PROMPT = 1200  # past this, only an opening paragraph counts as typed
_LONGEST_PARAGRAPH = 700
_FENCED = re.compile(r"(?ms)(```|~~~|\"\"\").*?(?:\1|\Z)|<([a-z][\w-]*)[^<>\n]*>.*?</\2>|^[ \t]*>[^\n]*")
_QUOTATION = re.compile(r"[\"“](?:[^\"“”\s]+[ \t]+){3,}[^\"“”\n]*[\"”]")
_SLASH_COMMAND = re.compile(r"^/[\w:-]+(?:\s+|$)")
# The start of a document, a mail, a prompt that a program wrote, or a terminal's output.
_DOCUMENT = re.compile(
    r"(?i)#{1,4} |\*\*|---|===|you are (?:an?|the|\w+ing an?)\b|(?:from|subject|to|date): |dear |"
    r"(?:hi|hello) (?:team|all)\b|[$➜❯%] |[{\[<|]|traceback"
    r"|(?:npm |\w*)(?:err(?:or)?!?|warn(?:ing)?|fatal|hint|note)(?:\[\w+\])?[:! ]|\d\d[:-]\d\d|\d{4}-\d\d"
)
_INTRODUCES_PASTE = re.compile(
    r"(?i)\b(?:error|errors|output|log|logs|says?|said|wrote|writes|got|get|getting|see|seeing|prints?|shows?|trace"
    r"|mail|email|message|comments?|commented|review|feedback|ticket|issue|plan|spec|readme|docs?|guide|text|from|sent"
    r"|paste\w*|translate|summari[sz]e|proofread|rewrite|draft|this|following)\b[^:\n]{0,60}:(?:\s|$)"
)
_OWN_LIST = re.compile(r"(?i)\b(?:rules?|remember|reminder|do (?:this|the following)|things|from now on)\b[^:\n]*:")
_ITEM = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])|(?<=\w)\.\.+(?=\w)")


def sentences(prompt: str) -> Iterator[str]:
    """Yield the sentences of a prompt that the user seems to have typed. In doubt, text counts as pasted."""
    prompt = _SLASH_COMMAND.sub("", prompt[:8000].strip())
    paragraphs = re.split(r"\n\s*\n", _FENCED.sub("\n", prompt).strip())
    if sum(map(len, paragraphs)) > _LONG_PROMPT:
        paragraphs = paragraphs[:1]
    for paragraph in paragraphs:
        if len(paragraph) > _LONGEST_PARAGRAPH:
            return
        for line in paragraph.split("\n"):
            if _DOCUMENT.match(line.strip()):
                return
            lead = None if _OWN_LIST.search(line) else _INTRODUCES_PASTE.search(line)
            own = _ITEM.sub("", line[: lead.end() if lead else None].strip())
            if not line.startswith(("    ", "\t")):
                yield from filter(None, (each.strip() for each in _SENTENCE_END.split(_QUOTATION.sub(". ", own))))
            if lead:
                return
