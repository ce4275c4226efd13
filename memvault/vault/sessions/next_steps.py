"""Finds what a reply says is still to do, and what it asks the user."""

from collections.abc import Iterator
from itertools import takewhile

from memvault.patterns import lazy
from memvault.vault.sessions import plain
from memvault.vault.sessions.outcome import STILL_TO_DO

_END = 4000  # characters of a reply that are looked at
_LATER = rf"(?:(?:suggested|recommended|the) )?(?:{STILL_TO_DO}|next(?: up)?|up next)"
_HEADING = lazy(rf"(?i){_LATER}(?: (?:for|before|after|to|in|\().{{0,40}}?)?:?")
_SENTENCE = lazy(
    rf"(?i){_LATER}(?: (?:for|per|on|in) [^:]{{1,30}})?: (.+)"
    r"|((?!.*\b(?:no|nothing|if)\b)(?:.*\b(?:still (?:needs?|fails?|failing|open|ha(?:s|ve) to)|remains? to be"
    r"|next (?:steps?|thing) (?:is|are|would be|will be)|(?:you|we)(?:['’]ll| will) need to)\b"
    r"|next,? (?:i|we|you)\b|what remains\b).*)"
)
_HANDING_OVER = lazy(
    r"(?i)\bready (?:for|to)\b(?! (?:use|go)\b)|^(?:once|when|after) you\b|^you (?:may|might) want to\b"
    r"|\b(?:is|are) still (?:un\w+ed|pending|missing)\b"
)
_NONE = lazy(r"(?i)(?:none|nothing|n/a)\b")
_SMALL_TALK = lazy(r"(?i)\b(?:any|some)thing else\b|\b(?:what|how) (?:would you like|do you want|can i help)\b")


def lines_of(reply: str) -> list[plain.Line]:
    """Return the lines at the end of a reply. A cut must not fall inside a block of code."""
    start = reply.find("\n", len(reply) - _END) + 1 if len(reply) > _END else 0
    return list(plain.lines("```\n" * (reply.count("```", 0, start) % 2) + reply[start:]))


def stated(lines: list[plain.Line]) -> list[str]:
    """Return the steps that are listed under a heading such as "Next steps", or named in a sentence."""
    return [step for step in dict.fromkeys(_stated(lines)) if not _NONE.match(step)]


def implied(lines: list[plain.Line]) -> list[str]:
    """Return the closing sentences that hand the work over, such as "It is ready to merge"."""
    closing = [sentence for line in lines[-2:] if line.style != "heading" for sentence in plain.sentences(line.text)]
    return [sentence for sentence in closing if _HANDING_OVER.search(sentence) and not sentence.endswith(("?", ":"))]


def question(lines: list[plain.Line]) -> str:
    """Return the question that a reply ends with, unless it could be asked after any work."""
    sentences = plain.sentences(lines[-1].text) if lines else [""]
    last = " ".join(sentences[-2 if sentences[-1].startswith("Or ") else -1 :])
    return last if last.endswith("?") and len(plain.words(last)) > 3 and not _SMALL_TALK.search(last) else ""


def _stated(lines: list[plain.Line]) -> Iterator[str]:
    for index, line in enumerate(lines):
        following = lines[index + 1 :]
        if _HEADING.fullmatch(line.text) and line.style != "item":
            if following and following[0].style != "item" and following[0].text.endswith(":"):
                following = following[1:]  # it only leads into the list
            prose = [each.text for each in following[:1] if each.style == "text"]
            yield from _items(following) or prose
        elif line.style != "heading":
            for match in filter(None, map(_SENTENCE.fullmatch, plain.sentences(line.text))):
                step = match[1] or match[2]
                yield from _items(following) if step.endswith(":") else [step]


def _items(lines: list[plain.Line]) -> list[str]:
    return [item.text for item in takewhile(lambda each: each.style == "item", lines)]
