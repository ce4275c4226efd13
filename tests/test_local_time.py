"""Days and times are the user's own wherever people see or type them, and UTC wherever they are stored."""

import json
import re
import time
from datetime import UTC, datetime

import pytest

from memvault import dates
from memvault.core.context import precompute, precomputed
from support.agent import serving
from support.machine import wait_until
from support.server import listening

EAST, WEST = "Asia/Tokyo", "America/Los_Angeles"
ZONES = [
    (EAST, "2026-03-01T20:00:00", "2026-03-02", "05:00 JST"),
    (WEST, "2026-03-01T03:00:00", "2026-02-28", "19:00 PST"),
]


@pytest.mark.parametrize(("zone", "start", "day", "clock"), ZONES)
def test_the_command_line_uses_the_users_day(machine, zone, start, day, clock):
    machine.env["TZ"] = zone
    session = machine.capture("Tune the cache", start=start)
    for typed, number in ((day, 1), ("2026-03-01", 0)):
        span = ("--since", typed, "--until", typed)
        assert len(machine.hits("cache", *span)) == len(machine.notes(*span)) == number
    for command in (["list"], ["search", "cache"], ["projects"], ["prune", "--kind", "session", "--older-than", "1d"]):
        assert day in machine.run(*command).stdout
    for command in (["show", session.session_id], ["context", "--project", "shop"]):
        assert f"{day} {clock}" in machine.run(*command).stdout
    assert re.search(rf"last success \S+ \S+ {clock[-3]}[SD]T", machine.run("status").stdout)

    shown = machine.json("show", session.session_id)
    assert shown["date"] == machine.hits("cache")[0]["date"] == "2026-03-01"
    assert machine.json("projects")["projects"][0]["last_active"] == "2026-03-01"
    assert "/2026-03-01/" in shown["path"] and day not in json.dumps(shown) + machine.text()


@pytest.mark.parametrize(("zone", "start", "day", "clock"), ZONES)
def test_mcp_uses_the_users_day(machine, zone, start, day, clock):
    machine.env["TZ"] = zone
    session = machine.capture("Tune the cache", start=start)
    with serving(machine) as agent:
        assert day in agent.call("search", query="cache", since=day, until=day)
        assert day in agent.call("search", since=day, until=day)
        assert f"{day} {clock}" in agent.call("read", ids=session.session_id)


def test_the_timeline_groups_and_filters_by_the_users_day(machine):
    machine.env["TZ"] = WEST
    machine.capture("Afternoon", start="2026-03-13T22:00:00")
    machine.capture("Evening", start="2026-03-14T03:00:00")
    machine.write("diary.md", "---\ncreated: 2026-03-14\n---\nNext day\n")
    with listening(machine) as server:
        assert re.findall(r'class="day">(.*?)<', server.page("/")) == ["Saturday, 14 Mar 2026", "Friday, 13 Mar 2026"]
        friday = server.page("/?since=2026-03-13&until=2026-03-13")
        assert "Afternoon" in friday and "Evening" in friday and "Next day" not in friday
        assert "since=2026-03-13&amp;until=2026-03-13" in server.page("/activity?year=2026")


@pytest.mark.parametrize("zone", [EAST, WEST, "Pacific/Kiritimati"])
@pytest.mark.parametrize("written", ["2026-03-14", "2026-03-14T23:30", "2026-03-14 00:30"])
def test_a_date_written_without_a_zone_is_that_day_everywhere(machine, zone, written):
    machine.write("diary.md", f"---\ncreated: {written}\n---\nTune the cache\n")
    machine.run("index", "--no-vectors")
    machine.env["TZ"] = zone
    for day in ("2026-03-13", "2026-03-14", "2026-03-15"):
        span = ("--since", day, "--until", day)
        assert len(machine.hits("cache", *span)) == len(machine.notes(*span)) == (day == "2026-03-14")
    assert "2026-03-14" in machine.run("list").stdout and "2026-03-14" in machine.run("search", "cache").stdout
    assert machine.notes()[0]["date"] == "2026-03-14"


@pytest.mark.parametrize(
    ("zone", "typed", "first", "last"),
    [
        (WEST, "2026-03-08", "2026-03-08T08:00:00Z", "2026-03-09T06:59:59Z"),  # 23 hours
        (WEST, "2025-11-02", "2025-11-02T07:00:00Z", "2025-11-03T07:59:59Z"),  # 25 hours
        ("America/Havana", "2026-03-08", "2026-03-08T05:00:00Z", "2026-03-09T03:59:59Z"),  # it has no midnight
        (WEST, "march", "2026-03-01T08:00:00Z", "2026-04-01T06:59:59Z"),
        (WEST, "today", "2026-03-09T07:00:00Z", "2026-03-10T06:59:59Z"),
        (WEST, "yesterday", "2026-03-08T08:00:00Z", "2026-03-09T06:59:59Z"),
        (WEST, "saturday", "2026-03-07T08:00:00Z", "2026-03-08T07:59:59Z"),
        (EAST, "today", "2026-03-09T15:00:00Z", "2026-03-10T14:59:59Z"),
        (EAST, "2026-03-01 09:30", "2026-03-01T00:30:00Z", "2026-03-01T00:30:00Z"),
        (EAST, "2026-03-01T09:30Z", "2026-03-01T09:30:00Z", "2026-03-01T09:30:00Z"),
        (EAST, "2026-03-01T09:30:00-02:00", "2026-03-01T11:30:00Z", "2026-03-01T11:30:00Z"),
        (EAST, "1 March 2026 9:30 pm UTC", "2026-03-01T21:30:00Z", "2026-03-01T21:30:00Z"),
    ],
)
def test_typed_dates_follow_the_clock_change(new_machine, monkeypatch, zone, typed, first, last):
    monkeypatch.setattr(dates, "now", lambda: datetime(2026, 3, 10, 2, tzinfo=UTC))
    with new_machine("laptop").active(TZ=zone):
        assert list(map(dates.stamp, dates.parse_span(typed))) == [first, last]


def test_a_context_that_was_prepared_in_another_zone_is_not_used(machine):
    machine.capture("Tune the cache", "Done")

    def ready(zone):
        with machine.active(TZ=zone):
            return precomputed.ready(str(machine.state), "shop", "new-session", "startup", "")

    def prepared():
        with machine.workspace() as workspace:
            precompute.prepare(workspace, ["shop"], [], time.time())
        return ready("UTC")

    assert "09:00 UTC" in wait_until(prepared, 20)
    assert ready(EAST) is None
