"""The real Codex, Gemini CLI and opencode, each in a scratch home and a network namespace that has only loopback."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support import scripted_models
from support.machine import CHECKOUT
from support.scripted_models import URL

# Where `npm install --prefix` put them.
MODULES = Path(os.environ.get("MEMVAULT_TEST_CLIENTS") or CHECKOUT / ".cache" / "clients") / "node_modules"
_UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
ISOLATED = [*_UNSHARE, "sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]


def can_isolate():
    return sys.platform == "linux" and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


@dataclass
class Client:
    program: str  # a pattern under MODULES
    settings_path: str
    settings: str
    variables: dict
    start: list
    resume: list

    @property
    def command(self):
        found = next(iter(sorted(MODULES.glob(self.program), key=lambda path: len(str(path)))), None)
        if found and found.suffix == ".js":
            return shutil.which("node") and ["node", found]
        return found and [found]

    def set_up(self, machine):
        file = machine.home / self.settings_path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.settings)

    def say(self, machine, prompt, resume=False):
        """Returns the requests that reached the model."""
        log = machine.home / "requests.json"
        command = [*self.command, *(self.resume if resume else self.start), prompt]
        done = subprocess.run(
            [*ISOLATED, sys.executable, "-P", scripted_models.__file__, log, *command],
            cwd=machine.home / "shop",
            env=machine.env | {"TERM": "xterm-256color", "SHELL": "/bin/bash"} | self.variables,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0 and scripted_models.ANSWER in done.stdout, done.stdout + done.stderr
        machine.wait_for_worker()
        return json.loads(log.read_text())


_CODEX = f"""\
model = "gpt-5.5"
model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
_PROVIDER = {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": f"{URL}/v1", "apiKey": "made-up"},
    "models": {"m1": {"limit": {"context": 100_000, "output": 4000}}},
}
_OPENCODE_OFF = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")

CLIENTS = {
    "codex": Client(
        "@openai/codex-linux-*/vendor/*/bin/codex",
        ".codex/config.toml",
        _CODEX,
        {"MOCK_KEY": "made-up"},
        ["exec", "--sandbox", "workspace-write"],  # the vault is under TMPDIR, which that lets a command write to
        ["exec", "resume", "--last"],
    ),
    "gemini": Client(
        "@google/gemini-cli/bundle/gemini.js",
        ".gemini/settings.json",
        json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}, indent=2),
        {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        ["-m", "gemini-2.5-pro", "--yolo", "-p"],
        ["-m", "gemini-2.5-pro", "--yolo", "--resume", "latest", "-p"],
    ),
    "opencode": Client(
        "opencode-linux-*/bin/opencode",
        ".config/opencode/opencode.json",
        json.dumps({"model": "mock/m1", "provider": {"mock": _PROVIDER}}, indent=2),
        {f"OPENCODE_DISABLE_{name}": "1" for name in _OPENCODE_OFF} | {"npm_config_offline": "true"},
        ["run"],
        ["run", "-c"],
    ),
}
