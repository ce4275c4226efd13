"""Forgotten text goes, and stays gone. Expired text is found by nothing that search hides it from.

The walrus is forgotten. The quince is made the same way and isn't, so it has to stay.
"""

import json
import shutil
from datetime import timedelta

import pytest
from policy_steps import agent_in, fork_of, hook, model_saying

from memvault import dates
from support.agent import serving
from support.machine import all_objects, git
from support.server import listening
from support.teams import remember, sync


def assert_only_the_quince_is_left(machine):
    assert "quince" in machine.text().lower(), "the control should stay"
    assert "walrus" not in machine.text().lower(), "forgotten text is in the vault"


def forget_by_command(machine, session):
    return machine.run("forget", session.session_id, "--yes").output


def forget_by_mcp(machine, session):
    with serving(machine) as agent:
        return agent.call("forget", ids=[session.session_id])


def forget_by_http(machine, session):
    with listening(machine) as server:
        return json.dumps(server.post("forget", ids=[session.session_id]))


def delete_by_hand(machine, session):
    machine.file_of(session).unlink()
    return machine.run("sync").output


# Handoffs


def hand_off(machine, session_id, text, project="shop"):
    machine.run("handoff", "save", text, "--project", project, CLAUDE_CODE_SESSION_ID=session_id)


def told(machine):
    """Return all that a new session in the project `shop` can be told."""
    at_start = hook(machine, "session-start", cwd="/home/dev/shop", source="startup")
    machine.wait_for_worker()
    commands = ("context",), ("handoff", "show")
    return at_start + "".join(machine.run(*command, "--project", "shop").stdout for command in commands)


def two_handoffs(machine):
    """Return the session that saved the later one."""
    for prompt, text in (("Garden matters", "Next, prune the quince"), ("Staff matters", "Next, tell the walrus")):
        session = machine.capture(prompt, "Noted")
        hand_off(machine, session.session_id, text)
    assert "walrus" in machine.run("context", "--project", "shop").stdout
    return session


@pytest.mark.parametrize("forget", [forget_by_command, forget_by_mcp, forget_by_http, delete_by_hand])
def test_a_forgotten_sessions_handoff_goes_and_the_one_before_is_told(machine, forget):
    forget(machine, two_handoffs(machine))
    now = told(machine)
    assert "quince" in now and "walrus" not in now
    assert_only_the_quince_is_left(machine)


@pytest.mark.parametrize("saved", ["over MCP", "before the capture", "by a subagent", "for another project", "twice"])
def test_a_handoff_goes_with_its_session_however_it_was_saved(machine, saved):
    for word in ("quince", "walrus"):
        session = machine.transcript().talk("Some matters", "Noted").save()
        session.subagent().talk("Look it up", "Found").save()
        if saved != "before the capture":
            machine.run("scan")
        if saved == "over MCP":
            with serving(machine) as agent:
                agent.call("save", text=f"The {word}", kind="handoff", project="shop", session=session.session_id)
        else:
            session_id = session.session_id + "/agent-a1b2c3" * (saved == "by a subagent")
            hand_off(machine, session_id, f"The {word}", "blog" if saved == "for another project" else "shop")
        if saved == "twice":
            hand_off(machine, session.session_id, f"Still the {word}")
        machine.wait_for_worker()
        machine.run("scan")
    forget_by_command(machine, session)
    assert_only_the_quince_is_left(machine)


def test_a_handoff_that_another_machine_saved_meanwhile_goes_too(pair):
    laptop, desktop = pair
    kept, forgotten = laptop.capture("Garden matters", "Noted"), laptop.capture("Staff matters", "Noted")
    sync(laptop, desktop)
    hand_off(desktop, kept.session_id, "Next, prune the quince")
    hand_off(desktop, forgotten.session_id, "Next, tell the walrus")
    forget_by_command(laptop, forgotten)
    sync(laptop, desktop, laptop)
    for machine in pair:
        assert "walrus" not in machine.run("context", "--project", "shop").stdout
        assert_only_the_quince_is_left(machine)


def test_a_session_that_goes_on_after_it_was_forgotten_leaves_no_handoff_to_be_told(machine):
    session = two_handoffs(machine)
    forget_by_command(machine, session)
    machine.env["CLAUDE_CODE_SESSION_ID"] = session.session_id
    machine.spawn("handoff", "save", "Still the walrus", "--project", "shop").communicate()  # it may refuse
    del machine.env["CLAUDE_CODE_SESSION_ID"]
    context = machine.run("context", "--project", "shop").stdout
    assert "quince" in context and "walrus" not in context


def test_a_models_summary_handoff_and_proposals_go_but_what_was_saved_on_purpose_stays(machine):
    session = machine.capture("Finance wants every price in whole cents", "Converted.")
    proposal = {"kind": "decision", "text": "The walrus pays in whole cents", "quote": "every price in whole cents"}
    with model_saying(machine, summary="The walrus paid", handoff="Bill the walrus", memories=[proposal]):
        machine.run("summarize")
    assert sum(b"walrus" in data for data in machine.files().values()) == 3
    for kind in ("fact", "insight"):
        remember(machine, f"A quince {kind}", "--kind", kind, "--session", session.session_id)
    forget_by_command(machine, session)
    assert sorted(note["kind"] for note in machine.notes()) == ["fact", "insight"]
    assert_only_the_quince_is_left(machine)


def test_pruning_a_session_for_its_age_keeps_its_handoff_and_lets_a_fork_be_captured(machine):
    session = machine.capture("Prune the quince", "Noted")
    hand_off(machine, session.session_id, "Next, pick the medlar")
    machine.run("prune", "--kind", "session", "--older-than", "1d", "--yes")
    assert machine.notes("--kind", "session") == [] and machine.hits("medlar", "--kind", "handoff")
    fork = fork_of(machine, session)
    fork.time = dates.now()
    fork.talk("And the loquat", "Noted").save()
    machine.run("scan")
    assert machine.hits("loquat")


# Entities


def describe(machine, session, name, description, kind="summary"):
    entities = [{"name": name, "type": "tool", "description": description}]
    with listening(machine) as server:
        server.post("save", text="Some work", kind=kind, project="shop", session=session.session_id, entities=entities)


def assert_gone_or_named(machine, output):
    assert "quince" in machine.run("graph", "Shears").stdout, "the control should stay"
    assert "walrus" not in machine.text() or "Tusk" in output, "the entity stays, and forget doesn't name it"


@pytest.mark.parametrize("kind", ["summary", "handoff"])
@pytest.mark.parametrize("forget", [forget_by_command, forget_by_mcp])
def test_an_entity_that_only_a_forgotten_session_described_is_removed_or_named(machine, forget, kind):
    kept, forgotten = machine.capture("Garden matters", "Noted"), machine.capture("Staff matters", "Noted")
    describe(machine, kept, "Shears", "For the quince")
    describe(machine, forgotten, "Tusk", "The walrus payroll", kind)
    assert "walrus" in machine.run("graph", "Tusk").stdout
    assert_gone_or_named(machine, forget(machine, forgotten))


def test_so_is_one_that_claude_memorys_tool_added(machine):
    kept, forgotten = machine.capture("Garden matters", "Noted"), machine.capture("Staff matters", "Noted")
    with agent_in(machine, machine.home, "--tools", "claude-memory") as agent:
        for session, name, description in ((kept, "Shears", "For the quince"), (forgotten, "Tusk", "A walrus")):
            entities = [{"name": name, "type": "tool", "description": description}]
            agent.call("kg_add", entities=entities, project="shop", session_id=session.session_id)
    assert_gone_or_named(machine, forget_by_command(machine, forgotten))


def test_an_entity_that_another_session_or_a_person_described_too_is_kept(machine):
    kept, forgotten = machine.capture("Garden matters", "Noted"), machine.capture("Staff matters", "Noted")
    machine.write("entities/ladder.md", "---\nkind: entity\ntitle: Ladder\ntype: tool\n---\nFor the medlar\n")
    with listening(machine) as server:
        for session, entities in (
            (forgotten, [{"name": "Shears", "description": "Sharp"}, {"name": "Ladder", "description": "Tall"}]),
            (kept, [{"name": "Shears", "description": "For the quince"}]),
        ):
            server.post("save", text="Work", kind="summary", session=session.session_id, entities=entities)
    forget_by_command(machine, forgotten)
    assert "quince" in machine.run("graph", "Shears").stdout and "medlar" in machine.run("graph", "Ladder").stdout


# Forks


@pytest.mark.parametrize(
    "case", ["plain", "deleted by hand", "the origin's transcript is gone", "the state is lost", "a fork of a fork"]
)
def test_a_later_fork_of_a_forgotten_session_comes_without_its_history(machine, case):
    origin = machine.transcript().talk("The walrus deal", "A walrus indeed").tool("Bash", "walrus", command="ls").save()
    control = machine.capture("Prune the quince", "Noted")
    (delete_by_hand if case == "deleted by hand" else forget_by_command)(machine, origin)
    if case == "the origin's transcript is gone":
        origin.path.unlink()
    if case == "the state is lost":
        origin.path.unlink()
        shutil.rmtree(machine.state)
    fork = fork_of(machine, origin).talk("Another way", "Fine").save()
    if case == "a fork of a fork":
        fork_of(machine, fork).talk("A third way", "Fine").save()
    control = fork_of(machine, control).talk("Another tree", "Fine").save()
    machine.run("scan")
    assert machine.turns(control)[0] == ("user", "Prune the quince")
    assert_only_the_quince_is_left(machine)
    fork.talk("And on", "Fine").save()
    machine.run("scan")
    assert_only_the_quince_is_left(machine)


def test_a_fork_on_another_machine_comes_without_the_forgotten_history(pair):
    laptop, desktop = pair
    origin, control = laptop.capture("The walrus deal", "Noted"), laptop.capture("Prune the quince", "Noted")
    forget_by_command(laptop, origin)
    sync(laptop, desktop)
    forks = [fork_of(desktop, each).talk("Another way", "Fine").save() for each in (origin, control)]
    desktop.run("scan")
    assert desktop.turns(forks[1])[0] == ("user", "Prune the quince")
    assert_only_the_quince_is_left(desktop)


def test_a_fork_brings_back_no_title_and_no_proposal_of_the_forgotten_session(machine):
    forks = []
    for word in ("quince", "walrus"):
        origin = machine.capture(f"Always mention the {word} first.", "Noted")
        fork = fork_of(machine, origin).talk("Another way", "Fine")
        forks.append(fork.raw(type="ai-title", aiTitle=f"The {word} deal", sessionId=fork.session_id))
    forget_by_command(machine, origin)
    for fork in forks:
        fork.save()
    machine.run("scan")
    assert_only_the_quince_is_left(machine)


def test_the_next_session_is_not_told_the_history_of_a_fork_that_awaits_capture(machine):
    answers = {}
    for month, word in ((4, "quince"), (5, "walrus")):
        origin = machine.capture(f"About the {word}", "Noted")
        if word == "walrus":
            forget_by_command(machine, origin)
        fork = fork_of(machine, origin)
        fork.time = fork.time.replace(month=month)
        fork.talk("Another way", "Fine").save()
        answers[word] = hook(machine, "session-start", cwd="/home/dev/shop", transcript_path=fork.path.with_stem("new"))
        machine.wait_for_worker()
    assert "quince" in answers["quince"] and "walrus" not in answers["walrus"]


def test_a_fork_that_was_captured_before_stays_and_is_named(machine):
    origin = machine.capture("Prune the quince", "Noted")
    fork = fork_of(machine, origin).talk("Another way", "Fine").save()
    machine.run("scan")
    assert machine.json("show", fork.session_id)["id"] in forget_by_command(machine, origin)
    sync(machine)
    assert [hit["session_id"] for hit in machine.hits("quince")] == [fork.session_id]


def test_an_earlier_export_does_not_bring_a_forgotten_session_or_its_handoff_back(machine, tmp_path):
    session = two_handoffs(machine)
    session.talk("The walrus deal", "Noted").save()
    machine.run("scan")
    (tmp_path / "export.json").write_text(machine.run("export").stdout)
    forget_by_command(machine, session)
    machine.run("import", tmp_path / "export.json")
    assert_only_the_quince_is_left(machine)


# Markers that are deleted by hand


def keep_out(machine, folder):
    """Return a session that has a marker in `forgotten` or `excluded`, and the markers."""
    session = machine.transcript().talk("The walrus deal", "Noted").save()
    if folder == "forgotten":
        machine.run("scan")
        forget_by_command(machine, session)
    else:
        machine.run("exclude", session.session_id)
    markers = {path: data for path, data in machine.files().items() if path.startswith(f"{folder}/")}
    assert markers
    return session, markers


def assert_it_is_kept_out(machine, session, markers):
    session.talk("More on the walrus", "Noted").save()
    machine.capture("Prune the quince", "Noted")
    assert_only_the_quince_is_left(machine)
    assert markers.items() <= machine.files().items()


@pytest.mark.parametrize("folder", ["forgotten", "excluded"])
@pytest.mark.parametrize("command", ["scan", "sync"])
@pytest.mark.parametrize("deleted", ["the folder", "its files", "the folder and the state"])
def test_a_deleted_marker_is_put_back_with_a_notice(machine, folder, command, deleted):
    session, markers = keep_out(machine, folder)
    assert "marker" not in machine.run(command).stderr
    if deleted == "its files":
        for path in markers:
            (machine.vault / path).unlink()
    else:
        shutil.rmtree(machine.vault / folder)
    if deleted == "the folder and the state":
        shutil.rmtree(machine.state)
    notice = machine.run(command).stderr
    assert markers.items() <= machine.files().items(), "the marker should be back"
    assert folder in notice or "marker" in notice
    assert_it_is_kept_out(machine, session, markers)


@pytest.mark.parametrize("folder", ["forgotten", "excluded"])
def test_a_deleted_marker_outlasts_another_commands_commit_and_the_worker(machine, folder):
    session, markers = keep_out(machine, folder)
    shutil.rmtree(machine.vault / folder)
    remember(machine, "Something else")
    hook(machine, "session-end", cwd="/srv/shop")
    machine.wait_for_worker()
    assert_it_is_kept_out(machine, session, markers)


@pytest.mark.parametrize("folder", ["forgotten", "excluded"])
@pytest.mark.parametrize("sent_by", ["sync", "plain git"])
def test_a_marker_deleted_on_one_machine_still_holds_on_another(pair, remote, folder, sent_by):
    laptop, desktop = pair
    session, markers = keep_out(laptop, folder)
    sync(laptop, desktop)
    shutil.rmtree(desktop.vault / folder)
    if sent_by == "sync":
        sync(desktop)
    else:  # as an Obsidian git plugin does
        desktop.git("commit", "--quiet", "--all", "--message", "Tidy up")
        desktop.git("push", "--quiet", "origin", "HEAD")
    sync(laptop)
    assert_it_is_kept_out(laptop, session, markers)
    sync(laptop)
    assert set(markers) <= set(git(remote, "ls-tree", "-r", "--name-only", "HEAD").splitlines())
    assert "More on the walrus" not in all_objects(remote)


def test_a_marker_that_a_command_removed_is_not_put_back(pair):
    laptop, desktop = pair
    session, _ = keep_out(laptop, "excluded")
    sync(laptop, desktop)
    laptop.run("exclude", session.session_id, "--undo")
    sync(laptop, desktop, laptop)
    session.copy_to(desktop)
    for machine in pair:
        machine.run("scan")
        assert machine.hits("walrus")


# Expired notes


def through_mcp(machine, *options, tool="search", **arguments):
    with agent_in(machine, machine.home, *options) as agent:
        return agent.call(tool, **arguments)


def through_the_viewer(machine, path):
    with listening(machine) as server:
        return server.page(path)


LISTS = {
    "list": lambda machine: machine.run("list").stdout,
    "list of a kind": lambda machine: machine.run("list", "--kind", "memory", "--project", "shop", "--json").stdout,
    "list of pins": lambda machine: machine.run("list", "--state", "pinned").stdout,
    "MCP": through_mcp,
    "HTTP timeline": lambda machine: through_the_viewer(machine, "/v1/timeline"),
    "viewer's timeline": lambda machine: through_the_viewer(machine, "/"),
    "viewer's memories": lambda machine: through_the_viewer(machine, "/memories"),
}


@pytest.mark.parametrize("name", LISTS)
def test_no_list_shows_an_expired_memory(machine, name):
    remember(machine, "Prune the quince", "--pin", "--expires", "2999-01-01")
    remember(machine, "The walrus freeze is on", "--pin", "--expires", "2020-01-01")
    assert not machine.hits("walrus")
    listed = LISTS[name](machine)
    assert "quince" in listed and "walrus" not in listed


def test_a_memory_leaves_lists_and_counts_when_its_time_comes_with_no_change_to_its_file(machine, monkeypatch):
    remember(machine, "Prune the quince")
    remember(machine, "The walrus freeze is on", "--expires", "14d")
    assert len(machine.notes()) == machine.json("stats")["notes"]["fact"] == 2
    later = dates.now() + timedelta(days=15)
    monkeypatch.setattr(dates, "now", lambda: later)
    assert [note["title"] for note in machine.notes()] == ["Prune the quince"]
    assert machine.json("stats")["notes"]["fact"] == 1


def test_an_expired_memory_can_still_be_opened_reviewed_and_pruned(machine):
    note = remember(machine, "The walrus freeze is on", "--expires", "2020-01-01")
    remember(machine, "Prune the quince")
    for command in (["show", note["id"]], ["review"], ["prune"], ["search", "freeze", "--include-history"]):
        assert "walrus" in machine.run(*command).stdout
    machine.run("prune", "--yes")
    assert_only_the_quince_is_left(machine)
