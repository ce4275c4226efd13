"""Where things go in a vault, and the one place that decides what a file may be called."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath

from memvault.errors import UsageError
from memvault.model import source_of
from memvault.system.paths import bundled
from memvault.text import digest

FORMAT = 1
FORMAT_FILE = "memvault.yaml"
TEAM_FILE = "memvault-team.yaml"
FORGOTTEN = "forgotten"
EXCLUDED = "excluded"
PURGED = "purged"
DISMISSED = "dismissed"
LEDGERS = ".captured"
# Purging one of these would break every note.
STRUCTURAL_WORDS = (
    "assistant",
    "session",
    "sessions",
    "sessionid",
    "project",
    "created",
    "claudecode",
    "memvault",
    "format",
)

_DEVICE_NAMES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_SPECIAL_NAMES = ("readme", "start", "claude", "agents", "gemini")  # the skeleton's, and those that agents obey
_CONFLICT_MARK = re.compile(r" \(conflict [0-9a-f]{8}\)(?=(\.[^./]*)?$)")
_NOTE_TYPES = (".md", ".canvas", ".base", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".pdf", ".txt")
_SLUG_LENGTH = 60
_SLUG_BYTES = 120


def slug(text: str, fallback: str) -> str:
    """Return a file name for a text that is the same on Linux, macOS and Windows, and that Obsidian can link to."""
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text[:400]).casefold())
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in unicodedata.normalize("NFC", plain))
    name = "-".join("".join(kept).split())
    if len(name) > _SLUG_LENGTH:
        name = name[: _SLUG_LENGTH + 1].rsplit("-", 1)[0][:_SLUG_LENGTH]
    name = name.encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-") or fallback
    return name + "_" if _DEVICE_NAMES.fullmatch(name) else name


def session_path(project: str, started: datetime, title: str, part: str) -> str:
    return f"sessions/{folder_of(project)}/{started:%Y-%m-%d}/{slug(title, 'session')}-{part}.md"


def note_path(kind: str, project: str, title: str, note_id: str) -> str:
    top = {"summary": "summaries", "handoff": "handoffs", "insight": "insights"}.get(kind, "memories")
    return f"{top}/{folder_of(project) if project else 'global'}/{slug(title, kind)}-{note_id[:8]}.md"


def entity_path(name: str) -> str:
    """Return an entity's path.

    The file has the entity's own name where that is safe, so that a typed `[[Access token]]` leads to it.
    """
    plain = unicodedata.normalize("NFC", name).lower()
    is_device = _DEVICE_NAMES.fullmatch(plain.partition(".")[0])
    is_safe = re.fullmatch(r"\w(?:[\w +.-]{0,38}[\w+])?", plain) and not is_device
    if not is_safe or plain in _SPECIAL_NAMES or plain.endswith(".md"):
        plain = f"{slug(name, 'entity')}-{digest(plain, length=6)}"
    return f"entities/{plain}.md"


def folder_of(project: str) -> str:
    return slug("/".join(project.split("/")[-2:]), "unknown")


def id_by_path(path: str) -> str:
    """Return the id of a note that doesn't state one."""
    return digest(path)


def conflict_path(path: str, content_id: str) -> str:
    file = PurePosixPath(original_of(path))
    stem = file.stem.encode("utf-8", "surrogateescape")[:200].decode(errors="ignore")
    return str(file.with_name(f"{stem} (conflict {content_id[:8]}){file.suffix}"))


def original_of(path: str) -> str:
    """Return the path of the file that a conflict copy belongs to. Any other path is returned as it is."""
    return _CONFLICT_MARK.sub("", path)


def next_name(path: str) -> str:
    """Return the path to try when this one is taken."""
    return re.sub(r"(\.[^./]*)?$", r"_\1", path, count=1)


def kept_copy_path(path: str) -> str:
    """Return the new path of a conflict copy that is kept as a note of its own."""
    return _CONFLICT_MARK.sub(" (other version)", path)


def link_to(path: str, label: str) -> str:
    """Return a wikilink by file name. A session's name ends in a hash, so the link survives moving the note."""
    return link_by_path(PurePosixPath(path).name, label)


def link_by_path(path: str, label: str) -> str:
    """Return a wikilink by full path, for a note whose file name may not be unique."""
    label = re.sub(r"[\[\]|^]|<(?=%)|%(?=%)|#(?=\S)", "", label).strip()
    return f"[[{path[:-3]}|{label}]]" if label else f"[[{path[:-3]}]]"


def is_note(path: str) -> bool:
    return path.lower().endswith(".md") and not any(name.startswith(".") for name in path.split("/"))


def is_bookkeeping(path: str) -> bool:
    """Return True for a file of ids and hashes, in which a pattern can only match by chance."""
    folder = path.partition("/")[0]
    return path == FORMAT_FILE or (
        folder in (LEDGERS, FORGOTTEN, EXCLUDED, PURGED, DISMISSED) and path.endswith(".txt")
    )


def looks_like_notes(paths: Iterable[str]) -> bool:
    """Return True if a repository with these files is empty or holds mostly notes.

    Anything else is probably a project, whose remote must not get transcripts.
    """
    visible = [path.lower() for path in paths if not path.startswith((".", "LICENSE", "README"))]
    return sum(path.endswith(_NOTE_TYPES) for path in visible) >= 0.9 * len(visible)


def inside(root: Path, path: str) -> Path:
    """Return the file at a path in the vault. Raises if the path leads out of the vault or into `.git`."""
    if source := source_of(path):
        cause = f"{path.partition('/')[2]} belongs to the source {source}, which memvault only reads"
        raise UsageError(cause, "Change it where it comes from, or save a note that supersedes it.")
    names = path.split("/")
    file = root / path
    is_plain = "\0" not in path and all(name.lower().rstrip(". ") not in ("", ".git") for name in names)
    if not is_plain or file.resolve() != file:
        raise UsageError(
            f"{path} is outside the vault, or behind a symlink", "Use a note's id, or its path in the vault."
        )
    return file


def walk_notes(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each markdown file's path and stat, skipping symlinks and, as Obsidian does, dot-folders."""
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(f"{root}/{folder}") as listing:
                entries = [entry for entry in listing if entry.name[0] != "."]
        except OSError:
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}{entry.name}/")
            elif entry.name[-3:].lower() == ".md" and entry.is_file(follow_symlinks=False):
                try:
                    yield folder + entry.name, entry.stat(follow_symlinks=False)
                except OSError:
                    continue


def walk_files(root: Path, prefix: str = "") -> Iterator[str]:
    """Yield the path of every regular file, hidden ones too, except git's own and the ledgers."""
    files, folders = entries_of(root, prefix)
    yield from files
    for folder in folders:
        yield from walk_files(root, folder)


def entries_of(root: Path, prefix: str) -> tuple[list[str], list[str]]:
    """Return the files and the folders that `walk_files` finds in one folder. A folder's path ends in a slash."""
    try:
        with os.scandir(f"{root}/{prefix}") as listing:
            entries = sorted((entry for entry in listing if entry.name != ".git"), key=lambda entry: entry.name)
    except OSError:
        return [], []
    if prefix and {"HEAD", "objects", "refs"} <= {entry.name for entry in entries}:
        return [], []  # a git folder under another name, such as `.git.nosync`
    files = [prefix + entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    folders = (entry.name for entry in entries if entry.name != LEDGERS and entry.is_dir(follow_symlinks=False))
    return files, [f"{prefix}{name}/" for name in folders]


def skeleton() -> dict[str, bytes]:
    """Return the files that a new vault starts with, by path."""
    root = Path(bundled("vault"))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in sorted(root.rglob("*")) if file.is_file()}
