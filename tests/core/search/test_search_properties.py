"""Properties, inline tags and the notes of no project."""

import pytest

from memvault.vault.notes import inline_tags
from support.agent import serving


def paths(found):
    return sorted(each["path"] for each in found)


def test_a_word_in_any_property_is_found(machine, tmp_path):
    meta = (
        "description: flamingo\naliases: [heron]\nbirds:\n  - stork\nnest: {owner: egret}\nhost: Pelican\nticket: 4711"
    )
    machine.write("birds.md", f"---\n{meta}\n---\nNothing here\n")
    for word in ("flamingo", "heron", "stork", "egret", "pelican", "4711"):
        (hit,) = machine.hits(word)
        assert word in hit["snippet"].lower()
    session = machine.capture("Hello", "Hi", gitBranch="fix-toucan")
    machine.edit(machine.file_of(session), "kind: session\n", "kind: session\nverdict: albatross\n")
    assert [hit["session_id"] for word in ("albatross", "toucan") for hit in machine.hits(word)] == [
        session.session_id
    ] * 2
    (folder := tmp_path / "wiki").mkdir()
    (folder / "page.md").write_text("---\ndescription: puffin\n---\nText\n")
    machine.run("sources", "add", folder, "--yes")
    assert machine.hits("puffin")[0]["source"] == "wiki"


@pytest.mark.parametrize(
    ("outcome", "word", "turns"), [("The cache works.", "cache", [2]), ("A dead end", "dead", [1])]
)
def test_an_outcome_is_searched_unless_it_repeats_the_turns(machine, outcome, word, turns):
    body = "# 1 · User\nFix it\n\n# 2 · Assistant\nNow the cache works.\n"
    machine.write("sessions/a.md", f"---\nid: a1\nkind: session\ntitle: Fix it\noutcome: {outcome}\n---\n{body}")
    assert [hit["turn"] for hit in machine.hits(word)] == turns


def test_bookkeeping_and_secrets_in_properties_are_not_found(machine):
    session = machine.capture("Hello", "Hi")
    saved = machine.json("remember", "Use tabs", "--project", "shop", "--pin")
    machine.write("db.md", "---\nsum: 9fceb02aa1b2c3d4\ndb:\n  password: Zq8vLm2xKp9w\n---\nText\n")
    for word in (saved["id"], session.session_id, "claude", "shop", "main", "pinned", "fact", "9fceb02aa1b2c3d4"):
        assert machine.hits(word) == [], word
    assert b"zq8vlm2xkp9w" not in machine.state_bytes().lower()


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#ops, then #Infra/DB. **#bold** #y2k_a-b", ["ops", "infra/db", "bold", "y2k_a-b"]),
        ("> #quoted\n- #größe #операции #हिंदी", ["quoted", "größe", "операции", "हिंदी"]),
        ("# Heading\n## Two\n#123 C# a#b \\#c https://x.test/#top [a](#top) [[note #part]] &#x20;", []),
        ("`a #span`\n```\n#fenced\n```\n\n    #indented\n<!-- #hidden -->\n<p style='color: #red'>", []),
    ],
)
def test_tags_are_read_as_obsidian_reads_them(text, tags):
    assert list(inline_tags.in_note(text)) == tags


def test_an_inline_tag_filters_and_is_not_copied_into_the_properties(machine):
    machine.write("inline.md", "Restart the queue #Ops/oncall\n")
    machine.write("code.md", "Restart `the #ops` queue #opsgenie\n")
    saved = machine.json("remember", "Drain the queue first #ops")
    wanted = sorted(["inline.md", saved["path"]])
    assert paths(machine.hits("queue", "--tag", "ops")) == paths(machine.notes("--tag", "#OPS")) == wanted
    assert paths(machine.notes("--tag", "ops/oncall")) == ["inline.md"]
    machine.run("remember", "Drain the queue first #ops", "--tag", "ci")
    assert "ops" not in (machine.vault / saved["path"]).read_text().split("---")[1].replace("#ops", "")


def test_in_a_session_only_a_person_adds_tags(machine):
    session = machine.transcript().user("Fix it #ops\n#include <stdio.h>\ncolor: #fff").assistant("See #general today")
    session.tool("Bash", "#output", command="cat x").save()
    machine.run("scan")
    machine.edit(machine.file_of(session), "today\n\n", "today #later\n\n")
    tags = ("ops", "later", "include", "fff", "general", "output")
    assert [tag for tag in tags if machine.notes("--tag", tag)] == ["ops", "later"]


def test_global_names_the_notes_of_no_project(machine):
    everywhere = [
        machine.json("remember", "Indent with tabs", "--global"),
        machine.json("remember", "Never mix tabs and spaces in a Makefile", "--project", "global"),
    ]
    machine.run("remember", "The shop hates tabs", "--project", "shop")
    assert paths(machine.hits("tabs", "--project", "global")) == paths(everywhere)
    assert paths(machine.notes("--project", "Global")) == paths(everywhere)
    with serving(machine) as agent:
        for arguments in ({}, {"query": "tabs"}):
            reply = agent.call("search", project="global", **arguments)
            assert "Indent" in reply and "hates" not in reply


def test_a_vault_with_no_global_note_does_not_call_the_name_unknown(machine):
    machine.run("remember", "The shop hates tabs", "--project", "shop")
    assert "No project" not in machine.run("search", "tabs", "--project", "global").output
