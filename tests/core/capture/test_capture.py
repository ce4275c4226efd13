"""What a conversation looks like once it is a note."""

import json
import re

import pytest
import yaml

from support.made_up import github_token


def properties(file):
    return yaml.safe_load(file.read_text().split("---\n")[1])


def test_a_session_becomes_a_note_with_properties_and_numbered_turns(machine):
    transcript = machine.transcript().talk("Totals are off by a cent", "Let me look.")
    transcript.tool(
        "Edit", "done", file_path="/home/dev/shop/src/cart.py", old_string="round(x, 1)", new_string="round(x, 2)"
    )
    transcript.assistant("Fixed.").user("Thanks").save()
    assert machine.json("scan")["new"] == 1

    file = machine.file_of(transcript)
    assert re.fullmatch(
        r"sessions/shop/2026-03-01/totals-are-off-by-a-cent-\w{8}\.md", str(file.relative_to(machine.vault))
    )
    expected = {"kind": "session", "title": "Totals are off by a cent", "project": "shop", "host": "claude-code"}
    expected |= {"session_id": transcript.session_id, "branch": "main", "turns": 3, "files": ["src/cart.py"]}
    assert properties(file).items() >= expected.items()
    assert re.findall(r"^# .*", file.read_text(), re.M) == ["# 1 · User", "# 2 · Assistant", "# 3 · User"]
    assert "> [!example]- Edit · src/cart.py\n> ```diff\n> - round(x, 1)\n> + round(x, 2)\n> ```" in file.read_text()
    assert machine.git("status", "--porcelain") == ""


def test_the_best_title_wins_and_the_file_keeps_its_name(machine):
    transcript = machine.transcript().raw(type="summary", summary="Another session", leafUuid="elsewhere")
    transcript.user("hi").assistant("Hello").user("Hey Claude, can you please tidy the importer? It is a mess.").save()
    machine.run("scan")
    file = machine.file_of(transcript)
    assert properties(file)["title"].startswith("Tidy the importer")

    for record, title in [
        ({"type": "summary", "summary": "Importer summary", "leafUuid": transcript.last}, None),
        ({"type": "ai-title", "aiTitle": "Importer clean-up"}, "Importer clean-up"),
        ({"type": "custom-title", "customTitle": "my: own # title"}, "my: own # title"),
        ({"type": "ai-title", "aiTitle": "A later guess"}, "my: own # title"),
    ]:
        transcript.raw(**record).save()
        machine.run("scan")
        assert title in (None, properties(file)["title"])
    assert machine.file_of(transcript) == file


def test_a_summary_of_this_very_session_is_its_title(machine):
    transcript = machine.transcript().talk("look at this", "Done")
    transcript.records.insert(0, {"type": "summary", "summary": "Importer rewrite", "leafUuid": transcript.last})
    transcript.save()
    machine.run("scan")
    assert machine.notes()[0]["title"] == "Importer rewrite"


def test_parallel_calls_get_their_own_results(machine):
    transcript = machine.transcript().user("Check both")
    transcript.call("a", "Bash", command="echo first").call("b", "Bash", command="echo second")
    transcript.result("b", "output two").result("a", "output one").save()
    machine.run("scan")
    reply = machine.turns(transcript)[1][1]
    assert re.findall(r"\n> (echo \w+|output \w+)", reply) == ["echo first", "output one", "echo second", "output two"]


def test_a_rewind_keeps_both_branches_and_says_where_it_went_back_to(machine):
    transcript = machine.transcript().talk("Start", "Ready")
    fork_point = transcript.last
    transcript.talk("Try Decimal", "It changes the type").save()
    machine.run("scan")
    transcript.last = fork_point
    transcript.talk("Use cents instead", "Done").save()
    machine.run("scan")
    turns = machine.turns(transcript)
    assert turns[2:4] == [("user", "Try Decimal"), ("assistant", "It changes the type")]
    assert turns[4] == ("user", "*Rewound to before turn 3:*\n\nUse cents instead")


def test_a_fork_is_a_whole_session_linked_to_its_origin(machine):
    origin = machine.capture("Plan the launch", "Here is a plan")
    fork = machine.transcript()
    fork.records = [record | {"sessionId": fork.session_id} for record in origin.records]
    fork.talk("What if we wait?", "Then March").save()
    machine.run("scan")
    assert [text for _, text in machine.turns(fork)] == [
        "Plan the launch",
        "Here is a plan",
        "What if we wait?",
        "Then March",
    ]
    assert len(machine.turns(origin)) == 2
    assert properties(machine.file_of(fork))["shares_history_with"].startswith(f"[[{machine.file_of(origin).stem}|")


def test_an_old_style_resume_into_a_new_file_is_that_files_session(machine):
    first = machine.capture("Begin", "Begun")
    second = machine.transcript()
    second.records = list(first.records)
    second.talk("Go on", "Going").save()
    machine.run("scan")
    assert (len(machine.turns(first)), len(machine.turns(second))) == (2, 4)


def test_compaction_keeps_earlier_turns_and_folds_the_summary(machine):
    transcript = machine.transcript().talk("Long story", "Indeed")
    transcript.record("system", subtype="compact_boundary", content="Conversation compacted")
    summary = "This session is being continued from a previous conversation.\n\nSummary: a long story"
    transcript.user(summary, isCompactSummary=True).talk("And then?", "The end").save()
    machine.run("scan")
    turns = machine.turns(transcript)
    assert [role for role, _ in turns] == ["user", "assistant", "user", "assistant"]
    assert turns[1][1] == "Indeed\n\n> [!info]- Conversation compacted\n> Summary: a long story"


@pytest.mark.parametrize("scan_between", [False, True])
@pytest.mark.parametrize("ending", ["attachment", "message", "removed", "taken back", "killed"])
def test_a_prompt_typed_while_the_agent_works_is_kept_once(machine, ending, scan_between):
    transcript = machine.transcript().talk("Refactor", "Working").queue("enqueue", "keep the API").save()
    if scan_between:
        machine.run("scan")
    if ending == "attachment":
        transcript.queue("remove").record("attachment", attachment={"type": "queued_command", "prompt": "keep the API"})
    elif ending == "message":
        transcript.queue("dequeue").user("keep the API")
    elif ending != "killed":
        transcript.queue("remove") if ending == "removed" else transcript.queue("popAll", "keep the API")
    if ending != "killed":
        transcript.assistant("Kept")
    transcript.save()
    machine.run("scan")
    role, text = machine.turns(transcript)[2]
    assert role == "user" and text.endswith("keep the API")
    assert machine.text().count("keep the API") == 1


def test_the_users_words_inside_tool_results_are_kept_whole(machine):
    reason = "use pnpm " + "because of the lockfile " * 200
    transcript = machine.transcript().user("Install it")
    rejection = (
        f"The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{reason}"
    )
    transcript.tool("Bash", rejection, is_error=True, command="npm install")
    transcript.call("q", "AskUserQuestion", questions=[{"question": "Which colour?"}])
    transcript.result("q", "User has answered", toolUseResult={"answers": {"Which colour?": "teal, always"}}).save()
    machine.run("scan")
    assert reason.strip() in machine.text()
    assert "Which colour? → teal, always" in machine.text()


def test_commands_and_shell_input_are_the_users(machine):
    transcript = machine.transcript()
    transcript.user("<command-name>/clear</command-name><command-args></command-args>")
    transcript.user(
        "<command-message>plan</command-message>\n<command-name>/plan</command-name>\n"
        "<command-args>a wiki</command-args>"
    )
    transcript.user("The expanded command", isMeta=True).assistant("Planned")
    transcript.user("<bash-input>make lint</bash-input>").user(
        "<bash-stdout>\x1b[31m2 errors\x1b[0m</bash-stdout>"
    ).save()
    machine.run("scan")
    turns = machine.turns(transcript)
    assert turns[0] == ("user", "/plan a wiki")
    assert turns[2][0] == "user" and "make lint" in turns[2][1] and "> 2 errors\n" in turns[2][1]


def test_boilerplate_images_thinking_and_recalled_text_are_dropped(machine):
    transcript = machine.transcript()
    transcript.record("attachment", attachment={"type": "hook_additional_context", "content": ["NOISE"]})
    transcript.raw(type="api-request-blob", message={"role": "user", "content": "NOISE"})
    image = {"type": "image", "source": {"data": "NOISE"}}
    opened = {"type": "text", "text": "<ide_opened_file>NOISE</ide_opened_file>"}
    prompt = "Why is a <system-reminder> tag closed by </system-reminder> here?"
    transcript.user([opened, image, {"type": "text", "text": f"{prompt}\n<system-reminder>NOISE</system-reminder>"}])
    transcript.block({"type": "thinking", "thinking": "NOISE"})
    transcript.tool("mcp__memvault__search", "NOISE", query="tags").tool(
        "Bash", "NOISE", command="memvault search tags"
    )
    transcript.user("<local-command-stdout>NOISE</local-command-stdout>").save()
    machine.run("scan")
    assert "NOISE" not in machine.text()
    assert machine.turns(transcript)[0] == ("user", f"[image]\n\n{prompt}")


@pytest.mark.parametrize(
    "prompt", ["<task-notification> keeps showing up, why?", "What is this: <system-reminder>X</system-reminder>"]
)
def test_a_prompt_about_the_clients_own_tags_is_kept(machine, prompt):
    assert machine.turns(machine.capture(prompt)) == [("user", prompt)]


def test_a_setting_keeps_thinking_from_then_on(machine):
    transcript = machine.transcript().user("Think").block({"type": "thinking", "thinking": "first musing"}).save()
    machine.run("scan")
    machine.run("config", "set", "keep_thinking", "true")
    transcript.block({"type": "thinking", "thinking": "second musing"}).save()
    machine.run("scan")
    assert "> [!quote]- Thinking\n> second musing" in machine.text()
    assert "first musing" not in machine.text()


@pytest.mark.parametrize("child_first", [False, True])
def test_a_subagent_is_a_note_linked_to_its_parent(machine, child_first):
    parent = machine.transcript().talk("Find callers", "Asking an agent")
    child = parent.subagent().talk("List every caller of total()", "Only cart.py").save()
    child.path.with_suffix(".meta.json").write_text(json.dumps({"agentType": "Explore", "description": "Caller hunt"}))
    if child_first:
        machine.run("scan")
    machine.run("scan", parent.save().path)
    (hit,) = machine.hits("cart.py")
    found = properties(machine.vault / hit["path"])
    assert (found["title"], found["agent"], found["project"]) == ("Caller hunt", "Explore", "shop")
    assert found["parent"] == f"[[{machine.file_of(parent).stem}|Find callers]]"
    assert f"Subagent {hit['id']}: Caller hunt" in machine.run("show", parent.session_id[:8]).stdout


def test_a_subagent_that_an_old_client_wrote_into_the_same_file_gets_its_own_note(machine):
    transcript = machine.transcript().user("Explore").call("t", "Task", description="Look", prompt="Look around")
    main, transcript.last = transcript.last, None
    transcript.user("Look around", isSidechain=True).assistant("A side finding", isSidechain=True)
    transcript.last = main
    transcript.result("t", "Report").assistant("All done").save()
    machine.run("scan")
    assert len(machine.notes()) == 2
    assert [role for role, _ in machine.turns(transcript)] == ["user", "assistant"]
    assert machine.hits("side finding")[0]["session_id"].startswith(f"{transcript.session_id}/agent-")


def test_one_line_is_a_session_but_empty_and_warm_up_files_are_not(machine):
    kept = machine.transcript().user("Only this").save()
    machine.transcript().save()
    machine.transcript().raw(type="summary", summary="Old", leafUuid="x").save()
    machine.transcript().user("<command-name>/exit</command-name>").save()
    kept.subagent("one").talk("Warmup", "I'm ready to help").save()
    kept.subagent("two").assistant("I'm ready to explore").save()
    assert machine.json("scan", "--strict")["skipped"] == []
    assert [note["title"] for note in machine.notes()] == ["Only this"]


@pytest.mark.parametrize("in_side_file", [False, True])
def test_an_error_on_the_last_line_of_a_long_log_is_searchable(machine, in_side_file):
    log = "building started\n" + "compiling one more module\n" * 20_000 + "FATAL: quokka table is missing"
    transcript = machine.transcript().user("Build it")
    if in_side_file:
        side_file = transcript.path.with_suffix("") / "tool-results" / "b1.txt"
        side_file.parent.mkdir(parents=True)
        side_file.write_text(log)
        log = (
            "<persisted-output>\nOutput too large. Full output saved to: /gone/tool-results/b1.txt\n</persisted-output>"
        )
    transcript.tool("Bash", log, command="make").save()
    machine.run("scan")
    assert machine.hits("quokka table")[0]["turn"] == 2
    assert "building started" in machine.text()
    assert machine.file_of(transcript).stat().st_size < 4000


@pytest.mark.parametrize(
    "title", ["why?", "a:b", "CON", "../x", "x" * 300, "数据库" * 100, "caf\u00e9", "cafe\u0301", "...", "API"]
)
def test_any_title_gives_a_distinct_portable_name(machine, title):
    for name in (title, title.lower()):
        machine.transcript(cwd=f"/srv/{name.replace('/', '')[:50]}").user("Hello there").raw(
            type="custom-title", customTitle=name
        ).save()
    machine.run("scan")
    paths = [note["path"] for note in machine.notes()]
    assert len({path.casefold() for path in paths}) == 2
    for name in (name for path in paths for name in path.split("/")):
        assert re.fullmatch(r"[\w-]+(\.md)?", name) and len(name.encode()) < 150
        assert name.upper() not in ("CON", "NUL")


@pytest.mark.parametrize(
    "command, is_kept",
    [
        ("cd ~/shop && memvault show 3f2a9c 2>&1 | head", False),
        ("memvault handoff show", False),
        ("memvault export --format markdown", False),
        ("memvault show 3f2a9c && make test", True),
    ],
)
def test_recalled_text_is_not_captured_again(machine, command, is_kept):
    machine.transcript().user("Look").tool("Bash", "A walrus", command=command).save()
    machine.run("scan")
    assert ("walrus" in machine.text()) == is_kept


def test_a_session_goes_on_after_a_line_is_typed_above_its_frontmatter(machine):
    transcript = machine.capture("First", "Yes")
    machine.edit(machine.file_of(transcript), "---\nid:", "My remark\n---\nid:")
    transcript.talk("Second", "Yes").save()
    for _ in range(2):
        machine.run("scan")
    assert [machine.text().count(line) for line in ("My remark", "\nFirst\n", "\nSecond\n")] == [1, 1, 1]


def test_turns_come_back_after_a_held_back_edit_is_discarded_with_git(machine):
    transcript = machine.capture("First", "Yes")
    machine.edit(machine.file_of(transcript), "\nYes\n", f"\nYes {github_token()}\n")
    transcript.talk("Second", "Yes").save()
    machine.run("scan")
    machine.git("checkout", "--", ".")
    machine.run("scan")
    assert [text for _, text in machine.turns(transcript)] == ["First", "Yes", "Second", "Yes"]
