"""Checks of the vault's folder and format, and of the routes between several vaults."""

import os
import shutil
from collections.abc import Iterator

from memvault.core.capture import arrivals
from memvault.core.doctor.findings import Finding, command, failure, from_error, passed, some, warning
from memvault.core.routing import overview, setup
from memvault.core.workspace import Workspace
from memvault.files import read_if_present
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import absolute
from memvault.vault import layout
from memvault.vault.store import check_format

_LITTLE_SPACE = 100_000_000


def vault(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on whether the vault exists, can be written, and is the one that hooks use."""
    root = workspace.root
    if not shutil.which("git"):
        yield failure("git", "git isn't on the PATH", "Install git.")
        return
    workspace.require_vault()
    workspace.require_repository()
    data = read_if_present(root / layout.FORMAT_FILE)
    if data is None:
        restore = command("git", "-C", root, "checkout", "HEAD", "--", layout.FORMAT_FILE)
        yield failure("vault", f"{layout.FORMAT_FILE} is missing from {root}", f"Run {restore}.")
        return
    check_format(data, "the vault")
    for folder in (root, workspace.repository.git_dir, workspace.home):
        if folder.exists() and not (folder.stat().st_mode & 0o222 and os.access(folder, os.W_OK)):
            yield failure("vault", f"{folder} is read-only", f"Run {command('chmod', 'u+w', folder)}, as its owner.")
            return
    yield passed("vault", f"{root}, in a format that this memvault writes")
    if (free := shutil.disk_usage(root).free) < _LITTLE_SPACE:
        yield warning("vault", f"its disk has only {free // 1_000_000} MB free", "Free some disk space.")
    if workspace.name == DEFAULT and os.path.realpath(absolute(workspace.config.vault)) != str(root):
        remedy = f"If they should use this one, run {command('memvault', 'config', 'set', 'vault', root)}."
        yield warning("vault", f"hooks and servers use another vault, {workspace.config.vault}", remedy)


def routes(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on the routes between several vaults, and none if there is only one."""
    if not workspace.vaults().are_several:
        return
    default, found = workspace.other(DEFAULT), list[Finding]()
    found += [from_error("routes", error) for error in setup.clashes(default)]
    for each in overview.overview(default, by_transcripts=True):
        if not each.path:
            message = f"the vault {each.name} isn't on this machine, so its sessions aren't captured here"
            found.append(warning("routes", message, each.remedy))
        if each.in_default:
            message = f"the default vault has notes that belong to {each.name}: {some(each.in_default)}"
            found.append(warning("routes", message, f"Run `memvault vaults move PROJECT {each.name}`."))
    if undecided := arrivals.waiting_for(workspace.home, arrivals.UNDECIDED):
        message = f"several routes claim notes that sync took back: {some(undecided)}"
        found.append(warning("routes", message, "Copy the memories that you want into their vault, then delete these."))
    yield from found or [passed("routes", f"each known project has one vault of {some(default.vaults().names)}")]
