"""Works out which of a note's entities and relations pass to the note that supersedes it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from memvault.core.graph.add import Asserted
from memvault.core.notes.short import own_words
from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.model import Note
from memvault.vault.notes import frontmatter, graph_fields
from memvault.vault.notes.frontmatter import Document
from memvault.vault.notes.graph_fields import Statement, statements_in
from memvault.vault.notes.links import Link

_LEFT_BEHIND = (
    r"(?:(?:moved|switched|migrated|away)(?: \w+){0,3} (?:from|off)|not|never|n't|no longer|instead of|replaced|dropped"
    r"|stopped)(?: \w+)? \W*"
)


@dataclass
class Inheritance:
    passed: Asserted = field(default_factory=Asserted)
    retired: list[str] = field(default_factory=list)  # the relations that go with the old notes, in words


def listed_in(workspace: Workspace, note: Note) -> list[str]:
    """Return the relations that a note lists in its properties, as they are written."""
    return [each.written for each in _listed(_document(workspace, note))]


def relations_of(workspace: Workspace, note: Note) -> list[str]:
    """Return a note's listed relations in words, the form that `inheritance` expects in `retire`."""
    return list(dict.fromkeys(map(_in_words, _listed(_document(workspace, note)))))


def inheritance(
    workspace: Workspace, olds: Sequence[Note], text: str, own: Sequence[str], retire: Collection[str] | None = None
) -> Inheritance:
    """Return what a note with this text and these `own` relations takes over from those that it supersedes.

    `retire` has the relations that a person says no longer hold. Without it, a relation goes if the new text stops
    naming one of its ends, or if the new note gives its source another relation of that type.
    """
    found = Inheritance()
    stated = [each for line in [*own, *text.split("\n")] for each in statements_in(line)]
    for document in (_document(workspace, old) for old in olds):
        claims, listed, before = graph_fields.read(document, ""), _listed(document), own_words(document.body)
        dropped: list[Link | None] = []
        for each in claims.relations:
            words = _in_words(each)
            if words in map(_in_words, stated):
                continue
            if retire is None:
                is_outdated = any(_subject(new) == _subject(each) for new in stated) or any(
                    _names(before, end) and not _names(text, end) for end in (each.source, each.target)
                )
            else:
                is_outdated = words in retire
            if is_outdated or each not in listed:  # one in the old text goes with that text
                found.retired.append(words)
                dropped.append(each.target)
            else:
                found.passed.relations.append(each.written)
        ends = [end for line in found.passed.relations for each in statements_in(line) for end in each[::2]]
        for link in claims.entities:
            is_gone = link in dropped or (_names(before, link) and not _names(text, link))
            if link in ends or not is_gone:
                found.passed.entities.append(link.written)
    return found


def _document(workspace: Workspace, note: Note) -> Document:
    return frontmatter.parse(workspace.redactor.redact(decode(workspace.store.read(note.path) or b"")))


def _listed(document: Document) -> list[Statement]:
    return [each for line in document.items("relations") for each in statements_in(line) if each.source]


def _subject(statement: Statement) -> str:
    return f"{statement.source.shown if statement.source else ''} {statement.type.replace('_', ' ')}"


def _in_words(statement: Statement) -> str:
    return f"{_subject(statement)} {statement.target.shown}"


def _names(text: str, link: Link | None) -> bool:
    """Return True if a text names an entity, other than as what was left behind."""
    if link is None:
        return False
    mentions = re.finditer(rf"(?i)({_LEFT_BEHIND})?(?<!\w){re.escape(link.shown)}(?!\w)", text)
    return any(not mention[1] for mention in mentions)
