"""What hosts have written that the vault doesn't have yet."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from memvault.core.capture.admission import Admission, Transcript
from memvault.core.capture.bookmarks import Bookmark, Bookmarks
from memvault.core.capture.one_transcript import is_done, still_holds
from memvault.core.capture.scan import transcripts
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.dates import now
from memvault.errors import MemvaultError, explain
from memvault.events import Reading, Session
from memvault.transcripts import Reader
from memvault.transcripts.common.reader import SESSIONS, modified
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of


@dataclass
class Backlog:
    host: str
    transcripts: int = 0  # files in all
    waiting: int = 0  # sessions that a scan would add or add to
    oldest: datetime | None = None  # the last write to one of those, which is what hosts delete by
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason for each file

    @property
    def age(self) -> timedelta:
        return max(now() - self.oldest, timedelta()) if self.oldest else timedelta()


@retry_on_damaged_index
def backlog(workspace: Workspace) -> list[Backlog]:
    """Return the backlog of each host that has transcripts.

    Excluded and forgotten sessions don't count. Nothing is written to the vault.
    """
    workspace.catalog.refresh()
    files = transcripts()
    admission = Admission(workspace, files=files)
    hosts: dict[str, Backlog] = {}
    with closing(Bookmarks.of(workspace)) as bookmarks:
        for path, reader in files.items():
            host = hosts.setdefault(reader.host, Backlog(reader.host))
            host.transcripts += 1
            try:
                times = _waiting(workspace, admission, path, reader, bookmarks.get(path))
            except (MemvaultError, OSError) as error:
                host.unreadable[str(path)] = workspace.redactor.redact(explain(error).partition("\n")[0])
                continue
            host.waiting += len(times)
            host.oldest = min(filter(None, [host.oldest, *times]), default=None)
    return list(hosts.values())


def _waiting(workspace: Workspace, admission: Admission, path: Path, reader: Reader, mark: Bookmark) -> list[datetime]:
    """Return the time of the last write to each session in a transcript that has uncaptured events."""
    mark = mark if still_holds(workspace, mark) else Bookmark()
    if is_done(mark, reader.stamp(path)):
        return []
    reading, times = Reading(bookmark=mark.reader), []
    for session in reader.read(path, reading):
        kept = admission.admit(session, Transcript(path, reader))
        if not isinstance(kept, Session):
            continue
        ledger = Ledger.load(workspace.root, note_id_of(kept.host, kept.session_id))
        if any(map(ledger.news_in, kept.events)):
            # A database holds many sessions, so its file's time doesn't date one that was never read.
            is_dated = SESSIONS in reading.bookmark and session.session_id not in mark.reader.get(SESSIONS, {})
            times.append(session.started if is_dated else modified(path))
    return times
