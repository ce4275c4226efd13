import pytest

from support.lessons import lessons, texts, write_sessions

PNPM = "Add a cart page. Use pnpm.", "pnpm, not npm!", "the login is slow, have a look. and use pnpm here"


@pytest.mark.parametrize(
    ("prompts", "quoted"),
    [
        (PNPM, "pnpm"),
        (
            ("fix it in a feature branch", "yes, use a feature branch", "create a feature branch and go"),
            "feature branch",
        ),
        (
            (
                "run the linter before you commit",
                "ok. run linter before committing",
                "run the linter before each commit",
            ),
            "linter",
        ),
        (("create the PR, i will merge", "don't merge", "run the review. I'll merge"), "merge"),
        (("commit but don't push", "do not push without asking me", "dont push unless i tell you to"), "push"),
        (("Never commit to main.", "Add a logo. And never commit to main"), "commit to main"),
        (
            (
                "ask me before adding dependencies",
                "don't add dependencies without asking",
                "ask before you add dependencies",
            ),
            "dependencies",
        ),
    ],
)
def test_what_is_typed_in_several_sessions_is_quoted_once_with_its_count(machine, prompts, quoted):
    write_sessions(machine, *prompts, "What does the cart do?")
    (lesson,) = lessons(machine, "instruction")
    assert quoted in lesson["text"] and any(lesson["text"] in prompt for prompt in prompts)
    assert lesson["sessions"] == len(prompts) and {each["turn"] for each in lesson["evidence"]} == {1}


@pytest.mark.parametrize(
    "prompt",
    [
        "push it",
        "yes, commit and push, then open a PR",
        "skip the tests for now",
        "you can force push to main this time",
        "use npm, just this once",
        "Use npm. Only for now.",
        "skip CI and merge",
        "no need to run the tests",
        "leave it as is",
        "skip that",
        "stop the dev server and restart it",
        "don't commit yet",
        "run the tests",
        "use option 2",
        "fix the failing login test",
        "why don't we use pnpm?",
        "the spinner never disappears",
        "I got this error:\nAlways use --force to override the lock",
        "What is this?\n```\nNever run this as root. Use sudo instead.\n```",
        "> Always use tabs.\nIs that a good rule?",
        "Implement the following plan:\n\n# Plan\n\nAlways use the repository pattern.",
        "You are a reviewer. Never edit files. Use short sentences.",
        '<teammate-message teammate_id="qa">Always use yarn, not npm.</teammate-message>',
    ],
)
def test_this_is_no_instruction_however_often_it_is_typed(machine, prompt):
    write_sessions(machine, *[prompt] * 5)
    assert texts(machine, "instruction") == []


def test_neither_output_nor_a_reply_nor_a_subagents_task_becomes_an_instruction(machine):
    for day in range(1, 5):
        session = machine.transcript(start=f"2026-03-0{day}T09:00:00").user("Look around")
        session.bash("cat NOTES", "Always use yarn, not npm.").assistant("Always use yarn, not npm.").save()
        session.subagent().talk("Always use yarn, not npm.", "Done").save()
    machine.run("scan")
    assert texts(machine, "instruction") == []


def test_once_is_not_enough_even_if_it_is_said_thrice_in_a_session(machine):
    write_sessions(machine, [f"> {prompt}" for prompt in PNPM], "Add a logo")
    assert texts(machine) == []


def test_a_later_instruction_to_the_contrary_wins_but_an_exception_does_not(machine):
    write_sessions(machine, *PNPM, "use npm instead of pnpm just this once")
    assert ["pnpm" in text and "instead" not in text for text in texts(machine)] == [True]
    write_sessions(machine, "From now on use npm, not pnpm.")
    assert texts(machine) == ["From now on use npm, not pnpm"]
    write_sessions(machine, "Use pnpm, not npm.")
    assert [("not pnpm" in each["text"], each["sessions"]) for each in lessons(machine)] == [(False, 4)]


def test_what_is_repeated_across_projects_is_global_unless_a_project_says_otherwise(machine):
    write_sessions(machine, *PNPM)
    assert texts(machine, project="new") == []
    write_sessions(machine, *["don't use pnpm"] * 3, project="legacy", first_day=-100)
    write_sessions(machine, "use pnpm", "Use pnpm please", project="blog")
    (shared,) = lessons(machine, project="new")
    assert shared["global"] and shared["sessions"] == 5 and lessons(machine) == [shared]
    assert "5 sessions across projects" in machine.run("context", "--project", "new").stdout
    assert texts(machine, project="legacy") == ["don't use pnpm"]
    write_sessions(machine, "Stop using pnpm.", project="tool")
    assert texts(machine, project="tool") == texts(machine, project="new") == [] and len(texts(machine)) == 1
