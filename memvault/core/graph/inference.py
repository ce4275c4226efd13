"""Finds entities, and plain statements about them, in the words of memories and summaries. Nothing is written."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memvault.core.graph.model import Entity, Graph, Mention, key_of
from memvault.core.notes.short import ShortNote
from memvault.model import MEMORY_KINDS
from memvault.vault.notes.links import prose_lines

_KINDS = (*MEMORY_KINDS, "insight", "summary")
_VERBS = {
    "uses": r"uses?|(?:is|are) using|is (?:built|written) (?:on|with|in)",
    "depends_on": r"depends? on|relies on|requires",
    "implements": r"implements",
    "fixes": r"fixes|fixed",
    "related_to": r"is related to",
    "part_of": r"is (?:a )?part of|belongs to",
    "alternative_to": r"is an alternative to",
    "caused_by": r"(?:is|was) caused by",
    "learned_from": r"(?:is|was) learned from",
    "configured_with": r"is configured (?:with|by|through)",
    "deployed_to": r"is (?:deployed|hosted) (?:to|on)|deploys? to|runs on",
}
_VERB = re.compile(
    r"[`*]* +(?:(?:now|also|still|always|currently|only) +)?(?:"
    + "|".join(f"(?P<{kind}>{words})" for kind, words in _VERBS.items())
    + r") +(?:(?:the|an?) +)?[`*]*"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;。])\s+")
# Words that negate a statement or make it hypothetical.
_DOUBT = re.compile(
    r"(?i)\b(?:not|never|no|nor|neither|none|if|whether|unless|once|when|until|maybe|perhaps|suppose|assume[sd]?|"
    r"thought|false|wrong(?:ly)?|should|would|could|might|formerly|previously)\b|n['’]t\b"
)
_WORD = re.compile(r"[@.]?\w[\w+#]*(?:[./-]\w[\w+#]*)*")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_AND = re.compile(r"[`*]*(?:, *and|,| and) +[`*]*")
_PROPER = re.compile(r"[A-Z][\w+#]*(?:[.-]\w+)*(?: [A-Z][\w+#]*){0,2}")
# An unknown name counts only at the end of a phrase, so "uses English names" makes no entity "English".
_PHRASE_END = re.compile(
    r"[`*]*(?:[.,;:!)]|$| +(?:[\d(]|(?:and|for|as|to|in|on|with|via|since|now|because|instead)\b))"
)
_WE = re.compile(r"(?i)\b(?:we|th(?:is|e) (?:project|repo|repository))$")
_SHORT = 3  # a name this short must match in letter case too: Go, not go


class _Found(NamedTuple):
    start: int
    end: int
    entity: Entity


class _Names:
    """Finds the names and aliases of known entities in a text, preferring the longest."""

    def __init__(self, graph: Graph) -> None:
        self._by_first_word: dict[str, list[tuple[str, Entity]]] = {}
        self._unspaced: list[tuple[str, Entity]] = []
        pairs = [(name, entity) for entity in graph.entities.values() for name in (entity.name, *entity.aliases)]
        for name, entity in sorted(pairs, key=lambda pair: -len(pair[0])):
            if _UNSPACED.search(name):
                self._unspaced.append((name, entity))
            elif first := _WORD.match(name):
                self._by_first_word.setdefault(first[0].lower(), []).append((name, entity))

    def find(self, text: str) -> list[_Found]:
        found, done = [], 0
        for word in _WORD.finditer(text):
            if word.start() < done:
                continue
            for name, entity in self._by_first_word.get(word[0].lower(), ()):
                end = word.start() + len(name)
                written = text[word.start() : end]
                is_same = written == name or (len(name) > _SHORT and written.lower() == name.lower())
                if is_same and not text[end : end + 1].isalnum():
                    found.append(_Found(word.start(), end, entity))
                    done = end
                    break
        for name, entity in self._unspaced:
            if (start := text.find(name)) >= 0:
                found.append(_Found(start, start + len(name), entity))
        return found


def add(graph: Graph, shorts: Sequence[ShortNote], retracted: Mapping[str, Sequence[str]]) -> None:
    """Add to the graph the mentions and relations that the notes' sentences imply.

    `retracted` maps a note's path to the statements that the user removed, which aren't inferred again.
    """
    names = _Names(graph)
    for short in (short for short in shorts if short.note.kind in _KINDS):
        mentioned = []
        for sentence in (each for line in prose_lines(short.text) for each in _SENTENCE_END.split(line)):
            found = names.find(sentence)
            mentioned += [each.entity for each in found]
            for source, kind, target, words in _statements(sentence, found, graph.projects.get(short.note.project)):
                if words not in retracted.get(short.note.path, ()):
                    target = graph.add(target)
                    graph.relate(source, kind, target, Mention(short.note, "inferred", words))
                    mentioned += [source, target]
        for entity in dict.fromkeys(mentioned):
            entity.mentions.append(Mention(short.note, "inferred"))


def _statements(
    sentence: str, found: list[_Found], project: Entity | None
) -> Iterator[tuple[Entity, str, Entity, str]]:
    """Yield the source, type, target and wording of each relation that a sentence states.

    The subject must be a known entity, or "we" for the project. The object must be known too, or look like a name.
    """
    if sentence.endswith("?"):
        return
    for verb in _VERB.finditer(sentence):
        subject = next((each for each in found if each.end == verb.start()), None)
        if not subject and project and (we := _WE.search(sentence, max(verb.start() - 20, 0), verb.start())):
            subject = _Found(we.start(), we.end(), project)
        if not subject or _DOUBT.search(sentence, 0, subject.start):
            continue
        position = verb.end()
        while target := _name_at(sentence, position, found):
            if position > verb.end() and not _PHRASE_END.match(sentence, target.end):
                break  # "shop uses Postgres, and Redis is gone"
            if target.entity is not subject.entity:
                said = (sentence[each.start : each.end] for each in (subject, target))
                yield subject.entity, str(verb.lastgroup), target.entity, f" {verb.lastgroup} ".join(said)
            if not (joint := _AND.match(sentence, target.end)):
                break
            position = joint.end()


def _name_at(sentence: str, position: int, found: list[_Found]) -> _Found | None:
    """Return the known entity that starts at a position, else a new one for a capitalised name, else None."""
    for each in found:
        if each.start == position:
            return each
    proper = _PROPER.match(sentence, position)
    if proper and len(proper[0]) > 1 and _PHRASE_END.match(sentence, proper.end()):
        return _Found(position, proper.end(), Entity(key_of(proper[0]), proper[0]))
    return None
