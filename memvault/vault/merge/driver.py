"""The merge driver that plain git runs on a note: `python -m memvault.vault.merge.driver BASE OURS THEIRS`."""

import sys
from pathlib import Path

from memvault.files import encoding_of, write_atomic
from memvault.vault.merge import merge_note


def main(base: Path, ours: Path, theirs: Path) -> int:
    """Merge a note into `ours` and return 0. If the sides clash or aren't text, change nothing and return 1."""
    old, one, other = versions = [file.read_bytes() for file in (base, ours, theirs)]
    if any(b"\0" in data and encoding_of(data) == "utf-8" for data in versions):
        return 1
    merged = merge_note.merge(old or None, one, other)
    if merged.loser is not None:
        return 1
    write_atomic(ours, merged.data, is_durable=False)
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
