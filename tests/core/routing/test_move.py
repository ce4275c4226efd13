"""Moving a project, and several vaults on two machines."""

import itertools
import socket
import time

import pytest

from support.killing import killed_at, restorable
from support.machine import all_objects, bare_repository, wait_until
from support.plain_git import sync
from support.vaults import BLOG, SHOP, add_work, anywhere_in, checkout, run_in, session_in, vault_of


@pytest.fixture
def work_remote(tmp_path):
    return bare_repository(tmp_path / "work.git")


def fill(machine):
    """Give the default vault a work project with notes of every kind, and a personal one. Return the work session."""
    shop = checkout(machine, SHOP)
    session = session_in(machine, shop, "acmeprompt", "acmereply")
    session.subagent().talk("acmesubagent", "Ok").save()
    gone = session_in(machine, shop, "acmeforgotten", "Ok")
    session_in(machine, checkout(machine, BLOG), "blogprompt", "Ok")
    machine.run("scan")
    machine.run("forget", gone.session_id, "--yes")
    entities = "--entity", "Acmeledger:tool", "--entity", "Postgres:tool"
    run_in(shop, machine, "remember", "acmememory", "--pin", *entities)
    run_in(shop, machine, "remember", "acmesummary", "--kind", "summary", "--session", session.session_id)
    machine.run("remember", "blogmemory", "--project", BLOG, "--entity", "Postgres:tool")
    return session


MOVED = ("acmeprompt", "acmesubagent", "acmememory", "acmesummary", "Acmeledger")


def notes_of(vault):
    return {path: data for path, data in vault.files().items() if path.endswith(".md")}


def test_add_lists_what_is_held_and_move_takes_all_of_it_once(machine):
    session, work = fill(machine), vault_of(machine)
    assert f"vaults move {SHOP} work    # 1 session, 2 other notes" in add_work(machine).stdout
    assert machine.json("scan")["new"] == 0 and "acme" not in work.text()
    assert f"vaults move {SHOP} work" in machine.run("status").stdout
    before = notes_of(machine)
    moved = machine.json("vaults", "move", "shop", "work")
    assert (moved["sessions"], moved["in_history_of"]) == (1, ["default"])
    assert all(word in work.text() and word not in machine.text() for word in MOVED) and "blog" not in work.text()
    assert all(before[path] == data for path, data in notes_of(work).items())
    assert "Postgres" in machine.run("graph").stdout and "Postgres" in machine.run("graph", "--vault", "work").stdout
    assert any(path.startswith("forgotten/") for path in work.files())
    for bookmarks in machine.state.glob("vaults/*/bookmarks.sqlite"):
        bookmarks.unlink()
    session.talk("acmelater", "Ok").save()
    assert machine.json("scan")["new"] == 0 and "acmeforgotten" not in work.text()
    turns = machine.json("show", session.session_id, "--vault", "work")["turns"]
    assert [turn["text"] for turn in turns] == ["acmeprompt", "acmereply", "acmelater", "Ok"]


def test_a_session_that_goes_on_before_the_move_keeps_every_edit(machine):
    session, work = fill(machine), vault_of(machine)
    path = machine.json("show", session.session_id)["path"]
    machine.write(path, (machine.vault / path).read_text().replace("acmereply", "Deleted by hand"))
    add_work(machine)
    session.talk("acmelater", "Ok").save()
    machine.run("scan")
    assert "acmelater" in work.text() and not anywhere_in(machine, "acmelater")
    machine.edit(path, "\nkind: ", "\nrating: 5\nkind: ")
    machine.run("vaults", "move", "shop", "work")
    text = (work.vault / path).read_text()
    assert "rating: 5" in text and text.count("\nacmelater") == 1 and "\nacmereply" not in text
    assert not any("conflict" in path for path in work.files())


def test_a_project_that_no_pattern_claims_can_be_moved_and_moved_back(machine):
    fill(machine)
    machine.run("vaults", "add", "work")
    before, work = notes_of(machine), vault_of(machine)
    machine.run("vaults", "move", "shop", "work", "--purge")
    assert not anywhere_in(machine, "acme")
    session_in(machine, checkout(machine, SHOP), "acmenew", "Ok")
    machine.run("scan")
    assert "acmenew" in work.text()
    machine.run("vaults", "move", "shop", "default", "--purge")
    machine.run("purge", "--yes", input="blogprompt")
    machine.run("scan")
    assert not anywhere_in(work, "acme") and not machine.git("status", "--short")
    kept = {path: data for path, data in before.items() if b"blogprompt" not in data}
    assert kept.items() <= notes_of(machine).items() and machine.hits("acmenew") and machine.hits("acmememory")


def test_a_move_that_is_killed_at_any_step_ends_the_same(machine):
    fill(machine)
    add_work(machine)
    work = vault_of(machine)

    def move():
        machine.run("vaults", "move", "shop", "work", "--purge")

    with restorable(machine.home) as restore:
        move()
        expected = notes_of(machine), notes_of(work)
        for step in itertools.count(0, 5):
            restore()
            if not killed_at(step, machine, move):
                break
            move()
            assert machine.json("scan")["new"] == 0
            assert (notes_of(machine), notes_of(work)) == expected, step
            assert not anywhere_in(machine, "acmeprompt") and machine.hits("acmeprompt", "--vault", "work"), step
    assert step > 20


def test_history_is_cleaned_on_every_machine_and_unpushed_edits_survive(pair, remote, work_remote):
    laptop, desktop = pair
    session = fill(laptop)
    laptop.run("sync")
    desktop.run("sync")
    (memory,) = (note for note in desktop.notes() if note["title"] == "acmememory")
    desktop.write(memory["path"], (desktop.vault / memory["path"]).read_text() + "acmeedit\n")
    desktop.run("remember", "blogoffline", "--project", BLOG)
    add_work(laptop, "--remote", work_remote)
    laptop.run("vaults", "move", "shop", "work", "--purge")
    desktop.run("sync")
    laptop.run("sync")
    for word in (*MOVED, "acmeforgotten", "acmeedit", "acme/shop", "acme-shop"):
        assert not anywhere_in(laptop, word) and not anywhere_in(desktop, word), word
    assert "acmeprompt" not in laptop.git("-C", remote, "log", "--all", "-p") and "blogoffline" in laptop.text()
    assert laptop.files() == desktop.files()
    session.copy_to(desktop)
    desktop.run("vaults", "add", "work", "--remote", work_remote)
    assert desktop.json("scan")["new"] == 0
    laptop.run("sync")
    assert "acmeedit" in (vault_of(laptop).vault / memory["path"]).read_text()


@pytest.mark.parametrize("knows_routes", [True, False])
def test_changes_that_are_pushed_to_moved_notes_follow_them(pair, remote, knows_routes):
    laptop, desktop = pair
    session = fill(desktop)
    sync(desktop, laptop)
    away = remote.rename(remote.with_name("away"))
    add_work(laptop)
    laptop.run("vaults", "move", "shop", "work", "--keep-history")
    away.rename(remote)
    (memory,) = (note for note in desktop.notes() if note["title"] == "acmememory")
    for text in ("acmedraft", "acmeedit"):
        desktop.run("edit", memory["id"], text)
    session.talk("acmelater", "Ok").save()
    desktop.run("scan")
    if knows_routes:  # and pushes before the move does
        desktop.run("sync")
    else:  # an earlier release merges the move, lets its markers win, and pushes
        laptop.run("sync")
        desktop.git("pull", "--no-rebase", "--no-commit", check=False)
        desktop.git("rm", "--force", "--", *desktop.git("diff", "--name-only", "--diff-filter=U").splitlines())
        desktop.git("commit", "--no-edit")
        desktop.git("push")
    sync(laptop, laptop)
    work = vault_of(laptop)
    assert laptop.json("show", memory["id"], "--vault", "work")["text"] == "acmeedit"
    turns = laptop.json("show", session.session_id, "--vault", "work")["turns"]
    assert [turn["text"] for turn in turns] == ["acmeprompt", "acmereply", "acmelater", "Ok"]
    assert "acmeedit" not in laptop.text() and "acmelater" not in laptop.text()
    assert not [path for path in work.files() if "(conflict" in path]
    session.copy_to(laptop)
    assert laptop.json("scan")["updated"] == 0


@pytest.mark.parametrize("is_plain_pull", [False, True])
def test_a_machine_that_had_not_pulled_the_route_pushes_nothing_of_it(pair, remote, work_remote, is_plain_pull):
    laptop, desktop = pair
    add_work(laptop, "--remote", work_remote)
    shop = checkout(desktop, SHOP)
    session_in(desktop, shop, "acmeprompt", "Ok")
    session_in(desktop, desktop.home / "job" / "plans", "acmefolder", "Ok")
    session_in(desktop, checkout(desktop, BLOG), "blogprompt", "Ok")
    desktop.run("scan")
    run_in(shop, desktop, "remember", "acmememory", "--entity", "Acmeledger:tool")
    run_in(desktop.home, desktop, "remember", "acmeplan", "--project", "plans")
    if is_plain_pull:
        desktop.git("pull", "--no-rebase", "--no-edit")
    assert "Took back" in desktop.run("sync").stderr
    session_in(desktop, shop, "acmelater", "Ok")
    desktop.run("scan")
    desktop.run("sync")
    words = "acmeprompt", "acmefolder", "acmememory", "Acmeledger", "acmeplan", "acmelater"
    assert not any(word in all_objects(remote) or word in desktop.text() for word in (*words, "acme/shop", "plans-"))
    assert "blogprompt" in all_objects(remote) and str(work_remote) not in all_objects(remote)
    assert "memvault vaults add work --remote URL" in desktop.run("status").stdout
    desktop.run("vaults", "add", "work", "--remote", work_remote)
    assert desktop.json("scan")["new"] == 1
    desktop.run("sync")
    assert all(word in all_objects(work_remote) for word in words)
    assert not [path for path in (desktop.state / "waiting").rglob("*") if path.is_file()]


def test_joining_with_local_notes_takes_back_those_of_a_route(machine, new_machine, remote):
    machine.run("init", "--remote", remote)
    add_work(machine)
    late = new_machine("late")
    late.run("init")
    fill(late)
    late.run("init", "--remote", remote)
    assert "blogprompt" in all_objects(remote)
    assert not any(word in all_objects(remote) for word in (*MOVED, "acmeforgotten"))
    late.run("vaults", "add", "work")
    assert late.json("scan")["new"] == 0 and all(word in vault_of(late).text() for word in MOVED)


def test_a_moved_session_waits_for_its_vault_instead_of_being_captured_again(pair, work_remote):
    laptop, desktop = pair
    session = session_in(desktop, checkout(desktop, SHOP), "acmeprompt", "Ok")
    desktop.run("scan")
    desktop.run("sync")
    for machine in pair:
        add_work(machine, "--remote", work_remote)
    laptop.run("vaults", "move", "shop", "work")
    desktop.run("sync", "--vault", "default")
    session.talk("acmelater", "Ok").save()
    assert "waits for that vault to sync" in desktop.run("scan").stderr
    desktop.run("sync")
    assert not desktop.run("scan").stderr
    assert len(desktop.json("show", session.session_id, "--vault", "work")["turns"]) == 4


def test_each_vault_can_have_an_encrypted_remote_with_its_own_key(new_machine, remote, work_remote):
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    laptop.run("init", "--remote", remote, "--encrypt")
    fill(laptop)
    shown = add_work(laptop, "--remote", work_remote, "--encrypt").stdout
    own, work = (laptop.run("key", "--vault", name).stdout.strip() for name in ("default", "work"))
    assert work in shown and own != work
    desktop.run("init", "--remote", remote, MEMVAULT_KEY=own)
    laptop.run("vaults", "move", "shop", "work", "--purge")
    desktop.run("vaults", "add", "work", "--remote", work_remote, "--encrypt", MEMVAULT_KEY=work)
    desktop.run("sync")
    assert "acmeprompt" in vault_of(desktop).text() and not anywhere_in(desktop, "acmeprompt")
    assert "acme" not in all_objects(remote) + all_objects(work_remote)


def test_a_silent_remote_delays_no_other_vault(machine, remote):
    machine.run("init", "--remote", remote)
    machine.run("config", "set", "backend", "off")
    add_work(machine)
    blog = checkout(machine, BLOG)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"git://127.0.0.1:{silent.getsockname()[1]}/work.git"
        vault_of(machine).git("remote", "add", "origin", address)
        machine.run("config", "set", "sync_timeout", "100")
        began = time.monotonic()
        for word in ("firstword", "secondword"):
            session_in(machine, blog, word, "Ok")
            machine.spawn("hook", "session-end").communicate()
            wait_until(lambda word=word: word in all_objects(remote))
        session_in(machine, checkout(machine, SHOP), "acmeprompt", "Ok")
        machine.spawn("hook", "session-end").communicate()
        wait_until(lambda: "acmeprompt" in vault_of(machine).text())
        assert time.monotonic() - began < 100
    machine.stop_retries()
    default, work = machine.json("status")["vaults"]
    assert not default["errors"] and default["last_sync"] and "sync" in work["errors"]
    result = machine.run("sync", code=1)
    assert "default: In sync" in result.stdout and "the vault work:" in result.stderr
    report = machine.run("doctor", code=1).stdout.splitlines()
    assert [line[:4] for line in report if line.split()[1] == "remote"] == ["PASS", "FAIL"]
