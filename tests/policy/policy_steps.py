"""Steps that the tests of the policy share. Each goes through a public front end."""

import html
import json
import re
import subprocess
import uuid
from contextlib import contextmanager
from unittest import mock

from support import scripted_model
from support.agent import serving
from support.machine import MEMVAULT


def hook(machine, event, *options, variables=(), **payload):
    """Fire a hook as a host does, and return what the agent is told. The worker may still be running."""
    done = subprocess.run(
        [*MEMVAULT, "hook", event, *options],
        input=json.dumps({"session_id": str(uuid.uuid4())} | payload, default=str),
        env=machine.env | dict(variables),
        cwd=machine.home,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def start_session(machine, transcript, **variables):
    """Fire the start hook of a Claude Code session, and wait for the worker."""
    payload = {"session_id": transcript.session_id, "transcript_path": transcript.path, "cwd": transcript.common["cwd"]}
    hook(machine, "session-start", variables=variables, source="startup", **payload)
    machine.wait_for_worker()


def fork_of(machine, origin, records=None, **options):
    """Return an unsaved fork as Claude Code makes it: the same records, a new session id, and no word of its origin."""
    fork = machine.transcript(**{"cwd": origin.common["cwd"]} | options)
    own = {"sessionId": fork.session_id, "cwd": fork.common["cwd"]}
    fork.records = [record | own for record in origin.records[:records]]
    fork.last, fork.time = fork.records[-1]["uuid"], origin.time
    return fork


@contextmanager
def agent_in(machine, folder, *options):
    """Serve MCP from a working directory, as a host that was started there does."""
    command = ("/bin/sh", "-c", 'cd "$0" && exec "$@"', str(folder), *MEMVAULT, "mcp", *options)
    with serving(machine, command) as agent:
        yield agent
    machine.wait_for_worker()


@contextmanager
def model_saying(machine, **answer):
    """Let `summarize` and `synthesize` reach a scripted model on loopback, with these fields in its answer."""
    with scripted_model.serving() as server, mock.patch.dict(scripted_model.SUMMARY, answer):
        api = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ANTHROPIC_API_KEY": "made-up"}
        with mock.patch.dict(machine.env, api):
            machine.run("config", "set", "summarizer", "anthropic")
            yield


@contextmanager
def out_of_reach(repository):
    away = repository.rename(repository.with_name("away"))
    try:
        yield
    finally:
        away.rename(repository)


def form_in(page):
    """Return the fields of the viewer's form, as a browser would send them untouched."""
    page = page[page.index("<main") :]
    fields = dict(re.findall(r'<input (?:type="hidden" )?name="(\w+)" value="([^"]*)"', page))
    fields |= dict(re.findall(r'(?s)<select name="(\w+)".*?<option value="([^"]*)" selected', page))
    fields |= dict(re.findall(r'(?s)<textarea[^>]* name="(\w+)"[^>]*>\n?(.*?)</textarea>', page))
    return {name: html.unescape(value) for name, value in fields.items()}
