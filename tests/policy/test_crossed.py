"""Every mark, crossed with every kind of origin and every use, through the public front ends.

One vault holds a family of notes for each mark. Each note in question has a word of its own, and a front end lets the
note through if that word is in its answer. The first column of each table is the control.

A new kind of note or origin adds a row to `WHAT_MAY_HAPPEN`, and a function of that name under `@row`.
A new front end adds a row to `FRONT_ENDS` or `WAYS_IN`.
"""

import json
from collections import namedtuple
from contextlib import ExitStack, chdir, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from unittest import mock
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner
from policy_steps import fork_of, hook, model_saying

import memvault
from memvault.cli.main import cli
from support.agent import serving
from support.lessons import hint, lessons, told, write_sessions
from support.machine import Machine, all_objects, bare_repository, git
from support.resuming import Copy
from support.server import listening
from support.teams import shared
from support.transcripts import Transcript
from support.vaults import vault_of

# The column is the mark on the origin. The cell has the uses that the row's note is then allowed:
# Open, Find, Inject, Share. A number is a reason in CANT_EXIST. `named` is: gone, or named by `forget`.
WHAT_MAY_HAPPEN = """
                         unmarked forgotten excluded private inline pending expired superseded untrusted verbatim
memory_itself            OFIS     ....      OFI.     OFI.    OFI.   O...    O...    O...       1         2
session_itself           OFI.     ....      OFI.     OFI.    OFI.   8       8       O...       1         3
summary_itself           OF.S     ....      OF..     OF..    OF..   O...    O...    O...       1         OF..
teammates_memory         OFI.     4         4        4       4      4       4       4          OF..      4
memory_in_session        OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    OFIS       1         3
insight_in_session       OF.S     OF.S      OF..     OF..    OF..   OF.S    OF.S    OF.S       1         3
subagent_of_session      OF..     ....      OF..     OF..    OF..   OF..    OF..    OF..       1         3
memory_in_subagent       OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    OFIS       1         3
fork_of_session          OFI.     OFI.      OFI.     OFI.    OFI.   OFI.    OFI.    OFI.       1         3
memory_in_fork           OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    OFIS       1         3
resumed_copy             OFI.     OFI.      OFI.     OFI.    OFI.   OFI.    OFI.    OFI.       1         3
memory_in_resumed_copy   OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    OFIS       1         3
summary_of_session       OF.S     ....      OF..     OF..    OF..   OF.S    OF.S    OF.S       1         3
handoff_of_session       OFI.     ....      OFI.     OFI.    OFI.   OFI.    OFI.    OFI.       1         3
proposal_of_session      O...     ....      O...     O...    O...   O...    O...    O...       1         3
approved_from_session    OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    OFIS       1         3
merge_of_memory          OFIS     OFIS      OFI.     OFI.    OFI.   OFIS    OFIS    5          6         2
source_of_merge          O...     OFIS      7        O...    O...   7       7       O...       1         2
synthesis_of_memory      OFI.     ....      OFI.     OF..    OF..   OF..    OF..    OF..       6         2
entity_of_memory         OF..     named     OF..     OF..    OF..   OF..    OF..    OF..       6         2
entity_of_session        OF..     named     OF..     OF..    OF..   OF..    OF..    OF..       1         3
"""
# Whatever their marks, summaries, insights, subagents and entities aren't in the opening context, and a team gets only
# memories, insights and summaries. A synthesis isn't told once the file of a memory that it covers has changed.
# These merges have a text of their own, so forgetting one brings its sources back into force.

CANT_EXIST = {
    "1": "Only a teammate's note is untrusted, and a team shares no sessions.",
    "2": "Only sessions and digests are verbatim.",
    "3": "A session is always verbatim, so this is the first column.",
    "4": "A teammate's note can't be marked here, and isn't sent if it is marked there.",
    "5": "A merge's source is always superseded, so this is the first column.",
    "6": "memvault only reads a teammate's note: it merges none, and makes nothing from one.",
    "7": "A merge is not the origin of its sources. Only forgetting and superseding it say anything about them.",
    "8": "A session is never a proposal, and doesn't expire.",
}

# The column is the mark on a captured session. The cell says whether what appears after the marking is captured.
# The other marks can't be put on a session (1), or are on every session (3).
WHAT_IS_CAPTURED = """
                         unmarked forgotten excluded private inline pending expired superseded
new_turns                yes      no        no       yes     yes    yes     yes     yes
new_subagent             yes      no        no       yes     yes    yes     yes     yes
history_in_new_fork      yes      no        no       yes     yes    yes     yes     yes
turns_of_new_fork        yes      either    no       yes     yes    yes     yes     yes
history_in_resumed_copy  no       no        no       no      no     no      no      no
turns_of_resumed_copy    yes      yes       no       yes     yes    yes     yes     yes
subagent_of_resumed_copy yes      yes       no       yes     yes    yes     yes     yes
"""


def cells(table):
    """Return a table as {(row, mark): cell}, without the combinations that can't exist."""
    marks, *rows = (line.split() for line in table.strip().splitlines())
    found = {(name, mark): cell for name, *row in rows for mark, cell in zip(marks, row, strict=True)}
    return {key: cell for key, cell in found.items() if cell not in CANT_EXIST}


EXPECTED, CAPTURED = cells(WHAT_MAY_HAPPEN), cells(WHAT_IS_CAPTURED)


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
        if ("memory_in_session", self.mark) not in EXPECTED:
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
        if ("resumed_copy", self.mark) in EXPECTED:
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


# The uses


class Ask:
    """Asks the front ends, each question once. A refusal is an answer too."""

    def __init__(self, machine, server, agent, vault, remotes):
        self.machine, self.server, self.agent, self.vault, self.remotes = machine, server, agent, vault, remotes
        for name in ("cli", "mcp", "http", "python", "hook", "remote"):
            setattr(self, name, cache(getattr(self, name)))

    def cli(self, *arguments):
        with self.machine.active():
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        return result.stdout

    def mcp(self, tool, **arguments):
        return self.agent.start(tool, **arguments).result(120).content[0].text

    def http(self, path, **parameters):
        reply = self.server.send("GET", f"{path}?{urlencode(parameters)}")
        assert reply.status in (200, 404), reply.text
        return reply.text

    def python(self, method, *arguments, **options):
        with self.machine.active(), suppress(memvault.NotFound):
            return repr(getattr(self.vault, method)(*arguments, **options))
        return ""

    def hook(self, event, project, prompt=""):
        return hook(self.machine, event, cwd=f"/srv/{project}", source="startup", prompt=prompt)

    def remote(self, name, read):
        return read(self.remotes[name])

    def count(self, note, *command):
        """Return the note's word if its project, in which it is alone, is counted."""
        return note.word * json.loads(self.cli(*command, "--json"))["projects"].get(note.project, 0)


def tip(remote):
    return git(remote, "grep", "-h", "", "HEAD")


def search(note):
    return {"query": note.family.surname, "mode": "keyword", "limit": 50}


def search_command(note):
    return "search", note.family.surname, "--mode", "keyword", "--limit", "50"


# `needs` is the trait of the notes that the front end can show at all.
FrontEnd = namedtuple("FrontEnd", "use name needs answer")
FRONT_ENDS = [
    FrontEnd(*fields)
    for fields in (
        ("O", "show", None, lambda ask, note: ask.cli("show", note.id)),
        ("O", "resume", "resumed", lambda ask, note: ask.cli("resume", note.id, "--host", "generic")),
        ("O", "MCP read", None, lambda ask, note: ask.mcp("read", ids=note.id)),
        ("O", "HTTP read", None, lambda ask, note: ask.http("/v1/read", id=note.id)),
        ("O", "Python read", None, lambda ask, note: ask.python("read", note.id)),
        ("O", "viewer's note", "listed", lambda ask, note: ask.http(f"/note/{note.id}")),
        ("O", "export", "ours", lambda ask, note: ask.cli("export")),
        ("O", "own remote", "ours", lambda ask, note: ask.remote("own", tip)),
        ("O", "review", "proposal", lambda ask, note: ask.cli("review")),
        ("O", "search history", None, lambda ask, note: ask.cli(*search_command(note), "--include-history")),
        ("O", "HTTP history", None, lambda ask, note: ask.http("/v1/search", **search(note), include_history=True)),
        ("O", "Python history", None, lambda ask, note: ask.python("search", **search(note), include_history=True)),
        ("F", "search", None, lambda ask, note: ask.cli(*search_command(note))),
        ("F", "MCP search", None, lambda ask, note: ask.mcp("search", **search(note))),
        ("F", "HTTP search", None, lambda ask, note: ask.http("/v1/search", **search(note))),
        ("F", "Python search", None, lambda ask, note: ask.python("search", **search(note))),
        ("F", "viewer's search", None, lambda ask, note: ask.http("/search", **search(note))),
        ("F", "list", "listed", lambda ask, note: ask.cli("list", "--limit", "999", "--json")),
        ("F", "recap", "recapped", lambda ask, note: ask.cli("recap", "--since", "2020")),
        ("F", "MCP recap", "recapped", lambda ask, note: ask.mcp("search", project=note.project, since="2020")),
        ("F", "MCP list", "listed", lambda ask, note: ask.mcp("search", project=note.project, limit=50)),
        (
            "F",
            "HTTP timeline",
            "on the timeline",
            lambda ask, note: ask.http("/v1/timeline", project=note.project, limit=50),
        ),
        ("F", "viewer's timeline", "alone", lambda ask, note: ask.http("/", project=note.project)),
        ("F", "viewer's memories", "memory", lambda ask, note: ask.http("/memories", project=note.project)),
        ("F", "markdown export", "memory", lambda ask, note: ask.cli("export", "--format", "markdown")),
        ("F", "stats", "alone", lambda ask, note: ask.count(note, "stats")),
        ("F", "graph", "graphed", lambda ask, note: ask.cli("graph", note.entity)),
        ("F", "MCP graph", "graphed", lambda ask, note: ask.mcp("graph", entity=note.entity)),
        ("F", "HTTP graph", "graphed", lambda ask, note: ask.http("/v1/graph", entity=note.entity)),
        ("F", "viewer's graph", "graphed", lambda ask, note: ask.http("/graph", entity=note.entity)),
        ("I", "context", None, lambda ask, note: ask.cli("context", "--project", note.project)),
        ("I", "MCP context", None, lambda ask, note: ask.mcp("context", project=note.project)),
        ("I", "HTTP context", None, lambda ask, note: ask.http("/v1/context", project=note.project)),
        ("I", "Python context", None, lambda ask, note: ask.python("context", note.project)),
        ("I", "viewer's context", None, lambda ask, note: ask.http("/context", project=note.project)),
        ("I", "handoff show", "handoff", lambda ask, note: ask.cli("handoff", "show", "--project", note.project)),
        ("I", "start hook", None, lambda ask, note: ask.hook("session-start", note.project)),
        ("I", "prompt hook", "prompted", lambda ask, note: ask.hook("prompt", note.project, prompt_for(note))),
        ("S", "team joined before the mark", None, lambda ask, note: ask.remote("before", shared)),
        ("S", "team joined after the mark", None, lambda ask, note: ask.remote("after", all_objects)),
    )
]


def prompt_for(note):
    return f"{note.word} {note.family.surname}"


def build(machine, remotes):
    """Make every subject, share them with one team, mark their origins, and join another team."""
    families = {mark: Family(machine, mark) for mark in MARKS}
    for family in families.values():
        family.write_transcripts()
    machine.run("scan")
    for family in families.values():
        family.resume()
    machine.run("scan")
    subjects = {}
    with listening(machine) as server:
        for name, mark in EXPECTED:
            family = families[mark]
            family.server = server
            note = subjects[name, mark] = ROWS[name](family, family.text(name))
            note.word, note.family = family.word(name), family

    projects = [f"--project={project}" for project in sorted({note.project for note in subjects.values()})]
    join = "--team", *projects, "--author", "Ada", "--yes"
    machine.run("sources", "add", remotes["before"], *join)
    for mark, family in families.items():
        family.output_of_marking = MARKS[mark](machine, family.origins)
    machine.run("sources", "add", remotes["after"], *join)
    machine.run("init", "--remote", remotes["own"])
    machine.run("sync")
    return subjects


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    """Gives the subjects, and the means to ask about them."""
    folder = tmp_path_factory.mktemp("crossed")
    remotes = {name: bare_repository(folder / f"{name}.git") for name in ("own", "before", "after")}
    machine = Machine(folder / "ada")
    machine.run("init")
    machine.run("config", "set", "backend", "off")
    subjects = build(machine, remotes)
    with machine.active():
        vault = memvault.open_vault()
    with vault, listening(machine) as server, serving(machine) as agent:
        yield subjects, Ask(machine, server, agent, vault, remotes)


@pytest.mark.parametrize(("name", "mark"), EXPECTED)
def test_what_may_happen_to_a_note(crossed, name, mark):
    subjects, ask = crossed
    note, allowed = subjects[name, mark], EXPECTED[name, mark]
    if allowed == "named":
        is_named = any(sign in note.family.output_of_marking for sign in (note.entity, note.id))
        allowed = EXPECTED[name, "unmarked"] if is_named and note.word in ask.cli("export") else "...."
    ends = [end for end in FRONT_ENDS if end.needs is None or end.needs in note.traits]
    if (mark == "pending" and name.endswith("_itself")) or "proposal" in note.traits:
        assert not any(note.word in end.answer(ask, note) for end in ends if end.name.endswith(" history"))
        ends = [end for end in ends if not end.name.endswith(" history")]  # a proposal has never held
    through = {end.name for end in ends if note.word in end.answer(ask, note)}
    leaks = [end.name for end in ends if end.use not in allowed and end.name in through]
    refusals = [end.name for end in ends if end.use in allowed and end.name not in through]
    assert not leaks and not refusals, f"leaks through {leaks}; is wrongly refused by {refusals}"


def test_every_row_is_built_and_every_front_end_has_a_note_that_it_shows_and_one_that_it_refuses(crossed):
    subjects, _ = crossed
    assert {name for name, _ in EXPECTED} == set(ROWS) and {mark for _, mark in EXPECTED} == set(MARKS)
    for end in FRONT_ENDS:
        asked = [key for key, note in subjects.items() if end.needs is None or end.needs in note.traits]
        assert {end.use in EXPECTED[key] for key in asked} == {True, False}, end.name


# Capture


def end_session(machine, transcripts):
    hook(machine, "session-end", session_id=transcripts[0].session_id, transcript_path=transcripts[0].path)
    machine.wait_for_worker()


WAYS_IN = {
    "scan": lambda machine, transcripts: machine.run("scan"),
    "scan of files": lambda machine, transcripts: machine.run("scan", *(each.path for each in transcripts)),
    "scan of a folder": lambda machine, transcripts: machine.run("scan", machine.projects, "--project", "other"),
    "watch": lambda machine, transcripts: machine.run("watch", "--once"),
    "hook": end_session,
}


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    """Gives, for each row and mark, the ways in by which the new text reached the vault."""
    machine = Machine(tmp_path_factory.mktemp("captured") / "ada")
    machine.run("init")
    machine.run("config", "set", "backend", "off")
    marks = dict.fromkeys(mark for _, mark in CAPTURED)
    sessions = {mark: machine.transcript().talk(f"Begin {mark}", f"{mark}historyx").save() for mark in marks}
    machine.run("scan")
    copies = {mark: Copy(machine, session.session_id, "claude-code") for mark, session in sessions.items()}
    for mark, session in sessions.items():
        MARKS[mark](machine, [machine.json("show", session.session_id)])

    ways = {key: [] for key in CAPTURED}
    for number, (way, take_in) in enumerate(WAYS_IN.items()):
        forks, transcripts = {}, []
        for mark, session in sessions.items():
            forks[mark] = fork_of(machine, session, records=2).talk(f"{mark}fork{number}x", "Yes").save()
            subagent = session.subagent(f"a{number}").talk(f"{mark}subagent{number}x", "Yes").save()
            transcripts += [session.talk(f"{mark}turn{number}x", "Yes").save(), subagent, forks[mark]]
            copy = copies[mark].talk(f"{mark}resumed{number}x", "Yes")
            below = Transcript(copy.path.parent, copy.answer["cwd"], copy.session_id).subagent(f"b{number}")
            transcripts += [copy, below.talk(f"{mark}below{number}x", "Yes").save()]
        take_in(machine, transcripts)
        files = [data.decode() for data in machine.files().values()]
        for mark, fork in forks.items():
            words = {
                "new_turns": [f"{mark}turn{number}x"],
                "new_subagent": [f"{mark}subagent{number}x"],
                "history_in_new_fork": [f"{mark}historyx", fork.session_id],
                "turns_of_new_fork": [f"{mark}fork{number}x"],
                "history_in_resumed_copy": [f"{mark}historyx", copies[mark].session_id],
                "turns_of_resumed_copy": [f"{mark}resumed{number}x"],
                "subagent_of_resumed_copy": [f"{mark}below{number}x"],
            }
            for name, wanted in words.items():
                if any(all(word in file for word in wanted) for file in files):
                    ways[name, mark].append(way)
    return ways


@pytest.mark.parametrize(("name", "mark"), [key for key, cell in CAPTURED.items() if cell != "either"])
def test_what_is_captured(captured, name, mark):
    assert captured[name, mark] == {"yes": list(WAYS_IN), "no": []}[CAPTURED[name, mark]]


# Lessons

# The column is the mark on the sessions that teach. The cell says whether the lesson gets through.
WHAT_IS_TAUGHT = """
                         unmarked forgotten excluded private inline superseded
lessons                  yes      no        yes      yes     yes    no
viewer                   yes      no        yes      yes     yes    no
brief                    yes      no        yes      yes     yes    no
subagent                 yes      no        yes      yes     yes    no
related_work             yes      no        yes      yes     yes    no
known_fix                yes      no        yes      yes     yes    no
rules_block              yes      no        no       no      no     no
team_after_keeping       yes      no        no       no      no     no
"""
TAUGHT = cells(WHAT_IS_TAUGHT)


@pytest.mark.parametrize("mark", dict.fromkeys(mark for _, mark in TAUGHT))
def test_what_marked_sessions_teach(machine, tmp_path, mark):
    error = "error: unknown flag: --old"
    steps = ["> Sort the walruses by tusk length", ("herd --old", error), "herd --narwhal", "edit narwhal.py"]
    machine.run("config", "set", "backend", "off")
    sessions = write_sessions(machine, steps, steps)
    team = bare_repository(tmp_path / "team.git")
    machine.run("sources", "add", team, "--team", "--project", "shop", "--author", "Ada", "--yes")

    def viewer():
        with listening(machine) as server:
            return server.send("GET", "/lessons?project=shop").text

    def team_after_keeping():
        for lesson in lessons(machine):
            machine.run("lessons", "keep", lesson["id"])
        machine.run("sync")
        return all_objects(team)

    ends = {
        "lessons": lambda: machine.run("lessons", "--project", "shop").stdout,
        "viewer": viewer,
        "brief": lambda: told(machine, "session-start").partition("Pitfalls:")[2],
        "subagent": lambda: told(machine, "subagent-start"),
        "related_work": lambda: told(machine, "prompt", prompt=steps[0][2:]),
        "known_fix": lambda: hint(machine, "herd --old", error),
        "rules_block": lambda: machine.run("lessons", "--rules", "--project", "shop").stdout,
        "team_after_keeping": team_after_keeping,
    }
    assert all("narwhal" in ends[name]() for name in ("brief", "related_work", "known_fix"))  # and are now stored
    MARKS[mark](machine, [machine.json("show", session.session_id) for session in sessions])
    through = {name: "yes" if "narwhal" in answer() else "no" for name, answer in ends.items()}
    assert through == {name: cell for (name, column), cell in TAUGHT.items() if column == mark}


# Several vaults

# The row is where a note is. The cell has the uses that a session of the column's vault is allowed.
WHAT_A_VAULT_SEES = """
                         default work
default_memory           OFI     ...
default_session          OFI     ...
default_global_pin       OFI     ..I
work_memory              ...     OFI
work_session             ...     OFI
work_global_pin          ...     OFI
"""
SEEN = cells(WHAT_A_VAULT_SEES)


@pytest.fixture(scope="module")
def two_vaults(tmp_path_factory):
    """Gives the subjects, and for each vault a folder of it and the means to ask from there."""
    machine = Machine(tmp_path_factory.mktemp("vaults") / "ada")
    machine.run("init")
    machine.run("config", "set", "backend", "off")
    machine.run("vaults", "add", "work", "--match", "work-*", "--folder", "~/work-desk")
    subjects = {}
    for name in dict.fromkeys(name for name, _ in SEEN):
        vault, _, kind = name.partition("_")
        family = Family(machine, name.replace("_", ""))
        text, project = family.text(name), f"{vault}-{kind}"
        if kind == "session":
            session = machine.transcript(cwd=f"/srv/{project}").talk(text, "Noted").save()
            machine.run("scan")
            note = subject(machine.json("show", session.session_id, "--vault", vault), "alone", "recapped")
        else:
            entity = f"Tool-{vault}-{kind}"
            scope = ["--project", project] if kind == "memory" else ["--global", "--pin"]
            saved = machine.json(
                "remember", text, *scope, "--vault", vault, "--relation", f"{entity} uses {family.word(name)}"
            )
            note = Subject(saved["id"], project, {"ours", "listed"}, entity=entity)
            note.traits |= {"memory", "graphed", "on the timeline", "prompted"} if kind == "memory" else set()
        note.word, note.family = family.word(name), family
        subjects[name] = note
    with ExitStack() as stack:
        asks = {}
        for vault in ("default", "work"):
            (folder := machine.home / f"{vault}-desk").mkdir()
            there = copy(machine)
            there.env = machine.env | {"CLAUDE_PROJECT_DIR": str(folder)}
            with there.active():
                opened = stack.enter_context(memvault.open_vault())
            asks[vault] = Ask(
                there, stack.enter_context(listening(there)), stack.enter_context(serving(there)), opened, {}
            )
        yield subjects, asks


@pytest.mark.parametrize(("name", "vault"), SEEN)
def test_what_a_session_sees_of_each_vault(two_vaults, name, vault):
    subjects, asks = two_vaults
    note, allowed, ask = subjects[name], SEEN[name, vault], asks[vault]
    ends = [
        end for end in FRONT_ENDS if end.use != "S" and "remote" not in end.name and end.needs in (None, *note.traits)
    ]
    if "pin" in name:
        ends = [end for end in ends if end.name != "MCP list" and (end.name != "MCP read" or allowed != "..I")]
    through = set()
    for end in ends:
        variables = {"CLAUDE_CODE_SESSION_ID": "session"}
        if "hook" in end.name and (vault == "work" or name.startswith("default")):  # a work project is a route
            variables["MEMVAULT_PROJECT"] = note.project
        with mock.patch.dict(ask.machine.env, variables):
            through |= {end.name} if note.word in end.answer(ask, note) else set()
    assert through == {end.name for end in ends if end.use in allowed}


@pytest.mark.parametrize("way", WAYS_IN)
@pytest.mark.parametrize("has_vault", [True, False])
def test_no_way_in_takes_a_routed_session_to_the_default_vault(machine, way, has_vault):
    machine.run("config", "set", "backend", "off")
    machine.run("vaults", "add", "work", "--folder", "/srv/job")
    if not has_vault:
        machine.run("vaults", "remove", "work")
    session = machine.transcript(cwd="/srv/job/shop").talk("routedturn", "Yes").save()
    subagent = session.subagent().talk("routedsubagent", "Yes").save()
    WAYS_IN[way](machine, [session, subagent, machine.transcript().talk("unrouted", "Yes").save()])
    assert "unrouted" in machine.text() and "routedturn" not in machine.text() and "routedsub" not in machine.text()
    assert [word in vault_of(machine).text() for word in ("routedturn", "routedsubagent")] == [has_vault] * 2
