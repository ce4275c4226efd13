"""Editing, merging, reverting and pruning memories."""

from memvault.core.setup import scheduled_jobs
from support.made_up import github_token
from support.memories import found, properties, queue, remember, text_of


def test_merge_joins_notes_and_bulk_approval_merges_a_whole_cluster(machine):
    notes = [
        remember(machine, f"{place} uses port {port}", "--tag", f"t{port}", *extra)
        for place, port, extra in (("staging", 1111, ["--pin"]), ("production", 2222, []))
    ]
    merged = machine.json("merge", *(note["id"] for note in notes))
    assert text_of(machine, merged) == "staging uses port 1111\n\nproduction uses port 2222"
    assert properties(machine, merged).items() >= {"tags": ["t1111", "t2222"], "pinned": True}.items()
    texts = [f"the admin panel {verb} on 3333" for verb in ("listens", "always listens", "must listen")]
    for text in texts:
        remember(machine, text)
    machine.run("review", "approve", "--all")
    (joined,) = machine.hits("admin panel")
    assert all(text in text_of(machine, joined) for text in texts)


def test_edit_history_diff_and_revert(machine):
    note = remember(machine, "Use pnpm 8")
    machine.edit(note["path"], "kind: fact", "# my comment\nkind: fact").rename(machine.vault / "moved.md")
    machine.run("edit", note["id"], "Use pnpm 9", "--kind", "preference")
    assert "# my comment\nkind: preference\ntitle: Use pnpm 9" in machine.files()["moved.md"].decode()
    versions = machine.json("history", note["id"])["history"]
    assert [version["action"] for version in versions] == ["changed", "renamed", "created"]
    assert "\n-Use pnpm 8\n+Use pnpm 9" in machine.run("diff", note["id"]).stdout
    machine.run("revert", note["id"], versions[-1]["commit"])
    assert text_of(machine, note) == "Use pnpm 8"
    machine.run("revert", note["id"])
    assert text_of(machine, note) == "Use pnpm 9"
    machine.json("remember", "Elsewhere", "--project", "blog")
    assert {version["id"] for version in machine.json("history", "--project", "shop")["history"]} == {note["id"]}


def test_an_edit_on_one_machine_and_a_pin_on_the_other_merge(pair):
    laptop, desktop = pair
    note = remember(laptop, "Use pnpm 8")
    for machine in pair:
        machine.run("sync")
    laptop.run("edit", note["id"], "Use pnpm 9")
    desktop.run("pin", note["id"])
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert properties(laptop, note)["pinned"] and text_of(laptop, note) == "Use pnpm 9" and queue(laptop) == []


def test_a_note_with_broken_frontmatter_is_refused_with_the_reason(machine):
    file = machine.write("odd.md", "---\nid: odd\ntitle: a: b\n---\nText\n")
    before = file.read_bytes()
    assert "invalid YAML" in machine.run("pin", "odd", code=1).stderr and file.read_bytes() == before


def test_an_expired_memory_leaves_search_and_is_stale_until_renewed(machine):
    note = remember(machine, "The freeze is on", "--expires", "2020-01-01")
    later = remember(machine, "The trial licence works", "--expires", "30d")
    assert (found(machine, "freeze"), found(machine, "freeze", "--include-history")) == ([], [note["id"]])
    assert (
        found(machine, "trial") == [later["id"]] and "freeze" not in machine.run("context", "--project", "shop").stdout
    )
    machine.run("review", "approve", queue(machine, "stale")[0]["id"])
    assert found(machine, "freeze") == [note["id"]] and queue(machine) == []


def test_prune_is_a_dry_run_unless_confirmed_and_spares_pins(machine):
    expired = remember(machine, "Gone soon", "--expires", "2020-01-01")
    pinned = remember(machine, "Kept by its pin", "--expires", "2020-01-01", "--pin")
    before = machine.files()
    assert [note["id"] for note in machine.json("prune")["notes"]] == [expired["id"]] and machine.files() == before
    machine.run("prune", "--yes")
    assert [note["id"] for note in machine.notes("--state", "expired")] == [pinned["id"]]


def test_retention_is_off_by_default_and_spares_pins(machine):
    old, pinned = (machine.capture(name, start="2020-01-01T00:00:00") for name in ("Old session", "Pinned session"))
    machine.run("pin", pinned.session_id)
    for days, left in ((None, 2), ("365", 1)):
        machine.run("config", "set", "retention_days", *filter(None, [days]))
        with machine.workspace() as workspace:
            scheduled_jobs.run(workspace, set(), lambda: False)
        assert len(machine.notes()) == left
    assert machine.notes()[0]["session_id"] == pinned.session_id != old.session_id


def test_text_is_replaced_only_once_git_has_it(machine):
    session = machine.capture("Hello there")
    summary = remember(machine, "First", "--kind", "summary", "--session", session.session_id)
    machine.edit(summary["path"], "\nFirst\n", "\nFirst, and a walrus\n")
    remember(machine, "Second", "--kind", "summary", "--session", session.session_id)
    assert "git" in machine.holds("walrus")
    held = machine.edit(summary["path"], "\nSecond\n", f"\nAn otter {github_token()}\n").read_bytes()
    assert "aren't in history" in machine.run("edit", summary["id"], "Third", code=1).stderr
    assert machine.files()[summary["path"]] == held


def test_bulk_rejection_heeds_the_kind_and_asks_before_forgetting(machine):
    machine.capture("Always run the linter before pushing.")
    remember(machine, "The freeze is on", "--expires", "2020-01-01")
    machine.run("review", "reject", "--all", code=1)
    machine.run("review", "--kind", "proposal", "reject", "--all")
    assert [item["kind"] for item in queue(machine)] == ["stale"]


def test_a_typo_in_the_frontmatter_neither_approves_nor_unpins(machine):
    machine.capture("Always run the linter before pushing.")
    for path in (queue(machine)[0]["path"], remember(machine, "Be brief", "--pin")["path"]):
        machine.edit(path, "\nkind:", "\nnote: a: b: c\nkind:")
    context = machine.run("context", "--project", "shop").stdout
    assert "[preference" not in context and "] Be brief\n" in context.partition("Pinned:")[2]


def test_prune_spares_what_was_touched_and_revives_nothing(machine):
    for name in ("idle", "edited", "renewed"):
        machine.write(f"{name}.md", f"---\nid: {name}\nkind: fact\ncreated: 2020-01-01\n---\n{name * 3}\n")
    machine.run("sync")
    machine.edit("edited.md", "editededited", "still true: ")
    machine.run("review", "approve", "renewed")
    assert [note["id"] for note in machine.json("prune", "--older-than", "1y")["notes"]] == ["idle"]
    old = remember(machine, "Deploy with the old script")
    remember(machine, "Never deploy that way", "--supersedes", old["id"], "--expires", "2020-01-01")
    machine.run("prune", "--yes")
    assert found(machine, "deploy", "--include-history") == []


def test_forget_takes_a_merges_sources_and_names_what_it_revives(machine):
    sources = [remember(machine, text)["id"] for text in ("Ann is on leave", "Ann is on long leave")]
    machine.run("forget", machine.json("merge", *sources)["id"], "--yes")
    assert machine.notes() == []
    old = remember(machine, "The queue is SQS")
    new = remember(machine, "The queue is NATS", "--supersedes", old["id"])
    assert f"{old['id']} is no longer superseded" in machine.run("forget", new["id"], "--yes").stderr


def test_merge_keeps_scope_expiry_and_a_persons_own_markup(machine):
    first, second = (remember(machine, f"Deploy from branch {name}", "--expires", "2d") for name in ("one", "two"))
    everywhere = remember(machine, "Deploy from branch main", "--global")
    assert "different scopes" in machine.run("merge", first["id"], everywhere["id"], code=2).stderr
    assert all(everywhere["id"] not in item["notes"] for item in queue(machine))
    markup = "See [[Runbook]] #ops ![[diagram.png]]"
    machine.edit(first["path"], "\nDeploy from branch one\n", f"\n{markup}\n")
    merged = machine.json("merge", first["id"], second["id"])
    machine.run("edit", merged["id"], f"{markup} ![other](https://shop.example/a.png)")
    assert "expires" in properties(machine, merged)
    assert f"\n{markup} !\u2060[" in machine.files()[merged["path"]].decode()


def test_the_only_copy_of_an_ignored_note_is_not_replaced(machine):
    machine.write(".gitignore", "diary/\n")
    machine.write("diary/day.md", "The only copy\n")
    assert "git ignores" in machine.run("edit", "diary/day.md", "Replaced", code=1).stderr
    assert (machine.vault / "diary/day.md").read_text() == "The only copy\n"


def test_a_revert_redacts_and_leaves_valid_frontmatter(machine):
    note = remember(machine, "ACME-1234 is the ticket")
    machine.run("edit", note["id"], "There is no ticket")
    machine.run("config", "set", "redact_patterns", r"ACME-\d+")
    machine.run("revert", note["id"])
    assert properties(machine, note)["title"] == "REDACTED is the ticket"
    assert text_of(machine, note) == "[REDACTED:custom] is the ticket"


def test_a_merge_with_a_general_memory_is_general_and_forget_names_it(machine):
    notes = remember(machine, "Quote paths"), remember(machine, "Quote all paths", "--tool", "Bash")
    merged = machine.json("merge", *(note["id"] for note in notes))
    assert "Quote paths" in machine.run("context", "--project", "shop").stdout
    assert f"{merged['id']} holds the same text" in machine.run("forget", notes[0]["id"], "--yes").stderr


def test_what_was_typed_in_the_editor_is_never_thrown_away(machine, monkeypatch):
    monkeypatch.setattr("memvault.cli.edit.is_interactive", lambda: True)
    opened = []
    monkeypatch.setattr("click.edit", lambda text, **_: opened.append(text) or "An hour of typing")
    machine.run("edit", machine.capture("A session").session_id, code=2)
    assert opened == []
    machine.write("broken.md", "---\ntags: [a\n---\nText\n")
    assert "An hour of typing" in machine.run("edit", "broken.md", code=1).stderr
