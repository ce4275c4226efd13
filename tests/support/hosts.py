"""A machine's agents, as tests set them up."""

import shutil
import tomllib

import yaml

from memvault.hosts import codex, jsonc
from support.machine import SYSTEM_PATH


def hide_agents(machine):
    """Leaves only git and the shell's tools on its PATH: an agent there would count as installed."""
    folder = machine.home.parent / "tools"
    folder.mkdir(exist_ok=True)
    for name in ("git", "git-upload-pack", "git-receive-pack", "sh", "cat", "cut", "grep", "sleep"):
        if (program := shutil.which(name, path=SYSTEM_PATH)) and not (folder / name).exists():
            (folder / name).symlink_to(program)
    machine.env["PATH"] = str(folder)
    return machine


def trust_hooks(machine):
    """What Codex writes when its user accepts them."""
    with machine.active(), (machine.home / ".codex" / "config.toml").open("a") as config:
        for key, digest in codex.trust_needed().items():
            config.write(f'\n[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')


def put(machine, path, content):
    file = machine.home / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def parsed(file):
    return {".toml": tomllib.loads, ".yaml": yaml.safe_load}.get(file.suffix, jsonc.load)(
        file.read_text(encoding="utf-8-sig")
    )
