"""Saving memories, and reviewing them."""

import shutil

import pytest

from memvault.core.memory.replacement import replaces
from memvault.model import MEMORY_KINDS
from support.made_up import UPPER, github_token, noise
from support.memories import found, properties, queue, remember, text_of
from support.replacement_pairs import BOTH_TRUE, REPLACED


def test_a_memory_is_a_committed_note_with_its_properties_and_its_session(machine):
    transcript = machine.capture("Hello there")
    options = ["--kind", "warning", "--tag", "Dev Ops", "--importance", "5", "--pin", "--expires", "2099-01-31"]
    note = remember(
        machine, "Deploys need the VPN", *options, CLAUDE_CODE_SESSION_ID=transcript.session_id, MEMVAULT_TAGS="q3"
    )
    assert (
        note["path"].startswith("memories/shop/deploys-need-the-vpn-") and note["session_id"] == transcript.session_id
    )
    stored = properties(machine, note)
    assert stored.items() >= {"kind": "warning", "tags": ["dev-ops", "q3"], "importance": 5, "pinned": True}.items()
    assert stored["session"].startswith(f"[[{machine.file_of(transcript).stem}|") and stored["expires"].year == 2099
    assert machine.git("status", "--porcelain") == "" and found(machine, "vpn", "--tag", "q3") == [note["id"]]


def test_every_kind_and_scope(machine):
    for kind in MEMORY_KINDS:
        assert remember(machine, f"A {kind} of note", "--kind", kind, "--global")["project"] is None
    assert len(machine.notes("--kind", "memory")) == 7
    assert properties(machine, machine.json("remember", "Pass -x first", "--tool", "pytest"))["tags"] == ["tool/pytest"]


@pytest.mark.parametrize(
    "arguments", [[" "], ["x", "--expires", "soon"], ["x", "--global", "--project", "a"], ["x", "--importance", "9"]]
)
def test_bad_input_saves_nothing(machine, arguments):
    machine.run("remember", *arguments, code=2)
    assert machine.notes() == []


def test_a_secret_or_markup_in_a_memory_is_made_harmless(machine):
    token = github_token()
    note = remember(machine, f"Use {token} with <iframe>")
    assert machine.holds(token[4:]) == [] and "<iframe>\n" not in machine.text().split("---")[-1]
    assert text_of(machine, note) == "Use [REDACTED:github-token] with <iframe>"


def test_identical_text_is_a_no_op(machine):
    first = remember(machine, "Use pnpm here")
    before = machine.files()
    assert remember(machine, " Use  pnpm here\n")["id"] == first["id"] and machine.files() == before


@pytest.mark.parametrize(
    "older, newer", [("staging uses port 8080", "staging uses port 9090"), ("use pnpm", "never use pnpm")]
)
def test_similar_text_is_saved_and_flagged(machine, older, newer):
    first = remember(machine, older)
    assert first["id"] in machine.run("remember", newer, "--project", "shop").stderr
    assert len(machine.notes()) == len(machine.notes("--state", "flagged")) == 2 and len(queue(machine)) == 1


def test_the_threshold_is_a_setting_and_a_dismissal_lives_in_the_vault(machine):
    for text in ("staging deploys need a ticket", "staging deploys need an approved ticket"):
        remember(machine, text)
    machine.run("config", "set", "similarity_threshold", "0.9")
    assert queue(machine) == []
    machine.run("config", "set", "similarity_threshold")
    machine.run("review", "dismiss", queue(machine, "duplicate")[0]["id"])
    shutil.rmtree(machine.state)
    assert queue(machine) == [] and len(machine.notes()) == 2


def test_saying_an_overturned_thing_again_is_news(machine):
    first = remember(machine, "use pnpm")
    remember(machine, "never use pnpm")
    assert remember(machine, "use pnpm")["id"] != first["id"]


def test_an_insight_is_kept_by_topic_and_added_to(machine):
    notes = [
        remember(machine, text, "--kind", "insight", "--title", title)
        for text, title in (("One.", "Caching"), ("Two.", "caching"), ("Two.", "Caching"))
    ]
    assert len({note["id"] for note in notes}) == 1 and text_of(machine, notes[0]) == "One.\n\nTwo."


def test_a_superseded_note_leaves_search_and_context_and_keeps_its_chain(machine):
    first = remember(machine, "The queue is RabbitMQ", "--kind", "decision", "--pin")
    untouched = (machine.vault / first["path"]).read_bytes()
    second = remember(machine, "The queue is SQS", "--kind", "decision", "--supersedes", first["id"])
    third = remember(machine, "The queue is NATS", "--kind", "decision", "--supersedes", second["id"][:6])
    assert (machine.vault / first["path"]).read_bytes() == untouched
    (hit,) = machine.hits("queue")
    assert hit["id"] == third["id"] and f"replaces {second['id']}" in machine.run("search", "queue").stdout
    assert {hit["id"]: hit.get("superseded_by") for hit in machine.hits("queue", "--include-history")} == {
        first["id"]: second["id"],
        second["id"]: third["id"],
        third["id"]: None,
    }
    assert f"{second['id']}, then {third['id']}" in machine.run("show", first["id"]).stdout
    context = machine.run("context", "--project", "shop").stdout
    assert "The queue is NATS (replaced: The queue is SQS)" in context and "RabbitMQ" not in context


@pytest.mark.parametrize(
    "older, extent",
    [("We use Redis for sessions.", "probably"), ("We use Redis for sessions. Logs are kept a week.", "partly")],
)
def test_a_guessed_replacement_hides_nothing_ranks_lower_and_waits_in_review(machine, older, extent):
    old = remember(machine, older)
    new = remember(machine, "We switched from Redis to Postgres for sessions, since every deploy emptied it.")
    assert found(machine, "use Redis for sessions") == [new["id"], old["id"]]
    for command in (["search", "redis"], ["context", "--project", "shop"]):
        assert f"{extent} replaced by {new['id']}" in machine.run(*command).stdout
    machine.run("review", "approve", queue(machine, "replacement")[0]["id"])
    assert found(machine, "redis") == [new["id"]] and queue(machine) == []


def test_nearly_every_detected_replacement_is_right():
    right, wrong = (sum(bool(replaces(newer, older)) for older, newer in pairs) for pairs in (REPLACED, BOTH_TRUE))
    assert (len(REPLACED), len(BOTH_TRUE)) == (50, 50)
    assert right / (right + wrong) >= 0.95 and right >= 30


@pytest.mark.parametrize("verdict, left", [("approve", ["b"]), ("reject", ["a"]), ("dismiss", ["a", "b"])])
def test_rival_successors_from_two_machines(pair, verdict, left):
    laptop, desktop = pair
    old = remember(laptop, "The queue is RabbitMQ")
    laptop.run("sync")
    desktop.run("sync")
    for machine, name, day in ((laptop, "a", 1), (desktop, "b", 2)):
        machine.write(
            f"{name}.md",
            f'---\nid: {name}\nkind: fact\ncreated: 2026-12-0{day}\nsupersedes: "{old["id"]}"\n---\nqueue {name * 5}\n',
        )
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert [item["notes"] for item in queue(laptop, "rival")] == [["a", "b"]]
    laptop.run("review", verdict, "--all", "--kind", "rival")
    assert sorted(found(laptop, "queue")) == left and queue(laptop, "rival") == []


def test_a_save_succeeds_while_git_is_stuck(machine):
    (machine.vault / ".git" / "MERGE_HEAD").write_text(machine.git("rev-parse", "HEAD"))
    note = remember(machine, "Saved all the same")
    assert found(machine, "saved") == [note["id"]] and "half done" in machine.run("status").stdout


def test_explicit_wishes_are_proposed_and_wait_for_a_person(machine):
    prompt = (
        "Thanks. Remember that invoices are numbered per country. Never mind the rest. Always squash merge commits. "
    )
    prompt += (
        "Remember that the tests are failing right now. Do you always lint first?\n- Always calls the parser twice."
    )
    transcript = machine.capture(prompt, "Always happy to help.")
    invoices, squash = queue(machine, "proposal")
    assert "Always squash merge commits" in squash["description"] and len(queue(machine)) == 2
    assert "Remember that invoices are numbered per country." in machine.run("review", "show", invoices["id"]).stdout
    assert machine.hits("invoices", "--kind", "memory", "--include-history") == machine.notes("--kind", "memory") == []
    assert "[fact" not in machine.run("context", "--project", "shop").stdout
    assert "review approve" in machine.run("pin", invoices["id"], code=1).stderr

    machine.run("review", "approve", invoices["id"])
    machine.run("review", "reject", squash["id"])
    machine.capture("Always squash merge commits.")
    machine.run("forget", transcript.session_id, "--yes")
    assert queue(machine) == []
    assert "] Invoices are numbered per country.\n" in machine.run("context", "--project", "shop").stdout


def test_a_proposal_keeps_its_first_word_whole(machine):
    machine.capture("Remember that tokens expire after an hour.")
    assert [item["description"] for item in queue(machine)] == ["fact: Tokens expire after an hour"]


def test_a_proposal_can_be_approved_in_obsidian_and_goes_with_a_forgotten_session(machine):
    transcript = machine.capture("Always squash merge commits. Never deploy on Fridays.")
    machine.edit(queue(machine)[0]["path"], "pending: true", "pending: false")
    assert len(machine.notes("--kind", "memory")) == len(queue(machine)) == 1
    machine.run("forget", transcript.session_id, "--yes")
    assert machine.holds("Fridays") == ["git"]


def test_a_reworded_proposal_leaves_the_queue_and_takes_nothing_with_it(machine):
    machine.capture("Always run the linter before pushing.")
    (proposal,) = queue(machine)
    mine = remember(machine, "Run ruff and mypy first", "--supersedes", proposal["id"])
    machine.run("review", "reject", proposal["id"], code=1)
    assert queue(machine) == [] and found(machine, "ruff") == [mine["id"]]


@pytest.mark.parametrize("elsewhere", ["forgets the session", "proposes it too"])
def test_an_approval_holds_whatever_another_machine_does(pair, elsewhere):
    laptop, desktop = pair
    session = laptop.capture("Always run the linter before pushing.")
    if elsewhere == "forgets the session":
        for machine in pair:
            machine.run("sync")
        desktop.run("forget", session.session_id, "--yes")
    else:
        desktop.capture("One more thing, with other words around it. Always run the linter before pushing.")
    laptop.edit(queue(laptop)[0]["path"], "pending: true", "pending: false")
    for machine in (desktop, laptop, desktop):
        machine.run("sync")
    assert len(desktop.notes("--kind", "memory")) == 1 and queue(desktop) == []


def test_a_secret_in_a_tag_is_redacted(machine):
    key = "AKIA" + noise(16, UPPER)
    remember(machine, "A fact", "--tag", key)
    assert machine.holds(key) == []


def test_a_repeated_save_says_what_it_did_not_change(machine):
    remember(machine, "Use pnpm", "--expires", "2d")
    again = machine.run("remember", "Use pnpm", "--project", "shop", "--kind", "correction")
    assert "keeps its own kind and expiry" in again.stderr


def test_an_indented_first_line_keeps_its_indent(machine):
    note = remember(machine, "\n  port: 8080\n  host: shop\n")
    assert text_of(machine, note) == "  port: 8080\n  host: shop" and note["title"].startswith("port: 8080")
    machine.run("edit", note["id"], "    make test\n\nRun that first.")
    assert text_of(machine, note) == "    make test\n\nRun that first."
    assert text_of(machine, remember(machine, "  One line  ")) == "One line"


def test_a_save_that_pins_says_what_else_it_did_not_change(machine):
    remember(machine, "Use pnpm", "--expires", "1d")
    save = "remember", "Use pnpm", "--project", "shop"
    assert "keeps" not in machine.run(*save, "--expires", "1d").stderr
    assert "keeps its own expiry" in machine.run(*save, "--expires", "30d").stderr
    assert "keeps its own importance and expiry" in machine.run(*save, "--pin", "--importance", "5").stderr


def test_a_summary_takes_a_pin_importance_and_an_expiry(machine):
    summary = "Fixed it", "--kind", "summary", "--session", machine.capture("Fix it").session_id
    remember(machine, *summary)
    stated = properties(machine, remember(machine, *summary, "--pin", "--importance", "5", "--expires", "2999-01-01"))
    assert (stated["pinned"], stated["importance"], stated["expires"].year) == (True, 5, 2999)


def test_indentation_makes_another_text_and_length_does_not(machine):
    inside, outside = (remember(machine, f"if a:\n    b()\n{indent}c()") for indent in ("    ", ""))
    assert inside["id"] != outside["id"]
    long = "A long memory. " * 2000
    assert remember(machine, long)["id"] == remember(machine, long)["id"] != remember(machine, f"{long}More")["id"]
