"""Three machines do random things. In the end they agree, and hold every line that nobody deleted on purpose."""

import shutil
import tempfile
from itertools import count
from pathlib import Path
from unittest import mock

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from memvault.core.capture.scan import scan, transcripts
from memvault.core.removal import forget
from memvault.core.sync.run import sync
from memvault.vault import layout, markers
from memvault.vault.git.encrypted import log
from memvault.vault.notes import frontmatter
from memvault.vault.sessions.writer import note_id_of
from support.encrypted import join
from support.machine import Machine, git

MACHINES = st.integers(0, 2)
CHOICE = st.integers(0, 5)


class ThreeMachines(RuleBasedStateMachine):
    """Every line written has a number of its own, and names the note that it was written into."""

    is_encrypted = False

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        git(self.folder, "init", "--quiet", "--bare", "remote.git")
        self.numbers, self.alive, self.forgotten, self.sessions = count(), {}, set(), {}
        first = Machine(self.folder / "0")
        first.write("seed.md", self.new_note("seed"))
        join(first, self.folder / "remote.git", self.is_encrypted)
        for name in "12":
            shutil.copytree(first.vault, self.folder / name / "memory-vault")
            if self.is_encrypted:
                shutil.copytree(first.state / "keys", self.folder / name / ".memvault" / "keys")
        self.machines = [Machine(self.folder / name) for name in "012"]

    def line(self, family):
        word = f"w{next(self.numbers)}w"
        self.alive[word] = family
        return word

    def new_note(self, family):
        lines = "".join(f"{self.line(family)}\n" for _ in range(3))
        return f"---\nid: {family}\ntitle: {self.line(family)}\ntags: []\n---\n{lines}"

    def pick(self, index, choice):
        machine = self.machines[index]
        paths = sorted(path for path, _ in layout.walk_notes(machine.vault) if path not in layout.skeleton())
        paths = [path for path in paths if not path.startswith("projects/")]  # made again whenever they are needed
        if not paths:
            machine.write("again.md", self.new_note(f"note{next(self.numbers)}"))
            return self.pick(index, choice)
        file = machine.vault / paths[choice % len(paths)]
        document = frontmatter.parse(file.read_text())
        return machine, file, document.text("conflict_of") or document.text("id")

    def give_up(self, text):
        self.alive = {word: family for word, family in self.alive.items() if word not in text}

    @rule(index=MACHINES, name=st.sampled_from(["a", "b"]))
    def save(self, index, name):
        if not (self.machines[index].vault / f"{name}.md").exists():
            self.machines[index].write(f"{name}.md", self.new_note(f"note{next(self.numbers)}"))

    @rule(index=MACHINES)
    def talk(self, index):
        machine = self.machines[index]
        transcript = self.sessions.setdefault(index, machine.transcript(session_id=f"session-{index}"))
        family = note_id_of("claude-code", transcript.session_id)
        transcript.user("Go on, please").assistant(self.line(family)).save()
        with machine.workspace() as workspace:
            scan(workspace, transcripts())

    @rule(
        index=MACHINES,
        choice=CHOICE,
        place=CHOICE,
        how=st.sampled_from(["replace", "insert", "delete", "title", "tag"]),
    )
    def edit(self, index, choice, place, how):
        _, file, family = self.pick(index, choice)
        text = file.read_text()
        lines = [line for line in frontmatter.parse(text).body.split("\n") if line.startswith("w")]
        if how == "title":
            self.give_up(frontmatter.parse(text).text("title"))
            text = frontmatter.edit(text, {"title": self.line(family)})
        elif how == "tag":
            text = frontmatter.edit(text, {"tags": [*frontmatter.parse(text).items("tags"), self.line(family)]})
        elif lines:
            old = lines[place % len(lines)]
            if how != "insert":
                self.give_up(old)
            new = {"replace": "{new}\n", "insert": "{old}\n{new}\n", "delete": ""}[how]
            text = text.replace(f"\n{old}\n", "\n" + (new and new.format(old=old, new=self.line(family))))
        file.write_text(text)

    @rule(index=MACHINES, choice=CHOICE, name=st.sampled_from(["a", "b", "c"]))
    def rename(self, index, choice, name):
        machine, file, _ = self.pick(index, choice)
        if not (machine.vault / f"{name}.md").exists() and layout.original_of(file.name) == file.name:
            file.rename(machine.vault / f"{name}.md")

    @rule(index=MACHINES, choice=CHOICE)
    def delete(self, index, choice):
        _, file, family = self.pick(index, choice)
        if "\nkind: session\n" in file.read_text() and "conflict_of" not in file.read_text():
            self.forgotten.add(family)
        self.give_up(file.read_text())
        file.unlink()

    @rule(index=MACHINES, choice=CHOICE)
    def forget(self, index, choice):
        machine, file, family = self.pick(index, choice)
        if layout.original_of(file.name) == file.name and not (machine.vault / markers.path_of(family)).exists():
            with machine.workspace() as workspace:
                forget.forget(workspace, forget.plan(workspace, [str(file)]).notes)
            self.forgotten.add(family)

    @rule(indexes=st.lists(MACHINES, min_size=1, max_size=2))
    def sync(self, indexes):
        for index in indexes:
            with self.machines[index].workspace() as workspace:
                sync(workspace, allow_deletions=True)

    def teardown(self):
        try:
            self.sync([0, 1, 2, 0, 1])
            first, *others = self.machines
            assert all(first.files() == other.files() for other in others)
            assert all(machine.git("status", "--porcelain") == "" for machine in self.machines)
            text = first.text()
            assert "<<<<<<<" not in text and first.json("status")["unreadable_notes"] == {}
            kept = {word for word, family in self.alive.items() if family not in self.forgotten}
            assert {word for word in self.alive if word in text} == kept
        finally:
            shutil.rmtree(self.folder)


class ThreeMachinesEncrypted(ThreeMachines):
    """The log is so short that it is compacted again and again."""

    is_encrypted = True

    def __init__(self):
        self.short_log = mock.patch.object(log, "_MOST_BUNDLES", 4)
        self.short_log.start()
        super().__init__()

    def teardown(self):
        try:
            super().teardown()
        finally:
            self.short_log.stop()


# Shrinking a failure would take many minutes of git.
TestThreeMachines, TestThreeMachinesEncrypted = ThreeMachines.TestCase, ThreeMachinesEncrypted.TestCase
TestThreeMachines.settings = settings(max_examples=12, stateful_step_count=30, phases=[Phase.generate])
TestThreeMachinesEncrypted.settings = TestThreeMachines.settings
