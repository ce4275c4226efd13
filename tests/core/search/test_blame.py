"""Which sessions touched a file, and why."""

from datetime import UTC, datetime

import pytest

from memvault.vault.sessions.commits_made import made_by
from support.machine import git


@pytest.fixture
def shop(machine):
    folder = machine.home / "shop"
    (folder / "src").mkdir(parents=True)
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", "git@example.com:acme/shop.git")
    return folder


def commit(shop, session, subject, *files):
    for name in files:
        with (shop / name).open("a") as file:
            file.write(f"{subject} in {name}\n")
    git(shop, "add", "--all")
    session.tool("Bash", git(shop, "commit", "-m", subject), command=f'git commit -am "{subject}"')
    return git(shop, "rev-parse", "--short", "HEAD")


def edit(session, path, **options):
    return session.tool("Edit", file_path=str(path), old_string="a", new_string="b", **options)


@pytest.mark.parametrize(
    ("command", "output", "made"),
    [
        ("git commit -m x", "[main 1a2b3c4] Fix it\n 1 file changed", ["1a2b3c4 Fix it"]),
        ("git -C app commit", "hook ok\n[main (root-commit) 1a2b3c4] Begin", ["1a2b3c4 Begin"]),
        ("git cherry-pick abc", "\x1b[0m[detached HEAD 1a2b3c4d] Port", ["1a2b3c4d Port"]),
        ("git commit -qm 'New' && git log --oneline", "1a2b3c4 (HEAD -> main) New\n9999999 Old", ["1a2b3c4 New"]),
        ("git commit -q -m New && git push", "To x\n   9999999..1a2b3c4  main -> main", ["1a2b3c4"]),
        ("git commit -m New; git push", "nothing to commit\n   9999999..1a2b3c4  main -> main", []),
        ("git log --oneline", "1a2b3c4 New", []),
        ("cat notes.txt", "[main 1a2b3c4] Fix it", []),
    ],
)
def test_commits_are_read_from_what_git_printed(command, output, made):
    assert made_by(command, output) == made


def test_blame_gives_the_prompt_the_commit_and_the_summary(machine, shop, monkeypatch):
    session = machine.transcript(cwd=shop).talk("Totals are off by a cent when rounding", "Use decimals?", "yes")
    ours = commit(shop, edit(session, shop / "src/cart.py"), "Round with decimals", "src/cart.py")
    commit(shop, edit(session.user("Now tidy up the readme as well"), shop / "README.md"), "Tidy", "README.md")
    session.save()
    edit(machine.transcript(cwd="/srv/blog").user("Another project"), "/srv/blog/src/cart.py").save()
    edit(machine.transcript(cwd=shop).user("A failed edit"), shop / "src/cart.py", is_error=True).save()
    machine.run("scan")
    machine.run("remember", "Moved to decimals.", "--kind", "summary", "--session", session.session_id)
    monkeypatch.chdir(shop / "src")
    answer = machine.json("blame", "cart.py")
    (found,) = answer["sessions"]
    assert (answer["path"], found["session_id"]) == ("src/cart.py", session.session_id)
    assert found["changes"] == [{"turn": 4, "why": "Totals are off by a cent when rounding → yes"}]
    assert found["commits"] == [{"hash": ours, "subject": "Round with decimals"}]
    assert found["summary"] == "Moved to decimals."
    assert machine.json("blame", shop)["sessions"][0]["files"] == ["src/cart.py", "README.md"]
    assert len(machine.hits("totals", "--file", "../src/cart.py", "--kind", "session")) == 1
    monkeypatch.chdir(machine.home)
    (machine.home / "link").symlink_to(shop)
    assert machine.json("blame", "link/src/cart.py") == answer
    assert machine.json("blame", "src/cart.py")["total"] == 2
    assert machine.json("blame", "cart.py", "--project", "shop")["sessions"] == [found]
    assert "No session" in machine.run("blame", "art.py").stdout


def test_blame_follows_renames_rebases_and_changes_made_in_a_shell(machine, shop):
    now = datetime.now(UTC).replace(tzinfo=None).isoformat()
    first = edit(machine.transcript(cwd=shop).user("Write the basket module now"), shop / "src/basket.py")
    commit(shop, first, "Add the basket", "src/basket.py")
    git(shop, "mv", "src/basket.py", "src/cart.py")
    git(shop, "commit", "-m", "Rename")
    second = machine.transcript(cwd=shop, start=now).user("Replace the tabs with sed everywhere")
    commit(shop, second, "Use spaces", "src/cart.py")
    git(shop, "commit", "--amend", "-m", "Use spaces\n\nAnother hash now.")
    first.save(), second.save()
    machine.run("scan")
    found = machine.json("blame", shop / "src/cart.py")["sessions"]
    assert {each["changes"][0]["why"]: each["files"] for each in found} == {
        "Replace the tabs with sed everywhere": [],
        "Write the basket module now": ["src/basket.py"],
    }


def test_commits_add_up_as_a_session_grows_and_hold_no_secret(machine):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    session = machine.transcript().user("Commit").tool("Bash", "[main 1111111] One", command="git commit").save()
    machine.run("scan")
    session.tool("Bash", f"[main 2222222] {'long ' * 15}{key}", command="git commit").save()
    machine.run("scan")
    head = machine.file_of(session).read_text().split("\n---\n")[0]
    assert "1111111 One" in head and "2222222 long" in head and machine.holds(key[4:16]) == []
