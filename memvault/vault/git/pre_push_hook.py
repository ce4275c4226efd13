"""Installs the pre-push hook that keeps plain git from pushing purged history back."""

from pathlib import Path

from memvault.files import read_if_present, write_atomic
from memvault.system.paths import bundled
from memvault.vault.git.repository import Repository

_SIGN = b"memvault's guard"


def install(repository: Repository) -> None:
    """Use under the sync lock. A hook that was there is kept, and the guard calls it."""
    hook = repository.git_dir / "hooks" / "pre-push"
    script, current = Path(bundled("hooks"), "pre-push.sh").read_bytes(), read_if_present(hook)
    if current != script:
        if current is not None and _SIGN not in current:
            hook.rename(hook.with_name("pre-push.before-memvault"))
        write_atomic(hook, script)
    hook.chmod(0o755)
    # With a shared hooks folder, git would never look in the vault's.
    if not repository.setting("core.hooksPath") and repository.has_shared_hooks():
        repository.configure("core.hooksPath", ".git/hooks")
