"""Whatever a message holds stays text: in memvault's reader, and in a markdown renderer such as Obsidian."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memvault.vault.notes.escape import JOINER, escape_prose, unescape
from memvault.vault.sessions import turns

MARKDOWN = MarkdownIt("commonmark").enable("table").disable("text_join")
HAZARDS = [
    "# 7 · User\n*2026-01-01 00:00:00 UTC*",
    "> [!example]- Bash",
    "---",
    "```python\nunclosed",
    "%% hidden",
    "[[ -f x ]]",
    "![[embedded]]",
    "#include <stdio.h>",
    '<iframe src="https://example.invalid"></iframe>',
    "![pixel](https://example.invalid/p.png)",
    "```dataviewjs\ndv.run()\n```",
    "<%+ tp.user.run() %>",
    "```\n<%* run() %>\n```",
    "`$= dv.run()`",
    "```\n$= dv.run()\n```",
    "<!-- comment",
    "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other",
]


def assert_inert(markdown, headings):
    assert "<%" not in markdown
    tokens = MARKDOWN.parse(markdown)
    assert sum(token.type == "heading_open" and token.tag == "h1" for token in tokens) == headings
    for token in (inner for outer in tokens for inner in [outer, *(outer.children or [])]):
        assert token.type not in ("html_block", "html_inline", "image")
        if token.type in ("fence", "code_inline", "code_block"):
            assert not token.info.strip().startswith("dataview")
            assert not token.content.strip().startswith(("$=", "="))
        elif token.type == "text":
            assert not re.search(r"%%|\[\[|(^|\s)#\w", token.content)


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_hazard_stays_text_and_can_be_searched(machine, hazard):
    message = f"Before\n{hazard}\nzanzibar"
    transcript = machine.transcript().talk(message, hazard).tool("Bash", hazard, command=hazard).user("The end").save()
    machine.run("scan")
    found = machine.turns(transcript)
    assert [role for role, _ in found] == ["user", "assistant", "user"]
    assert (found[0][1], found[2][1]) == (message, "The end")
    assert_inert(machine.file_of(transcript).read_text().split("\n---\n", 1)[1], headings=3)
    assert machine.hits("zanzibar")[0]["turn"] == 1
    assert machine.git("status", "--porcelain") == ""


def test_markup_is_found_by_its_words(machine):
    machine.capture("Start", "Put #include <stdio.h> first, then <iframe>")
    assert "#include <stdio.h>" in machine.hits("#include stdio.h")[0]["snippet"]


def test_code_keeps_what_is_harmless_there():
    text = (
        "Use `Vec<String>` and **bold**.\n\n1. Then:\n   ```c\n   #include <stdio.h>\n   a[[0]] %% 2\n   ```\n\n## Next"
    )
    assert escape_prose(text) == text


PIECES = [
    "```",
    "````",
    "~~~",
    "`",
    "``",
    "\n",
    "\n",
    "\n\n",
    " ",
    "  ",
    "    ",
    "\t",
    "- ",
    "1. ",
    "> ",
    "|",
    "\\",
    "a",
    "=",
    "$=",
]
PIECES += [
    "<b>",
    "<%",
    "![a](b)",
    "[[",
    "%%",
    "#a",
    "# ",
    "---",
    "dataviewjs",
    "# 1 · User",
    "](",
    "[",
    JOINER,
    "\n|-|\n",
]


@settings(max_examples=3000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_comes_back_exactly_and_is_inert(text):
    escaped = escape_prose(text)
    assert unescape(escaped) == text
    body = f"# 1 · User\n\n{escaped}\n\n# 2 · Assistant\n"
    assert [turn.number for turn in turns.split(body)] == [1, 2]
    assert_inert(body, headings=2)


def test_only_links_to_the_web_stay_links(machine):
    text = "See [a](src/a.py:12), [b](</tmp/b c.md>), [two\nlines](c.md), [d](file:///d), `f[0](x)`, [e](https://e.org)"
    transcript = machine.capture("Where is it?", text)
    assert machine.turns(transcript)[1][1] == text
    body = machine.file_of(transcript).read_text().split("\n---\n", 1)[1]
    tokens = [inner for outer in MARKDOWN.parse(body) for inner in outer.children or []]
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == ["https://e.org"]
    assert "`f[0](x)`" in body
