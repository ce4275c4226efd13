"""Git as a machine's user runs it: with that user's own config, hooks and filters."""

import shutil
import subprocess

from conftest import need


def user_git(machine, *arguments, check=True, folder=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = [shutil.which("git", path=machine.env["PATH"]), *identity, *map(str, arguments)]
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 60}
    done = subprocess.run(command, cwd=folder or machine.vault, env=machine.env, **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def commit_all(machine):
    user_git(machine, "add", "--all")
    user_git(machine, "commit", "--quiet", "--message", "By hand")


def need_program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    need(found, f"{name} isn't installed")
    return found


def sync(*machines):
    for machine in machines:
        machine.run("sync")
