"""Names and marks the copy that keeps a version of a file which could not be merged."""

import hashlib

from memvault.errors import Unparsable
from memvault.files import Editable
from memvault.vault import layout
from memvault.vault.notes import frontmatter


def blob_id(data: bytes) -> str:
    """Return the id that git gives a file with this content."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def conflict_copy(path: str, data: bytes) -> tuple[str, bytes]:
    """Return the path and bytes of a conflict copy. Its name comes from its content, so all machines agree."""
    copy = layout.conflict_path(path, blob_id(data))
    return copy, _as_conflict_copy(data, copy) if layout.is_note(path) else data


def _as_conflict_copy(data: bytes, path: str) -> bytes:
    """Return a note with a new id and a `conflict_of` property, so that it isn't taken for the original."""
    file = Editable(data)
    document = frontmatter.parse(file.text)
    original = document.text("conflict_of") or document.text("id")
    try:
        changes = {"id": layout.id_by_path(path), "conflict_of": original}
        return file.encode(frontmatter.edit(file.text, changes)) if original else data
    except Unparsable:
        return data
