import re
from dataclasses import asdict

import click

from memvault.cli.key import asking_for_key, with_key
from memvault.cli.options import chosen_vault, json_option, open_named, open_workspace, vault_option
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
from memvault.core.sync.run import Synced, restore_deleted, shown_addresses, sync
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, explain
from memvault.text import count

Outcomes = dict[str, Synced | str]  # each vault's report, or its error


@click.command("sync")
@click.option("--yes", "-y", is_flag=True, help="If many notes have vanished, delete them on every machine.")
@click.option("--restore", is_flag=True, help="Bring back files that have vanished, here or on the remote.")
@click.option("--repair", is_flag=True, help="Rebuild an encrypted remote that is damaged or was rolled back.")
@vault_option
@json_option
def command(yes: bool, restore: bool, repair: bool, as_json: bool) -> None:
    """Exchange notes with your other machines now.

    It commits, pulls, merges and pushes through the vault's remote, a private git repository. Running it is your
    agreement to push the vault there. With no remote it only commits.
    It syncs every vault, unless you name one.

    \b
    Example:
      memvault sync
    """
    workspace = open_named()
    if workspace.vaults().are_several and not chosen_vault():
        if not (yes or restore or repair):
            for each in workspace.all():
                _agree(each)
            outcomes = sync_vaults(workspace.all(), is_quiet=as_json)
            if as_json:
                print_json(as_one_report(workspace.name, outcomes))
            click.get_current_context().exit(exit_code(outcomes))
        workspace = open_workspace()  # such a decision holds for one vault
    if restore:
        warn(f"Restored {count(restore_deleted(workspace), 'file')}.")
    _agree(workspace)
    if repair:
        is_repaired = asking_for_key(workspace, lambda: repair_remote(workspace))
        warn("Wrote the encrypted remote anew." if is_repaired else "The encrypted remote needs no repair.")
    try:
        synced = asking_for_key(workspace, lambda: sync(workspace, allow_deletions=yes, undo_deletions=restore))
    except NotesVanished as error:
        if not is_interactive() or not click.confirm(f"{error.cause}. Delete them on every machine?", err=True):
            raise
        synced = sync(workspace, allow_deletions=True)
    _finish(workspace, synced)
    if as_json:
        print_json(synced)
    else:
        click.echo("\n".join(_summary(synced)))
    if synced.team_errors:
        raise MemvaultError(synced.team_errors)


def sync_vaults(workspaces: list[Workspace], is_quiet: bool) -> Outcomes:
    """Sync several vaults at once, and report on each as soon as it is done."""
    from memvault.core.routing.all_vaults import sync_each

    outcomes: Outcomes = {}
    for workspace, first in sync_each(workspaces):
        outcome = with_key(workspace, first)
        if isinstance(outcome, Synced):
            outcomes[workspace.name] = outcome
            _finish(workspace, outcome)
            for line in [] if is_quiet else _summary(outcome, f" --vault {workspace.name}"):
                click.echo(f"{workspace.name}: {line}")
            failure = outcome.team_errors
        else:
            failure = outcomes[workspace.name] = workspace.redactor.redact(explain(outcome))
        if failure:
            named = re.sub(r"`memvault (sync|purge)\b", rf"\g<0> --vault {workspace.name}", failure)
            warn(f"memvault: the vault {workspace.name}: {named}")
    return outcomes


def as_one_report(name: str, outcomes: Outcomes) -> dict[str, object]:
    """Return one vault's report, as a lone vault gives it, with every vault's under `vaults`."""
    reports = {key: asdict(each) if isinstance(each, Synced) else {"error": each} for key, each in outcomes.items()}
    return reports[name] | {"vaults": reports}


def exit_code(outcomes: Outcomes) -> int:
    return 0 if all(isinstance(each, Synced) and not each.team_errors for each in outcomes.values()) else 1


def _agree(workspace: Workspace) -> None:
    if not workspace.exists:
        return
    if workspace.remote.url and not workspace.remote.is_agreed:
        warn(disclosure(survey(workspace, {}), shown_addresses(workspace)))
        workspace.remote.agree()
    if workspace.remote.caution:
        warn(workspace.remote.caution)


def _finish(workspace: Workspace, synced: Synced) -> None:
    """Index what a sync brought, and warn of whatever it did besides."""
    with progress_bar("Indexing") as progress:
        reindex.index_keywords(workspace, progress=progress, is_refreshed=True)
    if synced.adopted_purge:
        warn("Another machine purged text. It is now gone from this machine's notes and history too.")
    warn_of_deletions(synced.forgotten, synced.restored_markers)
    if synced.taken_back:
        warn(f"Took back {count(synced.taken_back, 'session')} that another machine had excluded, before pushing.")
        warn(f"The notes as they were, with anything that you wrote in them, are in {synced.taken_back_to}.")
    warn_held_back(synced.held_back)
    for path in synced.conflicts:
        warn(f"Two machines changed the same text; `memvault review` has the other version, {path}.")
    if synced.rerouted:
        warn(f"Took back {count(synced.rerouted, 'note')} of another vault before pushing; see `memvault vaults`.")


def _summary(synced: Synced, option: str = "") -> list[str]:
    if synced.remote:
        gone = f" ({synced.removed:,} of them removed or renamed)" if synced.removed else ""
        pushed = "pushed" if synced.pushed else "nothing to push"
        state = f"Synced all but {count(len(synced.held_back), 'file')}" if synced.held_back else "In sync"
        first = f"{state} with {synced.remote}: {count(synced.pulled, 'note')} pulled{gone}, {pushed}."
    else:
        first = f"Committed {count(synced.committed, 'file')}. "
        first += f"There is no remote to sync with; add one with `memvault init{option} --remote URL`."
    teams = (team for team in synced.teams if not team.error)
    return [
        first,
        *(f"Team {t.name}: {t.shared} shared, {t.withdrawn} withdrawn, {t.received} received." for t in teams),
    ]
