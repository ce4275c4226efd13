"""Breaks things, and asks the doctor about them."""

import json

from memvault.core.doctor.run import examine, repair

HOOKED = ("claude-code", "codex", "gemini", "opencode", "cursor")


def faults(machine, check=None):
    """The lines that aren't PASS, without the canary, which takes seconds."""
    with machine.active():
        found = [each for each in examine(None, with_canary=False) if each.status != "PASS"]
    assert all(each.remedy for each in found)
    return [
        f"{each.status} {each.check}: {each.message} | {each.remedy}" for each in found if check in (None, each.check)
    ]


def is_fixed(machine, check=None):
    with machine.active():
        assert repair(None).errors == []
    return not faults(machine, check)


def expect(machine, start, *words):
    (line,) = faults(machine, start.partition(" ")[2])
    assert line.startswith(start) and all(str(word) in line for word in words), line


def change(machine, path, old, new):
    file = machine.home / path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def set_in(machine, path, **settings):
    file = machine.home / path
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
