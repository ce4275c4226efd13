import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import memvault
from support.machine import CHECKOUT

PAGE = (CHECKOUT / "docs" / "api.md").read_text()


def python(machine, code):
    done = subprocess.run(
        [sys.executable, "-c", code], env=machine.env, cwd=machine.home, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_example_in_the_docs_runs_on_a_new_machine(new_machine):
    machine = new_machine("new")
    lines = python(machine, re.search(r"```python\n(.*?)```", PAGE, re.S)[1]).splitlines()
    text = "Deploys go out from the release branch"
    assert lines[:2] == [f"decision {text}", text]
    assert any(line.startswith("- [decision ") and line.endswith(text) for line in lines)
    assert machine.git("status", "--porcelain") == ""


def test_every_public_name_exists_and_is_documented():
    for name in set(memvault.__all__) - {"__version__"}:
        assert getattr(memvault, name).__name__ == name
        assert f"`{name}" in PAGE
    with pytest.raises(AttributeError):
        _ = memvault.Workspace


def test_importing_the_package_imports_nothing_else(machine):
    code = "import sys; before = set(sys.modules); import memvault; print(*set(sys.modules) - before)"
    assert python(machine, code).split() == ["memvault"]


def test_it_finds_and_reads_what_the_commands_do(machine):
    session = machine.capture("Why is it slow?", "An index is missing.", "Add it", "Added.", "Thanks", "Welcome.")
    with machine.active(), memvault.open_vault() as vault:
        (hit,) = vault.search("missing index", mode="keyword").hits
        (printed,) = machine.hits("missing index")
        assert (hit.note.id, hit.turn, hit.snippet) == (printed["id"], 2, printed["snippet"])
        content = vault.read(session.session_id, turn=hit.turn)
        assert [(turn.number, turn.role) for turn in content.turns] == [(1, "user"), (2, "assistant"), (3, "user")]
        results = vault.search("missing index")
        assert results.mode == "keyword" and "keyword only" in results.notices[0]
        machine.run("remember", "Orders are archived yearly", "--global")
        assert vault.search("archived").hits[0].note.project == ""


def test_remember_redacts_and_supersedes(machine):
    secret = "ghp_" + "a1B2" * 9
    with machine.active(MEMVAULT_PROJECT="shop"), memvault.open_vault(machine.vault) as vault:
        old = vault.remember(f"The deploy key is {secret}", tags="keys")
        new = vault.remember("Deploys need no key", supersedes=old.id, pinned=True)
        assert (old.project, old.tags) == ("shop", ("keys",))
        assert [hit.note.id for hit in vault.search("deploy").hits] == [new.id]
        assert f"Pinned:\n- [fact {new.id}]" in vault.context().text
    assert machine.holds(secret) == []


def test_errors_are_public_and_name_the_cause(machine):
    with machine.active():
        with pytest.raises(memvault.MemvaultError, match="no vault at"):
            memvault.open_vault(machine.home / "nowhere")
        with memvault.open_vault() as vault:
            with pytest.raises(memvault.NotFound, match="nothing"):
                vault.read("nothing")
            for options in ({"limit": 0}, {"kind": "poem"}, {"since": "whenever"}, {"mode": "psychic"}):
                with pytest.raises(memvault.UsageError):
                    vault.search("x", **options)


def test_threads_share_a_vault(machine):
    with machine.active(), memvault.open_vault() as vault, ThreadPoolExecutor(4) as pool:
        saved = list(pool.map(lambda word: vault.remember(f"Fruit: {word}").id, ["fig", "pear", "plum", "lime"]))
        assert {hit.note.id for hit in vault.search("fruit").hits} == set(saved)


def test_sync_carries_a_memory_to_another_machine(pair):
    laptop, desktop = pair
    with laptop.active(), memvault.open_vault() as vault:
        note = vault.remember("Invoices are in euros", project="")
        assert vault.sync().pushed
    with desktop.active(), memvault.open_vault() as vault:
        assert vault.sync().pulled == 1
        assert vault.search("invoices").hits[0].note == note
