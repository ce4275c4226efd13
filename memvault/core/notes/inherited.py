"""Opens the default vault for a named one, whose sessions get its global pins and standing instructions."""

from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.system.named_vaults import DEFAULT

_REFRESH_SECONDS = 0.5  # a hook may be waiting


def default_behind(workspace: Workspace) -> Workspace | None:
    """Return the default vault with a fresh catalog, or None if this vault inherits nothing from it."""
    if workspace.name == DEFAULT or not workspace.config.global_from_default:
        return None
    default = workspace.other(DEFAULT)
    if not default.exists:
        return None
    retry_on_damaged_index(lambda opened: opened.catalog.refresh_recent(_REFRESH_SECONDS))(default)
    return default
