"""What two machines end up with."""

import pytest

from support.encrypted import both_transports
from support.machine import git
from support.made_up import github_token

NOTE = "---\nid: plan\ntitle: Plan\ntags: [work]\n---\nfirst\nsecond\nthird\n"


def sync(*machines):
    for machine in machines:
        machine.run("sync")


def converge(laptop, desktop):
    sync(laptop, desktop, laptop)
    assert laptop.files() == desktop.files()
    assert "<<<<<<<" not in laptop.text()
    assert laptop.git("status", "--porcelain") == desktop.git("status", "--porcelain") == ""
    return {path: data.decode(errors="replace") for path, data in laptop.files().items()}


@pytest.fixture
def shared(pair):
    pair[0].write("plan.md", NOTE)
    sync(*pair)
    return pair


@pytest.fixture
def clashed(shared):
    for machine, name in zip(shared, ("laptop", "desktop"), strict=True):
        machine.edit("plan.md", "second", f"second, says the {name}")
        machine.write(f"{name}.md", f"Only from the {name}\n")
    converge(*shared)
    return shared


def test_with_no_remote_sync_commits_and_succeeds(machine):
    machine.write("idea.md", "An idea")
    assert machine.json("sync")["committed"] == 1
    assert machine.git("status", "--porcelain") == ""


@both_transports
def test_two_machines_change_one_line_and_all_four_edits_survive(clashed):
    laptop, desktop = clashed
    assert all(
        f"{words} the {name}" in laptop.text() for words in ("says", "Only from") for name in ("laptop", "desktop")
    )
    (item,) = desktop.json("review")["items"]
    assert item["original"] == "plan.md" and item["path"] in laptop.run("status").stdout
    assert len({note["id"] for note in laptop.notes()}) == 4
    shown = laptop.run("review", "show", item["id"][:6]).stdout.splitlines()
    assert [line for line in shown if line[:2] in ("-s", "+s", "-i", "+i")] == [
        "-second, says the desktop",
        "+second, says the laptop",
    ]


@pytest.mark.parametrize(
    "verdict, kept", [("approve", ["laptop"]), ("reject", ["desktop"]), ("dismiss", ["desktop", "laptop"])]
)
def test_review_settles_a_conflict_everywhere_and_keeps_later_edits(clashed, verdict, kept):
    laptop, desktop = clashed
    laptop.edit("plan.md", "third", "third, edited later").rename(laptop.vault / "moved.md")
    laptop.run("review", verdict, "--all")
    files = converge(laptop, desktop)
    assert files["moved.md"] == NOTE.replace("second", f"second, says the {kept[0]}").replace(
        "third", "third, edited later"
    )
    assert [name for name in ("desktop", "laptop") if f"says the {name}" in desktop.text()] == kept
    assert desktop.run("review").stdout == "Nothing to review.\n"


def test_forgetting_a_note_takes_its_conflict_copies(clashed):
    clashed[0].run("forget", "plan", "--yes")
    assert "says the" not in "".join(converge(*clashed).values())


def test_neighbouring_keys_lines_and_tags_merge(shared):
    laptop, desktop = shared
    laptop.write("plan.md", NOTE.replace("Plan", "Better").replace("[work]", "[work, a]").replace("first", "1st"))
    desktop.write("plan.md", NOTE.replace("[work]", "[b]\npinned: true").replace("second", "2nd"))
    merged = converge(laptop, desktop)["plan.md"]
    assert merged == "---\nid: plan\ntitle: Better\ntags:\n  - b\n  - a\npinned: true\n---\n1st\n2nd\nthird\n"


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_outlives_a_deletion_by_hand(shared, order):
    laptop, desktop = shared
    (laptop.vault / "plan.md").unlink()
    desktop.edit("plan.md", "third", "3rd")
    assert "3rd" in converge(*shared[::order])["plan.md"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_rename_and_an_edit_give_one_note(shared, order):
    laptop, desktop = shared
    (laptop.vault / "plan.md").unlink()
    laptop.write("archive/old plan.md", NOTE.replace("first", "1st"))
    desktop.edit("plan.md", "third", "3rd")
    files = converge(*shared[::order])
    assert "plan.md" not in files and files["archive/old plan.md"].endswith("1st\nsecond\n3rd\n")


def test_a_new_note_under_an_old_name_is_not_mixed_with_an_edit_of_the_old_one(shared):
    laptop, desktop = shared
    (laptop.vault / "plan.md").rename(laptop.vault / "archive.md")
    laptop.write("plan.md", "---\nid: other\n---\nA new plan\n")
    desktop.edit("plan.md", "third", "3rd")
    files = converge(laptop, desktop)
    assert (files["plan.md"], files["archive.md"]) == (
        "---\nid: other\n---\nA new plan\n",
        NOTE.replace("third", "3rd"),
    )


def test_two_renames_of_one_note_give_one_note(shared):
    for machine, name in zip(shared, "ab", strict=True):
        (machine.vault / "plan.md").rename(machine.vault / f"{name}.md")
    converge(*shared)
    assert [note["path"] for note in shared[0].notes()] == ["a.md"]


def test_a_session_annotated_elsewhere_while_it_grows(pair):
    laptop, desktop = pair
    transcript = laptop.capture("One", "Two")
    sync(laptop, desktop)
    file = desktop.edit(desktop.file_of(transcript), "\nTwo\n", "\nTwo\n\nMy remark\n")
    file.rename(desktop.vault / "starred.md")
    transcript.talk("Three", "Four").save()
    laptop.run("scan")
    converge(laptop, desktop)
    transcript.user("Five").save()
    laptop.run("scan")
    assert [text for _, text in laptop.turns(transcript)] == ["One", "Two\n\nMy remark", "Three", "Four", "Five"]
    assert [note["path"] for note in laptop.notes()] == ["starred.md"]


@both_transports
def test_deleting_a_sessions_note_forgets_it_even_as_it_grows_elsewhere(pair):
    laptop, desktop = pair
    transcript = laptop.capture("One", "Two")
    sync(laptop, desktop)
    desktop.file_of(transcript).unlink()
    transcript.user("Three").save()
    laptop.run("scan")
    assert not [path for path in converge(laptop, desktop) if path.startswith("sessions")]
    laptop.run("scan")
    assert laptop.notes() == []


def test_a_session_that_comes_back_from_the_trash_is_remembered_again(pair):
    laptop, desktop = pair
    transcript = laptop.capture("One", "Two")
    sync(laptop, desktop)
    file = laptop.file_of(transcript)
    trashed = file.read_text()
    file.unlink()
    assert "put the note back" in laptop.run("sync").stderr
    sync(desktop)
    assert desktop.notes() == []
    laptop.write(file, trashed + "\nA new remark\n")
    sync(laptop)
    transcript.user("Three").save()
    laptop.run("scan")
    converge(laptop, desktop)
    assert [text for _, text in desktop.turns(transcript)] == ["One", "Two\n\nA new remark", "Three"]


def test_what_git_cannot_take_is_named_and_blocks_nothing(pair):
    laptop, desktop = pair
    laptop.write("git~1/a.md", "A name that git refuses")
    git(laptop.vault, "init", "--quiet", "nested")
    laptop.write("nested/b.md", "In another repository")
    laptop.write("fine.md", "Syncs")
    assert set(laptop.json("sync")["held_back"]) == {"git~1/a.md", "nested/"}
    sync(desktop)
    assert "fine.md" in desktop.files() and "holds back a file" in laptop.run("context").stdout


def test_a_large_folder_that_vanishes_stops_sync_even_in_a_larger_vault(machine):
    for number in range(80):
        machine.write(f"{'kept' if number % 3 else 'lost'}/{number}.md", f"Note {number}")
    sync(machine)
    (machine.vault / "lost").rename(machine.home / "lost")
    assert "27 notes vanished" in machine.run("sync", code=1).stderr


def test_files_that_are_not_notes_and_names_that_collide_are_all_kept(pair):
    laptop, desktop = pair
    for machine, name in zip(pair, ("laptop", "desktop"), strict=True):
        machine.write("board.canvas", f'{{"by": "{name}"}}')
        machine.write("Untitled.md", f"---\nid: {name}\n---\nText\n")
    laptop.write("ideas", "a file")
    desktop.write("ideas/one.md", "a note in a folder")
    laptop.write('odd "name"\n\\é.md', "oddly named")
    text = "".join(converge(laptop, desktop).values())
    assert all(
        words in text for words in ('"laptop"', '"desktop"', "id: laptop", "id: desktop", "a file", "a folder", "oddly")
    )
    assert len(laptop.json("review")["items"]) == 2
    assert len([note for note in laptop.notes() if note["id"] in ("laptop", "desktop")]) == 2


def test_a_held_back_file_takes_incoming_changes_and_stays_uncommitted(shared, remote):
    laptop, desktop = shared
    token = github_token()
    laptop.edit("plan.md", "first", f"first {token}")
    desktop.edit("plan.md", "second", "2nd")
    sync(desktop, laptop)
    assert laptop.files()["plan.md"].decode().endswith(f"first {token}\n2nd\nthird\n")
    desktop.edit("plan.md", "first", "a much longer first line than even the one with the token")
    sync(desktop, laptop, desktop)
    assert token in laptop.files()["plan.md"].decode() and "much longer" in laptop.text()
    assert "much longer" in desktop.files()["plan.md"].decode()
    assert laptop.git("status", "--porcelain") == "M plan.md" and "git" not in laptop.holds(token)


def test_a_held_back_file_survives_a_rename_or_deletion_elsewhere(shared):
    laptop, desktop = shared
    token = github_token()
    laptop.edit("plan.md", "first", token)
    (desktop.vault / "plan.md").rename(desktop.vault / "moved.md")
    sync(desktop, laptop)
    assert token in laptop.files()["moved.md"].decode() and "plan.md" not in laptop.files()
    (desktop.vault / "moved.md").unlink()
    sync(desktop, laptop)
    assert token in laptop.files()["moved.md"].decode()


def test_clocks_decide_nothing(shared, monkeypatch):
    laptop, desktop = shared
    for machine, now in ((laptop, 4e9), (desktop, 1e9)):
        machine.edit("plan.md", "first" if machine is laptop else "third", f"written at {now}")
        with monkeypatch.context() as patch:
            patch.setattr("memvault.vault.git.commit_builder.time.time", lambda now=now: now)
            machine.run("scan")
    assert converge(laptop, desktop)["plan.md"].count("written at") == 2


def test_two_machines_that_each_began_their_own_vault(new_machine, remote):
    machines = new_machine("laptop"), new_machine("desktop")
    for machine in machines:
        machine.run("init")
        machine.capture(f"Begun on the {machine.home.name}")
    machines[0].edit("README.md", "Memory vault", "My memory")
    for machine in machines:
        machine.run("init", "--remote", remote)
    assert converge(*machines)["README.md"].startswith("# My memory")
    assert len(machines[1].notes("--kind", "session")) == 2 and machines[1].json("review")["items"] == []


@pytest.mark.parametrize("branch", ["master", "main", "trunk"])
def test_the_remotes_default_branch_is_used_and_plain_git_works(new_machine, tmp_path, branch):
    git(tmp_path, "init", "--quiet", "--bare", f"--initial-branch={branch}", "remote.git")
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    for machine in (laptop, desktop):
        machine.run("init", "--remote", tmp_path / "remote.git")
    laptop.capture("A heron")
    sync(laptop)
    desktop.git("pull", "--quiet")
    assert desktop.git("branch", "--show-current") == branch
    assert desktop.json("index", "--no-vectors")["notes_read"] <= 2 and desktop.hits("heron")


def test_a_remote_made_with_a_readme_and_a_vault_cloned_by_hand(new_machine, remote, tmp_path):
    git(tmp_path, "clone", "--quiet", remote, "web")
    (tmp_path / "web" / "LICENSE").write_text("Mine")
    git(tmp_path / "web", "add", ".")
    git(tmp_path / "web", "commit", "--quiet", "-m", "Initial commit")
    git(tmp_path / "web", "push", "--quiet", "origin", "HEAD")
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    laptop.run("init", "--remote", remote)
    git(desktop.home, "clone", "--quiet", remote, "memory-vault")
    desktop.capture("From a plain clone")
    assert "LICENSE" in converge(desktop, laptop) and laptop.hits("plain clone")


def test_the_users_own_git_settings_do_not_get_in_the_way(new_machine, remote):
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    for name in ("pre-commit", "commit-msg", "pre-push", "reference-transaction"):
        (laptop.home / name).write_text('#!/bin/sh\n[ "$GIT_DIR" = . ]\n')  # fails, but for the remote's side
        (laptop.home / name).chmod(0o755)
    (laptop.home / "ignored").write_text("*.md\n")
    (laptop.home / ".gitconfig").write_text(
        f"[core]\nhooksPath = {laptop.home}\nautocrlf = true\nexcludesFile = {laptop.home}/ignored\n"
        "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[user]\nuseConfigOnly = true\n[pull]\nrebase = true\n"
        "[init]\ndefaultBranch = develop\n[status]\nshowUntrackedFiles = no\n[color]\nui = always\n"
    )
    for machine in (laptop, desktop):
        machine.run("init", "--remote", remote)
    laptop.write("windows.md", "a\r\nb\r\n")
    desktop.write("unix.md", "a\nb\n")
    files = converge(laptop, desktop)
    assert (files["windows.md"], files["unix.md"]) == ("a\r\nb\r\n", "a\nb\n")


def test_a_huge_file_and_obsidians_workspace_stay_here_and_other_notes_sync(pair):
    laptop, desktop = pair
    with (laptop.vault / "video.mov").open("wb") as file:
        file.truncate(51_000_000)
    laptop.write(".obsidian/workspace.json", "{}")
    laptop.write("small.md", "Fits")
    assert "video.mov: it is larger than 50 MB" in laptop.run("sync").stderr
    sync(desktop)
    assert set(laptop.files()) - set(desktop.files()) == {"video.mov", ".obsidian/workspace.json"}


@pytest.mark.parametrize("answer, left", [("--restore", 8), ("--yes", 2)])
@both_transports
def test_when_most_notes_vanish_it_stops_and_asks(pair, answer, left):
    laptop, desktop = pair
    for number in range(8):
        laptop.transcript().user(f"Session {number}").save()
    laptop.run("scan")
    sync(laptop)
    for file in sorted(laptop.vault.glob("sessions/**/*.md"))[:6]:
        file.unlink()
    assert "6 notes vanished" in laptop.run("scan").stderr
    assert "6 notes vanished" in laptop.run("sync", code=1).stderr
    sync(desktop)
    assert len(desktop.notes()) == 8
    laptop.run("sync", answer)
    converge(laptop, desktop)
    assert len(desktop.notes()) == left


def test_moving_every_note_is_not_a_vanishing(pair):
    laptop, desktop = pair
    for number in range(8):
        laptop.write(f"inbox/{number}.md", f"Note {number}")
    sync(laptop)
    (laptop.vault / "inbox").rename(laptop.vault / "archive")
    assert sum(path.startswith("archive/") for path in converge(laptop, desktop)) == 8


def test_a_remote_in_a_newer_format_is_not_merged(pair):
    laptop, desktop = pair
    sync(laptop)
    laptop.write("memvault.yaml", "format: 2\n")
    laptop.git("commit", "--quiet", "-am", "Migrate")
    laptop.git("push", "--quiet")
    before = desktop.files()
    assert "update.sh" in desktop.run("sync", code=1).stderr
    assert desktop.files() == before
