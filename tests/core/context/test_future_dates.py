"""A note that a wrong clock dated in the future hides no later one."""

import os
import re
import time
from datetime import timedelta

import pytest

from memvault import dates
from memvault.core.context.last_work import LastWork


def told(machine):
    return machine.run("context", "--project", "shop").stdout


def save_ahead(machine, ahead, *command):
    note_id = machine.json(*command, "--project", "shop")["id"]
    file = machine.vault / machine.json("show", note_id)["path"]
    file.write_text(re.sub("(?m)^(created|updated): .*", rf"\1: {dates.stamp(dates.now() + ahead)}", file.read_text()))


def test_sessions_from_the_future_hide_no_later_work(machine):
    for _ in range(22):
        machine.transcript(start="2099-01-01T09:00:00").talk("Wrong clock", "Yes.").save()
    machine.run("scan")
    assert "dated in the future" in told(machine)
    machine.capture("Right clock", "Yes.")
    assert "Goal: Right clock" in told(machine)
    assert machine.notes("--kind", "session")[0]["title"] == "Right clock"
    machine.run("handoff", "save", "Next is the till", "--project", "shop")
    assert "Next is the till" in told(machine)


@pytest.mark.parametrize("ahead", [timedelta(hours=2), timedelta(days=365)])
def test_a_handoff_from_the_future_hides_no_later_work(machine, ahead):
    save_ahead(machine, ahead, "handoff", "save", "Wrong clock")
    machine.work("A later session", "Yes.")
    assert "A later session" in told(machine)
    machine.run("handoff", "save", "Next is the till", "--project", "shop")
    assert "Next is the till" in machine.run("handoff", "show", "--project", "shop").stdout


def test_a_handoff_from_the_future_still_follows_what_was_here_before_it(machine):
    yesterday = time.time() - 86_400
    os.utime(machine.file_of(machine.capture("An earlier session", "Yes.")), (yesterday, yesterday))
    save_ahead(machine, timedelta(days=365), "handoff", "save", "Wrong clock")
    assert "Wrong clock" in told(machine)


def test_a_memory_from_the_future_is_not_the_newest(machine):
    save_ahead(machine, timedelta(days=365), "remember", "Deploys need approval")
    machine.run("remember", "Prices are integer cents", "--project", "shop")
    assert told(machine).index("Prices") < told(machine).index("Deploys")
    assert machine.notes("--kind", "memory")[0]["title"].startswith("Prices")


def test_having_been_told_of_the_future_hides_no_news():
    work = LastWork("b", "handoff", dates.now(), "", "", "")
    assert work.is_news([f"stop a {time.time() + 86_400:.0f}"])
