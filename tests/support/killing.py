"""Runs memvault in a forked process that is killed just before, or just after, its n-th step that changes something."""

import os
import shutil
import signal
from contextlib import contextmanager

from memvault.vault.git.encrypted.mirror import Mirror
from memvault.vault.git.remote import Remote
from memvault.vault.git.repository import Repository

_CHANGING = {"fast-import", "update-ref", "reset", "config", "branch", "repack", "prune"}
_CHANGING |= {"unpack-objects", "index-pack"}


def _lock_of(_, command, *arguments):
    if command == "update-ref":
        return next((f"{word}.lock" for word in arguments if word.startswith("refs/remotes/")), "HEAD.lock")
    return "index.lock" if command == "reset" else None


def killed_at(step, machine, action):
    """Says whether the kill came; if not, `action` has fewer steps."""
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    status = 1
    try:
        remaining = [step]

        def tick(lock=None):
            remaining[0] -= 1
            if remaining[0] < 0:
                if lock:  # what git leaves when it dies too
                    lock.parent.mkdir(parents=True, exist_ok=True)
                    lock.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        def before(original, is_step, lock=lambda *_: None):
            def wrapped(*arguments, **options):
                if is_step(*arguments):
                    tick(lock(*arguments))
                return original(*arguments, **options)

            return wrapped

        def lock_of(repository, *arguments):
            vault = repository.root if (repository.root / "memvault.yaml").exists() else machine.vault
            return (name := _lock_of(repository, *arguments)) and vault / ".git" / name

        def in_vault(*paths):
            return str(paths[-1]).startswith((str(machine.vault), str(machine.state / "keys")))

        os.replace, os.unlink = before(os.replace, in_vault), before(os.unlink, in_vault)
        Repository.run = before(Repository.run, lambda _, name, *__: name in _CHANGING, lock_of)
        Remote._transfer = before(Remote._transfer, lambda *_: True)
        Mirror._move_to = before(Mirror._move_to, lambda *_: True)  # just after a fetch or a push
        action()
        status = 0
    finally:
        os._exit(status)


@contextmanager
def restorable(folder):
    """Gives a function that puts the folder back as it is now."""
    saved = folder.with_name(folder.name + "-saved")
    shutil.copytree(folder, saved, symlinks=True)

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(saved, folder, symlinks=True)

    yield restore
    shutil.rmtree(saved)
