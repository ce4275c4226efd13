"""Which notes no team may see."""

from functools import cached_property

from memvault.core.notes.enforce import has_stray_part, is_marked, private_id, stray_parts
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.workspace import Workspace
from memvault.model import SEQUEL, has_private_tag, known_to_host
from memvault.transcripts import READERS
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.writer import note_id_of

_PARENTS = """SELECT parent.session_id FROM notes AS child JOIN notes AS parent ON parent.id = child.parent_id
    WHERE child.session_id = ? AND child.kind = 'session' AND parent.session_id != ''"""
_WITH_SEQUELS = "kind = 'session' AND (session_id = ?1 OR (session_id > ?2 AND session_id < ?2 || ':'))"


class Privacy:
    """Make it from a fresh catalog."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def covers(self, short_notes: ShortNotes, short: ShortNote) -> bool:
        """A merged note is as private as each note whose text it holds."""
        return any(map(self._covers_itself, (short, *short_notes.merged_into(short))))

    def covers_session(self, session_id: str) -> bool:
        """A subagent is as private as the sessions above it."""
        line = list(dict.fromkeys(filter(None, (session_id, session_id.partition("/")[0]))))
        for each in line:  # it grows
            line += {parent for (parent,) in self._workspace.catalog.rows(_PARENTS, each)} - set(line)
        return any(map(self._may_be_tagged, set(map(known_to_host, line))))

    def _covers_itself(self, short: ShortNote) -> bool:
        # A digest stands in for a summary, and is made of the transcript's own words.
        is_digest = short.value("by") == "digest"
        return is_digest or has_private_tag(short.note.tags) or self.covers_session(short.note.session_id)

    def _may_be_tagged(self, session_id: str) -> bool:
        """The tags aren't known if a note is broken, or was deleted since the last commit."""
        workspace = self._workspace
        if is_marked(workspace, private_id(session_id)):
            return True
        if parts := workspace.catalog.notes(_WITH_SEQUELS, session_id, session_id + SEQUEL):
            is_tagged = any(has_private_tag(part.tags) or part.path in self._broken for part in parts)
            return is_tagged or any(has_stray_part(workspace, part.id, self._strays) for part in parts)
        for host in READERS:
            if captured_keys.paths_of(workspace.root, note_id := note_id_of(host, session_id)):
                main = note_id_of(host, session_id.partition("/")[0])
                return not is_marked(workspace, note_id) and not is_marked(workspace, main)
        return False

    @cached_property
    def _broken(self) -> dict[str, str]:
        return self._workspace.catalog.problems()

    @cached_property
    def _strays(self) -> list[str]:
        return stray_parts(self._workspace)
