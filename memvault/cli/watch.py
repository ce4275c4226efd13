import os
import time
from collections.abc import Callable
from contextlib import closing

import click

import memvault
from memvault.cli.options import json_option, open_named, vault_option
from memvault.cli.output import print_json, warn
from memvault.cli.scan import summary, warn_about
from memvault.cli.sync import as_one_report, exit_code, sync_vaults
from memvault.core.capture import new_hosts
from memvault.core.capture.scan import Problem, Scanned, scan_all, transcripts
from memvault.core.capture.watch import Pace, watch
from memvault.core.search import reindex
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace
from memvault.system.paths import add_git_to_path
from memvault.system.signals import catch_stop_signals, restart

_UPDATE_SECONDS = 60  # an update is taken to be over this long after it replaced the package
_SECONDS = click.FloatRange(0.05, 86_400)


@click.command("watch")
@click.option("--once", is_flag=True, help="Record, sync and index once, and end.")
@click.option("--interval", default=2.0, type=_SECONDS, metavar="SECONDS", help="How often to look for changes.")
@click.option("--sync-every", default=300.0, type=_SECONDS, metavar="SECONDS", help="How often to sync.")
@vault_option
@json_option
def command(once: bool, interval: float, sync_every: float, as_json: bool) -> None:
    """Keep recording sessions while they go on, and sync now and then.

    Most people don't need it, because a wired agent has new sessions recorded whenever it starts. `memvault autostart`
    runs it in the background.

    \b
    Example:
      memvault watch --sync-every 600
    """
    workspace = open_named()
    add_git_to_path(str(workspace.home))
    if waiting := new_hosts.waiting(workspace.home):
        warn(new_hosts.notice(waiting))
    if once:
        _once(workspace, as_json)
        return
    reported: set[Problem] = set()
    with catch_stop_signals() as wait_for_signal:
        stop = _StopCondition(wait_for_signal)
        with closing(watch(workspace, Pace(interval, sync_every), stop.wait)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, str):
                    warn(f"Capture failed, and will be tried again: {outcome}")
                else:
                    _report(outcome, reported, as_json)
    if stop.is_outdated and not stop.is_signalled:
        restart()


def _report(scanned: Scanned, reported: set[Problem], as_json: bool) -> None:
    """Print what a scan captured, and warn of each skipped transcript only once."""
    scanned.skipped = [problem for problem in scanned.skipped if problem not in reported]
    reported.update(scanned.skipped)
    warn_about(scanned)
    if not (scanned.new or scanned.updated):
        return
    if as_json:
        print_json(scanned)
    else:
        click.echo(f"{time.strftime('%F %T')} {summary(scanned)}")


def _once(workspace: Workspace, as_json: bool) -> None:
    scanned = scan_all(workspace, transcripts())
    warn_about(scanned)
    if not as_json:
        click.echo(summary(scanned))
    if workspace.vaults().are_several:
        outcomes = sync_vaults(workspace.all(), is_quiet=True)
        if as_json:
            print_json({"scan": scanned, "sync": as_one_report(workspace.name, outcomes)})
        click.get_current_context().exit(exit_code(outcomes))
    try:
        synced = sync(workspace)
    finally:
        reindex.index_keywords(workspace)
    if as_json:
        print_json({"scan": scanned, "sync": synced})


class _StopCondition:
    """Ends the watch at a signal, or when memvault is updated: old and new modules must not meet in one process."""

    def __init__(self, wait_for_signal: Callable[[float], bool]) -> None:
        self.is_signalled = False
        self.is_outdated = False
        self._wait_for_signal = wait_for_signal
        self._installed_at = os.stat(memvault.__file__).st_ctime_ns

    def wait(self, seconds: float) -> bool:
        """Sleep, and return True if it is time to stop."""
        self.is_signalled = self._wait_for_signal(seconds)
        try:
            package = os.stat(memvault.__file__)
        except FileNotFoundError:  # an update is replacing it right now
            return self.is_signalled
        is_replaced = package.st_ctime_ns != self._installed_at
        self.is_outdated = is_replaced and time.time() - package.st_ctime > _UPDATE_SECONDS
        return self.is_signalled or self.is_outdated
