"""Finds the vault of whoever is calling, and the vault of a project that they name."""

import os

from memvault.core.capture import open_sessions, session_vaults
from memvault.core.capture.destinations import Destinations
from memvault.core.capture.running_session import calling_folder, running_session
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import GLOBAL, current_project, known_projects, matching_projects
from memvault.core.vaults import only_vault
from memvault.core.workspace import Workspace, refreshed
from memvault.system.named_vaults import DEFAULT
from memvault.vault.git.checkout import normalise_remote


def vault_of_caller(workspace: Workspace, folder: str = "") -> str:
    """Return the name of the calling session's vault or, for a person, of the vault of the folder that they are in.

    `workspace` is the one that the environment names. `folder` stands in where the caller's is unknown.
    """
    vaults = workspace.vaults()
    if workspace.name != DEFAULT or not vaults.are_several:
        return workspace.name
    project = os.environ.get("MEMVAULT_PROJECT", "")
    # A session's shell may have left the folder in which it started.
    if record := session_vaults.recall(str(workspace.home), running_session(workspace)):
        folder, project = record.get("folder", ""), record.get("project", "")
        found = vaults.routes_at(folder, project)
        return only_vault(found, folder) if found else record.get("vault") or DEFAULT
    return vaults.name_at(calling_folder() or folder, project)


def is_agent() -> bool:
    """Return True if this process runs in an agent's session, whose transcript gets all that it prints."""
    return bool(open_sessions.agents_in_environment())


def vault_of_project(workspace: Workspace, typed: str, unclaimed: str | None = None) -> str:
    """Return the name of a project's vault. If no route or vault has it, return `unclaimed` or this vault's name."""
    vaults, unclaimed = workspace.vaults(), workspace.name if unclaimed is None else unclaimed
    if not typed or typed.casefold() == GLOBAL or not vaults.are_several:
        return unclaimed
    if typed == current_project() and (folder := calling_folder()):
        found = vaults.routes_at(folder, typed)
        return only_vault(found, typed) if found else unclaimed
    if found := vaults.routes.matching([typed, normalise_remote(typed)]):
        return only_vault(found, typed)
    folders = Folders(workspace)
    destinations = Destinations(workspace, folders)
    owners = {
        each.name: names
        for each in (workspace, *workspace.all())
        if each.exists and (names := matching_projects(typed, known_projects(refreshed(each))))
    }
    name = next(iter(owners), unclaimed)
    checked_out = matching_projects(typed, {each.project for each in folders.remembered.values()})
    projects = owners.get(name) or checked_out or {typed}
    found = [route for project in projects for route in destinations.of_project(project)]
    return only_vault(found, typed) if found else name
