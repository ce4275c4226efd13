"""Private text reaches no team, whatever is done to its note afterwards and whatever is made from it.

The walrus is private. The quince goes the same way without the mark, and has to arrive.
"""

import json

import pytest
from policy_steps import agent_in, fork_of, form_in, hook, model_saying, out_of_reach, start_session

import memvault
from support.agent import serving
from support.hosts_transcripts import Codex, Gemini
from support.machine import all_objects
from support.server import listening
from support.teams import join, remember, shared, sync


def assert_only_the_quince_is_shared(machine, team):
    sync(machine)
    assert "walrus" in machine.text().lower(), "the private text should be in the vault"
    assert "quince" in shared(team).lower(), "the control should be shared"
    assert "walrus" not in all_objects(team).lower(), "private text reached the team"


def remember_in(machine, session, text, *options):
    return remember(machine, text, "--session", session.session_id, *options)


# Changing a private note


def retag_by_command(machine, notes):
    for note in notes:
        machine.run("edit", note["id"], "--tag", "hr")


def retag_by_mcp(machine, notes, tags=("hr",)):
    with serving(machine) as agent:
        for note in notes:
            agent.call("revise", ids=[note["id"]], tags=list(tags))


def clear_tags_by_mcp(machine, notes):
    retag_by_mcp(machine, notes, tags=())


def retag_by_http(machine, notes):
    with listening(machine) as server:
        for note in notes:
            server.post("revise", id=note["id"], tags=["hr"])


def retag_in_the_viewer(machine, notes, **changes):
    with listening(machine) as server:
        for note in notes:
            address = f"/edit/{note['id']}"
            server.submit(address, **form_in(server.page(address)) | {"tags": "hr"} | changes)


@pytest.mark.parametrize(
    "retag", [retag_by_command, retag_by_mcp, clear_tags_by_mcp, retag_by_http, retag_in_the_viewer]
)
def test_new_tags_leave_a_note_private(ada, team, retag):
    notes = (
        remember(ada, "The walrus is let go", "--tag", "private", "--tag", "old"),
        remember(ada, "Prune the quince", "--tag", "old"),
    )
    retag(ada, notes)
    assert not ada.hits("walrus", "--tag", "old"), "the change itself should be made"
    assert_only_the_quince_is_shared(ada, team)


def rewrite_by_command(machine, texts):
    for note_id, text in texts.items():
        machine.run("edit", note_id, "--text", text)


def rewrite_by_mcp(machine, texts):
    with serving(machine) as agent:
        for note_id, text in texts.items():
            agent.call("revise", ids=[note_id], text=text)


def rewrite_by_http(machine, texts):
    with listening(machine) as server:
        for note_id, text in texts.items():
            server.post("revise", id=note_id, text=text)


def rewrite_in_the_viewer(machine, texts):
    with listening(machine) as server:
        for note_id, text in texts.items():
            server.submit(f"/edit/{note_id}", **form_in(server.page(f"/edit/{note_id}")) | {"text": text})


@pytest.mark.parametrize("rewrite", [rewrite_by_command, rewrite_by_mcp, rewrite_by_http, rewrite_in_the_viewer])
def test_a_new_text_leaves_a_note_private_that_was_so_only_inline(ada, team, rewrite):
    private, control = remember(ada, "Staff matters\n\nKeep this #private"), remember(ada, "Garden matters")
    rewrite(ada, {private["id"]: "The walrus is let go", control["id"]: "Prune the quince"})
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("change", [("--tag", "private"), ("--text", "The walrus stays #private")])
def test_going_back_to_a_version_from_before_the_mark_leaves_a_note_private(ada, team, change):
    private, control = remember(ada, "The walrus is let go"), remember(ada, "Prune the quince")
    ada.run("edit", private["id"], *change)
    ada.run("edit", control["id"], "--text", "Prune the medlar")
    for note in (private, control):
        ada.run("revert", note["id"])
    assert "is let go" in ada.json("show", private["id"])["text"]
    assert_only_the_quince_is_shared(ada, team)


def test_a_retag_on_a_machine_that_has_no_team_leaves_a_note_private(pair, team):
    laptop, desktop = pair
    join(laptop, team, "Ada")
    notes = remember(laptop, "The walrus is let go", "--tag", "private"), remember(laptop, "Prune the quince")
    sync(laptop, desktop)
    retag_by_command(desktop, notes)
    sync(desktop)
    assert_only_the_quince_is_shared(laptop, team)


def test_retagging_a_private_session_shares_nothing_that_was_saved_in_it(ada, team):
    private, control = ada.capture("Staff matters", "Noted"), ada.capture("Garden matters", "Noted")
    ada.run("edit", private.session_id, "--tag", "private")
    remember_in(ada, private, "The walrus is let go"), remember_in(ada, control, "Prune the quince")
    retag_by_command(ada, [{"id": private.session_id}, {"id": control.session_id}])
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("tag", ["Private", "#private", "PRIVATE"])
def test_the_tag_is_kept_however_it_was_spelled(ada, team, tag):
    ada.write("w.md", f"---\nid: w1\nkind: fact\nproject: shop\ntags: ['{tag}']\n---\nThe walrus is let go\n")
    retag_by_command(ada, [{"id": "w1"}, remember(ada, "Prune the quince")])
    assert_only_the_quince_is_shared(ada, team)


def test_replacing_a_summary_or_an_insight_leaves_it_private(ada, team):
    session = ada.capture("Staff matters", "Noted")
    remember_in(ada, session, "A first summary", "--kind", "summary", "--tag", "private")
    remember_in(ada, session, "The walrus is let go", "--kind", "summary")
    remember(ada, "Rotas are #private", "--kind", "insight", "--title", "Staff")
    remember(ada, "Trees grow", "--kind", "insight", "--title", "Garden")
    with agent_in(ada, ada.home, "--tools", "claude-memory") as agent:
        for topic, content in (("Staff", "No walrus in the rota"), ("Garden", "Prune the quince")):
            agent.call("save_insight", project="shop", topic=topic, content=content, append=False)
    assert_only_the_quince_is_shared(ada, team)


# Lifting the mark


@pytest.mark.parametrize("marked", [("Prune the quince", "--tag", "private"), ("Prune the quince #private",)])
def test_a_person_lifts_the_mark_with_a_flag(ada, team, marked):
    note = remember(ada, *marked)
    remember(ada, "The walrus is let go", "--tag", "private")
    sync(ada)
    assert "quince" not in all_objects(team)
    ada.run("edit", note["id"], "--not-private")
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("mark", ["tags: [private]\n", " #private"], ids=["frontmatter", "inline"])
def test_a_person_lifts_the_mark_by_editing_the_file(ada, team, mark):
    head, tail = (mark, "") if mark.startswith("tags") else ("", mark)
    ada.write("q.md", f"---\nid: q1\nkind: fact\nproject: shop\n{head}---\nPrune the quince{tail}\n")
    remember(ada, "The walrus is let go", "--tag", "private")
    sync(ada)
    assert "quince" not in all_objects(team)
    ada.edit("q.md", mark, "")
    assert_only_the_quince_is_shared(ada, team)


def test_the_flag_lifts_no_mark_that_a_note_inherits(ada, team):
    sessions = [ada.capture(prompt, "Noted") for prompt in ("Staff matters", "Garden matters")]
    for session in sessions:
        ada.run("edit", session.session_id, "--tag", "private")
    note = remember_in(ada, sessions[0], "The walrus is let go")
    remember_in(ada, sessions[1], "Prune the quince")
    ada.spawn("edit", note["id"], "--not-private").communicate()  # it may refuse, or do nothing
    ada.run("edit", sessions[1].session_id, "--not-private")
    assert_only_the_quince_is_shared(ada, team)


# What is made from a private note


def merge(machine, *notes, text):
    return machine.json("merge", *(note["id"] for note in notes), "--text", text)


@pytest.mark.parametrize("then", ["nothing", "merge again", "retag", "forget the source", "delete the source"])
def test_a_merge_with_a_new_text_is_as_private_as_an_inline_source(ada, team, then):
    source = remember(ada, "Staff matters are #private")
    merged = merge(ada, remember(ada, "Rotas change"), source, text="The walrus is let go")
    merge(ada, remember(ada, "Trees grow"), remember(ada, "Fruit falls"), text="Prune the quince")
    if then == "merge again":
        merge(ada, merged, remember(ada, "Desks move"), text="No desk for the walrus")
    elif then == "retag":
        ada.run("edit", merged["id"], "--tag", "hr")
    elif then == "forget the source":
        ada.run("forget", source["id"], "--yes")
    elif then == "delete the source":
        (ada.vault / source["path"]).unlink()
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("kind", ["fact", "summary", "insight"])
@pytest.mark.parametrize("how", ["typed in a prompt", "added to the note"])
def test_what_comes_from_a_session_with_an_inline_tag_is_private(ada, team, kind, how):
    private = ada.capture("Staff matters" + " #private" * (how == "typed in a prompt"), "Noted")
    control = ada.capture("Garden matters #garden", "Noted")
    if how == "added to the note":
        ada.edit(ada.file_of(private), "\n# 1 · User", "\n#private\n\n# 1 · User")
    remember_in(ada, private, "The walrus is let go", "--kind", kind, "--title", "Staff")
    remember_in(ada, control, "Prune the quince", "--kind", kind, "--title", "Garden")
    assert_only_the_quince_is_shared(ada, team)


def test_a_models_summary_of_a_session_with_an_inline_tag_is_private(ada, team):
    for prompt, summary in (("#private Staff matters", "The walrus is let go"), ("Garden", "Prune the quince")):
        session = ada.capture(prompt, "Noted")
        with model_saying(ada, summary=summary):
            ada.run("summarize", session.session_id)
    assert_only_the_quince_is_shared(ada, team)


def test_a_tag_typed_later_in_the_session_withdraws_what_was_shared(ada, team):
    private, control = ada.capture("Staff matters", "Noted"), ada.capture("Garden matters", "Noted")
    remember_in(ada, private, "The walrus is let go"), remember_in(ada, control, "Prune the quince")
    sync(ada)
    assert "walrus" in shared(team)
    private.talk("All of this is #private", "Understood").save()
    ada.run("scan")
    sync(ada)
    assert "quince" in shared(team) and "walrus" not in shared(team)


def test_a_session_with_an_inline_tag_stays_private_when_it_is_forgotten(ada, team):
    private, control = ada.capture("Staff matters #private", "Noted"), ada.capture("Garden matters", "Noted")
    remember_in(ada, private, "The walrus is let go"), remember_in(ada, control, "Prune the quince")
    ada.run("forget", private.session_id, control.session_id, "--yes")
    assert_only_the_quince_is_shared(ada, team)


NO_TAG = {
    "a reply": lambda session: session.talk("Fields?", "Write it as #private in the class"),
    "tool output": lambda session: session.user("Look").tool("Bash", "a #private field", command="cat a.js"),
    "a command": lambda session: session.user("Look").tool("Bash", "none", command="grep -c x a.js #private"),
    "a code span": lambda session: session.talk("What does `a #private field` mean?", "A field"),
    "a code block": lambda session: session.talk("Fix it\n```js\nclass A {\n  #private = 1\n}\n```", "Done"),
    "a longer tag": lambda session: session.talk("About #privateer ships", "Yes"),
    "an address": lambda session: session.talk("See https://example.com/guide#private", "Yes"),
}


@pytest.mark.parametrize("place", NO_TAG)
def test_the_word_elsewhere_in_a_session_is_no_tag(ada, team, place):
    session = NO_TAG[place](ada.transcript()).save()
    ada.run("scan")
    remember_in(ada, session, "Prune the quince")
    remember(ada, "The walrus is let go #private")
    assert_only_the_quince_is_shared(ada, team)


def test_the_tag_counts_anywhere_in_a_memory_but_a_name_or_a_link_is_no_tag(ada, team):
    remember(ada, "The quince class has `#private` and this.#private, see [why](#private) or https://x.test/#private")
    remember(ada, "The walrus is let go\n\n```\nkeep this #private\n```")
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("order", ["tagged first", "tagged last", "fork of a fork", "forgotten", "fork captured first"])
def test_a_fork_of_a_private_session_is_private(ada, team, order):
    for prompt, tag, text in (("Staff", "private", "The walrus is let go"), ("Garden", "garden", "Prune the quince")):
        origin = ada.transcript().talk(prompt, "Noted")
        fork = fork_of(ada, origin).talk("Another way", "Fine")
        if order == "fork captured first":
            ada.run("scan", fork.save().path)
        ada.run("scan", origin.save().path)
        if order != "tagged last":
            ada.run("edit", origin.session_id, "--tag", tag)
        fork.save()
        if order == "fork of a fork":
            fork = fork_of(ada, fork).talk("A third way", "Fine").save()
        ada.run("scan")
        remember_in(ada, fork, text)
        if order == "tagged last":
            ada.run("edit", origin.session_id, "--tag", tag)
        if order == "forgotten":
            ada.run("forget", origin.session_id, "--yes")
    assert_only_the_quince_is_shared(ada, team)


def test_a_codex_fork_of_a_private_session_is_private_although_it_copies_no_history(ada, team):
    for number, tag, text in ((1, "private", "The walrus is let go"), (2, "garden", "Prune the quince")):
        origin = Codex(ada.home, f"019cad00-0000-7000-8000-00000000010{number}").talk(f"Matter {number}", "Yes").save()
        fork = Codex(ada.home, f"019cad00-0000-7000-8000-00000000020{number}")
        fork.meta["forked_from_id"] = origin.session_id
        fork.talk(f"Another way {number}", "Fine").save()
        ada.run("scan")
        ada.run("edit", origin.session_id, "--tag", tag)
        remember_in(ada, fork, text)
    assert_only_the_quince_is_shared(ada, team)


# Saves in a session that isn't captured


@pytest.mark.parametrize("order", ["excluded first", "saved first", "captured first"])
def test_a_memory_saved_in_an_excluded_session_syncs_but_no_machine_shares_it(pair, remote, team, order):
    laptop, desktop = pair
    for machine in pair:
        join(machine, team, "Ada")
    excluded, control = (laptop.transcript().talk(prompt, "Noted").save() for prompt in ("Staff", "Garden"))
    if order == "captured first":
        laptop.run("scan")
    if order != "saved first":
        laptop.run("exclude", excluded.session_id)
    for session, text in ((excluded, "The walrus is let go"), (control, "Prune the quince")):
        laptop.run("remember", text, "--project", "shop", CLAUDE_CODE_SESSION_ID=session.session_id)
    if order == "saved first":
        laptop.run("exclude", excluded.session_id)
    laptop.run("scan")
    assert_only_the_quince_is_shared(laptop, team)
    assert "walrus" in all_objects(remote)
    assert_only_the_quince_is_shared(desktop, team)


def save_by_command(machine, text):
    remember(machine, text)


def save_by_mcp(machine, text):
    with agent_in(machine, machine.home) as agent:
        agent.call("save", text=text, kind="fact", project="shop")


def save_by_python(machine, text):
    with machine.active(), memvault.open_vault() as vault:
        vault.remember(text, project="shop")


def save_insight(machine, text):
    remember(machine, text, "--kind", "insight", "--title", "A topic")


@pytest.mark.parametrize("save", [save_by_command, save_by_mcp, save_by_python, save_insight])
def test_a_save_with_capture_off_syncs_but_no_machine_shares_it(pair, remote, team, save):
    """No hook has run and no session is known: the variable is all that there is."""
    laptop, desktop = pair
    for machine in pair:
        join(machine, team, "Ada")
    save(laptop, "Prune the quince")
    laptop.env["MEMVAULT_CAPTURE"] = "off"
    save(laptop, "The walrus is let go")
    del laptop.env["MEMVAULT_CAPTURE"]
    assert_only_the_quince_is_shared(laptop, team)
    assert "walrus" in all_objects(remote)
    assert_only_the_quince_is_shared(desktop, team)


@pytest.mark.parametrize(
    "variables", [{"MEMVAULT_CAPTURE": "off"}, {"MEMVAULT_CAPTURE": "off", "MEMVAULT_TAGS": "private"}]
)
def test_a_save_in_a_session_whose_hook_saw_capture_off_is_shared_by_no_machine(pair, team, variables):
    """The save itself doesn't see the variables, as under a host that strips its tools' environment."""
    laptop, desktop = pair
    join(desktop, team, "Ada")
    for text, seen in (("The walrus is let go", variables), ("Prune the quince", {})):
        session = laptop.transcript().talk("Some matters", "Noted").save()
        start_session(laptop, session, **seen)
        laptop.run("remember", text, "--project", "shop", CLAUDE_CODE_SESSION_ID=session.session_id)
    sync(laptop)
    assert_only_the_quince_is_shared(desktop, team)


def test_a_merge_of_a_save_with_capture_off_is_not_shared(ada, team):
    source = ada.json("remember", "Staff matters", "--project", "shop", MEMVAULT_CAPTURE="off")
    merge(ada, source, remember(ada, "Rotas change"), text="The walrus is let go")
    remember(ada, "Prune the quince")
    assert_only_the_quince_is_shared(ada, team)


def test_a_command_that_codex_runs_is_linked_to_its_session(ada, team):
    for number, tag, text in ((1, "private", "The walrus is let go"), (2, "garden", "Prune the quince")):
        session = Codex(ada.home, f"019cad00-0000-7000-8000-00000000000{number}").talk(f"Matter {number}", "Yes").save()
        ada.run("scan")
        ada.run("edit", session.session_id, "--tag", tag)
        ada.run("remember", text, "--project", "shop", CODEX_THREAD_ID=session.session_id)
    assert_only_the_quince_is_shared(ada, team)


@pytest.mark.parametrize("host", [Codex, Gemini])
def test_another_hosts_save_over_mcp_is_linked_to_the_session_whose_hooks_ran_there(ada, team, host):
    """The server is given no session id. The hooks name the session and its folder, and the transcript has the call."""
    for number, tag, text in ((1, "private", "The walrus is let go"), (2, "garden", "Prune the quince")):
        folder = ada.home / str(number) / "shop"
        folder.mkdir(parents=True)
        session = host(ada.home, f"019cad00-0000-7000-8000-00000000000{number}", str(folder))
        session.talk(f"Matter {number}", "Yes").save()
        payload = {"session_id": session.session_id, "transcript_path": session.path, "cwd": folder}
        for event in ("session-start", "prompt"):
            hook(ada, event, "--host", host.host, prompt="Save that", **payload)
        ada.wait_for_worker()
        ada.run("edit", session.session_id, "--tag", tag)
        with agent_in(ada, folder) as agent:
            reply = agent.call("save", text=text, kind="fact")
        if host is Codex:
            arguments = json.dumps({"text": text, "kind": "fact"})
            session.item("function_call", name="save", namespace="mcp__memvault", arguments=arguments, call_id="s")
            session.item("function_call_output", call_id="s", output=reply)
        else:
            session.tool("mcp_memvault_save", reply, text=text, kind="fact")
        ada.run("scan", session.save().path)
    assert_only_the_quince_is_shared(ada, team)


# A machine that is behind


WITHDRAWALS = {
    "tag": lambda machine, note: machine.run("edit", note["id"], "--tag", "private"),
    "forget": lambda machine, note: machine.run("forget", note["id"], "--yes"),
    "supersede": lambda machine, note: remember(machine, "Nobody is let go", "--supersedes", note["id"]),
    "tag its session": lambda machine, note: machine.run("edit", note["session_id"], "--tag", "private"),
}


@pytest.fixture
def sharing_pair(pair, team):
    for machine in pair:
        join(machine, team, "Ada")
    return pair


@pytest.mark.parametrize("how", WITHDRAWALS)
def test_a_machine_that_cant_reach_its_remote_does_not_share_a_withdrawn_note_again(sharing_pair, remote, team, how):
    laptop, desktop = sharing_pair
    note = remember_in(laptop, laptop.capture("Staff matters", "Noted"), "Somebody is let go")
    control = remember(laptop, "Prune the trees")
    sync(laptop, desktop)
    WITHDRAWALS[how](laptop, note)
    sync(laptop)
    assert "Somebody" not in shared(team)
    with out_of_reach(remote):
        desktop.run("edit", note["id"], "The walrus is let go")
        desktop.run("edit", control["id"], "Prune the quince")
        desktop.run("sync", code=1)
    sync(desktop)
    assert "quince" in shared(team) and "walrus" not in all_objects(team)


@pytest.mark.parametrize("command", ["sync", "sources add"])
def test_a_machine_that_cant_reach_its_remote_sends_nothing_new_until_it_can(sharing_pair, remote, team, command):
    laptop, desktop = sharing_pair
    session = laptop.capture("Staff matters", "Noted")
    sync(laptop, desktop)
    laptop.run("edit", session.session_id, "--tag", "private")
    sync(laptop)
    with out_of_reach(remote):
        remember_in(desktop, session, "The walrus is let go"), remember(desktop, "Prune the quince")
        again = "sources", "add", team, "--team", "--project", "shop", "--author", "Ada", "--yes"
        desktop.spawn(*(["sync"] if command == "sync" else again)).communicate()
        assert "walrus" not in all_objects(team) and "quince" not in all_objects(team)
    assert_only_the_quince_is_shared(desktop, team)


def test_lifting_a_sessions_privacy_changes_only_the_tags_that_a_person_wrote(machine):
    session = machine.transcript().user("Look at `a #private` field, #private\n\n```js\n  #private = 2\n```")
    session.tool("Bash", "class A { #private = 1 }", command="cat a.js").assistant("It has a #private field").save()
    machine.run("scan")
    before = machine.run("show", session.session_id).stdout.partition("# 1 ")[2]
    machine.run("edit", session.session_id, "--not-private")
    after = machine.run("show", session.session_id).stdout.partition("# 1 ")[2]
    assert after == before.replace("field, #private", "field, private") != before
