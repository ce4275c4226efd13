"""Makes up a project's history, and asks the hooks about it as Claude Code does."""

import json
import subprocess
import uuid
from datetime import datetime, timedelta

from support.machine import MEMVAULT

BUN = "error: unrecognized subcommand 'bun'"
RTK = [("rtk bun run test", BUN), "bun run test"]


def write_sessions(machine, *sessions, project="shop", first_day=0, **options):
    """Capture a session a day, and return their transcripts. Each is given as a prompt, or as a list of steps.

    A step is a command that works, a pair of a command and its error, `> ` and a prompt, or `edit ` and a file.
    """
    written = []
    known = len(list(machine.projects.rglob("*.jsonl")))
    for day, steps in enumerate(sessions, first_day + known):
        start = (datetime(2026, 1, 1) + timedelta(day)).isoformat()
        transcript = machine.transcript(**{"cwd": f"/home/dev/{project}", "start": start} | options)
        steps = [f"> {steps}"] if isinstance(steps, str) else steps
        for step in steps if str(steps[0]).startswith("> ") else ["> Carry on", *steps]:
            if isinstance(step, tuple):
                transcript.bash(*step[:2], failed=step[2:] != ("hidden",))
            elif step.startswith("> "):
                transcript.user(step[2:]).assistant("Understood.")
            elif step.startswith("edit "):
                transcript.edit(step[5:])
            else:
                transcript.bash(step, "ok")
        written.append(transcript.assistant("That is done.").save())
    machine.run("scan")
    return written


def lessons(machine, kind=None, project="shop"):
    return [each for each in machine.json("lessons", "--project", project)["lessons"] if kind in (None, each["kind"])]


def texts(machine, kind=None, project="shop"):
    return [each["text"] for each in lessons(machine, kind, project)]


def note_id(machine, transcript):
    return machine.json("show", transcript.session_id)["id"]


def start_hook(machine, event, cwd="/home/dev/shop", **payload):
    process = subprocess.Popen(
        [*MEMVAULT, "hook", event], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=machine.env, text=True
    )
    process.stdin.write(json.dumps({"session_id": str(uuid.uuid4()), "cwd": str(cwd)} | payload))
    process.stdin.close()
    return process


def heard(process):
    """Return what a hook's process told the agent."""
    with process.stdout:
        output = process.stdout.read()
    assert process.wait(60) == 0
    return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""


def told(machine, event, **payload):
    text = heard(start_hook(machine, event, **payload))
    machine.wait_for_worker()
    return text


def failing(command, error):
    """Return the payload of a failed command."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return call | {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{error}"}


def hint(machine, command, error, **payload):
    return told(machine, "tool-failed", **failing(command, error) | payload)
