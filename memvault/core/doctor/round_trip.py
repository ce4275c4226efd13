"""Runs what the hosts would run: saves a memory through the MCP server, and recalls it there and through the hooks.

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

Server = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]  # its words and variables


def round_trip(home: Path) -> Iterator[Finding]:
    servers, hooks = _wired()
    with _sandbox() as (scratch, environment):
        for server, hosts in (servers or {(tuple(install_hosts.launcher_for(home).server), ()): []}).items():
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
    """Only commands of the form that `install` writes: another might not heed the throwaway vault."""
    servers: dict[Server, list[str]] = {}
    hooks: dict[str, list[list[str]]] = {}
    for name, words, variables in _commands():
        if words[1 : len(SERVER_ARGUMENTS) + 1] == SERVER_ARGUMENTS:
            kept = tuple(sorted(pair for pair in variables.items() if _is_neutral(pair[0])))
            users = servers.setdefault((tuple(words), kept), [])
            users += [] if name in users else [name]
        elif words[:1] == ["/bin/sh"] and words[2:3] == ["--memvault-python"]:
            hooks.setdefault(name, []).append(words)
    return servers, hooks


def _commands() -> Iterator[tuple[str, list[str], dict[str, str]]]:
    for name, host in HOSTS.items():
        for file in host.files():
            for edit in file.edits if file.is_wired() else ():
                for words in edit.commands(text := file.text()):
                    yield name, words, edit.variables(text)


def _is_neutral(variable: str) -> bool:
    return not variable.startswith(("MEMVAULT_", "CLAUDE_CODE_"))


@contextmanager
def _sandbox() -> Iterator[tuple[Workspace, dict[str, str]]]:
    with tempfile.TemporaryDirectory(prefix="memvault-doctor-") as folder:
        home, vault = Path(folder, "state"), str(Path(folder, "vault"))
        config.save(home, "backend", ["off"])
        # While this is held no worker starts, which would copy the user's transcripts here.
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
    saved = save(scratch, Draft(f"Feed {(word := _word())} daily", "fact", ""))
    revise(scratch, [saved.note.id], Revision(pinned=True))
    return word


def _through_hooks(
    name: str, commands: list[list[str]], word: str, scratch: Workspace, environment: dict[str, str]
) -> None:
    payload = json.dumps(
        {"session_id": uuid.uuid4().hex, "cwd": str(scratch.home), "source": "startup", "prompt": "Hi"}
    )
    said = ""
    # In the order of a session. The later --home wins.
    for event in ("session-start", "prompt", "session-end"):
        for words in [words for words in commands if words[1].endswith(f"/{event}.sh")][:1]:
            waiting = len(worker_process.waiting(str(scratch.home)))
            command = [*words, "--home", str(scratch.home), "--vault", str(scratch.root)]
            try:
                done = subprocess.run(
                    command,
                    input=payload.encode(),
                    capture_output=True,
                    cwd=scratch.home,
                    env=environment,
                    timeout=_HOOK_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise MemvaultError(
                    f"{event} took over {_HOOK_SECONDS} s", "Try again on a less busy machine."
                ) from None
            is_idle = event != "prompt" and len(worker_process.waiting(str(scratch.home))) == waiting
            if done.returncode or is_idle:
                errors = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise MemvaultError(f"{event} asked for no capture: {one_line(errors, 200) or 'it gave no reason'}")
            said += done.stdout.decode(errors="replace")
    if word not in said and any(words[1].endswith("/session-start.sh") for words in commands):
        raise MemvaultError(f"{name} would not be told a pinned memory: {one_line(said, 200) or 'no output'}")


def _word() -> str:
    """Letters only, so that nothing takes it for a secret."""
    return "".join(chr(ord("g") + int(digit, 16)) for digit in uuid.uuid4().hex[:10])
