"""Every command and page counts the same sessions, on the same days."""

import re
from collections import Counter

import pytest

from memvault.core.notes.filters import Filters
from memvault.core.views.note_cache import overview
from memvault.core.views.timeline import timeline
from support.server import listening

DAYS = {"2026-03-01": 1, "2026-03-02": 1, "2026-03-04": 1, "2026-03-05": 2, "2026-03-07": 1}


@pytest.fixture
def worked(machine):
    """Three sessions: one that lasts, with subagents; its fork; and a subagent whose session is missing."""
    session = machine.transcript(start="2026-03-01T09:00").talk("Build the cart", "The cart is half built.")
    session.subagent("first").talk("Read the docs", "I read all the docs.").save()
    session.time = session.time.replace(day=2)
    session.subagent("late").user("Test it").edit("tests/cart.py").assistant("The cart has tests now.").save()
    session.time = session.time.replace(day=5)
    session.talk("Remember that carts hold cents", "The cart is fully built.").save()
    fork = machine.transcript(start="2026-03-07T09:00")
    fork.records, fork.last = [each | {"sessionId": fork.session_id} for each in session.records], session.last
    fork.talk("Try a basket", "The basket works as well.").save()
    stray = machine.transcript(start="2026-03-04T23:59:58").subagent("stray")
    stray.talk("Count the stock", "The stock is all counted.").save()
    assert "3 new sessions and 2 subagents" in machine.run("scan").stdout
    return machine


def test_totals_agree_and_a_proposal_is_no_memory(worked):
    assert len(worked.notes("--state", "pending")) == 1
    assert worked.json("stats")["notes"] == worked.json("status")["notes"] == {"session": 3, "subagent": 2}
    (project,) = worked.json("projects")["projects"]
    assert (project["sessions"], project["memories"], project["notes"]) == (3, 0, 3)
    assert worked.json("stats")["projects"] == {"shop": 3}
    with listening(worked) as server:
        assert server.get("timeline")["total"] == 3
        assert re.search(r'tally">3 sessions\s*<', server.page("/"))
        assert "3 sessions in 2026" in server.page("/activity?year=2026")


def test_days_agree(worked):
    recap = worked.json("recap", "--since", "2026-01-01")["days"]
    assert {day["date"]: len(day["projects"][0]["sessions"]) for day in recap} == DAYS
    with listening(worked) as server:
        assert Counter(day for note in server.get("timeline")["notes"] for day in note["days"]) == DAYS
        assert Counter(re.findall(r'<time datetime="(.{10})', server.page("/"))) == DAYS
        charted = re.findall(r"<title>(\d+) Mar 2026: ([1-9]) session", server.page("/activity?year=2026"))
        assert {f"2026-03-{day:0>2}": int(amount) for day, amount in charted} == DAYS
        for day in (f"2026-03-0{number}" for number in range(1, 9)):
            found = server.get("timeline", since=day, until=day)["notes"]
            listed = worked.notes("--since", day, "--until", day)
            parts = [note for note in listed if note["session_id"].endswith(("agent-first", "agent-late"))]
            assert len(found) == len(listed) - len(parts) == DAYS.get(day, 0), day
        assert "half built" in server.page("/?until=2026-03-01") and "fully" not in server.page("/?until=2026-03-01")


def test_a_turn_from_before_its_notes_start_has_its_day(machine):
    session = machine.transcript(start="2026-03-02T09:00").talk("Build the cart", "The cart is half built.")
    session.time = session.time.replace(day=1)
    session.talk("Set the clock right", "The clock is right now.").save()
    machine.run("scan")
    assert len(machine.notes("--until", "2026-03-01")) == 1
    assert [day["date"] for day in machine.json("recap", "--until", "2026-03-01")["days"]] == ["2026-03-01"]


def test_a_server_that_follows_changes_lists_what_a_new_one_would(worked):
    def seen(workspace):
        return timeline(workspace, Filters(), 100, daily=True), overview(workspace).notes, overview(workspace).to_review

    def files_with(text):
        return sorted((file for file in worked.vault.glob("sessions/**/*.md") if text in file.read_text()), key=str)

    def change_a_time():
        (file,) = files_with("The stock is all counted")
        file.write_text(file.read_text().replace("2026-03-05 00:", "2026-03-06 00:"))

    (origin,) = set(files_with("The cart is fully built")) - set(files_with("Try a basket"))
    text, later = origin.read_text(), worked.transcript(start="2026-03-09T09:00").talk("Add a coupon", "It is added.")
    changes = [
        lambda: later.save() and worked.run("scan"),
        lambda: later.subagent("more").talk("Read on", "I read on.").save() and worked.run("scan"),
        origin.unlink,  # the fork's copied turns become its own
        lambda: origin.write_text(text),
        change_a_time,
        lambda: worked.write("memories/a (conflict 0123abcd).md", "A copy."),
        lambda: worked.run("projects", "rename", "shop", "store"),
        lambda: worked.run("index", "--rebuild", "--no-vectors") and origin.unlink(),
    ]
    with worked.workspace() as server:
        before = seen(server)
        for number, change in enumerate(changes):
            change()
            with worked.workspace() as new:
                assert before != seen(server) == seen(new), number
            before = seen(server)
