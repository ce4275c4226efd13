"""What is private, or of another project, reaches no team by any road."""

import shutil

import pytest

from memvault import dates
from memvault.system import worker_process
from support.agent import serving
from support.foreign import write
from support.machine import all_objects
from support.teams import join, remember, shared, sync


def test_the_transcripts_words_and_what_is_marked_private_stay_here(ada, team):
    sessions = [ada.capture(f"A walrus asks number {number}", "A walrus replies") for number in range(3)]
    ada.run("edit", sessions[0].session_id, "--tag", "private")
    remember(ada, "A private walrus", "--kind", "summary", "--session", sessions[0].session_id)
    remember(ada, "Answered a question", "--kind", "summary", "--session", sessions[1].session_id)
    digest = remember(ada, "Goal: a walrus", "--kind", "summary", "--session", sessions[2].session_id)
    ada.edit(digest["path"], "kind: summary", "kind: summary\nby: digest")
    head = "---\nkind: fact\nproject: shop\n---\n"
    ada.write("walrus.md", f"{head}Shown %%a walrus%% and `a %% b` <!-- a\nwalrus --> too\n")
    ada.write("inline.md", f"{head}A walrus #private\n")
    sync(ada)
    assert "Answered a question" in shared(team) and "too" in shared(team)
    assert "walrus" not in all_objects(team).lower()


def private_session(machine):
    session = machine.capture("Staff matters", "Noted")
    machine.run("edit", session.session_id, "--tag", "private")
    return session


@pytest.mark.parametrize("how", ["forget", "prune", "delete", "break", "break tags", "delete, uncommitted"])
def test_what_came_from_a_private_session_stays_private_when_that_goes(ada, team, how):
    session, other = private_session(ada), ada.capture("Totals", "Noted")
    remember(ada, "The walrus is let go", "--session", session.session_id)
    remember(ada, "Totals use decimals", "--session", other.session_id)
    ada.run("forget", other.session_id, "--yes")
    sync(ada)
    if how == "forget":
        ada.run("forget", session.session_id, "--yes")
    elif how == "prune":
        ada.run("prune", "--kind", "session", "--older-than", "2999-01-01", "--yes")
    elif how == "break":
        ada.edit(ada.file_of(session), "kind: session", "kind: [session")
    elif how == "break tags":
        ada.edit(ada.file_of(session), "tags:", "tags: [")
    else:
        (ada.vault / ada.file_of(session)).unlink()
    assert how == "break tags" or not ada.notes("--kind", "session")
    if how == "delete, uncommitted":
        join(ada, team, "Ada")
    remember(ada, "A later walrus", "--session", session.session_id)
    sync(ada)
    assert "Totals use decimals" in shared(team) and "walrus" not in all_objects(team)


def test_a_private_session_that_is_put_back_can_be_made_public(ada, team):
    session = private_session(ada)
    remember(ada, "Totals use decimals", "--session", session.session_id)
    data = (file := ada.vault / ada.file_of(session)).read_bytes()
    file.unlink()
    sync(ada)
    ada.write(str(file.relative_to(ada.vault)), data)
    sync(ada)
    assert "decimals" not in all_objects(team)
    ada.run("edit", session.session_id, "--not-private")
    sync(ada)
    assert "decimals" in shared(team)


@pytest.mark.parametrize("is_tagged_first", [True, False])
def test_a_merge_is_as_private_as_its_sources(ada, team, is_tagged_first):
    session = private_session(ada) if is_tagged_first else ada.capture("Staff matters", "Noted")
    notes = remember(ada, "The walrus is let go", "--session", session.session_id), remember(ada, "Rotas change")
    ada.run("merge", *(note["id"] for note in notes), *(["--text", "No walrus in the rota"] * is_tagged_first))
    if not is_tagged_first:
        ada.run("edit", session.session_id, "--tag", "private")
    remember(ada, "Totals use decimals")
    sync(ada)
    assert "decimals" in shared(team) and "walrus" not in all_objects(team)


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_private_sessions_subagent_is_private(ada, team, is_forgotten):
    session = ada.transcript().talk("Staff matters", "Noted").save()
    session.subagent().talk("Look it up", "Found").save()
    ada.run("scan")
    ada.run("edit", session.session_id, "--tag", "private")
    remember(ada, "The walrus is let go", "--session", f"{session.session_id}/agent-a1b2c3")
    remember(ada, "Totals use decimals")
    if is_forgotten:
        ada.run("forget", session.session_id, "--yes")
    sync(ada)
    assert "decimals" in shared(team) and "walrus" not in all_objects(team)


def test_a_private_session_that_goes_on_past_a_broken_note_is_private(ada, team):
    session = private_session(ada)
    ada.edit(ada.file_of(session), "---\nid:", "A line on top\n---\nid:")
    session.talk("More", "Yes").save()
    ada.run("scan")
    remember(ada, "The walrus is let go", "--session", session.session_id)
    sync(ada)
    assert ada.notes("--kind", "session") and "walrus" not in all_objects(team)


def test_forgetting_a_merges_private_source_does_not_share_the_merge(ada, team):
    session = ada.capture("Staff matters", "Noted")
    notes = remember(ada, "The walrus is let go", "--session", session.session_id), remember(ada, "Rotas change")
    ada.run("merge", *(note["id"] for note in notes))
    ada.run("edit", session.session_id, "--tag", "private")
    ada.run("forget", notes[0]["id"], "--yes")
    sync(ada)
    assert "walrus" in ada.text() and "walrus" not in all_objects(team)


def test_a_merged_projects_notes_stay_here_through_a_merge_an_import_and_a_rename(pair, team, tmp_path):
    laptop, desktop = pair
    notes = laptop.json("remember", "A walrus", "--project", "proto"), remember(laptop, "Rotas change")
    remember(laptop, "Caches expire", "--kind", "insight", "--title", "Caching")
    laptop.run("remember", "Another walrus", "--project", "proto")
    join(laptop, team, "Ada")
    laptop.run("projects", "merge", "proto", "shop")
    laptop.run("import", write(tmp_path / "list.md", "- **insight: Caching:** A cached walrus\n"), "--project", "proto")
    sync(laptop, desktop)
    desktop.run("merge", *(note["id"] for note in notes))
    sync(desktop, laptop)
    laptop.run("projects", "rename", "shop", "proto")
    sync(laptop)
    assert "Caches expire" in shared(team) and "walrus" not in all_objects(team)


def test_a_projects_export_keeps_a_forgotten_session_private(ada, ben, team, tmp_path):
    session = private_session(ada)
    remember(ada, "The walrus is let go", "--session", session.session_id)
    ada.run("forget", session.session_id, "--yes")
    ben.run("import", write(tmp_path / "shop.json", ada.run("export", "--project", "shop").stdout))
    sync(ben)
    assert "walrus" in ben.text() and "walrus" not in all_objects(team)


@pytest.mark.parametrize("trouble", ["broken settings", "busy worker"])
def test_a_sessions_tags_outlast_trouble_with_its_hook(ada, trouble):
    session, settings = ada.transcript().talk("Staff matters", "Noted").save(), ada.state / "config.yaml"

    def hook():
        with ada.active():
            worker_process.request(str(ada.state), {"session_id": session.session_id, "tags": "private"})

    if trouble == "broken settings":
        before = settings.read_text() if settings.exists() else ""
        settings.write_text("backend: [")
        hook()
        ada.wait_for_worker()
        settings.write_text(before)
        ada.run("scan")
    else:
        with open(worker_process.try_lock(str(ada.state))):
            hook()
            ada.run("scan")
            shutil.rmtree(ada.state / "requests")
    assert "private" in ada.file_of(session).read_text().split("---\n")[1]


def test_a_pruned_sessions_sequel_can_be_made_private(ada, team):
    session = ada.capture("Staff matters", "Noted")
    ada.run("prune", "--kind", "session", "--older-than", "1d", "--yes")
    session.time = dates.now()
    session.talk("More of that", "Noted").save()
    ada.run("scan")
    ada.run("edit", ada.notes("--kind", "session")[0]["id"], "--tag", "private")
    ada.run("remember", "The walrus is let go", "--project", "shop", CLAUDE_CODE_SESSION_ID=session.session_id)
    sync(ada)
    assert "walrus" not in all_objects(team)


def test_what_is_not_private_is_shared_after_a_move_or_its_sessions_deletion(ada, team):
    session = ada.transcript().talk("Totals", "Noted").save()
    session.subagent().talk("Look it up", "Found").save()
    ada.run("scan")
    remember(ada, "Totals use decimals", "--session", f"{session.session_id}/agent-a1b2c3")
    remember(ada, "Use pnpm", "--supersedes", ada.json("remember", "Use pnpm", "--global")["id"])
    ada.file_of(session).unlink()
    sync(ada)
    assert "decimals" in shared(team) and "pnpm" in shared(team)


def test_a_private_session_adds_to_no_shared_insight(ada, team):
    topic = "--kind", "insight", "--title", "Caching"
    remember(ada, "Caches expire", *topic)
    session = private_session(ada)
    own = [remember(ada, f"A walrus, {number}", *topic, "--session", session.session_id)["id"] for number in (1, 2)]
    sync(ada)
    assert own[0] == own[1] and "Caches expire" in shared(team) and "walrus" not in all_objects(team)


def test_no_other_project_is_shared_by_its_name_an_alias_or_a_merge(machine, team, monkeypatch):
    name = "example.com/acme/shop"
    machine.run("remember", "The first rule", "--project", name)
    diary = machine.capture("Dear diary", "Yes", cwd="/srv/diary")
    join(machine, team, "Ada")
    with serving(machine) as agent:
        agent.call("save", text="Named", kind="fact", project=name, entities=[{"name": "shop", "aliases": ["store"]}])
    assert machine.json("graph", "store")["entities"][0]["name"] == "shop"
    machine.run("remember", "A walrus in another store", "--project", "store")
    machine.run("projects", "merge", "diary", name)
    secret = machine.json("remember", "A walrus in the diary", "--project", "diary")
    machine.run("remember", "A walrus, in short", "--kind", "summary", "--session", diary.session_id)
    machine.run("merge", secret["id"], machine.json("remember", "To be merged", "--project", name)["id"])
    machine.run("projects", "merge", name, "store")
    machine.run("remember", "Still shared", "--project", name)
    (machine.home / "shop").mkdir()
    monkeypatch.chdir(machine.home / "shop")
    machine.run("remember", "A walrus in my own shop")
    sync(machine)
    assert "Still shared" in shared(team) and "walrus" not in all_objects(team).lower()


def inside(session):
    return {"CLAUDE_CODE_SESSION_ID": session.session_id, "CLAUDECODE": "1"}


@pytest.mark.parametrize(("prompt", "is_shared"), [("Hello", True), ("Hello #private", False)])
def test_an_edit_waits_for_the_session_that_made_it(ada, team, prompt, is_shared):
    note = ada.json("remember", "Deploy on Fridays", "--project", "shop", **inside(ada.capture("Begin", "Yes")))
    sync(ada)
    assert "Fridays" in shared(team)
    later = ada.transcript().talk(prompt, "Yes").save()
    ada.run("edit", note["id"], "--text", "Ask the walrus", **inside(later))
    sync(ada)
    assert "walrus" not in all_objects(team)
    ada.run("scan")
    sync(ada)
    assert ("walrus" in all_objects(team)) == is_shared


def test_a_session_that_is_not_captured_adds_nothing_to_a_shared_insight(ada, team):
    insight = "--kind", "insight", "--title", "Releases", "--project", "shop"
    for text, session in (("Deploy on Fridays", ada.capture("Begin", "Yes")), ("Ask the walrus", ada.transcript())):
        ada.run("remember", text, *insight, **inside(session))
        sync(ada)
    assert "Fridays" in shared(team) and "walrus" in ada.text() and "walrus" not in all_objects(team)
