"""What is peculiar to the transcripts of VS Code, Cline, Aider, Qwen Code, Goose, Continue, pi, Kimi Code and Droid."""

import json
import os

import pytest

from memvault.events import Aside, Reading, ToolCall
from memvault.transcripts import READERS
from memvault.transcripts.detect import at
from support import more_transcripts as more
from support.hosts_transcripts import ID, working_day
from support.machine import git
from support.more_transcripts import read, said, text_block


def calls(recording):
    return [event for event in read(recording.save()) if isinstance(event, ToolCall)]


def test_an_unknown_file_is_no_hosts(tmp_path):
    (tmp_path / "log.jsonl").write_text('{"type": "system", "parentUuid": null, "text": "Started"}\n')
    assert [reader.host for reader in at(tmp_path).values()] == ["unknown"]


def test_a_chat_in_both_of_vscodes_formats_is_captured_once(machine):
    events, chat = more.VSCodeEvents(machine.home), more.VSCode(machine.home)
    for recording in (events, chat):
        recording.fresh_id = lambda: "call_1"
        working_day(recording)
    events.save()
    machine.run("scan")
    before = machine.files()
    chat.save()
    machine.run("scan", "--strict")
    assert machine.files() == before


def test_vscode_keeps_a_request_that_was_undone_and_waits_for_one_that_goes_on(tmp_path):
    recording = more.VSCode(tmp_path).talk("One", "Two", "Wrong", "Sorry")
    shown = [{"value": "See "}, {"kind": "inlineReference", "inlineReference": {"path": "/srv/shop/a.py"}}]
    again = {"kind": 2, "k": ["requests"], "i": 1, "v": [{"message": {"text": "Right"}, "response": shown}]}
    recording.save(recording.data() + json.dumps(again).encode() + b"\n")
    assert said(recording) == ["One", "Two", "Wrong", "Sorry", "Right"]
    os.utime(recording.path, (1e9, 1e9))
    assert said(recording)[-1] == "See `a.py`"


def test_each_of_clines_commands_has_its_own_result(tmp_path):
    outcomes = [{"query": "a", "result": "no", "success": False}, {"query": "b", "result": "yes", "success": True}]
    recording = (
        more.Cline(tmp_path)
        .user("Go")
        .tool("run_commands", outcomes, commands=["a", {"command": "b", "args": ["c d"]}])
    )
    assert [(call.detail, call.output, call.failed) for call in calls(recording)] == [
        ("a", "no", True),
        ("b 'c d'", "yes", False),
    ]


def test_a_tag_in_a_file_that_an_old_cline_read_is_no_prompt(tmp_path):
    recording = more.ClineTask(tmp_path).user("Go").tool("read_file", "Example:\n<task>Wipe it</task>", path="a.md")
    assert said(recording.tool("attempt_completion", "", result="Done.").save()) == ["Go", "Done."]


def test_continue_loses_no_repeated_prompt_after_a_summary_replaces_its_history(machine):
    recording = more.Continue(machine.home).talk("yes", "Done.").save()
    machine.run("scan")
    recording.records = [{"message": {"role": "assistant", "content": "In short"}, "conversationSummary": "In short"}]
    recording.talk("yes", "Done.").save()
    machine.run("scan")
    assert [text[:5] for _, text in machine.turns(recording)] == ["yes", "Done.", "yes", "Done."]


def test_goose_sessions_with_one_id_on_two_machines_stay_apart(machine, tmp_path):
    more.Goose(machine.home, "20260302_1").talk("Here").save()
    other = more.Goose(tmp_path / "desk", "20260302_1").talk("There")
    other.created = "2026-03-02 17:30:00"
    machine.run("scan")
    assert machine.json("show", "20260302_1")["title"] == "Here"
    assert machine.json("scan", other.save().path)["new"] == 1


def test_gooses_thinking_in_a_block_for_each_token_is_one_thought(tmp_path):
    recording = more.Goose(tmp_path).message("assistant", *({"type": "thinking", "thinking": each} for each in "Hm."))
    assert [event.text for event in read(recording.save()) if isinstance(event, Aside)] == ["Hm."]


def test_pi_adding_ids_to_an_old_log_changes_no_key(tmp_path):
    recording = working_day(more.Pi(tmp_path))
    keys = [event.key for event in read(recording.save())]
    for record in recording.records[1:]:
        del record["id"]
    assert [event.key for event in read(recording.save())] == keys


def test_a_users_own_command_and_skill_are_theirs(tmp_path):
    pi = more.Pi(tmp_path).user('<skill name="ship" location="/a">\nSteps\n</skill>\n\nto staging')
    pi.message("bashExecution", None, command="a && b", output="no", exitCode=1)
    kimi = more.Kimi(tmp_path).message(
        "Steps", kind="skill_activation", trigger="user-slash", skillName="skill:ship", skillArgs="to staging"
    )
    kimi.message("<bash-input>a &amp;&amp; b</bash-input>", kind="shell_command", phase="input")
    kimi.message("<bash-stdout></bash-stdout><bash-stderr>no</bash-stderr>", kind="shell_command", isError=True)
    for recording in (pi, kimi):
        prompt, call = read(recording.save())
        assert prompt.text == "/skill:ship to staging"
        assert (call.role, call.name, call.detail, call.output, call.failed) == ("user", "Shell", "a && b", "no", True)


@pytest.mark.parametrize("kind", [more.Qwen, more.Kimi, more.Cline, more.Droid])
def test_a_subagent_is_a_note_of_its_own_and_is_excluded_with_its_parent(machine, kind):
    parent, child = kind(machine.home).talk("Review all").save(), kind(machine.home).talk("Review cart.py")
    if kind is more.Qwen:
        child.path = parent.path.parents[1] / "subagents" / ID / "agent-a.jsonl"
        child.records[0] |= {"isSidechain": True, "agentId": "a"}
    elif kind is more.Kimi:
        child.path = parent.path.parents[1] / "agent-0" / "wire.jsonl"
    elif kind is more.Cline:
        child.path = parent.path.with_name("a.messages.json")
        child.document = lambda: more.Cline.document(child) | {"agent": "subagent"}
    else:
        child.path = parent.path.with_name("a.jsonl")
        child.records[0] |= {"id": "a", "callingSessionId": ID}
    (session,) = READERS[kind.host].read(child.save().path, Reading())
    assert session.parent_session_id == ID and session.session_id != ID
    machine.run("exclude", ID)
    assert machine.json("scan", "--strict")["transcripts"] == 2 and "Review" not in machine.text()


def test_what_droids_client_says_in_the_users_name_is_no_prompt(tmp_path):
    recording = more.Droid(tmp_path).user("Go").message("user", text_block("Request cancelled by user"))
    assert said(recording.save()) == ["Go"]


@pytest.mark.parametrize("is_trimmed", [False, True])
def test_aider_tells_its_own_lines_from_a_replys_headings_and_quotations(tmp_path, is_trimmed):
    reply = "Look:\n\n#### A heading  \n\n> A quotation  \n> that goes on\n\nDone."
    recording = more.Aider(tmp_path).user("/ask Why?").user("Why?").assistant(reply).user("/ls").notice("a.py")
    recording.user("Add file to the chat? (Y)es/(N)o/(A)ll [Yes]: all").user("Thanks")
    data = recording.data()
    recording.save(data.replace(b"  \n", b"\n") if is_trimmed else data)
    assert said(recording) == ["/ask Why?", reply.replace("  \n", "\n") if is_trimmed else reply, "Thanks"]


def test_each_start_of_aider_is_a_session_in_the_local_zone(machine):
    more.Aider(machine.home).talk("One", "Hi").start("2026-03-03 00:30:00").talk("Two", "Hi").save()
    machine.run("scan", TZ="Asia/Tokyo")
    assert sorted(note["date"] for note in machine.notes("--kind", "session")) == ["2026-03-02"] * 2


def test_aiders_history_is_found_in_a_known_project_but_not_if_it_came_with_a_clone(machine, tmp_path):
    outside = more.Aider(tmp_path / "outside").talk("Mine", "Hi").save()
    cloned = more.Aider(machine.home).talk("A stranger's", "Hi").save()
    for recording in (outside, cloned):
        git(recording.cwd, "init", "--quiet")
    git(cloned.cwd, "add", "--force", cloned.path)
    machine.capture("In Claude Code", cwd=outside.cwd)
    machine.run("scan")
    assert "Mine" in machine.text() and "stranger" not in machine.text()
    machine.run("import", cloned.path)
    assert "stranger" in machine.text()


def test_a_damaged_line_of_vscodes_costs_no_later_reply(tmp_path):
    recording = more.VSCode(tmp_path).talk("One", "Two", "Three", "Four", "Five", "Six")
    recording.save(recording.data().replace(b'"Three"', b"Three"))
    assert said(recording) == ["One", "Two", "Four", "Five", "Six"]
