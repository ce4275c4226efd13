"""Pitfalls in the brief, and known fixes at a failure."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from support.lessons import BUN, RTK, failing, heard, hint, lessons, note_id, start_hook, texts, told, write_sessions
from support.machine import git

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
        [("go run . --mode x", 'error: invalid argument "x" for "--mode" flag'), "golangci-lint run"],
        [("python3 -", "No module named 'cv2'"), "python3 -m pip install imageio"],
        [("rg -n args cmd/a.go lib", 'cmd/a.go:43: return fail("unknown command", args)', "hidden"), "rg -n args lib"],
        [("make deploy", "error: no credentials were given"), "git status", "make test"],
        [("make run", "error: port is taken by another program"), "kill 48213", "make run"],
    ],
)
def test_ordinary_work_and_unresolved_failures_teach_nothing(machine, steps):
    write_sessions(machine, steps, steps, steps)
    assert texts(machine, "pitfall") == [] and hint(machine, *steps[0][:2]) == ""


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


@pytest.mark.parametrize(
    "command", ["", "'", "$(" * 3000, "a " * 50_000, "\x00\ud800 <<EOF", "X=1", "cd", "| && ;", "nice X=1 ''", ")("]
)
def test_any_command_line_is_safe(machine, command):
    steps = [
        (command.replace("\ud800", ""), "fatal: unknown option --x " * 200),
        "cd && X=1",
        command[:50].encode(errors="replace").decode(),
    ]
    write_sessions(machine, steps, steps)
    assert texts(machine, "pitfall") == [] and hint(machine, command, "error: " + "x" * 100_000) == ""


REJECTED = "! [rejected] cart -> cart (non-fast-forward)"
DIRTY = "error: Your local changes to the following files would be overwritten by checkout:"


@pytest.mark.parametrize(
    "steps",
    [
        [("git push", REJECTED), "git push --force"],
        [("git push", REJECTED), "git push -f"],
        [("git checkout main", DIRTY), "git reset --hard", "git checkout main"],
        [("git checkout main", DIRTY), "git checkout -- .", "git checkout main"],
        [("git commit -m a", "error: the pre-commit script said no"), "git commit --no-verify -m a"],
        [("git branch -d a/b", "error: the branch 'a/b' is not fully merged"), "git branch -D a/b"],
        [("rm a/b", "rm: a/b: is a directory"), "rm -rf a/b"],
        [("make migrate", "Error: the schema is not in sync"), "make db-reset", "make migrate"],
        [("make migrate", "Error: the schema is not in sync"), "docker compose down -v", "make migrate"],
        [("git checkout main", DIRTY), "git restore src/a.ts", "git checkout main"],
    ],
)
def test_a_remedy_that_can_lose_work_or_gets_round_a_check_is_never_told(machine, steps):
    write_sessions(machine, steps, steps)
    assert texts(machine, "pitfall") == [] and hint(machine, *steps[0]) == ""


@pytest.mark.parametrize(
    ("call", "error", "remedy"),
    [
        ("git clone url {}", "fatal: destination path '{}' already exists", ["rm -rf tmp/a", "git clone url tmp/a"]),
        ("git add {}", "The following paths are ignored by one of your .gitignore files:", ["git add -f tmp/a"]),
        ("touch {}", "touch: {}: Permission denied", ["sudo touch tmp/a"]),
    ],
)
def test_a_remedy_that_deletes_or_forces_is_not_carried_over_to_other_files(machine, call, error, remedy):
    write_sessions(machine, [(call.format("tmp/a"), error.format("tmp/a")), *remedy])
    assert remedy[0] in hint(machine, call.format("tmp/a"), error.format("tmp/a"))
    assert hint(machine, call.format("~/work"), error.format("~/work")) == ""


def test_a_remedy_is_fitted_to_the_step_that_failed_and_a_flag_to_its_own_subcommand(machine):
    write_sessions(machine, [*RTK, ("gh pr diff 71 --stat", STAT), "gh pr diff 71 --name-only"])
    assert "`bun run lint`" in hint(machine, "rtk git status && rtk bun run lint", BUN)
    assert hint(machine, "gh pr view 3 --stat", STAT) == ""


def test_a_missing_program_is_the_same_error_in_every_shell(machine):
    in_bash = "/bin/bash: line 1: python: command not found"
    write_sessions(machine, *([("python a.py", error), "python3 a.py"] for error in (NO_PYTHON, in_bash)))
    assert [each["sessions"] for each in lessons(machine, "pitfall")] == [2]
    assert "`python3 b.py`" in hint(machine, "python b.py", "sh: 1: python: not found")


def test_a_fix_is_told_when_the_catalog_is_an_earlier_releases(machine):
    write_sessions(machine, RTK)
    (file,) = machine.state.rglob("catalog.sqlite")
    with closing(sqlite3.connect(file)) as catalog:
        catalog.executescript("DROP TABLE recoveries; UPDATE about SET settings = 'old'")
    assert "`bun test`" in hint(machine, "rtk bun test", BUN)


@pytest.mark.parametrize("first", ["dotnet restore", "tar -xf tools.tgz", "npm i -D typescript", "rm -rf node_modules"])
def test_a_harmless_remedy_is_not_taken_for_a_reckless_one(machine, first):
    write_sessions(machine, [("make all", NO_TSC), first, "make all"])
    assert f"`{first}`, then" in hint(machine, "make all", NO_TSC)


def test_a_known_checkout_needs_no_look_at_git(machine):
    top = machine.home / "shop"
    top.mkdir()
    git(top, "init", "--quiet")
    write_sessions(machine, RTK, cwd=top)
    for _ in range(2):
        told(machine, "session-start", cwd=top)
    code = f"""
import sys
from memvault.hook import failure
assert failure.answer({str(machine.state)!r}, {{"cwd": {str(top)!r}}}, "rtk bun test", {BUN!r}, True)
assert not {{"typing", "pathlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-P", "-c", code], env=machine.env, check=True)
