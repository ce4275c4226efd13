"""How transcripts are found and told apart."""

import shutil
from datetime import timedelta

import pytest

from memvault.core.capture import hook_metadata
from memvault.core.capture.backlog import backlog
from memvault.core.capture.scan import transcripts
from memvault.errors import Unparsable
from memvault.events import Reading
from memvault.transcripts import READERS
from support import hosts_transcripts as made
from support import more_transcripts as more
from support.more_transcripts import read, said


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
        (more.VSCode, ".config/Code", "Library/Application Support/Code - Insiders", {}),
        (more.VSCode, ".config/Code", ".vscode-server/data", {}),
        (
            more.VSCode,
            ".config/Code/User/workspaceStorage/1a2b/chatSessions",
            ".config/VSCodium/User/globalStorage/emptyWindowChatSessions",
            {},
        ),
        (more.Cline, ".cline", "x", {"CLINE_DIR": "x"}),
        (more.Cline, ".cline/data", "x", {"CLINE_DATA_DIR": "x"}),
        (more.Aider, "srv/shop/.aider.chat.history.md", "x/all.md", {"AIDER_CHAT_HISTORY_FILE": "x/all.md"}),
        (more.Qwen, ".qwen", "x", {"QWEN_HOME": "x"}),
        (more.Goose, ".local/share/goose", "x/data", {"GOOSE_PATH_ROOT": "x"}),
        (more.Goose, ".local/share/goose", "x/Block/goose/data", {"APPDATA": "x"}),
        (more.Continue, ".continue", "x", {"CONTINUE_GLOBAL_DIR": "x"}),
        (more.Pi, ".pi/agent", "x", {"PI_CODING_AGENT_DIR": "x"}),
        (more.Kimi, ".kimi-code", "x", {"KIMI_CODE_HOME": "x"}),
        (more.Droid, ".factory", "x/.factory", {"FACTORY_HOME_OVERRIDE": "x"}),
        (more.Kilo, ".local/share/kilo", "x/kilo", {"XDG_DATA_HOME": "x"}),
    ],
)
def test_hosts_are_found_where_they_were_moved(new_machine, kind, usual, moved, variables):
    machine = new_machine("laptop")
    kind(machine.home).talk("Hello").save()
    (machine.home / moved).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(machine.home / usual, machine.home / moved)
    with machine.active(**{name: str(machine.home / value) for name, value in variables.items()}):
        ((path, reader),) = transcripts(hosts=list(READERS)).items()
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


@pytest.mark.parametrize("kind", [made.OldGemini, made.OpencodeExport])
def test_a_damaged_document_gives_its_whole_messages(tmp_path, kind):
    recording, reading = kind(tmp_path).talk("first", "second", "third", "fourth"), Reading()
    data = recording.data().replace(b'"second"', b"second")
    assert said(recording.save(data[: data.index(b"fourth")]), reading) == ["first", "third"]
    assert "cut off" in reading.problems[0] and "is not a JSON object" in reading.problems[1]


def test_a_hook_that_gives_only_an_id_names_project_and_folder(machine):
    by_id = made.Opencode(machine.home, "ses_1").talk("Hello").save()
    placeless = made.CursorAgent(machine.home, "agent-1", "/gone/away").talk("Hello").save()
    with machine.workspace() as workspace:
        hook_metadata.take_in(workspace, {"session_id": "ses_1", "project": "billing"})
        hook_metadata.take_in(workspace, {"session_id": "agent-1", "cwd": "/srv/till"})
    machine.run("scan")
    assert [machine.json("show", each.session_id)["project"] for each in (by_id, placeless)] == ["billing", "till"]
