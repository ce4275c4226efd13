"""Hashes of the records that were imported. A record with a hash but no note was removed, and stays removed."""

from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.text import digest
from memvault.vault.layout import LEDGERS

FOLDER = f"{LEDGERS}/imports"


class ImportedHashes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        files = (workspace.root / FOLDER).glob("*.txt")
        self._held = {key for file in files for key in decode(file.read_bytes()).split()}
        self._added: set[str] = set()

    def __contains__(self, key: str) -> bool:
        """Return True if an earlier import recorded this hash. Those added by this import don't count."""
        return key in self._held

    def add(self, *keys: str) -> None:
        self._added |= set(keys) - self._held

    def write(self) -> None:
        """Write the added hashes to a new file. Call it under the write lock.

        The file is named after its content, so two machines never conflict.
        """
        if text := "".join(f"{key}\n" for key in sorted(self._added)):
            store, path = self._workspace.store, f"{FOLDER}/{digest(text)}.txt"
            store.replace(path, store.read(path), text.encode())
        self._added.clear()
