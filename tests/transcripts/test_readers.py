"""What holds for every host's transcripts."""

import json
import shutil
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.core.capture import hook_metadata
from memvault.core.capture.backlog import backlog
from memvault.core.capture.scan import transcripts
from memvault.errors import Unparsable
from memvault.model import Reading, Speech, ToolCall
from memvault.transcripts import READERS
from memvault.transcripts.common import jsonl
from memvault.transcripts.detect import recognise
from support import hosts_transcripts as made
from support.hosts_transcripts import DATABASES, FILES, FORMATS, LINES, working_day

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


def read(recording, reading=None):
    sessions = READERS[recording.host].read(recording.path, reading or Reading())
    return [event for session in sessions for event in session.events]


def said(recording, reading=None):
    return [event.text for event in read(recording, reading) if isinstance(event, Speech)]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_note(machine, kind):
    recording = working_day(kind(machine.home)).save()
    machine.run("scan", "--strict", recording.path)
    (note,) = machine.notes("--kind", "session")
    assert (note["title"], note["project"], note["session_id"]) == ("Fix the cart total", "shop", made.ID)
    text = machine.file_of(recording).read_text()
    assert REPLY in text and f"host: {kind.host}\n" in text and "files:\n  - cart.py\n" in text
    assert [text for _, text in machine.turns(recording)][2:] == ["yes", "Done.", "yes", "Done."]
    assert made.INJECTED not in text and made.RECALLED not in text

    before = machine.files()
    next(machine.state.rglob("bookmarks.sqlite")).unlink()
    machine.run("scan", "--strict", machine.home / recording.path.relative_to(machine.home).parts[0])
    assert machine.files() == before


def one_of_each(home):
    kinds = (made.Codex, made.Gemini, made.OldGemini, made.Opencode, made.Cursor, made.CursorAgent, made.Copilot)
    return [kind(home, f"session-{number}").talk("Hello", "Hi").save() for number, kind in enumerate(kinds)]


def test_a_sweep_finds_every_host_and_the_backlog_tells_what_waits(machine):
    recordings = one_of_each(machine.home)
    (machine.home / ".codex/history.jsonl").write_text('{"text": "not a transcript"}\n')
    broken = recordings[-1].path.parent.with_name("broken.jsonl")
    broken.write_text("plain text\n")

    def waiting():
        with machine.workspace() as workspace:
            return {each.host: each for each in backlog(workspace)}

    hosts = waiting()
    assert {name: each.waiting for name, each in hosts.items()} == {
        "codex": 1,
        "gemini": 2,
        "opencode": 1,
        "cursor": 2,
        "copilot": 1,
    }
    assert hosts["codex"].age < timedelta(minutes=5) and hosts["opencode"].oldest.date() == made.START.date()
    assert list(hosts["copilot"].unreadable) == [str(broken)]
    broken.unlink()
    assert machine.json("scan", "--host", "gemini")["new"] == 2
    assert machine.json("scan", "--strict")["new"] == 5
    assert {(each.waiting, each.oldest) for each in waiting().values()} == {(0, None)}
    recordings[3].user("More").save()
    made.Codex(machine.home, "private", "/srv/private").talk("Secret").save()
    machine.run("exclude", "/srv/private")
    assert {name: each.waiting for name, each in waiting().items() if each.waiting} == {"opencode": 1}


@pytest.mark.parametrize(
    "kind, usual, moved, variables",
    [
        (made.Codex, ".codex", "x", {"CODEX_HOME": "x"}),
        (made.Codex, ".codex/sessions/2026/03/02", ".codex/archived_sessions", {}),
        (made.Codex, ".codex", "windows/.codex", {"USERPROFILE": "windows"}),
        (made.Gemini, ".gemini", "x/.gemini", {"GEMINI_CLI_HOME": "x"}),
        (made.Opencode, ".local/share/opencode", "x/opencode", {"XDG_DATA_HOME": "x"}),
        (made.Opencode, ".local/share/opencode/opencode.db", "x/chats.sqlite", {"OPENCODE_DB": "x/chats.sqlite"}),
        (made.Cursor, ".config/Cursor", "Library/Application Support/Cursor", {}),
        (made.Cursor, ".config/Cursor", "x/Cursor", {"APPDATA": "x"}),
        (made.Cursor, ".config/Cursor", "x/Cursor", {"XDG_CONFIG_HOME": "x"}),
        (made.Copilot, ".copilot", "x", {"COPILOT_HOME": "x"}),
    ],
)
def test_hosts_are_found_where_they_were_moved(new_machine, kind, usual, moved, variables):
    machine = new_machine("laptop")
    kind(machine.home).talk("Hello").save()
    (machine.home / moved).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(machine.home / usual, machine.home / moved)
    with machine.active(**{name: str(machine.home / value) for name, value in variables.items()}):
        ((path, reader),) = transcripts().items()
    assert path.is_relative_to(machine.home / moved) and reader.host == kind.host


def test_a_folder_of_mixed_formats_is_sorted_out_by_content(machine, tmp_path):
    (backup := tmp_path / "backup").mkdir()
    for number, recording in enumerate(one_of_each(tmp_path / "old")):
        shutil.copy(recording.path, backup / f"{number}{recording.path.suffix}")
    shutil.copy(machine.transcript().talk("Hello").save().path, backup)
    (backup / "package.json").write_text('{\n  "name": "shop"\n}')
    assert machine.json("scan", backup, "--host", "cursor")["new"] == 2
    assert machine.json("scan", "--strict", backup)["new"] == 6


@pytest.mark.parametrize("content", [b'{\n "name": "shop"\n}', b'{"kind": 0, "v": {}}\n', b"Dear diary", "database"])
def test_an_unknown_format_is_a_clear_error(machine, content):
    recording = made.Opencode(machine.home)
    recording.path, recording.schema = machine.home / "file", "CREATE TABLE blobs (id, data)"
    recording.connect().close() if content == "database" else recording.path.write_bytes(content)
    assert "unknown format: it is no transcript of" in machine.run("scan", recording.path, code=1).stderr
    for reader in READERS.values():
        with pytest.raises(Unparsable, match="unknown format"):
            list(reader.read(recording.path, Reading()))


@pytest.mark.parametrize("kind", [made.Codex, made.Gemini, made.Copilot])
def test_a_known_header_over_unknown_records_is_not_marked_done(tmp_path, kind):
    recording = kind(tmp_path)
    recording.records += [{"type": "utterance", "words": "From the future " * 20}] * 10
    with pytest.raises(Unparsable, match="unknown format"):
        read(recording.save())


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
    if kind is not made.CursorAgent:
        assert said(recording.talk("More", "Here").save(), Reading(bookmark=reading.bookmark))[-4:] in (
            ["yes", "Done.", "More", "Here"],
            ["More", "Here"],
        )


@pytest.mark.parametrize("kind", [made.Codex, made.Gemini, made.OldGemini, made.Copilot, made.CursorAgent, *DATABASES])
def test_a_resumed_session_grows_and_a_shortened_one_loses_nothing(machine, kind):
    recording = kind(machine.home).talk("One", "Two").save()
    machine.run("scan")
    recording.talk("Three", "Four").save()
    assert machine.json("scan")["updated"] == 1
    recording.path.unlink()
    kind(machine.home).talk("One").save()
    machine.run("scan", "--strict")
    assert [text for _, text in machine.turns(recording)] == ["One", "Two", "Three", "Four"]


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


@pytest.mark.parametrize("kind", FORMATS)
def test_a_record_past_the_limit_is_named_and_the_rest_is_taken(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(jsonl, "MAX_LINE", 1 << 20)
    recording, reading = kind(tmp_path).talk("first", 'x"\\' * (1 << 19), "third").save(), Reading()
    assert said(recording, reading) == ["first", "third"]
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


@pytest.mark.parametrize("kind", [made.OldGemini, made.OpencodeExport])
def test_a_damaged_document_gives_its_whole_messages(tmp_path, kind):
    recording, reading = kind(tmp_path).talk("first", "second", "third", "fourth"), Reading()
    data = recording.data().replace(b'"second"', b"second")
    assert said(recording.save(data[: data.index(b"fourth")]), reading) == ["first", "third"]
    assert "cut off" in reading.problems[0] and "is not a JSON object" in reading.problems[1]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_relative_path_is_completed_so_that_exclusion_sees_it(tmp_path, kind):
    recording = kind(tmp_path).user("Go").edit("/srv/shop/a.py", "a", "b").edit("../private/b.py", "a", "b").save()
    paths = [event.path for event in read(recording) if isinstance(event, ToolCall)]
    assert paths == ["/srv/shop/a.py", "/srv/private/b.py"]


def test_a_hook_that_gives_only_an_id_names_project_and_folder(machine):
    by_id = made.Opencode(machine.home, "ses_1").talk("Hello").save()
    placeless = made.CursorAgent(machine.home, "agent-1", "/gone/away").talk("Hello").save()
    with machine.workspace() as workspace:
        hook_metadata.take_in(workspace, {"session_id": "ses_1", "project": "billing"})
        hook_metadata.take_in(workspace, {"session_id": "agent-1", "cwd": "/srv/till"})
    machine.run("scan")
    assert [machine.json("show", each.session_id)["project"] for each in (by_id, placeless)] == ["billing", "till"]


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


@pytest.mark.parametrize("kind", FORMATS)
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
