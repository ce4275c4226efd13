"""The files of an encrypted remote, and the index that lists them.

    memvault.yaml              the same in every remote
    index.age                  the index
    bundles/000001/0001.age    a piece of a git bundle; each bundle continues the one before

The index names every piece by its git id, so nothing can be changed, added or left out without the key.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from memvault.errors import GitError
from memvault.vault.conflict_copies import blob_id
from memvault.vault.git.repository import Repository
from memvault.vault.layout import FORMAT_FILE

INDEX_FILE = "index.age"
# A memvault that knows nothing of encryption takes this for a newer vault, and so never writes to it.
NOTICE = b"# An encrypted memvault remote. Push nothing here with plain git.\nformat: 1000\n"

_FORMAT = 1
_MOST_BUNDLES = 32


@dataclass(frozen=True)
class Bundle:
    tip: str  # the vault's commit that it leads to
    size: int
    pieces: list[str]  # the git ids of its encrypted files


@dataclass(frozen=True)
class Index:
    bundles: list[Bundle] = field(default_factory=list)
    # How often each machine has pushed. Unlike a commit's id, this outlasts a compaction, a purge and a new key.
    pushes: dict[str, int] = field(default_factory=dict)

    @property
    def tip(self) -> str:
        return self.bundles[-1].tip if self.bundles else ""

    def files(self) -> dict[str, str]:
        """Return the git id of every piece, by its path."""
        return {
            piece_path(position, number): piece
            for position, bundle in enumerate(self.bundles)
            for number, piece in enumerate(bundle.pieces)
        }

    def includes(self, pushes: Mapping[str, int]) -> bool:
        return all(self.pushes.get(machine, 0) >= number for machine, number in pushes.items())

    def bundles_to_keep(self) -> int:
        """Return how many bundles the next push leaves in place. Its own bundle takes in the others.

        A full log loses its newer half, and each bundle before that which is no larger than all that follow. So a
        large bundle is sent again only once the vault has doubled.
        """
        if len(self.bundles) < _MOST_BUNDLES:
            return len(self.bundles)
        sizes, kept = [bundle.size for bundle in self.bundles], _MOST_BUNDLES // 2
        while kept and sizes[kept - 1] <= sum(sizes[kept:]):
            kept -= 1
        return kept

    def encode(self) -> bytes:
        return json.dumps({"format": _FORMAT, **asdict(self)}, separators=(",", ":")).encode()

    @classmethod
    def parse(cls, data: bytes) -> "Index | None":
        """Return the index, or None if the data is something else, such as a bundle that was put in its place."""
        try:
            fields = json.loads(data)
            if fields["format"] > _FORMAT:
                cause = "a newer memvault has written to the encrypted remote"
                raise GitError(cause, "Update memvault: run ./update.sh in its checkout.")
            return cls([Bundle(**bundle) for bundle in fields["bundles"]], fields["pushes"])
        except (ValueError, KeyError, TypeError):
            return None


def piece_path(position: int, number: int) -> str:
    return f"bundles/{position + 1:06}/{number + 1:04}.age"


def is_log(repository: Repository, commit: str) -> bool:
    """Return True if a commit is one of an encrypted remote."""
    entry = repository.tree(commit, FORMAT_FILE).get(FORMAT_FILE)
    return entry is not None and entry.blob == blob_id(NOTICE)
