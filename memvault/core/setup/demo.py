"""Makes the demo's vault, and keeps it apart from real ones."""

import shutil
from contextlib import closing
from pathlib import Path

from memvault.core.capture.scan import scan, transcripts
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.vault.git.repository import Repository

_TRANSCRIPTS = Path(__file__).parents[2] / "demo"
FOLDER = "demo"  # in the state folder, unless the user names another
_MARK = "demo"  # a file that holds the commit with which the demo began


def is_demo(root: Path) -> bool:
    return (Repository(root).scratch / _MARK).exists()


def usual_demo(home: Path) -> Path | None:
    """Return the folder of the demo's vault, if one was made in the usual place."""
    return home / FOLDER if is_demo(home / FOLDER) else None


def remove_usual(home: Path) -> None:
    """Delete the demo in the usual place, unless the user has changed it or added to it."""
    if (root := usual_demo(home)) and not root.is_symlink():
        with closing(Repository(root)) as repository:
            is_as_made = (repository.scratch / _MARK).read_text() == repository.resolve("HEAD")
            if is_as_made and not repository.status():
                shutil.rmtree(root)


def require_free(root: Path, real: Workspace) -> None:
    """Raise unless made-up sessions can go into this folder without mixing with anything of the user's."""
    remedy = "Give --vault a new folder, such as ~/memvault-demo."
    if any(root.is_relative_to(folder) for folder in (real.root, *real.vaults().folders.values())):
        raise UsageError(f"{root} is where your own notes go, so the demo can't use it", remedy)
    if root.exists() and not is_demo(root) and (not root.is_dir() or any(root.iterdir())):
        raise UsageError(f"{root} is neither an empty folder nor an earlier demo", remedy)


def create_demo(workspace: Workspace) -> int:
    """Make or complete the demo's vault, and return how many sessions it has."""
    is_new = create_vault(workspace)
    mark = workspace.repository.scratch / _MARK
    mark.parent.mkdir(exist_ok=True)
    mark.touch()
    scanned = scan(workspace, transcripts([_TRANSCRIPTS]))
    if is_new:
        mark.write_text(workspace.repository.resolve("HEAD"))
    return scanned.transcripts
