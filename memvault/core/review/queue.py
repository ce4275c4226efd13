"""One queue for everything that waits for a person's decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from memvault import dates, local_time
from memvault.core.memory import pairs
from memvault.core.memory.edit import merge
from memvault.core.notes.commit import commit
from memvault.core.notes.read import read, resolve
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.notes.write import change, extended
from memvault.core.removal.forget import forget
from memvault.core.sync import conflicts
from memvault.core.sync.conflicts import Verdict
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.text import digest

KINDS = ("conflict", "proposal", "replacement", "rival", "duplicate", "stale")
_STALE_AFTER = {"task": timedelta(days=30), "fact": timedelta(days=365)}


@dataclass(frozen=True)
class Item:
    id: str
    kind: str
    description: str
    path: str
    notes: tuple[str, ...]  # the ids concerned; of a pair, the older first
    original: str | None = None  # for a conflict copy, the file that it competes with


@retry_on_damaged_index
def queue(workspace: Workspace) -> list[Item]:
    """Return conflict copies, proposals, doubtful pairs of memories and stale memories, in that order."""
    copies = [
        Item(copy.id, "conflict", copy.path, copy.path, (copy.id,), copy.original)
        for copy in conflicts.copies(workspace)
    ]
    return copies + list(_about_memories(workspace, ShortNotes(workspace)))


def find(workspace: Workspace, refs: Sequence[str]) -> list[Item]:
    """Return the items that `refs` name. Raise NotFound unless each fits exactly one.

    A ref is an item's id or the start of it, or the id or path of a note in the item.
    """
    items, found = queue(workspace), []
    for ref in refs:
        matches = [item for item in items if ref and item.id.startswith(ref)] or [
            item
            for item in items
            if ref in (item.path, item.original) or (ref and any(each.startswith(ref) for each in item.notes))
        ]
        if len(matches) != 1:
            raise NotFound(f"{ref!r} fits {len(matches)} items in review", "`memvault review` lists their ids.")
        found += matches
    return list(dict.fromkeys(found))


def flags_on(workspace: Workspace, refs: Sequence[str]) -> list[Item]:
    """Return the duplicate, replacement and rival items about some notes. An agent may dismiss these."""
    ids = {resolve(workspace, ref).id for ref in refs}
    return [
        item
        for item in queue(workspace)
        if item.kind in ("duplicate", "replacement", "rival") and ids & set(item.notes)
    ]


def details(workspace: Workspace, item: Item) -> str:
    """Return the text to judge an item by: a conflict's difference, or the notes in full."""
    if item.original:
        return conflicts.difference(workspace, conflicts.Copy(item.id, item.path, item.original))
    notes = (note for note_id in item.notes for note in workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN))
    return "\n\n".join(f"{note.id}: {read(workspace, note.path).text}" for note in notes)


@retry_on_damaged_index
def settle(workspace: Workspace, items: Sequence[Item], verdict: Verdict) -> None:
    """Apply one verdict to each of the items, and commit."""
    unwanted = []
    with workspace.store.writing():
        commit(workspace)  # whatever is dropped below is in history first
        conflicts.settle(
            workspace, [conflicts.Copy(item.id, item.path, item.original) for item in items if item.original], verdict
        )
        for item in (item for item in items if not item.original):
            short_notes = ShortNotes(workspace)
            # An earlier item of this batch may have merged or replaced one of a pair.
            names = (
                item.notes if len(item.notes) == 1 else {[name, *short_notes.chain(name)][-1] for name in item.notes}
            )
            shorts = [short for short in short_notes.own if short.id in names]
            if len(shorts) == 2:
                _settle_pair(workspace, item.kind, verdict, shorts[0], shorts[1])
            elif item.kind == "stale" and verdict != "reject":
                ends = {"expires": None} if verdict == "approve" and shorts[0].is_expired else {}
                change(workspace, shorts[0].note, {"reviewed": dates.now(), **ends})
            elif item.kind == "proposal" and verdict == "approve":
                change(workspace, shorts[0].note, {"pending": None, "parent_id": None})
            elif item.kind in ("stale", "proposal"):
                unwanted.append(shorts[0].note)
        commit(workspace, "Review")
    if unwanted:
        forget(workspace, unwanted)


def _settle_pair(workspace: Workspace, kind: str, verdict: Verdict, older: ShortNote, newer: ShortNote) -> None:
    if kind == "duplicate" and verdict == "approve":
        merge(workspace, [older.id, newer.id])
        return
    keeper, other = (older, newer) if kind == "rival" and verdict == "reject" else (newer, older)
    key = "supersedes" if verdict == "approve" or keeper is older else "distinct_from"
    change(workspace, keeper.note, extended(workspace, keeper.note, key, [other.id]))


def _about_memories(workspace: Workspace, short_notes: ShortNotes) -> Iterator[Item]:
    for short in short_notes.own:
        if short.is_pending and short.id not in short_notes.successor:
            yield Item(short.id, "proposal", f"{short.note.kind}: {short.note.title}", short.note.path, (short.id,))
    doubts = [("rival", "competes with", *pair) for pair in pairs.rivals(short_notes)]
    flags = pairs.flags(workspace, short_notes)
    doubts += [
        ("replacement", f"{guess.extent} replaces", guess.older, guess.newer) for guess in flags.replaced.values()
    ]
    doubts += [("duplicate", "resembles", *pair) for pair in flags.duplicates]
    seen = set()
    for kind, verb, older, newer in doubts:
        if (older.id, newer.id) not in seen:
            seen.add((older.id, newer.id))
            description = f'"{newer.note.title}" {verb} "{older.note.title}"'
            yield Item(digest(older.id, newer.id), kind, description, newer.note.path, (older.id, newer.id))
    for short in short_notes.own:
        if not short.is_pending and short.id not in short_notes.successor and (reason := _staleness(short)):
            yield Item(
                digest("stale", short.id), "stale", f"{reason}: {short.note.title}", short.note.path, (short.id,)
            )


def _staleness(short: ShortNote) -> str:
    """Return why a note needs another look, or an empty string."""
    reviewed, expires = short.time("reviewed"), short.time("expires")
    if expires and short.is_expired:
        return "" if reviewed and reviewed >= expires else f"expired {local_time.day(expires)}"
    touched = short.touched
    is_old = (
        not short.is_pinned and not expires and dates.now() - touched > _STALE_AFTER.get(short.note.kind, timedelta.max)
    )
    return f"a {short.note.kind} untouched since {local_time.day(touched)}" if is_old else ""
