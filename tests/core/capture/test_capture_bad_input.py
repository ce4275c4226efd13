"""A bad line or file is named and skipped, and the rest is kept."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.events import Reading
from memvault.transcripts import claude_code
from memvault.transcripts.common import jsonl
from support.transcripts import Transcript


@pytest.mark.parametrize(
    "damage, expected",
    [
        (lambda data: data.replace(b"middle", rb"mid\ud83ddle"), "mid\ufffddle"),
        (lambda data: data.replace(b"middle", rb"mid\u0000dle"), "mid dle"),
        (lambda data: data.replace(b"middle", b"mid\0dle"), "mid dle"),
        (lambda data: data.replace(b"middle", b"mid\xff\xfedle"), "mid\ufffd\ufffddle"),
        (lambda data: data.replace(b"middle", rb"mid\r\ndle"), "mid\ndle"),
        (lambda data: b"\xef\xbb\xbf" + data, "middle"),
        (lambda data: data.replace(b"\n", b"\r\n"), "middle"),
        (lambda data: data.replace(b"\n", b"\n\n\0\0"), "middle"),
        (lambda data: data.decode().encode("utf-16"), "middle"),
        (lambda data: data.replace(b"\n", b"\r"), "middle"),
        (lambda data: data.rstrip(), "middle"),
    ],
)
def test_damaged_text_costs_nothing_else(machine, damage, expected):
    transcript = machine.transcript().talk("before", "middle", "after")
    transcript.save(damage(transcript.data()))
    machine.run("scan", "--strict")
    assert [text for _, text in machine.turns(transcript)] == ["before", expected, "after"]


def test_bad_lines_are_named_and_only_strict_fails(machine):
    transcript = machine.transcript().talk("first", "second", "third")
    first, second, third = transcript.data().splitlines(keepends=True)
    transcript.save(first + b"{broken\n" + b"[1]\n" + b"[" * 100_000 + b"\n" + second + second[:40] + third)
    result = machine.run("scan")
    for number in (2, 3, 4, 6):
        assert f"{transcript.path}: line {number} " in result.stderr
    assert [text for _, text in machine.turns(transcript)] == ["first", "second", "third"]
    machine.run("scan", "--strict", code=1)
    assert "line 2 " in machine.run("status").stdout


def test_a_line_past_the_limit_is_skipped_without_being_loaded(machine, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 1 << 20)
    transcript = machine.transcript().talk("first", "x" * (3 << 20), "third").save()
    assert "line 2 is longer than 1 MB" in machine.run("scan").stderr
    assert machine.turns(transcript) == [("user", "first\n\nthird")]


def test_ten_unreadable_transcripts_do_not_hold_up_a_good_one(machine):
    good = machine.transcript(name="z-good").talk("I made it", "Good").save()
    bad = [good.path.with_name(f"bad-{number}.jsonl") for number in range(10)]
    bad[0].symlink_to("nowhere")
    os.mkfifo(bad[1])
    for number, path in enumerate(bad[2:]):
        path.write_bytes(
            [b"\x89PNG\xff\x00" * 500, b"plain text\n", b'{"type": "user", "message": 7}\n', b"[]\n"][number % 4]
        )
    result = machine.run("scan")
    assert all(f"Skipped {path}: " in result.stderr for path in bad)
    assert len(machine.turns(good)) == 2


def test_an_unknown_format_is_reported_and_tried_again(machine, monkeypatch):
    transcript = machine.transcript().raw(type="mode").talk(*["Words in a format from the future"] * 50)
    transcript.save(
        transcript.data().replace(b'"type":"user"', b'"type":"human"').replace(b'"type":"assistant"', b'"type":"ai"')
    )
    for _ in range(2):
        assert "unknown format" in machine.json("scan")["skipped"][0]["reason"]
    assert "unknown format" in machine.run("scan", transcript.path, code=1).stderr

    def after_an_update(text):
        return json.loads(text.replace('"type":"human"', '"type":"user"').replace('"type":"ai"', '"type":"assistant"'))

    monkeypatch.setattr(jsonl, "_parse", after_an_update)
    assert machine.json("scan")["skipped"] == []
    assert len(machine.turns(transcript)) == 50


def test_a_path_that_does_not_exist_is_an_error(machine):
    assert "nowhere.jsonl doesn't exist" in machine.run("scan", "nowhere.jsonl", code=1).stderr


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "content"]), inner),
    max_leaves=5,
)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(inner)


@settings(max_examples=400)
@given(st.data())
def test_no_value_of_the_wrong_type_costs_another_record(tmp_path, data):
    transcript = Transcript(tmp_path, session_id="s").user("first")
    transcript.tool("Edit", "ok", file_path="a", old_string="b", new_string="c").tool(
        "TodoWrite", todos=[{"content": "x"}]
    )
    transcript.queue("enqueue", "later").record("attachment", attachment={"type": "queued_command", "prompt": "later"})
    transcript.raw(type="ai-title", aiTitle="T").assistant("fine")
    options = list(places(transcript.records[1:]))[1:]
    container, key = options[data.draw(st.integers(0, len(options) - 1))]
    container[key] = data.draw(JSON)
    transcript.user("last").save()
    said = [
        getattr(event, "text", "")
        for session in claude_code.read(transcript.path, Reading())
        for event in session.events
    ]
    assert "first" in said and "last" in said


def test_status_names_only_the_transcripts_with_a_problem(machine):
    machine.capture("All is well", "Good")
    torn = machine.transcript().user("Kept")
    torn.save(b"not JSON\n" + torn.data())
    machine.run("scan")
    assert list(machine.json("status")["skipped_transcripts"]) == [str(torn.path)]
