"""Brings into a vault what began in another: a session that goes on, and notes that sync took back."""

from collections.abc import Iterable
from pathlib import Path

from memvault.core.capture.destinations import Destinations
from memvault.core.notes import transfer
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.transfer import Incoming
from memvault.core.workspace import Workspace, refreshed
from memvault.events import Session
from memvault.files import read_if_present, write_atomic
from memvault.system.paths import absolute, private_folder
from memvault.vault import routes
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of

WAITING = "waiting"  # in the local state; `uninstall --purge` leaves it, since it may hold the only copy of a memory
UNDECIDED = "(undecided)"  # in place of a vault's name, for what several routes claim
_BASE = ".base"


def continue_here(workspace: Workspace, destinations: Destinations, session: Session) -> bool:
    """Copy an admitted session's files here if another vault has them, and return True if capture should go on.

    A session from before its route stays where it is until the user moves it, so with nothing new this returns False.
    New turns go into the copy, so that what the user deleted there stays deleted and a move has only one version to
    keep. Use under the write lock.
    """
    note_id = note_id_of(session.host, session.session_id)
    if not destinations or captured_keys.paths_of(workspace.root, note_id):
        return True
    if not (holder := destinations.holder_of(note_id)):
        return True
    other = workspace.other(holder)
    session.events = events = list(session.events)
    if not any(map(Ledger.load(other.root, note_id).news_in, events)) or not refreshed(other).catalog.parts(note_id):
        return False
    transfer.receive(workspace, transfer.session_files(other, note_id))
    commit_if_possible(workspace, "Continue a session from another vault")
    return True


def keep_routes(workspace: Workspace) -> None:
    """Copy the default vault's routes to the local state, and put back any that it has lost. Hold the write lock."""
    known = workspace.vaults().routes
    if known.files and Path(absolute(workspace.config.vault)).resolve() == workspace.root:
        known.keep_copy(workspace.home)
        for path in known.files.keys() - routes.files_in(workspace.root).keys():
            workspace.store.replace(path, workspace.store.read(path), known.files[path].encode())
        workspace.store.apply()


def leave_for(home: Path, vault: str, files: Iterable[Incoming]) -> None:
    """Keep files in the local state until their vault takes them in, which may be once it has been added."""
    for file in files:
        kept = Path(private_folder(str(home), WAITING, vault), file.path)
        if file.base is not None:
            write_atomic(kept.with_name(kept.name + _BASE), file.base)
        write_atomic(kept, file.data)


def waiting_for(home: Path, vault: str) -> list[Path]:
    files = (home / WAITING / vault).rglob("*")
    return sorted(file for file in files if file.is_file() and file.suffix not in (_BASE, ".tmp"))


def take_in_waiting(workspace: Workspace) -> None:
    """Take in the files that were left for this vault. Use under the write lock."""
    if not (files := waiting_for(workspace.home, workspace.name)):
        return
    top, bases = workspace.home / WAITING / workspace.name, [file.with_name(file.name + _BASE) for file in files]
    incoming = [
        Incoming(file.relative_to(top).as_posix(), file.read_bytes(), read_if_present(base))
        for file, base in zip(files, bases, strict=True)
    ]
    workspace.catalog.refresh()
    transfer.receive(workspace, incoming)
    for file in (*files, *bases):
        file.unlink(missing_ok=True)
    for folder in sorted((each for each in top.rglob("*") if each.is_dir()), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()  # its name tells a project
