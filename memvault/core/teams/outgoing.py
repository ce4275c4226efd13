"""Composes the files that a team gets. Each is built afresh, so only the properties named here leave the vault."""

from dataclasses import dataclass

from memvault.core.notes.short import ShortNote, ShortNotes, own_words
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import own_marks
from memvault.model import SHARED_KINDS
from memvault.policy import Use, refusal
from memvault.text import printable
from memvault.vault import layout, markers
from memvault.vault.notes import frontmatter, titles
from memvault.vault.notes.escape import escape_prose
from memvault.vault.notes.links import without_comments
from memvault.vault.sources import Source
from memvault.vault.store import Meta


@dataclass(frozen=True)
class Outgoing:
    shorts: dict[str, ShortNote]  # by their paths at the team
    files: dict[str, bytes]
    withheld: set[str]  # the paths of the projects' other notes


def folder_of(source: Source) -> str:
    return layout.slug(source.author, "member")


def outgoing(workspace: Workspace, source: Source) -> Outgoing:
    """Return what a team may have now.

    It goes by the project that a note states, so that merging a project into a shared one shares nothing.
    """
    catalog = workspace.catalog
    catalog.refresh()
    short_notes, agreed = ShortNotes(workspace), {name.casefold() for name in source.projects}
    allowed = {note.path for note in catalog.find(NoteQuery(is_session=False, is_own=True), use=Use.SHARE)}
    others = [short for short in short_notes.own if short.note.stated_project.casefold() not in agreed]
    heirs = (short_notes.by_id.get(heir) for short in others for heir in short_notes.chain(short.id))
    mixed = {heir.id for heir in heirs if heir and heir.is_merge}  # with a source from a project that isn't shared
    aliases = catalog.project_aliases()
    shorts, files, withheld = {}, {}, set()
    for short in short_notes.own:
        if short.note.stated_project.casefold() not in agreed:
            continue
        path = f"{folder_of(source)}/{markers.name_of(short.id)}.md"
        is_shared = short.note.kind in SHARED_KINDS and short.note.path in allowed and short.id not in mixed
        if is_shared and (data := _composed(workspace, source, short, aliases)):
            shorts[path], files[path] = short, data
        else:
            withheld.add(path)
    return Outgoing(shorts, files, withheld - files.keys())


def _composed(workspace: Workspace, source: Source, short: ShortNote, aliases: dict[str, str]) -> bytes | None:
    """Return a note as the team gets it, or None if it is empty or may no longer be shared."""
    note, redact = short.note, workspace.redactor.redact
    document = frontmatter.parse(printable(decode(read_if_present(workspace.root / note.path) or b"")))
    text = own_words(redact(without_comments(document.body)))
    # The file may have been edited since the catalog read it.
    if not text or refusal(own_marks(document, note.kind), Use.SHARE):
        return None
    # A teammate knows the project by its remote, whatever it has been renamed to here.
    names = [name for name in source.projects if aliases.get(name, name) == note.project]
    meta: Meta = {
        "kind": note.kind,
        # A summary takes its session's title, which is often the first prompt.
        "title": note.title if note.kind != "summary" and document.text("title") else titles.from_prompt(text),
        "project": next((name for name in names if "/" in name), names[0] if names else note.project),
        "author": source.author,
        "created": note.created if document.text("created") or document.text("date") else None,
        "updated": note.updated if note.updated != note.created else None,
        "expires": short.time("expires"),
        "tags": list(note.tags) or None,
    }
    return frontmatter.compose(meta, f"\n{escape_prose(text)}\n").encode()
