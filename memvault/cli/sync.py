import click

from memvault.cli.key import asking_for_key
from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import (
    disclosure,
    is_interactive,
    print_json,
    progress_bar,
    warn,
    warn_held_back,
    warn_of_deletions,
)
from memvault.core.capture.scan import survey
from memvault.core.notes.mass_removal import NotesVanished
from memvault.core.search import reindex
from memvault.core.sync.encryption import repair_remote
from memvault.core.sync.run import restore_deleted, shown_addresses, sync
from memvault.errors import MemvaultError
from memvault.text import count


@click.command("sync")
@click.option("--yes", "-y", is_flag=True, help="If many notes have vanished, delete them on every machine.")
@click.option("--restore", is_flag=True, help="Bring back files that have vanished, here or on the remote.")
@click.option("--repair", is_flag=True, help="Write an encrypted remote anew if it is damaged or went back in time.")
@vault_option
@json_option
def command(yes: bool, restore: bool, repair: bool, as_json: bool) -> None:
    """Commit, pull, merge, push, and refresh the keyword index.

    Running it is your agreement to push the vault to its remote. With no remote it only commits.

    \b
    Example:
      memvault sync
    """
    workspace = open_workspace()
    if restore:
        warn(f"Restored {count(restore_deleted(workspace), 'file')}.")
    if workspace.remote.url and not workspace.remote.is_agreed:
        warn(disclosure(survey(workspace, {}), shown_addresses(workspace)))
        workspace.remote.agree()
    if workspace.remote.caution:
        warn(workspace.remote.caution)
    if repair:
        is_repaired = asking_for_key(workspace, lambda: repair_remote(workspace))
        warn("Wrote the encrypted remote anew." if is_repaired else "The encrypted remote needs no repair.")
    try:
        synced = asking_for_key(workspace, lambda: sync(workspace, allow_deletions=yes, undo_deletions=restore))
    except NotesVanished as error:
        if not is_interactive() or not click.confirm(f"{error.cause}. Delete them on every machine?", err=True):
            raise
        synced = sync(workspace, allow_deletions=True)
    with progress_bar("Indexing") as progress:
        reindex.index_keywords(workspace, progress=progress, list_all=False)
    if synced.adopted_purge:
        warn("Another machine purged text. It is now gone from this machine's notes and history too.")
    warn_of_deletions(synced.forgotten, synced.restored_markers)
    if synced.taken_back:
        warn(f"Took back {count(synced.taken_back, 'session')} that another machine had excluded, before pushing.")
        warn(f"The notes as they were, with anything that you wrote in them, are in {synced.taken_back_to}.")
    warn_held_back(synced.held_back)
    for path in synced.conflicts:
        warn(f"Two machines changed the same text; `memvault review` has the other version, {path}.")
    if as_json:
        print_json(synced)
    elif synced.remote:
        gone = f" ({synced.removed:,} of them removed or renamed)" if synced.removed else ""
        pushed = "pushed" if synced.pushed else "nothing to push"
        click.echo(f"In sync with {synced.remote}: {count(synced.pulled, 'note')} pulled{gone}, {pushed}.")
    else:
        click.echo(f"Committed {count(synced.committed, 'file')}. To sync, run `memvault init --remote URL`.")
    for team in synced.teams:
        if not as_json and not team.error:
            click.echo(f"Team {team.name}: {team.shared} shared, {team.withdrawn} withdrawn, {team.received} received.")
    if synced.team_errors:
        raise MemvaultError(synced.team_errors)
