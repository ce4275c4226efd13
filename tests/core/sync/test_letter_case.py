"""A vault on a disk that ignores letter case, as a Mac's does."""

import io
import os
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest


@contextmanager
def blind_to_case(vault):
    """For Python alone: git still sees the real disk."""

    def on_disk(path):
        if vault not in path.parents or not os.access(folder := on_disk(path.parent), os.R_OK) or path.name == ".git":
            return path
        return folder / next((name for name in os.listdir(folder) if name.lower() == path.name.lower()), path.name)

    def blind(call):
        def wrapper(path, *rest, **options):
            if isinstance(path, str | bytes | Path):
                whole = Path(vault if options.get("dir_fd") else "", os.fsdecode(path))
                if (found := on_disk(whole)) != whole:
                    path = os.fsencode(found) if isinstance(path, bytes) else found
            return call(path, *rest, **options)

        return wrapper

    calls = {name: blind(getattr(os, name)) for name in ("stat", "lstat", "scandir", "unlink")}
    with mock.patch.multiple(os, **calls), mock.patch.object(io, "open", blind(io.open)):
        yield


RENAMES = pytest.mark.parametrize(("old", "new"), [("Ideas/Plan.md", "Ideas/plan.md"), ("Ideas", "ideas")])


def paths(machine):
    return [note["path"] for note in machine.notes()]


@RENAMES
@pytest.mark.parametrize("added", ["", "A second step\n"])
def test_a_rename_on_another_machine_keeps_the_note(pair, old, new, added):
    linux, mac = pair
    text, path = "---\nid: plan\n---\nThe first step\n", "Ideas/Plan.md".replace(old, new)
    linux.write("Ideas/Plan.md", text)
    linux.run("sync")
    mac.run("sync")
    linux.git("mv", old, new)
    linux.write(path, text + added)
    linux.run("sync")
    with blind_to_case(mac.vault):
        mac.run("sync")
        assert paths(mac) == [path]
    mac.run("sync")
    linux.run("sync")
    assert linux.files() == mac.files() and mac.files()[path].decode() == text + added


@RENAMES
def test_a_note_that_was_renamed_here_is_listed_once(machine, old, new):
    machine.write("Ideas/Plan.md", "The first step\n")
    assert paths(machine) == ["Ideas/Plan.md"]
    (machine.vault / old).rename(machine.vault / new)
    with blind_to_case(machine.vault):
        assert paths(machine) == paths(machine) == ["Ideas/Plan.md".replace(old, new)]
