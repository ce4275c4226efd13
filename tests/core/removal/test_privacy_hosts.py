"""Exclusion, and keeping recalled text out, for the hosts whose transcripts make that harder."""

import json

from support.hosts_transcripts import Codex, CursorAgent, Gemini


def thread(machine, number, parent=None):
    codex = Codex(machine.home, f"019cad0{number}-0000-7000-8000-00000000000{number}")
    codex.meta["parent_thread_id"] = parent and parent.session_id
    return codex.talk(f"A walrus, number {number}", "Yes").save()


def test_a_session_is_excluded_by_the_start_of_its_id_or_its_files_name(machine):
    first, second = thread(machine, 1), thread(machine, 2)
    gemini = Gemini(machine.home).talk("A walrus", "Yes").save()
    for ref in (first.session_id[:8], second.path.stem, gemini.path.stem):
        machine.run("exclude", ref)
    assert "fits 0 sessions" in machine.run("exclude", "rollout-2026", code=1).stderr
    machine.run("scan")
    assert machine.notes() == []


def test_a_subagents_subagent_goes_with_the_session(machine):
    top = thread(machine, 1)
    middle = thread(machine, 2, top)
    machine.run("exclude", top.session_id)
    machine.run("scan")
    thread(machine, 3, middle)
    machine.run("scan")
    assert machine.notes() == []
    machine.run("exclude", top.session_id, "--undo")
    machine.run("scan")
    assert len(machine.json("forget", top.session_id, "--yes")["forgotten"]) == 3


def test_output_from_an_excluded_folder_stays_out_however_it_arrives(machine):
    machine.run("exclude", "/srv/private")
    codex = Codex(machine.home).user("Look around")
    script = 'const r = await tools.exec_command({cmd: "cat a", workdir: "/srv/private"}); text(r.output);'
    codex.item("custom_tool_call", name="exec", input=script, call_id="a")
    codex.item("custom_tool_call_output", call_id="a", output="A walrus").user("And again")
    for call, name, arguments in (
        ("b", "exec_command", {"cmd": "make", "workdir": "/srv/private/app"}),
        ("c", "write_stdin", {"session_id": 7, "chars": ""}),
    ):
        codex.item("function_call", name=name, arguments=json.dumps(arguments), call_id=call)
        codex.item("function_call_output", call_id=call, output="A walrus")
    codex.shell("ls", "A quince").assistant("Done").save()
    Gemini(machine.home).user("Read").tool("read_many_files", "A walrus", include=["x", "../private/a"]).save()
    CursorAgent(machine.home, cwd="/srv/private/gone").talk("A walrus", "Yes").save()
    machine.run("scan")
    assert "A quince" in machine.text() and "walrus" not in machine.text() and len(machine.notes()) == 2


def test_what_claude_memorys_tools_recall_is_not_captured_again(machine):
    machine.transcript().user("Recall").tool("mcp__claude-memory__search_memory", "A walrus", query="x").save()
    Gemini(machine.home).user("Recall").tool("mcp_claude-memory_get_session", "A walrus", filepath="x").save()
    machine.run("scan")
    assert len(machine.notes()) == 2 and "walrus" not in machine.text()


def test_a_gemini_project_may_be_called_chats(machine):
    gemini = Gemini(machine.home, cwd="").talk("Hello there", "Yes")
    gemini.path = machine.home / ".gemini/tmp/chats/chats" / gemini.path.name
    gemini.save()
    machine.run("scan")
    assert "parent_id" not in machine.file_of(gemini).read_text()
