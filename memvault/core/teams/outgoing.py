"""What a team may see of the vault. Each file is composed afresh, so only what is named here can leave."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from memvault.core.notes.privacy import Privacy
from memvault.core.notes.short import ShortNote, ShortNotes, own_words
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present
from memvault.model import MEMORY_KINDS, PRIVATE_TAG
from memvault.text import printable
from memvault.vault import layout
from memvault.vault.notes import frontmatter, titles
from memvault.vault.notes.escape import escape_prose, unescape
from memvault.vault.notes.links import without_comments
from memvault.vault.sources import Source
from memvault.vault.store import Meta

SHARED_KINDS = (*MEMORY_KINDS, "insight", "summary")
_INLINE_TAG = re.compile(rf"(?<!\S)#{PRIVATE_TAG}(?![\w-])", re.IGNORECASE)


@dataclass(frozen=True)
class Outgoing:
    shorts: dict[str, ShortNote]  # by their paths at the team
    files: dict[str, bytes]
    withheld: set[str]  # the paths of the projects' other notes


def folder_of(source: Source) -> str:
    return layout.slug(source.author, "member")


def outgoing(workspace: Workspace, source: Source) -> Outgoing:
    """Goes by the project that a note states, so that merging a project into a shared one shares nothing."""
    workspace.catalog.refresh()
    short_notes, agreed = ShortNotes(workspace), {name.casefold() for name in source.projects}
    stated = workspace.catalog.rows("SELECT path, stated_project FROM notes WHERE kind != 'session' AND source = ''")
    of_projects = {os.fsdecode(path) for path, name in stated if name.casefold() in agreed}
    current = {short.note.path for short in short_notes.current}
    aliases, privacy = workspace.catalog.project_aliases(), Privacy(workspace)
    shorts, files, withheld = {}, {}, set()
    for short in (short for short in short_notes.own if short.note.path in of_projects):
        path = f"{folder_of(source)}/{PurePosixPath(layout.marker_path(short.id)).stem}.md"
        is_current = short.note.kind in SHARED_KINDS and short.note.path in current
        is_agreed = not short.is_merge or all(part.note.path in of_projects for part in short_notes.merged_into(short))
        is_shared = is_current and is_agreed and not privacy.covers(short_notes, short)
        if is_shared and (data := _composed(workspace, source, short, aliases)):
            shorts[path], files[path] = short, data
        else:
            withheld.add(path)
    return Outgoing(shorts, files, withheld - files.keys())


def _composed(workspace: Workspace, source: Source, short: ShortNote, aliases: dict[str, str]) -> bytes | None:
    note, redact = short.note, workspace.redactor.redact
    document = frontmatter.parse(printable(decode(read_if_present(workspace.root / note.path) or b"")))
    text = own_words(redact(without_comments(document.body)))
    if document.problem or not text or _INLINE_TAG.search(unescape(document.body)):
        return None  # broken frontmatter may hide the very tag that keeps it private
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
