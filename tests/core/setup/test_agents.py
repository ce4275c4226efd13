"""What `install` says of each agent, and that it is true."""

import pytest

from memvault.core.capture import consent
from support.hosts_transcripts import Codex, Gemini
from support.more_transcripts import Continue


@pytest.fixture
def crowded(new_machine):
    machine = new_machine("crowded")
    machine.transcript().talk("The otter plan", "Agreed").save()
    Codex(machine.home).talk("The walrus plan", "Agreed").save()
    Gemini(machine.home).talk("The badger plan", "Agreed").save()
    (machine.home / ".qoder").mkdir()
    machine.run("config", "set", "skip_hosts", "gemini")
    return machine


def test_install_says_who_is_recorded_wired_or_not_and_to_restart(crowded):
    said = crowded.run("install", "--host", "claude-code", "--host", "qoder").stdout
    assert said.partition("Your agents:\n")[2].splitlines()[:4] == [
        "  claude-code  wired      sessions are recorded",
        "  codex        not wired  sessions are recorded",
        "  gemini       not wired  sessions aren't recorded: it is in the setting `skip_hosts`",
        "  qoder        wired      sessions aren't recorded: memvault can't read them",
    ]
    assert said.splitlines()[-1].startswith("Restart claude-code, qoder")
    crowded.run("scan")
    assert crowded.hits("otter") and crowded.hits("walrus") and not crowded.hits("badger")
    again = crowded.run("install", "--host", "claude-code").stdout
    assert "claude-code  wired" in again and "Restart" not in again


@pytest.mark.parametrize("options", [(), ("--host", "codex")])
def test_a_dry_run_foretells_the_same_agents(crowded, options):
    Continue(crowded.home).talk("The newt plan", "Agreed").save()
    foretold, done = crowded.json("install", "--dry-run", *options), crowded.json("install", *options)
    assert foretold["agents"] == done["agents"] and foretold["restart"] == [] and "codex" in done["restart"]
    assert {"host": "codex", "wired": True, "recorded": True, "reason": None} in done["agents"]


def test_an_agent_that_an_update_made_readable_is_not_said_to_be_recorded(crowded):
    crowded.run("install", "--host", "claude-code")
    (crowded.state / consent.FILE).unlink()
    Continue(crowded.home).talk("The newt plan", "Agreed").save()
    assert "aren't recorded until you run `memvault scan --host continue`" in crowded.run("install", "--refresh").stdout
