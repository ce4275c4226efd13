"""Sends the vault's shared notes to a team's remote, and fetches teammates' notes from it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from memvault.core.teams import incoming
from memvault.core.teams.outgoing import Outgoing, folder_of, outgoing
from memvault.core.workspace import Workspace
from memvault.errors import GitError, MemvaultError, explain
from memvault.files import write_atomic
from memvault.redact.fingerprints import Fingerprint
from memvault.system.state import load_state
from memvault.text import count, digest
from memvault.vault import team
from memvault.vault.git.remote import push_until_accepted
from memvault.vault.purge import purge_records
from memvault.vault.purge.scrubber import Scrubber
from memvault.vault.sources import Source
from memvault.vault.team import Team


@dataclass
class Exchanged:
    name: str
    shared: int = 0
    withdrawn: int = 0
    received: int = 0
    error: str | None = None


@dataclass
class LastExchange:
    """The state of a team's remote after this machine's last exchange with it.

    Only what has changed here since is sent, so a machine that lags behind never undoes what another one shared.
    """

    branch: str = ""
    tip: str = ""
    sent: dict[str, str] = field(default_factory=dict)  # a digest for each path
    causes: str = ""  # a digest of the markers, withheld notes, purges and projects; a change calls for an exchange
    error: str = ""

    @classmethod
    def load(cls, workspace: Workspace, source: Source) -> "LastExchange":
        return load_state(cls._file(workspace, source), lambda stored: cls(**stored), cls())

    def save(self, workspace: Workspace, source: Source) -> None:
        write_atomic(self._file(workspace, source), json.dumps(asdict(self)).encode())

    @staticmethod
    def _file(workspace: Workspace, source: Source) -> Path:
        return workspace.sources.home_of(source) / "standing.json"


class _OwnScrubber(Scrubber):
    """A scrubber that purges text only in our own folder, and leaves teammates' notes and all paths alone."""

    def __init__(self, fingerprints: Sequence[Fingerprint], folder: str) -> None:
        super().__init__(fingerprints)
        self._folder = f"{folder}/"

    def content(self, path: str, data: bytes) -> bytes:
        return super().content(path, data) if path.startswith(self._folder) else data

    def path(self, path: str) -> str:
        return path


def exchange_all(workspace: Workspace) -> list[Exchanged]:
    """Exchange notes with every team, going on if one fails. Use it under the sync lock."""
    results = []
    for source in (source for source in workspace.sources.load().values() if source.is_team):
        try:
            results.append(exchange(workspace, source))
        except (MemvaultError, OSError) as error:
            last = LastExchange.load(workspace, source)
            last.error = workspace.redactor.redact(explain(error))
            last.save(workspace, source)
            results.append(Exchanged(source.name, error=last.error))
    return results


def exchange(workspace: Workspace, source: Source, withdraw: bool = False, agree: bool = False) -> Exchanged:
    """Send a team what has changed here, and fetch teammates' notes. Use it under the sync lock.

    With `withdraw`, all of our notes are removed there. `agree` says that the user has agreed to push to this remote.
    """
    last, ours = LastExchange.load(workspace, source), outgoing(workspace, source)
    if withdraw:
        ours = Outgoing({}, {}, ours.withheld | ours.files.keys())
    news = {path for path, data in ours.files.items() if last.sent.get(path) != digest(data)}
    waiting = news if news and _is_behind(workspace) else set()
    records = purge_records.in_commit(workspace.repository, workspace.repository.head())
    markers = sorted(workspace.catalog.markers().forgotten)
    sent = {path: digest(data) for path, data in ours.files.items() if path not in waiting}
    sent |= {path: last.sent[path] for path in waiting & last.sent.keys()}
    now = LastExchange(
        last.branch, last.tip, sent, digest(markers, sorted(ours.withheld), sorted(records), source.projects)
    )
    folder = workspace.sources.home_of(source) / "clone"
    with team.opened(folder, source.location, workspace.config.sync_timeout, agree) as remote:
        if now == last and remote.remote.peek(last.branch) == last.tip:
            return Exchanged(source.name, error=_waiting_message(waiting))
        changes: dict[str, bytes | None] = {}

        def attempt() -> bool:
            nonlocal changes
            remote.fetch()
            if records and not remote.scrub(_OwnScrubber(purge_records.fingerprints(records), folder_of(source))):
                return False
            wanted = _changes(remote, source, ours, last, set(markers))
            changes = {path: data for path, data in wanted.items() if path not in waiting}
            return not (changes or remote.is_new) or remote.publish(changes)

        push_until_accepted(attempt)
        own = ours.files.keys() | ours.withheld
        received = incoming.mirror(workspace, source, (note for note in remote.notes() if note[0] not in own))
        now.branch, now.tip = remote.branch, remote.tip
    now.save(workspace, source)
    withdrawn = sum(data is None for data in changes.values())
    return Exchanged(source.name, len(changes) - withdrawn, withdrawn, received, _waiting_message(waiting))


def _is_behind(workspace: Workspace) -> bool:
    """Return True if the vault's own remote may have changes that this machine lacks, such as a `private` tag."""
    remote, repository = workspace.remote, workspace.repository
    if not remote.url:
        return False
    try:
        tip = remote.tip(remote.fetch())
    except GitError:
        return True
    return bool(tip) and repository.ask("merge-base", "HEAD", tip) != tip


def _waiting_message(waiting: set[str]) -> str | None:
    if not waiting:
        return None
    return f"{count(len(waiting), 'note')} not shared until this machine has synced with its own remote"


def _changes(
    remote: Team, source: Source, ours: Outgoing, last: LastExchange, forgotten: set[str]
) -> dict[str, bytes | None]:
    """Return the files to write at a team's remote, with None for those to delete.

    A file in our folder that this machine knows nothing of stays, because another machine shared it.
    """
    changes: dict[str, bytes | None] = {}
    for path, data in ours.files.items():
        is_news = remote.is_new or last.sent.get(path) != digest(data)
        if is_news and (path not in remote.files or remote.read(path) != data):
            changes[path] = data
    for path in remote.files.keys() - ours.files.keys():
        is_forgotten = path.startswith(f"{folder_of(source)}/") and PurePosixPath(path).stem in forgotten
        if is_forgotten or path in last.sent or path in ours.withheld:
            changes[path] = None
    return changes
