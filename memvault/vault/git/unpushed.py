"""Lists the commits that were never pushed, and copies them with other versions of some files. No ref moves here."""

import re
from collections.abc import Mapping

from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.repository import Entry, Repository

_PEOPLE = re.compile(rb"^(?:author|committer) .*\n", re.MULTILINE)

# What takes the place of a version of a file, which is given by its path and entry. None is no file.
Replacements = Mapping[tuple[str, Entry], bytes | None]


def unpushed_commits(repository: Repository, head: str, pushed: str) -> dict[str, list[str]]:
    """Return the parents of each commit that `pushed` lacks. A commit comes after its parents."""
    listing = repository.run("rev-list", "--topo-order", "--reverse", "--parents", head, "--not", pushed)
    return {commit: parents for commit, *parents in map(str.split, listing.splitlines())}


def with_replacements(repository: Repository, replacements: Replacements, head: str, pushed: str) -> str:
    """Return a copy of `head` whose unpushed commits have the replacements."""
    copies: dict[str, str] = {}
    with building_commits(repository) as builder:
        for commit, parents in unpushed_commits(repository, head, pushed).items():
            old, new = repository.differences(parents[0], commit) if parents else ({}, repository.tree(commit))
            for path in old.keys() - new.keys():
                builder.delete(path)
            for path, entry in new.items():
                if (path, entry) not in replacements:
                    builder.link(path, entry)
                elif (data := replacements[path, entry]) is not None:
                    builder.put(path, data, entry.mode)
                else:
                    builder.delete(path)
            header, _, message = repository.read(commit).partition(b"\n\n")
            people = b"".join(_PEOPLE.findall(header + b"\n"))
            copies[commit] = builder.add_commit(people, message, [copies.get(parent, parent) for parent in parents])
        return builder.finish()[-1]
