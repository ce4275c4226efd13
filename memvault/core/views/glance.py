"""Looks at a vault quickly, and changes nothing. Its counts are those that the catalog last read."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memvault import health
from memvault.core.notes import session_days
from memvault.core.review.queue import queue
from memvault.core.workspace import Workspace
from memvault.errors import Busy, DamagedIndex
from memvault.index.catalog.frozen import FrozenCatalog
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import MEMORY_KINDS
from memvault.policy import Use
from memvault.vault.sources import Sources


@dataclass
class Glance:
    name: str
    root: Path
    troubles: list[tuple[str, str]]  # what went wrong in the background, and the error
    has_captured: bool
    has_vectors: bool
    vectors_error: str
    needs_agreement: bool  # it has a remote, to which nothing is pushed yet
    needs_index: bool = False
    is_counted: bool = False
    sessions: int = 0
    memories: int = 0
    projects: int = 0
    to_review: int = 0


def glance(real: Workspace) -> Glance:
    """Return an existing vault's counts and background errors, without writing to it."""
    home, root = str(real.home), str(real.root)
    with tempfile.TemporaryDirectory() as scratch, _frozen(real, Path(scratch)) as workspace:
        remote = workspace.remote
        found = Glance(
            real.name,
            real.root,
            [
                (problem, entry["error"])
                for step, problem, entry in health.troubles(home, root)
                if step != "new-hosts" and _is_about(entry, root)  # that one is a question, and of no one vault
            ],
            has_captured=bool(_last(home, "capture", root).get("last_success")),
            has_vectors=bool(_last(home, "vectors", root).get("last_success")),
            vectors_error=_last(home, "vectors", root).get("error", ""),
            needs_agreement=workspace.repository.git_dir.is_dir() and bool(remote.url) and not remote.is_agreed,
        )
        try:
            with suppress(Busy):
                _count(workspace, found)
        except DamagedIndex:
            found.needs_index = True
    return found


def _count(workspace: Workspace, found: Glance) -> None:
    notes = workspace.catalog.find(NoteQuery(is_own=True, is_page=False, is_bare=False), use=Use.FIND)
    kinds = session_days.by_kind(notes)
    found.sessions, found.memories = kinds.get("session", 0), sum(kinds.get(kind, 0) for kind in MEMORY_KINDS)
    found.projects, found.is_counted = len(session_days.by_project(notes)), True
    found.to_review = len(queue(workspace))


def _frozen(real: Workspace, scratch: Path) -> Workspace:
    """Return a workspace that reads the real catalog, and keeps whatever it works out in `scratch`."""
    state = real.state_folder
    (scratch / "index").mkdir()
    for cache in (state / "index").glob("*.json"):
        with suppress(FileNotFoundError):  # the worker has just discarded it
            shutil.copy2(cache, scratch / "index")
    workspace = Workspace(str(real.root), str(real.home))
    workspace.state = workspace.shared_state = scratch
    workspace.sources = Sources(state)
    workspace.catalog = FrozenCatalog(
        state / "index" / "catalog.sqlite", real.root, real.redactor, real.catalog_settings, workspace.sources
    )
    return workspace


def _last(home: str, step: str, root: str) -> dict[str, str]:
    entry = health.read(home, step, root)
    return entry if _is_about(entry, root) else {}


def _is_about(entry: dict[str, str], root: str) -> bool:
    return entry.get("vault") in (root, "")
