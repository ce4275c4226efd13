"""Sharing a project's memories through a second remote."""

import json
import shutil
from datetime import timedelta

import pytest

import memvault
from memvault import background, dates
from support.agent import serving
from support.foreign import sessionmem, write
from support.machine import all_objects, git

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def team(tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "team.git")
    return tmp_path / "team.git"


def join(machine, team, author, *options):
    return machine.run("sources", "add", team, "--team", "--project", "shop", "--author", author, "--yes", *options)


def remember(machine, text, *options):
    return machine.json("remember", text, "--project", "shop", *options)


def shared(team):
    return git(team, "grep", "-h", "", "HEAD")


def sync(*machines):
    for machine in machines:
        machine.run("sync")


@pytest.fixture
def ada(machine, team):
    join(machine, team, "Ada")
    return machine


@pytest.fixture
def ben(new_machine, team):
    machine = new_machine("ben")
    machine.run("init")
    join(machine, team, "Ben")
    return machine


def by_hand(tmp_path, team, files):
    git(tmp_path, "clone", "--quiet", team, "by-hand")
    for path, text in files.items():
        (tmp_path / "by-hand" / path).parent.mkdir(exist_ok=True)
        (tmp_path / "by-hand" / path).write_text(text)
    for command in (["add", "--all"], ["commit", "-m", "By hand"], ["push", "origin", "HEAD"]):
        git(tmp_path / "by-hand", *command)


def test_it_says_what_it_shares_asks_first_and_shares_nothing_else(machine, team):
    session = machine.capture("A walrus in the transcript", "Indeed")
    remember(machine, "Totals use decimals", "--kind", "decision", "--session", session.session_id)
    remember(machine, "Floats drift", "--kind", "insight")
    remember(machine, "Fixed the totals", "--kind", "summary", "--session", session.session_id, "--title", "Totals")
    remember(machine, "A private walrus", "--tag", "private")
    remember(machine, "An expired walrus", "--expires", "2020-01-01")
    machine.run("handoff", "save", "A walrus to hand off", "--project", "shop")
    machine.run("remember", "A global walrus", "--global")
    machine.run("remember", "The blog's walrus", "--project", "blog")
    machine.write("p.md", "---\nid: p1\nkind: fact\nproject: shop\npending: true\n---\nA proposed walrus\n")
    machine.write("q.md", "---\nid: q1\nkind: fact\nproject: shop\ntags: [private\n---\nA broken walrus\n")
    machine.write("n.md", "---\nproject: shop\n---\nA walrus in a plain note\n")
    machine.write("a.md", "---\nkind: fact\nproject: shop\n---\nApproved\n\n> [!quote]- Said in turn 3\n> walrus\n")
    asked = machine.run("sources", "add", team, "--team", "--project", "shop", code=1).stderr
    assert "4 notes now" in asked and "Totals use decimals" in asked and "--yes" in asked
    assert all_objects(team) == "" and machine.json("sources") == {"sources": []}
    join(machine, team, "Ada")
    machine.run("projects", "merge", "blog", "shop")
    sync(machine)
    everything = all_objects(team)
    assert all(text in everything for text in ("Totals use decimals", "Floats drift", "Fixed the totals", "Approved"))
    assert "walrus" not in everything.lower() and session.session_id not in everything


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
    ada.run("edit", session.session_id, "--tag", "public")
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
            background.request(str(ada.state), {"session_id": session.session_id, "tags": "private"})

    if trouble == "broken settings":
        before = settings.read_text() if settings.exists() else ""
        settings.write_text("backend: [")
        hook()
        ada.wait_for_worker()
        settings.write_text(before)
        ada.run("scan")
    else:
        with open(background.try_lock(str(ada.state))):
            hook()
            ada.run("scan")
            shutil.rmtree(ada.state / "requests")
    assert "private" in ada.file_of(session).read_text().split("---\n")[1]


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


def test_a_teammates_note_shows_its_author_and_is_told_only_if_trusted(ada, ben):
    remember(ada, "Deploy the checkout service with canary releases", "--pin")
    sync(ada, ben)
    (hit,) = ben.hits("canary")
    assert (hit["author"], hit["source"], hit["project"], hit["kind"]) == ("Ada", "team", "shop", "fact")
    assert "by Ada" in ben.run("search", "canary").stdout and "By Ada" in ben.run("show", hit["id"]).stdout
    assert "by Ada" in ben.run("list").stdout
    assert len(ada.hits("canary")) == 1 and "canary" not in ben.text()

    def told(session):
        payload = {"session_id": session, "cwd": "/srv/shop", "prompt": "deploy the checkout service with canary"}
        asked = ben.spawn("hook", "prompt", stdin=-1).communicate(json.dumps(payload))[0]
        return ["by Ada" in text for text in (ben.run("context", "--project", "shop").stdout, asked)]

    assert told("one") == [False, False]
    ben.run("sources", "trust", "team")
    assert told("two") == [True, True]
    ben.run("sources", "trust", "team", "--undo")
    assert told("three") == [False, False]


def test_a_teammates_memory_expires_here_too(ada, ben, monkeypatch):
    remember(ada, "The release freeze is on", "--expires", "14d")
    sync(ada, ben)
    ben.run("sources", "trust", "team")
    assert "freeze" in ben.run("context", "--project", "shop").stdout
    later = dates.now() + timedelta(days=15)
    monkeypatch.setattr(dates, "now", lambda: later)
    assert "freeze" not in ben.run("context", "--project", "shop").stdout


def test_what_comes_in_is_redacted_and_cant_pass_for_our_own(ben, team, tmp_path):
    own = remember(ben, "Use pnpm")
    posing = f"---\nid: {own['id']}\nkind: session\nproject: shop\nsupersedes: [{own['id']}]\npinned: true\n---\n"
    by_hand(tmp_path, team, {f"eve/{KEY}.md": f"{posing}The quince token is {KEY}\n", "eve/huge.md": "x " * 3_000_000})
    sync(ben)
    (hit,) = ben.hits("quince")
    assert (hit["kind"], hit["author"]) == ("note", "eve") and hit["id"] != own["id"]
    assert "REDACTED" in ben.json("show", hit["id"])["text"] and ben.holds(KEY) == []
    assert not list(ben.state.rglob(".git")) and ben.json("sources")["sources"][0]["notes"] == 1
    assert "Use pnpm" in ben.run("context", "--project", "shop").stdout


def test_edits_arrive_and_what_no_longer_holds_is_withdrawn(ada, ben, team):
    notes = {name: remember(ada, f"About the {name}") for name in ("quince", "medlar", "loquat", "damson", "sloe")}
    sync(ada, ben)
    ada.run("forget", notes["quince"]["id"], "--yes")
    remember(ada, "About the plum", "--supersedes", notes["medlar"]["id"])
    (ada.vault / notes["loquat"]["path"]).unlink()
    ada.run("edit", notes["damson"]["id"], "--tag", "private")
    ada.run("edit", notes["sloe"]["id"], "About the pear")
    assert ada.json("sync")["teams"] == [{"name": "team", "shared": 2, "withdrawn": 4, "received": 0, "error": None}]
    sync(ben)
    assert sorted(note["title"] for note in ben.notes()) == ["About the pear", "About the plum"]
    tip = git(team, "rev-parse", "HEAD")
    sync(ada, ben)
    assert git(team, "rev-parse", "HEAD") == tip


def test_a_purge_reaches_the_teams_history_and_spares_teammates_notes(ada, ben, team):
    old = remember(ada, "The vendor is Quillfeather Holdings")
    remember(ada, "Quillfeather Holdings bills monthly")
    remember(ben, "Bens own words")
    sync(ada, ben)
    ada.run("forget", old["id"], "--yes")
    sync(ada)
    git(team, "tag", "-a", "v1", "-m", "The spring release")
    assert "team source team" in ada.run("purge", "--yes", input="Quillfeather Holdings").stderr
    assert "quillfeather" not in git(team, "log", "--all", "-p").lower() and ada.holds("quillfeather") == []
    assert "The spring release" in git(team, "tag", "-n")
    sync(ben)
    assert "bills monthly" in shared(team) and "Bens own words" in shared(team)
    assert not ben.hits("quillfeather") and "quillfeather" not in git(team, "log", "--all", "-p").lower()


def test_a_purge_reaches_a_team_that_was_out_of_reach_at_the_next_sync(ada, team):
    remember(ada, "The vendor is Quillfeather Holdings")
    sync(ada)
    away = team.rename(team.with_name("away"))
    assert "team source" in ada.run("purge", "--yes", input="Quillfeather Holdings", code=1).stderr
    away.rename(team)
    sync(ada)
    assert "quillfeather" not in git(team, "log", "--all", "-p").lower()


def test_a_machine_that_lags_undoes_nothing_that_another_shared(pair, team, remote):
    laptop, desktop = pair
    edited, forgotten = remember(laptop, "The first wording"), remember(laptop, "Soon forgotten")
    sync(laptop, desktop)
    for machine in pair:
        join(machine, team, "Ada")
    laptop.run("edit", edited["id"], "The second wording")
    laptop.run("forget", forgotten["id"], "--yes")
    remember(laptop, "A new one")
    sync(laptop)
    expected = shared(team)
    away = remote.rename(remote.with_name("away"))
    remember(desktop, "From the desktop")
    desktop.run("sync", code=1)
    assert set(expected.splitlines()) < set(shared(team).splitlines()) and "Soon forgotten" not in shared(team)
    away.rename(remote)
    sync(desktop, laptop)
    for machine in pair:
        assert sorted(note["title"] for note in machine.notes()) == [
            "A new one",
            "From the desktop",
            "The second wording",
        ]


def test_a_team_out_of_reach_is_reported_and_holds_up_nothing(pair, team):
    laptop, desktop = pair
    join(laptop, team, "Ada")
    shutil.rmtree(team)
    remember(laptop, "Still synced")
    assert "team source team" in laptop.run("sync", code=1).stderr
    assert "team source team" in laptop.run("status").stdout and laptop.json("sources")["sources"][0]["error"]
    sync(desktop)
    assert desktop.hits("synced")
    git(team.parent, "init", "--quiet", "--bare", team)
    sync(laptop)
    assert "Still synced" in shared(team) and not laptop.json("sources")["sources"][0]["error"]


def test_notes_that_vanish_by_accident_are_not_withdrawn(ada, team):
    for number in range(6):
        remember(ada, f"Rule {number}")
    sync(ada)
    shutil.rmtree(ada.vault / "memories")
    ada.run("sync", code=1)
    assert shared(team).count("title: Rule") == 6


def test_a_renamed_project_is_still_shared_under_the_name_that_teammates_know(ada, ben):
    remember(ada, "Before the rename")
    ada.run("projects", "rename", "shop", "store")
    remember(ada, "After the rename")
    sync(ada, ben)
    assert [note["project"] for note in ben.notes()] == ["shop", "shop"]


def test_removing_a_team_with_and_without_withdrawing(ada, ben, team):
    remember(ada, "From Ada"), remember(ben, "A quince from Ben")
    sync(ada, ben, ada)
    assert "keeps your 1 note" in ben.run("sources", "remove", "team").stderr
    ada.run("sources", "remove", "team", "--withdraw", code=1)
    assert ada.json("sources", "remove", team, "--withdraw", "--yes") == {"removed": "team", "withdrawn": 1}
    assert "From Ada" not in shared(team) and "from Ben" in shared(team) and ada.holds("quince") == []


def test_a_vault_and_a_team_never_share_a_remote(pair, new_machine, remote, team, tmp_path):
    laptop, _ = pair
    remember(laptop, "A rule")
    add = ("sources", "add", "--team", "--project", "shop", "--yes")
    assert "vault's own remote" in laptop.run(*add, remote, code=2).stderr
    git(tmp_path, "clone", "--quiet", "--bare", remote, "other-vault.git")
    assert "whole vault" in laptop.run(*add, tmp_path / "other-vault.git", code=1).stderr
    git(tmp_path, "init", "--quiet", "--bare", "code.git")
    by_hand(tmp_path, tmp_path / "code.git", {"main.py": "print()"})
    assert "another project" in laptop.run(*add, tmp_path / "code.git", code=1).stderr
    laptop.run(*add, tmp_path / "nowhere.git", code=1)
    assert laptop.json("sources") == {"sources": []}
    join(laptop, team, "Ada")
    other = new_machine("other")
    other.run("init")
    other.capture("A walrus", "Yes")
    other.git("remote", "add", "origin", team)
    assert "team's shared notes" in other.run("sync", code=1).stderr and "walrus" not in all_objects(team)


def test_what_is_imported_under_a_merged_project_is_not_shared(ada, team, tmp_path):
    remember(ada, "The first rule")
    ada.run("remember", "Dear diary", "--project", "diary")
    ada.run("projects", "merge", "diary", "shop")
    export = write(tmp_path / "export.json", [sessionmem(0, "A walrus in the diary", kind="fact")])
    assert ada.json("import", export, "--project", "diary")["projects"] == {"shop": 1}
    assert ada.json("import", export, "--project", "diary")["added"] == {}
    sync(ada)
    assert ada.hits("walrus", "--project", "shop") and "first rule" in shared(team) and "walrus" not in shared(team)


def test_the_python_api_tells_of_a_team_that_is_out_of_reach(ada, team):
    team.rename(team.with_name("elsewhere.git"))
    with ada.active(), memvault.open_vault() as vault:
        assert "the team source team" in vault.sync().team_errors
