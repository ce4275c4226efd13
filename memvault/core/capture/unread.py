"""Records for the next session that a host is writing transcripts which capture can't read."""

import os
import time
from pathlib import Path

from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.workspace import Workspace
from memvault.text import count
from memvault.transcripts import READERS
from memvault.transcripts.common.unknown import UNKNOWN

LOST_LINK = "it is a link that leads nowhere. Mount or restore its target, or remove the link"
_LASTING = (UNKNOWN, "unknown format", "Permission denied")  # unlike a torn line, these need the user to act
_TOLD_SECONDS = 7 * 86_400  # after a file's last change; `status` and `scan` go on naming it


def record(workspace: Workspace, bookmarks: Bookmarks, has_problems: bool) -> None:
    """Record or clear the warning. `has_problems` says whether the scan that has just ended met any."""
    if not has_problems and not workspace.health_of("transcripts").get("error"):
        return
    folders = [folder for reader in READERS.values() for folder in reader.folders()]
    found = {
        path: problem
        for path, problems in sorted(bookmarks.problems().items())
        for problem in problems
        if any(sign in problem for sign in _LASTING)
        and _is_recent(path)
        and any(map(Path(path).is_relative_to, folders))
    }
    message = f"{count(len(found), 'file')}, which `memvault scan` names: {next(iter(found.values()))}" if found else ""
    workspace.record_health("transcripts", message)


def _is_recent(path: str) -> bool:
    try:
        return time.time() - os.path.getmtime(path) < _TOLD_SECONDS
    except OSError:
        return False
