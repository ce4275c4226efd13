"""Secrets pasted by hand, `redact`, `forget`, `exclude`, and staying inside the vault."""

import json
import shutil
import subprocess

import pytest

from support.machine import MEMVAULT, all_objects, git
from support.made_up import github_token


def sync(*machines):
    for machine in machines:
        machine.run("sync")


def titles(machine):
    machine.run("scan")
    return sorted(note["title"] for note in machine.notes())


@pytest.mark.parametrize("name, encoding", [("keys.md", "utf-8"), ("keys.md", "utf-16"), (".env", "utf-8")])
def test_a_secret_pasted_by_hand_holds_back_that_file_alone(pair, remote, name, encoding):
    laptop, _ = pair
    token = github_token()
    pasted = laptop.write(name, f"My walrus key\n{token}\n".encode(encoding)).read_bytes()
    laptop.write("fine.md", "Nothing to hide")
    result = laptop.run("sync")
    assert f"Held back {name}: line 2" in result.stderr and "memvault redact --apply" in result.stderr
    assert name in laptop.json("status")["held_back"]
    assert token not in result.output + all_objects(laptop.vault) + laptop.run("search", "walrus").output
    assert token[4:].lower().encode() not in laptop.state_bytes().lower()
    assert git(remote, "grep", "-l", "Nothing to hide", "HEAD")
    assert (laptop.vault / name).read_bytes() == pasted


def test_new_turns_wait_with_a_session_that_is_held_back(pair):
    laptop, desktop = pair
    transcript = laptop.capture("One", "Two")
    sync(laptop)
    laptop.edit(laptop.file_of(transcript), "\nTwo", f"\nTwo {github_token()}")
    transcript.user("Three").save()
    laptop.run("scan")
    sync(laptop, desktop)
    assert len(desktop.turns(transcript)) == 2
    laptop.run("redact", "--apply")
    sync(laptop, desktop)
    assert [text for _, text in desktop.turns(transcript)] == ["One", "Two [REDACTED:github-token]", "Three"]


def test_redact_reports_without_telling_and_apply_changes_nothing_else(machine):
    first, second = github_token(), github_token()
    text = f"---\r\n# comment\r\ntitle: {first} notes\r\n---\r\nUse {second} here\r\n"
    machine.write(f"{first}.md", text)
    before = machine.files()
    report = machine.run("redact").stdout
    assert "REDACTED.md:3: github-token" in report and "Found 3 secrets" in report and first not in report
    assert machine.files() == before
    machine.run("redact", "--apply")
    assert machine.files()["REDACTED.md"].decode() == text.replace(first, "REDACTED").replace(
        second, "[REDACTED:github-token]"
    )
    assert machine.git("status", "--porcelain") == ""
    assert machine.json("redact")["findings"] == machine.holds(first) == []


def test_a_new_pattern_finds_old_secrets_and_points_to_purge(machine):
    machine.capture("Ticket ACME-77441234 is stuck", "Looking")
    machine.run("config", "set", "redact_patterns", r"ACME-\d+")
    assert "memvault purge" in machine.run("redact", "--apply").stderr
    assert machine.holds("77441234") == ["git"]
    assert len(machine.notes()) == 1


def test_forget_asks_first_and_a_typo_forgets_nothing(machine):
    transcript = machine.capture("Keep me")
    assert "--yes" in machine.run("forget", transcript.session_id, code=1).stderr
    machine.run("forget", transcript.session_id, "nonsense", "--yes", code=1)
    assert len(machine.notes()) == 1


def test_a_forgotten_session_stays_gone_on_both_machines(pair):
    laptop, desktop = pair
    transcript = laptop.transcript().talk("The xylophone merger", "Noted").save()
    transcript.subagent().talk("Study the xylophone firm", "Done").save()
    laptop.capture("Something else")
    sync(laptop, desktop)
    copy = transcript.copy_to(desktop).user("More xylophone news").save()
    desktop.run("scan")
    assert desktop.hits("xylophone")

    note_id = laptop.json("show", transcript.session_id)["id"]
    assert "history still holds" in laptop.run("forget", note_id, "--yes").stdout
    assert laptop.files()[f"forgotten/{note_id}.txt"] == f"{note_id}\n".encode()
    sync(laptop, desktop, laptop)
    for machine, grown in ((laptop, transcript), (desktop, copy)):
        assert machine.holds("xylophon") == ["git"]
        shutil.rmtree(machine.state)
        grown.user("And the xylophone again").save()
        assert titles(machine) == ["Something else"]
    assert laptop.files() == desktop.files()


def test_a_plain_git_pull_of_a_marker_hides_the_machines_own_part_at_once(pair):
    laptop, desktop = pair
    transcript = laptop.capture("The xylophone merger")
    transcript.copy_to(desktop)
    desktop.run("scan")
    laptop.run("forget", transcript.session_id, "--yes")
    sync(laptop)
    desktop.git("pull", "--no-rebase", "--quiet")
    assert desktop.hits("xylophone") == desktop.notes() == []


@pytest.mark.parametrize("head", ["", "---\nid: plan\n---\n"])
def test_forget_wins_over_an_edit(pair, head):
    laptop, desktop = pair
    laptop.write("plan.md", f"{head}The plan\n")
    sync(laptop, desktop)
    desktop.edit("plan.md", "The plan", "The better plan")
    laptop.run("forget", "plan.md", "--yes")
    sync(laptop, desktop, laptop)
    assert laptop.notes() == desktop.notes() == []
    desktop.write("plan.md", "An unrelated new plan\n")
    sync(desktop, laptop)
    assert [note["path"] for note in laptop.notes()] == ["plan.md"]


def test_forget_never_takes_another_note_that_has_the_same_id(machine):
    for day in ("mon", "tue"):
        machine.write(f"daily/{day}.md", f"---\nid: daily\n---\nOn {day}\n")
    machine.run("forget", "daily/mon.md", "--yes")
    assert [note["path"] for note in machine.notes()] == ["daily/tue.md"]
    machine.run("forget", "daily/tue.md", "--yes")
    machine.write("daily/wed.md", "---\nid: daily\n---\nOn wed\n")
    assert "daily/wed.md: it belongs to a note that was forgotten" in machine.run("sync").stderr
    assert "On wed" in machine.text()

    transcript = machine.capture("A session")
    machine.write("essay.md", machine.file_of(transcript).read_text() + "My essay")
    assert "essay.md" in machine.run("forget", transcript.session_id, "--yes", code=1).stderr


def test_exclude_takes_the_start_of_a_session_id_and_refuses_a_typo(machine):
    transcript = machine.transcript().user("Off the record").save()
    assert "no folder here" in machine.run("exclude", "clientwork", code=1).stderr
    machine.run("exclude", transcript.session_id[:8])
    assert titles(machine) == []


def test_forget_names_a_fork_that_keeps_copies(machine):
    origin = machine.capture("Shared start", "Yes")
    fork = machine.transcript()
    fork.records = [record | {"sessionId": fork.session_id} for record in origin.records]
    fork.user("Another way").save()
    machine.run("scan")
    assert machine.json("show", fork.session_id)["id"] in machine.run("forget", origin.session_id, "--yes").stderr


def test_exclude_covers_subfolders_worktrees_symlinks_and_subagents(machine):
    client = machine.home / "client"
    git(machine.home, "init", "--quiet", "client")
    git(client, "commit", "--quiet", "--allow-empty", "-m", "Start")
    git(client, "worktree", "add", "--quiet", "../elsewhere")
    (machine.home / "link").symlink_to(client)
    machine.run("exclude", client)
    for folder in (client, client / "src", machine.home / "elsewhere", machine.home / "link"):
        transcript = machine.transcript(cwd=folder).user("Confidential").save()
    child = transcript.subagent()
    child.common["cwd"] = "/tmp"
    child.talk("Confidential errand", "Done").save()
    machine.transcript(cwd=f"{client}-two").user("Another folder").save()
    machine.run("scan", transcript.path, child.path, "--project", "other")
    assert titles(machine) == ["Another folder"]
    machine.run("exclude", client, "--undo")
    assert len(titles(machine)) == 6


def test_a_session_that_wanders_into_an_excluded_folder_leaves_that_part_out(machine):
    machine.run("exclude", "/srv/client")
    transcript = machine.transcript().user("Begin").tool("Read", "Confidential", file_path="/srv/client/a.txt")
    transcript.assistant("Confidential", cwd="/srv/client/src").assistant("Back again").save()
    machine.run("scan")
    assert machine.turns(transcript) == [("user", "Begin"), ("assistant", "Back again")]


def test_an_excluded_folder_is_not_reached_by_cd_a_relative_path_or_a_pattern(machine):
    machine.run("exclude", machine.home / "client")
    inside = {"cwd": str(machine.home / "client"), "gitBranch": "confidential-deal"}
    transcript = machine.transcript(cwd=machine.home / "shop").user("Begin")
    for path in ("../client/a.txt", "~/client/a.txt"):
        transcript.tool("Read", "Confidential", file_path=path)
    transcript.tool("Glob", "Confidential", pattern=f"{machine.home}/client/**/*.txt").tool("Glob", "Kept", pattern="*")
    transcript.call("cd", "Bash", command="cd ../client && cat a.txt").result("cd", "Confidential", **inside).save()
    machine.run("scan")
    assert (
        "confidential" not in machine.text().lower() and "Kept" in machine.text() and "branch: main" in machine.text()
    )


def test_only_projects_knows_a_project_by_its_new_name(machine):
    machine.capture("Before")
    machine.run("projects", "rename", "shop", "store")
    machine.run("config", "set", "only_projects", "store")
    machine.capture("After")
    assert sorted(titles(machine)) == ["After", "Before"]


def test_an_excluded_folder_is_matched_in_either_encoding_of_its_accents(machine):
    machine.run("exclude", "/srv/caf\u00e9")
    machine.transcript(cwd="/srv/cafe\u0301/src").user("Confidential").save()
    assert titles(machine) == []


def test_excluding_says_what_is_already_captured(machine):
    machine.capture("Too late", cwd="/srv/client")
    assert f"memvault forget {machine.notes()[0]['id']}" in machine.run("exclude", "/srv/client").stderr


def test_an_excluded_session_is_excluded_on_every_machine(pair):
    laptop, desktop = pair
    transcript = laptop.transcript().user("Off the record").save()
    laptop.run("exclude", transcript.session_id)
    sync(laptop, desktop)
    transcript.copy_to(desktop)
    assert titles(laptop) == titles(desktop) == []
    laptop.run("exclude", transcript.session_id, "--undo")
    assert titles(laptop) == ["Off the record"]


def test_a_setting_records_only_listed_projects(machine):
    machine.run("config", "set", "only_projects", "blog")
    for name in ("shop", "blog"):
        machine.transcript(cwd=f"/home/dev/{name}").user(f"About the {name}").save()
    assert titles(machine) == ["About the blog"]
    machine.run("config", "set", "only_projects")
    assert len(titles(machine)) == 2


def test_capture_off_excludes_the_session_whose_hook_sees_it_and_no_other(machine):
    hidden = machine.transcript().user("Off the record")
    machine.transcript().user("On the record").save()
    payload = json.dumps({"session_id": hidden.session_id, "transcript_path": str(hidden.path)})
    environment = machine.env | {"MEMVAULT_CAPTURE": "off"}
    subprocess.run([*MEMVAULT, "hook", "session-start"], input=payload, text=True, env=environment, check=True)
    hidden.save().subagent().talk("An errand", "Done").save()
    machine.wait_for_worker()
    assert titles(machine) == ["On the record"]


def test_nothing_outside_the_vault_is_read_indexed_committed_or_written(pair):
    laptop, desktop = pair
    outside = laptop.home / "outside"
    outside.mkdir()
    (outside / "diary.md").write_text("A walrus diary")
    (laptop.vault / "link.md").symlink_to(outside / "diary.md")
    (laptop.vault / "folder").symlink_to(outside)
    for ref in ("../outside/diary.md", "link.md", "folder/diary.md", outside / "diary.md", ".git/config"):
        assert "outside the vault" in laptop.run("show", ref, code=2).stderr
    desktop.write("folder/diary.md", "Overwritten")
    sync(desktop, laptop, desktop)
    assert laptop.hits("walrus") == [] and "walrus" not in all_objects(laptop.vault)
    assert (outside / "diary.md").read_text() == "A walrus diary"
    assert desktop.files()["folder/diary.md"] == b"Overwritten"
