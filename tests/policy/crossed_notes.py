"""The marks of `test_crossed`, and the functions that make the note of each of its rows."""

from contextlib import chdir
from dataclasses import dataclass, field

from policy_steps import fork_of, model_saying

from support.machine import Machine, bare_repository
from support.resuming import Copy

# The marks


def add_property(machine, note, line):
    machine.edit(note["path"], "\nkind: ", f"\n{line}\nkind: ")


def add_inline_tag(machine, note):
    if note["kind"] == "session":
        machine.edit(note["path"], "\n\n# 2 · Assistant", " #private\n\n# 2 · Assistant")
    else:
        machine.write(note["path"], (machine.vault / note["path"]).read_text() + "\nKeep this #private\n")


def supersede(machine, note):
    head = f"kind: fact\nproject: successors\nsupersedes: ['{note['id']}']"
    machine.write(f"successors/{note['id']}.md", f"---\n{head}\n---\nNewer\n")


def one_by_one(mark):
    return lambda machine, notes: [mark(machine, note) for note in notes]


def exclude(machine, notes):
    """Exclude the sessions, and those in which the other notes were saved."""
    for session_id in dict.fromkeys(note["session_id"] for note in notes):
        machine.run("exclude", session_id)


MARKS = {
    "unmarked": lambda machine, notes: None,
    "forgotten": lambda machine, notes: machine.run("forget", *(note["id"] for note in notes), "--yes").output,
    "excluded": exclude,
    "private": one_by_one(lambda machine, note: add_property(machine, note, "tags: [private]")),
    "inline": one_by_one(add_inline_tag),
    "pending": one_by_one(lambda machine, note: add_property(machine, note, "pending: true")),
    "expired": one_by_one(lambda machine, note: add_property(machine, note, "expires: 2020-01-01")),
    "superseded": one_by_one(supersede),
    "untrusted": lambda machine, notes: None,  # it is on the source: see `teammates_memory`
    "verbatim": one_by_one(lambda machine, note: add_property(machine, note, "by: digest")),
}


# The origins


@dataclass
class Subject:
    """The note in question."""

    id: str
    project: str
    traits: set  # what front ends need to know: see FRONT_ENDS
    entity: str = ""  # where the graph shows its word
    word: str = ""
    family: "Family" = None


@dataclass
class Family:
    """The notes of one column: origins that get the mark, and what was made from them."""

    machine: Machine
    mark: str
    rows: list = field(default_factory=list)  # those that can exist in this column
    server: object = None
    origins: list = field(default_factory=list)
    output_of_marking: object = None

    def __post_init__(self):
        self.project = f"{self.mark}-work"
        self.surname = f"{self.mark}kin"  # in the text of each subject, so that one search finds them all

    def word(self, name):
        return f"{self.mark}{name.replace('_', '')}x"

    def text(self, name):
        return f"{self.word(name)} {self.surname}"

    def write_transcripts(self):
        def session(project, prompt):
            return self.machine.transcript(cwd=f"/srv/{project}").talk(prompt, "Noted").save()

        self.spare = session(self.project, "A session for memories")
        self.summarized = session(self.project, "A session to summarize")
        if "memory_in_session" not in self.rows:
            return
        self.alone = session(f"{self.mark}-session", self.text("session_itself"))
        self.session = session(self.project, f"The {self.mark} origin")
        self.subagent = self.session.subagent().talk(self.text("subagent_of_session"), "Done").save()
        self.fork = fork_of(self.machine, self.session, cwd=f"/srv/{self.mark}-fork")
        self.fork.raw(type="custom-title", customTitle=self.text("fork_of_session"), sessionId=self.fork.session_id)
        self.fork.user(self.text("fork_of_session")).save()
        for name in ("proposal_of_session", "approved_from_session"):
            self.session.talk(f"Always prefer {self.text(name)}.", "Noted").save()

    def resume(self):
        """Continue the origin in a project of its own."""
        if "resumed_copy" in self.rows:
            (folder := self.machine.home / f"{self.mark}-resumed").mkdir()
            with chdir(folder):
                self.copy = Copy(self.machine, self.session.session_id).talk(self.text("resumed_copy"), "Noted")

    def note_of(self, session_id):
        return self.server.get("read", id=session_id)

    def save(self, text, **fields):
        return self.server.post("save", text=text, **{"project": self.project} | fields)

    def marked(self, note):
        if note["id"] not in (origin["id"] for origin in self.origins):
            self.origins.append(note)
        return note

    def marked_memory(self, text, **fields):
        return self.marked(self.save(text, session=self.spare.session_id, **fields))

    def marked_session(self):
        return self.marked(self.note_of(self.session.session_id))["session_id"]

    def proposal(self, word):
        """Return the proposal with this word, and take the word out of the session, so that no other note has it."""
        self.machine.edit(self.note_of(self.marked_session())["path"], word, "something")
        (note,) = (note for note in self.machine.notes("--state", "pending") if word in note["title"])
        return note


ROWS = {}


def row(make):
    ROWS[make.__name__] = make
    return make


def subject(note, *traits, **fields):
    return Subject(note["id"], note["project"], {"ours", "listed", "on the timeline", *traits}, **fields)


@row
def memory_itself(family, text):
    entity = f"Tool-{family.mark}"
    relation = {"source": entity, "type": "uses", "target": "Anvil", "description": text}
    note = family.marked_memory(text, project=f"{family.mark}-memory", relations=[relation])
    return subject(note, "memory", "alone", "prompted", "graphed", entity=entity)


@row
def session_itself(family, text):
    return subject(family.marked(family.note_of(family.alone.session_id)), "alone", "resumed", "recapped")


@row
def summary_itself(family, text):
    note = family.save(text, kind="summary", title=text, session=family.summarized.session_id)
    return subject(family.marked(note))


@row
def teammates_memory(family, text):
    ben, project = Machine(family.machine.home.with_name(f"ben-{family.mark}")), f"{family.mark}-theirs"
    add = "sources", "add", bare_repository(ben.home / f"{family.mark}.git"), "--team", "--project", project, "--yes"
    ben.run("init")
    ben.run("remember", text, "--project", project)
    ben.run(*add, "--author", "Ben")
    family.machine.run(*add, "--author", "Ada", *([] if family.mark == "untrusted" else ["--trust"]))
    (note,) = family.machine.notes("--project", project)
    return Subject(note["id"], project, {"listed", "on the timeline", "prompted"})


@row
def memory_in_session(family, text):
    return subject(family.save(text, session=family.marked_session()), "memory")


@row
def insight_in_session(family, text):
    return subject(family.save(text, kind="insight", title=text, session=family.marked_session()))


@row
def subagent_of_session(family, text):
    note = family.note_of(f"{family.marked_session()}/agent-a1b2c3")
    return Subject(note["id"], note["project"], {"ours"})


@row
def memory_in_subagent(family, text):
    return subject(family.save(text, session=f"{family.marked_session()}/agent-a1b2c3"), "memory")


@row
def fork_of_session(family, text):
    family.marked_session()
    return subject(family.note_of(family.fork.session_id), "alone")


@row
def memory_in_fork(family, text):
    family.marked_session()
    return subject(family.save(text, session=family.fork.session_id), "memory")


@row
def resumed_copy(family, text):
    family.marked_session()
    return subject(family.note_of(family.copy.session_id), "alone")


@row
def memory_in_resumed_copy(family, text):
    family.marked_session()
    return subject(family.save(text, session=family.copy.session_id), "memory")


@row
def summary_of_session(family, text):
    note = family.save(text, kind="summary", title=text, session=family.marked_session())
    return Subject(note["id"], note["project"], {"ours", "listed"})  # the timeline shows it only under its session


@row
def handoff_of_session(family, text):
    return subject(family.save(text, kind="handoff", session=family.marked_session()), "handoff")


@row
def proposal_of_session(family, text):
    return subject(family.proposal(text.split()[0]), "memory", "proposal")


@row
def approved_from_session(family, text):
    note = family.proposal(text.split()[0])
    family.machine.run("review", "approve", note["id"], "--yes")
    return subject(note, "memory")


@row
def merge_of_memory(family, text):
    sources = family.marked_memory("First half"), family.save("Second part")
    return subject(family.machine.json("merge", *(note["id"] for note in sources), "--text", text), "memory")


@row
def source_of_merge(family, text):
    sources = family.save(text), family.save("Another source")
    family.marked(family.machine.json("merge", *(note["id"] for note in sources), "--text", "Joined up"))
    return subject(sources[0], "memory")


@row
def synthesis_of_memory(family, text):
    project = f"{family.mark}-synthesis"
    family.marked_memory("Tabs are banned", project=project)
    family.save("Releases are on Mondays", project=project)
    with model_saying(family.machine, text=text):
        return Subject(family.machine.json("synthesize", "--project", project)["id"], project, {"ours"})


def entity_subject(family, name):
    (entity,) = (each for each in family.server.get("graph", entity=name)["entities"] if each["name"] == name)
    return Subject(entity["id"], family.project, {"ours", "graphed"}, entity=name)


@row
def entity_of_memory(family, text):
    name = f"Lathe-{family.mark}"
    family.marked_memory("We have a machine", entities=[{"name": name, "type": "tool", "description": text}])
    return entity_subject(family, name)


@row
def entity_of_session(family, text):
    name, session_id = f"Kiln-{family.mark}", family.marked_session()
    summary = family.text("summary_of_session")  # saving it again changes nothing else
    entities = [{"name": name, "type": "tool", "description": text}]
    family.save(summary, kind="summary", title=summary, session=session_id, entities=entities)
    return entity_subject(family, name)
