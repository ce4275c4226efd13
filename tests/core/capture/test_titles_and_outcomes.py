"""A session's title and outcome: what they say, how they grow, and whose words win."""

import re
import time

import pytest

from memvault.text import digest
from memvault.vault.notes import frontmatter, titles
from memvault.vault.sessions import rewind

FIXED = "The redirect now keeps the query string."
LATER = "Logout clears the refresh cookie as well."


def committed(transcript, subject, commit="3f2a9c1"):
    return transcript.tool("Bash", f"[main {commit}] {subject}\n 1 file changed", command=f'git commit -m "{subject}"')


def listed(machine):
    (note,) = machine.notes("--kind", "session")
    return note


def grow(machine, transcript, *texts):
    transcript.talk(*texts).save()
    machine.run("scan")


def as_older_release(machine, transcript, prompt):
    """Give a note the title, and its ledger the lines, that a release with no outcomes wrote."""
    file, title = machine.file_of(transcript), titles.from_prompt(prompt)
    file.write_text(frontmatter.edit(file.read_text(), {"title": title, "outcome": None}))
    (ledger,) = machine.vault.glob(f".captured/*/{frontmatter.parse(file.read_text()).text('id')}-*")
    ledger.write_text(re.sub(r"(?m)^(title|guess|outcome) .*\n", "", ledger.read_text()) + f"title {digest(title)}\n")
    machine.git("commit", "-qam", "As an older release")
    return title


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["Hey, can you please fix the login redirect? Thanks!"], "Fix the login redirect"),
        (["@src/ read https://github.com/acme/shop/tree/x. Add a rate limiter"], "Add a rate limiter"),
        (["review https://github.com/acme/shop/pull/12 for race conditions"], "Review PR 12 for race conditions"),
        (["Implement the following plan:\n\n# Plan: Cache invoices\n\n## Context"], "Cache invoices"),
        (["/acme:review notes/plans/2026-03-18-workflow-redesign.md"], "Review workflow redesign"),
        (["look at this commit", "why does the webhook retry twice?"], "Why does the webhook retry twice?"),
        (["修复登录页面的重定向问题"], "修复登录页面的重定向问题"),
        (["Log Read/Write/Edit calls in /srv/shop/src/audit.py"], "Log Read/Write/Edit calls in audit.py"),
        (["hello"], "hello"),
    ],
)
def test_a_title_comes_from_the_prompts(machine, prompts, title):
    machine.capture(*(text for prompt in prompts for text in (prompt, "Done")))
    assert listed(machine)["title"] == title


def test_a_title_improves_and_the_file_keeps_its_name(machine):
    transcript = machine.capture("look at this commit", "Looking")
    path = listed(machine)["path"]
    committed(committed(transcript, "chore: tidy imports", "aaaaaaa"), "fix(auth): refresh tokens only once").save()
    machine.run("scan")
    assert (listed(machine)["title"], listed(machine)["path"]) == ("Refresh tokens only once", path)
    transcript.raw(type="ai-title", aiTitle="The host's title")
    grow(machine, transcript, "Go on", FIXED)
    grow(machine, committed(transcript, "feat: add passkey login", "bbbbbbb"), "More", LATER)
    assert listed(machine)["title"] == "The host's title"


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([f"Perfect! Here's a summary:\n\n## Result\n\n**{FIXED}**\n\n```sh\nls -l\n```\nWant me to push?"], FIXED),
        ([FIXED, "Pushed `3f2a9c1` to `fix/login`.", "You're welcome! Let me know if you need more."], FIXED),
        (["Fixed two bugs:\n\n- the [redirect](src/a.py)\n- the cookie"], "Fixed two bugs: the redirect; the cookie."),
        ([FIXED, "Commit `3f2a9c1` created successfully. Pre-commit hooks (tests, lint) passed."], FIXED),
        (["Done."], None),
    ],
)
def test_the_outcome_is_the_last_real_reply(machine, replies, outcome):
    machine.capture(*(text for reply in replies for text in ("Go on", reply)))
    assert listed(machine).get("outcome") == outcome


def test_the_outcome_grows_and_stays_under_the_title(machine):
    transcript = machine.capture("Fix the login redirect")
    assert "outcome" not in listed(machine)
    committed(transcript.assistant("Let me commit that."), "Keep the query").assistant(FIXED).save()
    machine.run("scan")
    assert f"{FIXED} Committed: Keep the query." in machine.run("list").stdout
    grow(machine, transcript, "And logout", LATER)
    assert listed(machine)["outcome"].startswith(LATER)
    assert list(frontmatter.parse(machine.file_of(transcript).read_text()).meta)[2:4] == ["title", "outcome"]


@pytest.mark.parametrize("mine", ["Gave up on it", ""])
def test_what_the_user_wrote_stays(machine, mine):
    transcript = machine.capture("look at this", FIXED)
    file = machine.file_of(transcript)
    file.write_text(frontmatter.edit(file.read_text(), {"title": "Mine", "outcome": mine}))
    grow(machine, committed(transcript, "Clear the refresh cookie"), "And logout", LATER)
    machine.run("scan", "--retitle")
    assert (listed(machine)["title"], listed(machine).get("outcome", "")) == ("Mine", mine)


def test_the_outcome_is_redacted_and_inert(machine):
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    transcript = machine.capture("Rotate it", f"The token {key} is in [[Keys]] and <%* run() %> now.")
    head = frontmatter.split(machine.file_of(transcript).read_text()).yaml
    assert not machine.holds(key) and "[[Keys" not in head and "<%" not in head
    assert "is in [[Keys]] and" in listed(machine)["outcome"]


def test_purging_a_passage_takes_it_from_the_outcome_which_then_grows_again(machine):
    passage = "Okay, the zanzibar merger closes in spring. Shall I tell the whole board about it?"
    transcript = machine.capture("Draft the announcement", passage)
    assert "zanzibar" in listed(machine)["outcome"]
    machine.run("purge", "--yes", input=passage)
    assert not machine.holds("zanzibar")
    grow(machine, transcript, "And logout", LATER)
    assert listed(machine)["outcome"] == LATER


def test_the_latest_machine_gives_the_outcome_unless_the_user_wrote_one(pair):
    laptop, desktop = pair
    transcript = laptop.capture("Fix the login redirect", FIXED)
    for machine, texts, expected in (
        (desktop, ("Thanks", "You're welcome!"), FIXED),
        (desktop, ("And logout", LATER), LATER),
        (laptop, ("And the docs", "The manual covers both."), "The manual covers both."),
    ):
        for each in pair:
            each.run("sync")
        transcript.talk(*texts).copy_to(machine)
        machine.run("scan")
        for each in (machine, *pair):
            each.run("sync")
        assert [listed(each)["outcome"] for each in pair] == [expected] * 2
    (earlier,) = (path for path, data in laptop.files().items() if f"outcome: {LATER}".encode() in data)
    laptop.edit(earlier, f"outcome: {LATER}", "outcome: Shipped")
    assert listed(laptop)["outcome"] == "Shipped"


@pytest.mark.parametrize("by_hand", [True, False])
def test_changing_them_while_the_session_grows_elsewhere_makes_no_conflict(pair, by_hand):
    laptop, desktop = pair
    prompt = "ok so the checkout page https://example.com/a is slow"
    transcript = laptop.capture(prompt, FIXED)
    if not by_hand:
        as_older_release(laptop, transcript, prompt)
    for each in pair:
        each.run("sync")
    if by_hand:
        file = desktop.file_of(transcript)
        file.write_text(frontmatter.edit(file.read_text(), {"title": "Mine", "outcome": "Shipped"}))
    else:
        desktop.run("scan", "--retitle")
    grow(laptop, committed(transcript, "Cache shipping rates"), "And logout", LATER)
    for each in (desktop, laptop, desktop):
        each.run("sync")
    assert laptop.files() == desktop.files() and not any("conflict" in path for path in laptop.files())
    assert listed(laptop)["outcome"] == ("Shipped" if by_hand else f"{LATER} Committed: Cache shipping rates.")
    assert listed(laptop)["title"] == ("Mine" if by_hand else "The checkout page is slow")


def test_older_notes_get_both_in_one_commit_whose_revert_lasts(machine):
    transcript = committed(machine.transcript().user("look at this commit"), "Refresh tokens once").assistant(FIXED)
    transcript.save()
    named = machine.transcript().talk("look at that", LATER).raw(type="custom-title", customTitle="Named").save()
    machine.run("scan")
    old_title = as_older_release(machine, transcript, "look at this commit")
    as_older_release(machine, named, "Named")
    machine.edit("views/sessions.base", " outcome,", "")
    machine.write("mine.md", "Not committed yet")
    before = machine.files()
    done = machine.json("scan", "--retitle")
    assert (done["titles"], done["outcomes"]) == (1, 2) and machine.files().keys() == before.keys()
    assert {note["title"] for note in machine.notes("--kind", "session")} == {"Refresh tokens once", "Named"}
    assert b" outcome," in machine.files()["views/sessions.base"]
    assert machine.json("scan", "--retitle")["commit"] == ""
    machine.run("scan")
    machine.git("revert", "--no-edit", done["commit"])
    machine.run("scan")
    assert machine.files() == before
    grow(machine, transcript, "And logout", LATER)
    assert machine.json("show", transcript.session_id)["title"] == old_title


def test_retitling_takes_no_path(machine):
    assert "whole vault" in machine.run("scan", "--retitle", machine.home, code=2).stderr


@pytest.mark.parametrize("piece", ["ok ", "a/", "[a](", ", ", "see ", "Done. ", "@", "http://", "1"])
def test_repetitive_text_is_quick(machine, piece):
    began = time.process_time()
    machine.capture(piece * 20_000 + "x", piece * 20_000 + "x")
    assert listed(machine)["title"] and time.process_time() - began < 5


def test_turns_that_are_taken_back_take_their_outcome_along(machine):
    transcript = machine.capture("Fix the login redirect", FIXED)
    file, (ledger,) = machine.file_of(transcript), machine.vault.glob(".captured/*/*.txt")
    earlier, old_ledger = file.read_bytes(), ledger.read_bytes()
    grow(machine, transcript, "And logout", LATER)
    assert rewind.rewound(file.read_bytes(), earlier, rewind.lines_added(old_ledger, ledger.read_bytes())) == earlier
