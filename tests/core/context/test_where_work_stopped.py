"""Which session a new one is told to carry on from, and what it is told of it."""

import json
import shutil
import time

import pytest

from memvault.core.context import precompute, precomputed
from memvault.core.context.last_session import where_work_stopped
from memvault.hook import reply
from memvault.text import tokens
from memvault.vault.git.worktree import Worktree, branch_at
from support.machine import CHECKOUT, git, wait_until


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(reply, "_REFRESH_SECONDS", 30)
    monkeypatch.setattr(reply, "_ANSWER_SECONDS", 30)


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init", "--quiet", "-b", "main", "shop")
    git(tmp_path / "shop", "commit", "--quiet", "--allow-empty", "-m", "Begin")
    return tmp_path / "shop"


def told(machine, cwd="/home/dev/shop", event="session-start", **details):
    details = {"event": event, "session_id": "now", "cwd": str(cwd), "source": "startup"} | details
    with machine.active():
        return reply.answer(str(machine.state), details, "go on")


def on(day, branch="main"):
    return {"start": f"2026-03-{day:02}T09:00:00", "gitBranch": branch}


def digest(machine, transcript, is_captured=True):
    transcript.save()
    if is_captured:
        machine.run("scan")
    return told(machine, transcript_path=str(transcript.path.with_name("now.jsonl")))


def committing(session):
    session.user("Commit all of this please").tool("Bash", "M cart.py", command="git status")
    session.tool("Bash", "[main 1a2b3c4] Cents", command="git add -A && git commit -m Cents").assistant("Committed.")
    session.user("Now push it to origin").tool("Bash", command="git push").assistant("Pushed.")
    return session.user("And open a pull request").tool("Bash", command="gh pr create").assistant("Opened.")


THROWAWAYS = {
    "greeting": lambda session: session.talk("hi", "Hello!", "thanks", "Welcome.", "bye", "Bye."),
    "question": lambda session: session.user("Which port does the server use?").tool("Grep").assistant("It is 80."),
    "command": lambda session: session.user("<command-name>/review</command-name>").assistant("Nothing to review."),
    "commit": committing,
}


@pytest.mark.parametrize("is_captured", [True, False])
@pytest.mark.parametrize("kind", THROWAWAYS)
def test_a_throwaway_session_replaces_no_work(machine, kind, is_captured):
    machine.work("Move prices to cents", **on(1))
    text = digest(machine, THROWAWAYS[kind](machine.transcript(**on(2))), is_captured)
    assert "Goal: Move prices to cents" in text and "Before" not in text


def test_a_throwaway_is_told_only_if_there_is_nothing_else(machine):
    machine.capture("Which port is it?", "It is 80.", **on(1))
    machine.capture("Which host is it?", "It is example.", **on(2))
    assert "Goal: Which host is it?" in told(machine)
    machine.run("handoff", "save", "Next is the till", "--project", "shop")
    machine.capture("hi", "Hello!", start=time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 60)))
    assert "Next is the till" in told(machine)


def test_a_discussion_is_work_though_it_edits_nothing(machine):
    machine.work("Move prices to cents", **on(1))
    machine.capture(*["How should refunds be designed?", "As rows."] * 3, **on(2))
    for day in range(3, 28):
        machine.transcript(**on(day)).talk("hi", "Hello!").save()
    machine.run("scan")
    assert "Goal: How should refunds be designed?" in told(machine)


def test_the_branch_has_its_last_session_and_the_two_before(machine, shop, monkeypatch):
    goals = ["Plan the cents", "Convert the cart", "Convert the orders", "Convert the refunds"]
    sessions = [machine.work(goal, f"Step {day} is finished.", **on(day, "a/b")) for day, goal in enumerate(goals, 1)]
    other = machine.work("Fix the logo", **on(9))
    ids = [machine.json("show", each.session_id)["id"] for each in (*sessions, other)]
    git(shop, "checkout", "--quiet", "-b", "a/b")
    text = told(machine, shop)
    assert text.split("\n")[2:-1] == [
        "Goal: Convert the refunds",
        "Files: cart.py",
        "Last state: Step 4 is finished.",
        f"Before: {ids[2]} 2026-03-03 Convert the orders → Step 3 is finished.",
        f"Before: {ids[1]} 2026-03-02 Convert the cart → Step 2 is finished.",
        f"Newer, on branch main: session {ids[4]}",
    ]
    monkeypatch.chdir(shop)
    assert machine.run("context").stdout.strip() == text
    assert machine.json("handoff", "show")["handoff"]["id"] == ids[3]
    for elsewhere in (["-b", "new"], ["--detach"]):
        git(shop, "checkout", "--quiet", *elsewhere)
        assert "Goal: Fix the logo\nBranch: main" in told(machine, shop)


def test_a_linked_worktree_has_its_own_branch(machine, shop):
    machine.work("Move prices to cents", **on(1, "cents"))
    machine.work("Fix the logo", **on(2))
    git(shop, "worktree", "add", "--quiet", "-b", "cents", "../linked")
    machine.env["CLAUDE_PROJECT_DIR"] = str(shop)
    assert "Goal: Move prices" in told(machine, shop.parent / "linked") and "Goal: Fix the logo" in told(machine, shop)


def test_a_session_counts_for_each_branch_that_it_worked_on(machine, shop):
    session = machine.work("Move prices to cents", **on(1))
    session.tool("Bash", "[cents 1a2b3c4] Cents", command="git commit -m Cents")
    session.common["gitBranch"] = "refunds"
    session.user("Now the refunds").edit("refunds.py").save()
    machine.work("Fix the logo", **on(2, "logo"))
    for branch in ("cents", "refunds"):
        git(shop, "checkout", "--quiet", "-b", branch)
        assert "Goal: Move prices to cents" in told(machine, shop)


def test_a_handoff_belongs_to_its_sessions_branch_or_else_to_all(machine, shop):
    machine.work("Fix the logo", **on(1))
    session = machine.work("Move prices to cents", **on(2, "cents"))
    machine.run("handoff", "save", "Next is the till", "--project", "shop", CLAUDE_CODE_SESSION_ID=session.session_id)
    assert "Goal: Fix the logo" in told(machine, shop) and "Newer, on branch cents: handoff" in told(machine, shop)
    git(shop, "checkout", "--quiet", "-b", "new")
    assert "Next is the till\nBranch: cents" in told(machine, shop)
    machine.run("handoff", "save", "Release on Friday", "--project", "shop")
    git(shop, "checkout", "--quiet", "main")
    assert "Release on Friday" in told(machine, shop)


def test_this_branchs_work_is_news_though_another_branchs_was_later(pair, shop):
    laptop, desktop = pair
    desktop.work("Fix the logo", **on(2, "logo"))
    assert "Goal: Fix the logo" in told(desktop, shop)
    laptop.work("Move prices to cents", **on(1))
    for machine in pair:
        machine.run("sync")
    assert "Goal: Move prices to cents" in told(desktop, shop, "prompt") and told(desktop, shop, "prompt") == ""


def test_a_prepared_opening_is_used_only_for_its_branch(machine):
    for day, branch in enumerate(("old", "cents", "logo", "main"), 1):
        machine.work(f"Work on {branch}", **on(day, branch))

    def ready(branch):
        with machine.active():
            return precomputed.ready(str(machine.state), "shop", "now", "startup", "", Worktree("", branch))

    def prepared():
        with machine.workspace() as workspace:
            precompute.prepare(workspace, [], [], time.time(), {"shop": [Worktree("", "cents")]})
        return ready("cents")

    assert "Goal: Work on cents" in wait_until(prepared, 20) and "Goal: Work on logo" in ready("logo")
    assert "Goal: Work on main\nBranch: main" in ready("new") and ready("old") is None


def test_an_earlier_session_that_is_forgotten_loses_its_line(machine):
    first = machine.work("Count the walruses", **on(1))
    machine.work("Move prices to cents", **on(2))
    assert "walruses" in told(machine)
    machine.run("forget", first.session_id, "--yes")
    assert "walruses" not in told(machine)


@pytest.mark.parametrize("is_captured", [True, False])
def test_next_steps_and_corrections_outlast_a_long_reply_and_a_commit(machine, is_captured):
    session = machine.transcript().talk("Move prices to cents", "I use floats.", "No, use integers everywhere")
    rejection = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nKeep the old column"
    session.tool("Bash", rejection, is_error=True, command="drop column").edit("cart.py")
    session.assistant("The cart is converted. " * 300 + "\n\n## Next steps\n1. Backfill orders\n2. Commit this")
    session.user("commit").tool("Bash", command="git commit -am Cents").assistant("Committed.")
    text = digest(machine, session, is_captured)
    assert 'The user corrected: "No, use integers everywhere"; "Keep the old column"\n' in text
    assert "Next: Backfill orders\n" in text and "Failing" not in text


def test_steps_that_work_has_followed_are_not_next(machine):
    session = machine.transcript().talk("Move prices to cents", "Next steps:\n- Backfill orders", "do it")
    text = digest(machine, session.edit("orders.py").assistant("The orders are filled. Shall I drop the column?"))
    assert "Backfill" not in text and "Asked the user: Shall I drop the column?" in text


@pytest.mark.parametrize(
    "output",
    [
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(make) errored</tool_use_error>",
        "[Request interrupted by user for tool use]",
        "Exit code 137\ncollected 9\n[Request interrupted by user for tool use]",
        "Exit code 130",
        "The user doesn't want to take this action right now.",
        "Permission to use Bash with command make has been denied.",
        "aborted by user after 2.1s",
        "exec command rejected by user",
        "Tool execution aborted",
    ],
)
def test_a_call_that_was_cut_short_is_not_failing_and_hides_no_failure(machine, output):
    session = machine.transcript().user("Deploy the shop")
    session.tool("Bash", "Exit code 126\nsh: ./deploy: Permission denied", is_error=True, command="./deploy")
    text = digest(machine, session.tool("Bash", output, is_error=True, command="make"))
    assert "Failing: `./deploy`: sh: ./deploy: Permission denied" in text


@pytest.mark.parametrize(("report", "is_failing"), [("All is well now.", False), ("One test still fails.", True)])
def test_a_failure_that_the_agent_worked_past_is_told_only_if_it_says_so(machine, report, is_failing):
    session = machine.transcript().user("Fix the cart").tool("Bash", "1 failed", is_error=True, command="pytest")
    assert ("Failing" in digest(machine, session.edit("cart.py").assistant(report))) == is_failing


def test_the_least_useful_lines_go_first(machine):
    for day in (1, 2):
        machine.work("Some earlier work on the shop " * 5, "It was finished in good time. " * 9, **on(day))
    session = machine.transcript(**on(3)).talk("Move prices to cents " * 20, "Yes.", "No, use integers " * 20, "Yes.")
    for number in range(30):
        session.edit(f"some/deep/folder/module_{number}.py")
    session.user("And what about all of the refunds that we have? " * 5).tool("TaskCreate", subject="Tell finance " * 9)
    digest(machine, session.assistant("The cart is converted. " * 30 + "\n\nNext steps:\n- " + "Backfill orders " * 9))
    with machine.workspace() as workspace:
        last = where_work_stopped(workspace, "shop")
    assert tokens(last.within(1000)) <= 300 and "Last prompt" not in last.within(1000)
    short = last.within(150)
    assert tokens(short) <= 150 and "Goal:" in short and "Next: Backfill" in short and "Files" not in short


def test_the_branch_is_read_during_a_rebase(shop):
    git(shop, "checkout", "--quiet", "-b", "größe/x")
    git(shop, "commit", "--quiet", "--allow-empty", "-m", "More")
    git(shop, "rebase", "--exec", "false", "main", check=False)
    assert git(shop, "branch", "--show-current") == "" and branch_at(str(shop)) == "größe/x"


@pytest.mark.parametrize("case", json.loads((CHECKOUT / "tests/fixtures/reftables.json").read_text()))
def test_the_branch_is_read_from_tables_that_git_wrote(tmp_path, case):
    tables = tmp_path / ".git" / "reftable"
    tables.mkdir(parents=True)
    (tables.parent / "HEAD").write_text("ref: refs/heads/.invalid\n")
    (tables / "tables.list").write_text("".join(f"{name}\n" for name in case["tables"]))
    for name, content in case["tables"].items():
        (tables / name).write_bytes(bytes.fromhex(content))
    assert branch_at(str(tmp_path)) == case["branch"]
    shutil.rmtree(tables)
    assert branch_at(str(tmp_path)) == ""
