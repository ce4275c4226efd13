"""Saving, editing, superseding, forgetting and restoring change what they say, and nothing else."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memvault.core.memory.edit import Revision, revise
from memvault.core.memory.expiry import expiry
from memvault.errors import UsageError
from memvault.vault.notes.authorship import Author, written_by
from memvault.vault.notes.escape import JOINER, unescape
from support.made_up import github_token
from support.memories import found, properties, queue, remember, text_of

OWN_MARKDOWN = "- [[shop]] uses [[Caddy]]\n\n# Why\n\n> [!note] Mind\n> See ![[plan.png]] and [it](a.md) #ops\n\n---"


def stored(machine, note):
    return (machine.vault / note["path"]).read_text()


def relations(machine, entity="shop"):
    return machine.run("graph", entity).stdout


def test_a_persons_markdown_is_saved_as_typed(machine):
    saved, edited = remember(machine, "-", input=OWN_MARKDOWN), remember(machine, "Nothing yet")
    machine.run("edit", edited["id"], "--text", OWN_MARKDOWN)
    for note in (saved, edited):
        assert stored(machine, note).endswith(f"\n{OWN_MARKDOWN}\n") and JOINER not in stored(machine, note)
        assert properties(machine, note)["title"] == "shop uses Caddy Why Mind"
    assert "Caddy" in relations(machine)


def test_an_editor_saves_any_markup_but_arms_none_that_an_agent_left(machine):
    note, script = remember(machine, "Keys"), "```dataviewjs\nrun()\n```"
    with machine.workspace() as workspace:
        typed = "Press <kbd>q</kbd> %%later%%\n\n```mermaid\ngraph TD\n```"
        revise(workspace, [note["id"]], Revision(text=typed, author=Author.PERSON))
        assert stored(machine, note).endswith(f"\n{typed}\n")
        revise(workspace, [note["id"]], Revision(text=f"[[Theirs]]\n\n{script}"))
        assert "[[Theirs]]" not in stored(machine, note)
        revise(workspace, [note["id"]], Revision(text=f"[[Mine]]\n\n{script}", author=Author.PERSON))
    assert "[[Mine]]" in stored(machine, note) and "```dataviewjs" not in stored(machine, note)


PIECES = [
    "```",
    "`",
    "\n",
    "\n\n",
    " ",
    "    ",
    "- ",
    "> ",
    "a",
    "=",
    "$",
    "$=",
    "<b>",
    "<%",
    "!",
    "[",
    "]",
    "[[",
    "]]",
]
PIECES += ["![[a]]", "(https://a.example)", "(b)", "[a]: b", "%%", "#", "# ", "---", "[!", "dataviewjs", JOINER, "\\"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_a_commands_text_comes_back_exactly_and_neither_runs_nor_loads(text):
    written = written_by(Author.CALLER, text)
    assert unescape(written_by(Author.PERSON, text)) == text == unescape(written)
    assert "<%" not in written
    for token in (inner for outer in MarkdownIt().parse(written) for inner in [outer, *(outer.children or [])]):
        assert token.type not in ("html_block", "html_inline", "image")
        if token.type in ("fence", "code_inline", "code_block"):
            assert not token.info.strip().startswith("dataview") and not token.content.strip().startswith(("$=", "="))


def test_tags_that_differ_stay_different_and_are_found_as_typed(machine):
    names = {"C": "c", "C++": "c++", "c#": "c#", ".NET": ".net", "Node.js": "node-js", "हिन्दी": "हिन्दी", "🚀": "🚀"}
    for number, (typed, name) in enumerate(names.items()):
        assert properties(machine, remember(machine, f"Note {number}", "--tag", typed))["tags"] == [name]
    for number, typed in enumerate(names):
        assert [note["title"] for note in machine.notes("--tag", typed)] == [f"Note {number}"]
    assert properties(machine, remember(machine, "Many", "--tag", "#ops #C#; Data Model"))["tags"] == [
        "ops",
        "c#",
        "data-model",
    ]
    assert "can't be a tag" in machine.run("remember", "None", "--tag", "?!", code=2).stderr


def test_editing_an_approved_proposal_keeps_its_quotation(machine):
    machine.capture("Always run the linter before pushing.")
    (item,) = queue(machine)
    machine.run("review", "approve", item["id"])
    for text in ("Lint first", "Lint, then push"):
        machine.run("edit", item["id"], text)
    quotation = "> [!quote]- Said in turn 1\n> “Always run the linter before pushing.”\n"
    assert stored(machine, item).endswith(f"\nLint, then push\n\n{quotation}")


def test_a_markdown_export_comes_back_with_its_tools_tags_expiry_and_links(machine, new_machine, tmp_path):
    options = ["--tag", "c#", "--tag", "private", "--importance", "5", "--expires", "2099-01-31"]
    notes = [machine.json("remember", "Pass -q (always)", "--tool", "pytest", *options)]
    notes += [
        remember(machine, "[[shop]] uses [[Caddy]]", "--kind", "insight", "--title", "Web (old)", "--pin", "--tag", "a")
    ]
    (file := tmp_path / "memory.md").write_text(machine.run("export", "--format", "markdown").stdout)
    other = new_machine("other")
    other.run("init")
    other.run("import", file)
    for note in notes:
        (twin,) = [each for each in other.notes() if each["title"] == note["title"]]
        for key in ("kind", "project", "tags", "importance", "expires", "pinned"):
            assert properties(other, twin).get(key) == properties(machine, note).get(key)
    assert "Pass -q" not in other.run("context", "--project", "shop").stdout and "Caddy" in relations(other)


def chain(machine, *values):
    notes = []
    for value in values:
        notes.append(remember(machine, f"The limit is {value}", *(["--supersedes", notes[-1]["id"]] if notes else [])))
    return notes


@pytest.mark.parametrize("by_hand", [False, True])
def test_forgetting_the_middle_of_a_chain_revives_nothing_on_any_machine(pair, by_hand):
    laptop, desktop = pair
    first, *middle, last = chain(laptop, "ten", "twenty", "thirty", "forty")
    if by_hand:
        for note in middle:
            (laptop.vault / note["path"]).unlink()
    else:
        assert "in force again" not in laptop.run("forget", *(note["id"] for note in middle), "--yes").stderr
    for machine in pair:
        machine.run("sync")
        assert found(machine, "limit") == [last["id"]] and queue(machine) == []
    assert f"{first['id']} is no longer superseded" in desktop.run("forget", last["id"], "--yes").stderr


def test_forgetting_names_a_merge_in_other_words(machine):
    one, other = remember(machine, "Ann is on leave"), remember(machine, "Ann is away")
    merged = machine.json("merge", one["id"], other["id"], "--text", "Ann is off until May")
    assert f"{merged['id']} is a merge that may say the same" in machine.run("forget", one["id"], "--yes").stderr


def test_restoring_text_keeps_later_decisions(machine):
    machine.capture("Always run the linter before pushing.")
    (note,), older = queue(machine), remember(machine, "Push whenever")
    machine.run("edit", note["id"], "Lint first", "--kind", "warning")
    machine.run("review", "approve", note["id"])
    machine.run("edit", note["id"], "--tag", "ci", "--expires", "2099-01-01")
    machine.run("pin", note["id"])
    machine.run("merge", note["id"], older["id"], "--keep", note["id"])
    before = properties(machine, note)
    machine.run("revert", note["id"], machine.json("history", note["id"])["history"][-1]["commit"])
    assert text_of(machine, note).startswith("Always run the linter")
    del before["updated"]
    assert properties(machine, note) == before | {"kind": "preference", "title": "Always run the linter before pushing"}


def test_revert_passes_over_a_pin_and_says_when_there_is_nothing_to_restore(machine):
    note = remember(machine, "Use pnpm 8")
    machine.run("pin", note["id"])
    assert "no earlier text" in machine.run("revert", note["id"], code=1).stderr
    first = machine.json("history", note["id"])["history"][-1]["commit"]
    assert "Nothing to restore" in machine.run("revert", note["id"], first).stdout
    machine.run("edit", note["id"], "Use pnpm 9")
    machine.run("unpin", note["id"])
    machine.run("revert", note["id"])
    assert text_of(machine, note) == "Use pnpm 8" and "pinned" not in properties(machine, note)


def test_a_title_has_no_half_of_a_code_span(machine):
    for text in ("`make test` works here", "Always run `make lint`"):
        assert machine.json("remember", text)["title"] == text.replace("`", "")


def test_history_has_each_versions_title_and_shows_and_compares_versions(machine):
    note = remember(machine, "Use pnpm 7")
    for number in (8, 9):
        machine.run("edit", note["id"], f"Use pnpm {number}")
    for arguments in ([note["id"]], ["--project", "shop"]):
        versions = [each for each in machine.json("history", *arguments)["history"] if each["id"] == note["id"]]
        assert [version["title"] for version in versions] == ["Use pnpm 9", "Use pnpm 8", "Use pnpm 7"]
    _, middle, first = (version["commit"] for version in versions)
    assert machine.json("history", note["id"], middle[:7])["text"] == "Use pnpm 8"
    assert "\n-Use pnpm 7\n+Use pnpm 8" in machine.run("diff", note["id"], first, middle).stdout
    assert "has no version" in machine.run("diff", note["id"], first, "nothing", code=1).stderr


@pytest.mark.parametrize(
    ("text", "options", "kept"),
    [
        ("Sessions live in Postgres 16", [], ["Postgres", "Caddy"]),
        ("Sessions live in Valkey", [], ["Caddy"]),
        ("We moved sessions from Postgres to Valkey", [], ["Caddy"]),
        ("Postgres is too slow", ["--relation", "shop uses Valkey"], ["Caddy"]),
    ],
)
def test_superseding_passes_on_relations_and_names_those_that_it_retires(machine, text, options, kept):
    old = remember(
        machine, "Sessions live in Postgres", "--relation=shop uses Postgres", "--relation=shop depends_on Caddy"
    )
    said = machine.run("remember", text, "--project", "shop", "--supersedes", old["id"], *options).stderr
    (new,) = machine.notes("--kind", "fact")
    listed = " ".join(properties(machine, new)["relations"])
    assert [name for name in ("Postgres", "Caddy") if name in listed] == kept and "Caddy" in relations(machine)
    assert ("retired with the old note: shop uses Postgres" in said) == ("Postgres" not in kept)


def test_the_commands_say_when_agents_are_not_told(machine):
    saved = machine.run("remember", "The freeze is on", "--expires", "yesterday")
    assert "agents aren't told" in saved.stderr
    assert "it expired on" in machine.run("pin", machine.notes("--state", "expired")[0]["id"]).stderr
    old, new = chain(machine, "ten", "twenty")
    assert f"superseded by {new['id']}" in machine.run("pin", old["id"]).stderr


def test_sync_is_not_called_complete_while_a_file_is_held_back(pair):
    pair[0].write("key.md", github_token())
    assert pair[0].run("sync").stdout.startswith("Synced all but 1 file")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *((each, "2027-03-12 23:59") for each in ("friday", " Fri ", "until Friday", "next friday", "this friday")),
        *((each, "2027-03-10 23:59") for each in ("today", "wednesday", "end of day", "10 March")),
        ("next wednesday", "2027-03-17 23:59"),
        ("monday", "2027-03-15 23:59"),
        ("Tomorrow", "2027-03-11 23:59"),
        ("tomorrow at 5pm", "2027-03-11 17:00"),
        ("friday 09:30", "2027-03-12 09:30"),
        ("this week", "2027-03-14 23:59"),
        ("next week", "2027-03-21 23:59"),
        ("end of the month", "2027-03-31 23:59"),
        ("next month", "2027-04-30 23:59"),
        ("june", "2027-06-30 23:59"),
        ("Jan 15th", "2028-01-15 23:59"),
        ("29 feb", "2028-02-29 23:59"),
        *((each, "2027-03-24 12:00") for each in ("14d", "+14d", "in two weeks", "2 weeks from now")),
        ("2 days ago", "2027-03-08 12:00"),
        ("2020-01-01", "2020-01-01 23:59"),
    ],
)
def test_an_expiry_looks_ahead(monkeypatch, typed, expected):
    monkeypatch.setattr("memvault.dates.now", lambda: datetime(2027, 3, 10, 12, tzinfo=UTC))  # a Wednesday
    assert f"{expiry(typed):%Y-%m-%d %H:%M}" == expected


@pytest.mark.parametrize("typed", ["soon", "30", "03/04/2027", "31 feb", "friday 25:00", "in", "+"])
def test_an_unclear_expiry_is_refused(typed):
    with pytest.raises(UsageError, match="as an expiry"):
        expiry(typed)
