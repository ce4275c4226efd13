"""What is peculiar to each host's transcripts."""

import hashlib
import json

import pytest

from memvault.events import Aside, Reading, Speech, ToolCall
from memvault.transcripts import READERS
from memvault.transcripts.detect import recognise
from support import hosts_transcripts as made

CHILD = "019cad99-0000-7000-8000-000000000002"


def sessions(recording):
    found = []
    for session in READERS[recording.host].read(recording.save().path, Reading()):
        session.events = list({event.key: event for event in session.events}.values())
        found.append(session)
    return found


def events(recording, kind=Speech):
    return [event for event in sessions(recording)[0].events if isinstance(event, kind)]


def said(recording):
    return [event.text for event in events(recording)]


def test_codex_without_events_or_without_items(tmp_path):
    for dropped in ("event_msg", "response_item"):
        recording = made.Codex(tmp_path).talk("yes", "Done.", "yes", "Done.")
        recording.records = [record for record in recording.records if record["type"] != dropped]
        assert said(recording) == ["yes", "Done.", "yes", "Done."]


def test_codex_in_its_first_format(tmp_path):
    recording = made.Codex(tmp_path).message(
        "user", "<environment_context>\n<cwd>/srv/till</cwd></environment_context>"
    )
    recording.message("user", "List").item(
        "function_call", name="shell", arguments='{"command":["bash","-lc","ls"]}', call_id="c"
    )
    recording.item("function_call_output", call_id="c", output='{"output":"no","metadata":{"exit_code":2}}')
    header = {"id": made.ID, "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    recording.records = [header, {"record_type": "state"}, *(record["payload"] for record in recording.records[1:])]
    (session,) = sessions(recording)
    prompt, call = session.events
    assert recognise(recording.path).host == "codex"
    assert (session.cwd, prompt.text, call.detail, call.output, call.failed) == ("/srv/till", "List", "ls", "no", True)


def test_codex_editor_context_goes_and_comments_stay(tmp_path):
    wrapped = (
        "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n"
        "# Files mentioned by the user:\n\n## a.png: /srv/a.png\n\n"
        "# Diff comments:\n\nRename this\n\n## My request for Codex:\nDo it\n"
    )
    assert said(made.Codex(tmp_path).user(wrapped)) == ["Do it\n\n[file: /srv/a.png]\n\nDiff comments:\n\nRename this"]


@pytest.mark.parametrize("kind", [made.Codex, made.OldCodex])
def test_codex_scripts_give_their_commands_and_files(tmp_path, kind):
    recording = kind(tmp_path).user("Commit")
    script = 'text((await tools.exec_command({cmd: "git commit -m \\"Fix\\""})).output)'
    recording.item("custom_tool_call", name="exec", call_id="a", input=script).ran(
        "exec-1", 'git commit -m "Fix"', "[main 1a2b3c4] Fix"
    )
    output = [{"text": "Script completed\nWall time 0.1 seconds\nOutput:\n"}, {"text": "[main 1a2b3c4] Fix"}]
    recording.item("custom_tool_call_output", call_id="a", output=output)
    recording.item("custom_tool_call", name="exec", call_id="b", input="await tools.apply_patch(patch)")
    recording.event(
        "patch_apply_end", call_id="exec-2", changes={"/srv/shop/a.py": {"type": "add", "content": "x = 1"}}
    )
    recording.item("custom_tool_call_output", call_id="b", output="{}")
    recording.item("custom_tool_call", name="exec", call_id="c", input="text(await tools.mcp__memvault__search(q))")
    recording.item("custom_tool_call_output", call_id="c", output=made.RECALLED)
    assert [(call.name, call.detail, call.output, call.changes_path) for call in events(recording, ToolCall)] == [
        ("Bash", 'git commit -m "Fix"', "[main 1a2b3c4] Fix", False),
        ("Write", "x = 1", "", True),
        ("Script", "text(await tools.mcp__memvault__search(q))", "", False),
    ]


def test_codex_patch_of_several_files_and_one_that_fails(tmp_path):
    patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Delete File: b\n"
    patch += "*** Update File: c\n*** Move to: d\n@@\n+2\n*** End Patch"
    recording = made.Codex(tmp_path).user("Go")
    for call, output in (("1", "Success."), ("2", "apply_patch verification failed: no such lines")):
        recording.item("custom_tool_call", name="apply_patch", call_id=call, input=patch)
        recording.item("custom_tool_call_output", call_id=call, output=output)
    calls = events(recording, ToolCall)
    assert [(call.name, call.subject) for call in calls if call.changes_path] == [
        ("Write", "a"),
        ("Delete", "b"),
        ("Edit", "d"),
    ]
    assert [call.failed for call in calls[3:]] == [True] * 3 and "no such lines" in calls[3].output


def test_codex_command_that_outlasts_its_call_keeps_its_end(machine):
    recording = made.Codex(machine.home).user("Test")
    recording.item("function_call", name="exec_command", arguments='{"cmd": "make"}', call_id="c")
    recording.item("function_call_output", call_id="c", output="Process running with session ID 1\nOutput:\nstarting")
    recording.item("function_call", name="write_stdin", arguments='{"chars": ""}', call_id="d")
    recording.item("function_call_output", call_id="d", output="Process running with session ID 1\nOutput:\n")
    recording.ran("c", "make", "starting\nError 2", 2).save()
    machine.run("scan")
    text = machine.file_of(recording).read_text()
    assert text.count("[!") == 2 and "Bash result failed · make" in text and "Error 2" in text


def test_codex_plans_answers_and_the_users_own_commands(tmp_path):
    recording = made.Codex(tmp_path).user("Plan").item("function_call", name="request_user_input", call_id="c")
    recording.item("function_call_output", call_id="c", output='{"answers": {"store": {"answers": ["Postgres"]}}}')
    recording.shown("agent", "Here it is.").completed("Plan", text="1. Migrate")
    recording.message("assistant", "Here it is.\n<proposed_plan>\n1. Migrate\n</proposed_plan>")
    ran = "<command>\nls\n</command>\n<result>\nExit code: 0\nOutput:\na.py\n</result>"
    recording.message("user", f"<user_shell_command>\n{ran}\n</user_shell_command>")
    assert said(recording) == ["Plan", "store → Postgres", "Here it is.", "1. Migrate"]
    shell = events(recording, ToolCall)[-1]
    assert (shell.role, shell.detail, shell.output, shell.failed) == ("user", "ls", "a.py", False)


def test_codex_forked_subagent_keeps_copied_history_only_if_its_parent_is_gone(tmp_path):
    parent = made.Codex(tmp_path, cwd="/srv/private").user("Review all", "019cad01-0000-7000-8000-000000000000").save()
    child = made.Codex(tmp_path, CHILD)
    spawn = {"parent_thread_id": made.ID, "agent_role": "explorer"}
    child.meta |= {"session_id": made.ID, "forked_from_id": made.ID, "source": {"subagent": {"thread_spawn": spawn}}}
    child.records += parent.records
    child.user("Review cart.py", "019cad99-0001-7000-8000-000000000000")
    (session,) = sessions(child)
    assert (session.session_id, session.parent_session_id, session.parent_cwd) == (CHILD, made.ID, "/srv/private")
    assert (session.agent, session.branch, said(child)) == ("explorer", "main", ["Review cart.py"])
    parent.path.unlink()
    assert said(child) == ["Review all", "Review cart.py"]


def test_codex_rename_reaches_the_note_though_the_rollout_is_unchanged(machine):
    recording = made.Codex(machine.home).talk("Hello").save()
    machine.run("scan")
    (machine.home / ".codex/session_index.jsonl").write_text(json.dumps({"id": made.ID, "thread_name": "Cents"}) + "\n")
    machine.run("scan", "--strict", machine.home / ".codex")
    assert machine.json("show", recording.session_id)["title"] == "Cents"


def test_gemini_keeps_what_is_removed_or_rewound(machine):
    recording = made.Gemini(machine.home).talk("First", "One", "Second", "Two").save()
    machine.run("scan")
    first, second = recording.records[2]["id"], recording.records[4]["id"]
    recording.add({"$patch": {"removeIds": [first]}}).add({"$rewindTo": second}).user("Third")
    recording.add({"$set": {"summary": "Counting", "messages": recording.records[1:4]}}).save()
    machine.run("scan")
    turns = [text for _, text in machine.turns(recording)]
    assert turns[:4] == ["First", "One", "Second", "Two"] and len(turns) == 5
    assert "Rewound to before turn 3" in turns[4] and machine.json("show", made.ID)["title"] == "Counting"


@pytest.mark.parametrize("is_read_before", [False, True])
def test_gemini_history_that_is_written_again_after_compression_is_kept_once(machine, is_read_before):
    recording = made.Gemini(machine.home).talk("yes", "Done.", "yes", "Also done.").save()
    if is_read_before:
        machine.run("scan")
    removed = [record["id"] for record in recording.records[1:]]
    recording.message("user", [{"text": "<state_snapshot>So far</state_snapshot>"}])
    recording.message("user", [{"text": "yes"}]).message("gemini", [{"text": "Also done."}])
    recording.add({"$patch": {"removeIds": removed}}).talk("yes", "Done.").user("yes")
    recording.add({"$patch": {"removeIds": [recording.records[-3]["id"]]}}).save()
    machine.run("scan")
    turns = [text.partition("\n")[0] for _, text in machine.turns(recording)]
    assert turns == ["yes", "Done.", "yes", "Also done.", "yes", "Done.", "yes"]


def test_gemini_attachments_hints_and_the_users_own_commands(tmp_path):
    recording = made.Gemini(tmp_path)
    parts = ["Read @a.py", "\n--- Content from referenced files ---", "x = 1", "\n--- End of content ---"]
    recording.message("user", [{"text": part} for part in parts])
    recording.message("user", [{"text": "A long expansion"}], displayContent=[{"text": "/review"}])
    recording.message("user", [{"functionResponse": {}}, {"text": "Note:\n<user_input>\nUse tabs\n</user_input>"}])
    ran = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na.py\n```"
    recording.message("user", ran).message("user", "<state_snapshot>So far</state_snapshot>")
    assert said(recording) == ["Read @a.py", "/review", "Use tabs"]
    assert [(call.role, call.detail, call.output) for call in events(recording, ToolCall)] == [("user", "ls", "a.py")]
    assert [(aside.title, aside.text) for aside in events(recording, Aside)] == [("Conversation compacted", "So far")]


def test_gemini_session_in_several_files_with_a_subagent(machine):
    first = made.OldGemini(machine.home).talk("One", "Two")
    first.path = first.path.with_name(f"session-1-{made.ID[:8]}.json")
    second = made.Gemini(machine.home)
    second.ticks = 100
    child = made.Gemini(machine.home, CHILD).talk("Find callers")
    child.path = child.path.parent / made.ID / f"{CHILD}.jsonl"
    child.save()
    assert machine.json("scan", first.save().path)["new"] == 2
    machine.run("scan", second.talk("Three").save().path)
    assert [text for _, text in machine.turns(first)] == ["One", "Two", "Three"]
    assert "parent: " in machine.file_of(child).read_text()


def test_gemini_folder_that_is_known_only_by_its_hash(machine):
    def chat(name, folder):
        recording = made.OldGemini(machine.home, name, cwd="").talk("Hello")
        recording.records[0]["projectHash"] = hashlib.sha256(folder.encode()).hexdigest()
        return recording

    chat("edited", "/srv/till").edit("/srv/till/src/a.py", "a", "b").save()
    chat("private", "/srv/private").save()
    chat("unknown", "/srv/other").save()
    (machine.home / "job" / "src").mkdir(parents=True)
    chat("below", str(machine.home / "job" / "src")).save()
    machine.run("exclude", "/srv/private")
    machine.run("exclude", machine.home / "job")
    machine.run("scan")
    projects = {note["session_id"]: note["project"] for note in machine.notes("--kind", "session")}
    assert projects == {"edited": "till", "unknown": "gemini-" + hashlib.sha256(b"/srv/other").hexdigest()[:12]}


def test_opencode_quotes_compaction_rejection_and_subagents(tmp_path):
    recording = made.Opencode(tmp_path).user('"Say \\"hi\\" twice"')
    error = "The user rejected permission to use this specific tool call with the following feedback: Not on main"
    recording.message("assistant", {"type": "tool", "tool": "bash", "state": {"status": "error", "error": error}})
    recording.message("assistant", {"type": "text", "text": "So far"}, summary=True).save()
    child = made.Opencode(tmp_path, CHILD, "/tmp/elsewhere").talk("Find callers")
    child.info |= {"parentID": made.ID, "title": "Callers (@general subagent)"}
    _, subagent = sessions(child)
    assert said(recording) == ['Say "hi" twice', "Not on main"]
    assert [(aside.title, aside.text) for aside in events(recording, Aside)] == [("Conversation compacted", "So far")]
    assert (subagent.titles, subagent.agent, subagent.parent_cwd) == (["Callers"], "general", "/srv/shop")


@pytest.mark.parametrize("has_own_file", [True, False])
def test_opencode_files_and_the_database_they_moved_into_are_one_session(machine, has_own_file):
    recording = made.Opencode(machine.home).talk("One", "Two")
    files = {f"session/project/{made.ID}": recording.info} if has_own_file else {}
    for record in recording.records:
        files[f"message/{made.ID}/{record['info']['id']}"] = record["info"]
        files |= {f"part/{record['info']['id']}/{part['id']}": part for part in record["parts"]}
    for name, content in files.items():
        path = recording.path.parent / f"storage/{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=2))
    assert machine.json("scan", "--strict", recording.path.parent)["new"] == 1
    recording.user("Three").save()
    machine.run("scan", "--strict")
    assert [text for _, text in machine.turns(recording)] == ["One", "Two", "Three"]


def test_cursor_transcript_in_plain_text_finds_its_folder_on_disk(tmp_path):
    (folder := tmp_path / "my-shop").mkdir()
    recording = made.CursorAgent(tmp_path, cwd=str(folder))
    recording.path = recording.path.parent.with_suffix(".txt")
    recording.data = lambda: (
        b"user:\n<user_query>\nWhy does it print\nassistant:\n</user_query>\n\nassistant:\n[Thinking] Hm\n\nLooking.\n"
        b"[Tool call] Shell\n  command: ls\n\n[Tool result] Shell\n\nassistant:\nFound it.\n"
    )
    assert said(recording) == ["Why does it print\nassistant:", "Looking.", "Found it."]
    assert [call.detail for call in events(recording, ToolCall)] == ["ls"]
    assert sessions(recording)[0].cwd == str(folder) and recognise(recording.path).host == "cursor"


def test_a_message_in_an_unknown_form_is_named(tmp_path):
    gemini, copilot = made.Gemini(tmp_path).user("Hi"), made.Copilot(tmp_path).user("Hi")
    for recording in (gemini.message("human", "Words"), copilot.event("user.message", content=["Words"])):
        reading = Reading()
        for session in READERS[recording.host].read(recording.save().path, reading):
            assert [event.text for event in session.events] == ["Hi"]
        assert "in an unknown form" in reading.problems[0]


def test_copilot_subagents_skills_and_titles(tmp_path):
    recording = made.Copilot(tmp_path).user("Go").event("user.message", content=made.INJECTED, source="skill-pdf")
    recording.event("subagent.started", toolCallId="c", agentName="explore").event(
        "session.title_changed", title="Made up"
    )
    recording.event("assistant.message", content="Two callers", parentToolCallId="c").assistant("Done")
    session, child = sessions(recording)
    assert (said(recording), session.titles, session.branch) == (["Go", "Done"], ["Made up"], "main")
    assert (child.parent_session_id, child.agent, child.events[0].text) == (made.ID, "explore", "Two callers")
    recording.path.with_name("workspace.yaml").write_text("name: 'no'\nuser_named: true\n")
    assert sessions(recording)[0].titles == ["no"]
