"""Picks the memories that clearly relate to a prompt. Usually there are none."""

from memvault.core.notes.text_similarity import terms

_MOST = 3
_SHORT_PROMPT = 15  # uncommon words; a longer prompt shares some with any memory by chance
# Words that most prompts to a coding agent have.
_COMMONPLACE = terms(
    """add always also change check code create current file find fix get go let like look make need never new now ok
    one please project right run see set still sure take thing think try update use want way work yes"""
)


def relevant(prompt: str, notes: list[tuple[list[str], list[list[str]], int]]) -> list[int]:
    """Return the positions of up to three notes that share enough words with the prompt, or whose tool it names.

    Each note is given as its terms, the terms of each of its tools, and its importance. The newest is last.
    """
    typed = terms(prompt)
    asked = typed - _COMMONPLACE
    least_shared, least_share = (2, 0.5) if len(asked) <= _SHORT_PROMPT else (3, 0.6)
    scored = []
    for position, (words, tools, importance) in enumerate(notes):
        said = set(words) - _COMMONPLACE
        shared = len(asked & said)
        share = shared / max(min(len(said), len(asked)), 1)
        names_its_tool = any(tool and typed.issuperset(tool) for tool in tools)
        if names_its_tool or (shared >= least_shared and share >= least_share):
            scored.append((share + names_its_tool, importance, position))
    return [position for *_, position in sorted(scored, reverse=True)[:_MOST]]
