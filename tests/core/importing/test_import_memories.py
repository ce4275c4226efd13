import json
import os

import pytest

from memvault.core.notes.short import ShortNotes
from support.foreign import sessionmem, write
from support.made_up import github_token
from support.transcripts import Transcript


def held(machine):
    """Each current memory by its text."""
    with machine.workspace() as workspace:
        workspace.catalog.refresh()
        return {short.text: short for short in ShortNotes(workspace).current}


def test_sessionmem(machine, tmp_path):
    token = github_token()
    records = [
        sessionmem(0, "Use Postgres", kind="architecture", importance=10, tags='["db"]', newField={"a": 1}),
        sessionmem(1, f"The token is {token}", importance=1, expiresAt="2099-01-01T00:00:00Z"),
        sessionmem(2, "Ran the tests", kind="summary"),
        sessionmem(3, "Mind the cache", kind="gotcha"),
        sessionmem(4, "Use Postgres", kind="decision"),
        sessionmem(5, " "),
        None,
    ]
    report = machine.json("import", write(tmp_path / "export.json", records))
    assert (report["added"], report["projects"]) == ({"decision": 1, "fact": 2, "summary": 1}, {"shop": 4})
    assert report["present"] == ["export.json, record 5 (m4)"]
    assert [each["record"] for each in report["skipped"]] == ["export.json, record 6 (m5)", "export.json, record 7"]
    shorts = held(machine)
    first = shorts["Use Postgres"]
    assert (first.importance, first.note.tags, f"{first.note.created:%F %T}") == (5, ("db",), "2026-02-03 10:00:00")
    assert shorts["Mind the cache"].note.tags == ("gotcha",)
    assert [short.importance for short in shorts.values() if short.time("expires")] == [1]
    assert machine.holds(token) == []


def test_a_changed_record_supersedes_and_an_edit_stands(machine, tmp_path):
    file = write(tmp_path / "export.json", [sessionmem(0, "Port 8080"), sessionmem(1, "Use npm")])
    machine.run("import", file)
    machine.edit(held(machine)["Use npm"].note.path, "\nUse npm\n", "\nUse pnpm\n")
    write(file, [sessionmem(0, "Port 9090", updatedAt="2026-02-09T00:00:00Z"), sessionmem(1, "Use npm")])
    assert machine.json("import", file)["updated"] == {"fact": 1}
    assert machine.json("import", file)["updated"] == {}
    assert sorted(held(machine)) == ["Port 9090", "Use pnpm"]


def test_the_same_ids_in_a_team_folder(machine, tmp_path):
    write(tmp_path / "team/shop-0a1b2c3d/one.json", [sessionmem(0, "Shop fact")])
    write(tmp_path / "team/blog-0a1b2c3e/two.json", [sessionmem(0, "Blog fact", projectId="blog-0a1b2c3e")])
    assert machine.json("import", tmp_path / "team")["projects"] == {"blog": 1, "shop": 1}


def test_membank_needs_a_project(machine, tmp_path):
    memories = [{"id": "a", "content": "Be brief", "type": "preference", "pinned": True, "tags": ["style"]}]
    file = write(tmp_path / "membank.json", {"version": 1, "memories": memories})
    assert "--project" in machine.run("import", file, code=2).stderr
    machine.run("import", file, "--project", "global")
    short = held(machine)["Be brief"]
    assert (short.note.kind, short.note.project, short.is_pinned, short.note.tags) == (
        "preference",
        "",
        True,
        ("style",),
    )


def test_a_markdown_list(machine, tmp_path):
    text = (
        "# Notes\n\nSome prose.\n\n## Decisions\n- Use Postgres\n  - for the queue too\n- Warning: Mind the cache\n\n"
        "## Deploys\n1. 2026-01-05: Staging is on 8080\n2. [ ] Rotate keys\n\n```\n- not an item\n```\n"
    )
    report = machine.json("import", write(tmp_path / "notes.md", text), MEMVAULT_PROJECT="shop")
    assert [each["record"] for each in report["skipped"]] == ["notes.md, line 3", "notes.md, line 14"]
    shorts = held(machine)
    assert {text: (short.note.kind, short.note.project, short.note.tags) for text, short in shorts.items()} == {
        "Use Postgres\n- for the queue too": ("decision", "shop", ()),
        "Mind the cache": ("warning", "shop", ()),
        "Staging is on 8080": ("fact", "shop", ("deploys",)),
        "Rotate keys": ("task", "shop", ("deploys",)),
    }
    assert f"{shorts['Staging is on 8080'].note.created:%F}" == "2026-01-05"


def test_a_list_pasted_from_a_word_processor_or_a_terminal(machine, tmp_path):
    machine.run("import", write(tmp_path / "a.md", "• One\n-\xa0Two\n\x1b[32m- Three\x1b[0m\0\n"), "--strict")
    assert sorted(held(machine)) == ["One", "Three", "Two"]


def test_deep_nesting_costs_no_other_item(machine, tmp_path):
    stairs = "".join(f"{'  ' * depth}- step\n" for depth in range(300))
    file = write(tmp_path / "notes.md", f"{stairs}{'- ' * 5000}x\n- {'word ' * 300_000}\n- The last\n")
    report = machine.json("import", file, "--project", "shop")
    assert (report["imported"], [each["record"] for each in report["skipped"]]) == (3, ["notes.md, line 302"])
    assert "The last" in held(machine)


def test_what_was_remembered_is_not_doubled_and_what_was_forgotten_stays_gone(machine, tmp_path):
    machine.run("remember", "Use pnpm", "--project", "shop")
    file = write(tmp_path / "notes.md", "- Use  pnpm\n- Never use pnpm\n")
    assert machine.json("import", file, "--project", "shop")["imported"] == 1
    machine.run("forget", *(note["id"] for note in machine.notes()), "--yes")
    assert len(machine.json("import", file, "--project", "shop")["skipped"]) == 2
    assert machine.notes() == []


def test_two_machines_import_copies_of_a_list_before_they_sync(pair, tmp_path):
    file = write(tmp_path / "notes.md", "- Use pnpm\n- Staging is on 8080\n")
    for machine, modified in zip(pair, (1.7e9, 1.75e9), strict=True):
        os.utime(file, (modified, modified))
        machine.run("import", file, "--project", "shop")
    for each in (*pair, pair[0]):
        each.run("sync")
    assert sorted(note["title"] for note in pair[0].notes()) == ["Staging is on 8080", "Use pnpm"]


def test_our_markdown_export_is_a_list_too(machine, new_machine, tmp_path):
    machine.run("remember", "Be brief\nand plain", "--global", "--kind", "preference", "--pin")
    machine.run("remember", "Use Postgres", "--project", "shop", "--kind", "decision")
    text = machine.run("export", "--format", "markdown").stdout
    other = new_machine("other")
    other.run("init")
    other.run("import", write(tmp_path / "memory.md", text), "--strict")
    assert other.run("export", "--format", "markdown").stdout == text


@pytest.mark.parametrize("named", [".claude", ".claude/projects", ".claude/projects/-srv-my-shop/memory"])
def test_claude_codes_own_memory(machine, named):
    folder = machine.projects / "-srv-my-shop"
    Transcript(folder, cwd="/srv/my.shop").talk("Hello", "Hi").save()
    write(folder / "memory/MEMORY.md", "# Memory\n\n- [Tests](tests.md) — real databases\n- Deploys are on Fridays\n")
    head = "---\nname: Real databases\ndescription: Rule: no mocks\ntype: feedback\n---\n"
    write(folder / "memory/tests.md", f"{head}\nMocks hid a bad migration.\n")
    notes = write(folder / "memory/debugging.md", "# Debugging\n\nLook at the queue first.\n")
    machine.run("import", machine.home / named, "--strict")
    assert {text: (short.note.kind, short.note.project) for text, short in held(machine).items()} == {
        "Deploys are on Fridays": ("fact", "my.shop"),
        "Mocks hid a bad migration.\n\nRule: no mocks": ("correction", "my.shop"),
        "Look at the queue first.": ("insight", "my.shop"),
    }
    write(notes, "# Debugging\n\nLook at the logs first.\n")
    report = machine.json("import", machine.home / ".claude")
    assert (report["added"], report["updated"]) == ({"session": 1} if named.endswith("memory") else {}, {"insight": 1})
    machine.run("exclude", "/srv")
    write(folder / "memory/new.md", "Private")
    assert machine.json("import", machine.home / named)["imported"] == 0


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.replace("createdAt", "created_at").replace("fact", " FACT.").replace("content", "Content"),
        lambda text: text.replace("2026-02-03T10:00:00.500Z", "2026-02-03 11:00:00+01:00"),
        lambda text: text.replace("2026-02-03T10:00:00.500Z", "1770112800000").replace(": 7", ': "7"'),
    ],
)
def test_other_spellings_of_an_export(machine, tmp_path, saved):
    text = json.dumps([sessionmem(0, "The café opens")], indent=1, ensure_ascii=False)
    assert machine.run("import", write(tmp_path / "EXPORT.JSON", saved(text))).stderr == ""
    short = held(machine)["The café opens"]
    assert (short.note.tags, short.importance, f"{short.note.created:%F %T}") == ((), 4, "2026-02-03 10:00:00")


def test_an_export_in_windows_1252_is_refused_with_the_line(machine, tmp_path):
    file = write(tmp_path / "export.json", json.dumps([sessionmem(0, "café")], ensure_ascii=False).encode("cp1252"))
    assert "line 1 is not valid UTF-8" in machine.run("import", file, code=1).stderr


def test_an_ambiguous_date_is_named(machine, tmp_path):
    file = write(tmp_path / "export.json", [sessionmem(0, "Kept", createdAt="01/02/2026")])
    assert "record 1 (m0): the date '01/02/2026' is ignored" in machine.run("import", file).stderr
    assert list(held(machine)) == ["Kept"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '[{"content": "x",\n}]', "invalid JSON on line"),
        ("a.json", "", "it is empty"),
        ("a.json", "[" * 100_000, "nested more than 40 levels"),
        ("a.json", '{"other": 1}', "in no format that `import` knows"),
        ("a.jsonl", "{}\n{}\n", "in no format that `import` knows"),
        ("a.md", "Only prose.", "a markdown list"),
        ("a.md", "- x\n" * 1_300_000, "larger than 5 MB"),
        ("a.json", '{"format": "memvault-export", "version": 2, "notes": []}', "Update memvault"),
    ],
    ids=range(8),
)
def test_a_file_that_cant_be_read_changes_nothing(machine, tmp_path, name, content, cause):
    files = machine.files()
    assert cause in machine.run("import", write(tmp_path / name, content), code=1).stderr
    assert machine.files() == files


def test_claude_codes_folder_with_no_memory_files_gives_its_transcripts(machine):
    machine.transcript().user("Only a transcript").save()
    assert "Imported from transcripts: 1 session" in machine.run("import", machine.home / ".claude").stdout


def topic_file(tmp_path, text, day):
    folder = tmp_path / "-home-dev-shop" / "memory"
    write(folder / "MEMORY.md", "- [Port](port.md)\n")
    file = write(folder / "port.md", f"---\nname: Port\ntype: project\n---\n{text}\n")
    os.utime(file, (1.7e9 + day * 86400,) * 2)
    return folder


def test_a_record_that_changes_keeps_a_persons_tags_and_pin(machine, tmp_path):
    machine.run("import", topic_file(tmp_path, "Port 8080", 1), "--project", "shop")
    machine.run("edit", (first := held(machine)["Port 8080"]).id, "--tag", "private")
    machine.run("pin", first.id)
    machine.run("import", topic_file(tmp_path, "Port 9090", 2), "--project", "shop")
    (short,) = held(machine).values()
    assert (short.text, short.note.tags, short.is_pinned) == ("Port 9090", ("private",), True)


def test_a_record_that_changes_back_is_followed(machine, tmp_path):
    for day, port in enumerate((8080, 9090, 8080, 8080, 9090, 9090)):
        machine.run("import", topic_file(tmp_path, f"Port {port}", day), "--project", "shop")
        assert list(held(machine)) == [f"Port {port}"]
    machine.run("import", topic_file(tmp_path, "Port 8080", 0), "--project", "shop")  # an old copy
    assert list(held(machine)) == ["Port 9090"] and len(list(machine.vault.glob("*/shop/port-*.md"))) == 4


@pytest.mark.parametrize("between", ["rename", "purge"])
def test_what_was_forgotten_or_edited_stays_so_after_a_rename_or_a_purge(machine, tmp_path, between):
    file = write(tmp_path / "list.md", "- Bob is let go, see zebrafish99x\n- Use npm\n")
    machine.run("import", file, "--project", "proto")
    machine.run("forget", held(machine)["Bob is let go, see zebrafish99x"].id, "--yes")
    machine.run("edit", held(machine)["Use npm"].id, "Use pnpm")
    if between == "rename":
        machine.run("projects", "rename", "proto", "store")
    else:
        machine.run("purge", "--yes", input="zebrafish99x")
    machine.run("import", file, "--project", "proto")
    assert list(held(machine)) == ["Use pnpm"]


def test_a_record_that_another_replaced_stays_replaced(machine, tmp_path):
    write(topic_file(tmp_path, "Port 8080", 1) / "moved.md", "---\nname: Moved\ntype: project\n---\nPort 9090\n")
    machine.run("import", topic_file(tmp_path, "Port 8080", 1), "--project", "shop")
    old, new = (held(machine)[f"Port {port}"] for port in (8080, 9090))
    machine.edit(new.note.path, "kind:", f"supersedes: ['{old.id}']\nkind:")
    machine.run("import", topic_file(tmp_path, "Port 8080", 9000), "--project", "shop")
    assert list(held(machine)) == ["Port 9090"]
