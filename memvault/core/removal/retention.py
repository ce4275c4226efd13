"""Applies `retention_days`, unless that would remove so much at once that a person should decide."""

import contextlib
from datetime import UTC, datetime, timedelta

from memvault import config, dates, local_time
from memvault.core.notes.filters import Filters
from memvault.core.notes.mass_removal import is_mass
from memvault.core.notes.read import list_notes
from memvault.core.removal.forget import forget
from memvault.core.removal.prune import prunable
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.policy import Use
from memvault.text import count

_LONGEST_GAP = timedelta(days=45)  # between two runs; after a longer one the clock may be wrong
_SESSIONS = Filters(kind="session")


def apply_retention(workspace: Workspace) -> bool:
    """Prune the sessions that are past the limit. Return True if any went."""
    days = workspace.config.retention_days
    old = prunable(workspace, _SESSIONS, f"{days}d") if days else []
    if old and (reason := _reason_to_wait(workspace, sum(not note.is_subagent for note in old))):
        remedy = f"If that is right, run `memvault prune --kind session --older-than {days}d --yes`."
        workspace.record_health("retention", f"{reason}, so none was removed. {remedy}")
        return False
    if old:
        forget(workspace, old, for_age=True)
    if days or workspace.health_of("retention").get("error"):
        trust_clock(workspace)
    return bool(old)


def trust_clock(workspace: Workspace) -> None:
    """Record that the clock is right and that retention has run, which clears any waiting decision."""
    write_atomic(workspace.state / "retention-ran", dates.stamp(dates.now()).encode(), is_durable=False)
    workspace.record_health("retention")


def _reason_to_wait(workspace: Workspace, old: int) -> str:
    """Return the reason not to remove so many sessions unasked, or an empty string."""
    total = sum(not note.is_subagent for note in list_notes(workspace, _SESSIONS, use=Use.OPEN))
    if dates.now() - (last := _last_run(workspace)) > _LONGEST_GAP:
        jump = f"the clock has gone from {local_time.day(last)} to {local_time.day(dates.now())}"
        return f"{jump}, which puts {count(old, 'session')} past `retention_days`"
    if is_mass(old, total):
        return f"{old:,} of {count(total, 'session')} are past `retention_days` by this machine's clock"
    return ""


def _last_run(workspace: Workspace) -> datetime:
    """Return when retention last ran or, if it never has, when the settings were last changed."""
    if stored := dates.parse_time(decode(read_if_present(workspace.state / "retention-ran") or b"")):
        return stored
    with contextlib.suppress(OSError):
        return datetime.fromtimestamp(config.path_in(workspace.home).stat().st_mtime, UTC)
    return dates.now()
