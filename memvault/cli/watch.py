import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

import memvault
from memvault.cli import scan
from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json, warn
from memvault.core.capture import scan as capture
from memvault.core.capture.watch import Pace, watch
from memvault.core.search import reindex
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace
from memvault.system.paths import add_git_to_path

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS = click.FloatRange(0.05, 86_400)


@click.command("watch")
@click.option("--once", is_flag=True, help="Capture, sync and index once, and end.")
@click.option("--interval", default=2.0, type=_SECONDS, metavar="SECONDS", help="Between looks at the transcripts.")
@click.option("--sync-every", default=300.0, type=_SECONDS, metavar="SECONDS", help="Between syncs.")
@vault_option
@json_option
def command(once: bool, interval: float, sync_every: float, as_json: bool) -> None:
    """Capture transcripts as they change, and sync now and then.

    It is optional, since hooks and the MCP server start sweeps too. `memvault autostart` runs it from login.

    \b
    Example:
      memvault watch --sync-every 600
    """
    workspace = open_workspace()
    add_git_to_path(str(workspace.home))
    if once:
        return _once(workspace, as_json)
    told: set[capture.Problem] = set()
    with (
        _stopping() as stop,
        closing(watch(workspace, Pace(interval, sync_every), stop.wait)) as news,
    ):
        for each in news:
            if isinstance(each, str):
                warn(f"Capture failed, and will be tried again: {each}")
                continue
            each.skipped = [problem for problem in each.skipped if problem not in told]
            told.update(each.skipped)
            scan.warn_about(each)
            if each.new or each.updated:
                print_json(each) if as_json else click.echo(f"{time.strftime('%F %T')} {scan.summary(each)}")
    if stop.is_outdated and not stop.is_signalled:
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    return None


def _once(workspace: Workspace, as_json: bool) -> None:
    scanned = capture.scan(workspace, capture.transcripts())
    scan.warn_about(scanned)
    if not as_json:
        click.echo(scan.summary(scanned))
    try:
        synced = sync(workspace)
    finally:
        reindex.index_keywords(workspace)
    if as_json:
        print_json({"scan": scanned, "sync": synced})


class _Stop:
    """Ends the watch at a signal, or when memvault is updated: old and new modules must not meet in one process."""

    def __init__(self, woken: int) -> None:
        self.is_signalled = self.is_outdated = False
        self._woken = woken
        self._installed = os.stat(memvault.__file__).st_ctime_ns

    def wait(self, seconds: float) -> bool:
        self.is_signalled = bool(select.select([self._woken], [], [], seconds)[0])
        try:
            age = time.time() - (stat := os.stat(memvault.__file__)).st_ctime
        except FileNotFoundError:  # being replaced just now
            return self.is_signalled
        self.is_outdated = stat.st_ctime_ns != self._installed and age > 60  # by then the update is over
        return self.is_signalled or self.is_outdated


@contextmanager
def _stopping() -> Iterator[_Stop]:
    """The first signal lets the session at hand be finished and committed. A second ends the process at once."""
    woken, wake = os.pipe()

    def notice(number: int, frame: object) -> None:
        os.write(wake, b".")
        signal.signal(number, signal.SIG_DFL)

    # What is ignored stays so, as under `nohup`.
    before = {
        number: signal.signal(number, notice) for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield _Stop(woken)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        os.close(woken)
        os.close(wake)
