import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import encrypted
from support.machine import CHECKOUT, Machine, bare_repository
from support.teams import join

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

IN_CI = bool(os.environ.get("CI"))
MODELS = Path(os.environ.get("MEMVAULT_TEST_MODELS") or CHECKOUT / ".cache" / "models")
CLIENT = os.environ.get("MEMVAULT_TEST_CLAUDE") or shutil.which("claude")
# What a download needs on this network, and nothing that points at anyone's data.
_NETWORK = (
    "PIP_",
    "UV_",
    "HF_HUB_",
    "HF_ENDPOINT",
    "SSL_",
    "REQUESTS_CA",
    "CURL_CA",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
NETWORK_ENV = {name: value for name, value in os.environ.items() if name.upper().startswith(_NETWORK)}


def need(is_present, reason):
    if not is_present:
        pytest.fail(reason) if IN_CI else pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def no_real_home(tmp_path_factory):
    """Even a test that forgets to use a machine can't reach the real settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "COPILOT", "XDG", "MEMVAULT", "GIT_")):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("TZ", "UTC")
        time.tzset()
        patch.chdir(tmp_path_factory.mktemp("elsewhere"))
        yield


@pytest.fixture
def new_machine(tmp_path):
    machines = []

    def make(name):
        machines.append(Machine(tmp_path / name))
        return machines[-1]

    yield make
    for machine in machines:
        machine.stop_retries()


@pytest.fixture
def machine(new_machine):
    """A machine with an empty vault, no remote and no model."""
    machine = new_machine("laptop")
    machine.run("init")
    return machine


@pytest.fixture
def remote(tmp_path):
    return bare_repository(tmp_path / "remote.git")


@pytest.fixture
def is_encrypted():
    """Whether `pair` has an encrypted remote. `both_transports` runs a test both ways."""
    return False


@pytest.fixture
def pair(new_machine, remote, is_encrypted):
    """Two machines that share a remote."""
    machines = new_machine("laptop"), new_machine("desktop")
    for machine in machines:
        encrypted.join(machine, remote, is_encrypted)
    machines[0].run("sync")
    return machines


@pytest.fixture
def team(tmp_path):
    return bare_repository(tmp_path / "team.git")


@pytest.fixture
def ada(machine, team):
    join(machine, team, "Ada")
    return machine


@pytest.fixture
def ben(new_machine, team):
    machine = new_machine("ben")
    machine.run("init")
    join(machine, team, "Ben")
    return machine


@pytest.fixture(scope="session")
def fetch_model(tmp_path_factory):
    """Runs Python code that loads a model, with the network on, and gives the folder of downloaded models."""
    fetched = set()

    def fetch(code):
        if code not in fetched:
            environment = NETWORK_ENV | {"HOME": str(tmp_path_factory.mktemp("home")), "HF_HUB_CACHE": str(MODELS)}
            done = subprocess.run(
                [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=900
            )
            need(done.returncode == 0, f"the model isn't available: {done.stderr[-300:]}")
            fetched.add(code)
        return MODELS

    return fetch


@pytest.fixture
def with_model(machine, fetch_model):
    """A machine that has the default embedding model."""
    code = "from memvault.index.semantic import embedder as e; e.load(e.DEFAULT_MODEL, 'onnx', download=True)"
    machine.env["HF_HUB_CACHE"] = str(fetch_model(code))
    return machine
