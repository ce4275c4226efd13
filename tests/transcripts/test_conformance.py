"""What every reader must do, for each format that it reads. A new host adds its formats to `FORMATS`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.errors import Unparsable
from memvault.events import Reading, ToolCall
from memvault.transcripts import READERS
from memvault.transcripts.common import jsonl
from memvault.transcripts.detect import recognise
from support import hosts_transcripts as made
from support import more_transcripts as more
from support.hosts_transcripts import working_day
from support.more_transcripts import FILES, FORMATS, LINES, read, said

REPLY = """\
Looking.

> [!failure]- Bash failed · pytest -x
> ```sh
> pytest -x
> ```
> ```
> 1 failed
> ```

> [!example]- Edit · cart.py
> ```diff
> - round(total, 1)
> + round(total, 2)
> ```

> [!example]- memvault search · rounding

Fixed."""
# Aider records neither a command's outcome nor, outside the reply, what an edit changed.
AIDERS_REPLY = (
    "Looking.\n\n> [!example]- Bash · pytest -x\n> ```sh\n> pytest -x\n> ```\n\n> [!example]- Edit · cart.py\n\nFixed."
)
# Aider's is plain text, which has no kinds of record, no types and no limit to a message.
STRUCTURED = [kind for kind in FORMATS if kind is not more.Aider]


def scan(machine, recording, *options):
    """Sweeps, unless the format is one that a user must name."""
    return machine.json("scan", *options, *([recording.path] if isinstance(recording, made.OpencodeExport) else []))


def spoken(machine):
    (note,) = machine.notes("--kind", "session")
    return [turn["text"] for turn in machine.json("show", note["id"])["turns"]]


def test_every_host_that_has_folders_is_in_the_suite(machine):
    for number, kind in enumerate(FORMATS):
        kind(machine.home, f"session-{number}").talk("Hello").save()
    with machine.active():
        assert {kind.host for kind in FORMATS} == {host for host in READERS if READERS[host].folders()}


@pytest.mark.parametrize("kind", FORMATS)
def test_a_days_work_gives_the_same_note_and_a_second_scan_changes_no_byte(machine, kind):
    recording = working_day(kind(machine.home)).save()
    assert recognise(recording.path).host == kind.host
    scan(machine, recording, "--strict")
    (note,) = machine.notes("--kind", "session")
    assert (note["title"], note["project"]) == ("Fix the cart total", "shop")
    assert note["session_id"] == made.ID or kind is more.Aider
    text = (machine.vault / note["path"]).read_text()
    assert (AIDERS_REPLY if kind is more.Aider else REPLY) in text
    assert f"host: {kind.host}\n" in text and "files:\n  - cart.py\n" in text
    assert spoken(machine)[::2] == ["Fix the cart total", "yes", "yes"] and spoken(machine)[3::2] == ["Done."] * 2
    assert made.INJECTED not in text and made.RECALLED not in text

    before = machine.files()
    scan(machine, recording, "--strict")
    next(machine.state.rglob("bookmarks.sqlite")).unlink()
    machine.run("scan", "--strict", machine.home / recording.path.relative_to(machine.home).parts[0])
    assert machine.files() == before


@pytest.mark.parametrize("kind", FORMATS)
def test_a_prompt_that_looks_like_boilerplate_is_kept(tmp_path, kind):
    prompts = [
        "<div>Why is this red?</div>",
        "Warning: unused variable",
        "# AGENTS.md instructions are ignored, why?",
        "What is <hook_context>x</hook_context> for?",
        "<user_query> is a tag, and so is </user_query>",
        '"a" or "b"',
        "#### A heading\n\n> A quotation\n\n    indented",
    ]
    recording = kind(tmp_path)
    for prompt in prompts:
        recording.talk(prompt, "Yes.")
    assert said(recording.save())[::2] == prompts


@pytest.mark.parametrize("kind", FORMATS)
def test_only_an_edit_that_worked_changes_its_file(tmp_path, kind):
    recording = kind(tmp_path).talk("Go", "Going.")
    recording.edit("/srv/shop/a.py", "a", "b", error="no such lines").edit("b.py", "a", "b")
    failed, worked = {event.key: event for event in read(recording.save()) if isinstance(event, ToolCall)}.values()
    assert (failed.name, failed.failed, failed.changes_path) == ("Edit", True, False)
    assert "no such lines" in failed.output
    assert (worked.failed, worked.changes_path, worked.path) == (False, True, f"{recording.cwd}/b.py")


@pytest.mark.parametrize("kind", STRUCTURED)
def test_words_in_an_unknown_record_are_reported_and_the_rest_is_taken(tmp_path, kind):
    recording, reading = kind(tmp_path).talk("first", "second").unknown("Words from the future"), Reading()
    texts = said(recording.user("third").save(), reading)
    assert [text for text in texts if "future" not in text] == ["first", "second", "third"]
    assert "Words from the future" in texts or "in an unknown form" in reading.problems[0]


@pytest.mark.parametrize("kind", FILES)
def test_a_torn_last_record_is_taken_once_it_is_whole(machine, kind):
    recording = kind(machine.home).talk("One", "Two", "Three", "Four and so on")
    data = recording.data()
    scan(machine, recording.save(data[: data.index(b" and so on")]))
    assert spoken(machine)[:2] == ["One", "Two"] and "Four" not in machine.text()
    scan(machine, recording.save(), "--strict")
    assert spoken(machine) == ["One", "Two", "Three", "Four and so on"]


@pytest.mark.parametrize("kind", LINES)
def test_a_transcript_read_as_it_grows_gives_what_it_gives_whole(tmp_path, kind):
    def keys(events):
        return [key for event in events for key in (event.key, getattr(event, "result_key", "")) if key]

    recording = working_day(kind(tmp_path))
    data, reading, gathered = recording.data(), Reading(), []
    for end in [*range(0, len(data), 37), len(data)]:
        reading = Reading(bookmark=json.loads(json.dumps(reading.bookmark)))
        gathered += keys(read(recording.save(data[:end]), reading))
        assert reading.problems == []
    assert list(dict.fromkeys(gathered)) == keys(read(recording))
    if kind not in (made.CursorAgent, more.OldGoose, more.VSCodeEvents):  # these are read whole each time
        assert said(recording.talk("More", "Here").save(), Reading(bookmark=reading.bookmark))[-4:] in (
            ["yes", "Done.", "More", "Here"],
            ["More", "Here"],
        )


@pytest.mark.parametrize("kind", FORMATS)
def test_a_resumed_session_grows_and_a_shortened_one_loses_nothing(machine, kind):
    recording = kind(machine.home).talk("One", "Two").save()
    scan(machine, recording)
    recording.talk("Three", "Four").save()
    assert scan(machine, recording)["updated"] == 1
    recording.path.unlink()
    kind(machine.home).talk("One").save()
    scan(machine, recording, "--strict")
    assert spoken(machine) == ["One", "Two", "Three", "Four"]


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda data: b"\n" + data.rstrip(),
    ],
)
def test_encodings_and_line_ends_change_nothing(tmp_path, kind, resave):
    recording = working_day(kind(tmp_path)).talk("Café 数据库", 'A "quoted" \\ ] }')
    expected, reading = said(recording.save()), Reading()
    recording.save(resave(recording.data()))
    assert recognise(recording.path).host == kind.host
    assert said(recording, reading) == expected and reading.problems == []
    assert expected[-2:] == ["Café 数据库", 'A "quoted" \\ ] }']


@pytest.mark.parametrize("kind", STRUCTURED)
def test_a_record_past_the_limit_is_named_and_the_rest_is_taken(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(jsonl, "MAX_LINE", 1 << 20)
    recording, reading = kind(tmp_path).talk("first", "ok", 'x"\\' * (1 << 19)).user("third").save(), Reading()
    assert said(recording, reading) == ["first", "ok", "third"]
    assert reading.problems and all("is longer than 1 MB" in problem for problem in reading.problems)


@pytest.mark.parametrize("kind", LINES)
def test_a_bad_line_is_named_and_a_record_behind_a_torn_one_is_kept(tmp_path, kind):
    recording = kind(tmp_path).talk("first", "second")
    whole = recording.data()
    rest = recording.assistant("third").data()[len(whole) :]
    reading = Reading()
    assert said(recording.save(whole + b"{broken\n" + rest[:25] + rest), reading) == ["first", "second", "third"]
    number = whole.count(b"\n")
    assert reading.problems == [
        f"line {number + 1} is not a JSON object",
        f"line {number + 2} starts with a half-written record",
    ]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_relative_path_is_completed_so_that_exclusion_sees_it(tmp_path, kind):
    recording = kind(tmp_path).user("Go").edit("/srv/shop/a.py", "a", "b").edit("../private/b.py", "a", "b").save()
    paths = [event.path for event in read(recording) if isinstance(event, ToolCall)]
    assert paths == [f"{recording.cwd}/a.py", recording.cwd.removesuffix("shop") + "private/b.py"]


WORDS = ["type", "text", "content", "id", "name", "output", "user", "/srv", "", "\ud83d", "\0", "{}", "completed"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=5,
)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(inner)


@pytest.mark.parametrize("kind", STRUCTURED)
@settings(max_examples=60)
@given(data=st.data())
def test_no_value_of_the_wrong_type_costs_another_record(tmp_path_factory, kind, data):
    recording = kind(tmp_path_factory.mktemp("home")).user("first")
    start = len(recording.records)
    options = [place for record in working_day(recording).records[start:] for place in places(record)]
    for _ in range(3):
        container, key = options[data.draw(st.integers(0, len(options) - 1))]
        container[key] = json.loads(
            json.dumps(data.draw(JSON)).replace("\\ud83d", "" if key == "bubbleId" else "\\ud83d")
        )
    recording.user("last").save()
    assert {"first", "last"} <= set(said(recording))


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=40)
@given(data=st.data())
def test_any_cut_or_damage_gives_a_result_or_a_named_error(tmp_path_factory, kind, data):
    recording = working_day(kind(tmp_path_factory.mktemp("home"))).save()
    whole = recording.path.read_bytes()
    start = data.draw(st.integers(0, len(whole)))
    noise = data.draw(st.none() | st.binary(min_size=1, max_size=20))
    recording.path.write_bytes(whole[:start] + (noise + whole[start + len(noise) :] if noise else b""))
    recognise(recording.path)
    try:
        texts = said(recording)
    except Unparsable as error:
        assert error.cause.startswith(("unknown format", "the database can't be read"))
    else:
        assert noise or set(texts) <= {"Fix the cart total", "Looking.", "Fixed.", "yes", "Done."}
