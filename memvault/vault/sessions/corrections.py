"""Finds the words in which a user turned the agent from what it was doing."""

from memvault.patterns import lazy
from memvault.vault.sessions import plain

_TYPED = 700  # characters; a longer prompt is mostly pasted
_OPENING = lazy(
    r"(?i)(?:(?:hmm+|oh|ah|ok|okay|sorry|but)\W+)*(?:(?:no+|nope|wait|stop|wrong)\s*[,.!:—–-]"
    r"(?! *(?:thanks|that['’]s (?:all|it|fine)))"
    r"|actually\b|not\b(?! sure| yet| now| bad)|no (?:i|we|you|it|that|the|use)\b|that['’]?s (?:not|wrong)\b)"
)
_WITHIN = lazy(
    r"(?i)(?:^|[,;:—–-] |\b(?:but|and|please|pls|just|so) )(?:don['’]?t|do not|never(?! \w+ed\b)|stop \w+ing)\b"
    r"(?! know| worry| mind)"
    r"|^(?!if\b).*\b(?:use|let['’]?s|please|try|just|should)\b.*\binstead\b(?! of)"
    r"|\bi (?:said|meant|told you|asked (?:you|for))\b|\bnot what i\b|\bmy point (?:is|was)\b"
    r"|\b(?:this|that|it) is (?:not (?:correct|right)|wrong)\b"
    r"|\byou (?:should(?:n['’]t| not| have)|forgot|missed|broke)\b|, not (?!sure\b)\w"
)


def in_prompt(prompt: str) -> str:
    """Return the sentences of a prompt that correct the agent, or "" if none does."""
    if len(prompt) > _TYPED:
        prompt = prompt[:_TYPED].partition("\n")[0]
    own = "\n".join(line for line in prompt.split("\n") if not line.startswith(">"))
    sentences = [sentence for line in plain.lines(own) for sentence in plain.sentences(line.text)]
    for index, sentence in enumerate(sentences):
        if not sentence.endswith("?") and ((not index and _OPENING.match(sentence)) or _WITHIN.search(sentence)):
            # A short one, such as "No, that's wrong.", is explained by the next.
            found = " ".join(sentences[index : index + 1 + (len(sentence) < 40)])
            return found if len(plain.words(found)) >= 3 else ""
    return ""
