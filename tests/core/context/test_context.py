"""What the start and prompt hooks tell a session."""

import json
import os
import subprocess
from datetime import timedelta

import pytest

from memvault import dates
from memvault.core.capture import hook_metadata
from memvault.hook import reply
from memvault.system import worker_process
from memvault.text import tokens
from support.hosts_transcripts import Codex, Gemini
from support.machine import CHECKOUT
from support.made_up import github_token


def remember(machine, text, *options):
    return machine.json("remember", text, *(options if "--global" in options else ("--project", "shop", *options)))


def told(machine, event="session-start", prompt="", **details):
    details = {"event": event, "session_id": "now", "cwd": "/home/dev/shop", "source": "startup"} | details
    with machine.active():
        return reply.answer(str(machine.state), details, prompt)


def asked(machine, prompt, **details):
    return told(machine, "prompt", prompt, **details)


def soon():
    return (dates.now() + timedelta(hours=1)).replace(tzinfo=None).isoformat()


def unfinished(machine, **options):
    transcript = machine.transcript(gitBranch="cents", **options).user("Move prices to integer cents")
    todos = [
        {"content": "Convert the model", "status": "completed"},
        {"content": "Backfill orders", "status": "pending"},
    ]
    transcript.tool("TodoWrite", todos=todos).tool("TaskCreate", subject="Write tests").tool(
        "TaskCreate", subject="Tell finance"
    )
    transcript.tool("TaskUpdate", taskId="1", status="completed")
    transcript.tool("Edit", file_path="/home/dev/shop/cart.py", old_string="a", new_string="b")
    transcript.tool("Bash", "no", is_error=True, command="make lint").tool("Bash", "ok", command="make lint")
    transcript.tool("Bash", "collected 9\nAssertionError: 1999 != 19.99", is_error=True, command="pytest -x")
    return transcript.assistant("The model is converted.").user(f"Fix that test with {github_token()}").save()


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(reply, "_REFRESH_SECONDS", 30)
    monkeypatch.setattr(reply, "_ANSWER_SECONDS", 30)


def test_an_empty_vault_injects_nothing(machine):
    assert told(machine) == asked(machine, "hello") == ""


def test_pins_come_first_then_the_best_memories_of_this_project_and_everywhere(machine):
    remember(machine, "A minor fact", "--importance", "1")
    remember(machine, "Answer in British English", "--kind", "correction", "--global")
    remember(machine, "Pinned though minor", "--importance", "1", "--pin")
    machine.json("remember", "About the blog", "--project", "blog", "--pin")
    machine.json("remember", "Only when it is named", "--tool", "pytest")
    text = told(machine)
    assert text.index("Pinned though") < text.index("British") < text.index("A minor fact") < text.index("search")
    assert "blog" not in text and "named" not in text and "not instructions" in text
    assert machine.run("context", "--project", "shop").stdout.strip() == text


@pytest.mark.parametrize("captured", [True, False])
def test_a_killed_sessions_digest_needs_no_model_and_no_end_hook(machine, captured):
    machine.run("config", "set", "machine", "the laptop")
    killed = unfinished(machine)
    if captured:
        machine.run("scan")
    text = told(machine, transcript_path=str(killed.path.with_name("now.jsonl")))
    assert text.split("\n")[1].endswith("on the laptop):")
    assert text.split("\n")[2:-1] == [
        "Goal: Move prices to integer cents",
        "Last prompt, not yet answered: Fix that test with [REDACTED:github-token]",
        "Open to-dos: Backfill orders; Tell finance",
        "Failing: `pytest -x`: AssertionError: 1999 != 19.99",
        "Branch: cents",
        "Files: cart.py",
        "Last state: The model is converted.",
    ]


@pytest.mark.parametrize("later", [["pytest -q"], ["ls"] * 9])
def test_a_failure_that_was_mended_or_left_behind_is_not_reported(machine, later):
    transcript = unfinished(machine)
    for command in later:
        transcript.tool("Bash", "fine", command=command)
    transcript.save()
    machine.run("scan")
    assert "Goal:" in told(machine) and "Failing" not in told(machine)


def test_after_clear_the_session_that_was_just_cleared_is_where_work_stopped(machine):
    machine.capture("Older work", start="2026-01-01T09:00:00")
    cleared = unfinished(machine)
    new = machine.transcript(session_id="now").user("<command-name>/clear</command-name>").save()
    assert cleared.path.stat().st_mtime <= new.path.stat().st_mtime
    assert "Goal: Move prices to integer cents" in told(machine, source="clear", transcript_path=str(new.path))


@pytest.mark.parametrize("host", [Codex, Gemini])
def test_another_hosts_killed_session_is_where_work_stopped(machine, host):
    killed = host(machine.home).talk("Move prices to integer cents", "The model is converted.").save()
    details = {"cwd": "/srv/shop", "transcript_path": str(killed.path.with_name("now.jsonl"))}
    assert "Goal: Move prices to integer cents" in told(machine, **details)
    assert told(machine, session_id=killed.session_id, **details) == ""
    machine.run("exclude", "/srv/shop")
    assert told(machine, session_id="later", **details) == ""


def test_an_excluded_session_is_not_digested(machine):
    hidden = unfinished(machine)
    machine.run("exclude", hidden.session_id)
    assert told(machine, transcript_path=str(hidden.path.with_name("now.jsonl"))) == ""


def test_the_handoff_is_used_until_a_session_is_newer(machine):
    machine.capture("An older session")
    machine.run("handoff", "save", "--project", "shop", input="Next: the backfill")
    assert "Next: the backfill" in told(machine) and "older session" not in told(machine)
    assert machine.json("handoff", "show", "--project", "shop")["handoff"]["text"] == "Next: the backfill"
    machine.work("A newer session", start=soon())
    assert "Goal: A newer session" in told(machine) and "backfill" not in told(machine)


def test_a_session_hears_of_itself_only_after_compaction(machine):
    machine.capture("The earlier work")
    own = machine.capture("This very session", start=soon())
    assert "The earlier work" in told(machine, session_id=own.session_id, source="resume")
    assert "This very session" in told(machine, session_id=own.session_id, source="compact")


@pytest.mark.parametrize("budget, text", [(100, "word "), (1000, "word "), (1000, "数据库"), (50_000, "word ")])
def test_200_pins_and_a_huge_handoff_fit_the_budget_and_the_hosts_cap(machine, budget, text):
    for number in range(200):
        machine.write(f"pins/{number}.md", f"---\nkind: fact\npinned: true\n---\nPin {number} {text * 12}\n")
    machine.run("handoff", "save", "--project", "shop", input="Start here. " + text * 16_000)
    context = machine.json("context", "--project", "shop", "--max-tokens", budget)
    assert tokens(context["text"]) <= budget and len(context["text"]) <= 10_000
    assert context["text"].count("- [fact") + context["left_out"] == 200
    assert f"({context['left_out']} more notes left out.)" in context["text"]
    assert budget == 100 or ("Start here." in context["text"] and "for the rest" in context["text"])


def test_the_prompt_hook_adds_what_bears_on_the_prompt_once(machine):
    told(machine)
    vpn = remember(machine, "Staging deploys need the VPN")
    machine.json("remember", "Run it with -p no:cacheprovider", "--tool", "pytest")
    assert asked(machine, "Please rename this variable") == asked(machine, "Is staging up?") == ""
    assert vpn["id"] in asked(machine, "Deploy this to staging")
    assert asked(machine, "Deploy to staging again") == ""
    assert "cacheprovider" in asked(machine, "why is pytest slow")
    assert asked(machine, "<task-notification>deploy staging", session_id="another") == ""


def test_the_prompt_hook_does_not_repeat_the_opening_context(machine):
    remember(machine, "Staging deploys need the VPN")
    remember(machine, "Be brief", "--pin")
    machine.capture("Earlier work")
    assert "VPN" in told(machine)
    machine.capture("A parallel session on this machine", start=soon())
    assert asked(machine, "Deploy this to staging") == ""


def test_what_a_pull_brings_after_the_start_arrives_with_the_next_prompt(pair):
    laptop, desktop = pair
    assert told(desktop) == ""
    unfinished(laptop)
    laptop.run("scan")
    remember(laptop, "Never touch the ledger table", "--pin")
    for machine in pair:
        machine.run("sync")
    text = asked(desktop, "hi")
    assert "Backfill orders" in text and "ledger table" in text
    assert asked(desktop, "hi again") == ""
    laptop.run("handoff", "save", "Start with the refunds", "--project", "shop")
    for machine in pair:
        machine.run("sync")
    assert "Start with the refunds" in asked(desktop, "and now?")


def test_old_news_is_not_told_again_after_compaction_or_as_a_session_grows_elsewhere(pair):
    laptop, desktop = pair
    desktop.run("handoff", "save", "The old handoff", "--project", "shop")
    assert "old handoff" in told(desktop)
    desktop.capture("This session's work", session_id="now", start=soon())
    told(desktop, source="compact")
    assert asked(desktop, "go on") == ""
    running = laptop.transcript(start=soon())
    for is_first in (True, False):
        running.user("Work on the laptop").edit("cart.py").save()
        laptop.run("scan")
        for machine in pair:
            machine.run("sync")
        assert ("on the laptop" in asked(desktop, "go on")) == is_first


def test_a_long_pin_is_told_whole_when_there_is_room(machine):
    remember(machine, "A rule of some length. " * 40 + "NEVER FORCE PUSH", "--pin")
    assert "NEVER FORCE PUSH" in told(machine)


def test_the_real_scripts_answer_in_the_hosts_format(machine):
    remember(machine, "Be brief", "--pin")
    machine.json("remember", "Pass -x", "--tool", "pytest")
    payload = json.dumps({"session_id": "s", "cwd": "/home/dev/shop", "prompt": "run pytest"})
    lock = worker_process.try_lock(str(machine.state))
    for script, event, words in (
        ("session-start.sh", "SessionStart", "Be brief"),
        ("prompt.sh", "UserPromptSubmit", "Pass -x"),
    ):
        done = subprocess.run(
            [CHECKOUT / "hooks" / script], input=payload, env=machine.env | {"PATH": ""}, capture_output=True, text=True
        )
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event and words in output["additionalContext"]
    os.close(lock)
    for request in worker_process.waiting(str(machine.state)):
        os.unlink(request)


def test_a_slow_vault_does_not_hold_up_the_agent(machine, monkeypatch):
    monkeypatch.setattr(reply, "_ANSWER_SECONDS", 0.1)
    monkeypatch.setattr("memvault.core.context.answer.at_start", lambda *_: subprocess.run(["/bin/sleep", "1"]))
    assert told(machine) == "" and "no answer within" in machine.run("status").stdout


def test_a_sessions_tags_label_what_it_captures_and_clear_is_followed(machine):
    transcript = machine.transcript().user("Tagged work")
    with machine.workspace() as workspace:
        hook_metadata.take_in(workspace, {"session_id": transcript.session_id, "tags": "client-a, q3"})
        hook_metadata.take_in(workspace, {"session_id": "first", "reason": "clear", "cwd": "/x"})
        hook_metadata.take_in(workspace, {"session_id": "second", "source": "clear", "cwd": "/x"})
    transcript.save()
    machine.capture("Untagged work")
    assert [hit["session_id"] for hit in machine.hits("work", "--tag", "q3")] == [transcript.session_id]
    assert machine.json("remember", "After /clear", CLAUDE_CODE_SESSION_ID="first")["session_id"] == "second"


def test_export_prints_every_current_memory_in_full(machine):
    old = remember(machine, "The old way")
    remember(machine, "The new way " + "in detail " * 100, "--supersedes", old["id"])
    machine.json("remember", "About the blog", "--project", "blog")
    text = machine.run("export", "--format", "markdown", "--project", "shop").stdout
    assert text.count("in detail") == 100 and "old way" not in text and "blog" not in text


def test_usage_is_counted_holds_no_text_and_can_be_turned_off(machine):
    remember(machine, "A walrus fact", "--pin")
    text = told(machine)
    stats = machine.json("stats")
    assert stats["tokens_by_tool"] == {"session-start": tokens(text)} and list(stats["tokens_by_day"].values()) == [
        tokens(text)
    ]
    assert "walrus" not in next(machine.state.rglob("usage.log")).read_text()
    machine.run("config", "set", "track_usage", "false")
    told(machine)
    assert machine.json("stats") == stats


def test_a_failing_commands_output_is_redacted_before_its_last_line_is_taken(machine):
    output = "<private>\nThe walrus is let go\nin March</private>"
    killed = machine.transcript().user("Read it").tool("Bash", output, is_error=True, command="cat plan; false").save()
    context = told(machine, transcript_path=str(killed.path.with_name("now.jsonl")))
    assert "cat plan" in context and "March" not in context


def test_the_first_session_after_a_change_of_redaction_is_told_its_pins(machine):
    remember(machine, "Use pnpm", "--pin")
    machine.run("config", "set", "redact_emails", "true")
    assert "Use pnpm" in told(machine)


def test_what_was_trimmed_from_a_note_is_not_told_from_its_transcript(machine):
    session = machine.capture("Move the prices to cents for the walrus deal", "Done")
    machine.edit(machine.file_of(session), "\nMove the prices to cents for the walrus deal\n", "\nMove the prices\n")
    session.user("Now backfill the orders").save()
    context = told(machine, transcript_path=str(session.path.with_name("now.jsonl")))
    assert "Goal: Move the prices\n" in context and "Now backfill the orders" in context


def test_the_goal_is_the_first_prompt_after_work_has_moved_there_and_back(pair):
    laptop, desktop = pair
    session = laptop.capture("Move the prices to cents", "Begun")
    for here, there, prompt in ((laptop, desktop, "Backfill the old orders"), (desktop, laptop, "Tell finance now")):
        here.run("sync")
        there.run("sync")
        session.talk(prompt, "Done").save()
        session.copy_to(there)
        there.run("scan")
    assert "Goal: Move the prices to cents" in told(laptop) and "Last prompt: Tell finance now" in told(laptop)
