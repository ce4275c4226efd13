"""The brief at a session's start, related work at a prompt, and the user's say over both."""

import pytest

from memvault.text import tokens
from support.lessons import BUN, RTK, hint, lessons, note_id, texts, told, write_sessions
from support.machine import git

TAUGHT = ["> Use pnpm, not npm.", *RTK, "make lint", "edit cart.py"]
LINES = "“Use pnpm, not npm” (3 sessions)", "`make lint` (3 sessions)", "`rtk bun run test` failed with"
WORK = (
    ["> Customers get logged out when we deploy, the session store is lost", "edit auth/session_store.py"],
    ["> Round VAT per invoice line, not per total", "edit billing/vat.py", "edit billing/invoice.py"],
    ["> Resize product thumbnails in the background", "edit media/thumbnails.py"],
)


def said(text):
    return [line in text for line in LINES]


@pytest.fixture
def taught(machine):
    machine.run("config", "set", "backend", "off")
    machine.sessions = write_sessions(machine, TAUGHT, TAUGHT, TAUGHT)
    return machine


def test_a_session_gets_the_brief_and_a_subagent_pins_instructions_and_pitfalls(taught):
    taught.run("remember", "Prices are in cents", "--pin", "--project", "shop")
    taught.run("remember", "The logo is blue", "--project", "shop")
    built, stored = told(taught, "session-start"), told(taught, "session-start")
    assert built == stored and said(built) == [True] * 3 and "cents" in built and "logo" in built
    subagent = told(taught, "subagent-start", hook_event_name="SubagentStart")
    assert said(subagent) == [True, False, True] and "cents" in subagent
    assert "logo" not in subagent and "Where work stopped" not in subagent
    assert taught.json("stats")["spoke"]["brief"] == 3


@pytest.mark.parametrize("budget", [100, 200, 400, 1000])
def test_the_brief_shares_the_budget_with_memories(taught, budget):
    for number in range(40):
        taught.write(f"m{number}.md", f"---\nkind: fact\nproject: shop\n---\nWarehouse {number} ships on Mondays\n")
    text = taught.run("context", "--project", "shop", "--max-tokens", budget).stdout
    assert tokens(text.strip()) <= budget
    assert budget < 1000 or (said(text) == [True] * 3 and "Warehouse" in text)


@pytest.mark.parametrize(
    ("name", "rules", "left"),
    [
        ("CLAUDE.md", "We use pnpm for everything.\n", [False, True, True]),
        ("AGENTS.md", "## Checks\r\n```\r\nmake lint\r\n```\r\n".encode("utf-16"), [True, False, True]),
        ("AGENTS.md", "\ufeffDon't put rtk before bun: run `bun run test`.", [True, True, False]),
        ("CLAUDE.md", "Use npm, not pnpm. Run `make lint-fix`. Prefix all commands with rtk.", [True] * 3),
        ("CLAUDE.md", "See @docs/rules.md", [True, False, True]),
    ],
)
def test_what_a_rule_file_says_is_left_out(taught, name, rules, left):
    top = taught.home / "shop"
    (top / "docs").mkdir(parents=True)
    git(top, "init", "--quiet")
    (top / "docs" / "rules.md").write_text("Run `make lint`.")
    assert said(told(taught, "session-start", cwd=top)) == [True] * 3  # and the worker stores that
    (top / name).write_bytes(rules if isinstance(rules, bytes) else rules.encode())
    assert said(told(taught, "session-start", cwd=top / "docs")) == left
    assert said(told(taught, "session-start", cwd=top)) == left


def test_the_rules_block_says_all_that_the_brief_did(taught):
    top = taught.home / "shop"
    top.mkdir()
    (top / "AGENTS.md").write_text(taught.run("lessons", "--rules", "--project", "shop").stdout)
    assert "## Commands\n\n- `" in (top / "AGENTS.md").read_text()
    assert said(told(taught, "session-start", cwd=top)) == [False] * 3


def test_a_dismissal_reaches_every_machine_outlasts_new_wordings_and_can_be_undone(pair):
    laptop, desktop = pair
    write_sessions(laptop, TAUGHT, TAUGHT, TAUGHT)
    laptop.run("sync"), desktop.run("sync")
    assert said(told(desktop, "session-start")) == [True] * 3 and hint(desktop, "rtk bun test", BUN)
    ids = [each["id"] for each in lessons(laptop)]
    for each in ids:
        laptop.run("lessons", "dismiss", each[:8])
    write_sessions(laptop, "use pnpm", "we use pnpm here", "stick with pnpm", "Use pnpm!")
    laptop.run("sync"), desktop.run("sync")
    assert "pnpm”" not in told(desktop, "session-start") and hint(desktop, "rtk bun test", BUN) == ""
    assert lessons(desktop) == [] and "pnpm" not in laptop.git("grep", "-h", "", "HEAD", "--", "dismissed")
    for each in desktop.json("lessons", "--dismissed", "--project", "shop")["lessons"]:
        desktop.run("lessons", "dismiss", each["id"], "--undo")
    desktop.run("sync"), laptop.run("sync")
    assert len(lessons(laptop)) == len(ids)


def test_an_unknown_lesson_is_a_clear_error(taught):
    assert "no lesson has the id" in taught.run("lessons", "dismiss", "ffffffff", code=1).stderr
    assert "at least 4" in taught.run("lessons", "keep", "f", code=2).stderr


def test_a_kept_lesson_is_told_once_and_outlives_its_sessions(taught):
    for lesson in lessons(taught):
        assert taught.json("lessons", "keep", lesson["id"])["project"] == "shop"
    text = taught.run("context", "--project", "shop").stdout.partition("Memories:")
    assert said(text[0]) == [False] * 3 and "Use pnpm, not npm" in text[2]
    taught.run("forget", *(session.session_id for session in taught.sessions), "--yes")
    assert lessons(taught) == [] and "`make lint` works" in taught.run("context", "--project", "shop").stdout


def test_lessons_go_with_their_sessions_and_leave_no_trace(taught):
    assert said(told(taught, "session-start")) == [True] * 3 and hint(taught, "rtk bun test", BUN)
    told(taught, "prompt", prompt="Use pnpm in the cart")
    taught.run("forget", *(session.session_id for session in taught.sessions), "--yes")
    assert b"pnpm" not in taught.state_bytes() and b"rtk" not in taught.state_bytes()
    assert said(told(taught, "session-start")) == [False] * 3 and hint(taught, "rtk bun test", BUN) == ""


def test_lessons_are_the_same_after_a_rebuild_and_change_nothing_in_the_vault(taught):
    before, files = lessons(taught), taught.files()
    taught.run("index", "--rebuild", "--no-vectors")
    assert lessons(taught) == before and taught.files() == files


def test_each_kind_of_help_can_be_turned_off(machine):
    write_sessions(machine, TAUGHT, TAUGHT, TAUGHT, *WORK)

    def heard():
        related = told(machine, "prompt", prompt="VAT on an invoice line is rounded wrongly")
        return [any(said(told(machine, "session-start"))), bool(related), bool(hint(machine, "rtk bun test", BUN))]

    for number, setting in enumerate(("brief", "related_work", "known_fixes")):
        assert heard() == [False] * number + [True] * (3 - number)
        machine.run("config", "set", setting, "false")
    assert heard() == [False] * 3 and len(texts(machine)) == 4


def test_install_ends_with_the_brief_of_the_busiest_project(taught):
    write_sessions(taught, "Add a post", project="blog")
    ending = taught.run("install", "--yes").stdout.partition("What a new session in shop is told")[2]
    assert said(ending) == [True] * 3


def test_related_work_is_named_once_with_its_date_title_outcome_and_files(machine):
    _, vat, _ = write_sessions(machine, *WORK)
    for session_id in ("no stored answer yet", "with a stored answer"):
        text = told(machine, "prompt", session_id=session_id, prompt="VAT on an invoice line is rounded wrongly")
        (line,) = (line for line in text.split("\n") if line.startswith("- "))
        assert line.startswith(f"- {note_id(machine, vat)}, 2026-01-02: Round VAT") and "billing/vat.py" in line
        assert told(machine, "prompt", session_id=session_id, prompt="round the VAT per invoice line") == ""
        assert "thumbnails.py" in told(machine, "prompt", session_id=session_id, prompt="resize product thumbnails")
    assert machine.json("stats")["spoke"]["related_work"] == 4


@pytest.mark.parametrize("prompt", ["yes", "continue", "ok, go ahead please", "Translate the footer into Dutch", ""])
def test_the_prompt_hook_is_silent_without_related_work_even_on_the_same_branch(machine, prompt):
    top = machine.home / "shop"
    top.mkdir()
    git(top, "init", "--quiet", "--initial-branch", "vat-rounding")
    write_sessions(machine, WORK[0], WORK[2])
    write_sessions(machine, WORK[1], WORK[1], gitBranch="vat-rounding")
    assert told(machine, "prompt", cwd=top, prompt=prompt) == ""


def test_at_most_two_sessions_are_named_and_never_the_running_one_or_another_projects(machine):
    *earlier, running = write_sessions(machine, WORK[0], WORK[2], *[WORK[1]] * 4)
    write_sessions(machine, WORK[1], project="blog")
    text = told(machine, "prompt", session_id=running.session_id, prompt=WORK[1][0][2:])
    named = [line[2:14] for line in text.split("\n") if line.startswith("- ")]
    assert named == [note_id(machine, each) for each in (earlier[-1], earlier[-2])]
