"""Picks the stretch of a passage that shows why it was found."""

from memvault.index import analyzer
from memvault.text import one_line

LENGTH = 160
_LEAD = 40


def snippet(text: str, terms: set[str]) -> str:
    text = " ".join(text.split())
    if len(text) <= LENGTH:
        return text
    marks = [
        (word.start(), word.end(), found)
        for word in analyzer.WORD.finditer(text)
        if (found := terms.intersection(analyzer.terms_of(word[0])))
    ]

    def shown(start: int) -> int:
        near = (found for first, last, found in marks if start <= first and last <= start + LENGTH - _LEAD)
        return sum(map(len, set().union(*near)))

    best = max((first for first, _, _ in marks), key=shown, default=0)
    if marks and analyzer.is_cjk(text[best]):  # one run of Chinese can be the whole passage
        best = min((place for term in terms if (place := text.find(term, best)) >= 0), default=best)
    start = min(best - _LEAD, len(text) - LENGTH + 2)
    if start < 10:
        return one_line(text, LENGTH + 10)
    start = text.find(" ", start, best) + 1 or max(start, 0)
    return "…" + one_line(text[start:], LENGTH)
