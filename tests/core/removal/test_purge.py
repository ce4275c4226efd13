import shutil

import pytest

from memvault.vault.git.remote import Remote
from support.encrypted import both_transports, readable
from support.machine import git

SECRET = "Zq7marmalade4Sandwich9vortex"


def sync(*machines):
    for machine in machines:
        machine.run("sync")


def history(repository):
    return git(readable(repository), "log", "--all", "-p", "-m", "--text").lower()


@pytest.fixture
def leaked(pair):
    """Both machines and the remote have a secret that no rule knows."""
    laptop, desktop = pair
    laptop.write("before.md", "An earlier note\n")
    sync(laptop)
    laptop.leak = laptop.capture(f"{SECRET} opens the door", f"I'll use {SECRET}. The rest stays.")
    sync(laptop, desktop)
    return pair


@both_transports
def test_purge_shows_its_plan_and_changes_nothing_unasked(leaked, remote):
    laptop, _ = leaked
    before = laptop.files(), git(remote, "rev-parse", "HEAD")
    said = laptop.run("purge", input=SECRET, code=1).stderr
    assert "1 file (1 renamed) and rewrites 1 commit" in said and str(remote) in said and "--yes" in said
    assert SECRET.lower() not in said.lower()
    assert (laptop.files(), git(remote, "rev-parse", "HEAD")) == before


@pytest.mark.parametrize("text", ["", "\n\n", "a1!", "assistant"])
def test_text_that_cannot_be_purged_safely_is_refused(machine, text):
    assert len(machine.run("purge", "--yes", input=text, code=2).stderr.splitlines()) == 2


def test_purge_reaches_notes_names_messages_state_and_all_history(leaked, remote):
    laptop, _ = leaked
    laptop.write(f"keys/{SECRET}.md", f"---\ntitle: {SECRET}\n---\nUTF-16 {SECRET.upper()}\n".encode("utf-16"))
    laptop.write("deleted.md", f"It was {SECRET}\n")
    laptop.git("add", ".")
    laptop.git("commit", "--quiet", "-m", f"Add {SECRET}")
    laptop.git("tag", "-a", "backup", "-m", "A tag")
    laptop.git("push", "--quiet", "origin", "HEAD:refs/heads/side", "backup")
    (laptop.vault / "deleted.md").unlink()
    laptop.write(".trash/old.md", SECRET)
    sync(laptop)
    laptop.edit("before.md", "earlier", "stashed")
    laptop.git("stash", "--quiet")
    commits = int(laptop.git("rev-list", "--count", "HEAD"))

    said = laptop.run("purge", "--yes", input=f"{SECRET}\n").stdout
    assert "rotate" in said and "hosting service may keep copies" in said
    assert laptop.holds(SECRET) == laptop.holds("marmalad") == []
    assert "marmalade" not in history(remote) + laptop.text().replace("\0", "").lower()
    assert laptop.turns(laptop.leak)[1] == ("assistant", "I'll use [REDACTED:purged]. The rest stays.")
    assert int(laptop.git("rev-list", "--count", "HEAD")) == commits + 1
    assert "stashed" in laptop.git("stash", "show", "-p")
    assert laptop.git("status", "--porcelain") == "" and laptop.json("status")["unreadable_notes"] == {}
    assert laptop.hits("opens the door")


def test_an_annotated_tag_keeps_its_message_without_the_text(leaked, remote):
    laptop, desktop = leaked
    first = laptop.git("rev-list", "--max-parents=0", "HEAD").split()[0]
    laptop.git("tag", "-a", "early", "-m", f"Before rotating {SECRET}", first)
    laptop.git("tag", "-a", "late", "-m", "The spring backup")
    laptop.git("push", "--quiet", "--tags")
    desktop.git("fetch", "--quiet", "--tags")
    laptop.run("purge", "--yes", input=SECRET)
    sync(desktop)
    tags = "for-each-ref", "--format=%(objectname) %(subject)", "refs/tags"
    assert laptop.git(*tags) == desktop.git(*tags) == git(remote, *tags)
    assert "Before rotating [REDACTED:purged]" in laptop.git(*tags) and "The spring backup" in laptop.git(*tags)
    assert laptop.holds(SECRET) == desktop.holds(SECRET) == [] and SECRET.lower() not in history(remote)


def test_text_that_was_cut_short_in_a_title_name_or_link_goes_too(machine):
    secret = "orchid" + "7x" * 8 + "tulip" + "9y" * 30
    parent = machine.transcript().talk(f"Use {secret}", "Fine").save()
    parent.subagent().talk("An errand for the agent", "Done").save()
    machine.run("scan")
    machine.run("purge", "--yes", input=secret)
    assert machine.holds("orchid") == machine.holds("tulip") == []
    assert f'parent: "[[{machine.file_of(parent).stem}|' in machine.text()


def test_several_texts_with_punctuation_and_line_breaks(machine):
    machine.write("a.md", "Log in with !Hunter2&more!! now.\nMy neighbour Agnes\nO'Riordan said so. Hunter2 stays.\n")
    machine.run("purge", "--yes", input="!Hunter2&more!!\nAgnes O'Riordan\n")
    assert (
        machine.files()["a.md"]
        == b"Log in with [REDACTED:purged] now.\nMy neighbour [REDACTED:purged] said so. Hunter2 stays.\n"
    )


def test_a_short_text_is_not_matched_with_other_spacing_and_a_long_one_is_when_escaped(machine):
    machine.write("a.md", 'Summer2024! In summer 2024, on 2026-03-01, PIN 202603. {"v": "wombat lantern\\norchard"}')
    machine.run("purge", "--yes", input="Summer2024!\n202603\nwombat lantern orchard")
    assert (
        machine.files()["a.md"].replace(b"[REDACTED:purged]", b"_")
        == b'_ In summer 2024, on 2026-03-01, PIN _. {"v": "_"}'
    )


def test_a_second_remote_is_named_and_keeps_no_old_object_alive_here(leaked, tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "backup.git")
    for machine in leaked:
        machine.git("remote", "add", "backup", tmp_path / "backup.git")
        machine.git("push", "--quiet", "backup", "HEAD")
        machine.git("fetch", "--quiet", "backup")
    assert "remote backup is not purged" in leaked[0].run("purge", "--yes", input=SECRET).stderr
    sync(leaked[1])
    assert leaked[0].holds(SECRET) == leaked[1].holds(SECRET) == []


@both_transports
def test_the_other_machine_adopts_it_and_keeps_its_unpushed_notes(leaked, remote):
    laptop, desktop = leaked
    desktop.edit(desktop.file_of(laptop.leak), "The rest stays.", "The rest stays.\n\nA remark by hand")
    desktop.capture(f"Offline, I also said {SECRET}", "Noted offline")
    desktop.write("typing.md", f"Still typing {SECRET}\n")
    laptop.run("purge", "--yes", input=SECRET)
    laptop.write("after.md", "Written after the purge\n")
    sync(laptop)

    assert "purged text" in desktop.run("sync").stderr
    sync(laptop)
    assert desktop.holds(SECRET) == laptop.holds(SECRET) == [] and SECRET.lower() not in history(remote)
    assert laptop.files() == desktop.files()
    assert all(
        words in laptop.text() for words in ("A remark by hand", "Noted offline", "Still typing", "after the purge")
    )
    assert (len(laptop.notes("--kind", "session")), laptop.json("review")["items"]) == (2, [])
    assert desktop.json("sync")["adopted_purge"] is False


@both_transports
def test_a_machine_that_missed_two_purges_catches_up(leaked, remote):
    laptop, desktop = leaked
    desktop.write("mine.md", "Offline all along\n")
    laptop.run("purge", "--yes", input=SECRET)
    laptop.run("purge", "--yes", input="An earlier note")
    sync(desktop, laptop)
    assert desktop.holds(SECRET) == desktop.holds("An earlier note") == []
    assert laptop.files() == desktop.files() and "mine.md" in laptop.files()
    assert git(readable(remote), "log", "--format=%s").count("Capture") == 1


@both_transports
def test_scanning_again_does_not_restore_the_text(leaked):
    laptop, desktop = leaked
    laptop.run("purge", "--yes", input=SECRET)
    sync(desktop)
    shutil.rmtree(laptop.state)
    laptop.leak.user(f"Again: {SECRET}").save()
    desktop.transcript().user(f"A transcript not read until now has {SECRET}").save()
    for machine in leaked:
        machine.run("scan")
        assert machine.holds(SECRET) == []
    desktop.write("pasted.md", SECRET)
    assert "Held back pasted.md" in desktop.run("sync").stderr


@both_transports
def test_the_lease_keeps_a_push_that_another_machine_got_in_first(leaked, remote, monkeypatch):
    laptop, desktop = leaked
    desktop.write("racing.md", f"Pushed in between, with {SECRET}\n")
    desktop.run("scan")
    force_push, results = Remote.force_push, []

    def after_the_other_machine(self, updates):
        if not results:
            assert desktop.spawn("sync").wait() == 0
        results.append(force_push(self, updates))
        return results[-1]

    monkeypatch.setattr(Remote, "force_push", after_the_other_machine)
    laptop.run("purge", "--yes", input=SECRET)
    assert results == [False, True]
    assert "pushed in between" in history(remote) and SECRET.lower() not in history(remote)


@pytest.mark.parametrize("global_hooks", [False, True])
def test_the_guard_stops_plain_git_from_pushing_old_history_back(leaked, remote, global_hooks):
    laptop, desktop = leaked
    if global_hooks:
        (desktop.home / ".gitconfig").write_text(f"[core]\nhooksPath = {desktop.home}\n")
        sync(desktop)
        assert desktop.git("config", "--local", "core.hooksPath") == ".git/hooks"
    laptop.run("purge", "--yes", input=SECRET)
    clean = git(remote, "for-each-ref")
    desktop.git("push", "--force", check=False)
    desktop.git("pull", "--no-rebase", "--no-edit", "-X", "ours")
    desktop.git("push", check=False)
    desktop.git("push", "origin", "HEAD:refs/heads/copy", check=False)
    assert git(remote, "for-each-ref") == clean

    sync(desktop)
    assert desktop.holds(SECRET) == [] and SECRET.lower() not in history(remote)
    desktop.git("commit", "--quiet", "--allow-empty", "-m", "An ordinary push still works")
    desktop.git("push", "--quiet")


@pytest.mark.parametrize("route", ["merged", "forced"])
def test_old_history_that_returns_is_reported_and_can_be_cleaned_again(leaked, remote, route):
    laptop, desktop = leaked
    laptop.run("purge", "--yes", input=SECRET)
    desktop.write("new.md", "Came with the old history\n")
    desktop.run("scan")
    if route == "merged":
        desktop.git("pull", "--no-rebase", "--no-edit", "-X", "ours")
    desktop.git("push", "--no-verify", "--force")
    assert "memvault purge --resume" in laptop.run("sync", code=1).stderr
    assert SECRET not in laptop.text() and "is back" in laptop.run("status").stdout

    laptop.run("purge", "--resume", "--yes")
    sync(desktop, laptop)
    assert laptop.holds(SECRET) == desktop.holds(SECRET) == [] and SECRET.lower() not in history(remote)
    assert "new.md" in laptop.files() and len(list(laptop.vault.glob("sessions/**/*.md"))) == 1


@both_transports
@pytest.mark.parametrize("trouble", ["offline", "protected"])
def test_a_remote_that_cannot_be_rewritten_leaves_this_machine_clean_and_says_so(leaked, remote, trouble):
    laptop, _ = leaked
    away = remote.with_name("away")
    remote.rename(away) if trouble == "offline" else git(remote, "config", "receive.denyNonFastForwards", "true")
    assert "purged on this machine, but not on the remote" in laptop.run("purge", "--yes", input=SECRET, code=1).stderr
    assert laptop.holds(SECRET) == []
    away.rename(remote) if trouble == "offline" else git(remote, "config", "receive.denyNonFastForwards", "false")
    assert "--resume" in laptop.run("sync", code=1).stderr
    laptop.run("purge", "--yes", input=SECRET)
    assert laptop.holds(SECRET) == [] and SECRET.lower() not in history(remote)
    sync(laptop)


def test_a_vault_that_its_owner_made_with_reftable_keeps_no_trace(new_machine):
    """Git before 2.45 ignores the setting."""
    machine = new_machine("laptop")
    git(machine.home, "-c", "init.defaultRefFormat=reftable", "init", "--quiet", machine.vault)
    machine.run("init")
    machine.capture(f"{SECRET} opens the door")
    machine.git("commit", "--quiet", "--allow-empty", "-m", f"About {SECRET}")
    machine.run("purge", "--yes", input=SECRET)
    assert machine.holds(SECRET) == [] and "marmalade" not in machine.git("log", "--walk-reflogs", "--all")
