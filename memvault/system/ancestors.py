"""Finds the processes above this one. Hooks import this, so it needs only `os` where there is a `/proc`."""

import os

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Iterator

_SHELLS = ("sh", "ash", "bash", "dash", "fish", "ksh", "zsh", "csh", "tcsh", "nu")
_MAX_DEPTH = 50


class Process:
    def __init__(self, pid: int, started: str, parent: int, words: list[str]) -> None:
        self.identity = f"{pid} {started}"  # a pid alone is used again
        self.parent = parent
        self.words = words  # its command line

    @property
    def is_shell(self) -> bool:
        # A login shell's name starts with a hyphen.
        return bool(self.words) and os.path.basename(self.words[0]).lstrip("-") in _SHELLS


def programs_above() -> "Iterator[Process]":
    """Yield this process's ancestors, nearest first, skipping shells. Stop at the first that can't be seen."""
    describe = _from_proc if os.path.exists("/proc/self/stat") else _from_ps
    pid = os.getppid()
    for _ in range(_MAX_DEPTH):
        if pid == 0:
            return
        try:
            process = describe(pid)
        except (OSError, ValueError, IndexError):
            return
        if not process.is_shell:
            yield process
        pid = process.parent


def _from_proc(pid: int) -> Process:
    with open(f"/proc/{pid}/stat", "rb") as file:
        fields = file.read().rpartition(b")")[2].split()  # what follows the name, which may hold spaces
    with open(f"/proc/{pid}/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")
    return Process(pid, started=fields[19].decode(), parent=int(fields[1]), words=words)


def _from_ps(pid: int) -> Process:
    import subprocess

    command = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "lstart=", "-o", "args=", "-p", str(pid)]
    same_for_every_caller = {"LC_ALL": "C", "TZ": "UTC"}
    try:
        done = subprocess.run(command, env=same_for_every_caller, capture_output=True, timeout=1)
    except subprocess.TimeoutExpired as error:
        raise OSError("ps gave no answer") from error
    parent, *fields = os.fsdecode(done.stdout).split()
    return Process(pid, started=" ".join(fields[:5]), parent=int(parent), words=fields[5:])  # a date is five words
