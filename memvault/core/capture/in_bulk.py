"""Captures most of a large import ahead of the scan, newest first, on every core.

It leaves out the sessions whose admission or project depends on the order of reading. The scan then goes through all
transcripts as usual, and skips those that are done.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from memvault.config import Config
from memvault.core.capture.admission import Admission, RulesChanged
from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.capture.one_transcript import Capture, Tally
from memvault.core.projects.folders import Folders
from memvault.core.workspace import Workspace
from memvault.system.machine import cores
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.paths import is_absolute
from memvault.vault.sessions.writer import note_id_of

_WORTH_IT = 8_000_000  # bytes of transcripts; fewer are captured before the processes would have paid off
_LEAST_BYTES = 40_000  # what a small file counts for
_UUID_LENGTH = 36
_MOST_PROCESSES = 6  # each takes some 50 MB, and more would only queue for the write lock

_Job = tuple[Path, bool]  # a transcript, and whether this is the first round


@dataclass
class _Outcome:
    must_wait: bool = False  # for another file's session
    tally: Tally = field(default_factory=Tally)
    checked: set[bytes] = field(default_factory=set)  # so that the commit needn't look for secrets in them again


def capture_in_bulk(
    workspace: Workspace, files: Mapping[Path, Reader], project: str, tags: str, should_stop: Callable[[], bool]
) -> Iterator[Tally]:
    """Capture the transcripts that were never read, if they are many, and yield what each has brought."""
    if not (waiting := _newest_first(workspace, files)):
        return
    from memvault.system.process_pool import Pool

    hosts = {path: reader.host for path, reader in files.items() if reader.host in READERS}
    make_handler = partial(_Handler, str(workspace.root), str(workspace.home), workspace.config, hosts, project, tags)
    _remember_folders(workspace, {path.parent: path for path in waiting}, files)
    with Pool[_Job, _Outcome](min(cores(), _MOST_PROCESSES), make_handler) as pool:
        is_first_round = True
        while waiting:
            later = []
            jobs = ((path, is_first_round) for path in waiting if not should_stop())
            for (path, _), outcome in pool.run(jobs):
                workspace.redactor.checked |= outcome.checked
                if outcome.must_wait:
                    later.append(path)
                else:
                    yield outcome.tally
            waiting, is_first_round = later if is_first_round or len(later) < len(waiting) else [], False


def _newest_first(workspace: Workspace, files: Mapping[Path, Reader]) -> list[Path]:
    """Return the transcripts that were never read and can be read in any order, or none if they are too few."""
    if len(files) < 2:
        return []
    with closing(Bookmarks.of(workspace)) as bookmarks:
        known = bookmarks.paths()
    stats = {}
    for path, reader in files.items():
        if reader.has_file_per_session and str(path) not in known:
            with suppress(OSError):
                stats[path] = path.stat()
    files_of = Counter(map(_id_in_name, stats))
    stats = {path: stat for path, stat in stats.items() if files_of[_id_in_name(path)] == 1}
    if len(stats) < 2 or sum(max(stat.st_size, _LEAST_BYTES) for stat in stats.values()) < _WORTH_IT:
        return []
    return sorted(stats, key=lambda path: -stats[path].st_mtime)


def _id_in_name(path: Path) -> str:
    return stem_of(path)[-_UUID_LENGTH:]


def _remember_folders(workspace: Workspace, samples: dict[Path, Path], files: Mapping[Path, Reader]) -> None:
    """Look up where one session of each transcript folder ran, so that every process knows the repositories."""
    folders = Folders(workspace)
    for path in samples.values():
        with suppress(Exception):  # the scan reports what is wrong with a file
            folders.checkout(files[path].first_session(path).cwd)


class _Handler:
    """Captures transcripts in a process of the pool."""

    def __init__(self, vault: str, home: str, config: Config, hosts: dict[Path, str], project: str, tags: str) -> None:
        self._workspace = Workspace.open(vault, home)
        if self._workspace.config != config:
            raise RulesChanged  # this ends the process, and leaves the transcripts to the scan
        self._files = {path: READERS[host] for path, host in hosts.items()}
        self._outcome = _Outcome()
        admission = Admission(self._workspace, project, self._files)
        self._capture = Capture(self._workspace, admission, tags, lambda tally: self._outcome.tally.add(tally))

    def __call__(self, job: _Job) -> _Outcome:
        """Capture one transcript. An empty outcome leaves it to the scan."""
        path, is_first_round = job
        reader = self._files[path]
        try:
            session = reader.first_session(path)
        except Exception:  # the scan reports it
            return _Outcome()
        parent = session.parent_session_id
        if not is_absolute(session.cwd) or (parent and not is_absolute(session.parent_cwd)):
            return _Outcome()
        if session.forked_from:  # it must stay out if its origin does, which is known once that has been read
            return _Outcome()
        if not session.session_id.endswith(_id_in_name(path)):  # it may continue another file
            if is_first_round:
                return _Outcome(must_wait=True)
            if self._workspace.catalog.parts(note_id_of(session.host, session.session_id)):
                return _Outcome()  # newest first, its turns would come before those of an older file
        if parent and not self._workspace.catalog.parts(note_id_of(session.host, parent)):
            return _Outcome(must_wait=True)
        self._outcome = _Outcome()
        self._workspace.redactor.checked = self._outcome.checked
        self._capture.file(path, reader)
        return self._outcome
