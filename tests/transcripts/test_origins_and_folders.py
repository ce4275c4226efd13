"""What exclusion goes by: the session that a fork came from, and the folder and text of each shell command."""

import json

import pytest

from memvault.events import Reading, ToolCall
from memvault.transcripts import READERS
from support import hosts_transcripts as made
from support import more_transcripts as more
from support.transcripts import Transcript

ORIGIN = "019cad99-0000-7000-8000-00000000000a"
COMMAND = "cat notes.txt |\n  grep 'a b' " + "x" * 5000


def read(recording, host=None):
    recording.save()
    sessions = READERS[host or recording.host].read(recording.path, Reading())
    session = next(sessions)
    session.events = list(session.events)
    return session


def shell_call(session):
    (call,) = {event.key: event for event in session.events if isinstance(event, ToolCall)}.values()
    return call.language, call.detail, call.cwd


@pytest.mark.parametrize("kind", more.FORMATS)
def test_an_ordinary_session_is_no_fork(tmp_path, kind):
    assert read(kind(tmp_path).talk("Hello", "Hi")).forked_from == ""


@pytest.mark.parametrize(
    ("header", "origin"),
    [
        ({"forked_from_id": ORIGIN}, ORIGIN),
        ({"history_base": {"thread_id": ORIGIN}}, ORIGIN),
        ({"history_base": {"thread_id": made.ID}}, ""),
        ({"forked_from_id": ORIGIN, "parent_thread_id": ORIGIN}, ""),
    ],
)
def test_a_codex_fork_names_its_origin_unless_it_is_a_subagent(tmp_path, header, origin):
    recording = made.Codex(tmp_path).talk("Hello", "Hi")
    recording.meta.update(header)
    assert read(recording).forked_from == origin


@pytest.mark.parametrize("copied", [{"forkedFrom": {"sessionId": ORIGIN}}, {"sessionId": ORIGIN}], ids=["new", "old"])
def test_a_claude_code_fork_names_its_origin_and_keeps_its_keys(tmp_path, copied):
    origin, fork = Transcript(tmp_path, session_id=ORIGIN).talk("Hello", "Hi"), Transcript(tmp_path)
    fork.records = [record | {"sessionId": fork.session_id} | copied for record in origin.records]
    first, second = read(origin, "claude-code"), read(fork.user("Go on"), "claude-code")
    assert (first.forked_from, second.forked_from, second.session_id) == ("", ORIGIN, fork.session_id)
    assert (second.started, second.events[:2]) == (first.started, first.events)


def test_a_copilot_fork_names_its_origin_at_every_reading(tmp_path):
    earlier, later = ORIGIN.replace("a", "b"), ORIGIN.replace("a", "c")
    recording, reading = made.Copilot(tmp_path).talk("Hello", "Hi"), Reading()
    for notice in (
        f'Forked from "First" ({earlier}) as "Second" ({ORIGIN}).',
        f'Forked from "Second" ({ORIGIN}) as "Third" ({made.ID}).',
        f'Forked this session into "Fourth" ({later}).',
    ):
        recording.event("session.info", infoType="fork", message=notice)
    for _ in range(2):
        for session in READERS["copilot"].read(recording.talk("Go on", "Done").save().path, reading):
            assert session.forked_from == ORIGIN and list(session.events)
    assert reading.resumed


@pytest.mark.parametrize("kind", made.FORMATS)
def test_a_shell_call_has_its_whole_command_and_the_folder_of_the_session(tmp_path, kind):
    session = read(kind(tmp_path).user("Look").shell(COMMAND, "found").assistant("Done"))
    assert shell_call(session) == ("sh", COMMAND, session.cwd)


def test_a_claude_code_shell_call_runs_where_the_agent_last_went(tmp_path):
    transcript = Transcript(tmp_path).user("Look")
    transcript.common["cwd"] = "/srv/job"
    transcript.tool("Bash", "found", command=COMMAND)
    assert shell_call(read(transcript, "claude-code")) == ("sh", COMMAND, "/srv/job")


@pytest.mark.parametrize("folder", ["/srv/job", "../job"])
@pytest.mark.parametrize(
    ("kind", "tool", "argument"),
    [
        (made.Gemini, "run_shell_command", "dir_path"),
        (made.Gemini, "run_shell_command", "directory"),
        (made.Opencode, "bash", "workdir"),
        (made.Copilot, "bash", "cwd"),
        (made.Cursor, "run_terminal_command_v2", "cwd"),
        (made.CursorAgent, "Shell", "working_directory"),
    ],
)
def test_a_shell_call_runs_in_the_folder_that_it_names(tmp_path, kind, tool, argument, folder):
    recording = kind(tmp_path).user("Look").tool("Read", "text", path="/srv/shop/a.py")
    session = read(recording.tool(tool, "found", command=COMMAND, **{argument: folder}).assistant("Done"))
    session.events = [event for event in session.events if getattr(event, "name", "") != "Read"]
    assert shell_call(session) == ("sh", COMMAND, "/srv/job")


def test_cursor_keeps_the_folder_apart_from_the_raw_arguments(tmp_path):
    recording = made.Cursor(tmp_path).user("Look").tool("run_terminal_cmd", {}, command=COMMAND, cwd="/srv/job")
    recording.records[-1]["toolFormerData"]["rawArgs"] = json.dumps({"command": COMMAND})
    assert shell_call(read(recording)) == ("sh", COMMAND, "/srv/job")


@pytest.mark.parametrize(
    "item",
    [
        {"kind": "function_call", "name": "exec_command", "arguments": '{"cmd": "ls", "workdir": "../job"}'},
        {"kind": "local_shell_call", "action": {"command": ["bash", "-lc", "ls"], "working_directory": "/srv/job"}},
        {"kind": "custom_tool_call", "name": "exec", "input": 'tools.exec_command({cmd: "ls", workdir: "/srv/job"})'},
    ],
)
def test_each_form_of_a_codex_command_has_its_folder(tmp_path, item):
    assert shell_call(read(made.Codex(tmp_path).user("Look").item(**item, call_id="c"))) == ("sh", "ls", "/srv/job")


def test_a_codex_script_that_runs_in_two_folders_names_both(tmp_path):
    script = 'tools.exec_command({cmd: "ls", workdir: "/srv/job"}); tools.exec_command({cmd: "pwd"})'
    session = read(made.Codex(tmp_path).user("Look").item("custom_tool_call", name="exec", input=script, call_id="c"))
    assert shell_call(session) == ("sh", "ls\npwd", "/srv/shop")
    assert session.events[-1].other_paths == ("/srv/job",)
