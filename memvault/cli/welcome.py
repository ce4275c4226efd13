"""What `memvault` prints with no command: how things stand, and the one thing to do next. It changes nothing."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from memvault.cli.options import chosen_vault, open_named
from memvault.cli.output import program, short_path, typed_path
from memvault.core.capture import consent, new_hosts
from memvault.core.setup import demo, install_hosts
from memvault.core.setup.agents import Agent, agents
from memvault.core.vaults import how_to_add
from memvault.core.views.glance import Glance, glance
from memvault.core.workspace import Workspace
from memvault.hosts import HOSTS
from memvault.system import under_way, worker_process
from memvault.text import count

Step = tuple[str, str]  # how things stand, and what to do about it


def welcome() -> None:
    workspace = open_named(must_exist=False)
    lines: list[str] = []
    if not workspace.exists:
        state, step = _without_vault(workspace)
    elif demo.is_demo(workspace.root):
        state, step = f"{short_path(workspace.root)} is the demo.", _try_demo(workspace.root)
    else:
        shown = [workspace] if chosen_vault() else workspace.all()
        vaults, found = [glance(each) for each in shown if each.exists], agents(workspace.home)
        lines = [*_vault_lines(workspace, vaults), *_agent_lines(found), ""]
        state, step = next(_steps(workspace, vaults, found))
    lines += [state, f"{click.style('Next:', bold=True)} {step}", "", "`memvault --help` lists the commands."]
    click.echo("\n".join(lines).replace("`memvault ", f"`{program()} "))


def _without_vault(workspace: Workspace) -> Step:
    if chosen_vault():
        workspace.require_vault()
    if not consent.is_first_use(workspace.home):
        return (
            f"There is no vault at {short_path(workspace.root)}, so nothing is being recorded.",
            "if you moved it, run `memvault config set vault FOLDER`. For a new one, run `memvault install`.",
        )
    step = "run `memvault install`. It imports your history and sets up your agents."
    if folder := demo.usual_demo(workspace.home):
        return f"Only the demo is set up. To explore it, {_try_demo(folder)}", f"for your own sessions, {step}"
    return "memvault isn't set up yet. (`memvault demo` shows it on made-up sessions.)", step


def _try_demo(folder: Path) -> str:
    return f"run `memvault search redis --vault {typed_path(folder)}`."


def _vault_lines(workspace: Workspace, vaults: list[Glance]) -> Iterator[str]:
    everything = workspace.vaults()
    for each in vaults:
        name = f"{each.name}, at " if everything.are_several else ""
        held = f"{count(each.sessions, 'session')} and {count(each.memories, 'memory')}"
        held += f" in {count(each.projects, 'project')}" if each.projects else ""
        yield f"Vault      {name}{short_path(each.root)}{f': {held}' if each.is_counted else ''}"
    for name in [] if chosen_vault() else everything.names:
        if all(name != each.name for each in vaults):
            yield f"Vault      {name}: not on this machine, so its sessions aren't recorded here"


def _agent_lines(found: list[Agent]) -> Iterator[str]:
    if wired := [each.host for each in found if each.wired]:  # without one, nothing starts a capture
        yield f"Recording  {', '.join(each.host for each in found if each.recorded) or 'no agent'}"
        yield f"Wired      {', '.join(wired)}"


def _steps(workspace: Workspace, vaults: list[Glance], found: list[Agent]) -> Iterator[Step]:
    """Yield all that there is to do, the most urgent first. The last step always applies."""
    home, everything = workspace.home, workspace.vaults()

    def run(command: str, vault: Glance | None = None) -> str:
        name = chosen_vault() or (vault.name if vault and everything.are_several else "")
        return f"run `memvault {command}{f' --vault {shlex.quote(name)}' if name else ''}`"

    def within(vault: Glance) -> str:
        return f" in the vault {vault.name}" if everything.are_several else ""

    installation = under_way.state_of(home / install_hosts.UNFINISHED)
    is_worker_importing = worker_process.waiting(str(home)) and not any(v.has_captured or v.troubles for v in vaults)
    if installation == "running" or is_worker_importing:
        yield "Your history is being imported.", f"let it finish. For what is there already, {run('list')}."
    if installation == "cut short":
        yield "The installation didn't finish.", f"{run('install')} again, with the same options."
    for name, folder in {} if chosen_vault() else everything.folders.items():
        if all(name != each.name for each in vaults):
            yield f"The vault {name} is missing from {short_path(folder)}.", f"bring it back. Or: {how_to_add(name)}"
    for vault in vaults:
        for problem, error in vault.troubles:
            cause = error.partition("\n")[0].removesuffix(".")
            yield f"In the background{within(vault)}, {problem}: {cause}.", f"{run('doctor', vault)} for the remedy."
    wired = [each.host for each in found if each.wired]
    if not wired:
        yield (
            "No agent is wired to memvault, so none can use the vault.",
            f"{run('install')}. It wires your agents and imports their sessions.",
        )
    obstacles = [(host, obstacle) for host in wired for obstacle in HOSTS[host].obstacles()]
    yield from ((f"{host} can't use memvault: {each.cause}.", each.remedy) for host, each in obstacles if each.is_fatal)
    if waiting := new_hosts.waiting(home):
        yield f"The sessions of {', '.join(waiting)} aren't recorded until you agree.", f"{run('scan')}, which asks."
    for vault in vaults:
        if vault.needs_agreement:
            yield f"Nothing{within(vault)} is pushed to the remote until you agree.", f"to agree, {run('sync', vault)}."
        if vault.needs_index:
            yield f"The search index{within(vault)} has to be built.", f"{run('index', vault)}."
    for vault in vaults:
        if vault.to_review:
            waits = f"{count(vault.to_review, 'item')}{within(vault)} wait{'s' * (vault.to_review == 1)}"
            yield f"{waits} for your decision.", f"{run('review', vault)}."
    yield from ((f"To do for {host}: {each.cause}.", each.remedy) for host, each in obstacles if not each.is_fatal)
    if all(vault.is_counted and not (vault.sessions or vault.memories) for vault in vaults):
        if ready := [each.host for each in found if each.wired and each.recorded]:
            yield "The vault is empty.", f"start a new session in {' or '.join(ready)}. memvault records it by itself."
        yield "The vault is empty.", f"ask {wired[0]} to remember something, or {run('remember TEXT')}."
    as_usual = f"work as usual. To look something up, {run('search WORDS')}."
    for vault in vaults if workspace.config.backend != "off" else ():
        if cause := vault.vectors_error.partition("\n")[0].removesuffix("."):
            yield f"Search{within(vault)} is by keyword only: {cause}.", f"{run('doctor', vault)} for the remedy."
        if vault.sessions and not vault.has_vectors:
            yield f"All is well. Search by meaning{within(vault)} gets ready after an agent's next start.", as_usual
    yield "All is well.", as_usual
