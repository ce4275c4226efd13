"""Copies the commits that were never pushed, as if some files had never been changed. No ref moves here."""

import re
from collections.abc import Mapping

from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.repository import Entry, Repository

_PEOPLE = re.compile(rb"^(?:author|committer) .*\n", re.MULTILINE)


def without_changes_to(repository: Repository, files: Mapping[str, Entry | None], head: str, pushed: str) -> str:
    """Return a copy of `head` in whose unpushed commits each of `files` has the given entry. None is no file."""
    listing = repository.run("rev-list", "--topo-order", "--reverse", "--parents", head, "--not", pushed)
    copies: dict[str, str] = {}
    with building_commits(repository) as builder:
        for commit, *parents in map(str.split, listing.splitlines()):
            old, new = repository.differences(parents[0], commit) if parents else ({}, repository.tree(commit))
            changes: dict[str, Entry | None] = {**dict.fromkeys(old), **new, **files}
            for path, entry in changes.items():
                if entry:
                    builder.link(path, entry)
                else:
                    builder.delete(path)
            header, _, message = repository.read(commit).partition(b"\n\n")
            people = b"".join(_PEOPLE.findall(header + b"\n"))
            copies[commit] = builder.add_commit(people, message, [copies.get(parent, parent) for parent in parents])
        return builder.finish()[-1]
