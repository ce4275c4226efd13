"""Memories that are suggested, not saved: each quotes its session, and waits for a person's approval."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from memvault.core.notes import text_similarity, write
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.notes.short import ShortNotes
from memvault.core.workspace import Workspace
from memvault.model import MEMORY_KINDS, Note
from memvault.text import digest, one_line
from memvault.vault.notes.escape import escape_inline

_LONGEST = 300
_LONGEST_PROMPT = 3000  # a longer one is a pasted document, whose rules aren't the user's own words
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n+")
_FENCED = re.compile(r"```.*?(?:```|\Z)|^>.*?$", re.DOTALL | re.MULTILINE)
_EXPLICIT = re.compile(
    r"(?i)(?:(?:and|also|ok|okay|please|so|oh|btw|from now on|in future|going forward)[,:]? )*"
    r"(?:remember(?: that|:|,| to(?= (?:always|never)\b)) (?P<fact>.+)"
    r"|(?P<rule>(?:always|never) (?!(?:mind|been|seen|heard|\w+[^su\W]s|\w+[^e\W]ed)\b)\w+ .+))"
)
_VOLATILE = re.compile(
    r"(?i)\b(?:right now|for now|currently|at the moment|today|tonight|this (?:time|session|pr|run|once)"
    r"|just now|in progress|line \d+|pid \d+|(?:is|are) (?:still |now )?(?:failing|passing|running)"
    r"|\d+ tests? (?:pass|fail)\w*)\b|/tmp/"
)
_PLAIN_FROM_CODE = re.compile(
    r"(?i)\b(?:is|are) (?:defined|implemented|declared|located) in\b|\bis written in\b"
    r"|\b(?:function|method|class|module|file|\w+\.(?:py|ts|js|go|rs|java))"
    r"\b[^.]{0,60}\b(?:returns|takes|contains|imports|exports|defines|calls)\b"
)


@dataclass(frozen=True)
class Proposal:
    text: str
    kind: str
    quote: str
    turn: int


def in_prompt(prompt: str, turn: int, clean: Callable[[str], str]) -> Iterator[Proposal]:
    """Yield a proposal for each explicit "remember that…", "always…" or "never…" in a prompt.

    `clean` redacts the prompt before it is split into sentences.
    """
    if len(prompt) > _LONGEST_PROMPT or not re.search(r"(?i)remember|always|never", prompt):
        return
    for sentence in _SENTENCE_BREAK.split(_FENCED.sub("", clean(prompt))):
        sentence = sentence.strip(" -*")
        if not sentence.endswith(("?", ":")) and (found := _EXPLICIT.fullmatch(sentence)):
            text = found["fact"] or found["rule"]
            kind = "preference" if re.match(r"(?i)always|never", text) else "fact"
            yield Proposal(text[0].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text, kind, sentence, turn)


def is_worth_keeping(proposal: Proposal) -> bool:
    """Return True if a proposal is short, likely to stay true, not obvious from the code, and has no secret."""
    is_lasting = not _VOLATILE.search(proposal.text) and not _PLAIN_FROM_CODE.search(proposal.text)
    is_whole = len(text_similarity.terms(proposal.text)) >= 2 and len(proposal.text) <= _LONGEST
    return proposal.kind in MEMORY_KINDS and is_lasting and is_whole and "[REDACTED" not in proposal.text


def file(workspace: Workspace, session: Note, proposals: Sequence[Proposal]) -> list[Note]:
    """Save proposals as pending notes, and return those notes. Call it under the write lock.

    What the vault already has, or a person has rejected, isn't proposed again.
    """
    worthy = [proposal for proposal in proposals if is_worth_keeping(proposal)]
    if not worthy:
        return []
    known = [short.text for short in ShortNotes(workspace).own if short.note.project in (session.project, "")]
    filed = []
    for proposal in worthy:
        text = write.clean(workspace, proposal.text)
        note_id = digest("proposal", session.project, *text.lower().rstrip(".!").split())
        if workspace.catalog.parts(note_id) or is_marked_forgotten(workspace, note_id):
            continue
        if any(text_similarity.is_identical(text.lower().rstrip("."), each.lower().rstrip(".")) for each in known):
            continue
        meta: write.Meta = {"id": note_id, "pending": True, "tags": list(session.tags) or None}
        meta |= write.from_session(workspace, session.session_id) | {"parent_id": session.id}
        quote = escape_inline(one_line(write.clean(workspace, proposal.quote), 2 * _LONGEST))
        evidence = f"\n> [!quote]- Said in turn {proposal.turn}\n> “{quote}”\n"
        filed.append(write.create(workspace, proposal.kind, session.stated_project, text, meta, tail=evidence))
    return filed
