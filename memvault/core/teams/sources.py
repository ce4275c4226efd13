"""Adds, lists and removes sources."""

import getpass
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memvault.core.notes.enforce import scrub_indexes
from memvault.core.projects.resolve import current_project, known_projects, matching_projects, present_name
from memvault.core.teams.exchange import Exchanged, LastExchange, exchange
from memvault.core.teams.outgoing import outgoing
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound, UsageError
from memvault.index.catalog import facts
from memvault.model import Note
from memvault.system.paths import absolute
from memvault.text import one_line, printable
from memvault.vault import layout, team
from memvault.vault.git.checkout import folder_name, normalise_remote
from memvault.vault.git.remote import address_of
from memvault.vault.sources import Source


@dataclass(frozen=True)
class Listed:
    name: str
    kind: str  # folder or team
    location: str
    projects: list[str]
    notes: int  # that come from it
    shared: int
    author: str | None
    trusted: bool
    error: str | None


@retry_on_damaged_index
def list_sources(workspace: Workspace) -> list[Listed]:
    workspace.catalog.refresh()
    counts = facts.counts_by_source(workspace.catalog)
    return [_listed(workspace, source, counts.get(source.name, 0)) for source in workspace.sources.load().values()]


def describe(workspace: Workspace, name: str) -> Listed:
    return next(each for each in list_sources(workspace) if each.name == name)


@retry_on_damaged_index
def add_folder(workspace: Workspace, typed: str, name: str = "", project: str = "") -> Listed:
    folder = Path(absolute(typed)).resolve()
    if not folder.is_dir() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir()):
        raise UsageError(
            f"{typed} is not a folder of notes", "To share through it with a team, add --team --project NAME."
        )
    state = workspace.home.resolve()
    if folder.is_relative_to(workspace.root):
        raise UsageError(f"{typed} is in the vault, so it is searched already")
    for vault, root in workspace.vaults().folders.items():
        if vault != workspace.name and (folder.is_relative_to(root) or root.is_relative_to(folder)):
            raise UsageError(f"{typed} overlaps with the vault {vault}", "To search every vault, use --all-vaults.")
    if folder.is_relative_to(state) or state.is_relative_to(folder):
        raise UsageError(f"{typed} overlaps with memvault's own state", "Name the folder that holds the notes.")
    with workspace.syncing():
        sources = workspace.sources.load()
        for other in sources.values():
            there = Path(other.location)
            if not other.is_team and there != folder and (there.is_relative_to(folder) or folder.is_relative_to(there)):
                raise UsageError(f"{typed} overlaps with the source {other.name}", "Remove that one first.")
        source = _known_or_new(sources, str(folder), name, is_team=False)
        if project:
            source = replace(source, projects=_names_of(workspace, project)[:1])
        workspace.sources.save(sources | {source.name: source})
    workspace.catalog.reread(source.name)
    return describe(workspace, source.name)


@retry_on_damaged_index
def plan_team(
    workspace: Workspace, url: str, projects: Sequence[str], name: str = "", author: str = "", trust: bool = False
) -> tuple[Source, list[Note]]:
    """Return a team source as it would be added, and the notes that it would get.

    It changes nothing and uses no network.
    """
    address = address_of(url)
    if workspace.remote.url and normalise_remote(address) == normalise_remote(workspace.remote.url):
        raise UsageError("that is the vault's own remote, which gets transcripts", "Give the team another repository.")
    for other in workspace.all():
        if other.exists and other.remote.url and normalise_remote(address) == normalise_remote(other.remote.url):
            raise UsageError(f"that is the remote of the vault {other.name}", "Give the team another repository.")
    if Path(address).is_relative_to(workspace.root):
        raise UsageError("that repository is in the vault", "Give the team another repository.")
    team.is_empty_folder(address)  # refuses a folder of other files before the user is asked anything
    workspace.catalog.refresh()
    source = _known_or_new(workspace.sources.load(), address, name, is_team=True)
    author = one_line(workspace.redactor.redact(printable(author)), 60)
    if source.author and author not in ("", source.author):
        remedy = f"To change that, first run `memvault sources remove {source.name} --withdraw`."
        raise UsageError(f"your notes are shared there as {source.author}", remedy)
    names = [*source.projects, *(each for typed in projects for each in _names_of(workspace, typed))]
    source = replace(
        source,
        projects=list(dict.fromkeys(names)),
        author=source.author or author or workspace.repository.ask("config", "user.name") or getpass.getuser(),
        is_trusted=source.is_trusted or trust,
    )
    return source, [short.note for short in outgoing(workspace, source).shorts.values()]


@retry_on_damaged_index
def add_team(workspace: Workspace, source: Source) -> Exchanged:
    """Add a team source, and share with it at once. If its remote can't be used, it is not added."""
    with workspace.syncing():
        team.prepare_folder(source.location)
        before = workspace.sources.load()
        workspace.sources.save(before | {source.name: source})  # first, so that what is shared is never untracked
        try:
            return exchange(workspace, source, agree=True)
        except MemvaultError:
            workspace.sources.save(before)
            if source.name not in before:
                shutil.rmtree(workspace.sources.home_of(source), ignore_errors=True)
            raise


def find(workspace: Workspace, typed: str) -> Source:
    """Return the source with this name, folder or address."""
    sources = workspace.sources.load()
    places = {typed, str(Path(absolute(typed)).resolve()), absolute(typed)}
    found = sources.get(typed.lower()) or next((each for each in sources.values() if each.location in places), None)
    if not found:
        raise NotFound(f"there is no source {typed!r}", "`memvault sources` lists them.")
    return found


def set_trust(workspace: Workspace, typed: str, is_trusted: bool) -> Listed:
    with workspace.syncing():
        source = find(workspace, typed)
        if not source.is_team:
            raise UsageError(f"{source.name} is a folder, whose notes are only searched")
        workspace.sources.save(workspace.sources.load() | {source.name: replace(source, is_trusted=is_trusted)})
    return describe(workspace, source.name)


@retry_on_damaged_index
def remove(workspace: Workspace, source: Source, withdraw: bool = False) -> int:
    """Remove a source, and return how many notes were withdrawn from it. A folder's own files are left alone."""
    with workspace.syncing():
        withdrawn = exchange(workspace, source, withdraw=True).withdrawn if withdraw and source.is_team else 0
        workspace.sources.save({name: each for name, each in workspace.sources.load().items() if name != source.name})
        shutil.rmtree(workspace.sources.home_of(source), ignore_errors=True)
    scrub_indexes(workspace)
    return withdrawn


def _listed(workspace: Workspace, source: Source, notes: int) -> Listed:
    last = LastExchange.load(workspace, source)
    is_missing = not source.is_team and not os.path.isdir(source.location)
    return Listed(
        source.name,
        "team" if source.is_team else "folder",
        workspace.redactor.redact(source.location),
        source.projects,
        notes,
        len(last.sent),
        source.author or None,
        source.is_trusted,
        "the folder is missing" if is_missing else last.error or None,
    )


def _known_or_new(sources: dict[str, Source], location: str, typed_name: str, is_team: bool) -> Source:
    """Return the source that is already at this location, or else a new one with an unused name."""
    name = layout.slug(typed_name or folder_name(normalise_remote(location)), "source")
    for source in sources.values():
        if source.is_team == is_team and source.location == location:
            if typed_name and name != source.name:
                raise UsageError(f"that is already the source {source.name}")
            return source
    if typed_name and name in sources:
        raise UsageError(f"there is already a source named {name}", "Choose another --name.")
    while name in sources:
        name += "_"
    return Source(name, location, is_team)


def _names_of(workspace: Workspace, typed: str) -> list[str]:
    """Return a project's present name, then its aliases. A project with no notes yet keeps the typed name."""
    known = known_projects(workspace)
    fitting = matching_projects(present_name(workspace, typed), known) or matching_projects(typed, {current_project()})
    if len(fitting) > 1 or not typed.strip():
        raise UsageError(f"{typed!r} fits {len(fitting)} projects", f"Name one of: {', '.join(sorted(fitting))}")
    if fitting:
        name = fitting.pop()
    elif ":" in typed:
        name = normalise_remote(typed)
    else:
        name = typed.strip()
    return [name, *sorted(alias for alias, owner in workspace.catalog.project_aliases().items() if owner == name)]
