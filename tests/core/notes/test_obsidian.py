"""The vault as Obsidian sees it, and as people edit it there."""

import re
import shutil

import pytest
import yaml

from memvault.vault import layout
from memvault.vault.notes import frontmatter


def broken_links(machine):
    """Obsidian finds a file by its path or by the end of it, in any letter case. A title is plain text to it."""
    files = machine.files()
    names = [f"/{path}".lower() for path in files]
    links = [
        (path, link)
        for path, data in files.items()
        if path.endswith(".md")
        for link in re.findall(r"\[\[([^\]|]+)(?:\|[^\]]*)?\]\]", re.sub(r"(?m)^title: .*", "", data.decode(), count=1))
    ]
    broken = []
    for path, link in links:
        target, _, heading = link.partition("#")
        fitting = [name for name in names if name.endswith((f"/{target}.md".lower(), f"/{target}".lower()))]
        text = list(files.values())[names.index(fitting[0])].decode() if fitting else ""
        if len(fitting) != 1 or (heading and f"# {heading}\n" not in text):
            broken.append((path, link))
    return broken, len(links)


def meta_of(machine, note):
    return frontmatter.parse((machine.vault / note["path"]).read_text()).meta


def test_every_link_that_memvault_writes_leads_to_one_note(machine):
    session = machine.transcript().talk("Why [[this]] | #that?", "See [[elsewhere]]")
    early = machine.json("remember", "Saved before capture", "--project", "shop", "--session", session.session_id)
    session.subagent().talk("Look", "Looked").save(), session.save()
    machine.run("scan")
    assert (
        machine.json("remember", "[[Only a link]]", CLAUDE_CODE_SESSION_ID=session.session_id)["title"] == "Only a link"
    )
    fork = machine.transcript()
    fork.records = [record | {"sessionId": fork.session_id} for record in session.records]
    fork.talk("Another way", "Fine").save()
    machine.run("scan")
    save = ("remember", "--project", "shop", "--session", session.session_id)
    summary = machine.json(*save, "Asked why", "--kind", "summary")
    old = machine.json(*save, "Use C# | [x]", "--kind", "decision", "--relation", "shop uses C#", "--entity", "a/b^c")
    new = machine.json(*save, "Use 数据库", "--supersedes", old["id"], "--relation", "shop uses 数据库")
    machine.run("merge", new["id"], early["id"])
    machine.run(*save, "A topic", "--kind", "insight")
    machine.run("handoff", "save", "Go on", "--project", "shop")
    machine.run("projects", "rename", "shop", "example.com/acme/store")
    machine.run(*save, "After the rename")
    broken, number = broken_links(machine)
    assert broken == [] and number > 35
    assert all({"session", "project_page"} <= meta_of(machine, note).keys() for note in (early, summary, old))
    assert old["path"][:-3] in meta_of(machine, new)["replaces"][0]
    machine.run("forget", session.session_id, old["id"], "数据库", "--yes")
    assert broken_links(machine)[0] == []


def test_the_views_are_valid_and_the_start_page_shows_them_all(machine):
    views = {path: yaml.safe_load(data) for path, data in machine.files().items() if path.endswith(".base")}
    assert {"sessions", "decisions", "pins", "pending"} < {path[6:-5] for path in views}
    for path, base in views.items():
        assert f"![[{path}]]" in (machine.vault / "Start.md").read_text()
        assert all(isinstance(each, str) for each in base["filters"]["and"])
        (view,) = base["views"]
        assert view["type"] == "table" and view["order"][0].removeprefix("formula.") in base["formulas"]
    assert machine.notes() == [] and machine.hits("agents remember") == []


def test_an_older_vault_gets_the_start_page_once(machine):
    shutil.rmtree(machine.vault / ".git"), shutil.rmtree(machine.vault / "views")
    (machine.vault / "Start.md").unlink()
    machine.write("README.md", "Mine")
    machine.run("init")
    assert machine.files() == layout.skeleton() | {"README.md": b"Mine"}
    (machine.vault / "Start.md").unlink()
    machine.run("sync"), machine.run("init")
    assert "Start.md" not in machine.files()


def test_pinning_retagging_correcting_renaming_and_deleting(pair):
    laptop, desktop = pair
    note = laptop.json("remember", "Staging is on port 8080", "--global", "--tag", "ops", "--title", "Staging")
    laptop.edit(note["path"], "kind: fact", "kind: fact\npinned: true")
    laptop.edit(note["path"], "ops", "infra")
    laptop.edit(note["path"], "8080", "9090")
    (laptop.vault / "Archive").mkdir()
    (laptop.vault / note["path"]).rename(laptop.vault / "Archive/My port.md")
    laptop.write("Daily/2026-03-01.md", "Met about the quince")
    laptop.run("sync"), desktop.run("sync")
    for machine in pair:
        assert [each["id"] for each in machine.notes("--state", "pinned")] == [note["id"]]
        assert [hit["path"] for hit in machine.hits("9090", "--tag", "infra")] == ["Archive/My port.md"]
        assert not machine.hits("8080") and not machine.hits("staging", "--tag", "ops")
        assert "9090" in machine.run("context").stdout and machine.hits("quince")[0]["kind"] == "note"
    (desktop.vault / ".trash").mkdir()
    (desktop.vault / "Archive/My port.md").rename(desktop.vault / ".trash/My port.md")
    desktop.run("sync"), laptop.run("sync")
    assert not laptop.hits("9090") and not desktop.hits("9090")


@pytest.mark.parametrize(
    ("head", "is_editable"),
    [
        ("title: a: b\n---", False),
        ("title: Unclosed", False),
        ("id: 01234567\n---", True),
        ("version: 1.10\n---", True),
        ("title: no\n---", True),
        ("date: 2026-13-45\n---", True),
        ("tags: one\n---", True),
        ("# Why this is here\nstatus: open  # for now\n---", True),
    ],
)
def test_odd_frontmatter_is_searched_unchanged_and_edits_keep_it_or_refuse(machine, head, is_editable):
    text = f"---\n{head}\nThe quince is ripe.\n"
    file = machine.write("odd.md", text)
    machine.run("sync"), machine.run("index", "--rebuild", "--no-vectors"), machine.run("graph")
    (hit,) = machine.hits("quince")
    assert file.read_text() == text
    assert ("id:" not in head or hit["id"] == "01234567") and ("title: no" not in head or hit["title"] == "no")
    assert "tags" not in head or machine.hits("quince", "--tag", "one")
    result = machine.run("pin", hit["id"], code=0 if is_editable else 1)
    assert file.read_text().replace("pinned: true\n", "") == text
    assert "pinned" in file.read_text() if is_editable else "frontmatter" in result.stderr


def test_a_session_note_stays_as_its_owner_left_it(machine):
    kept, deleted = machine.capture("A first prompt", "A walrus"), machine.capture("Another", "Session")
    file = machine.file_of(kept)
    moved = machine.write("Mine.md", file.read_text().replace("A walrus", "My remark"))
    file.unlink(), machine.file_of(deleted).unlink()
    for session in (kept, deleted):
        session.talk("Later", "Still here").save()
    machine.run("scan")
    assert [text for _, text in machine.turns(kept)] == ["A first prompt", "My remark", "Later", "Still here"]
    assert [note["path"] for note in machine.notes()] == [moved.name]
