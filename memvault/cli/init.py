import click

from memvault.cli.key import asking_for_key, encrypt_option, set_up_vault
from memvault.cli.options import json_option, open_named, vault_option
from memvault.cli.output import print_json, warn, warn_held_back
from memvault.core.setup import install_hosts
from memvault.core.setup.init import make_default
from memvault.core.sync.run import shown_addresses, sync
from memvault.vault.git.filters import require_plain_notes


@click.command("init")
@click.option("--remote", default="", metavar="URL", help="A private git repository to sync with.")
@encrypt_option
@vault_option
@json_option
def command(remote: str, encrypt: bool, as_json: bool) -> None:
    """Create the vault, or join the one at a remote.

    Unlike `install`, it imports no sessions and changes no agent's settings.

    Notes that are already here are kept. Giving a remote is your agreement to push the vault to it.

    \b
    Example:
      memvault init --remote git@github.com:you/memory.git
    """
    workspace = open_named(must_exist=False)
    created = set_up_vault(workspace, remote, encrypt, as_json)
    make_default(workspace, force=False)
    install_hosts.record_launcher(workspace.home)
    require_plain_notes(workspace.repository, workspace.repository.status())
    synced = None
    if remote:
        workspace.remote.agree()
        if workspace.remote.caution:
            warn(workspace.remote.caution)
        synced = asking_for_key(workspace, lambda: sync(workspace))
        if not workspace.remote.is_encrypted:
            warn(f"Keep {shown_addresses(workspace)} private: it will hold everything you tell your agents.")
        warn_held_back(synced.held_back)
    if as_json:
        print_json({"vault": str(workspace.root), "created": created, "remote": synced and synced.remote})
    else:
        joined = f", in sync with {synced.remote}" if synced else ""
        if synced and workspace.remote.is_encrypted:
            joined += ", which is encrypted with the key that `memvault key` prints"
        click.echo(f"{'Created a vault' if created else 'The vault is'} at {workspace.root}{joined}.")
