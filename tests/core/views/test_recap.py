"""What was done, by day and project."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from support.agent import serving
from support.server import listening

PULL = "https://github.com/acme/shop/pull/12"
MARCH = "--since", "2026-02-27", "--until", "2026-03-09"


def commit(transcript, line):
    return transcript.tool("Bash", f"[main {line.replace(' ', '] ', 1)}", command="git commit -F message")


def todos(transcript, status):
    return transcript.tool("TodoWrite", "ok", todos=[{"content": "Remove Redis", "status": status}])


@pytest.fixture
def two_days(machine):
    transcript = machine.transcript(start="2026-03-01T09:00:00").user("Move sessions to Postgres")
    todos(commit(transcript, "aaaaaaa Add the table"), "pending").assistant("The table exists and is filled.")
    transcript.time += timedelta(days=2)
    todos(commit(transcript.user("Go on"), "bbbbbbb Drop Redis"), "completed")
    transcript.tool("Bash", "https://github.com/acme/shop/pull/3", command="gh pr view 3")
    transcript.tool("Bash", PULL, command="gh pr create --fill")
    transcript.assistant("Redis is gone from the stack.\n\n## Next steps\n- Tell the operators").save()
    commit(transcript.subagent().user("Update the manual"), "ccccccc Update the manual").save()
    machine.run("scan")
    return transcript


def work(machine, *options, **variables):
    days = machine.json("recap", *options, **variables)["days"]
    return [(day["date"], session) for day in days for project in day["projects"] for session in project["sessions"]]


def test_each_day_has_its_own_work(machine, two_days):
    found = [
        (day, *(session[key] for key in ("outcome", "commits", "pull_requests", "open")))
        for day, session in work(machine, *MARCH)
    ]
    commits = ["bbbbbbb Drop Redis", "ccccccc Update the manual"]
    assert found == [
        ("2026-03-03", "Redis is gone from the stack.", commits, [PULL], ["Tell the operators"]),
        ("2026-03-01", "The table exists and is filled.", ["aaaaaaa Add the table"], [], ["Remove Redis"]),
    ]
    assert machine.run("recap", "--until", "2026-03-02").stdout == (
        "## Sunday 2026-03-01\n\n### shop\n\n- **Move sessions to Postgres**: The table exists and is filled.\n"
        "  - Commit: aaaaaaa Add the table\n  - Open: Remove Redis\n"
    )
    assert "No sessions" in machine.run("recap", "--since", "2026-03-02", "--until", "2026-03-02").stdout


def test_days_are_the_users_own(machine, two_days):
    try:
        with machine.active(TZ="HST10"):
            time.tzset()
        assert [day for day, _ in work(machine, *MARCH, TZ="HST10")] == ["2026-03-02", "2026-02-28"]
    finally:
        time.tzset()


def test_it_covers_a_week_and_takes_a_project(machine):
    for name, days in (("shop", 1), ("blog", 6), ("shop", 9)):
        start = (datetime.now(UTC) - timedelta(days=days)).replace(tzinfo=None).isoformat()
        machine.capture(f"Fix the {name} cache of day {days}", start=start, cwd=f"/srv/{name}")
    assert [session["project"] for _, session in work(machine)] == ["shop", "blog"]
    ((_, session),) = work(machine, "--project", "blog")
    assert session["open"] == ["Not answered: Fix the blog cache of day 6"]
    assert "nonsense" in machine.run("recap", "--since", "nonsense", code=2).stderr


def test_a_fork_counts_only_what_it_adds(machine, two_days):
    fork = machine.transcript()
    fork.records = [record | {"sessionId": fork.session_id} for record in two_days.records]
    fork.last, fork.time = two_days.last, two_days.time
    fork.talk("Try SQLite", "SQLite is too slow here.").save()
    machine.run("scan")
    found = [session for _, session in work(machine, *MARCH)]
    assert len(found) == 3 and sum(len(session["commits"]) for session in found) == 3


def test_an_outcome_that_the_user_wrote_ends_the_last_day(machine, two_days):
    machine.edit(machine.file_of(two_days), "outcome: ", "outcome: Shipped\nwas: ")
    outcomes = [session["outcome"] for _, session in work(machine, *MARCH)]
    assert outcomes == [
        "Shipped",
        "The table exists and is filled.",
    ]


def test_an_agent_gets_it_within_a_budget(machine, two_days):
    for number in range(30):
        machine.transcript(start="2026-03-02T09:00:00").talk(f"Task {number}", "A long report. " * 50).save()
    machine.run("scan")
    machine.run("remember", "Deploys are on Tuesdays")
    with serving(machine) as agent:
        reply = agent.call("search", since="2026-03-01")
        assert PULL in reply and "22 more" in reply and "Deploys are on Tuesdays" in reply and len(reply) < 4200
        assert "aaaaaaa" in agent.call("search", since="2026-03-01", limit=50)
        assert "Redis is gone from the stack." in agent.call("search", kind="session", limit=50)


def test_the_viewer_shows_the_outcome(machine, two_days):
    with listening(machine) as server:
        page = server.send("GET", f"/note/{machine.json('show', two_days.session_id)['id']}").text
        assert 'class="outcome" dir="auto">Redis is gone' in page
        assert "Committed: Drop Redis" in server.send("GET", "/").text
