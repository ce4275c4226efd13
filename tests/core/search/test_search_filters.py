from datetime import UTC, datetime

import pytest

from memvault import dates


@pytest.fixture
def today(monkeypatch):
    """A Wednesday."""
    monkeypatch.setattr(dates, "now", lambda: datetime(2026, 4, 15, 12, tzinfo=UTC))


@pytest.fixture
def vault(machine, today):
    shop = machine.transcript(start="2026-03-10T09:00:00").user("Tune the cache")
    shop.tool("Edit", "done", file_path="/home/dev/shop/src/store.py", old_string="a", new_string="b").save()
    machine.capture("Clear the cache", cwd="/home/dev/blog", start="2026-04-12T09:00:00")
    meta = "kind: decision\nproject: shop\ntags: [infra/speed, web]\ncreated: 2026-01-05"
    machine.write("decision.md", f"---\n{meta}\n---\nOne cache\n")
    machine.write("note.md", "---\ntags: web\ncreated: 2025-06-01\n---\nA cache\n")
    return machine


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ([], {"Tune", "Clear", "One", "A"}),
        (["--project", "shop"], {"Tune", "One"}),
        (["--kind", "session"], {"Tune", "Clear"}),
        (["--kind", "memory"], {"One"}),
        (["--tag", "web"], {"One", "A"}),
        (["--tag", "web", "--tag", "#Infra"], {"One"}),
        (["--host", "claude-code"], {"Tune", "Clear"}),
        (["--host", "codex"], set()),
        (["--file", "src/store.py"], {"Tune"}),
        (["--file", "store.py"], {"Tune"}),
        (["--file", "ore.py"], set()),
        (["--since", "2026-03"], {"Tune", "Clear"}),
        (["--since", "2026-03", "--until", "2026-03"], {"Tune"}),
        (["--until", "2026-03-10"], {"Tune", "One", "A"}),
        (["--until", "2025"], {"A"}),
        (["--since", "7d"], {"Clear"}),
        (["--since", "last week"], {"Clear"}),
        (["--since", "yesterday"], set()),
        (["--project", "shop", "--kind", "session", "--since", "march"], {"Tune"}),
    ],
)
def test_filters(vault, options, found):
    assert {hit["snippet"].split()[-3 if hit["turn"] else -2] for hit in vault.hits("cache", *options)} == found


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("2026-02", "2026-02-01", "2026-02-28"),
        ("2024", "2024-01-01", "2024-12-31"),
        ("March 3, 2026", "2026-03-03", "2026-03-03"),
        ("3rd of march", "2026-03-03", "2026-03-03"),
        ("december", "2025-12-01", "2025-12-31"),
        ("monday", "2026-04-13", "2026-04-13"),
        ("last wednesday", "2026-04-08", "2026-04-08"),
        ("two weeks ago", "2026-04-01", "2026-04-01"),
        ("a day ago", "2026-04-14", "2026-04-14"),
        ("this month", "2026-04-01", "2026-04-15"),
        ("2026-03-14T10:30:00Z", "2026-03-14", "2026-03-14"),
    ],
)
def test_dates_as_people_type_them(today, typed, first, last):
    assert [moment.date().isoformat() for moment in dates.parse_span(typed)] == [first, last]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--since", "soonish"], "can't read 'soonish' as a date"),
        (["--until", "2026-13-45"], "can't read '2026-13-45' as a date"),
        (["--since", "2026-04", "--until", "2026-03"], "later than until"),
        (["--kind", "poem"], "unknown kind 'poem'"),
    ],
)
def test_a_bad_filter_is_named(machine, options, message):
    assert message in machine.run("search", "cache", *options, code=2).stderr


def test_an_unknown_project_is_named(vault):
    assert "No project is called shpo" in vault.run("search", "cache", "--project", "shpo").stderr


def test_dates_filter_each_turn_of_a_resumed_session(machine):
    transcript = machine.transcript(start="2026-03-01T09:00:00").talk("Tune the cache", "Done.")
    transcript.time = transcript.time.replace(month=5)
    transcript.talk("Now drop the cache").save()
    machine.run("scan")
    assert [(hit["turn"], hit["date"]) for hit in machine.hits("cache", "--since", "2026-04")] == [(3, "2026-05-01")]


@pytest.mark.parametrize(
    ("when", "date"),
    [
        ("in March", "2026-03-10"),
        ("on 5 January 2026", "2026-01-05"),
        ("2026-01", "2026-01-05"),
        ("in 2025", "2025-06-01"),
        ("last week", "2026-04-08"),
        ("yesterday", "2026-04-14"),
        ("in 2019", "2026-04-15"),
    ],
)
def test_a_date_in_a_question_only_boosts(machine, today, when, date):
    days = ["2025-06-01", "2026-01-05", "2026-03-10", "2026-04-08", "2026-04-14", "2026-04-15"]
    for day in days:
        machine.transcript(start=f"{day}T09:00:00").talk("The deploy broke").save()
    machine.run("scan")
    found = [hit["date"] for hit in machine.hits(f"which deploy broke {when}?")]
    assert (found[0], sorted(found)) == (date, days)


def test_filters_come_before_ranking(machine):
    crowd = "\n\n".join(f"# {turn} · User\n\nPayment timeout, payment timeout {turn}" for turn in range(1, 2001))
    machine.write("crowd.md", f"---\nid: crowd\nkind: session\nproject: shop\n---\n{crowd}")
    for number in range(3):
        machine.write(f"{number}.md", f"---\nproject: blog\n---\nAmong much else, there was a timeout on day {number}.")
    assert [hit["project"] for hit in machine.hits("payment timeout", "--project", "blog")] == ["blog"] * 3
    assert len(machine.hits("payment timeout", "--limit", "1500")) == 1500


def decide(machine, name, supersedes=""):
    machine.write(f"{name}.md", f"---\nid: {name}\nkind: decision\nsupersedes: {supersedes}\n---\nThe queue is {name}.")


def test_superseded_notes_are_found_only_with_history(machine):
    decide(machine, "redis")
    decide(machine, "rabbit", supersedes="redis")
    decide(machine, "kafka", supersedes="[rabbit]")
    assert [hit["id"] for hit in machine.hits("queue")] == ["kafka"]
    hits = machine.hits("queue", "--include-history")
    assert {hit["id"]: hit.get("superseded_by") for hit in hits} == {
        "kafka": None,
        "rabbit": "kafka",
        "redis": "rabbit",
    }
    assert hits[0]["id"] == "kafka"
    assert "superseded by rabbit" in machine.run("search", "redis", "--include-history").stdout
    (machine.vault / "kafka.md").unlink()
    assert [hit["id"] for hit in machine.hits("queue")] == ["rabbit"]


def test_notes_that_supersede_each_other_or_themselves_stay(machine):
    decide(machine, "redis", supersedes="rabbit")
    decide(machine, "rabbit", supersedes="redis")
    decide(machine, "kafka", supersedes="kafka")
    assert len(machine.hits("queue")) == 3


def test_a_forgotten_note_that_comes_back_is_not_found(machine):
    decide(machine, "0123456789ab")
    assert len(machine.hits("queue")) == 1
    machine.write("forgotten/0123456789ab.txt", "0123456789ab\n")
    assert machine.hits("queue", "--include-history") == []


def test_a_proposal_is_not_found_until_it_is_approved(machine):
    machine.write("proposal.md", "---\nkind: preference\npending: true\n---\nAlways drain the queue.")
    assert machine.hits("queue", "--include-history") == []
    machine.edit("proposal.md", "pending: true\n", "")
    assert len(machine.hits("queue")) == 1
