"""Pitfalls in the brief, and known fixes at a failure."""

import subprocess
import sys

import pytest

from support.lessons import BUN, RTK, failing, heard, hint, lessons, note_id, start_hook, texts, told, write_sessions

STAT = "unknown flag: --stat\n\nUsage:  gh pr diff [<number>] [flags]"
NO_PYTHON = "zsh: command not found: python"
NO_TSC = "sh: tsc: command not found"
NO_PUBSPEC = "Error: No pubspec.yaml file found."


@pytest.mark.parametrize(
    ("steps", "new", "remedy"),
    [
        (RTK, ("rtk bun run lint src/a.ts", BUN), "`bun run lint src/a.ts`"),
        (
            [("gh pr diff 71 --stat", STAT), "git status", "gh pr diff 71 --name-only"],
            ('gh pr view 204 && echo "---" && gh pr diff 204 --stat 2>&1', f"title: fix an error\n---\n{STAT}"),
            "`gh pr diff 204 --name-only`",
        ),
        ([("python a/b.py", NO_PYTHON), "python3 a/b.py"], ("python c.py -v", NO_PYTHON), "`python3 c.py -v`"),
        ([("pnpm build", NO_TSC), "ls", "pnpm install", "pnpm build"], ("pnpm build", NO_TSC), "`pnpm install`, then"),
        (
            [("flutter test | tail", NO_PUBSPEC, "hidden"), "cd mobile && flutter test | tail"],
            ("flutter test test/a.dart", NO_PUBSPEC),
            "`cd mobile && flutter test test/a.dart`",
        ),
        (
            [("git tag v1.2.3", "fatal: tag 'v1.2.3' already exists"), "git tag -d v1.2.3 && git tag v1.2.3"],
            ("git tag v2.0.1", "fatal: tag 'v2.0.1' already exists"),
            "`git tag -d v2.0.1`, then",
        ),
        (
            [("git add app/[id]/a.ts", "zsh: no matches found: app/[id]/a.ts"), "git add 'app/[id]/a.ts'"],
            ("git add app/[sku]/b.ts", "zsh: no matches found: app/[sku]/b.ts"),
            "`git add 'app/[sku]/b.ts'`",
        ),
    ],
)
def test_a_remedy_is_fitted_to_the_new_call_and_is_a_pitfall_once_two_sessions_met_it(machine, steps, new, remedy):
    (session,) = write_sessions(machine, steps)
    said = hint(machine, *new)
    assert remedy in said and note_id(machine, session) in said and "\n" not in said
    assert texts(machine, "pitfall") == []
    write_sessions(machine, steps)
    assert [each["sessions"] for each in lessons(machine, "pitfall")] == [2]
    assert texts(machine, "pitfall")[0] in told(machine, "session-start")


@pytest.mark.parametrize(
    "steps",
    [
        [("pytest", "FAILED tests/test_a.py::test_a\n1 failed"), "pytest tests/test_b.py"],
        [("go build ./...", "cart/a.go:3:1: undefined: x"), "edit cart/a.go", "go build ./..."],
        [("npx tsc", "a.ts(1,2): error TS2307: Cannot find module './b'"), "edit b.ts", "npx tsc"],
        [("git push", "fatal: unable to access: Could not resolve host: example.com"), "git fetch", "git push"],
        [("cat a/b.txt", "cat: a/b.txt: No such file or directory"), "cat a/c.txt"],
        [("make deploy", "error: no credentials were given"), "git status", "make test"],
        [("make run", "error: port is taken by another program"), "kill 48213", "make run"],
    ],
)
def test_ordinary_work_and_unresolved_failures_teach_nothing(machine, steps):
    write_sessions(machine, steps, steps, steps)
    assert texts(machine, "pitfall") == [] and hint(machine, *steps[0]) == ""


def test_a_cancelled_call_is_no_failure(machine):
    for day in (1, 2):
        session = machine.transcript(start=f"2026-03-0{day}T09:00:00").user("Build it")
        session.tool("Bash", "Cancelled: parallel tool call errored", True, command="make all").bash(
            "make all -j2"
        ).save()
    machine.run("scan")
    assert texts(machine, "pitfall") == []


def test_the_hook_is_silent_at_another_error_another_program_and_a_mere_quotation(machine):
    write_sessions(machine, RTK, RTK)
    assert hint(machine, "rtk bun run test", "error: the config file is damaged") == ""
    assert hint(machine, "cargo bun", BUN) == ""
    quotation = {"tool_name": "Bash", "tool_input": {"command": "cat log"}, "tool_response": {"stdout": BUN}}
    assert told(machine, "tool-failed", hook_event_name="PostToolUse", **quotation) == ""
    hidden = quotation | {"tool_input": {"command": "rtk bun run test | tail"}}
    assert "`bun run test`" in told(machine, "tool-failed", hook_event_name="PostToolUse", **hidden)


def test_a_fix_is_said_once_a_session_even_to_parallel_calls_and_starts_no_worker(machine):
    write_sessions(machine, RTK)
    for session_id in ("first", "second"):  # the first has no stored answer to go by
        calls = [failing(f"rtk bun run test{number}", BUN) for number in range(5)]
        processes = [start_hook(machine, "tool-failed", session_id=session_id, **call) for call in calls]
        assert sum(map(bool, map(heard, processes))) == 1
    assert hint(machine, "rtk bun test", BUN, session_id="second", agent_id="a1")
    assert not (machine.state / "worker.lock").exists()
    assert machine.json("stats")["spoke"] == {"brief": 0, "related_work": 0, "known_fixes": 3}


def test_the_stored_answer_needs_no_heavy_import_and_follows_the_vault(machine):
    (session,) = write_sessions(machine, RTK)
    told(machine, "session-start")
    told(machine, "session-start")  # by now no file is too new to be trusted
    code = f"""
import sys
from memvault.hook import failure
assert failure.answer({str(machine.state)!r}, {{}}, "gh pr diff 1 --stat", "unknown flag: --stat", True) == ""
assert not {{"typing", "pathlib", "dataclasses", "hashlib"}} & set(sys.modules), "at a new error"
assert failure.answer({str(machine.state)!r}, {{"cwd": "/home/dev/shop"}}, "rtk bun test", {BUN!r}, True)
assert not {{"dataclasses", "memvault.core.workspace"}} & set(sys.modules), "at a known one"
"""
    subprocess.run([sys.executable, "-P", "-c", code], env=machine.env, check=True)
    machine.edit(machine.file_of(session).relative_to(machine.vault), "> bun run test", "> ls")
    assert hint(machine, "rtk bun test", BUN) == ""


def test_another_projects_fix_is_told_only_if_it_is_about_the_program_itself(machine):
    missing = 'npm error Missing script: "test"'
    write_sessions(machine, [("npm run test", missing), "npm run check", ("gh pr diff 7 --stat", STAT), "gh pr diff 7"])
    assert "`npm run check`" in hint(machine, "npm run test", missing)
    assert hint(machine, "npm run test", missing, cwd="/home/dev/blog") == ""
    assert "`gh pr diff 9`" in hint(machine, "gh pr diff 9 --stat", STAT, cwd="/home/dev/blog")


def test_a_pitfall_of_one_machine_is_told_only_there(pair):
    laptop, desktop = pair
    for machine, name in zip(pair, ("laptop", "desktop"), strict=True):
        machine.run("config", "set", "machine", name)
    steps = [("python a.py", NO_PYTHON), "python3 a.py", *RTK, ("gh pr diff 7 --stat", STAT), "gh pr diff 7"]
    write_sessions(laptop, steps, steps)
    write_sessions(desktop, ["gh pr diff 9 --stat"], first_day=-5)  # its gh is newer
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    here, there = (machine.run("context", "--project", "shop").stdout.partition("Pitfalls")[2] for machine in pair)
    assert all(word in here for word in ("python3", "rtk", "--stat"))
    assert "rtk" in there and "python3" not in there and "--stat" not in there
    assert lessons(laptop) == lessons(desktop)
    assert "python3" in hint(desktop, "python b.py", NO_PYTHON)  # since it has failed there too


def test_a_pitfall_ends_when_the_command_works_again(machine):
    write_sessions(machine, RTK, RTK, ["rtk git status"])
    assert len(texts(machine, "pitfall")) == 1
    write_sessions(machine, ["rtk bun run lint"])
    assert texts(machine, "pitfall") == []


@pytest.mark.parametrize("command", ["", "'", "$(" * 3000, "a " * 50_000, "\x00\ud800 <<EOF", "X=1", "cd", "| && ;"])
def test_any_command_line_is_safe(machine, command):
    steps = [
        (command.replace("\ud800", ""), "fatal: unknown option --x " * 200),
        "cd && X=1",
        command[:50].encode(errors="replace").decode(),
    ]
    write_sessions(machine, steps, steps)
    assert texts(machine, "pitfall") == [] and hint(machine, command, "error: " + "x" * 100_000) == ""
