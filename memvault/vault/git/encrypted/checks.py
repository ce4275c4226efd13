"""Reads a fetched log's index, and checks that the log is whole and no older than it was. Nothing is changed here."""

from typing import NamedTuple

from memvault.errors import GitError
from memvault.vault.conflict_copies import blob_id
from memvault.vault.git.encrypted import keys, log
from memvault.vault.git.encrypted.errors import Damaged, KeyNeeded, WentBack
from memvault.vault.git.encrypted.keys import Keyring
from memvault.vault.git.encrypted.log import Index
from memvault.vault.git.encrypted.mirror import Mirror
from memvault.vault.layout import FORMAT_FILE


class Seen(NamedTuple):
    """What this machine remembers of the remote."""

    pushes: dict[str, int]
    first_pieces: list[str]  # of each log that it has had, the current one last
    last_piece: str


def read_index(mirror: Mirror, keyring: Keyring, seen: Seen) -> tuple[Index, str]:
    """Return the fetched index, and the key that opens it. An unused remote has an empty one."""
    first = mirror.files.get(log.piece_path(0, 0))
    if log.INDEX_FILE not in mirror.files:
        if mirror.is_unused():
            return Index(), keyring.first()
        if first:
            raise Damaged(f"{log.INDEX_FILE} is missing")
        remedy = "Encryption needs a new, empty repository: `memvault init --remote URL --encrypt`."
        raise GitError(f"{keyring.url} holds files that aren't encrypted", remedy)
    data, tried = mirror.read(mirror.files[log.INDEX_FILE].blob), []
    for key in keyring.candidates():
        if (plain := keys.decrypt(data, key)) is not None and (index := Index.parse(plain)):
            return index, key
        tried.append(key)
    if not tried:
        raise keyring.none_error()
    # To age, a damaged file looks like one for another key. The first bundle tells which it is.
    if not first or any(keys.decrypt(mirror.read(first.blob), key) is not None for key in tried):
        raise Damaged(f"{log.INDEX_FILE} can't be read")
    if first.blob in seen.first_pieces[:-1]:  # a log from before the key was replaced
        raise WentBack
    cause = f"the key doesn't open {keyring.url}: it is the wrong key, or another machine has replaced it"
    raise KeyNeeded(cause, keys.HOW_TO_GIVE)


def require_intact(mirror: Mirror, index: Index, seen: Seen) -> None:
    """Raise unless the remote has exactly the files that its index lists, and every push that was seen."""
    if index.bundles:
        wanted = index.files() | {FORMAT_FILE: blob_id(log.NOTICE)}
        found = {path: entry.blob for path, entry in mirror.files.items() if path != log.INDEX_FILE}
        for path in sorted(wanted.keys() | found.keys()):
            if wanted.get(path) != found.get(path):
                fault = "was added" if path not in wanted else "was changed" if path in found else "is missing"
                raise Damaged(f"{path} {fault}")
    if not index.includes(seen.pushes):
        raise WentBack
