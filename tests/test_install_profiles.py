"""What install.sh does to shells' start-up files. A stand-in for its Python makes the rest of it do nothing."""

import shutil
import subprocess

import pytest
from conftest import need

from support.hosts import put
from support.machine import CHECKOUT

MADE = '\nexport PATH="$HOME/.local/bin:$PATH"  # added by memvault\n'


@pytest.fixture
def mac(new_machine):
    machine = new_machine("my mac")
    put(machine, ".local/share/memvault/venv/bin/python", "#!/bin/sh\n").chmod(0o755)
    put(machine, "tools/uname", "#!/bin/sh\necho Darwin\n").chmod(0o755)
    (machine.home / "tools/git").symlink_to(shutil.which("git"))
    machine.env |= {"PATH": f"{machine.home}/tools:/usr/bin:/bin", "SHELL": "/bin/bash"}
    return machine


def run(machine, *command):
    done = subprocess.run(
        command, env=machine.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def install(machine, *options):
    return run(machine, CHECKOUT / "install.sh", "--light", *options)


def at_login(machine):
    """The variable MINE in a login shell, and how often memvault's folder is on its PATH."""
    said = run(machine, "bash", "--login", "-c", 'echo "<$MINE> $PATH"')
    return said[said.rindex("<") + 1 : said.rindex(">")], said.count(f"{machine.home}/.local/bin")


@pytest.mark.parametrize("names", [[".profile"], [".bash_login", ".profile"], [".bash_profile", ".bash_login"], []])
def test_bash_goes_on_reading_the_file_that_it_read(mac, names):
    for name in names:
        put(mac, name, f"MINE={name}")
    install(mac)
    install(mac)
    assert at_login(mac) == ("".join(names[:1]), 1)
    assert {path.name for path in mac.home.glob(".*") if path.is_file()} == set(names or [".profile"])


@pytest.mark.parametrize("options", [[], ["--update"]])
@pytest.mark.parametrize("name", [".profile", ".bash_login"])
@pytest.mark.parametrize("added", ["", "alias l=ls\n"])
def test_a_bash_profile_that_an_earlier_version_made_is_mended(mac, options, name, added):
    put(mac, name, "MINE=kept\n")
    made = put(mac, ".bash_profile", MADE + added)
    assert name in install(mac, *options)
    install(mac, *options)
    assert at_login(mac) == ("kept", 1)
    assert made.read_text().endswith(MADE + added) if added else not made.exists()


def test_the_users_own_bash_profile_is_not_mended(mac):
    put(mac, ".profile", "MINE=unread\n")
    own = put(mac, ".bash_profile", "MINE=own\n" + MADE)
    install(mac)
    assert own.read_text() == "MINE=own\n" + MADE


def test_a_linked_file_stays_a_link_and_a_read_only_one_is_left_alone(mac):
    target = put(mac, "dotfiles/profile", "MINE=linked\n")
    (mac.home / ".profile").symlink_to(target)
    target.chmod(0o444)
    assert "can't be written. Add" in install(mac) and at_login(mac) == ("linked", 0)
    put(mac, ".bash_profile", MADE)
    install(mac)
    assert at_login(mac) == ("linked", 1) and target.read_text() == "MINE=linked\n"
    (mac.home / ".bash_profile").unlink()
    target.chmod(0o644)
    install(mac)
    assert (mac.home / ".profile").is_symlink() and at_login(mac) == ("linked", 1)


def test_zsh_is_asked_where_its_files_are(mac):
    need(zsh := shutil.which("zsh"), "zsh isn't installed")
    mac.env["SHELL"] = zsh
    put(mac, ".zshenv", "ZDOTDIR=~/.config/zsh; echo -n Hello")
    put(mac, ".config/zsh/.zshrc", "MINE=kept")
    install(mac)
    assert f"kept {mac.home}/.local/bin" in run(mac, zsh, "-i", "-c", "echo $MINE $PATH")
    assert not (mac.home / ".zshrc").exists()


@pytest.mark.parametrize(
    ("shell", "written"),
    [("tcsh", [".cshrc"]), ("fish", [".config/fish/conf.d/memvault.fish"]), ("ash", [".profile"]), ("nu", [])],
)
def test_other_shells_get_a_file_that_hides_none(mac, shell, written):
    mac.env["SHELL"] = f"/bin/{shell}"
    put(mac, ".cshrc", "set mine\n")
    assert "your PATH" in install(mac)
    files = (path for path in mac.home.rglob("*") if path.is_file() and b"added by memvault" in path.read_bytes())
    assert [str(path.relative_to(mac.home)) for path in files] == written
