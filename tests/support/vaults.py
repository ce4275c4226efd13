"""A machine's second vault, and projects that belong to it."""

import copy
from contextlib import chdir

from support.machine import git
from support.transcripts import Transcript

PATTERN = "git.example.com/acme/*"
SHOP, BLOG = "git.example.com/acme/shop", "github.com/me/blog"


def add_work(machine, *options, code=0):
    """Add the vault `work` with one route of each kind."""
    (machine.home / "job").mkdir(exist_ok=True)
    return machine.run("vaults", "add", "work", "--match", PATTERN, "--folder", "~/job", *options, code=code)


def vault_of(machine, name="work"):
    """Return the machine as it is, but with the methods that look at files and git turned to a named vault."""
    other = copy.copy(machine)
    other.vault = machine.home / f"memory-vault-{name}"
    return other


def checkout(machine, project, folder=""):
    """Return the folder of a repository whose remote is this project."""
    top = machine.home / (folder or f"code/{project.rpartition('/')[2]}")
    if not top.exists():
        top.mkdir(parents=True)
        git(top, "init", "--quiet")
        git(top, "remote", "add", "origin", f"https://{project}.git")
    return top


def session_in(machine, folder, *texts, **options):
    name = "".join(character if character.isalnum() else "-" for character in str(folder))
    return Transcript(machine.projects / name, cwd=folder, **options).talk(*texts).save()


def run_in(folder, machine, *arguments, **options):
    with chdir(folder):
        return machine.run(*arguments, **options)


def anywhere_in(machine, text):
    """Return True if a vault has the text in a file, a name or git's objects."""
    return bool(set(machine.holds(text)) - {"state"})
