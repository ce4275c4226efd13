"""The hooks after a shell command and at a subagent's start, with the payloads that each host sends."""

import json
import subprocess
import sys

import pytest

from memvault.hook.dialects import DIALECTS
from support.known_fix import ERROR, FAILING, meet_the_error, names_the_fix
from support.machine import CHECKOUT

SHOP = "/home/dev/shop"
CURSOR = {"conversation_id": "c", "workspace_roots": [SHOP]}


def call(tool, **fields):
    return {"session_id": "s", "cwd": SHOP, "tool_name": tool, "tool_input": {"command": FAILING}, **fields}


def claude_failure(error, **fields):
    return "claude-code", call("Bash", hook_event_name="PostToolUseFailure", error=error, **fields)


def claude(stdout, **response):
    response = {"stdout": stdout, "stderr": "", "interrupted": False} | response
    return "claude-code", call("Bash", hook_event_name="PostToolUse", tool_response=response)


def codex(output, tool="Bash"):
    return "codex", call(tool, hook_event_name="PostToolUse", tool_response=output)


def gemini(text, **response):
    response["llmContent"] = f"<untrusted_context>\n{text}\n</untrusted_context>"
    return "gemini", call("run_shell_command", hook_event_name="AfterTool", tool_response=response)


def opencode(output, code):
    return "opencode", call("bash", tool_response={"output": output, "exit": code})


def fire(machine, event, host, payload):
    command = [CHECKOUT / "hooks" / f"{event}.sh", "--host", host]
    done = subprocess.run(command, input=json.dumps(payload), env=machine.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def imports(machine, host, payload):
    command = [sys.executable, "-X", "importtime", "-m", "memvault", "hook", "tool-failed", "--host", host]
    done = subprocess.run(command, input=json.dumps(payload), env=machine.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "") and "the hook failed" not in done.stderr
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def traces(machine):
    """What a session's other hooks leave behind."""
    names = ("requests/*", "running/*", "opened/*", "worker.*")
    return [path for name in names for path in machine.state.glob(name)]


@pytest.mark.parametrize(
    "sent, output, has_failed",
    [
        (claude_failure("Exit code 2\nno\nExit code 3", is_interrupt=False), "no\nExit code 3", True),
        (claude("no"), "no", False),
        (claude("out", stderr="no\nShell cwd was reset to /srv"), "out\nno", False),
        (codex("no\n"), "no\n", False),
        (codex("Warning: truncated output (original token count: 9)\n... 5 bytes omitted ...\n\nno"), "no", False),
        (gemini("Output: no\nExit Code: 2\nProcess Group PGID: 7"), "no", True),
        (gemini("Output: Output: no\nProcess Group PGID: 7"), "Output: no", False),
        (gemini("Command: a\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 0\nSignal: (none)"), "no", False),
        (opencode("no\n", 2), "no\n", True),
        (opencode("...output truncated...\n\nFull output saved to: /srv/out\n\nno\n\nmore", 0), "no\n\nmore", False),
    ],
)
def test_a_commands_output_is_read_without_the_hosts_wrapping(sent, output, has_failed):
    host, payload = sent
    assert (DIALECTS[host].command_in(payload), *DIALECTS[host].outcome(payload)) == (FAILING, output, has_failed)


@pytest.mark.parametrize(
    "host, payload",
    [
        claude_failure(f"Exit code 130\n{ERROR}", is_interrupt=True),
        claude_failure(f"Permission to use Bash has been denied.\n{ERROR}"),
        claude_failure("Exit code 1"),
        claude(ERROR, interrupted=True),
        claude(" \n", exitMeaning="no_match"),
        ("claude-code", claude(ERROR)[1] | {"tool_name": "mcp__remote__run"}),
        ("claude-code", claude(ERROR)[1] | CURSOR),
        ("claude-code", claude(ERROR)[1] | {"tool_input": {"command": ["ls"]}}),
        ("claude-code", call("Bash", tool_response=[ERROR])),
        ("claude-code", [ERROR]),
        codex(ERROR, tool="apply_patch"),
        codex("aborted by user after 2.0s"),
        gemini("Output: (empty)\nExit Code: 1\nProcess Group PGID: 7"),
        gemini(f"Command was cancelled by user before it could complete. Below is the output:\n{ERROR}"),
        gemini(f"Output: {ERROR}", error={"message": "spawn failed"}),
        opencode("(no output)", 1),
        opencode(f"{ERROR}\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>", None),
    ],
)
def test_nothing_is_looked_up_for_other_tools_interrupts_refusals_and_no_output(new_machine, host, payload):
    machine = new_machine("laptop")
    ours = {name for name in imports(machine, host, payload) if name.startswith("memvault.")}
    assert {name.split(".")[1] for name in ours} == {"hook", "system"} and "memvault.hook.failure" not in ours
    assert not machine.state.exists()


@pytest.mark.parametrize(
    "host, payload",
    [
        claude_failure(f"Exit code 2\n{ERROR}"),
        claude(ERROR),
        codex(f"{ERROR}\n"),
        gemini(f"Output: {ERROR}\nExit Code: 2\nProcess Group PGID: 7"),
        opencode(f"{ERROR}\n", 2),
    ],
)
def test_a_known_fix_is_given_in_the_hosts_form_for_the_event_that_fired(machine, host, payload):
    earlier = meet_the_error(machine, SHOP)
    machine.run("index")
    text = fire(machine, "tool-failed", host, payload)
    if host != "opencode":
        (answer,) = json.loads(text).values()
        text = answer.pop("additionalContext")
        assert answer == {"hookEventName": payload["hook_event_name"]}
    assert names_the_fix(text, earlier)
    assert traces(machine) == []


def test_a_huge_payload_is_read_to_its_end_and_gets_no_answer(machine):
    payload = json.dumps(claude("a line of a long log {}\n" * 500_000)[1]).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([CHECKOUT / "hooks" / "tool-failed.sh"], env=machine.env, **pipes) as hook:
        hook.stdin.write(payload)  # raises if the hook has gone, as it would in a host
        hook.stdin.close()
        assert (hook.stdout.read(), hook.wait(timeout=10)) == (b"", 0)


@pytest.mark.parametrize("host", ["claude-code", "codex", "opencode"])
def test_a_subagent_is_given_the_pins(machine, host):
    machine.run("remember", "Never touch the ledger table", "--pin", "--global")
    payload = {"session_id": "s", "cwd": SHOP, "agent_id": "a1", "agent_type": "Explore"}
    text = fire(machine, "subagent-start", host, payload)
    if host != "opencode":
        assert json.loads(text)["hookSpecificOutput"]["hookEventName"] == "SubagentStart"
    assert "Never touch the ledger table" in text
    assert traces(machine) == []
    assert fire(machine, "subagent-start", "claude-code", payload | CURSOR) == ""
