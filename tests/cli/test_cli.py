import json
from unittest import mock

import pytest

from memvault.cli.commands import COMMANDS


def test_errors_are_short_and_name_cause_and_remedy(new_machine):
    machine = new_machine("empty")
    for command in (["search", "x"], ["list"], ["scan"], ["sync"], ["status"]):
        cause, remedy = machine.run(*command, code=1).stderr.splitlines()
        assert str(machine.vault) in cause and "memvault init" in remedy
    assert list(machine.home.iterdir()) == []


def test_a_program_that_outlives_an_update_says_to_restart(machine):
    def of_the_earlier_version(*arguments, **options):
        from memvault.text import a_name_that_is_gone  # noqa: F401

    with mock.patch("memvault.core.workspace.Workspace.__init__", of_the_earlier_version):
        assert "was updated while this program was running\nRestart" in machine.run("list", code=1).stderr


@pytest.mark.parametrize(
    "arguments, named",
    [
        (["frobnicate"], "frobnicate"),
        (["search"], "QUERY"),
        (["search", "x", "--mode", "psychic"], "keyword"),
        (["search", "x", "--since", "whenever"], "whenever"),
        (["list", "--kind", "sesion"], "session"),
        (["list", "--limit", "0"], "--limit"),
        (["config", "set", "keep_thinkin", "true"], "keep_thinking"),
        (["config", "set", "backend", "gpu"], "onnx"),
        (["config", "set", "sync_timeout", "soon"], "whole number"),
        (["config", "set", "redact_patterns", "("], "regular expression"),
    ],
)
def test_wrong_usage_exits_2(machine, arguments, named):
    message = machine.run(*arguments, code=2).stderr
    assert named in message and len(message.splitlines()) <= 2


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example(machine, command):
    assert "Example" in machine.run(command, "--help").stdout


def test_the_vault_comes_from_the_flag_then_the_variable_then_the_config(machine):
    vaults = {name: str(machine.home / name) for name in ("flag", "variable", "config")}
    for vault in vaults.values():
        machine.run("init", "--vault", vault)
    assert machine.json("status")["vault"] == str(machine.vault)
    machine.run("config", "set", "vault", vaults["config"])
    assert machine.json("status")["vault"] == vaults["config"]
    assert machine.json("status", MEMVAULT_VAULT=vaults["variable"])["vault"] == vaults["variable"]
    for arguments in (["--vault", vaults["flag"], "status"], ["status", "--vault", vaults["flag"]]):
        assert machine.json(*arguments, MEMVAULT_VAULT=vaults["variable"])["vault"] == vaults["flag"]


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_config_set_keeps_comments_and_encoding(machine, encoding, line_end):
    file = machine.state / "config.yaml"
    text = "# Mine\nMachine: no  # not a boolean\nexclude: ~/clients\n\nsync_timeout: 5\n"
    file.write_bytes(text.replace("\n", line_end).encode(encoding))
    assert machine.run("config", "get", "machine").stdout == "no\n"
    machine.run("config", "set", "machine", "1.10")
    machine.run("config", "set", "sync_timeout")
    expected = '# Mine\nmachine: "1.10"  # not a boolean\nexclude: ~/clients\n\n'
    assert file.read_bytes() == expected.replace("\n", line_end).encode(encoding)
    assert (
        machine.json("config", "show").items()
        >= {"machine": "1.10", "exclude": ["~/clients"], "sync_timeout": 30}.items()
    )


def test_list_gives_the_fields_of_the_interface_newest_first(machine):
    old = machine.capture("Older", start="2026-01-05T10:00:00")
    machine.capture("Newer", start="2026-02-05T10:00:00", cwd="/home/dev/blog")
    newer, older = machine.notes()
    assert newer["title"] == "Newer"
    assert older | {"id": "", "path": ""} == {
        "id": "",
        "kind": "session",
        "title": "Older",
        "project": "shop",
        "path": "",
        "date": "2026-01-05",
        "session_id": old.session_id,
    }
    assert machine.notes("--limit", "1") == machine.notes("--project", "blog") == [newer]
    assert machine.notes("--kind", "memory") == []


def test_show_takes_any_name_of_a_note_and_a_turn(machine):
    transcript = machine.capture("one", "two", "three", "four", "five")
    (note,) = machine.notes()
    for ref in (note["id"], note["id"][:6], transcript.session_id, note["path"], machine.vault / note["path"]):
        assert machine.json("show", ref)["id"] == note["id"]
    assert [turn["text"] for turn in machine.json("show", note["id"], "--turn", "3")["turns"]] == [
        "two",
        "three",
        "four",
    ]
    assert "last turn is 5" in machine.run("show", note["id"], "--turn", "9", code=2).stderr
    assert "no note" in machine.run("show", "zzz", code=1).stderr


def test_an_ambiguous_prefix_is_refused_with_the_choices(machine):
    for name in ("abc1", "abc2"):
        machine.write(f"{name}.md", f"---\nid: {name}\n---\nText")
    assert "abc1, abc2" in machine.run("show", "abc", code=1).stderr


def test_a_newer_format_is_read_but_not_written(machine):
    machine.capture("Readable")
    machine.write("memvault.yaml", "format: 2\n")
    machine.transcript().user("Not yet").save()
    before = machine.files()
    for command in ("scan", "sync"):
        assert "update.sh" in machine.run(command, code=1).stderr
    assert machine.files() == before and machine.hits("readable")


def test_json_is_alone_on_stdout_in_a_real_process(machine):
    machine.transcript().user("数据库").save()
    (machine.projects / "bad.jsonl").write_text("nonsense\n")
    output, errors = machine.spawn("scan", "--json").communicate()
    assert json.loads(output)["new"] == 1 and "bad.jsonl" in errors


@pytest.mark.parametrize("command", [["context"], ["lessons"], ["history"], ["handoff", "show"]], ids=" ".join)
def test_a_project_that_the_vault_lacks_is_named(machine, command):
    machine.capture("Fix the cart", "Done.")
    assert "nothing on the project `blog`" in machine.run(*command, MEMVAULT_PROJECT="blog").stderr
    assert machine.run(*command, MEMVAULT_PROJECT="shop").stderr == ""
