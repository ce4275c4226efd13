"""`memvault resume` and the capture that follows it. tests/clients has the same with the real clients."""

import json
import shutil

import pytest

from support import api_rules
from support.hosts import put
from support.machine import all_objects, git
from support.resuming import PROJECT, Copy, clone
from support.server import listening

BOTH = pytest.mark.parametrize("host", ["claude-code", "codex"])


@pytest.fixture
def laptop(pair):
    pair[0].checkout = clone(pair[0])
    pair[0].run("config", "set", "machine", "laptop")
    return pair[0]


@pytest.fixture
def desktop(pair, monkeypatch):
    pair[1].checkout = clone(pair[1], "src/store")
    monkeypatch.chdir(pair[1].checkout)
    return pair[1]


def session(machine, **options):
    """Return an unsaved transcript in the folder where Claude Code would keep it."""
    transcript = machine.transcript(**{"cwd": machine.checkout} | options)
    slug = "".join(each if each.isalnum() else "-" for each in transcript.common["cwd"])
    transcript.path = machine.projects / slug / transcript.path.name
    return transcript


def push(machine, transcript=None):
    if transcript:
        transcript.save()
    machine.run("scan")
    machine.run("sync")
    return machine.json("show", transcript.session_id)["id"] if transcript else None


def found(machine, *words):
    return [len(machine.hits(word)) for word in words]


@BOTH
def test_it_pulls_and_writes_a_valid_history_with_this_machines_paths(laptop, desktop, host):
    file, secret = f"{laptop.checkout}/cart.py", "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    transcript = session(laptop).user(f"Fix {file}, not {laptop.checkout}-old/cart.py, with {secret}")
    transcript.block({"type": "thinking", "thinking": "Musing"})
    transcript.call("a", "Bash", command=f"cat {file}").call("b", "Bash", command="false")
    transcript.result("b", "", True).result("a", "first\n" + "filler\n" * 2000 + "last")
    transcript.tool("WebSearch", "Tide tables", query="tides").call("c", "Bash", command="sleep 900").user("Hello?")
    laptop.run("config", "set", "keep_thinking", "true")

    copy = Copy(desktop, push(laptop, transcript)[:6], host)
    assert copy.problems == []
    for text in (f"Fix {desktop.checkout}/cart.py, not {laptop.checkout}-old/", f"cat {desktop.checkout}/cart.py"):
        assert text in copy.text
    for text in ("is rebuilt", "outputs are cut", "secrets are redacted", "Tide tables", "sleep 900", "Hello?"):
        assert text in copy.text
    assert secret not in copy.text and "Musing" not in copy.text and '"name": "WebSearch"' not in copy.text
    assert copy.answer["command"] == [
        *{"codex": ["codex", "resume"]}.get(host, ["claude", "--resume"]),
        copy.session_id,
    ]
    assert copy.path.stat().st_mode & 0o777 == 0o600


def test_edits_and_reads_become_claude_codes_own_calls_in_the_subfolder_where_they_were_made(laptop, desktop):
    for machine in (laptop, desktop):
        (machine.checkout / "api").mkdir()
    transcript, file = session(laptop, cwd=laptop.checkout / "api").user("Go"), f"{laptop.checkout}/api/a.py"
    transcript.tool("Read", "x", file_path=file, limit=5)
    transcript.tool("Edit", file_path=file, old_string="a\n\nb = 1\nc", new_string="a\n\nb = 2\nc")
    copy, here = Copy(desktop, push(laptop, transcript)), f"{desktop.checkout}/api/a.py"
    blocks = [block for message in copy.request["messages"] for block in message["content"]]
    assert [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"] == [
        ("Read", {"file_path": here, "limit": 5}),
        ("Edit", {"file_path": here, "old_string": "a\n\nb = 1\nc", "new_string": "a\n\nb = 2\nc"}),
    ]
    assert copy.answer["cwd"] == f"{desktop.checkout}/api"


@pytest.mark.parametrize("top", ["/Users/ada/code/shop", "C:\\Users\\ada\\shop"])
def test_the_paths_of_a_note_that_names_no_checkout_are_moved_too(laptop, desktop, top):
    file = f"{top}/src/cart.py" if top.startswith("/") else f"{top}\\src\\cart.py"
    transcript = session(laptop, cwd=top).user("Go").tool("Bash", "ok", command=f"python {file}").save()
    laptop.run("scan", "--project", PROJECT)
    note = laptop.file_of(transcript)
    note.write_text("".join(line for line in note.read_text().splitlines(True) if not line.startswith("checkout:")))
    assert f"python {desktop.checkout}/src/cart.py" in Copy(desktop, push(laptop, transcript)).text


def test_a_whole_transcript_is_used_and_a_partial_or_deleted_one_is_not_and_none_is_overwritten(laptop, desktop):
    transcript = session(laptop).talk("Pelican", "Noted")
    ref = push(laptop, transcript)
    before = transcript.path.read_bytes()
    answer = laptop.json("resume", ref)
    assert (answer["session_id"], answer["cwd"], answer["rebuilt"]) == (
        transcript.session_id,
        str(laptop.checkout),
        False,
    )

    desktop.run("sync")
    push(desktop, transcript.copy_to(desktop).talk("Heron", "Noted"))
    copy = Copy(laptop, ref)
    assert copy.session_id != transcript.session_id and "Heron" in copy.text
    assert transcript.path.read_bytes() == before

    transcript.path.unlink()
    assert "Pelican" in Copy(laptop, ref).text and not transcript.path.exists()


def test_turns_that_no_hook_has_captured_come_along_to_another_host(laptop):
    transcript = session(laptop).talk("Pelican", "Noted").save()
    assert "Pelican" in Copy(laptop, transcript.session_id, "codex").text
    transcript.talk("Heron", "You've hit your limit").save()
    assert "Heron" in Copy(laptop, transcript.session_id[:8], "codex").text


def test_the_host_is_started_in_the_checkout_that_this_machine_knows(laptop, desktop):
    push(desktop, session(desktop).talk("Earlier work", "Done"))
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    shutil.rmtree(laptop.checkout)
    desktop.env["PATH"] = f"{desktop.home}/bin:/usr/bin:/bin"
    put(desktop, "bin/codex", '#!/bin/sh\necho "$(pwd) $1"; exit 7\n')
    (desktop.home / "bin" / "codex").chmod(0o755)
    with desktop.spawn("resume", ref, "--host", "codex") as process:
        assert (process.communicate()[0], process.returncode) == (f"{desktop.checkout} resume\n", 7)
    with desktop.spawn("resume", ref, "--host", "codex", "--print") as process:
        assert process.communicate()[0].startswith(f"cd {desktop.checkout} && codex resume ")


def test_nothing_is_written_for_a_host_that_is_missing(laptop, desktop):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    (desktop.home / "bin").mkdir()
    (desktop.home / "bin" / "git").symlink_to(shutil.which("git"))
    result = desktop.run("resume", ref, "--host", "codex", code=1, PATH=str(desktop.home / "bin"))
    assert "`codex` isn't on the PATH" in result.stderr and not (desktop.home / ".codex").exists()


def test_it_works_from_this_machines_notes_when_the_remote_is_out_of_reach(laptop, remote):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    shutil.rmtree(remote)
    result = laptop.run("resume", ref, "--host", "codex", "--print")
    assert "Couldn't sync" in result.stderr and "codex resume" in result.stdout


def test_the_picker_offers_this_projects_sessions_from_all_machines(laptop, desktop):
    first = push(laptop, session(laptop, start="2026-03-01").talk("Feed the pelican at noon", "Noted"))
    push(laptop, laptop.transcript(cwd="/srv/blog").talk("Write about herons", "Noted"))
    push(desktop, session(desktop, start="2026-03-02").talk("Count the ospreys at dusk", "Noted"))
    result = desktop.run("resume", "--json", input="2\n")
    assert json.loads(result.stdout[result.stdout.index("{") :])["id"] == first
    assert "laptop" in result.stderr and "ospreys" in result.stderr and "herons" not in result.stderr
    assert "no session was picked" in desktop.run("resume", code=2).stderr
    assert "no session of wiki" in desktop.run("resume", "--project", "wiki", code=1).stderr


def test_only_a_session_that_can_be_opened_is_resumed(laptop):
    memory = laptop.json("remember", "Tabs are banned")["id"]
    assert "not a session" in laptop.run("resume", memory, code=2).stderr
    transcript = session(laptop).talk("Pelican", "Noted")
    laptop.run("forget", push(laptop, transcript), "--yes")
    assert "no note has the id" in laptop.run("resume", transcript.session_id, "--print", code=1).stderr


def test_the_user_and_the_model_are_told_how_the_checkout_differs(laptop, desktop, monkeypatch):
    def write(name):
        transcript.tool("Write", file_path=f"{laptop.checkout}/{name}", content="x")

    git(desktop.checkout, "commit", "--allow-empty", "-m", "Round the prices")
    transcript = session(laptop, gitBranch="cents").user("Go")
    transcript.tool("Bash", "[cents 1111111] Round the prices", command="git commit -m 'Round the prices'")
    for name in ("cart.py", "left_out.py", "again.py", "by_hand.py", "build/ignored.py", "../outside.py"):
        write(name)
    transcript.tool(
        "Bash", "[cents 2222222] Use cents", command="git add cart.py again.py && git commit -m 'Use cents'"
    )
    write("again.py")
    (desktop.checkout / ".gitignore").write_text("build/\n")
    (desktop.checkout / "by_hand.py").write_text("x")
    git(desktop.checkout, "add", "by_hand.py")
    git(desktop.checkout, "commit", "-m", "Committed after the session")

    copy = Copy(desktop, ref := push(laptop, transcript))
    assert copy.answer["notices"] == [
        "The session was on the branch cents, and this checkout is on main.",
        "This checkout lacks 1 commit of the session: 2222222 Use cents.",
        "Changed on laptop and not committed, so not here: left_out.py, again.py.",
    ]
    assert all(line in copy.text for line in copy.answer["notices"])
    monkeypatch.chdir(laptop.checkout)
    assert "not committed" not in Copy(laptop, ref, "codex").notices


@pytest.mark.parametrize(
    ("command", "output", "left"),
    [
        ("git status", "", "src/a.py, b.py"),
        ("git commit -am 'Use cents'", "[main 1111111] Use cents", ""),
        ("git add -A && git commit -qm x", "", ""),
        ("git -C src add a.py; git commit -m 'no -a here'", "[main 1111111] no -a here", "b.py"),
        ("git add src/ \\\n  2>&1 && git commit -m x", "[main 1111111] x", "b.py"),
        ("git add '*.py' && git commit -m x && git push", "[main 1111111] x\nerror: rejected", ""),
        ("git add . && git commit -m x", "error: the hook failed", "src/a.py, b.py"),
        ("git add . && git commit -qm x && git status", "nothing to commit, working tree clean", ""),
        ("git commit -m x | tail", "no changes added to commit", "src/a.py, b.py"),
        ("git restore b.py", "", "src/a.py"),
    ],
)
def test_the_start_context_names_what_another_machine_left_uncommitted(laptop, desktop, command, output, left):
    def told(machine):
        lines = machine.run("context", "--project", PROJECT).stdout.split("\n")
        return [line for line in lines if "uncommitted" in line]

    transcript = session(laptop).user("Move prices to cents")
    for name in ("src/a.py", "b.py"):
        transcript.tool("Write", file_path=f"{laptop.checkout}/{name}", content="x")
    push(laptop, transcript.tool("Bash", output, "error" in output, command=command))
    desktop.run("sync")
    expected = [f"Left uncommitted on laptop: {left}"] if left else []
    assert told(desktop) == expected and told(laptop) == []
    desktop.run("handoff", "save", "Refunds are next", "--project", PROJECT)
    assert told(desktop) == expected


@BOTH
def test_a_long_session_keeps_its_first_prompts_its_corrections_and_its_latest_turns(laptop, desktop, host):
    transcript = session(laptop)
    for number in range(150):
        prompt = f"Step {number}. " + "Here is the log of the run. " * 40
        if number % 30 == 10:
            prompt += f"No, use cents{number} instead. " + "And here is some more of it. " * 40
        transcript.user(prompt).tool("Bash", "output " * 200, command=f"run {number}").assistant(f"Did {number}.")
    copy = Copy(desktop, ref := push(laptop, transcript), host, "--max-tokens", 12_000)
    assert copy.problems == [] and len(copy.text) < 12_000 * 4.5
    kept = ["Step 0.", "Step 1.", "Step 2.", *(f"use cents{number} instead" for number in range(10, 150, 30))]
    for text in (*kept, "Step 149.", "run 148", "Did 149.", f"[Left out: {ref} turn 2]", "`read` tool"):
        assert text in copy.text
    assert "run 70" not in copy.text and "too long" in copy.notices


def test_what_the_user_said_in_refusing_a_call_is_the_users_again(laptop, desktop):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nKeep it"
    transcript = session(laptop).user("Tidy up").tool("Bash", refusal, True, command="rm -r data")
    copy = Copy(desktop, push(laptop, transcript.assistant("Then: data → archive")))
    said = [(each["role"], block.get("text")) for each in copy.request["messages"] for block in each["content"]]
    assert said[-3:-1] == [("user", "Keep it"), ("assistant", "Then: data → archive")] and copy.problems == []


def test_what_a_rewind_abandoned_is_left_out(laptop, desktop):
    transcript = session(laptop).talk("Pelican", "Noted")
    parent = transcript.last
    transcript.talk("Heron", "Abandoned").last = parent
    copy = Copy(desktop, push(laptop, transcript.talk("Osprey", "Kept")))
    assert [word in copy.text for word in ("Pelican", "Heron", "Abandoned", "Osprey")] == [True, False, False, True]


@BOTH
def test_only_the_new_turns_are_captured_and_they_are_linked(laptop, desktop, host):
    ref = push(laptop, session(laptop).talk("Feed the pelican", "Noted"))
    copy = Copy(desktop, ref, host)
    desktop.run("scan")
    assert len(desktop.notes("--kind", "session")) == 1, "a copy with no new turn is no session"
    copy.talk("Count the herons", "Seven")
    desktop.run("scan")
    assert desktop.turns(copy) == [("user", "Count the herons"), ("assistant", "Seven")]
    assert f"Resumed from {ref}" in desktop.run("show", copy.session_id).stdout
    assert f"Continued after turn 2 in {desktop.json('show', copy.session_id)['id']}" in desktop.run("show", ref).stdout
    assert "resumes: " in desktop.file_of(copy).read_text()
    before = desktop.files()
    shutil.rmtree(desktop.state)
    desktop.run("scan")
    assert desktop.files() == before and found(desktop, "pelican", "herons") == [1, 1]


def test_a_prompt_that_the_start_hooks_sweep_meets_on_its_way_out_of_the_queue_is_an_ordinary_one(laptop):
    transcript = session(laptop).talk("Pelican", "Noted").queue("enqueue", "Heron").queue("dequeue")
    push(laptop, transcript)
    push(laptop, transcript.talk("Heron", "Seen"))
    assert laptop.turns(transcript)[2:] == [("user", "Heron"), ("assistant", "Seen")]


def test_resuming_on_both_machines_at_once_makes_two_branches_and_no_duplicate(laptop, desktop):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    copies = Copy(laptop, ref, "codex").talk("Heron", "Noted"), Copy(desktop, ref, "codex").talk("Osprey", "Noted")
    for machine in (laptop, desktop, laptop):
        push(machine)
    for machine in (laptop, desktop):
        assert found(machine, "pelican", "heron", "osprey") == [1, 1, 1]
    third = Copy(desktop, copies[0].session_id)
    assert "Heron" in third.text and "Osprey" not in third.text
    assert f"separately, in {desktop.json('show', copies[1].session_id)['id']}" in third.notices


def test_a_copy_is_followed_only_while_its_origin_has_not_gone_on(laptop, desktop):
    transcript = session(laptop).talk("Pelican", "Noted")
    copy = Copy(desktop, ref := push(laptop, transcript)).talk("Heron", "Noted")
    push(desktop)
    assert "Heron" in Copy(laptop, ref).text
    assert Copy(laptop, ref, "claude-code", "--exact").session_id == transcript.session_id
    push(laptop, transcript.talk("Osprey", "Noted"))
    assert Copy(laptop, ref).session_id == transcript.session_id
    assert "Osprey" not in Copy(laptop, copy.session_id).text


def test_a_forgotten_origin_does_not_come_back_through_its_copy(laptop, desktop):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    copy = Copy(desktop, ref).talk("Heron", "Noted")
    push(desktop)
    desktop.run("forget", ref, "--yes")
    shutil.rmtree(desktop.state)
    push(desktop)
    assert "pelican" not in desktop.text().lower()
    again = Copy(laptop, copy.session_id, "codex")
    assert "Pelican" not in again.text and "Heron" in again.text and "first turns are missing" in again.notices


def test_a_copy_of_a_copy_of_an_excluded_session_is_not_captured(laptop, desktop):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    first = Copy(desktop, ref).talk("Heron", "Noted")
    push(desktop)
    desktop.run("exclude", ref)
    second = Copy(desktop, first.session_id, "codex").talk("Osprey", "Noted")
    push(desktop)
    assert "won't be captured" in second.notices and "Osprey" not in desktop.text()


def test_copies_that_were_captured_before_an_exclusion_arrived_are_never_pushed(laptop, desktop, remote):
    ref = push(laptop, session(laptop).talk("Pelican", "Noted"))
    first = Copy(desktop, ref).talk("Heron", "Noted")
    push(desktop)
    Copy(desktop, first.session_id, "codex").talk("Osprey", "Noted")
    laptop.run("sync")
    assert "may go on being captured" not in laptop.run("exclude", ref).output
    push(laptop)
    push(desktop)
    assert "Heron" in all_objects(remote) and "Osprey" not in all_objects(remote)


def test_the_viewer_shows_the_command_and_links_a_copy_with_its_origin(laptop):
    ref = push(laptop, session(laptop).talk("Feed the pelican", "Noted"))
    copy = Copy(laptop, ref, "codex").talk("Count the herons", "Noted")
    push(laptop)
    with listening(laptop) as server:
        origin, later = (server.send("GET", f"/note/{each}").text for each in (ref, copy.session_id))
    assert f'<code id="resume">memvault resume {ref}</code>' in origin and 'data-copy="resume"' in origin
    assert "Count the herons" in origin and f'Resumes <a href="/note/{ref}"' in later


@pytest.mark.parametrize("earlier", [(), ("Good morning", "Hello")])
def test_any_other_host_gets_a_prompt_of_which_only_the_users_own_words_are_captured(laptop, desktop, earlier):
    transcript = session(laptop).user("Feed the pelican")
    for number in range(300):
        transcript.tool("Bash", "output " * 200, command=f"run {number}")
    ref = push(laptop, transcript.assistant("The walrus is next."))
    prompt = desktop.run("resume", ref, "--host", "cursor").stdout
    assert "Feed the pelican" in prompt and "The walrus is next." in prompt and len(prompt) < 15_000

    pasted = session(desktop).talk(*earlier).save()
    desktop.run("scan")
    push(desktop, pasted.talk(prompt.replace("\n", "\r\n") + "Now the heron", "Noted"))
    assert desktop.turns(pasted)[-2:] == [("user", "Now the heron"), ("assistant", "Noted")]
    assert desktop.json("show", pasted.session_id)["resumed_from"] == ref and found(desktop, "walrus") == [1]

    edited = session(desktop).talk(prompt.replace("is next", "is next, and the osprey"), "Noted")
    push(desktop, edited)
    assert "and the osprey" in desktop.turns(edited)[0][1]


def test_a_prompt_that_quotes_the_heading_is_captured_like_any_other(laptop, desktop):
    copy = Copy(desktop, push(laptop, session(laptop).talk("Pelican", "Noted")))
    quoted = copy.records[0]["message"]["content"]
    asking = session(desktop).talk(quoted, "That is memvault's heading")
    push(desktop, asking)
    assert [text for _, text in desktop.turns(asking)] == [quoted, "That is memvault's heading"]


def message(role, *blocks):
    return {
        "role": role,
        "content": [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks],
    }


CALL = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "ok"}


@pytest.mark.parametrize(
    ("reply", "answer", "rule"),
    [
        ([CALL], ["Go on"], "each call's result opens the next message"),
        ([CALL], ["Go on", RESULT], "each call's result opens the next message"),
        (["Hi"], [RESULT], "each call's result opens the next message"),
        ([CALL | {"id": "a:1"}], [RESULT | {"tool_use_id": "a:1"}], "ids are valid"),
        ([CALL | {"name": "tracker find"}], [RESULT], "names are valid"),
        ([{"type": "thinking", "thinking": "Hmm"}], ["Go on"], "thinking is signed"),
        ([" "], ["Go on"], "no text is blank"),
    ],
)
def test_the_scripted_model_refuses_what_the_real_one_does(reply, answer, rule):
    messages = [message("user", "Hello"), message("assistant", *reply), message("user", *answer)]
    assert api_rules.anthropic({"messages": messages}) == [rule]
    assert "roles alternate, starting with the user" in api_rules.anthropic({"messages": messages[:1] * 2})
    assert api_rules.responses({"input": [{"type": "function_call", "name": "a", "call_id": "c"}]})
