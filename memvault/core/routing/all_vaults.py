"""Syncs and searches all of this machine's vaults."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import TYPE_CHECKING

from memvault.core.capture import arrivals
from memvault.core.notes.filters import Filters
from memvault.core.sync.run import Synced, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError

if TYPE_CHECKING:
    from memvault.core.search.run import Results


def sync_each(workspaces: list[Workspace]) -> Iterator[tuple[Workspace, Synced | MemvaultError | OSError]]:
    """Sync the vaults side by side, so that a silent remote delays no other. Yield each outcome as it comes."""

    def attempt(workspace: Workspace) -> Synced | MemvaultError | OSError:
        try:
            with Workspace.open(str(workspace.root), str(workspace.home)) as own:  # threads share no workspace
                return sync(own)
        except (MemvaultError, OSError) as error:
            return error

    with ThreadPoolExecutor(len(workspaces)) as pool:
        running = {pool.submit(attempt, each): each for each in workspaces}
        for done in as_completed(running):
            yield running[done], done.result()
    for each in workspaces:  # another's sync may have taken back notes for it
        if each.exists and arrivals.waiting_for(each.home, each.name):
            yield each, attempt(each)


def search_all(workspace: Workspace, text: str, filters: Filters, mode: str, limit: int, favoured: str) -> "Results":
    """Return the best hits of all vaults, each with its vault's name."""
    from memvault.core.search.run import Results, search  # imports numpy

    found = {each.name: search(each, text, filters, mode, limit, favoured) for each in workspace.all() if each.exists}
    hits = [replace(hit, vault=name) for name, results in found.items() for hit in results.hits]
    # A vault may list a replacement above a hit that scores higher, so each hit counts for no more than those above it.
    worth = [
        min(each.score for each in results.hits[: rank + 1])
        for results in found.values()
        for rank in range(len(results.hits))
    ]
    order = sorted(range(len(hits)), key=lambda index: -worth[index])
    first, *others = found.values()
    is_about_words = ("Not in any note", "No project is called")  # such a notice holds only if every vault gives it
    notices = [
        notice
        for notice in dict.fromkeys(notice for results in found.values() for notice in results.notices)
        if not notice.startswith(is_about_words) or all(notice in results.notices for results in found.values())
    ]
    notices += [f"The vault {name} isn't on this machine." for name in workspace.vaults().names if name not in found]
    used = first.mode if all(results.mode == first.mode for results in others) else "keyword"
    return Results(used, [hits[index] for index in order[:limit]], notices)
