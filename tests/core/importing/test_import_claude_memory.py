import json

import pytest

from support.foreign import ClaudeMemory, entity, relation, snapshot, write
from support.machine import git
from support.made_up import github_token
from support.transcripts import Transcript


@pytest.fixture
def old(tmp_path):
    return ClaudeMemory(tmp_path / "claude-memory")


@pytest.fixture
def full(old):
    """One of everything."""
    old.first = old.talk("Why is the queue slow?", "Celery polls too rarely.")
    seen = [old.first.session_id]
    old.digest(old.first.session_id, "Dropped Celery", "The queue moved.", ["queue"])
    old.insight("retries", "Retry three times.", "Back off two seconds.")
    entities = [entity("Postgres", "service"), entity("Celery", "framework", seen, description="The old queue")]
    old.graph(entities, [relation("shop", "uses", "postgres", seen), relation("celery", "uses", "redis", seen)])
    return old


def reasons(report):
    return [each["reason"] for each in report["skipped"]]


def stated(machine, *names):
    relations = machine.json("graph", *names)["relations"]
    return sorted(f"{each['source']} {each['type']} {each['target']}" for each in relations)


def with_long_output(folder):
    transcript = Transcript(folder, cwd="/srv/shop").user("Run the tests")
    return transcript.tool("Bash", "passed\n" * 100 + "FAILED test_walrus", command="pytest").assistant("One fails.")


def test_everything_comes_in_once_and_the_source_stays_as_it_was(machine, full):
    source, empty = snapshot(full.root), (machine.files(), machine.git("rev-parse", "HEAD"))
    planned = machine.json("import", full.root, "--dry-run")
    assert (machine.files(), machine.git("rev-parse", "HEAD")) == empty
    report = machine.json("import", full.root, "--strict")
    assert report == planned | {"dry_run": False}
    assert report["added"] == {"session": 1, "summary": 1, "insight": 1, "entity": 2, "relation": 2}
    assert machine.turns(full.first) == [("user", "Why is the queue slow?"), ("assistant", "Celery polls too rarely.")]
    notes = {note["kind"]: note for note in machine.notes()}
    assert (notes["session"]["date"], notes["session"]["project"]) == ("2026-03-01", "shop")
    assert (notes["summary"]["title"], notes["summary"]["session_id"]) == ("Dropped Celery", full.first.session_id)
    assert machine.json("show", notes["insight"]["id"])["text"] == "Retry three times.\n\nBack off two seconds."
    assert stated(machine) == ["Celery uses redis", "shop uses Postgres"]
    celery = machine.json("graph", "Celery")["entities"][0]
    assert (celery["description"], celery["properties"]) == ("The old queue", {"subtype": "framework"})
    assert (celery["sessions"], celery["projects"]) == ([full.first.session_id], ["shop"])
    assert machine.git("status", "--porcelain") == ""
    files, again = machine.files(), machine.json("import", full.root)
    assert (again["imported"], again["updated"], len(again["present"])) == (0, {}, 7)
    assert machine.files() == files
    assert snapshot(full.root) == source


def test_a_later_import_adds_only_what_is_new(machine, full):
    machine.run("import", full.root)
    full.session(full.first.talk("And now?", "Fast."), folder="2026-04-02")
    full.insight("retries", "Retry three times.", "Back off two seconds.", "Add jitter.")
    assert machine.json("import", full.root)["updated"] == {"session": 1, "insight": 1}
    assert [text for _, text in machine.turns(full.first)][1:] == ["Celery polls too rarely.", "And now?", "Fast."]
    (insight,) = machine.notes("--kind", "insight")
    assert machine.json("show", insight["id"])["text"] == "Retry three times.\n\nBack off two seconds.\n\nAdd jitter."


@pytest.mark.parametrize("syncs_between", [True, False])
def test_two_machines_import_the_same(pair, full, syncs_between):
    pair[0].run("import", full.root)
    alone = pair[0].files()
    for each in pair if syncs_between else ():
        each.run("sync")
    pair[1].run("import", full.root)
    for each in (*pair, pair[0]):
        each.run("sync")
    assert pair[0].files() == pair[1].files() == alone


def test_each_machine_has_a_graph_of_its_own(pair, tmp_path):
    for machine, other, day in zip(pair, ("Redis", "Nginx"), "12", strict=True):
        shared = entity("Postgres", description=f"Beside {other}", createdAt=f"2026-03-0{day}T10:00:00Z")
        own = ClaudeMemory(tmp_path / other)
        own.graph([shared, entity(other)], [relation(other.lower(), "related_to", "postgres")])
        machine.run("import", own.root)
    for each in (*pair, pair[0]):
        each.run("sync")
    assert stated(pair[0], "Postgres") == ["Nginx related_to Postgres", "Redis related_to Postgres"]
    assert [path for path in pair[0].files() if "conflict" in path] == []


@pytest.mark.parametrize("order", ["capture, import", "import, capture", "both at hand"])
def test_a_session_and_its_transcript_become_one(machine, new_machine, old, order):
    transcript = with_long_output(old.root)
    old.session(transcript)
    if order == "import, capture":
        machine.run("import", old.root)
        assert "test_walrus" not in machine.text()
    copy = transcript.copy_to(machine)
    if order != "both at hand":
        machine.run("scan")
        copy.path.unlink()
    assert machine.json("import", old.root)["imported"] == (order == "both at hand")
    reference = new_machine("reference")
    reference.run("init")
    transcript.talk("Thanks", "Welcome")
    for each in (machine, reference):
        transcript.copy_to(each)
        each.run("scan")
    assert machine.turns(transcript) == reference.turns(transcript)
    assert len([path for path in machine.files() if path.startswith("sessions/")]) == 1


def test_a_transcript_adds_to_an_imported_note_that_was_edited(machine, old):
    transcript = with_long_output(old.root)
    old.session(transcript)
    machine.run("import", old.root)
    machine.edit(machine.file_of(transcript), "One fails.", "My own remark.")
    transcript.talk("Thanks", "Welcome").copy_to(machine)
    machine.run("scan")
    text = machine.json("show", transcript.session_id)["text"]
    counts = [text.count(words) for words in ("Run the tests", "My own remark", "One fails", "test_walrus", "Thanks")]
    assert counts == [1, 1, 0, 1, 1]


def test_imported_on_one_machine_and_captured_on_another(pair, old):
    laptop, desktop = pair
    transcript = with_long_output(old.root)
    old.session(transcript)
    laptop.run("import", old.root)
    transcript.copy_to(desktop)
    desktop.run("scan")
    captured = desktop.turns(transcript)
    for each in (desktop, laptop):
        each.run("sync")
    assert laptop.turns(transcript) == captured


def test_what_was_forgotten_or_deleted_stays_gone(machine, full):
    machine.run("import", full.root)
    machine.run("forget", "Celery", "shop uses Postgres", "--yes")
    (machine.vault / machine.notes("--kind", "insight")[0]["path"]).unlink()
    full.graph([entity("Celery", seen=["later"])], [relation("shop", "uses", "postgres", ["later"])])
    assert reasons(machine.json("import", full.root)) == ["it was forgotten"] * 3
    assert stated(machine) == []
    machine.run("forget", full.first.session_id, "--yes")
    files = machine.files()
    assert len(machine.json("import", full.root)["skipped"]) == 5
    assert (machine.files(), machine.notes()) == (files, [])


def test_secrets_and_purged_text_stay_out(machine, old):
    token, private = github_token(), "quokka-marmalade-77"
    transcript = old.talk(f"{private} is the name. Use {token}", "Done.")
    old.insight("keys", f"{private} and {token}")
    old.graph([entity("CI", description=token, properties={"key": token}), entity(private), entity(token)])
    result = machine.run("import", old.root, "--json")
    assert json.loads(result.stdout)["redacted"] == 4
    machine.run("purge", "--yes", input=private)
    files, turns = machine.files(), machine.turns(transcript)
    again = machine.run("import", old.root, "--json").output
    assert machine.files() == files
    transcript.copy_to(machine)
    machine.run("scan")
    assert machine.turns(transcript) == turns
    assert machine.holds(token) == machine.holds(private) == []
    assert token not in result.output + again


def test_a_key_that_the_copy_cut_short_stays_out(machine, old):
    token = github_token()
    transcript = Transcript(old.root).user("Show it").tool("Bash", "x " * 236 + token, command="env")
    assert token[:25] in old.session(transcript).read_text()
    machine.run("import", old.root)
    assert machine.holds(token[4:20]) == []


@pytest.mark.parametrize("excluded", ["folder", "session", "only_projects"])
def test_exclusions_hold(machine, full, excluded):
    kept = full.talk("Write a post", "Done.", cwd="/srv/blog")
    if excluded == "only_projects":
        machine.run("config", "set", "only_projects", "blog")
    else:
        machine.run("exclude", "/srv/shop" if excluded == "folder" else full.first.session_id)
    report = machine.json("import", full.root)
    assert report["added"] == {"session": 1, "entity": 1} | ({"insight": 1} if excluded == "session" else {})
    assert machine.holds("Celery") == []
    assert len(machine.turns(kept)) == 2


def test_split_projects_are_joined(machine, old):
    for cwd, branch in (
        ("/srv/shop", "main"),
        ("/srv/shop/api", "main"),
        ("/srv/shop-fix", "fix"),
        ("/srv/shop-x", "a"),
    ):
        old.session(Transcript(old.root, cwd, gitBranch=branch).user("Look").tool("Read", "x", file_path=f"{cwd}/a.py"))
    assert machine.json("import", old.root, "--dry-run")["projects"] == {"shop": 3, "shop-x": 1}
    assert machine.json("import", old.root, "--project", "store")["projects"] == {"store": 4}


@pytest.mark.parametrize(
    "text",
    [
        "Before\n\n## Assistant\n\nAfter",
        "```\n\n## User <sub>03:00:00</sub>\n\nan open fence",
        "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main",
        "| **Project** | other |\n\n---",
    ],
)
def test_structure_in_a_message_stays_text(machine, old, text):
    transcript = old.talk(text, "Seen.", "Next", "Done.")
    machine.run("import", old.root, "--strict")
    assert [said for _, said in machine.turns(transcript)] == [text, "Seen.", "Next", "Done."]


def test_spaces_at_the_ends_of_lines(machine, old):
    transcript = Transcript(old.root).user("Look").tool("Bash", "a.py", command="ls").assistant("Done.")
    file = old.session(transcript)
    file.write_text(file.read_text().replace("\n", " \n").replace("\n \n", "\n\n"))
    machine.run("import", old.root, "--strict")
    imported = machine.turns(transcript)
    transcript.copy_to(machine)
    machine.run("scan")
    assert machine.turns(transcript) == imported


def test_git_can_take_an_import_back(machine, full):
    machine.run("import", full.root, "--project", "wrong")
    machine.git("revert", "--no-edit", "HEAD")
    assert machine.json("import", full.root, "--strict")["projects"] == {"shop": 3}


def test_repeated_records_and_words_between_parallel_calls(machine, old):
    transcript = Transcript(old.root).user("Look").call("a", "Bash", command="ls").assistant("And the time.")
    transcript.call("b", "Bash", command="date").result("a", "a.py").result("b", "Monday").assistant("Done.")
    transcript.records += transcript.records[:2]
    old.session(transcript)
    machine.run("import", old.root)
    imported = machine.turns(transcript)
    transcript.copy_to(machine)
    machine.run("scan")
    assert machine.turns(transcript) == imported
    assert len(imported) == 2


def test_unknown_dates_and_midnight(machine, old):
    transcript = Transcript(old.root, start="2026-03-01T23:59:58").talk("Late", "Early")
    old.session(transcript, Date="unknown", Branch="unknown")
    machine.run("import", old.root, "--strict")
    text = machine.file_of(transcript).read_text()
    assert "*2026-04-01 23:59:59 UTC*" in text
    assert "*2026-04-02 00:00:00 UTC*" in text
    assert "branch" not in text


def test_a_rebase_that_stopped_at_a_conflict(machine, old):
    def commit():
        git(old.root, "add", "-A")
        git(old.root, "commit", "-m", "sync")

    old.insight("retries", "Three.")
    git(old.root, "init", "-b", "main")
    commit()
    git(old.root, "branch", "theirs")
    old.insight("retries", "Three.", "From the laptop.")
    commit()
    waiting = old.talk("Only in a later commit", "Yes.")
    commit()
    git(old.root, "checkout", "theirs")
    file = old.insight("retries", "Three.", "From the desktop.")
    commit()
    git(old.root, "rebase", "theirs", "main", check=False)
    assert "<<<<<<<" in file.read_text()
    before = snapshot(old.root)
    machine.run("import", old.root, "--strict")
    text = machine.json("show", machine.notes("--kind", "insight")[0]["id"])["text"]
    assert sorted(text.split("\n\n")) == ["From the desktop.", "From the laptop.", "Three."]
    assert len(machine.turns(waiting)) == 2
    assert snapshot(old.root) == before


def test_bad_records_are_named_and_the_rest_comes_in(machine, old, tmp_path):
    old.talk("Fine", "Yes.")
    write(old.root / "sessions/shop/2026-04-01/empty.md", "")
    with write(old.root / "sessions/shop/2026-04-01/huge.md", "").open("wb") as file:
        file.truncate(60_000_000)
    old.insight("empty", "").with_name("link.md").symlink_to(write(tmp_path / "private.md", "Outside"))
    entities = [
        entity("数据库", id=""),
        entity("", id=""),
        7,
        entity("Deep", properties={"a": "DEEP"}),
        entity("C++", id="c"),
    ]
    graph = old.graph(entities, [relation("c", "talks_to", ""), relation("", "uses", ""), {"source": "c"}])
    graph.write_text(graph.read_text().replace('"DEEP"', "[" * 100_000 + "]" * 100_000))
    result = machine.run("import", old.root, "--strict", code=1)
    assert sorted(result.stderr.splitlines()) == [
        "Skipped knowledge-graph.json, entity 2: an entity's name needs 1 to 200 characters: ''",
        "Skipped knowledge-graph.json, entity 3: it is not a JSON object",
        "Skipped knowledge-graph.json, entity 4 (Deep): it is nested more than 40 levels deep",
        "Skipped knowledge-graph.json, relation 2 (--uses--): its source has an empty id, which tells no one entity",
        "Skipped knowledge-graph.json, relation 3: it has no target",
        "Skipped sessions/shop/2026-04-01/empty.md: it holds no message",
        "Skipped sessions/shop/2026-04-01/huge.md: it is larger than 50 MB",
        "Skipped summaries/shop/empty.md: there is no text to save",
        "Skipped summaries/shop/link.md: it is a link that leads out of the folder",
    ]
    assert "1 session, 2 entities, 1 relation" in result.stdout
    assert stated(machine) == ["C++ other 数据库"]


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n")])
def test_files_saved_on_windows(machine, new_machine, full, encoding, line_end):
    machine.run("import", full.root)
    for file in snapshot(full.root):
        file.write_bytes(file.read_text().replace("\n", line_end).encode(encoding))
    other = new_machine("other")
    other.run("init")
    other.run("import", full.root, "--strict")
    assert other.files() == machine.files()


def test_a_session_keeps_its_own_project_when_the_memories_are_made_global(machine, old):
    original = machine.transcript(cwd="/srv/shop").talk("Why is the queue slow?", "It polls rarely.").save()
    old.talk("Why is the queue slow?", "It polls rarely.", session_id=original.session_id)
    report = machine.json("import", old.root, "--project", "global")
    assert "The original transcript is used for 1 session." in report["notices"]
    assert [note["project"] for note in machine.notes("--kind", "session")] == ["shop"]
