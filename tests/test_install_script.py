"""install.sh and update.sh, run for real in a scratch home."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import NETWORK_ENV

from support import walkthrough
from support.machine import CHECKOUT, git
from support.server import listening

pytestmark = pytest.mark.installer


@pytest.fixture
def checkout(tmp_path):
    """A clone, in a folder with a space, of a repository that holds the code as it is now."""
    upstream = tmp_path / "upstream"
    for name in git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (CHECKOUT / name).is_file():
            (upstream / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, upstream / name)
    git(upstream, "init", "--quiet")
    git(upstream, "add", ".")
    git(upstream, "commit", "--quiet", "-m", "The code")
    git(tmp_path, "clone", "--quiet", upstream, "the code")
    return tmp_path / "the code"


def bare_machine(new_machine, *tools):
    """Has Python, git and the system's tools."""
    machine = new_machine("my home")
    folder = machine.home.parent / "tools"
    folder.mkdir()
    for name, program in [("python3", sys._base_executable), ("git", shutil.which("git")), *tools]:
        (folder / name).symlink_to(program)
    machine.env = NETWORK_ENV | machine.env | {"PATH": f"{folder}:/usr/bin:/bin", "SHELL": "/bin/bash"}
    return machine


def run(machine, *command, code=0, **variables):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 900}
    done = subprocess.run(command, env=machine.env | variables, cwd=machine.home, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_readme_works_as_written_for_someone_with_no_history(new_machine, checkout):
    machine = bare_machine(new_machine, ("uv", Path(sys.executable).with_name("uv")))
    said = walkthrough.follow(checkout / "README.md", machine, checkout)
    shown = walkthrough.blocks(checkout / "README.md", "text")
    assert shown and all(walkthrough.fits(f"…{block}…", said) for block in shown), said


def test_the_first_ten_minutes_work_as_written(new_machine, checkout, remote):
    machine = bare_machine(new_machine, ("uv", Path(sys.executable).with_name("uv")))
    machine.env["GIT_ALLOW_PROTOCOL"] = "file"
    git(machine.home, "config", "--file", ".gitconfig", f"url.{remote}.insteadOf", walkthrough.REMOTE)
    shutil.copytree(CHECKOUT / "memvault" / "demo", machine.projects / "-home-dev-shop")
    walkthrough.follow(checkout / "docs" / "first-ten-minutes.md", machine, checkout)
    assert git(remote, "grep", "-l", "Use pnpm, never npm", "HEAD")


def test_install_use_update_and_uninstall(new_machine, checkout, remote):
    machine = bare_machine(new_machine)
    machine.vault = machine.home / "my vault"
    machine.transcript().talk("The otter plan", "Agreed").save()
    machine.transcript(cwd=machine.home / "secret work").user("Confidential").save()
    options = ["--remote", remote, "--dir", "my vault", "--exclude", "secret work", "--light", "--yes"]
    run(machine, checkout / "install.sh", *options)
    assert "otter" in run(machine, "/bin/bash", "-c", ". ~/.bashrc && memvault search otter")
    assert git(remote, "grep", "-l", "otter", "HEAD") and "Confidential" not in machine.text()

    settings = machine.home / ".claude" / "settings.json"
    hook = json.loads(settings.read_text())["hooks"]["SessionEnd"][0]["hooks"][0]["command"]
    assert "site-packages" in hook
    machine.transcript().user("Through the wheel's hook").save()
    run(machine, "/bin/sh", "-c", hook, PATH="")
    machine.wait_for_worker()
    assert git(remote, "grep", "-l", "the wheel's hook", "HEAD")

    upstream = checkout.with_name("upstream")
    with (upstream / "memvault" / "__init__.py").open("a") as file:
        file.write('__version__ += "+newer"\n')
    git(upstream, "commit", "--quiet", "-am", "Newer")
    machine.transcript().user("Not the updater's business").save()
    before = machine.files(), settings.read_text(), (machine.home / ".bashrc").read_text()
    said = run(machine, checkout / "update.sh")
    assert "Restart any agent" in said and said.count("Restart") == 1
    assert (machine.files(), settings.read_text(), (machine.home / ".bashrc").read_text()) == before

    shutil.rmtree(checkout)
    command = machine.home / ".local" / "bin" / "memvault"
    assert "+newer" in run(machine, command, "--version")
    run(machine, command, "uninstall")
    assert not settings.exists() and machine.files() == before[0]


def test_the_demo_and_a_failing_extra_with_uv(new_machine, checkout):
    machine = bare_machine(new_machine, ("uv", Path(sys.executable).with_name("uv")))
    machine.transcript().user("My own history").save()
    said = run(machine, checkout / "install.sh", "--demo")
    assert "We dropped Redis" in said and "kind: session" in said and "My own history" not in said
    assert {path.name for path in machine.home.iterdir()} <= {".local", ".cache", ".claude", ".memvault"}
    assert os.listdir(machine.state) == ["demo"]
    search, show = re.findall(r"^  (~/.local/bin/memvault (?:search|show) .*)", said, re.M)
    assert all("We dropped Redis" in run(machine, "/bin/sh", "-c", line) for line in (search, show))
    assert os.listdir(machine.home / ".claude") == ["projects"]
    assert "uv =" in (machine.home / ".local/share/memvault/venv/pyvenv.cfg").read_text()

    # uv installs the package again from its cache; torch and the extra can be had from nowhere.
    offline = {"UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}
    said = run(machine, checkout / "install.sh", **offline)
    assert said.index("Wired claude-code") < said.index(" GB") and "memvault works without it" in said
    assert "My own history" in run(machine, machine.home / ".local/bin/memvault", "search", "history")


def test_without_onnxruntime_it_installs_and_searches_by_keyword_until_an_update_finds_it(new_machine, checkout):
    machine = bare_machine(new_machine, ("uv", Path(sys.executable).with_name("uv")))
    machine.transcript().talk("The otter plan", "Agreed").save()
    constraints = machine.home.parent / "constraints.txt"
    constraints.write_text("onnxruntime<0\n")
    unavailable = {"PIP_CONSTRAINT": str(constraints), "UV_CONSTRAINT": str(constraints)}
    assert run(machine, checkout / "install.sh", "--light", **unavailable).count("by keyword only") == 1
    command = machine.home / ".local/bin/memvault"
    assert "otter" in run(machine, command, "search", "otter")
    assert re.search("WARN.*search is by keyword.*onnxruntime", run(machine, command, "doctor"))
    run(machine, checkout / "update.sh")
    assert "isn't downloaded" in run(machine, command, "search", "otter")


def test_wrong_usage_and_an_update_before_an_install_are_named(new_machine, checkout):
    machine = bare_machine(new_machine)
    assert "unknown option --fast" in run(machine, checkout / "install.sh", "--fast", code=2)
    assert "--remote needs a value" in run(machine, checkout / "install.sh", "--remote", code=2)
    assert "isn't installed yet" in run(machine, checkout / "update.sh", code=1)
    assert list(machine.home.iterdir()) == []


def test_the_wheel_works_with_no_checkout(new_machine, checkout, tmp_path):
    machine = bare_machine(new_machine, ("uv", Path(sys.executable).with_name("uv")))
    run(machine, "uv", "build", "--quiet", "--out-dir", tmp_path / "dist", checkout)  # by way of the source archive
    shutil.rmtree(checkout)
    run(machine, "uv", "tool", "install", "--quiet", next(tmp_path.glob("dist/*.whl")))
    machine.env["PATH"] += f":{machine.home}/.local/bin"
    run(machine, "memvault", "config", "set", "backend", "off")
    machine.transcript().talk("The otter plan", "Agreed").save()
    run(machine, "memvault", "install", "--host", "claude-code", "--host", "opencode")
    assert "otter" in run(machine, "memvault", "search", "otter") and (machine.vault / "views/pins.base").exists()
    said = run(machine, "memvault", "doctor")
    assert (
        re.search("PASS.*hooks of claude-code.* gave a pinned memory", said) and "saved a memory and found it" in said
    )

    machine.command = ["memvault"]
    with listening(machine) as server:
        page = server.page("/")
        assert "The otter plan" in page
        assert all(server.page(asset) for asset in re.findall(r'"(/static/[^"]+)"', page))

    script = 'eval "$(_MEMVAULT_COMPLETE=bash_source memvault)"; COMP_WORDS=(memvault "$@"); COMP_CWORD=$#'
    script += '; _memvault_completion memvault; echo "${COMPREPLY[@]}"'
    for typed, completed in (("sea", "search"), ("search --mo", "--mode"), ("list --kind dec", "decision")):
        assert run(machine, "bash", "-c", script, "bash", *typed.split()).strip() == completed
