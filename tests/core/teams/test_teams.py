"""Sharing a project's memories through a second remote."""

import json
import shutil
from datetime import timedelta

import memvault
from memvault import dates
from support.foreign import sessionmem, write
from support.machine import all_objects, git
from support.teams import join, remember, shared, sync

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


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
    assert shared(team) == expected and "Soon forgotten" not in shared(team)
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


def test_a_team_shares_through_an_empty_plain_folder(machine, new_machine, tmp_path):
    folder, other = tmp_path / "shared drive", new_machine("ben")
    folder.mkdir()
    (folder / ".DS_Store").write_bytes(b"")
    token = "the walrus passphrase"
    remember(machine, f"Deploys need the VPN and {token}")
    machine.run("sources", "add", folder, "--team", "--project", "shop", code=1)  # not confirmed
    assert [file.name for file in folder.iterdir()] == [".DS_Store"]
    other.run("init")
    join(machine, folder, "Ada")
    join(other, folder, "Ben")
    remember(other, "Releases are on Mondays")
    sync(other, machine)
    assert [hit["author"] for hit in other.hits("VPN") + machine.hits("Mondays")] == ["Ada", "Ben"]
    machine.run("purge", "--yes", input=token)
    machine.run("sync")
    assert token not in git(folder, "log", "--all", "-p")


def test_a_plain_folder_of_other_files_is_refused_and_left_alone(machine, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    (folder / "plan.md").write_text("A plan")
    refused = machine.run("sources", "add", folder, "--team", "--project", "shop", "--yes", code=2)
    assert "holds other files" in refused.stderr and [file.name for file in folder.iterdir()] == ["plan.md"]
