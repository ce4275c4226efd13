"""A saved note is linked to the session that saved it, under each host, and to none when that can't be told.

This test's process stands for the host: it runs the hooks, the server and the shell's commands.
"""

import json
import os
import shlex
import subprocess
import sys

import pytest

from memvault.core.capture.running_session import Caller, called_by, calling_folder
from memvault.system import ancestors, worker_process
from support.agent import serving
from support.machine import CHECKOUT, MEMVAULT
from support.server import listening

CLAUDE = {"CLAUDE_CODE_SESSION_ID": "claude-1"}
CODEX = {"CODEX_THREAD_ID": "codex-1"}
GEMINI = {"GEMINI_CLI": "1"}
# A host in a process of its own, which runs each shell command in its first argument.
OTHER_HOST = "import json, subprocess, sys\nfor each in json.loads(sys.argv[1]): subprocess.run(each, shell=True)"


@pytest.fixture
def laptop(machine):
    """Holds the worker's lock, so that hooks start no worker."""
    lock = worker_process.try_lock(str(machine.state))
    yield machine
    for request in worker_process.waiting(str(machine.state)):
        os.unlink(request)
    os.close(lock)


def hook_command(host, event):
    return ["/bin/sh", f"{CHECKOUT}/hooks/{event}.sh", "--memvault-python", sys.executable, "--host", host]


def fire(machine, host, event, session_id, payload=None, **variables):
    text = json.dumps({"session_id": session_id} | (payload or {}))
    options = {"env": machine.env | variables, "cwd": machine.home, "capture_output": True, "text": True}
    assert subprocess.run(hook_command(host, event), input=text, timeout=20, **options).stderr == ""


def link_of_remember(machine, text="The walrus is let go", **variables):
    command = [*MEMVAULT, "remember", text, "--json"]
    done = subprocess.run(command, env=machine.env | variables, cwd=machine.home, capture_output=True, check=True)
    return json.loads(done.stdout)["session_id"]


def link_of_save(machine, agent, text, meta=None, **arguments):
    arguments |= {"text": text, "kind": "fact"}
    result = agent.portal.call(lambda: agent.client.call_tool("save", arguments, meta=meta))
    assert not result.is_error, result.content
    return link_of(machine, text)


def link_of(machine, title):
    return next(note["session_id"] for note in machine.notes() if note["title"] == title)


def codex_meta(thread):
    return {"threadId": thread, "sessionId": "its-parent", "x-codex-turn-metadata": {}}


@pytest.mark.parametrize(
    "variable",
    [*CLAUDE, *CODEX, "MEMVAULT_OPENCODE_SESSION", "CURSOR_CONVERSATION_ID", "COPILOT_AGENT_SESSION_ID"],
)
def test_a_command_in_an_agents_shell_is_linked_by_its_variable(machine, variable):
    assert machine.json("remember", "A fact", **{variable: "one"})["session_id"] == "one"
    handoff = machine.json("handoff", "save", "Next, the cart", "--project", "shop", **{variable: "one"})
    assert handoff["session_id"] == "one"


def test_of_two_nested_agents_the_inner_one_is_linked(laptop):
    def link(text, **variables):
        return laptop.json("remember", text, **variables)["session_id"]

    assert link("No hook has run", **CLAUDE, **CODEX) is None
    fire(laptop, "claude-code", "session-start", "claude-1", **CLAUDE)
    assert link("Only the outer hook has run", **CLAUDE, **CODEX) == "codex-1"
    assert link("The inner agent names no session", **CLAUDE, OPENCODE="1") is None
    fire(laptop, "codex", "session-start", "codex-1", **CLAUDE)
    assert link("Both hooks have run", **CLAUDE, **CODEX) == "codex-1"
    innermost = CODEX | {"CLAUDE_CODE_SESSION_ID": "claude-2"}
    fire(laptop, "claude-code", "session-start", "claude-2", **innermost)
    assert link("Claude Code inside Codex inside Claude Code", **innermost) == "claude-2"


def test_gemini_is_linked_to_the_session_that_its_own_process_last_prompted(laptop):
    laptop.env |= CLAUDE  # it was started from Claude Code's shell
    fire(laptop, "gemini", "prompt", "first")
    run_other_gemini(laptop, "in-the-same-folder", "Said in the other window")
    assert link_of(laptop, "Said in the other window") == "in-the-same-folder"
    assert link_of_remember(laptop, **GEMINI) == "first"
    laptop.env |= GEMINI
    with serving(laptop) as agent:
        assert link_of_save(laptop, agent, "Before") == "first"
        fire(laptop, "gemini", "prompt", "resumed")
        assert link_of_save(laptop, agent, "After") == "resumed"
        for session_id in ("first", "resumed"):
            fire(laptop, "gemini", "session-end", session_id)
        assert link_of_save(laptop, agent, "Afterwards") is None


def run_other_gemini(machine, session_id, text, *flags):
    hook = f"echo '{json.dumps({'session_id': session_id})}' | {shlex.join(hook_command('gemini', 'prompt'))}"
    save = f"GEMINI_CLI=1 {shlex.join([*MEMVAULT, 'remember', text])}"
    command = [sys.executable, "-c", OTHER_HOST, json.dumps([hook, save]), *flags]
    subprocess.run(command, env=machine.env, cwd=machine.home, capture_output=True, check=True)


def test_a_gemini_process_that_serves_an_editors_many_sessions_links_none(laptop):
    run_other_gemini(laptop, "one-of-several", "Said in the editor", "--acp")
    assert link_of(laptop, "Said in the editor") is None


def test_claude_codes_server_follows_clear_and_resume_at_once(laptop):
    laptop.env |= CLAUDE
    fire(laptop, "claude-code", "session-start", "claude-1")
    with serving(laptop) as agent:
        for old, new, how in (("claude-1", "cleared", "clear"), ("cleared", "older", "resume")):
            fire(laptop, "claude-code", "session-end", old, {"reason": how})
            fire(laptop, "claude-code", "session-start", new, {"source": how})
            assert link_of_save(laptop, agent, f"After {how}") == new


def test_a_cleared_session_that_is_resumed_is_itself_again(laptop):
    fire(laptop, "claude-code", "session-end", "claude-1", {"reason": "clear"})
    fire(laptop, "claude-code", "session-start", "cleared", {"source": "clear"})
    laptop.run("scan")
    fire(laptop, "claude-code", "session-start", "claude-1", {"source": "resume"})
    assert link_of_remember(laptop, **CLAUDE) == "claude-1"


def test_a_server_believes_each_call_and_not_the_variable_that_it_started_with(laptop):
    laptop.env |= {"COPILOT_AGENT_SESSION_ID": "since-replaced"}
    with serving(laptop) as agent:
        assert link_of_save(laptop, agent, "From Codex", codex_meta("thread-1")) == "thread-1"
        assert link_of_save(laptop, agent, "From opencode", _caller={"session": "ses_1"}) == "ses_1"
        assert link_of_save(laptop, agent, "Unnamed") is None
        assert link_of_save(laptop, agent, "Garbled", codex_meta(7), _caller=["ses_1"]) is None
        assert "_caller" not in str(agent.tools())


def test_the_http_server_ignores_its_own_environment(machine):
    machine.env |= CLAUDE
    headers = {"Content_Type": "application/json", "Accept": "application/json, text/event-stream"}
    with listening(machine, "mcp", "--http") as server:
        for text, meta in (("Anonymous", {}), ("From Codex", codex_meta("thread-1"))):
            call = {"name": "save", "arguments": {"text": text, "kind": "fact"}, "_meta": meta}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            assert server.send("POST", "/mcp", body, **headers).status == 200
    assert (link_of(machine, "Anonymous"), link_of(machine, "From Codex")) == (None, "thread-1")


def test_damaged_records_are_ignored_and_old_ones_removed(laptop):
    fire(laptop, "gemini", "prompt", "killed")
    (record,) = (laptop.state / "running").iterdir()
    record.write_text("[1")
    assert link_of_remember(laptop, **GEMINI) is None
    os.utime(record, (0, 0))
    fire(laptop, "gemini", "prompt", "new")
    assert [path.stem for path in record.parent.iterdir()] == ["new"]


def test_the_calling_folder(tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    assert calling_folder() == str(gone)
    gone.rmdir()
    assert calling_folder() == ""
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/launched")
    for caller, folder in ((Caller(), "/launched"), (Caller(folder="/said"), "/said"), (Caller(is_remote=True), "")):
        with called_by(caller):
            assert calling_folder() == folder


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="there is no ps")
def test_processes_are_found_with_ps_where_there_is_no_proc(monkeypatch):
    usual = [process.parent for process in ancestors.programs_above()]
    monkeypatch.setattr(ancestors, "_from_proc", ancestors._from_ps)
    assert [process.parent for process in ancestors.programs_above()] == usual
