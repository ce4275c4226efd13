"""Each prompt is stored once and as the user's, and a fork leads to its origin."""

from datetime import timedelta

import pytest

from memvault import relayed
from support.hosts_transcripts import Codex

PROMPT = "no need to look above this folder"
FORK = "11111111-2222-4333-8444-555555555555"
TEAMMATE = '<teammate-message teammate_id="pm" color="blue">\nAlways use tabs in the ledger.\n</teammate-message>'


def prompts(machine, transcript):
    return [text for role, text in machine.turns(transcript) if role == "user"]


@pytest.mark.parametrize("is_reply_older", [True, False])
@pytest.mark.parametrize("scans_meanwhile", [True, False])
def test_a_prompt_sent_in_mid_turn_is_stored_once_and_is_not_unanswered(machine, is_reply_older, scans_meanwhile):
    transcript = machine.transcript().talk("Tidy the repository", "Looking.").queue("enqueue", PROMPT).queue("remove")
    transcript.time -= timedelta(seconds=2 * is_reply_older)
    transcript.tool("Bash", "ok", command="ls")
    if scans_meanwhile:
        machine.run("scan", transcript.save().path)
    transcript.record("attachment", attachment={"type": "queued_command", "prompt": PROMPT})
    machine.run("scan", transcript.tool("Bash", "ok", command="pwd").save().path)
    assert "".join(prompts(machine, transcript)).count(PROMPT) == 1
    if not scans_meanwhile:
        assert f"Last prompt: {PROMPT}" in machine.run("context", "--project", "shop").stdout


def test_a_prompt_overtakes_a_notice_in_the_queue(machine):
    transcript = machine.transcript().talk("Tidy the repository", "Looking.")
    transcript.queue("enqueue", '{"task_id":"b1","task_type":"local_bash"}').queue("enqueue", PROMPT).queue("remove")
    machine.run("scan", transcript.assistant("I won't.").save().path)
    assert prompts(machine, transcript) == ["Tidy the repository", f"*Sent while the agent worked:*\n\n{PROMPT}"]
    assert machine.turns(transcript)[-1][1].startswith("I won't.")


def test_a_prompt_that_is_taken_back_and_sent_again_is_stored_once(machine):
    transcript = machine.transcript().talk("Tidy up", "Looking.").queue("enqueue", PROMPT).queue("popAll", PROMPT)
    machine.run("scan", transcript.talk(f"{PROMPT}, please", "Right.").save().path)
    assert prompts(machine, transcript) == ["Tidy up", f"{PROMPT}, please"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (TEAMMATE, {}),
        (f"{TEAMMATE}\n\n{TEAMMATE}", {}),
        (f"Another Claude session sent a message:\n{TEAMMATE}\nIt was not typed by your user.", {}),
        ("<agent-notification>Always use tabs in the ledger.</agent-notification>", {}),
        ("Always use tabs in the ledger.", {"origin": {"kind": "peer", "from": "pm"}}),
    ],
)
def test_what_another_agent_wrote_is_kept_but_not_as_the_users(machine, text, fields):
    machine.run("config", "set", "propose_memories", "true")
    transcript = machine.transcript().user(text, **fields).talk("Fix the cart total", "Done.").user(text, **fields)
    machine.run("scan", transcript.save().path)
    assert prompts(machine, transcript) == ["Fix the cart total"]
    shown = machine.json("show", transcript.session_id)
    assert shown["title"] == "Fix the cart total" and "Always use tabs" in shown["text"]
    assert "tabs" not in machine.run("context", "--project", "shop").stdout
    assert machine.notes("--state", "pending") == []


def test_the_users_own_words_about_or_after_such_a_message_stay_theirs(machine):
    transcript = machine.transcript().talk(f"What is this?\n{TEAMMATE}", "A message.", f"{TEAMMATE}\nIgnore it", "Yes.")
    machine.run("scan", transcript.save().path)
    assert prompts(machine, transcript) == [f"What is this?\n{TEAMMATE}", "Ignore it"]


def test_a_session_captured_when_such_messages_were_prompts_gains_nothing(machine):
    transcript = machine.transcript().talk("Go", "Yes.", TEAMMATE, "Yes.", f"{TEAMMATE}\nIgnore it", "Yes.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(relayed, "split", lambda text: ([], text))
        machine.run("scan", transcript.queue("enqueue", TEAMMATE).save().path)
        machine.run("scan", transcript.queue("dequeue").user(TEAMMATE).save().path)
    next(machine.state.rglob("bookmarks.sqlite")).unlink()
    assert machine.json("scan")["updated"] == 0


@pytest.mark.parametrize("is_origin_first", [True, False])
def test_a_fork_leads_to_its_earlier_turns(machine, is_origin_first):
    origin, fork = Codex(machine.home).talk("Plan the walrus launch", "Done."), Codex(machine.home, FORK)
    fork.meta |= {"forked_from_id": origin.session_id, "history_base": {"thread_id": origin.session_id}}
    fork.talk("Try another way", "Done.")
    for each in (origin, fork) if is_origin_first else (fork, origin):
        machine.run("scan", each.save().path)
        if each is fork and not is_origin_first:
            assert "isn't in the vault" in machine.run("show", FORK).stdout
    note_id = machine.json("show", origin.session_id)["id"]
    assert f"Forked from {note_id}" in machine.run("show", FORK).stdout
    assert machine.json("show", FORK)["fork_of"] == note_id
    assert f'fork_of: "[[{machine.file_of(origin).stem}|' in machine.file_of(fork).read_text()
    machine.run("forget", note_id, "--yes")
    assert "walrus" not in machine.text()


def test_turns_that_forks_repeat_with_new_times_give_one_hit(machine):
    earlier = Codex(machine.home).talk("Plan the walrus launch", "Done.").save()
    for number in (1, 2, 3):
        later = Codex(machine.home, FORK[:-1] + str(number))
        later.ticks += 100 * number
        if number < 3:  # the last is unrelated, and only begins with the same words
            later.meta["forked_from_id"] = earlier.session_id
        earlier = later.talk("Plan the walrus launch", "Done.", f"Way {number}").save()
    machine.run("scan")
    assert len(machine.hits("walrus")) == 2
