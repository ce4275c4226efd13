"""What one machine's sessions teach reaches the model on another, unasked, through each real client."""

import json

import pytest
from conftest import CLIENT, need
from test_plugin import plugin
from test_real_client import converse

from support.clients import CLIENTS, MODULES, can_isolate
from support.hosts import put, trust_hooks
from support.known_fix import ERROR, FAILING, WORKING, install_rtk, meet_the_error
from support.machine import CHECKOUT, git

pytestmark = pytest.mark.client

PIN = "Never touch the ledger table"
TASK = "Count the otters"


@pytest.fixture
def laptop(pair):
    need(can_isolate(), "the client can't be cut off from the network here")
    for machine in pair:
        git(machine.home, "init", "--quiet", "shop")
        git(machine.home / "shop", "remote", "add", "origin", "git@github.com:acme/shop.git")
    return pair[0]


@pytest.fixture
def desktop(pair, laptop):
    install_rtk(pair[1])
    return pair[1]


def hand_over(laptop, desktop, host):
    """Syncs both machines, and wires the host on the second."""
    laptop.run("sync")
    if host in CLIENTS:
        need(CLIENTS[host].command, f"{host} isn't in {MODULES}; .ci/run installs it, or set MEMVAULT_TEST_CLIENTS")
        CLIENTS[host].set_up(desktop)
    else:
        need(CLIENT, "Claude Code isn't installed; set MEMVAULT_TEST_CLAUDE to its program")
        put(
            desktop, ".claude/settings.json", json.dumps({"permissions": {"defaultMode": "default", "allow": ["Bash"]}})
        )
    desktop.run("install", "--host", "generic" if host == "plugin" else host)
    if host == "codex":
        trust_hooks(desktop)
    elif host == "plugin":
        plugin(desktop, "marketplace", "add", CHECKOUT)
        plugin(desktop, "install", "memvault@memvault")


def ask(machine, host, verb, words):
    """Returns, as text, each request that offered tools."""
    if host in CLIENTS:
        requests = CLIENTS[host].say(machine, f"Please {verb}: {words}.")
    else:
        requests = converse(machine, f"{verb}: {words}")
    return [json.dumps(request) for request in requests if request.get("tools")]


@pytest.mark.parametrize(
    "host, command",
    [*((host, FAILING) for host in ("claude-code", "plugin", *CLIENTS)), ("claude-code", f"{FAILING} 2>&1 | tail -5")],
)
def test_a_known_fix_reaches_the_model_with_the_error_and_is_not_captured(laptop, desktop, host, command):
    earlier = meet_the_error(laptop, laptop.home / "shop")
    hand_over(laptop, desktop, host)

    # The brief may name the fix too, so what counts is what the request after the call adds.
    before, after = (request.replace(FAILING, "") for request in ask(desktop, host, "type", command))
    assert after.count(WORKING) > before.count(WORKING)
    assert any(after.count(note_id) > before.count(note_id) for note_id in earlier)

    (new,) = [note for note in desktop.notes("--kind", "session") if note["id"] not in earlier]
    captured = (desktop.vault / new["path"]).read_text()
    assert ERROR in captured and WORKING not in captured.replace(FAILING, "")
    assert not any(word in captured for word in (*earlier, "hook_context", "memvault_hint"))


@pytest.mark.parametrize("host", ["claude-code", "plugin", "codex", "opencode"])
def test_a_subagent_starts_with_the_pins_and_they_are_not_captured(laptop, desktop, host):
    laptop.run("remember", PIN, "--pin", "--global")
    hand_over(laptop, desktop, host)

    requests = ask(desktop, host, "delegate", TASK)
    first, *_ = [request for request in requests if TASK in request and f"delegate: {TASK}" not in request]
    assert first.count(PIN) == 1

    sessions = [(desktop.vault / note["path"]).read_text() for note in desktop.notes() if note["title"] != PIN]
    assert any(TASK in text for text in sessions) and not any(PIN in text for text in sessions)


def test_the_brief_and_related_work_reach_claude_code(laptop, desktop):
    shop = laptop.home / "shop"
    tasks = {
        "Retry the payment webhook with backoff when the gateway times out": "webhooks/retry.ts",
        "Translate the newsletter footer into Dutch": "mail/footer.ts",
        "Paginate the warehouse inventory report": "reports/inventory.ts",
        "Compress product thumbnails on upload": "images/thumbnails.ts",
        "Sort the wishlist by date added": "wishlist/order.ts",
        "Hide expired coupons from the banner": "coupons/banner.ts",
    }
    transcripts = []
    for day, (task, file) in enumerate(tasks.items(), 1):
        transcript = laptop.transcript(cwd=shop, start=f"2026-03-0{day}T09:00:00").user(task)
        transcript.tool("Edit", "Updated", file_path=str(shop / file), old_string="before", new_string="after")
        if day in (1, 2, 3):  # not in the last three, which the brief quotes as where work stopped
            transcript.assistant("I will add a package with npm.").user("Use pnpm, not npm.")
            transcript.tool("Bash", "12 pass\n0 fail", command=WORKING)
        transcripts.append(transcript.assistant(f"I changed {file}, and it works.").save())
    laptop.run("scan")
    related = laptop.json("show", transcripts[0].session_id)["id"]
    hand_over(laptop, desktop, "claude-code")

    (request,) = converse(desktop, "The payment webhook still needs a retry with backoff when the gateway times out")
    brief, _, with_prompt = json.dumps(request["messages"]).partition("UserPromptSubmit hook")
    assert WORKING in brief and "Use pnpm, not npm" in brief
    assert related in with_prompt
