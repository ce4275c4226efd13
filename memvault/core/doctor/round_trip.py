"""Tests the commands that hosts run: saves a memory through the MCP server, and recalls it there and in the hooks.

Both get a throwaway vault and state folder, so nothing reaches the user's notes, history, indexes or counters.
"""

import json
import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memvault import config
from memvault.core.doctor.findings import Finding, from_error, passed
from memvault.core.doctor.mcp_client import connected
from memvault.core.memory.edit import Revision, revise
from memvault.core.memory.save import Draft, save
from memvault.core.setup import install_hosts
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.hosts import HOSTS
from memvault.hosts.edit import SERVER_ARGUMENTS
from memvault.system import worker_process
from memvault.text import one_line

_TOOLS = {"search", "read", "context", "save", "status"}
_HOOK_SECONDS = 10  # what the hosts allow
_REINSTALL = "Run ./install.sh in memvault's checkout."

Server = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]  # its command line and its environment variables


def round_trip(home: Path) -> Iterator[Finding]:
    """Yield a finding for each way in which hosts start the MCP server, and findings for their hooks."""
    servers, hooks = _wired()
    if not servers:  # try the one that `install` would set up
        command = tuple(install_hosts.launcher_for(home).server)
        servers[command, ()] = []
    with _sandbox() as (scratch, environment):
        for server, hosts in servers.items():
            whose = f", started as for {', '.join(hosts)}," if hosts else ""
            try:
                seconds = _through_server(server, scratch, environment)
                yield passed("canary", f"the MCP server{whose} was up in {seconds:.1f} s, saved a memory and found it")
            except (MemvaultError, OSError) as error:
                yield _failed(f"the MCP server{whose} failed", error)
        word, working = _pin(scratch), []
        for name, commands in hooks.items():
            try:
                _through_hooks(name, commands, word, scratch, environment)
                working.append(name)
            except (MemvaultError, OSError) as error:
                yield _failed(f"the hooks of {name} failed", error)
        if working:
            yield passed("canary", f"the hooks of {', '.join(working)} gave a pinned memory and asked for a capture")


def _failed(what: str, error: Exception) -> Finding:
    found = from_error("canary", error, _REINSTALL)
    return Finding("canary", "FAIL", f"{what}: {found.message}", found.remedy)


def _wired() -> tuple[dict[Server, list[str]], dict[str, list[list[str]]]]:
    """Return the hosts that use each server command, and each host's hook commands.

    Only commands of the form that `install` writes are included, since any other might ignore the throwaway vault.
    """
    servers: dict[Server, list[str]] = {}
    hooks: dict[str, list[list[str]]] = {}
    for name, words, variables in _commands():
        if words[1 : len(SERVER_ARGUMENTS) + 1] == SERVER_ARGUMENTS:
            kept = tuple(sorted(pair for pair in variables.items() if _is_neutral(pair[0])))
            users = servers.setdefault((tuple(words), kept), [])
            if name not in users:
                users.append(name)
        elif words[:1] == ["/bin/sh"] and words[2:3] == ["--memvault-python"]:
            hooks.setdefault(name, []).append(words)
    return servers, hooks


def _commands() -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Yield the host's name, the command line and the variables of each command in the hosts' settings."""
    for name, host in HOSTS.items():
        for file in host.files():
            if not file.is_wired():
                continue
            text = file.text()
            for edit in file.edits:
                for words in edit.commands(text):
                    yield name, words, edit.variables(text)


def _is_neutral(variable: str) -> bool:
    """Return True unless the variable could point memvault at the user's real vault or session."""
    return not variable.startswith(("MEMVAULT_", "CLAUDE_CODE_"))


@contextmanager
def _sandbox() -> Iterator[tuple[Workspace, dict[str, str]]]:
    """Yield a throwaway workspace, and the environment that makes memvault use it."""
    with tempfile.TemporaryDirectory(prefix="memvault-doctor-") as folder:
        home, vault = Path(folder, "state"), str(Path(folder, "vault"))
        config.save(home, "backend", ["off"])
        # Hold the worker's lock, so that no worker starts and copies the user's transcripts here.
        lock = worker_process.try_lock(str(home))
        try:
            with Workspace(vault, str(home)) as scratch:
                create_vault(scratch)
                environment = {name: value for name, value in os.environ.items() if _is_neutral(name)}
                yield scratch, environment | {"MEMVAULT_HOME": str(home), "MEMVAULT_VAULT": vault}
        finally:
            if lock is not None:
                os.close(lock)


def _through_server(server: Server, scratch: Workspace, environment: dict[str, str]) -> float:
    """Save a memory through the MCP server and search for it. Return the seconds that it took to start."""
    words, variables = server
    marker = _word()
    with connected([*words, "--vault", str(scratch.root)], environment | dict(variables), scratch.home) as client:
        if lacking := _TOOLS - client.tools():
            raise MemvaultError(f"it lacks the tools {', '.join(sorted(lacking))}")
        if str(scratch.root) not in client.call("status"):
            raise MemvaultError("it doesn't serve the vault that it was given")
        client.call("save", text=f"The canary is called {marker} and sings at dawn", kind="fact", project="global")
        if "sings at dawn" not in client.call("search", query=marker, mode="keyword"):
            raise MemvaultError("search didn't find the memory that it had saved")
        return client.seconds_to_start


def _pin(scratch: Workspace) -> str:
    """Save and pin a memory, and return the random word that is in it."""
    word = _word()
    saved = save(scratch, Draft(f"Feed {word} daily", "fact", ""))
    revise(scratch, [saved.note.id], Revision(pinned=True))
    return word


def _through_hooks(
    name: str, commands: list[list[str]], word: str, scratch: Workspace, environment: dict[str, str]
) -> None:
    """Run a host's hooks as in a session, and raise unless they tell the pinned memory that has `word`."""
    payload = json.dumps(
        {"session_id": uuid.uuid4().hex, "cwd": str(scratch.home), "source": "startup", "prompt": "Hi"}
    )
    # The first command for each event, in the order of a session.
    by_event = {}
    for event in ("session-start", "prompt", "session-end"):
        if matching := [words for words in commands if words[1].endswith(f"/{event}.sh")]:
            by_event[event] = matching[0]
    output = "".join(_run_hook(event, words, payload, scratch, environment) for event, words in by_event.items())
    if "session-start" in by_event and word not in output:
        raise MemvaultError(f"{name} would not be told a pinned memory: {one_line(output, 200) or 'no output'}")


def _run_hook(event: str, words: list[str], payload: str, scratch: Workspace, environment: dict[str, str]) -> str:
    """Run one hook and return its output. Raise if it fails, or should have asked for a capture and didn't."""
    home = str(scratch.home)
    requests_before = len(worker_process.waiting(home))
    command = [*words, "--home", home, "--vault", str(scratch.root)]  # the later --home wins
    try:
        done = subprocess.run(
            command, input=payload.encode(), capture_output=True, cwd=home, env=environment, timeout=_HOOK_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise MemvaultError(f"{event} took over {_HOOK_SECONDS} s", "Try again on a less busy machine.") from None
    is_idle = event != "prompt" and len(worker_process.waiting(home)) == requests_before
    if done.returncode or is_idle:
        last_error = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MemvaultError(f"{event} asked for no capture: {one_line(last_error, 200) or 'it gave no reason'}")
    return done.stdout.decode(errors="replace")


def _word() -> str:
    """Return a random word, of letters only so that it isn't redacted as a secret."""
    return "".join(chr(ord("g") + int(digit, 16)) for digit in uuid.uuid4().hex[:10])
