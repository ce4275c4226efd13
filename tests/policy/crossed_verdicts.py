"""The verdicts that `test_crossed` undoes. Each takes a note with a word of its own out of force."""

from dataclasses import dataclass

from memvault.core.review import queue
from support.memories import remember
from support.teams import sync


@dataclass
class Case:
    kind: str  # of the item in review
    verdict: str
    path: str  # of the note with the word
    origin: dict  # the note that gets the mark
    merging: queue.Merging = None

    def settle(self, machine):
        """Give the verdict, and return the token with which the viewer undoes it."""
        with machine.workspace() as workspace:
            items = [item for item in queue.queue(workspace) if item.kind == self.kind]
            (item,) = (item for item in items if self.path in queue.paths_of(workspace, item))
            return queue.settle(workspace, [item], self.verdict, self.merging).token


CASES = {}


def case(make):
    CASES[make.__name__] = make
    return make


def make_old(machine, note):
    machine.edit(note["path"], f"\ncreated: {note['date'][:4]}", "\ncreated: 2020")


def conflict(laptop, desktop, note, word):
    """Have both machines change a note, and return the case of dropping the copy, which alone has the word."""
    sync(laptop, desktop)
    for machine in (laptop, desktop):
        machine.edit(note["path"], "\nUndecided\n", f"\n{word} says the {machine.home.name}\n")
    sync(desktop, laptop)
    laptop.edit(note["path"], f"\n{word} says", "\nSo says")
    (path,) = (path for path, data in laptop.files().items() if word.encode() in data)
    return Case("conflict", "reject", path, note)


@case
def dropped_proposal(laptop, desktop, word):
    session = laptop.capture(f"Always feed the {word} first.")
    (proposal,) = laptop.notes("--state", "pending")
    return Case("proposal", "reject", proposal["path"], laptop.json("show", session.session_id))


@case
def dropped_memory(laptop, desktop, word):
    make_old(laptop, note := remember(laptop, f"Renew the {word}", "--kind", "task"))
    return Case("stale", "reject", note["path"], note)


@case
def dropped_conflict_copy(laptop, desktop, word):
    return conflict(laptop, desktop, remember(laptop, "Undecided", "--title", "Limit"), word)


@case
def dropped_copy_of_own_note(laptop, desktop, word):
    laptop.write("Ideas.md", "---\nkind: note\nproject: shop\n---\nUndecided\n")
    return conflict(laptop, desktop, laptop.json("show", "Ideas.md"), word)


@case
def dropped_copy_of_file(laptop, desktop, word):
    note = remember(laptop, "Parcels leave at noon")
    laptop.write(path := note["path"].replace(".md", " 1.md"), f"{(laptop.vault / note['path']).read_text()}{word}\n")
    return Case("conflict", "reject", path, note)


@case
def merged_duplicate(laptop, desktop, word):
    remember(laptop, "Always run the linter before you push")
    note = remember(laptop, f"Always run the linter before you push {word}")
    return Case("duplicate", "approve", note["path"], note, queue.Merging(text="Lint first"))


@case
def beaten_rival(laptop, desktop, word):
    old = remember(laptop, "The sign is red")
    sync(laptop, desktop)
    make_old(laptop, note := remember(laptop, f"Paint it {word}", "--supersedes", old["id"]))
    remember(desktop, "It hangs no more", "--supersedes", old["id"])
    sync(desktop, laptop)
    return Case("rival", "approve", note["path"], note)
