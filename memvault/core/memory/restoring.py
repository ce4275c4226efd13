"""Composes a note from an earlier version's text and the decisions that were made about it since."""

from collections.abc import Sequence
from itertools import pairwise

from memvault.files import Editable
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter

# What a note is, where it comes from, and whether and where agents are told it.
_STANDING = """id project project_page session session_id parent_id also_from pinned pending expires reviewed supersedes
    replaces distinct_from entities relations retracted""".split()  # noqa: SIM905


def restored(files: Sequence[bytes]) -> bytes | None:
    """Return the note with the last of these versions restored, or None if that changes nothing.

    `files` goes from the note as it is back to that version. A property that was changed on its own since, as by
    retagging, stays as it is, unless there is no other text to go back to.
    """
    documents = [frontmatter.parse_bytes(file) for file in files]
    current, earlier = files[0], files[-1]
    if documents[0].problem:  # going back is how such a note is repaired
        return earlier if earlier != current else None
    kept = set(_STANDING)
    if documents[0].body != documents[-1].body:
        for after, before in pairwise(each for each in documents if not each.problem):
            if after.body == before.body:
                kept |= {key for key in after.meta | before.meta if after.meta.get(key) != before.meta.get(key)}
        kept -= {"title", "updated"}
    differing = [key for key in kept if documents[0].meta.get(key) != documents[-1].meta.get(key)]
    base, wanted = _without(current, differing), _without(earlier, differing)
    return None if base == wanted else merge_note.merge(base, wanted, current, one_wins=True).data


def _without(data: bytes, keys: list[str]) -> bytes:
    file = Editable(data)
    return file.encode(frontmatter.edit(file.text, dict.fromkeys(keys))) if keys else data
