"""Transcripts and notes change between scans. Every turn is kept once, and nothing is taken away."""

import json
import shutil
import subprocess
import sys

import pytest

from memvault.transcripts.common import jsonl
from memvault.vault.sessions import writer
from support.machine import MEMVAULT


def texts(machine, transcript):
    return [text for _, text in machine.turns(transcript)]


def forget_bookmarks(machine):
    shutil.rmtree(machine.state / "vaults")


def test_capturing_again_changes_no_byte(machine):
    transcript = (
        machine.transcript()
        .talk("One", "Two")
        .tool("Bash", "ok", command="ls")
        .raw(type="ai-title", aiTitle="T")
        .save()
    )
    machine.run("scan")
    before = machine.files(), machine.git("rev-parse", "HEAD")
    for change in (
        lambda: None,
        transcript.save,
        lambda: forget_bookmarks(machine),
        lambda: shutil.rmtree(machine.state),
    ):
        change()
        assert machine.json("scan")["updated"] == 0
        assert (machine.files(), machine.git("rev-parse", "HEAD")) == before


def test_growing_byte_by_stretch_gives_what_one_scan_gives(machine, new_machine):
    transcript = machine.transcript().talk("First question", "Part one").assistant("Part two").talk("Second", "Answer")
    data = transcript.data()
    for end in [*range(50, len(data), 130), len(data)]:
        transcript.save(data[:end])
        assert machine.json("scan")["skipped"] == []
    other = new_machine("other")
    other.run("init")
    other.run("scan", transcript.path)
    assert (
        texts(machine, transcript)
        == texts(other, transcript)
        == ["First question", "Part one\n\nPart two", "Second", "Answer"]
    )


def test_a_result_that_arrives_after_a_scan_is_added(machine):
    transcript = machine.transcript().user("Test it").call("a", "Bash", command="pytest -x").save()
    machine.run("scan")
    transcript.result("a", "3 passed").assistant("Green").save()
    machine.run("scan")
    reply = texts(machine, transcript)[1]
    assert (reply.count("> pytest -x"), reply.count("3 passed"), reply.endswith("Green")) == (1, 1, True)


def test_only_the_new_end_of_a_transcript_is_read(machine, monkeypatch):
    transcript = machine.capture(*(f"message {number}" for number in range(400)))
    parsed = []
    parse = jsonl._parse
    monkeypatch.setattr(jsonl, "_parse", lambda text: parsed.append(text) or parse(text))
    machine.run("scan")
    assert parsed == []
    transcript.user("one more").save()
    machine.run("scan")
    assert len(parsed) < 60
    assert texts(machine, transcript)[400] == "one more"


def test_a_session_resumed_another_day_stays_one_note(machine):
    transcript = machine.capture("Monday", "Yes")
    file = machine.file_of(transcript)
    transcript.time = transcript.time.replace(day=9)
    transcript.talk("Next week", "Still here").save()
    machine.run("scan")
    assert [machine.vault / note["path"] for note in machine.notes()] == [file]
    assert "ended: 2026-03-09" in file.read_text() and "turns: 4" in file.read_text()


def test_repeated_records_are_kept_once_and_repeated_words_twice(machine):
    transcript = machine.transcript().talk("yes", "ok").tool("Bash", "listing", command="ls")
    transcript.records *= 2
    transcript.talk("yes", "ok").save()
    machine.run("scan")
    assert [text[:3].strip() for text in texts(machine, transcript)] == ["yes", "ok", "yes", "ok"]
    assert machine.text().count("listing") == 1


@pytest.mark.parametrize("kept", [slice(0, 2), slice(3, None), slice(0, 0)])
def test_a_shorter_transcript_removes_nothing_and_can_grow_again(machine, kept):
    transcript = machine.capture("One", "Two", "Three", "Four")
    before = machine.files()
    transcript.records = transcript.records[kept]
    transcript.save()
    machine.run("scan")
    assert machine.files() == before
    transcript.user("Five", parentUuid=None).save()
    machine.run("scan")
    assert texts(machine, transcript) == ["One", "Two", "Three", "Four", "Five"]


def test_a_deleted_transcript_stays_in_the_vault(machine):
    transcript = machine.capture("Keep me", "Kept")
    transcript.path.unlink()
    machine.run("scan")
    assert texts(machine, transcript) == ["Keep me", "Kept"]


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_note_edited_by_hand_stays_so_but_for_new_turns(machine, encoding, line_end):
    transcript = machine.capture("Private aside", "Answer", "Question", "Regretted answer")
    file = machine.file_of(transcript)
    edited = file.read_text().replace("title: Private aside", "# my comment\ntitle: Mine\nrating: 1.10")
    edited = edited.replace("Private aside", "").replace("Answer", "Answer\n\nMy remark").split("# 4 ·")[0]
    file.unlink()
    moved = machine.write("favourites/renamed.md", edited.replace("\n", line_end).encode(encoding))
    forget_bookmarks(machine)
    transcript.raw(type="ai-title", aiTitle="A guess").talk("New question", "New answer").save()
    machine.run("scan")

    assert moved.read_bytes().decode(encoding).count(line_end) == moved.read_text(encoding).count("\n")
    assert "# my comment\ntitle: Mine\nrating: 1.10\n" in moved.read_text(encoding)
    assert texts(machine, transcript) == ["", "Answer\n\nMy remark", "Question", "New question", "New answer"]
    assert [note["path"] for note in machine.notes()] == ["favourites/renamed.md"]


def test_a_note_with_broken_frontmatter_is_not_rewritten_and_no_turn_is_lost(machine):
    transcript = machine.capture("One", "Two")
    file = machine.file_of(transcript)
    broken = machine.edit(file, "title: One", "title: a: b").read_bytes()
    transcript.talk("Three", "Four").save()
    machine.run("scan")
    assert file.read_bytes() == broken
    assert texts(machine, transcript)[-4:] == ["One", "Two", "Three", "Four"]


def test_a_deleted_note_stays_deleted(machine):
    transcript = machine.capture("Embarrassing", "Quite")
    machine.file_of(transcript).unlink()
    transcript.talk("More", "Even more").save()
    for _ in range(2):
        machine.run("scan")
        forget_bookmarks(machine)
    assert machine.notes() == []


def test_notes_that_lost_their_ledgers_are_not_filled_twice(machine):
    transcript = machine.capture("One", "Two")
    shutil.rmtree(machine.vault / ".captured")
    transcript.talk("Three", "Four").save()
    for _ in range(2):
        machine.run("scan")
        forget_bookmarks(machine)
    assert texts(machine, transcript) == ["One", "Two", "Three", "Four"]
    assert len(list(machine.vault.glob("sessions/**/*.md"))) == 1


def test_a_vault_that_went_back_in_time_is_filled_again(machine):
    transcript = machine.capture("One", "Two")
    machine.git("reset", "--hard", "HEAD~1")
    machine.run("scan")
    assert texts(machine, transcript) == ["One", "Two"]


def test_a_second_machine_stores_only_the_turns_that_the_vault_lacks(pair):
    laptop, desktop = pair
    transcript = laptop.capture("Begun on the laptop", "Half a reply")
    laptop.run("sync")
    desktop.run("sync")
    transcript.copy_to(desktop).assistant("The other half").talk("Ended on the desktop", "Bye").save()
    desktop.run("scan")
    desktop.run("sync")
    laptop.run("sync")
    assert texts(laptop, transcript) == [
        "Begun on the laptop",
        "Half a reply\n\nThe other half",
        "Ended on the desktop",
        "Bye",
    ]
    assert laptop.text().count("\nHalf a reply") == 1
    assert (len(laptop.notes()), len(list(laptop.vault.glob("sessions/**/*.md")))) == (1, 2)


def test_two_machines_that_captured_the_same_session_offline_show_it_once(pair):
    laptop, desktop = pair
    transcript = laptop.capture("Shared walrus question", "Shared answer")
    transcript.copy_to(desktop).assistant("A bit more").save()
    desktop.run("scan")
    for machine in (laptop, desktop, laptop):
        assert machine.json("sync")["conflicts"] == []
    assert texts(laptop, transcript) == ["Shared walrus question", "Shared answer\n\nA bit more"]
    assert len(laptop.hits("walrus")) == 1


def test_a_long_session_goes_on_in_further_files(machine, monkeypatch):
    monkeypatch.setattr(writer, "PART_BYTES", 2000)
    said = [f"message {number} " + "word " * 60 + "end" for number in range(60)]
    transcript = machine.capture(*said[:30])
    transcript.talk(*said[30:]).save()
    machine.run("scan")
    assert len(list(machine.vault.glob("sessions/**/*.md"))) > 8
    assert texts(machine, transcript) == said
    assert len(machine.notes()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_memory_does_not_grow_with_the_transcript(machine):
    transcript = machine.transcript().user("Read the logs").save()
    output = "a line of the log, which goes on and on\n" * 12_000
    with transcript.path.open("ab") as file:
        for number in range(250):
            transcript.records = []
            file.write(
                transcript.tool("Bash", output, command=f"cat {number}.log").assistant(f"Log {number} is fine").data()
            )
    assert transcript.path.stat().st_size > 120e6
    # In a fresh process, whose child's peak doesn't start from this one's.
    measure = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run(
        [sys.executable, "-c", measure, *MEMVAULT, "scan", "--json"], env=machine.env, capture_output=True, text=True
    )
    transcript.path.unlink()
    *report, peak = done.stdout.splitlines()
    assert json.loads("".join(report))["new"] == 1
    assert int(peak) < 80_000
    assert "Log 249 is fine" in machine.text()
