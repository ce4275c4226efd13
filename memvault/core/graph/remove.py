"""Takes entities and relations out of the notes that assert them. The notes' own words stay."""

import re
from collections.abc import Sequence
from contextlib import suppress

from memvault.core.graph.drafts import RelationDraft, known_type
from memvault.core.graph.load import claiming_notes, linked, load
from memvault.core.graph.model import Entity, Graph, Relation, key_of
from memvault.core.notes.write import Meta, extended
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.files import Editable
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import RELATION_TYPES, Note
from memvault.policy import Use
from memvault.vault.notes import frontmatter
from memvault.vault.notes.graph_fields import Claims, Statement, links_of, statements_in
from memvault.vault.notes.links import LINK, Link, own_lines


def named_by(graph: Graph, ref: str) -> Entity | Relation | None:
    """Return the entity with this name, alias or whole id, or the relation with this id or wording.

    A relation's wording is like `shop uses Postgres`.
    """
    found: Entity | Relation | None = graph.named(ref)
    if not found and re.fullmatch("[0-9a-f]{12}", ref):
        everything: list[Entity | Relation] = [*graph.entities.values(), *graph.relations.values()]
        found = next((each for each in everything if each.id == ref), None)
    with suppress(UsageError):
        draft = RelationDraft.read(ref)
        if not found and (source := graph.named(draft.source)) and (target := graph.named(draft.target)):
            found = graph.relations.get((source.key, known_type(draft.type, RELATION_TYPES), target.key))
    return found


def require_retractable(claim: Entity | Relation) -> None:
    """Raise UsageError for a project, file or relation that is computed from sessions."""
    is_captured = claim.basis == "captured" if isinstance(claim, Relation) else bool(claim.project)
    if is_captured:
        remedy = "It goes when they do: forget them, or use `memvault prune --project`."
        raise UsageError(f"the graph has {claim.text} from a project's sessions and notes", remedy)


def retract(workspace: Workspace, entities: Sequence[Entity], relations: Sequence[Relation]) -> None:
    """Remove entities and relations from every note that lists them, including superseded and expired notes.

    Call it under the write lock, before the entities' own notes are deleted.
    """
    graph, gone = load(workspace), {entity.key for entity in entities}
    keys = {(each.source.key, each.type, each.target.key) for each in relations}
    guessed: dict[str, list[str]] = {}
    for key, relation in graph.relations.items():
        if key in keys or gone & {key[0], key[2]}:
            for mention in (mention for mention in relation.mentions if mention.words):
                guessed.setdefault(mention.note.path, []).append(mention.words)
    claimed = {note.path: claims for note, claims in claiming_notes(workspace, NoteQuery(is_in_graph=True), Use.OPEN)}
    for path in claimed | guessed:
        for note in workspace.catalog.find(NoteQuery(path=path), use=Use.OPEN):
            editor = _Editor(graph, note, claimed.get(path, Claims()), gone, keys)
            editor.edit(workspace, guessed.get(path, []))
    workspace.store.apply()
    workspace.catalog.refresh()


class _Editor:
    """Edits one note. `gone` has the keys of the entities to remove, and `keys` those of the relations."""

    def __init__(self, graph: Graph, note: Note, claims: Claims, gone: set[str], keys: set[tuple[str, str, str]]):
        self._graph, self._note, self._claims, self._gone, self._keys = graph, note, claims, gone, keys
        self._unlinked: list[str] = []  # statements turned into prose, which mustn't be inferred again

    def edit(self, workspace: Workspace, guessed: list[str]) -> None:
        claims, store = self._claims, workspace.store
        is_named = any(self._key(link) in self._gone for link in claims.entities + claims.linked)
        if self._key(None) in self._gone or not (guessed or is_named or any(map(self._is_unwanted, claims.relations))):
            return
        old = store.read(self._note.path) or b""
        document = frontmatter.parse(Editable(old).text)
        changes = self._properties(document)
        body = document.body if self._note.kind == "session" else self._body(document.body)
        if guessed or (self._unlinked and self._note.kind not in ("entity", "note")):
            changes |= extended(workspace, self._note, "retracted", guessed + self._unlinked)
        if self._note.is_bare and self._note.kind == "note" and changes.get("entities", "") is None:
            store.delete(self._note.path)
        else:
            store.revise(self._note.path, old, changes, body=body if body != document.body else None)

    def _key(self, link: Link | None) -> str:
        """Return the key of the entity that a link leads to. None means the entity that this note describes."""
        if link is None:
            own = self._graph.by_file.get(key_of(self._note.path[:-3])) if self._note.kind == "entity" else None
            return own.key if own else ""
        entity = linked(self._graph, link, self._note, self._claims)
        return entity.key if entity else key_of(link.target)

    def _is_unwanted(self, statement: Statement) -> bool:
        source, target = self._key(statement.source), self._key(statement.target)
        return (source, statement.type, target) in self._keys or bool(self._gone & {source, target})

    def _properties(self, document: frontmatter.Document) -> Meta:
        changes: Meta = {}
        keys = ["entities", *RELATION_TYPES] if self._note.kind == "entity" else ["entities"]
        for key in keys:
            links = links_of(document, key)
            kept = [link for link in links if not self._is_unwanted(Statement(None, key, link))]
            if kept != links:
                changes[key] = [link.written for link in kept] or None
        lines = []
        for line in document.items("relations"):
            statements = statements_in(line)
            wanted = [each for each in statements if not self._is_unwanted(each)]
            lines += [line] if wanted == statements else [each.written for each in wanted]
        if lines != document.items("relations"):
            changes["relations"] = lines or None
        return changes

    def _body(self, body: str) -> str:
        """Return the body with each unwanted link replaced by its visible text, since a person wrote it."""
        lines = body.split("\n")
        for index, visible in own_lines(body):
            statements = statements_in(visible)
            unwanted = [each for each in statements if self._is_unwanted(each)]
            self._unlinked += [
                f"{each.source.shown} {each.type} {each.target.shown}" for each in unwanted if each.source
            ]
            for match in reversed(list(re.finditer(LINK, visible))):
                link = Link.read(match[0])
                if self._key(link) in self._gone or link in (each.target for each in unwanted):
                    lines[index] = lines[index][: match.start()] + link.shown + lines[index][match.end() :]
            # The edited line no longer parses as statements, so those that stay get lines of their own.
            lines[index] += "".join(f"\n- {each.written}" for each in statements if unwanted and each not in unwanted)
        return "\n".join(lines)
