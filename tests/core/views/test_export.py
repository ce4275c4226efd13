import json
import os

import pytest

from support.foreign import write
from support.made_up import github_token


@pytest.fixture
def other(new_machine):
    other = new_machine("other")
    other.run("init")
    return other


@pytest.fixture
def exported(tmp_path):
    return lambda machine, *options: write(tmp_path / "vault.json", machine.run("export", *options).stdout)


def remember(machine, text, *options, project="shop"):
    return machine.json("remember", text, "--project", project, *options)


def export_of(*notes, files=()):
    return {"format": "memvault-export", "version": 1, "notes": notes, "files": files}


def test_nothing_is_lost_either_way(machine, other, exported):
    transcript = machine.capture("Why is it slow?", "The queue.")
    transcript.subagent().talk("Look around", "Nothing.").save()
    gone = machine.capture("Private", "Yes.")
    machine.run("forget", gone.session_id, "--yes")
    old = remember(machine, "Use Celery", "--pin")
    remember(machine, "Use Postgres", "--supersedes", old["id"])
    machine.write("entities/Postgres.md", "---\nkind: entity\ntype: service\nuses: ['[[Disk]]']\n---\nThe database\n")
    machine.run("handoff", "save", "Next: the index", "--project", "shop")
    machine.edit(old["path"], "kind:", "# my comment\nmine: {a: [1, 01]}\nkind:")
    os.utime(machine.write("Ideas/naïve one.md", "No properties\r\n"), (1.7e9, 1.7e9))
    machine.write("broken.md", "---\ntitle: a: b\n")
    machine.write("wide.md", "Saved by Notepad".encode("utf-16"))
    machine.write("picture.png", bytes(range(256)))
    machine.write("README.md", "My own start page")
    machine.run("sync")
    file = exported(machine)
    text, planned = file.read_text(), other.json("import", file, "--dry-run")
    assert other.notes() == []
    assert other.json("import", file, "--strict") == planned | {"dry_run": False}
    assert other.files() == machine.files()
    assert other.git("status", "--porcelain") == ""
    assert other.run("export", "--format", "json").stdout == text
    assert [(each["source"], each["target"]) for each in json.loads(text)["graph"]["relations"]] == [
        ("Postgres", "Disk")
    ]
    for each in (machine, other):
        report = each.json("import", file, "--strict")
        assert (report["imported"], report["updated"]) == (0, {})
    for each in (transcript, gone):
        each.copy_to(other)
    other.run("scan")
    assert other.files() == machine.files()


def test_one_project_and_no_source(machine, other, exported, tmp_path):
    transcript = machine.capture("Hello", "Hi")
    remember(machine, "Of the blog", project="blog")
    machine.run("sources", "add", write(tmp_path / "notes/outside.md", "Of another folder").parent, "--project", "shop")
    assert "another folder" not in machine.run("export").stdout
    file = exported(machine, "--project", "shop")
    assert "blog" not in file.read_text()
    other.run("import", file, "--project", "store")
    assert [note["project"] for note in other.notes()] == ["store"]
    assert other.turns(transcript) == machine.turns(transcript)
    assert "no one project" in machine.run("export", "--project", "shpo", code=1).stderr


def test_secrets_neither_leave_nor_enter(machine, other, tmp_path):
    token = github_token()
    machine.write("pasted.md", f"Use {token}\n")
    result = machine.run("export")
    assert token not in result.output
    assert "pasted.md holds what looks like a secret" in result.stderr
    file = write(tmp_path / "a.json", export_of({"path": f"{token}.md", "text": f"Use {token}"}))
    assert other.json("import", file)["redacted"] == 1
    assert other.holds(token) == []


def test_an_old_export_undoes_nothing(machine, exported):
    transcript = machine.capture("Hello", "Hi")
    edited, renamed = remember(machine, "Use npm"), remember(machine, "Be brief")
    forgotten, purged = remember(machine, "Wrong"), remember(machine, "Ask quokka-marmalade-77 first")
    file = exported(machine)
    machine.edit(edited["path"], "\nUse npm\n", "\nUse pnpm\n")
    (machine.vault / renamed["path"]).rename(machine.vault / "brief.md")
    machine.run("forget", forgotten["id"], transcript.session_id, "--yes")
    machine.run("purge", "--yes", input="quokka-marmalade-77")
    files, report = machine.files(), machine.json("import", file)
    assert machine.files() == files
    assert [each["reason"] for each in report["skipped"]].count("it was forgotten") == 2
    assert machine.holds("quokka") == []
    assert purged["id"] in [note["id"] for note in machine.notes()]


def test_a_later_export_updates_what_nobody_touched(machine, other, exported):
    transcript, note = machine.capture("Hello", "Hi"), remember(machine, "Use npm")
    other.run("import", exported(machine))
    transcript.talk("More", "Sure").save()
    machine.run("scan")
    for each, tool in ((machine, "yarn"), (other, "pnpm")):
        each.edit(note["path"], "\nUse npm\n", f"\nUse {tool}\n")
    report = other.json("import", exported(machine))
    assert (report["updated"], [each["record"] for each in report["skipped"]]) == ({"session": 1}, [note["path"]])
    transcript.copy_to(other)
    other.run("scan")
    assert other.turns(transcript) == machine.turns(transcript)
    assert other.json("show", note["id"])["text"] == "Use pnpm"


def test_a_session_that_both_captured_or_one_excludes(machine, other, exported):
    both, excluded = machine.capture("Hello", "Hi"), machine.capture("Private", "Yes.")
    both.copy_to(other)
    other.run("scan")
    other.run("exclude", excluded.session_id)
    files = other.files()
    assert [each["reason"] for each in other.json("import", exported(machine))["skipped"]] == ["it is excluded"]
    assert other.files() == files


def test_an_export_can_only_add_notes(machine, tmp_path):
    note = remember(machine, "Keep me")
    (machine.vault / "link").symlink_to(tmp_path)
    paths = ["../out.md", str(tmp_path / "out.md"), "link/out.md", ".git/hooks/pre-push", ".gitattributes", ""]
    paths += [".obsidian/plugins/a/main.js", "memvault.yaml", "purged/1.txt", "README.md/a.md", "memories", "x" * 300]
    paths += ["a\0.md", "fine.md/a.md", "fine.md", f"forgotten/{note['id']}.txt"]
    entries = [*({"path": path, "text": "x"} for path in paths), {"path": "b.md", "base64": "?"}, 3]
    files = machine.files()
    report = machine.json(
        "import", write(tmp_path / "a.json", export_of({"path": "fine.md", "text": "Fine"}, *entries))
    )
    assert len(report["skipped"]) == len(entries)
    assert machine.files() == files | {"fine.md": b"Fine"}
    assert not (tmp_path / "out.md").exists()


def test_a_synthesis_of_what_was_forgotten_here_is_skipped(machine, other, exported):
    note = remember(machine, "Bob is let go")
    other.run("import", exported(machine))
    other.run("forget", note["id"], "--yes")
    machine.write("short.md", f"---\nid: s1\nkind: synthesis\ncovers: [{note['id']}@abcdef]\n---\nBob is let go\n")
    other.run("import", exported(machine))
    assert "Bob" not in other.text()


def test_the_marker_of_an_id_that_a_person_chose_comes_along(machine, other, exported):
    machine.write("day.md", "---\nid: 2026.01.05\n---\nA day\n")
    machine.run("forget", "day.md", "--yes")
    other.run("import", exported(machine), "--strict")
    assert other.files() == machine.files()


def test_a_session_keeps_its_project_when_an_export_is_imported_as_global(machine, other, exported):
    machine.capture("Why is the queue slow?", "It polls rarely.")
    remember(machine, "The queue polls once a minute", project="shop")
    other.run("import", exported(machine, "--project", "shop"), "--project", "global")
    assert {note["kind"] == "session": note["project"] for note in other.notes()} == {True: "shop", False: None}
