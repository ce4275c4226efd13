"""Every mark, crossed with every kind of origin and every use, through the public front ends.

One vault holds a family of notes for each mark. Each note in question has a word of its own, and a front end lets the
note through if that word is in its answer. The first column of each table is the control.

A new kind of note or origin adds a row to `WHAT_MAY_HAPPEN`, and a function of that name to `crossed_notes`.
A new front end adds a row to `FRONT_ENDS` or `WAYS_IN` in `crossed_uses`.
"""

from contextlib import ExitStack
from copy import copy
from unittest import mock
from urllib.parse import urlencode

import pytest
from crossed_notes import MARKS, ROWS, Family, Subject, subject
from crossed_uses import FRONT_ENDS, WAYS_IN, Ask
from crossed_verdicts import CASES
from policy_steps import fork_of

import memvault
from support.agent import serving
from support.lessons import hint, lessons, told, write_sessions
from support.machine import Machine, all_objects, bare_repository
from support.resuming import Copy
from support.server import listening
from support.teams import join, sync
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
    "9": "The verdict has removed the note from this machine, so only the other can still mark it.",
    "10": "That machine still has both files, and `forget` refuses an id that several files have.",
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


def build(machine, remotes):
    """Make every subject, share them with one team, mark their origins, and join another team."""
    families = {mark: Family(machine, mark, [name for name, column in EXPECTED if column == mark]) for mark in MARKS}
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
    joining = "--team", *projects, "--author", "Ada", "--yes"
    machine.run("sources", "add", remotes["before"], *joining)
    for mark, family in families.items():
        family.output_of_marking = MARKS[mark](machine, family.origins)
    machine.run("sources", "add", remotes["after"], *joining)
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


# Undoing a verdict

# The column is what happens to the origin between the verdict and its undoing: `there` is on another machine, which
# hasn't heard of the verdict yet. The cell has the uses that the note is then allowed: Open, Find, Share.
WHAT_UNDO_BRINGS_BACK = """
                         unmarked forgotten purged private moved forgotten_there private_there
dropped_proposal         OFS      ...       ...    OF.     ...   ...             OF.
dropped_memory           OFS      9         ...    9       ...   ...             ...
dropped_conflict_copy    OF.      ...       ...    OF.     ...   ...             OF.
dropped_copy_of_own_note OF.      ...       ...    OF.     ...   ...             OF.
dropped_copy_of_file     OF.      ...       ...    OF.     ...   10              OF.
merged_duplicate         OFS      ...       ...    OF.     ...   ...             OF.
beaten_rival             OFS      ...       ...    OF.     ...   ...             OF.
"""
# The proposal is approved once it is back. A team never gets a copy.
UNDONE = cells(WHAT_UNDO_BRINGS_BACK)


@pytest.mark.parametrize("column", dict.fromkeys(column for _, column in UNDONE))
def test_what_undo_brings_back(pair, team, column):
    laptop, desktop = pair
    laptop.run("config", "set", "backend", "off")
    words = {name: f"{name.replace('_', '')}x" for name, each in UNDONE if each == column}
    cases = {name: CASES[name](laptop, desktop, word) for name, word in words.items()}
    sync(laptop, desktop)
    tokens = [case.settle(laptop) for case in cases.values()]

    mark, _, there = column.partition("_")
    if mark == "purged":
        laptop.run("purge", "--yes", input="\n".join(words.values()))
    elif mark == "moved":
        laptop.run("vaults", "add", "work")
        laptop.run("vaults", "move", "shop", "work", "--keep-history")
    else:
        MARKS[mark](desktop if there else laptop, [case.origin for case in cases.values()])
    sync(desktop, laptop)

    form = {"Content_Type": "application/x-www-form-urlencoded"}
    with listening(laptop) as server:
        for token in tokens:
            before = laptop.files()
            reply = server.send("POST", "/review/undo", urlencode({"token": token}), Origin=server.url, **form)
            assert reply.status == 303 or ("Nothing was changed" in reply.text and laptop.files() == before)
    laptop.run("review", "approve", "--all", "--kind", "proposal")
    sync(laptop, desktop)
    join(laptop, team, "Ada")

    def uses(machine, path, word):
        is_open = word.encode() in machine.files().get(path, b"")
        is_found = path in (hit["path"] for hit in machine.hits(word))
        return ".O"[is_open] + ".F"[is_found] + ".S"[word in all_objects(team)]

    for machine in pair:
        found = {name: uses(machine, cases[name].path, word) for name, word in words.items()}
        assert found == {name: UNDONE[name, column] for name in words}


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
