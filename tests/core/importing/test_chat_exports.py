"""The data exports of ChatGPT and claude.ai."""

import json
import zipfile

import pytest

from memvault import config
from memvault.core.importing.formats import chat_files
from memvault.vault.sessions.writer import SessionWriter
from support.chat_exports import Conversation, as_json, zipped
from support.resuming import Copy

BOTH = pytest.mark.parametrize("host", ["chatgpt", "claude-ai"])


def take(machine, host, *conversations, options=()):
    export = zipped(machine.home / "export.zip", {"conversations.json": as_json(host, *conversations), "a.png": "x"})
    return machine.json("import", export, *options)


def texts(machine, conversation):
    return [turn["text"] for turn in machine.json("show", conversation.id)["turns"]]


def branch(title):
    return f"> [!info]- Another branch{title}"


@BOTH
def test_a_conversation_becomes_a_session_with_its_title_and_dates(machine, host):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    chat = Conversation("Tide tables").talk(f"When is low tide? {secret}", "At noon.")
    assert take(machine, host, chat, options=["--dry-run"])["imported"] == 1 and not machine.notes()
    report = take(machine, host, chat, Conversation("Empty"))
    assert (report["format"], report["imported"], report["redacted"], len(report["skipped"])) == (host, 1, 1, 1)
    shown = machine.json("show", chat.id)
    assert (shown["title"], shown["date"], shown["project"]) == ("Tide tables", "2025-03-01", host)
    assert [turn["time"] for turn in shown["turns"]] == ["2025-03-01T09:01:00Z", "2025-03-01T09:02:00Z"]
    assert [hit["turn"] for hit in machine.hits("noon", "--host", host)] == [2]
    assert not machine.holds(secret) and not machine.git("status", "--porcelain")


@BOTH
def test_every_branch_is_kept_once_and_the_current_one_is_resumed(machine, host):
    chat = Conversation("Birds").talk("Pelican?", "Large.", "Heron?", "Grey.")
    chat.after("Large.").talk("Osprey?", "Brown.").after("Osprey?").add("assistant", "Fierce.")
    take(machine, host, chat)
    assert texts(machine, chat)[3:] == [
        "Grey.",
        f"{branch(' after turn 2')}\n\nOsprey?",
        f"Brown.\n\n{branch(' after turn 5')}\n\nFierce.",
    ]
    history = Copy(machine, chat.id).text
    assert [word for word in ("Large", "Heron", "Osprey", "Brown", "Fierce") if word in history] == [
        "Large",
        "Osprey",
        "Fierce",
    ]

    take(machine, host, chat.after("Grey.").talk("Egret?", "White."))
    assert texts(machine, chat)[6:] == [f"{branch(' after turn 4')}\n\nEgret?", "White."]
    history = Copy(machine, chat.id).text
    assert "Heron" in history and "Egret" in history and "Osprey" not in history


def test_an_import_stops_when_the_settings_change_and_goes_on_when_run_again(machine, monkeypatch):
    chats = [Conversation(name).talk(f"About the {name}", "Noted.") for name in ("pelican", "walrus")]
    export, finish = (
        zipped(machine.home / "export.zip", {"conversations.json": as_json("chatgpt", *chats)}),
        SessionWriter.finish,
    )

    def then_change(writer):
        finish(writer)
        config.save(machine.state, "redact_patterns", ["walrus"])

    monkeypatch.setattr(SessionWriter, "finish", then_change)
    assert "changed while this was running" in machine.run("import", export, code=1).stderr
    report = machine.json("import", export)
    assert (report["imported"], len(report["present"])) == (1, 1)
    assert "pelican" in machine.text() and "walrus" not in machine.text() and not machine.git("status", "--porcelain")


def test_the_branch_that_chatgpt_shows_comes_last_even_if_it_is_older(machine):
    chat = Conversation("Birds").talk("Pelican?", "Large.").after(None).talk("Heron?", "Grey.").after("Large.")
    take(machine, "chatgpt", chat)
    assert texts(machine, chat) == ["Heron?", "Grey.", f"{branch('')}\n\nPelican?", "Large."]


@BOTH
def test_a_later_export_adds_only_what_is_new_and_nothing_that_was_removed(machine, host):
    grows, same, forgotten = (
        Conversation(name).talk(f"About {name}", "Noted.") for name in ("pelican", "heron", "eel")
    )
    take(machine, host, grows, same, forgotten, options=["--project", "birds"])
    before = machine.files()
    assert len(take(machine, host, grows, same, forgotten)["present"]) == 3 and machine.files() == before

    machine.run("forget", forgotten.id, "--yes")
    machine.edit(machine.json("show", grows.id)["path"], "Noted.", "Edited.")
    same.title = "Renamed"
    report = take(machine, host, grows.talk("More", "Yes."), same, forgotten, Conversation("New").talk("Osprey"))
    assert (report["added"], report["updated"]) == ({"session": 1}, {"session": 1})
    assert [each["reason"] for each in report["skipped"]] == ["it was forgotten"]
    assert texts(machine, grows) == ["About pelican", "Edited.", "More", "Yes."]
    assert [machine.json("show", same.id)[key] for key in ("title", "project")] == ["Renamed", "birds"]

    machine.run("exclude", grows.id)
    assert not take(machine, host, grows.talk("Gannet", "Yes."))["updated"]
    machine.run("exclude", grows.id, "--undo")
    assert take(machine, host, grows)["updated"]


def test_two_machines_that_import_the_same_chat_hold_each_turn_once(pair):
    chat = Conversation("Birds").talk("Pelican?", "Large.")
    take(pair[0], "chatgpt", chat)
    take(pair[1], "chatgpt", chat.talk("Heron?", "Grey."))
    for machine in (*pair, pair[0]):
        machine.run("sync")
    assert texts(pair[0], chat) == ["Pelican?", "Large.", "Heron?", "Grey."] and len(pair[0].hits("pelican")) == 1


def test_chatgpts_tools_attachments_and_citations_are_kept_and_its_boilerplate_is_not(machine):
    cite = "\ue200cite\ue202turn0search1\ue201"
    chat = Conversation(None).add("system", "You are ChatGPT")
    chat.add("user", {"content_type": "user_editable_context", "user_instructions": "Be terse"})
    parts = [{"content_type": "image_asset_pointer"}, {"content_type": "audio_transcription", "text": "Plot the tides"}]
    chat.add("user", {"content_type": "multimodal_text", "parts": parts}, metadata={"attachments": [{"name": "t.csv"}]})
    chat.add("assistant", {"content_type": "thoughts", "thoughts": [{"summary": "Musing", "content": "Hmm"}]})
    chat.add("assistant", {"content_type": "code", "text": "plot(tides)"}, recipient="python")
    chat.add("tool", {"content_type": "execution_output", "text": "Saved tides.png"}, name="python")
    chat.add("assistant", json.dumps({"name": "Report", "content": "Spring tides"}), recipient="canmore.create_textdoc")
    chat.add("assistant", {"content_type": "hologram", "shape": "cube"})
    references = {"content_references": [{"matched_text": cite, "alt": "([Port](https://example.com))"}]}
    chat.add("assistant", f'In \ue200entity\ue202["city","Brest",0]\ue201 {cite}.【4†source】', metadata=references)
    assert "hologram" in take(machine, "chatgpt", chat)["notices"][0]
    prompt, reply = texts(machine, chat)
    assert prompt == "[image]\n\nPlot the tides\n\n[file: t.csv]"
    assert reply.count("[!example]") == 1 and "Saved tides.png" in reply and "Canvas: Report\n> Spring tides" in reply
    assert reply.endswith("In Brest ([Port](https://example.com)).")
    assert not any(text in machine.text() for text in ("You are ChatGPT", "Be terse", "Musing", "Another branch"))


def test_claudes_tools_artifacts_and_pasted_text_are_kept(machine):
    chat = Conversation("").add(
        "user", "See this", attachments=[{"file_name": "", "extracted_content": "A long paste"}]
    )
    blocks = [
        {"type": "thinking", "thinking": "Musing"},
        {"type": "tool_use", "name": "web_search", "input": {"query": "tides"}},
        {"type": "tool_result", "name": "web_search", "content": [{"type": "knowledge", "title": "Port of Brest"}]},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Plot", "content": "plot(tides)\n" * 900}},
        {"type": "text", "text": "Done."},
    ]
    take(machine, "claude-ai", chat.add("assistant", blocks))
    prompt, reply = texts(machine, chat)
    assert "A long paste" in prompt and "Port of Brest" in reply and reply.count("plot(tides)") == 900
    assert "Musing" not in reply and "not supported" not in reply


def test_an_older_claude_export_has_only_text_and_no_parents(machine):
    record = Conversation("Birds").talk("Pelican?", "Large.", "Heron?").claude_ai()
    for message in record["chat_messages"]:
        del message["content"], message["parent_message_uuid"]
    (machine.home / "conversations.json").write_text(json.dumps([record]))
    machine.run("import", machine.home / "conversations.json")
    assert [turn["text"] for turn in machine.json("show", record["uuid"])["turns"]] == ["Pelican?", "Large.", "Heron?"]


@pytest.mark.parametrize("form", ["numbered", "folder", "nested", "utf-8-sig", "utf-16", "one conversation"])
def test_every_form_of_an_export_gives_the_same_sessions(machine, form):
    chats = (
        Conversation("One").talk("Café 🦆 " * 30_000, "half \ud83e an \udd86 emoji \\ud83e"),
        Conversation("Two").talk("Hi"),
    )
    files = {f"conversations-00{number}.json": as_json("chatgpt", chat) for number, chat in enumerate(chats)}
    path = machine.home / "export"
    if form == "folder":
        zipfile.ZipFile(zipped(machine.home / "a.zip", files)).extractall(path)
    elif form == "numbered":
        zipped(path, {f"export/{name}": text for name, text in files.items()} | {"__MACOSX/._conversations.json": "\0"})
    elif form == "nested":
        zipped(path, {"User Online Activity/Conversations_1.zip": zipped(machine.home / "a.zip", files).read_bytes()})
    elif form == "one conversation":
        path.mkdir()
        for name, text in files.items():
            (path / name).write_text(text[1:-1])
    else:
        path.write_text(as_json("chatgpt", *chats), form)
    assert machine.json("import", path, "--strict")["imported"] == 2
    assert texts(machine, chats[0]) == [("Café 🦆 " * 30_000).strip(), "half \ufffd an \ufffd emoji \\ud83e"]


def test_a_bad_conversation_is_named_and_the_others_are_taken(machine, monkeypatch):
    monkeypatch.setattr(chat_files, "LARGEST_CONVERSATION", 400_000)
    circle = Conversation("Circle").talk("Round", "And round")
    record = circle.chatgpt()
    record["mapping"][circle.messages[0]["id"]]["parent"] = circle.last
    large, good = Conversation("Large").talk(*["word " * 10_000] * 20), Conversation("Good").talk("Pelican?")
    records = json.dumps([large.chatgpt(), 7, {"mapping": [1]}, record, good.chatgpt(), large.chatgpt()])
    (file := machine.home / "conversations.json").write_text(records[:-900_000])
    report = machine.json("import", file)
    assert report["imported"] == 2 and texts(machine, circle) == ["Round", "And round"]
    reasons = ["past the limit for one conversation", "no conversation", "no messages", "cut off"]
    assert all(reason in each["reason"] for reason, each in zip(reasons, report["skipped"], strict=True))
    machine.run("import", file, "--strict", code=1)


def test_what_is_past_the_limit_or_damaged_is_refused_before_anything_is_written(machine, monkeypatch):
    text = as_json("chatgpt", Conversation("Birds").talk("Pelican?", "Large."))
    with (large := machine.home / "renamed.json").open("w") as file:
        file.write(text)
        file.truncate(3 * 10**9)
    assert "it is 3.00 GB, and the limit for a chat export is 2 GB" in machine.run("import", large, code=1).stderr
    large.unlink()

    whole = zipped(machine.home / "export.zip", {"conversations.json": text + " " * 10**6})
    (cut := machine.home / "cut.zip").write_bytes(whole.read_bytes()[:-40])
    assert "damaged or incomplete" in machine.run("import", cut, code=1).stderr
    other = zipped(machine.home / "other.zip", {"notes.txt": "x"})
    assert "holds no conversations.json" in machine.run("import", other, code=1).stderr
    monkeypatch.setattr(chat_files, "LARGEST_EXPORT", 10**6)
    assert "it unpacks to" in machine.run("import", whole, code=1).stderr
    assert not machine.notes()
