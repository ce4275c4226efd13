"""The real Qwen Code, pi, Kimi Code, Droid, Kilo, Cline, Continue and Aider, against a scripted model."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from conftest import need

from support import scripted_chat
from support.clients import ISOLATED, can_isolate
from support.hosts import put
from support.known_fix import ERROR, FAILING, WORKING, install_rtk, meet_the_error
from support.machine import CHECKOUT, git
from support.scripted_chat import URL

pytestmark = pytest.mark.client

INSTALLED = Path(os.environ.get("MEMVAULT_TEST_MORE_CLIENTS") or CHECKOUT / ".cache" / "more-clients")
PROMPT, ANSWER = "The heron migration is off.", "Understood, the ferry timetable stays as printed."
KEY = "made-up"


@dataclass
class Client:
    program: str  # a pattern under INSTALLED
    arguments: list
    settings: dict = field(default_factory=dict)  # the content of each file
    variables: dict = field(default_factory=dict)
    prefix: str = "mcp__memvault__"  # of the names of memvault's tools
    shell: tuple = ("Bash", {"command": FAILING})
    write: tuple = ("Write", "path", "content")  # the tool's name, and those of its arguments
    first: tuple = ()  # calls that the client needs before the others
    last: tuple = ()
    opening: str = "Never touch the ledger table"  # what its first request must hold
    links_saves: bool = True
    hears_fixes: bool = False

    def run(self, machine, calls=(), answer=ANSWER):
        """Returns the requests that reached the model."""
        log, script = machine.home / "requests.json", json.dumps({"calls": calls, "answer": answer})
        command = [next(INSTALLED.glob(self.program)), *self.arguments, PROMPT]
        shell = {"TERM": "xterm-256color", "SHELL": "/bin/bash", "PATH": f"{INSTALLED}/node/bin:{machine.env['PATH']}"}
        done = subprocess.run(
            [*ISOLATED, sys.executable, "-P", scripted_chat.__file__, log, script, *command],
            cwd=machine.home / "shop",
            env=machine.env | shell | self.variables,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        machine.wait_for_worker()
        return json.loads(log.read_text())


KIMI = f"""\
default_model = "m1"

[providers.mock]
type = "openai"
base_url = "{URL}"
api_key = "{KEY}"

[models.m1]
provider = "mock"
model = "m1"
max_context_size = 200000
"""
CONTINUE = f"""\
name: mock
version: 1.0.0
schema: v1
models:
  - {{name: m1, provider: openai, model: m1, apiBase: "{URL}", apiKey: {KEY}}}
"""
PI = {"baseUrl": URL, "api": "openai-completions", "apiKey": KEY, "models": [{"id": "m1"}]}
DROID = {"model": "m1", "id": "custom:m1", "baseUrl": URL, "apiKey": KEY, "provider": "generic-chat-completion-api"}
KILO = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": URL, "apiKey": KEY}, "models": {"m1": {}}}
CLINE = {
    "settings": {"provider": "openai-compatible", "apiKey": KEY, "model": "m1", "baseUrl": URL},
    "updatedAt": "2026-03-02T09:00:00.000Z",
    "tokenSource": "manual",
}
GUIDANCE = "At the start of a task, call `context`"

CLIENTS = {
    "qwen": Client(
        "node_modules/.bin/qwen",
        ["--auth-type", "openai", "--yolo", "-p"],
        {".qwen/settings.json": {"memory": {"enableManagedAutoMemory": False}}},
        {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": URL, "OPENAI_MODEL": "m1"},
        shell=("run_shell_command", {"command": FAILING}),
        write=("write_file", "file_path", "content"),
        hears_fixes=True,
    ),
    "pi": Client(
        "node_modules/.bin/pi",
        ["--model", "mock/m1", "-p"],
        {".pi/agent/models.json": {"providers": {"mock": PI}}},
        {"PI_OFFLINE": "1"},
        shell=("bash", {"command": FAILING}),
        write=("write", "path", "content"),
        hears_fixes=True,
    ),
    "kimi": Client("node_modules/.bin/kimi", ["-p"], {".kimi-code/config.toml": KIMI}),
    "droid": Client(
        "node_modules/@factory/cli-linux-*/bin/droid",
        ["exec", "-m", "custom:m1", "--auto", "high"],
        {".factory/settings.json": {"customModels": [DROID], "blockOnMcpLoad": True}},
        {"FACTORY_API_KEY": KEY},
        prefix="memvault___",
        shell=("Execute", {"command": FAILING, "summary": "Try", "riskLevel": "low", "riskLevelReason": "It prints"}),
        write=("Create", "file_path", "content"),
        first=[("ToolSearch", {"query": "select:memvault___search,memvault___save"})],
    ),
    "kilo": Client(
        "node_modules/@kilocode/cli-linux-*/bin/kilo",
        ["run", "--auto"],
        {".config/kilo/kilo.json": {"model": "mock/m1", "provider": {"mock": KILO}}},
        {f"KILO_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")}
        | {"npm_config_offline": "true"},
        prefix="memvault_",
        shell=("bash", {"command": FAILING}),
        write=("write", "filePath", "content"),
        hears_fixes=True,
    ),
    "cline": Client(
        "node_modules/@cline/cli-linux-*/bin/cline",
        ["--provider", "openai-compatible"],
        {".cline/data/settings/providers.json": {"version": 1, "providers": {"openai-compatible": CLINE}}},
        prefix="memvault__",
        shell=("run_commands", {"commands": [FAILING]}),
        write=("editor", "path", "new_text"),
        last=[("submit_and_exit", {"summary": ANSWER, "verified": True})],
        opening=GUIDANCE,
        links_saves=False,
    ),
    "continue": Client(
        "node_modules/.bin/cn",
        ["--auto", "-p"],
        {".continue/config.yaml": CONTINUE},
        prefix="",
        write=("Write", "filepath", "content"),
        opening=GUIDANCE,
        links_saves=False,
    ),
}
AIDER = Client(
    "aider/bin/aider",
    [
        "--model",
        "openai/m1",
        "--edit-format",
        "diff",
        "--map-tokens",
        "0",
        "--no-check-update",
        "--no-analytics",
        "--no-show-model-warnings",
        "--no-show-release-notes",
        "--yes-always",
        "--message",
    ],
    variables={"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": URL, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
)


def set_up(machine, host, client):
    need(any(INSTALLED.glob(client.program)), f"{host} isn't in {INSTALLED}; scripts/more-clients installs it")
    need(can_isolate(), "the client can't be cut off from the network here")
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", "git@github.com:acme/shop.git")
    for path, content in client.settings.items():
        put(machine, path, content if isinstance(content, str) else json.dumps(content))
    machine.run("install", "--host", host)


def captured(machine, host, earlier=()):
    """Returns the session's note, after checking what holds for every host."""
    (note,) = [each for each in machine.notes("--kind", "session") if each["id"] not in earlier]
    turns = machine.json("show", note["id"])["turns"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"]
    assert turns[0]["text"] == PROMPT and ANSWER in turns[1]["text"]
    text = (machine.vault / note["path"]).read_text()
    assert note["project"] == "github.com/acme/shop" and f"host: {host}\n" in text and "files:\n  - berths.py\n" in text
    machine.run("scan", "--strict")
    return note, text


@pytest.mark.parametrize("host", CLIENTS)
def test_it_is_told_and_recalls_and_is_captured_in_turn(new_machine, host):
    machine, client = new_machine("my laptop"), CLIENTS[host]
    set_up(machine, host, client)
    install_rtk(machine)
    earlier = meet_the_error(machine, machine.home / "shop")
    machine.run("remember", "Never touch the ledger table", "--pin", "--global")
    machine.run("remember", "The pelican rollout moves because of the tide tables", "--project", "harbour")
    tool, path, content = client.write
    calls = [
        *client.first,
        client.shell,
        (tool, {path: str(machine.home / "shop" / "berths.py"), content: "BERTHS = 4\n"}),
        (f"{client.prefix}search", {"query": "pelican rollout"}),
        (f"{client.prefix}save", {"text": "Said to the server", "kind": "fact"}),
        *client.last,
    ]
    requests = [json.dumps(request) for request in client.run(machine, calls) if request.get("tools")]
    assert client.opening in requests[0]
    # The opening may name the fix too, so what counts is what the later requests add.
    before, after = (
        request.replace(FAILING, "").count(WORKING) for request in (requests[0], requests[len(client.first) + 1])
    )
    assert (after > before) == client.hears_fixes
    assert "tide tables" not in requests[0] and any("tide tables" in request for request in requests)

    if host == "continue":  # it has no hooks, so the next sweep captures it
        machine.run("scan")
    note, text = captured(machine, host, earlier)
    # A sweep in mid-command captures the call, and the next one its result.
    assert re.search(f"Bash (result )?failed · {FAILING}", text) and f"> {ERROR}\n" in text
    assert WORKING not in text.replace(FAILING, "") and "memvault_hint" not in text
    assert "ledger table" not in text and "tide tables" not in text, "what memvault said isn't captured again"
    (saved,) = (each for each in machine.notes() if each["title"] == "Said to the server")
    assert saved["session_id"] == (note["session_id"] if client.links_saves else None)


def test_aider_is_found_in_its_project(new_machine):
    machine = new_machine("my laptop")
    set_up(machine, "aider", AIDER)
    edit = "berths.py\n```python\n<<<<<<< SEARCH\n=======\nBERTHS = 4\n>>>>>>> REPLACE\n```"
    AIDER.run(machine, answer=f"#### A heading\n\n> A quotation\n\n{ANSWER}\n\n{edit}")
    machine.spawn("scan").communicate()
    _, text = captured(machine, "aider")
    assert "A heading" in text and "A quotation" in text and "Tokens:" not in text
