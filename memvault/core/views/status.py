"""Reports what the vault holds, and the health of capture, sync and the indexes."""

from contextlib import closing
from dataclasses import dataclass

from memvault import dates, health
from memvault.core.capture import new_hosts
from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.notes import session_days
from memvault.core.notes.commit import held_back
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes
from memvault.core.review.queue import queue
from memvault.core.sync.run import shown_url
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.hosts import HOSTS
from memvault.policy import Use
from memvault.text import count

_SHOWN = 10


@dataclass(frozen=True)
class Step:
    last_success: str | None
    error: str | None
    error_at: str | None


@dataclass(frozen=True)
class Status:
    vault: str
    notes: dict[str, int]
    projects: dict[str, int]
    hosts: list[str]
    remote: str | None
    encrypted: bool
    push_agreed: bool
    unpushed: int  # commits
    unpushed_notes: list[str]
    uncommitted: int
    passages: int
    unindexed: int
    unembedded: int
    capture: Step
    sync: Step
    index: Step
    vectors: Step
    summaries: Step
    context: Step
    retention: Step
    held_back: dict[str, str]
    conflicts: list[str]
    to_review: int
    skipped_transcripts: dict[str, list[str]]
    unreadable_notes: dict[str, str]
    waiting_hosts: dict[str, int]  # the transcripts of each host that the user has yet to agree to


@retry_on_damaged_index
def status(workspace: Workspace) -> Status:
    notes = list_notes(workspace, Filters(), use=Use.FIND)
    index = workspace.indexes.fulltext()
    in_git = workspace.repository.git_dir.is_dir()
    remote = shown_url(workspace) if in_git else ""
    with closing(Bookmarks.of(workspace)) as bookmarks:
        skipped = bookmarks.problems()
    changed = workspace.repository.status() if in_git else {}
    unpushed, unpushed_notes = workspace.remote.unpushed() if remote else (0, [])
    waiting = queue(workspace)
    return Status(
        vault=str(workspace.root),
        notes=session_days.by_kind(notes),
        projects=dict(session_days.by_project(notes).most_common()),
        hosts=[name for name, host in HOSTS.items() if host.is_wired()],
        remote=remote or None,
        encrypted=bool(remote) and workspace.remote.is_encrypted,
        push_agreed=bool(remote) and workspace.remote.is_agreed,
        unpushed=unpushed,
        unpushed_notes=unpushed_notes,
        uncommitted=len(changed),
        passages=len(index.corpus),
        unindexed=len(index.missing),
        unembedded=0 if workspace.config.backend == "off" else len(workspace.indexes.unembedded(index.corpus)),
        **{name: _step(workspace, name) for name in health.STEPS},
        held_back=held_back(workspace) if in_git else {},
        conflicts=[item.path for item in waiting if item.kind == "conflict"],
        to_review=len(waiting),
        skipped_transcripts=skipped,
        unreadable_notes=workspace.catalog.problems(),
        waiting_hosts=new_hosts.waiting(workspace.home),
    )


def describe(status: Status) -> str:
    """Return the status as a short text, for both people and agents."""
    projects = [f"{name} ({number})" for name, number in status.projects.items()]
    more = f", and {len(projects) - _SHOWN * 2} more" if len(projects) > _SHOWN * 2 else ""
    synced = f"last success {dates.shown(status.sync.last_success)}" if status.remote else "no remote to sync with"
    lines = [
        f"Vault     {status.vault}",
        f"Notes     {', '.join(f'{kind} {number:,}' for kind, number in status.notes.items()) or 'none yet'}",
        f"Projects  {', '.join(projects[: _SHOWN * 2]) or 'none yet'}{more}",
        f"Wired     {', '.join(status.hosts) or 'no agent; run `memvault install`'}",
        f"Remote    {_remote_line(status)}",
        f"Recording last success {dates.shown(status.capture.last_success)}",
        f"Sync      {synced}, {status.uncommitted:,} uncommitted",
        f"Search    {_search_line(status)}",
    ]
    if status.waiting_hosts:
        lines.append("Waiting   " + new_hosts.notice(status.waiting_hosts).replace("\n", "\n          "))
    if status.to_review:
        lines.append(f"Review    {count(status.to_review, 'item')} for a person to settle with `memvault review`")
    for name in health.STEPS:
        step: Step = getattr(status, name)
        if step.error:
            lines.append(f"Error in {name} at {dates.shown(step.error_at)}: {step.error}")
    for label, items in (
        ("Held back from sync", [f"{path}: {reason}" for path, reason in status.held_back.items()]),
        ("Unpushed", status.unpushed_notes),
        ("Conflict copy for `memvault review`", status.conflicts),
        ("Skipped", [f"{path}: {'; '.join(problems[:3])}" for path, problems in status.skipped_transcripts.items()]),
        ("Note", [f"{path}: {problem}" for path, problem in status.unreadable_notes.items()]),
    ):
        lines += [f"{label}: {item}" for item in items[:_SHOWN]]
        if len(items) > _SHOWN:
            lines.append(f"{label}: {len(items) - _SHOWN} more in `memvault status --json`")
    return "\n".join(lines)


def _search_line(status: Status) -> str:
    behind = {"keyword": status.unindexed, "meaning": status.unembedded}
    waiting = " and ".join(f"{number:,} by {way}" for way, number in behind.items() if number)
    state = f"; still to index: {waiting} (`memvault index` does it now)" if waiting else ", all indexed"
    return f"{count(status.passages, 'passage')} of text{state}"


def _remote_line(status: Status) -> str:
    if not status.remote:
        return "none; add one with `memvault init --remote URL`"
    waiting = "" if status.push_agreed else "; nothing is pushed until you agree by running `memvault sync`"
    encrypted = "encrypted, " if status.encrypted else ""
    return f"{status.remote} ({encrypted}{count(status.unpushed, 'commit')} unpushed){waiting}"


def _step(workspace: Workspace, name: str) -> Step:
    entry = workspace.health_of(name)
    if entry.get("vault") not in (str(workspace.root), ""):
        entry = {}
    return Step(entry.get("last_success") or None, entry.get("error"), entry.get("error_at"))
