"""Says how each vault is doing, including those that this machine lacks."""

import shlex
from dataclasses import dataclass, field

from memvault import dates, health
from memvault.core.capture import arrivals
from memvault.core.capture.misplaced import Misplaced
from memvault.core.sync.run import shown_url
from memvault.core.vaults import how_to_add
from memvault.core.workspace import Workspace, refreshed
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.system.named_vaults import DEFAULT
from memvault.text import count
from memvault.vault.routes import IN_FOLDER, MATCH, MOVED


@dataclass
class Overview:
    name: str
    match: list[str]
    folders: list[str]
    moved_projects: int
    path: str | None = None  # None if it wasn't added on this machine
    present: bool = False
    remote: str | None = None
    sessions: int = 0
    unpushed: int = 0
    last_sync: str | None = None
    errors: dict[str, str] = field(default_factory=dict)  # by step
    waiting: int = 0  # notes that wait on this machine for the vault
    in_default: dict[str, int] = field(default_factory=dict)  # the notes that the default vault has, by project

    @property
    def remedy(self) -> str:
        return "" if self.present else how_to_add(self.name)


def overview(default: Workspace, by_transcripts: bool = False) -> list[Overview]:
    """Return every vault's overview, the default one first, without using the network.

    `by_transcripts` is passed on to `Misplaced`.
    """
    vaults, found = default.vaults(), []
    held = (
        Misplaced(refreshed(default), by_transcripts=by_transcripts).projects()
        if vaults.routes and default.exists
        else {}
    )
    for name in vaults.names:
        routes = vaults.routes
        each = Overview(
            name, routes.values(name, MATCH), routes.values(name, IN_FOLDER), len(routes.values(name, MOVED))
        )
        each.in_default = {project: kinds.total() for project, kinds in held.get(name, {}).items()}
        each.waiting = sum(file.suffix == ".md" for file in arrivals.waiting_for(default.home, name))
        if name in vaults.folders:
            _fill_in(default.other(name), each)
        found.append(each)
    return found


def describe(each: Overview, with_projects: bool = True) -> str:
    """Return a vault's overview as a few lines."""
    routes = [*(f"--match {value}" for value in each.match), *(f"--folder {value}" for value in each.folders)]
    routes += [count(each.moved_projects, "moved project")] if each.moved_projects else []
    routes += ["all that no route claims"] if each.name == DEFAULT else []
    if each.present:
        remote = f"{each.remote} ({count(each.unpushed, 'commit')} unpushed)" if each.remote else "none"
        lines = [
            f"{each.name}: {each.path}, {count(each.sessions, 'session')}",
            f"Remote    {remote}; last sync {dates.shown(each.last_sync)}",
        ]
    else:
        where = f"missing from {each.path}" if each.path else "not on this machine"
        lines = [f"{each.name}: {where}, so its sessions aren't captured here", each.remedy]
    lines.append(f"Takes     {', '.join(routes) or 'nothing yet; add a route with --match or --folder'}")
    lines += [f"Error in {step}: {' '.join(error.splitlines())}" for step, error in each.errors.items()]
    if each.waiting:
        lines.append(f"Waiting   {count(each.waiting, 'note')} that this machine wrote before it knew the route")
    for project, number in each.in_default.items() if with_projects else ():
        command = f"memvault vaults move {shlex.quote(project)} {each.name}"
        lines.append(f"The default vault has {count(number, 'note')}: {command}")
    return "\n  ".join(lines)


def _fill_in(workspace: Workspace, each: Overview) -> None:
    each.path, each.present = str(workspace.root), workspace.exists and workspace.repository.git_dir.is_dir()
    if not each.present:
        return
    sessions = refreshed(workspace).catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.FIND)
    each.sessions = len({note.id for note in sessions})
    each.remote = shown_url(workspace) or None
    each.unpushed = workspace.remote.unpushed()[0] if each.remote else 0
    steps = {step: health.read(str(workspace.home), step, each.path) for step in health.STEPS}
    each.last_sync = steps["sync"].get("last_success") or None
    each.errors = {step: last["error"] for step, last in steps.items() if last.get("error") and not last.get("minor")}
