from collections.abc import Callable
from typing import TypeVar

import click

from memvault.cli.options import json_option, open_workspace, vault_option, yes_option
from memvault.cli.output import confirm, is_interactive, print_json, warn
from memvault.core.setup.demo import is_demo
from memvault.core.setup.init import create_vault
from memvault.core.sync import encryption
from memvault.core.sync.run import Synced, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, UsageError
from memvault.vault.git.encrypted.errors import KeyNeeded
from memvault.vault.git.remote import address_of

T = TypeVar("T")

_ADVICE = (
    "Store it now in a password manager. Another machine needs it to join, and if you lose it and your machines, "
    "no one can read the remote. `memvault key` prints it again."
)

encrypt_option = click.option("--encrypt", is_flag=True, help="Encrypt all that is sent to --remote.")


@click.command("key")
@click.option("--replace", is_flag=True, help="Encrypt the remote with a new key, and print that.")
@yes_option
@vault_option
@json_option
def command(replace: bool, yes: bool, as_json: bool) -> None:
    """Print the key of the vault's encrypted remote.

    Another machine needs this key to join the vault.

    \b
    Example:
      memvault key
    """
    workspace = open_workspace()
    key, *pending = encryption.stored_keys(workspace)
    if replace:
        if not yes:
            confirm("Replace the key? Your other machines can't sync until you give them the new one.")
        key = asking_for_key(workspace, lambda: encryption.replace_key(workspace))
    elif pending:
        warn("Replacing this key was interrupted, so it may not be the right one. Run `memvault key --replace` again.")
    print_json({"key": key}) if as_json else click.echo(key)
    if replace:
        warn(f"The remote has this new key. {_ADVICE}")
        warn("On each other machine, run `memvault sync` in a terminal, which asks for it.")
        warn("The old key still opens any copy of the remote that was made before, such as a host's backup.")


def set_up_vault(workspace: Workspace, remote: str, encrypt: bool, as_json: bool) -> bool:
    """Call `create_vault`, ask for a key if it needs one, and show a key that it makes. Return True if it is new."""
    if is_demo(workspace.root):  # its user was told that they can delete it
        raise UsageError(f"{workspace.root} is the demo", "Choose another folder for your own vault.")
    plain_url = "" if workspace.remote.is_encrypted else workspace.remote.url
    created = asking_for_key(workspace, lambda: create_vault(workspace, remote, encrypt=encrypt), remote)
    if workspace.remote.is_encrypted:
        if key := encryption.encrypted_remote(workspace).new_key:
            click.echo(f"This is the key of the encrypted remote:\n\n    {key}\n\n{_ADVICE}", err=as_json)
        if plain_url and plain_url != workspace.remote.url:
            warn(f"{plain_url} still holds your notes as plain text. Move each machine like this one, then delete it.")
    return created


def with_key(workspace: Workspace, outcome: Synced | Exception) -> Synced | Exception:
    """Return the outcome of a sync, after asking for the key and syncing again if it lacked one."""
    if not isinstance(outcome, KeyNeeded) or not is_interactive():
        return outcome
    warn(f"The vault {workspace.name} needs its key.")
    try:
        return asking_for_key(workspace, lambda: sync(workspace))
    except MemvaultError as error:
        return error


def asking_for_key(workspace: Workspace, action: Callable[[], T], url: str = "") -> T:
    """Run `action`. If it lacks a key and a person is there, ask for the key and run it again.

    `url` is the remote's address as typed, if the vault doesn't have that remote yet.
    """
    try:
        return action()
    except KeyNeeded as error:
        if not is_interactive():
            raise
        warn(f"memvault: {error.cause}")
        remote = workspace.encrypted_remote(address_of(url) if url else workspace.remote.url)
        question = "Key (`memvault key` prints it on another machine)"
        remote.keyring.offered = click.prompt(question, hide_input=True, err=True)
    return action()
