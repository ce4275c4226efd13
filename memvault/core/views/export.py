"""The vault as JSON that loses nothing, and its memories as text to paste into a tool that has no MCP."""

import base64
import json
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from memvault import dates
from memvault.core.context import last_session
from memvault.core.graph.load import load
from memvault.core.importing.export_format import FORMAT, PREAMBLE, VERSION, is_content
from memvault.core.notes.read import read
from memvault.core.notes.secrets import without_secrets
from memvault.core.notes.short import DEFAULT_IMPORTANCE, ShortNote, ShortNotes, own_words
from memvault.core.projects.resolve import existing_project
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import MEMORY_KINDS, Note
from memvault.policy import PRIVATE_TAG, Mark, Use, is_private_tag
from memvault.vault import layout, markers
from memvault.vault.git import commit_checks
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import captured_keys


def as_json(workspace: Workspace, project: str, warn: Callable[[str], None]) -> Iterator[str]:
    """Yield one JSON document in pieces, since a vault may not fit in memory. Each file gets its own line."""
    notes, others, graph = _survey(workspace, project)

    def entries(paths: Iterable[str]) -> Iterator[str]:
        separator = "\n"
        for path in paths:
            try:
                if (workspace.root / path).stat().st_size > commit_checks.MAX_COMMITTED:
                    warn(f"Left out {path}: {commit_checks.TOO_LARGE}")
                    continue
                entry = _entry(workspace, path, notes.get(path), warn)
            except OSError as error:
                warn(f"Left out {path}: {error.strerror}")
                continue
            yield separator + json.dumps(entry)
            separator = ",\n"

    yield f'{{"format": "{FORMAT}", "version": {VERSION},\n"notes": ['
    yield from entries(sorted(notes))
    yield '\n],\n"files": ['
    yield from entries(others)
    yield f'\n],\n"graph": {json.dumps(graph)}}}\n'


@retry_on_damaged_index
def _survey(workspace: Workspace, typed: str) -> tuple[dict[str, Note], list[str], dict[str, Any]]:
    """Return what to export: the notes by path, the other files' paths, and the graph as JSON."""
    workspace.catalog.refresh()
    project, root = existing_project(workspace, typed), workspace.root
    graph, gone = load(workspace, project), {note.path for note in workspace.catalog.forgotten()}
    notes = {note.path: note for note in workspace.catalog.find(NoteQuery(is_own=True), use=Use.OPEN)}
    if project:
        entities = {note.path for entity in graph.entities.values() for note in entity.own_notes}
        notes = {path: note for path, note in notes.items() if note.project == project or path in entities}
        others = {path for note in notes.values() for path in captured_keys.paths_of(root, note.id).values()}
        # The markers that its notes inherit from go along, or those notes would be shared from the other vault.
        origins = facts.origin_names(workspace.catalog, NoteQuery(project=project))
        others |= {path for path in workspace.catalog.markers().paths() if markers.id_in(path) in origins}
    else:
        listed = workspace.repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        plain = (path for path in listed if os.path.isfile(root / path) and (root / path).resolve() == root / path)
        others = set(filter(is_content, plain)) - notes.keys() - gone
        others -= {
            path for path, data in layout.skeleton().items() if path in others and (root / path).read_bytes() == data
        }
    described = {
        "entities": [entity.as_json() for _, entity in sorted(graph.entities.items())],
        "relations": [relation.as_json() for _, relation in sorted(graph.relations.items())],
    }
    return notes, sorted(others), described


def _entry(workspace: Workspace, path: str, note: Note | None, warn: Callable[[str], None]) -> dict[str, Any]:
    """Return one file as redacted JSON, with its content as `text` or else `base64`."""
    file = workspace.root / path
    name, data = without_secrets(workspace, path, held := file.read_bytes())
    if (name, data) != (path, held):
        warn(f"{name} holds what looks like a secret, which the export has redacted.")
    entry = (note.as_json() if note else {}) | {"path": name}
    if note and not any(map(dates.parse_time, map(frontmatter.parse_bytes(data).text, ("created", "date")))):
        # A note that states no date is dated by its file, so keep that time.
        entry["modified"] = dates.stamp(datetime.fromtimestamp(max(int(file.stat().st_mtime), 0), UTC))
    try:
        return entry | {"text": data.decode()}
    except UnicodeDecodeError:
        return entry | {"base64": base64.b64encode(data).decode()}


@retry_on_damaged_index
def as_markdown(workspace: Workspace, project: str = "") -> str:
    """Return the current memories and insights in full: a project's and the global ones, or else all."""
    workspace.catalog.refresh()
    short_notes = ShortNotes(workspace)
    shorts = short_notes.for_project(project) if project else short_notes.current
    lines = ["# Memory", "", PREAMBLE]
    if project and (last := last_session.latest(workspace, project, shorts)):
        lines += ["", f"## {last.heading.rstrip(':')}", "", last.text]
    kept = [short for short in shorts if short.note.kind in (*MEMORY_KINDS, "insight")]
    for scope in sorted({short.note.project for short in kept}):
        lines += ["", f"## {scope or 'Everywhere'}", ""]
        for short in sorted(
            (short for short in kept if short.note.project == scope), key=lambda short: not short.is_pinned
        ):
            label = f"insight: {short.note.title}" if short.note.kind == "insight" else short.note.kind
            text = own_words(read(workspace, short.note.path).text) if len(short.text) > 10_000 else short.text
            label += (", pinned" if short.is_pinned else "") + _details(short_notes, short)
            lines.append(f"- **{label}:** " + text.replace("\n", "\n  "))
    return "\n".join(lines)


def _details(short_notes: ShortNotes, short: ShortNote) -> str:
    """Return a note's tags, importance and expiry, in the form that importing reads back."""
    tags, expires = list(short.note.tags), short.time("expires")
    if Mark.PRIVATE in short_notes.marks.of(short.note) and not any(map(is_private_tag, tags)):
        tags.append(PRIVATE_TAG)  # its origins don't go along
    details = {
        "tags": ", ".join(tags),
        "importance": short.importance != DEFAULT_IMPORTANCE and short.importance,
        "expires": expires and dates.stamp(expires),
    }
    listed = "; ".join(f"{name}: {value}" for name, value in details.items() if value)
    return f" ({listed})" if listed else ""
