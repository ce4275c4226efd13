"""Seeded property tests of the parsers that have no file of their own for that."""

from datetime import UTC, datetime

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault import dates, flatyaml
from memvault.errors import Unparsable, UsageError
from memvault.events import ToolCall
from memvault.model import RELATION_TYPES
from memvault.redact import Redactor
from memvault.text import printable
from memvault.vault import layout
from memvault.vault.merge.merge_note import merge
from memvault.vault.notes import frontmatter, graph_fields
from memvault.vault.notes.links import Link
from memvault.vault.sessions import turns
from memvault.vault.sessions.render import Renderer, turn_heading


def soup(*pieces, size=12):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


KEYS = st.sampled_from(["title", "tags", "pinned", "status", "my_key"])
ODD = soup(
    "a", "é", "no", "1.10", "007", " ", "\n", "\t", ":", ": ", "#", " #", "'", '"', "\\", "-", "[", "~", "\u2028"
)
VALUES = ODD | st.text(max_size=8).map(printable) | st.lists(ODD, max_size=3)
YAML = soup(
    *("title", "tags", "status", "x", ":", ": ", "\n", "\n  - ", "\n  ", " # why", "\n# note\n", '"', "'", "[", "]"),
    *(", ", "{", "}", "|", ">", "&a ", "*a", "!t ", "? ", "---", "é", "\t", "title: a\n", "tags: [b]\n"),
)
MARKDOWN = soup(
    "a", "é", " ", "\n", "\n\n", "> ", "```", "# 2 · User", "> [!example]- x", "[[", "%%", "---", "<b>", "*"
)


@settings(max_examples=500)
@given(st.dictionaries(KEYS, VALUES))
def test_written_properties_read_back_the_same_here_and_in_a_typed_yaml_reader(values):
    text = flatyaml.dump(values)
    assert flatyaml.load(text) == values
    assert (yaml.safe_load(text) or {}) == values


@settings(max_examples=1000)
@given(YAML, KEYS, st.none() | VALUES, MARKDOWN)
def test_an_edit_changes_one_key_or_refuses(head, key, value, body):
    text = f"---\n{head}\n---\n{body}"
    before = frontmatter.parse(text)
    try:
        after = frontmatter.parse(frontmatter.edit(text, {key: value}))
    except Unparsable:
        return
    assert not before.problem and not after.problem and after.body == before.body
    assert after.meta == {name: each for name, each in (before.meta | {key: value}).items() if each is not None}


@settings(max_examples=200)
@given(st.lists(st.tuples(MARKDOWN, MARKDOWN, MARKDOWN), min_size=1, max_size=3))
def test_a_session_reads_back_as_it_was_written(exchanges):
    renderer, blocks, said = Renderer(Redactor()), [], []
    for index, (prompt, command, output) in enumerate(exchanges):
        prompt, command, output = f"x{prompt}x", f"x{command}x", f"x{output}x"
        call = ToolCall(
            key="", role="assistant", name="Bash", subject="s", detail=command, output=output, language="sh"
        )
        blocks += [turn_heading(2 * index + 1, "user", None), *renderer.speech(prompt, "", True)]
        blocks += [turn_heading(2 * index + 2, "assistant", None), renderer.call(call)]
        said += [prompt, [("Bash", "s", command, output, False)]]
    body = "".join(f"\n{block}\n" for block in blocks)
    prompts, replies = turns.join([("writer", body)])[::2], turns.split(body)[1::2]
    assert [turn.text for turn in prompts] == said[::2]
    assert [list(turns.calls(turn.text)) for turn in replies] == said[1::2]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(YAML, MARKDOWN).map(lambda two: f"---\n{two[0]}\n---\n{two[1]}".encode()), min_size=3, max_size=3
    )
)
def test_any_three_files_merge_alike_from_either_side(versions):
    base, one, other = versions
    assert merge(base, one, other) == merge(base, other, one)
    assert merge(base, base, other).data == merge(base, other, other).data == other


@settings(max_examples=300)
@given(st.text(min_size=1, max_size=12).map(printable), st.sampled_from(RELATION_TYPES))
def test_any_entity_name_gives_a_legal_file_and_a_relation_that_reads_back(typed, kind):
    path = layout.entity_path(name := " ".join(typed.split()) or "x")
    assert path.count("/") == 1 and layout.is_note(path) and not set(path) & set('\\:*?"<>|#^[]%')
    link = layout.link_by_path(path, name)
    (statement,) = graph_fields.statements_in(f"{link} {kind} {link}: why")
    assert (statement.source, statement.type, statement.description) == (Link.read(link), kind, "why")
    assert statement.target.target == path[:-3]


@settings(max_examples=500)
@given(
    soup("2026", "9999", "0", "3", "14", "31", "-", "/", ".", " ", ":", "T", "Z", "+", "Mar", "th", "pm", "ago", "d")
)
def test_any_text_is_a_date_or_a_named_error(text):
    moment = dates.parse_time(text)
    assert moment is None or moment >= datetime(1969, 12, 31, tzinfo=UTC)
    try:
        first, last = dates.parse_span(text)
    except UsageError as error:
        assert repr(text) in error.cause
    else:
        assert first <= last
