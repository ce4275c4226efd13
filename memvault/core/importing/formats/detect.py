"""Tells from a file's or a folder's content which tool wrote it."""

import os
from contextlib import ExitStack
from pathlib import Path

from memvault.core.capture.scan import transcripts
from memvault.core.importing.export_format import FORMAT
from memvault.core.importing.formats import (
    auto_memory,
    chat_files,
    claude_memory,
    claude_memory_graph,
    files,
    markdown_list,
    memory_exports,
)
from memvault.core.importing.records import Found
from memvault.errors import MemvaultError, Unparsable
from memvault.transcripts.common.jsonl import Record
from memvault.transcripts.detect import recognise
from memvault.vault import layout

_KNOWN = (
    "It reads a claude-memory vault, an export of memvault, sessionmem or Membank, a markdown list, "
    "Claude Code's memory folders, a data export of ChatGPT or claude.ai, and the transcripts of every host."
)
_TRANSCRIPTS = "transcripts"
_CODE_FOLDERS = ("tests", ".venv", "venv")
_MARKDOWN = (".md", ".markdown")
_LARGEST_JSON = 200_000_000
_LARGEST_EXPORT = 2_000_000_000


def read(path: Path) -> Found | Record:
    """Return the records in another tool's file or folder, or the parsed JSON of memvault's own export."""
    if not path.exists():
        raise MemvaultError(f"{path} doesn't exist", _KNOWN)
    path = Path(os.path.abspath(path))
    try:
        found = _chats(path) or (
            _with_transcripts(path, _folder(path)) if path.is_dir() else _transcript(path) or _file(path)
        )
    except Unparsable as error:
        raise Unparsable(f"{path}: {error.cause}", error.remedy or "Correct it, or export it again.") from None
    if found is None:
        raise Unparsable(f"{path} is in no format that `import` knows", _KNOWN)
    return found


def _chats(path: Path) -> Found | None:
    """Return an export of ChatGPT or claude.ai, still unread, or None if the path holds none."""
    if not path.is_dir() and not path.is_file():
        return None
    with ExitStack() as stack:
        listed = chat_files.files_at(path, stack)
        host = next(filter(None, map(chat_files.first_host, listed)), "")
    is_zip = path.is_file() and chat_files.is_zip(path)
    if host or is_zip or (listed and listed[0].name == "conversations.json"):
        chat_files.require_within_limit(sum(file.size for file in listed), "unpacks to" if is_zip else "is")
    if is_zip and not host:
        raise Unparsable("its conversations.json holds no conversation", "Name an export of ChatGPT or claude.ai.")
    return Found(host, chats=path) if host else None


def _folder(path: Path) -> Found | None:
    if (path / layout.FORMAT_FILE).is_file():
        raise Unparsable("it is a memvault vault", "Import what `memvault export --vault FOLDER` prints.")
    if claude_memory.is_vault(path):
        return claude_memory.read(path)
    if folders := auto_memory.folders_in(path):
        return auto_memory.read(folders)
    return _team_folder(path)


def _transcript(file: Path) -> Found | None:
    """Return a file as a transcript to capture, with its subagents, or None if it is none."""
    reader = recognise(file) if file.is_file() else None
    is_transcript = reader and (file.suffix.lower() not in _MARKDOWN or reader.other_files)
    return Found(_TRANSCRIPTS, transcripts=transcripts([file])) if is_transcript else None


def _with_transcripts(folder: Path, found: Found | None) -> Found | None:
    """Add the transcripts under a folder to what else was found there, if it holds any."""
    listed = transcripts([folder])
    if found and found.format == claude_memory.NAME:  # its vault is often inside its code's checkout
        listed = {file: by for file, by in listed.items() if file.relative_to(folder).parts[0] not in _CODE_FOLDERS}
    if not any(map(recognise, listed)):
        return found
    if found:
        found.format += f" and {_TRANSCRIPTS}"
        found.skipped = [each for each in found.skipped if folder / each.record not in listed]
    else:
        found = Found(_TRANSCRIPTS)
        others = (file for file in sorted(folder.iterdir()) if file not in listed and _is_importable(file))
        found.notices = [f"{file} is no transcript. To import it too, name it by itself." for file in others]
    found.transcripts = listed
    return found


def _is_importable(path: Path) -> bool:
    try:
        if path.is_dir():
            return claude_memory.is_vault(path) or bool(auto_memory.folders_in(path))
        return path.suffix.lower() == ".json" and _file(path) is not None
    except (OSError, MemvaultError):
        return False


def _file(file: Path) -> Found | Record | None:
    if not file.is_file():
        raise Unparsable("it is not a plain file", "Save it to a file first.")
    start = files.start_of(file)
    suffix = file.suffix.lower()
    if suffix == ".jsonl" or (suffix not in _MARKDOWN and "\0" in start):
        return None
    if suffix == ".json" or (suffix not in _MARKDOWN and start.startswith(("{", "["))):
        return _json(file, files.text_of(file, _LARGEST_EXPORT if f'"{FORMAT}"' in start else _LARGEST_JSON))
    if start.startswith("# Session: "):
        raise Unparsable("it is one session of a claude-memory vault", "Name the folder that holds `sessions`.")
    if file.name == auto_memory.INDEX and file.parent.name == "memory":
        return auto_memory.read([file.parent])
    if suffix not in (*_MARKDOWN, "", ".txt"):
        return None
    return markdown_list.read(files.text_of(file, markdown_list.LARGEST), file.name, files.modified_at(file))


def _json(file: Path, text: str) -> Found | Record | None:
    if not text.strip():
        raise Unparsable("it is empty")
    name, modified = file.name, files.modified_at(file)
    data, *others = map(files.parse_json, files.sides(text) if name == claude_memory.GRAPH else [text])
    if isinstance(data, dict) and data.get("format") == FORMAT:
        return data
    if memory_exports.is_sessionmem(data):
        return memory_exports.read_sessionmem(data, name, modified)
    if memory_exports.is_membank(data):
        return memory_exports.read_membank(data, name, modified)
    if not all(map(claude_memory_graph.is_graph, [data, *others])):
        return None
    found = Found(claude_memory.NAME)
    claude_memory_graph.read([data, *others], name, modified, found)
    return found


def _team_folder(folder: Path) -> Found | None:
    """Read a folder in which sessionmem shares memories as `<project>/<user>.json`, or return None."""
    found = Found("sessionmem")
    for file in sorted([*folder.glob("*.json"), *folder.glob("*/*.json")]):
        name = file.relative_to(folder).as_posix()
        try:
            data = files.parse_json(files.text_of(file))
            if not memory_exports.is_sessionmem(data):
                raise Unparsable("it is not an export of sessionmem")
        except (OSError, Unparsable) as error:
            found.skip(name, files.reason(error))
            continue
        one = memory_exports.read_sessionmem(data, name, files.modified_at(file))
        found.notes += one.notes
        found.skipped += one.skipped
        found.notices += one.notices
    return found if found.notes else None
