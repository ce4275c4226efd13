"""Hashes of the records that imports have brought. One that has a receipt but no note was removed, and stays gone."""

from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.text import digest
from memvault.vault.layout import LEDGERS

FOLDER = f"{LEDGERS}/imports"


class Receipts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        files = (workspace.root / FOLDER).glob("*.txt")
        self._held = {key for file in files for key in decode(file.read_bytes()).split()}
        self._added: set[str] = set()

    def __contains__(self, key: str) -> bool:
        """Whether an earlier import brought it."""
        return key in self._held

    def add(self, *keys: str) -> None:
        self._added |= set(keys) - self._held

    def write(self) -> None:
        """Use under the write lock. The name comes from the content, so two machines never clash."""
        if text := "".join(f"{key}\n" for key in sorted(self._added)):
            store, path = self._workspace.store, f"{FOLDER}/{digest(text)}.txt"
            store.replace(path, store.read(path), text.encode())
        self._added.clear()
