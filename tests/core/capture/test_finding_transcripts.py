"""Transcripts are found wherever people keep them, and what can't be read is named."""

import importlib
import json
import os
import shutil

import pytest

from memvault.core.capture import hook_metadata
from memvault.transcripts.claude_code import conversation
from memvault.transcripts.common import packed, unknown
from support.hosts_transcripts import Codex, Copilot, Cursor, CursorAgent, Gemini, OldGemini, Opencode
from support.transcripts import Transcript

WORDS = "the ferry leaves at noon"


def compress(path, ending):
    target = path.with_name(path.name + ending)
    target.write_bytes(importlib.import_module(packed._MODULES[ending]).compress(path.read_bytes()))
    path.unlink()
    return target


@pytest.mark.parametrize("host", [Codex, Gemini, Copilot, CursorAgent])
def test_a_linked_folder_is_followed_and_a_loop_is_not(machine, tmp_path, host):
    folder = host(machine.home).talk("Fix the cart", "Done.").save().path.parent
    moved = shutil.move(folder, tmp_path / "disk")
    folder.symlink_to(moved)
    (moved / "loop").symlink_to(moved)
    (moved / "up").symlink_to(tmp_path)
    (tmp_path / "unrelated.jsonl").write_text("no transcript\n")
    scanned = machine.json("scan")
    assert (scanned["transcripts"], scanned["new"], scanned["skipped"]) == (1, 1, [])


def test_a_transcript_that_is_reached_twice_is_read_once(machine, tmp_path):
    transcript = machine.transcript().talk("Fix the cart", "Done.").save()
    Transcript(tmp_path / "disk").talk("Fix the till", "Done.").save()
    (machine.projects / "-elsewhere").symlink_to(tmp_path / "disk")
    (machine.projects / "-a-copy").symlink_to(transcript.path.parent)
    transcript.path.with_name("0.jsonl").symlink_to(transcript.path)
    (machine.projects / "-unmounted").symlink_to(tmp_path / "gone")
    for paths in ([], [machine.projects]):
        scanned = machine.json("scan", *paths)
        assert scanned["transcripts"] == 3
        assert ["leads nowhere" in each["reason"] for each in scanned["skipped"]] == [True]
    assert len(machine.notes("--kind", "session")) == 2


@pytest.mark.parametrize(
    ("host", "ending"), [(Codex, ".zst"), (Codex, ".xz"), (Gemini, ".gz"), (Copilot, ".bz2"), (CursorAgent, ".zst")]
)
def test_a_transcript_that_is_compressed_later_adds_only_what_is_new(machine, host, ending):
    recording = host(machine.home).talk("Fix the cart", "Done.").save()
    machine.run("scan")
    compress(recording.talk("And the till", "Fixed.").save().path, ending)
    scanned = machine.json("scan")
    assert (scanned["new"], scanned["updated"], scanned["skipped"]) == (0, 1, [])
    assert [text for _, text in machine.turns(recording)] == ["Fix the cart", "Done.", "And the till", "Fixed."]


def test_what_looks_like_a_transcript_and_cannot_be_read_is_named(machine):
    cut = compress(Codex(machine.home).talk("Fix the cart", "Done.").save().path, ".zst")
    cut.write_bytes(cut.read_bytes()[:-20])
    cut.with_name("rollout-1.jsonl.zip").write_bytes(b"PK")
    cut.with_name("rollout-2.json").write_text(json.dumps({"session": {}, "items": []}, indent=2))
    assert len(machine.json("scan")["skipped"]) == 3
    assert "can't read all of the transcripts" in machine.run("context").stdout
    shutil.rmtree(cut.parent)
    machine.run("scan")
    assert "transcripts" not in machine.run("context").stdout


def test_every_profile_is_swept_from_any_shell(machine):
    work, other = machine.home / ".claude-work", machine.home / "other"
    machine.transcript().talk("At home", "Yes.").save()
    Transcript(work / "projects/-srv").talk("At work", "Yes.").save()
    Codex(other).talk("In Codex", "Yes.").save()
    assert machine.json("scan", CLAUDE_CONFIG_DIR=str(work), CODEX_HOME=str(other / ".codex"))["new"] == 3
    Transcript(work / "projects/-srv").talk("Later", "Yes.").save()
    Codex(other, "11111111-2222-4333-8444-555555555555").talk("Later", "Yes.").save()
    assert machine.json("scan")["new"] == 2


def test_a_profile_that_was_wired_or_that_a_hook_named_is_swept(machine):
    from memvault.core.setup.install_hosts import wire

    wired, hooked = machine.home / "wired", machine.home / "hooked"
    with machine.active(CLAUDE_CONFIG_DIR=str(wired)):
        wire(machine.state, ["claude-code"])
    Transcript(wired / "projects/-srv").talk("One", "Yes.").save()
    named = Transcript(hooked / "projects/-srv").talk("Two", "Yes.").save()
    stray = Transcript(machine.home / "projects/shop").talk("No profile", "Yes.").save()
    with machine.workspace() as workspace:
        for transcript in (named, stray):
            hook_metadata.take_in(workspace, {"transcript_path": str(transcript.path)})
    assert machine.json("scan")["new"] == 2


@pytest.mark.parametrize(
    ("host", "go_on"),
    [
        (None, lambda it: it.record("exchange", payload={"said": WORDS})),
        (None, lambda it: it.block({"type": "speech", "words": WORDS})),
        (Codex, lambda it: it.record("exchange", {"said": WORDS})),
        (Codex, lambda it: it.item("message", role="user", content=[{"type": "speech", "words": WORDS}])),
        (Gemini, lambda it: it.message("human", WORDS)),
        (Gemini, lambda it: it.add({"$append": {"said": WORDS}})),
        (OldGemini, lambda it: it.message("human", WORDS)),
        (Copilot, lambda it: it.event("user.utterance", content=WORDS)),
        (CursorAgent, lambda it: it.add({"speaker": "user", "text": WORDS})),
        (Opencode, lambda it: it.message("user", {"type": "speech", "text": WORDS})),
        (Cursor, lambda it: it.bubble(7, said=WORDS)),
    ],
)
def test_a_session_that_goes_on_in_unknown_records_is_named(machine, host, go_on):
    recording = (host(machine.home) if host else machine.transcript()).talk("Fix the cart", "Done.").save()
    assert machine.json("scan")["skipped"] == []
    go_on(recording).save()
    for _ in range(2):
        assert "Update memvault" in machine.run("scan").stderr
    assert "can't read all of the transcripts" in machine.run("context").stdout


def test_new_bookkeeping_raises_no_alarm(machine):
    machine.transcript().talk("Fix it", "Done.").raw(type="colour", value="red", title="Fix the cart total").save()
    assert machine.json("scan")["skipped"] == []


def test_unknown_records_are_read_again_after_an_update(machine, monkeypatch):
    transcript = machine.transcript().talk("Fix the cart", "Done.")
    transcript.record("human", message={"content": WORDS}).save()
    machine.run("scan")
    take = conversation.Conversation.take

    def newer(self, line, problems):
        if line.record["type"] == "human":
            line.record["type"] = "user"
        return take(self, line, problems)

    monkeypatch.setattr(conversation.Conversation, "take", newer)
    monkeypatch.setattr(unknown, "readers_version", lambda: "newer")
    assert machine.json("scan")["skipped"] == []
    assert machine.turns(transcript)[2:] == [("user", WORDS)]
    assert "transcripts" not in machine.run("context").stdout


def test_an_index_that_cannot_be_written_is_told_to_the_next_session(machine):
    from memvault import worker
    from memvault.hook import reply

    machine.capture("Fix the cart", "Done.")
    with pytest.MonkeyPatch.context() as patch, machine.workspace() as workspace:

        def refuse(*arguments, **options):
            raise PermissionError(13, os.strerror(13), "index")

        patch.setattr(type(workspace.indexes), "index_keywords", refuse)
        worker._work(workspace, {})
    with machine.active():
        told = reply.answer(str(machine.state), {"event": "session-start"}, "")
    assert "indexing failed" in told and "by meaning" not in told  # having no model is no failure
