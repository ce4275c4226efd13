"""Checks of each host's hooks and MCP entry, and of the paths that they name."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from memvault.core.doctor.findings import Finding, Fix, failure, from_error, passed, some, warning
from memvault.core.setup import install_hosts
from memvault.errors import MemvaultError
from memvault.files import read_if_present
from memvault.hosts import HOSTS, Launcher, claude_code
from memvault.hosts.edit import Edit, after
from memvault.hosts.settings import SettingsFile
from memvault.hosts.texts import OwnFile
from memvault.system.paths import absolute


def relevant(home: Path) -> list[str]:
    """Return the names of the hosts to check: those that are installed, or are or were wired."""
    expected = install_hosts.expected(home)
    return [name for name, host in HOSTS.items() if host.is_present() or name in expected or _is_named(name)]


def host(home: Path, name: str) -> Iterator[Finding]:
    """Yield findings on one host's settings."""
    install = f"Run `memvault install --host {name}`."
    is_lost = name in install_hosts.expected(home) and HOSTS[name].is_present()
    if not HOSTS[name].is_wired():
        if name == "claude-code" and claude_code.has_our_plugin():
            yield _plugin(home)
            yield from _obstacles(name)
            return
        if not is_lost and not _is_named(name):
            if HOSTS[name].is_present():
                yield warning(name, "it is installed, but not wired", install)
            return
        install = f"{install} If it is unwanted there, run `memvault uninstall --host {name}`."
    found, edits, names = [], [], []
    for file in HOSTS[name].files():
        try:
            text = file.text()
            with file.naming_errors():
                names += [edit.name for edit in file.edits if edit.is_in(text)]
            edits += [(file, edit, text) for edit in file.edits]
        except (MemvaultError, OSError) as error:
            found.append(from_error(name, error))
    others = {folder for _, edit, text in edits for folder in edit.homes(text) if not _is_same(folder, home)}
    # Taking a host away from another installation is the user's decision.
    fix = None if found or others else partial(_rewire, home, name)
    if others:
        remedy = f"Set MEMVAULT_HOME to that folder to check it. For this one: {install[0].lower()}{install[1:]}"
        found.append(warning(name, f"it is wired to the settings in {some(sorted(others))}, not {home}", remedy))
    launcher = None if others else install_hosts.launcher_for(home)
    for file, edit, text in edits:
        if fault := _fault(name, file, edit, text, launcher, install, fix):
            found.append(fault)
    if not any(each.status == "FAIL" for each in found):
        found += _obstacles(name)
    yield from found or [passed(name, ", ".join(dict.fromkeys(names)))]


def _fault(
    name: str, file: SettingsFile, edit: Edit, text: str, launcher: Launcher | None, remedy: str, fix: Fix | None
) -> Finding | None:
    """Return the first thing that is wrong with one of memvault's entries in a settings file, or None."""
    if isinstance(edit, OwnFile) and edit.is_the_users(text):
        return None
    with file.naming_errors():
        if not edit.is_whole(text):
            lack = "incomplete in" if edit.is_in(text) else "missing from"
            report = failure if edit.is_essential else warning
            return report(name, f"{edit.name}: {lack} {file.path}", remedy, fix)
        commands = edit.commands(text)
        if gone := dict.fromkeys(path for words in commands for path in _unusable(words)):
            return failure(name, f"{edit.name}: {file.path} names {some(gone)}, which can't be run", remedy, fix)
        for vault in [path for words in commands for path in after("--vault", words)]:
            if not os.path.isdir(absolute(vault)):
                message = f"{edit.name}: {file.path} names the vault {vault}, which isn't there"
                return failure(name, message, "Correct or remove `--vault` in that entry.")
        if edit.is_switched_off(text):
            return warning(name, f"{edit.name}: turned off in {file.path}", "Turn it on there.")
        # `python` and `python3` in one environment are the same.
        for word in (word for words in commands for word in words):
            if launcher and os.path.dirname(word) == os.path.dirname(launcher.python) and "python" in Path(word).name:
                launcher = replace(launcher, python=word)
        if launcher and edit.add(text, launcher) != text:
            return warning(name, f"{edit.name}: {file.path} differs from what this memvault writes", remedy, fix)
    return None


def _unusable(words: list[str]) -> Iterator[str]:
    """Yield the programs and scripts that a command needs but that are missing."""
    programs = [*words[:1], *after("--memvault-python", words)]
    yield from (program for program in programs if not shutil.which(program))
    for script in (word for word in words if word.endswith(".sh") and os.path.isabs(word)):
        needed = script, os.path.join(os.path.dirname(script), "run.sh")
        yield from [path for path in needed if not os.path.isfile(path)][:1]


def _is_same(folder: str, home: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(home)


def _is_named(name: str) -> bool:
    """Return True if the host is wired, or has a settings file that mentions memvault but can't be parsed."""
    for file in HOSTS[name].files():
        try:
            file.text()
        except MemvaultError:
            if file.names_memvault():
                return True
        except OSError:
            continue
    return HOSTS[name].is_wired()


def _obstacles(name: str) -> list[Finding]:
    return [(failure if each.is_fatal else warning)(name, each.cause, each.remedy) for each in HOSTS[name].obstacles()]


def _plugin(home: Path) -> Finding:
    python = os.fsdecode(read_if_present(home / "python") or b"").strip()
    if python and shutil.which(python):
        return passed("claude-code", "the memvault plugin is on")
    message = f"the plugin finds memvault through {home / 'python'}, which names no program"
    return failure(
        "claude-code", message, "Run `memvault install --refresh`.", partial(install_hosts.record_launcher, home)
    )


def _rewire(home: Path, name: str) -> None:
    (wired,) = install_hosts.wire(home, [name])
    if wired.error:
        raise MemvaultError(wired.error)
