"""One queue for everything that waits for a person's decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from memvault import dates, local_time
from memvault.core.memory import pairs
from memvault.core.memory.edit import merge
from memvault.core.memory.succession import inheritance, listed_in
from memvault.core.notes.commit import commit
from memvault.core.notes.read import read, resolve
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.notes.write import change, extended
from memvault.core.removal.forget import forget, plan
from memvault.core.review.undo import recording
from memvault.core.sync import conflicts
from memvault.core.sync.conflicts import Verdict
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.text import digest
from memvault.vault.notes.authorship import Author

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


@dataclass(frozen=True)
class Merging:
    """What becomes of two duplicates, if not their joined texts."""

    keep: str = ""
    text: str = ""
    author: Author = Author.AGENT


@dataclass
class Settled:
    token: str = ""  # for `undo`; empty if it can't be undone
    notices: list[str] = field(default_factory=list)  # about what else changed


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
def settle(workspace: Workspace, items: Sequence[Item], verdict: Verdict, merging: Merging | None = None) -> Settled:
    """Apply one verdict to each of the items, and commit."""
    if merging and (verdict != "approve" or [item.kind for item in items] != ["duplicate"]):
        raise UsageError("a text or a note to keep goes with approving one duplicate", "Give that item's id.")
    unwanted, settled = [], Settled()
    with workspace.store.writing():
        commit(workspace)  # whatever is dropped below is in history first
        with recording(workspace, [path for item in items for path in paths_of(workspace, item)]) as receipt:
            copies = [conflicts.Copy(item.id, item.path, item.original) for item in items if item.original]
            conflicts.settle(workspace, copies, verdict)
            for item in (item for item in items if not item.original):
                shorts = _in_force(workspace, item)
                if len(shorts) == 2:
                    settled.notices += _settle_pair(workspace, item.kind, verdict, shorts, merging or Merging())
                elif item.kind == "stale" and verdict != "reject":
                    ends = {"expires": None} if verdict == "approve" and shorts[0].is_expired else {}
                    change(workspace, shorts[0].note, {"reviewed": dates.now(), **ends})
                elif item.kind == "proposal" and verdict == "approve":
                    change(workspace, shorts[0].note, {"pending": None, "parent_id": None})
                elif item.kind in ("stale", "proposal"):
                    unwanted.append(shorts[0].note)
            commit(workspace, "Review")
            if unwanted:
                planned = plan(workspace, [note.path for note in unwanted])
                settled.notices += [f"{note.id} went with it: {note.title}" for note in planned.dependants]
                settled.notices += planned.notices()
                forget(workspace, unwanted)
    settled.token = receipt.token
    return settled


def paths_of(workspace: Workspace, item: Item) -> list[str]:
    """Return the paths of all the files that an item is about."""
    notes = (note for note_id in item.notes for note in workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN))
    return [item.path, item.original or item.path, *(note.path for note in notes if not note.source)]


def _in_force(workspace: Workspace, item: Item) -> list[ShortNote]:
    """Return an item's notes, oldest first. An earlier item of a batch may have merged or replaced one of a pair."""
    short_notes = ShortNotes(workspace)
    names = item.notes if len(item.notes) == 1 else {[name, *short_notes.chain(name)][-1] for name in item.notes}
    return [short for short in short_notes.own if short.id in names]


def _settle_pair(
    workspace: Workspace, kind: str, verdict: Verdict, pair: list[ShortNote], merging: Merging
) -> list[str]:
    """Apply a verdict to two notes, and return a sentence about anything else that it changed."""
    older, newer = pair
    if kind == "duplicate" and verdict == "approve":
        merge(workspace, [older.id, newer.id], merging.text, merging.keep, merging.author)
        return []
    keeper, other = (older, newer) if kind == "rival" and verdict == "reject" else (newer, older)
    key = "supersedes" if verdict == "approve" or keeper is older else "distinct_from"
    changes, retired = extended(workspace, keeper.note, key, [other.id]), []
    if key == "supersedes":
        inherited = inheritance(workspace, [other.note], keeper.text, listed_in(workspace, keeper.note))
        changes, retired = changes | inherited.passed.added_to(workspace, keeper.note), inherited.retired
    change(workspace, keeper.note, changes)
    return [f"This relation is retired with {other.id}: {each}" for each in retired]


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
