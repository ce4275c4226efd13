"""Editing the YAML of Goose and Continue, and the files of Kimi Code, Droid and VS Code."""

import tomllib

import pytest
import yaml

from support.hosts import hide_agents, parsed, put

GOOSE, CONTINUE, KIMI = ".config/goose/config.yaml", ".continue/config.yaml", ".kimi-code/config.toml"


@pytest.fixture
def fresh(new_machine):
    return hide_agents(new_machine("my laptop"))


@pytest.mark.parametrize(
    "host, path, original",
    [
        ("goose", GOOSE, "# Mine\nGOOSE_MODEL: m1"),
        ("goose", GOOSE, "extensions:\r\n    # Mine\r\n    developer:\r\n        enabled: true\r\nGOOSE_MODEL: m1\r\n"),
        ("goose", GOOSE, "\ufeffextensions: {}  # Mine\nGOOSE_MODEL: m1\n"),
        ("continue", CONTINUE, "name: m1\nmcpServers:\n- name: other  # Mine\n  args:\n  - a\n"),
        ("continue", CONTINUE, "mcpServers:\n  - uses: a/b\n\n# Mine\nname: m1\n"),
        ("continue", CONTINUE, "mcpServers:\n# Mine\nname: m1\n"),
        ("continue", CONTINUE, "name: m1\nmcpServers: []\n# Mine\n"),
        ("kimi", KIMI, '# Mine\nmodel = "m1"\nhooks = []\n'),
        ("kimi", KIMI, 'model = "m1"\n\n[[hooks]]\nevent = "Stop"\ncommand = "say"\n# Mine\n[loop]\nsteps = 9'),
    ],
)
def test_wiring_keeps_the_rest_and_is_undone_to_the_byte(fresh, host, path, original):
    put(fresh, path, original.encode())
    fresh.run("install", "--host", host)
    wired = (fresh.home / path).read_text()
    assert "# Mine" in wired and "memvault" in str((tomllib.loads if host == "kimi" else yaml.safe_load)(wired))
    assert fresh.json("install", "--host", host)["hosts"][0]["changed"] == []
    fresh.run("uninstall")
    assert (fresh.home / path).read_bytes() == original.encode()


def test_an_entry_that_goose_wrote_out_again_is_still_ours(fresh):
    put(fresh, GOOSE, "extensions:\n  zebra: {enabled: true}\n")
    fresh.run("install")
    settings = yaml.safe_load((fresh.home / GOOSE).read_text())
    settings["extensions"]["memvault"] |= {"timeout": 60, "env_keys": [], "bundled": None}
    put(fresh, GOOSE, yaml.safe_dump(settings | {"model": "m2"}))
    assert fresh.json("install")["hosts"][0]["changed"] == []
    fresh.run("uninstall")
    assert yaml.safe_load((fresh.home / GOOSE).read_text()) == {
        "extensions": {"zebra": {"enabled": True}},
        "model": "m2",
    }


@pytest.mark.parametrize(
    "host, path, original",
    [
        ("goose", GOOSE, "extensions: [a"),
        ("goose", GOOSE, "extensions: {other: {enabled: true}}\n"),
        ("continue", CONTINUE, "mcpServers: none\n"),
        ("kimi", KIMI, 'hooks = [{event = "Stop", command = "say"}]\n'),
    ],
)
def test_a_file_that_cant_be_edited_safely_is_named_and_left_alone(fresh, host, path, original):
    put(fresh, path, original)
    assert path in fresh.run("install", "--host", host, code=1).stderr
    assert (fresh.home / path).read_text() == original and fresh.json("status")["hosts"] == []


def test_copilot_wires_the_editor_too_but_not_the_other_way_round(fresh):
    (path,) = fresh.json("install", "--host", "vscode")["hosts"][0]["changed"]
    assert fresh.json("status")["hosts"] == ["vscode"]
    put(fresh, path, "{}")
    fresh.run("install", "--host", "copilot")
    assert fresh.json("status")["hosts"] == ["copilot", "vscode"]


def test_a_hook_goes_into_the_file_from_which_droid_reads_its_event(fresh):
    original = '{\n  "SessionStart": [{"hooks": [{"type": "command", "command": "say"}]}]\n}\n'
    hooks, settings = put(fresh, ".factory/hooks.json", original), put(fresh, ".factory/settings.json", "{}")
    fresh.run("install")
    assert {event: len(groups) for event, groups in parsed(hooks).items()} == {"SessionStart": 2}
    assert list(parsed(settings)["hooks"]) == ["UserPromptSubmit", "SessionEnd"]
    assert fresh.json("install")["hosts"][0]["changed"] == []
    fresh.run("uninstall")
    assert (hooks.read_text(), settings.read_text()) == (original, "{}")
