"""Picks the memories that clearly relate to a prompt. Usually there are none."""

from memvault.core.notes.short import ShortNote
from memvault.core.notes.text_similarity import terms

_MOST = 3
_SHORT_PROMPT = 15  # uncommon words; a longer prompt shares some with any memory by chance
# Words that most prompts to a coding agent have.
_COMMONPLACE = terms(
    """add always also change check code create current file find fix get go let like look make need never new now ok
    one please project right run see set still sure take thing think try update use want way work yes"""
)


def relevant(prompt: str, shorts: list[ShortNote]) -> list[ShortNote]:
    """Return up to three notes that share enough words with the prompt, or are about a tool that it names."""
    asked = terms(prompt) - _COMMONPLACE
    least_shared, least_share = (2, 0.5) if len(asked) <= _SHORT_PROMPT else (3, 0.6)
    scored = []
    for short in shorts:
        said = terms(short.text) - _COMMONPLACE
        shared = len(asked & said)
        share = shared / max(min(len(said), len(asked)), 1)
        names_its_tool = any(terms(tool) and terms(tool) <= terms(prompt) for tool in short.tools)
        if names_its_tool or (shared >= least_shared and share >= least_share):
            scored.append((share + names_its_tool, short.importance, short.age, short))
    return [short for *_, short in sorted(scored, key=lambda entry: entry[:3], reverse=True)[:_MOST]]
