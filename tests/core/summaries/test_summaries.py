"""Summaries through the real Anthropic SDK, against a scripted model on loopback."""

import json
import threading

import pytest

from memvault import dates
from memvault.core.setup import scheduled_jobs
from support import scripted_model
from support.made_up import github_token
from support.scripted_model import SUMMARY


@pytest.fixture
def api(machine):
    with scripted_model.serving() as server:
        machine.env |= {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}", "ANTHROPIC_API_KEY": "made-up"}
        machine.run("config", "set", "summarizer", "anthropic")
        yield server


@pytest.fixture
def session(machine):
    transcript = machine.transcript(start="2026-03-01T09:00:00").talk(
        "Finance wants every price in whole cents", "Converted."
    )
    transcript.tool("Edit", file_path="/home/dev/shop/cart.py", old_string="a", new_string="b").save()
    machine.run("scan")
    return transcript


def unsummarized(machine):
    return [note["session_id"] for note in machine.notes("--state", "unsummarized")]


def test_nothing_is_sent_unless_the_user_turns_it_on(machine, api, session):
    machine.run("config", "set", "summarizer")
    machine.run("config", "set", "auto_summarize", "true")
    for command in ("summarize", "synthesize"):
        assert "config set summarizer" in machine.run(command, code=1).stderr
    with machine.workspace() as workspace:
        scheduled_jobs.run(workspace, {session.session_id}, lambda: False)
    assert api.requests == []


def test_a_summary_a_handoff_and_only_well_founded_proposals(machine, api, session):
    token = github_token()
    machine.edit(machine.file_of(session), "Converted.", f"Converted. {token}")
    assert unsummarized(machine) == [session.session_id]
    (result,) = machine.json("summarize")["sessions"]
    assert "whole cents" in json.dumps(api.requests) and token not in json.dumps(api.requests)
    assert result["failure"] is None and unsummarized(machine) == []

    (hit,) = machine.hits("rounding drift", "--kind", "summary")
    assert (hit["title"], hit["session_id"]) == (SUMMARY["title"], session.session_id)
    shown = machine.run("show", hit["id"]).stdout
    assert all(words in shown for words in (f"From session {result['session']}", "cart.py", "- Keep integers"))
    assert SUMMARY["handoff"] in machine.run("context", "--project", "shop").stdout
    assert [item["description"] for item in machine.json("review")["items"]] == [
        "decision: Prices are stored in whole cents"
    ]

    machine.run("forget", session.session_id, "--yes")
    assert machine.notes() == machine.json("review")["items"] == []


@pytest.mark.parametrize(
    "behaviour, named", [("error", "API failed"), ("nonsense", "wasn't the JSON"), ("silence", "API failed")]
)
def test_a_failing_model_is_tried_twice_recorded_and_replaced_by_the_digest(machine, api, session, behaviour, named):
    machine.run("config", "set", "summarizer_timeout", "1")
    api.behaviour, api.released = behaviour, threading.Event()
    assert named in machine.run("summarize", session.session_id).stderr
    api.released.set()
    assert len(api.requests) == 2 and named in machine.run("status").stdout
    (summary,) = machine.notes("--kind", "summary")
    assert "Goal: Finance wants" in machine.json("show", summary["id"])["text"] and unsummarized(machine)

    api.behaviour = "answer"
    machine.run("summarize")
    assert [(note["id"], note["title"]) for note in machine.notes("--kind", "summary")] == [
        (summary["id"], SUMMARY["title"])
    ]


def test_the_daily_cap_holds(machine, api, session):
    machine.run("config", "set", "summarizer_daily_cap", "1")
    machine.capture("Another session")
    assert "used up" in machine.run("summarize").stderr and len(api.requests) == 1


@pytest.mark.parametrize("behaviour, requests", [("answer", 1), ("error", 6)])
def test_the_worker_summarizes_an_ended_session_once_and_gives_up_in_the_end(
    machine, api, session, behaviour, requests
):
    api.behaviour = behaviour
    machine.run("config", "set", "auto_summarize", "true")
    fresh = machine.capture("Just now", "Done", start=dates.now().replace(tzinfo=None).isoformat())
    with machine.workspace() as workspace:
        scheduled_jobs.run(workspace, set(), lambda: False)
        assert api.requests == []
        for _ in range(5):
            scheduled_jobs.run(workspace, {fresh.session_id}, lambda: False)
    assert len(api.requests) == requests


def test_a_synthesis_stands_in_for_its_memories_until_one_changes(machine, api):
    notes = [
        machine.json("remember", text, "--project", "shop") for text in ("Tabs are banned", "Releases are on Mondays")
    ]
    synthesis = machine.json("synthesize", "--project", "shop")
    machine.json("remember", "Saved later", "--project", "shop")
    context = machine.run("context", "--project", "shop").stdout
    assert SUMMARY["text"] in context and "Saved later" in context and "Mondays" not in context

    assert machine.json("synthesize", "--project", "shop")["id"] == synthesis["id"]
    assert "covers" in machine.run("diff", synthesis["id"]).stdout
    machine.run("revert", synthesis["id"])
    machine.run("edit", notes[1]["id"], "Releases are on Tuesdays")
    context = machine.run("context", "--project", "shop").stdout
    assert SUMMARY["text"] not in context and "Tuesdays" in context


def test_waiting_for_the_daily_cap_uses_up_no_try(machine, api):
    machine.run("config", "set", "auto_summarize", "true")
    machine.run("config", "set", "summarizer_daily_cap", "1")
    machine.run("summarize", machine.capture("An old one").session_id)
    fresh = machine.capture("Just now", "Done", start=dates.now().replace(tzinfo=None).isoformat())
    for cap, rounds in ((1, 4), (9, 1)):
        machine.run("config", "set", "summarizer_daily_cap", str(cap))
        with machine.workspace() as workspace:
            for _ in range(rounds):
                scheduled_jobs.run(workspace, {fresh.session_id}, lambda: False)
    assert len(api.requests) == 2 and unsummarized(machine) == []


def test_a_synthesis_goes_with_a_memory_that_another_machine_forgot(pair, machine, api):
    laptop, desktop = pair
    laptop.env |= {name: value for name, value in machine.env.items() if name.startswith("ANTHROPIC")}
    laptop.run("config", "set", "summarizer", "anthropic")
    notes = [laptop.json("remember", text, "--global") for text in ("Tabs are banned", "Releases are on Mondays")]
    for each in pair:
        each.run("sync")
    laptop.run("synthesize", "--global")
    desktop.run("forget", notes[0]["id"], "--yes")
    for each in (desktop, laptop, desktop):
        each.run("sync")
    for each in pair:
        assert [note["id"] for note in each.notes()] == [notes[1]["id"]] and SUMMARY["text"] not in each.text()


def test_prune_spares_what_a_pinned_synthesis_covers(machine, api):
    notes = [machine.json("remember", text, "--global") for text in ("Tabs are banned", "Releases are on Mondays")]
    machine.run("pin", machine.json("synthesize", "--global")["id"])
    machine.run("edit", notes[0]["id"], "--expires", "2020-01-01")
    machine.run("prune", "--yes")
    assert SUMMARY["text"] in machine.text()


def run_jobs(machine, rounds=1):
    with machine.workspace() as workspace:
        return [scheduled_jobs.run(workspace, set(), lambda: False) for _ in range(rounds)]


def test_the_worker_keeps_a_synthesis_current_once_that_is_turned_on(machine, api):
    texts = ("Tabs are banned", "Releases are on Mondays", "Ada owns billing", "Logs last a week", "Prices are cents")
    notes = [machine.json("remember", text, "--project", "shop") for text in texts]
    machine.run("remember", "One is too few to condense", "--global")
    assert run_jobs(machine) == [False] and api.requests == []
    machine.run("config", "set", "auto_synthesize", "true")
    assert run_jobs(machine, 2) == [True, False] and len(api.requests) == 1
    (first,) = machine.notes("--kind", "synthesis")

    for change in (["edit", notes[1]["id"], "Releases are on Tuesdays"], ["remember", "Later", "--project", "shop"]):
        machine.run(*change)
        assert run_jobs(machine, 2) == [True, False]
        context = machine.run("context", "--project", "shop").stdout
        assert SUMMARY["text"] in context and "Tuesdays" not in context and "Later" not in context
    assert [note["id"] for note in machine.notes("--kind", "synthesis")] == [first["id"]]

    machine.run("forget", notes[0]["id"], "--yes")
    assert run_jobs(machine) == [True] and "Tabs" not in json.dumps(api.requests[-1])
    assert len(machine.notes("--kind", "synthesis")) == 1


def test_the_worker_gives_up_on_a_synthesis_until_its_memories_change(machine, api):
    for text in ("Tabs are banned", "Releases are on Mondays"):
        machine.run("remember", text, "--global")
    machine.run("synthesize", "--global")
    machine.run("config", "set", "auto_synthesize", "true")
    machine.run("remember", "Ada owns billing", "--global")
    usual, api.behaviour = api.behaviour, "nonsense"
    assert not any(run_jobs(machine, 5)) and len(api.requests) == 1 + 3 * 2
    assert "wasn't the JSON" in machine.run("status").stdout
    api.behaviour = usual
    machine.run("remember", "Logs last a week", "--global")
    assert run_jobs(machine) == [True]
