"""Runs every check, and the safe remedies when asked."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from memvault import config
from memvault.core.doctor import (
    capture_checks,
    git_checks,
    host_config,
    other_tools,
    remote_checks,
    round_trip,
    search_checks,
    vault_checks,
)
from memvault.core.doctor.findings import Finding, from_error, passed, warning
from memvault.core.workspace import Workspace
from memvault.errors import explain
from memvault.redact import Redactor
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import state_home

_FOR_ONE_VAULT = re.compile(r"`memvault (?:sync|init|index|redact|purge|summarize)\b")


@dataclass
class Repairs:
    fixed: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def examine(vault: str | None, with_canary: bool = True) -> Iterator[Finding]:
    """Yield every check's findings, redacted. A check that raises becomes a failure, and the others still run."""
    home, redactor = Path(state_home()), Redactor()
    try:
        workspace = Workspace(vault)
    except Exception as error:
        findings: Iterable[Finding] = [from_error("settings", error)]
    else:
        findings, redactor = _of_vaults(workspace, is_alone=bool(vault)), workspace.redactor
    for group in (findings, _of_hosts(home, with_canary)):
        for found in group:
            yield replace(found, message=redactor.redact(found.message), remedy=redactor.redact(found.remedy))


def repair(vault: str | None) -> Repairs:
    """Apply every safe fix. Each runs as soon as its fault is found, so later checks see the result."""
    repairs = Repairs()
    tried: list[tuple[str, str]] = []
    for _ in range(2):  # a capture leaves something to index and to push
        before = len(tried)
        for found in examine(vault, with_canary=False):
            if found.fix and (found.check, found.message) not in tried:
                tried.append((found.check, found.message))
                try:
                    found.fix()
                    repairs.fixed.append(found)
                except Exception as error:
                    repairs.errors.append(f"{found.check}: {Redactor().redact(explain(error))}")
        if len(tried) == before:
            break
    return repairs


def _of_vaults(workspace: Workspace, is_alone: bool) -> Iterator[Finding]:
    """Yield the findings on every vault, each named, unless there is one or the user has chosen one."""
    file = config.path_in(workspace.home)
    yield passed("settings", str(file) if file.exists() else "the defaults")
    routes = list(_guarded("routes", partial(vault_checks.routes, workspace)))
    yield from routes
    for each in workspace.all() if routes and not is_alone else [workspace]:
        for found in _of_vault(each):
            if routes:
                remedy = _FOR_ONE_VAULT.sub(rf"\g<0> --vault {each.name}", found.remedy)
                found = replace(found, message=f"{each.name}: {found.message}", remedy=remedy)
            yield found


def _of_vault(workspace: Workspace) -> Iterator[Finding]:
    with workspace:
        found = list(_guarded("vault", partial(vault_checks.vault, workspace)))
        yield from found
        if any(each.status == "FAIL" for each in found):
            return
        yield from _guarded("indexes", partial(search_checks.indexes, workspace))
        yield from _guarded("model", partial(search_checks.model, workspace))
        found = list(_guarded("git", partial(git_checks.repository, workspace)))
        yield from found
        is_sound = not any(each.status == "FAIL" for each in found)
        # These checks' remedies commit, which would pass on a deletion that may be an accident.
        may_commit = is_sound and not git_checks.missing_notes(workspace)
        checks = {"transcripts": capture_checks.transcripts, "background": capture_checks.background_work}
        if is_sound:
            checks = {"remote": remote_checks.remote, **checks}
        for name, check in checks.items():
            for each in _guarded(name, partial(check, workspace)):
                yield each if may_commit else replace(each, fix=None)
        if workspace.name == DEFAULT:  # one watcher serves all
            yield from _guarded("watcher", partial(capture_checks.watcher, workspace))


def _of_hosts(home: Path, with_canary: bool) -> Iterator[Finding]:
    found = [
        each for name in host_config.relevant(home) for each in _guarded(name, partial(host_config.host, home, name))
    ]
    yield from found or [
        warning("hosts", "no agent is installed or wired", "Install one, then run `memvault install`.")
    ]
    yield from _guarded("other tools", lambda: other_tools.others(Path.cwd()))
    if with_canary:
        yield from _guarded("canary", partial(round_trip.round_trip, home))


def _guarded(name: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """Yield a check's findings, turning an exception into a failure."""
    try:
        yield from check()
    except Exception as error:
        yield from_error(name, error)
