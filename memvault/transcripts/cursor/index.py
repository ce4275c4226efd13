"""Finds the folder that each of Cursor's conversations belongs to.

Up to Cursor 2.6, each workspace lists its own conversations. Later versions keep one central list.
"""

from functools import cached_property
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.transcripts.common import documents
from memvault.transcripts.common.database import Database
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.paths import from_uri

_ITEM = "SELECT value FROM ItemTable WHERE key = ?"


class Index:
    def __init__(self, path: Path, database: Database) -> None:
        self._workspaces = path.parent.parent / "workspaceStorage"
        self._database = database

    def entry(self, composer_id: str, composer: Record) -> Record:
        """Return what Cursor's lists say of a conversation, with its folder under the key `folder`."""
        entry = self._central.get(composer_id, {})
        for known in (composer, entry):
            workspace = mapping(known, "workspaceIdentifier")
            uri = mapping(workspace, "uri")
            name = string(workspace, "id") or string(known, "workspaceId")
            folder = string(uri, "fsPath") or string(uri, "path")
            if name and not folder:
                folder = self._folder_of(name)
            if folder:
                return entry | {"folder": folder}
        return self._by_workspace.get(composer_id, {}) | entry

    @cached_property
    def _central(self) -> dict[str, Record]:
        tables = self._database.tables()
        entries = _listed(self._database, "composer.composerHeaders") if "ItemTable" in tables else {}
        if "composerHeaders" in tables:
            try:
                workspaces = dict(self._database.rows("SELECT composerId, workspaceId FROM composerHeaders"))
                query = "SELECT value FROM composerHeaders WHERE composerId = ?"
                values = dict(self._database.records(query, list(workspaces), []))
            except MemvaultError:
                return entries
            entries |= {key: values.get(key, {}) | {"workspaceId": name} for key, name in workspaces.items()}
        return entries

    @cached_property
    def _by_workspace(self) -> dict[str, Record]:
        entries: dict[str, Record] = {}
        for path in sorted(self._workspaces.glob("*/state.vscdb")):
            try:
                with Database(path) as database:
                    listed = _listed(database, "composer.composerData")
            except (MemvaultError, OSError):
                continue
            folder = self._folder_of(path.parent.name)
            entries |= {key: entry | {"folder": folder} for key, entry in listed.items()}
        return entries

    def _folder_of(self, workspace: str) -> str:
        about = documents.small(self._workspaces / Path(workspace).name / "workspace.json")
        several = from_uri(string(about, "workspace"))
        return from_uri(string(about, "folder")) or several.rpartition("/")[0]


def _listed(database: Database, key: str) -> dict[str, Record]:
    """Return the conversations that are listed under a key of the database, by id."""
    entries: dict[str, Record] = {}
    for _, value in database.records(_ITEM, [key], []):
        selected = value.get("selectedComposerIds")
        entries = {name: {} for name in selected if isinstance(name, str)} if isinstance(selected, list) else {}
        entries |= {string(entry, "composerId"): entry for entry in items(value, "allComposers")}
    return entries
