"""Keeps a redacted copy of teammates' notes in the local state, where the catalog finds it."""

from collections.abc import Iterable

from memvault.core.projects.resolve import matching_projects
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.model import SHARED_KINDS
from memvault.text import digest, one_line, printable
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.sources import Source
from memvault.vault.store import Meta


def mirror(workspace: Workspace, source: Source, notes: Iterable[tuple[str, bytes]]) -> int:
    """Make the local copy match teammates' notes, and return how many were added, changed or removed."""
    folder = workspace.sources.notes_of(source)
    left, changed = {path for path, _ in layout.walk_notes(folder)}, 0
    for path, data in notes:
        name = f"{digest(path)}.md"  # their names are not trusted on our disk
        left.discard(name)
        if (clean := _cleaned(workspace, source, path, data)) != read_if_present(folder / name):
            write_atomic(folder / name, clean)
            changed += 1
    for name in left:
        (folder / name).unlink(missing_ok=True)
    return changed + len(left)


def _cleaned(workspace: Workspace, source: Source, path: str, data: bytes) -> bytes:
    """Return a teammate's note redacted, with only the properties that we accept from a team."""

    def clean(text: str) -> str:
        return workspace.redactor.redact(printable(text))

    document = frontmatter.parse(printable(decode(data)))
    kind = document.text("kind").lower()
    meta: Meta = {
        "kind": kind if kind in SHARED_KINDS else "note",
        "title": one_line(clean(document.text("title") or path.rpartition("/")[2][:-3]), 200),
        "author": one_line(clean(document.text("author") or path.partition("/")[0]), 60),
        **{key: one_line(clean(document.text(key)), 200) or None for key in ("created", "updated", "expires")},
        "project": _project(source, one_line(clean(document.text("project")), 200)) or None,
        "tags": [clean(tag) for tag in document.items("tags")] or None,
    }
    return frontmatter.compose(meta, clean(document.body)).encode()


def _project(source: Source, stated: str) -> str:
    """Return our own name for the project that a teammate's note states.

    A project that we don't share gets the source's name as a prefix, so that it can't be taken for one of ours.
    """
    if not stated:
        return ""
    ours = [name for name in source.projects if matching_projects(stated, {name}) or matching_projects(name, {stated})]
    return ours[0] if ours else f"{source.name}:{stated.replace('/', ':')}"
