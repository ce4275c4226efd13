"""Removes text from the notes, the local state and all history, here and on the remote."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from memvault.core.notes.commit import commit
from memvault.core.notes.mass_removal import NotesVanished
from memvault.core.sync import apply_purge
from memvault.core.sync.pull import take_in
from memvault.core.sync.run import exchange_with_teams, shown_url
from memvault.core.workspace import Workspace
from memvault.errors import GitError, UsageError
from memvault.redact.fingerprints import SHORTEST, Fingerprint, Letters
from memvault.vault import layout, routes
from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.remote import RemoteKeptMoving, push_until_accepted
from memvault.vault.purge import purge_records
from memvault.vault.purge.purge_records import Record, Records
from memvault.vault.purge.rewrite import History, remote_updates
from memvault.vault.purge.scrubber import MARKER, Scrubber


@dataclass
class Purged:
    files: list[str] = field(default_factory=list)  # their paths once the text is purged from those too
    renamed: int = 0
    commits: int = 0
    remote: str | None = None  # the remote that is, or would be, updated
    teams: list[str] = field(default_factory=list)  # the team sources, whose history holds our shared notes


def texts_in(typed: str) -> list[str]:
    """Return the texts to purge, one for each line. Raises if one is too short or is part of the vault's format."""
    texts = [line.strip() for line in typed.splitlines() if line.strip()]
    if not texts:
        raise UsageError(
            "there is no text to purge on stdin", "Give one text to a line: memvault purge --yes < leaked.txt"
        )
    for number, text in enumerate(texts, 1):
        plain = Letters(text).plain
        if len(plain) < SHORTEST:
            cause = f"text {number} has fewer than {SHORTEST} letters and digits, so it would match all over the vault"
            raise UsageError(cause, "Give it with a word that stands next to it.")
        if plain in Letters(MARKER).plain or plain in layout.STRUCTURAL_WORDS:
            raise UsageError(f"text {number} is a word that the vault's own format uses", "Give more of the text.")
    return texts


def preview(workspace: Workspace, texts: Sequence[str]) -> Purged:
    """Return what `purge` would change, judging by this machine's copy. Nothing is changed."""
    repository = workspace.repository
    records = purge_records.in_commit(repository, repository.head())
    scrubber = Scrubber(purge_records.fingerprints(records) + _new_fingerprints(records, texts))
    for path, text in routes.files_in(workspace.root).items():
        if scrubber.text(text) != text:
            cause = f"the text is part of a route, which keeps sessions out of this vault: {path}"
            raise UsageError(cause, "Give more of the text, or first drop the route with `memvault vaults remove`.")
    tips = [*apply_purge.local_tips(repository), *workspace.remote.branches().values()]
    return _summary(workspace, scrubber, History(repository, scrubber, tips))


def purge(workspace: Workspace, texts: Sequence[str], paths: Sequence[str] = ()) -> Purged:
    """Remove texts from the notes and from all history, here and on the remote. `paths` go from history whole.

    It is safe to interrupt and to repeat. With no texts, it finishes the purges that the vault has records of.
    """
    remote, repository = workspace.remote, workspace.repository
    rewrites: list[tuple[Scrubber, Purged]] = []
    unreachable: GitError | None = None

    def attempt() -> bool:
        nonlocal unreachable
        branch, theirs, unreachable = "", {}, None
        if remote.is_agreed:
            try:
                branch, theirs = remote.fetch(), remote.branches() | remote.fetch_tags()
            except GitError as error:
                unreachable = error  # what can be done here shouldn't wait for the network
        with workspace.store.writing():
            if vanished := commit(workspace).vanished:
                raise NotesVanished(len(vanished))
            if branch:
                remote.track(branch)
            scrubber, renewed, summary = _rewrite(workspace, texts, paths, theirs)
            rewrites.append((scrubber, summary))
            if tip := theirs.get(f"refs/heads/{branch}"):
                take_in(workspace, renewed.get(tip, tip))
                commit(workspace)
            updates = remote_updates(repository, scrubber, renewed, theirs)
            updates[f"refs/heads/{branch}"] = repository.head()
        try:
            return not branch or remote.force_push(updates)
        except GitError as error:
            unreachable = error
            return True

    with workspace.syncing():
        try:
            push_until_accepted(attempt)
        except RemoteKeptMoving as error:
            unreachable = error
        with workspace.store.writing():
            apply_purge.clean_up(workspace, rewrites[-1][0])
        for team in exchange_with_teams(workspace):
            if team.error and not unreachable:
                unreachable = GitError(f"the team source {team.name}: {team.error}")
    if unreachable:
        failure = GitError(f"purged on this machine, but not on the remote: {unreachable.cause}", apply_purge.FINISH)
        workspace.record_health("sync", str(failure))
        raise failure
    workspace.record_health("sync")
    return rewrites[0][1]  # a later attempt finds most of the work done


def _rewrite(
    workspace: Workspace, texts: Sequence[str], paths: Sequence[str], theirs: dict[str, str]
) -> tuple[Scrubber, dict[str, str], Purged]:
    """Rewrite the history without the texts, record the purge, and switch to the new history.

    `theirs` holds the remote's refs. Returns the scrubber, each old commit's replacement, and a summary.
    """
    repository = workspace.repository
    head = repository.head()
    records: Records = {}
    for tip in (head, *theirs.values()):
        records |= purge_records.in_commit(repository, tip)
    fresh = _new_fingerprints(records, texts)
    if not records and not fresh and not paths:
        raise UsageError("this vault has no purge to resume", "Give the text to purge on stdin, without --resume.")
    scrubber = Scrubber(purge_records.fingerprints(records) + fresh)
    hashes = tuple(sorted(map(purge_records.path_hash, paths)))
    suffix = purge_records.DROPPING_SUFFIX if hashes else ""
    path = f"{layout.PURGED}/{len(records) + 1:04}-{secrets.token_hex(4)}{suffix}.txt"
    dropped = purge_records.dropped(records | {path: Record(dropped=hashes)})
    history = History(repository, scrubber, [*apply_purge.local_tips(repository), *theirs.values()], dropped=dropped)
    summary = _summary(workspace, scrubber, history)
    renewed = history.rewrite()
    new_head = renewed.get(head, head)
    if fresh or renewed:
        data = Record(tuple(map(str, fresh)), tuple(history.first_rewritten), hashes).encode()
        with building_commits(repository) as builder:
            builder.put(path, data)
            new_head = builder.commit("Purge", [new_head])
        workspace.store.replace(path, None, data)
    apply_purge.move_over(workspace, scrubber, renewed, new_head)
    return scrubber, renewed, summary


def _new_fingerprints(records: Records, texts: Sequence[str]) -> list[Fingerprint]:
    """Return a fingerprint for each text that no earlier purge covers."""
    known, fresh = purge_records.fingerprints(records), list[Fingerprint]()
    # Longest first: a text that holds another must go whole.
    for letters in map(Letters, sorted(texts, key=len, reverse=True)):
        if not any(each.length == len(letters.plain) and any(each.find(letters)) for each in known + fresh):
            fresh.append(Fingerprint.of(letters.text))
    return fresh


def _summary(workspace: Workspace, scrubber: Scrubber, history: History) -> Purged:
    names = [(path, new_path) for path, _, new_path, _ in apply_purge.files_with_text(workspace, scrubber)]
    remote = shown_url(workspace) if workspace.remote.is_agreed else None
    teams = [source.name for source in workspace.sources.load().values() if source.is_team]
    renamed = sum(old != new for old, new in names)
    return Purged([new for _, new in names], renamed, len(history.rewritten), remote, teams)
