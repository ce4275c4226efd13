"""Reads the notes that Claude Code keeps for itself in `projects/<folder's slug>/memory/`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memvault import flatyaml
from memvault.core.importing.formats import markdown_list
from memvault.core.importing.formats.files import fields, modified_at, reason, text_of
from memvault.core.importing.records import ForeignNote, Found, Piece, ProjectHint
from memvault.dates import parse_time
from memvault.errors import MemvaultError, Unparsable
from memvault.events import Reading
from memvault.transcripts.claude_code import reader
from memvault.transcripts.common.paths import folder_with
from memvault.vault.git.checkout import folder_name
from memvault.vault.notes import frontmatter

INDEX = "MEMORY.md"
_KINDS = {"user": "preference", "feedback": "correction", "project": "fact", "reference": "fact"}
_USUAL_PARENTS = re.compile(
    r"(?i)^(?:[a-z]-)?-(?:root|(?:home|users)-[^-]+)-(?:(?:code|src|projects?|repos|dev|work|git|github|documents)-)*"
)


def folders_in(path: Path) -> list[Path]:
    """Return the memory folders at `path`: itself, or those in a project's folder, `projects` or `~/.claude`."""
    if (path / INDEX).is_file() or (path.name == "memory" and any(path.glob("*.md"))):
        return [path]
    found = (folder for pattern in ("memory", "*/memory", "projects/*/memory") for folder in sorted(path.glob(pattern)))
    return [
        folder
        for folder in found
        if (folder / INDEX).is_file() or (_is_slug(folder.parent) and any(folder.glob("*.md")))
    ]


def read(folders: list[Path]) -> Found:
    found = Found("Claude Code auto-memory")
    for folder in folders:
        hint = _hint(folder.parent)
        for file in sorted(folder.rglob("*.md")):
            where = file.relative_to(folder.parent.parent).as_posix()
            try:
                if not file.resolve().is_relative_to(folder.resolve()):
                    raise Unparsable("it is a link that leads out of the folder")
                notes = list(_index(file, where)) if file.name == INDEX else [_topic(file, where, hint)]
            except (OSError, Unparsable) as error:
                found.skip(where, reason(error))
                continue
            for foreign in notes:
                foreign.hint = hint
            found.notes += notes
    return found


def _topic(file: Path, where: str, hint: ProjectHint) -> ForeignNote:
    """Return the memory that one topic's file holds."""
    text = text_of(file)
    document = frontmatter.parse(text)
    meta, body = document.meta, document.body
    if document.problem and (head := frontmatter.head_length(text)):  # models leave colons unquoted
        meta, body = dict(re.findall(r"(?m)^\s*(\w+): *(.*)", text[:head])), text[head:]
    meta = fields(meta)
    meta |= fields(meta.get("metadata"))
    name, about, stated = (flatyaml.as_text(meta.get(key)) for key in ("name", "description", "type"))
    if heading := re.match(r"\s*# +(.+)\n", body):
        name, body = name or heading[1], body[heading.end() :]
    body = body.strip() if about in body else f"{body.strip()}\n\n{about}"
    written = parse_time(flatyaml.as_text(meta.get("modified"))) or modified_at(file)
    origin = ("auto-memory", hint.name, where.partition("/memory/")[2]) if hint.name else ()
    kind = _KINDS.get(stated.lower(), "insight")
    foreign = ForeignNote(where, kind, [Piece(body, written)], origin=origin, title=name or file.stem)
    foreign.tags = ["reference"] if stated.lower() == "reference" else []
    foreign.session_id = flatyaml.as_text(meta.get("originsessionid"))
    return foreign


def _index(file: Path, where: str) -> Iterator[ForeignNote]:
    """Yield a memory for each block of `MEMORY.md`, except those that only link to a topic's file."""
    for block in markdown_list.blocks(text_of(file, markdown_list.LARGEST)):
        link = re.match(r"\[[^\]]*\]\(([^)]+\.md)\)[^\n]*$", block.text)
        if not (link and os.path.isfile(file.parent / link[1])):
            yield markdown_list.note_of(block, f"{where}, line {block.line}", modified_at(file))


def _is_slug(folder: Path) -> bool:
    return bool(re.match(r"-|[A-Za-z]--", folder.name))


def _hint(project: Path) -> ProjectHint:
    """Return the project that a slug stands for.

    A slug can't be reversed, but a transcript beside it may name the folder, or the folder may still exist.
    """
    for transcript in sorted(project.glob("*.jsonl"))[:20]:
        try:
            session = next(reader.read(transcript, Reading()), None)
        except (MemvaultError, OSError):
            continue
        if session and session.cwd:
            return ProjectHint(folder_name(session.cwd), session.cwd)
    if not _is_slug(project):
        return ProjectHint()
    if folder := folder_with(project.name[1:], reader.slug_of):
        return ProjectHint(folder_name(folder), folder)
    return ProjectHint(_USUAL_PARENTS.sub("", project.name).strip("-"))
