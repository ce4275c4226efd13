"""The merge table, on the pure function."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.vault.merge.merge_note import merge
from memvault.vault.notes import frontmatter


def merged(base, one, other):
    versions = [text and text.encode() for text in (base, one, other)]
    result = merge(*versions)
    assert merge(versions[0], versions[2], versions[1]) == result
    return result.data.decode(), result.loser and result.loser.decode()


def note(yaml, body="Body\n"):
    return f"---\n{yaml}\n---\n{body}"


@pytest.mark.parametrize(
    "base, one, other, expected",
    [
        (note("a: 1\nb: 1"), note("a: 2\nb: 1"), note("a: 1\nb: 2"), note("a: 2\nb: 2")),
        (note("a: 1"), note("a: 1\nlonger: 1.10"), note("a: 1\nb: no"), note("a: 1\nlonger: 1.10\nb: no")),
        (note("a: 1\nb: 1"), note("b: 1"), note("a: 1\nb: 2"), note("b: 2")),
        (note("a: 1\nb: 1"), note("b: 1"), note("a: 2\nb: 1"), note("a: 2\nb: 1")),
        (note("a: x\nb: 1"), note('a: "x"\nb: 1234'), note("a: y\nb: 1"), note("a: y\nb: 1234")),
        (note("a: 1"), note("a: 1\n# why"), note("a: 1234567890"), note("a: 1234567890\n# why")),
        (note("tags: [a, b]"), note("tags: [a, b, c]"), note("tags: [b, d]"), note("tags:\n  - b\n  - c\n  - d")),
        (note("tags: a"), note("tags: [a, bb]"), note("tags: [a, c]"), note("tags:\n  - a\n  - bb\n  - c")),
        (note("x: 1"), note("x: 1\ntags: one"), note("x: 1\ntags: two"), note("x: 1\ntags:\n  - two\n  - one")),
        ("Body\n", note("pinned: true"), "Body\nMore\n", note("pinned: true", "Body\nMore\n")),
        ("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"),
        ("a\nb\n", "A\nB\n", "A\nb\nc\n", "A\nB\nc\n"),
        ("a\n", "a\nx\n", "a\ny\n", "a\nx\ny\n"),
        ("a", "a\nx", "a\ny", "a\nx\ny"),
        ("a\nb\nc\n", "a\nc\n", "a\nB\nc\n", "a\nB\nc\n"),
        ("a\nb\nc\nd\n", "a\nd\n", "a\nb\nnew\nc\nd\n", "a\nnew\nd\n"),
        ("a\nb\n", "A\r\nb\r\n", "a\nB\n", "A\r\nB\r\n"),
        ("said\n", "said\n\n# 3 · User\nnext\n", "said\n\nmy remark\n", "said\n\nmy remark\n\n# 3 · User\nnext\n"),
        (note("t: a: b", "x\ny\n"), note("t: a: b", "X\ny\n"), note("t: a: b", "x\nY\n"), note("t: a: b", "X\nY\n")),
        (None, "a\nb\n", "a\n", "a\nb\n"),
    ],
)
def test_changes_that_fit_are_both_taken(base, one, other, expected):
    assert merged(base, one, other) == (expected, None)


def test_in_a_clash_one_stays_and_the_copy_differs_only_there():
    kept, copy = merged("a\nb\nc\n", "first!\nB\nc\n", "second\nb\nC\n")
    assert {kept, copy} == {"first!\nB\nC\n", "second\nB\nC\n"}
    assert set(merged(note("a: 1"), note("a: 2"), note("a: 3"))) == {note("a: 2"), note("a: 3")}
    assert set(merged(None, "mine\n", "yours\n")) == {"mine\n", "yours\n"}


@st.composite
def edited(draw, side):
    keys = "".join(
        f"{key}: {draw(st.sampled_from(['old', f'{side}-{key}']))}\n" for key in "abc" if draw(st.booleans())
    )
    lines = []
    for number in range(6):
        old, new = f"old {number}", f"{side} {number}"
        lines += draw(st.sampled_from([[old], [old], [], [new], [old, new], ["", old]]))
    return f"---\nid: x\n{keys}---\n" + "".join(f"{line}\n" for line in lines)


@settings(max_examples=1000)
@given(edited("left"), edited("right"))
def test_no_new_line_is_lost_whatever_both_sides_do(one, other):
    base = note("id: x\na: old\nb: old\nc: old", "".join(f"old {number}\n" for number in range(6)))
    kept, copy = merged(base, one, other)
    surviving = set(kept.split("\n")) | set((copy or "").split("\n"))
    before, left, right = (set(text.split("\n")) for text in (base, one, other))
    assert (left | right) - before <= surviving
    assert before & left & right <= set(kept.split("\n"))
    assert not frontmatter.parse(kept).problem
