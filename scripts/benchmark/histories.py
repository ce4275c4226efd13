"""Unpacks the real histories, and moves their sessions into a scratch repository."""

import json
import re
import subprocess
import tarfile
from pathlib import Path


def unpacked(histories: Path, scratch: Path) -> Path:
    """Return the folder with the histories, unpacking them first if they are an archive."""
    if histories.is_dir():
        return histories
    with tarfile.open(histories) as archive:
        archive.extractall(scratch / "unpacked", filter="data")
    return scratch / "unpacked"


def relocate(history: Path, home: Path) -> list[Path]:
    """Copy a history's transcripts as if all had run in one new repository in `home`, and return the copies."""
    repository = home / history.name
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    copies = []
    for file in sorted(history.rglob("*.jsonl")):
        text = file.read_text(encoding="utf-8")
        if first := re.search(r'"cwd": ?"((?:[^"\\]|\\.)+)"', text):
            text = text.replace(first[1], json.dumps(str(repository))[1:-1])
        copies.append(home / "transcripts" / file.relative_to(history))
        copies[-1].parent.mkdir(parents=True, exist_ok=True)
        copies[-1].write_text(text, encoding="utf-8")
    return copies
