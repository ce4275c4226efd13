"""A note counts as plain only if the real parser finds nothing in it that bears on what an agent is told."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memvault.files import decode
from memvault.index.catalog.origins import lineage_of
from memvault.index.catalog.plain_notes import is_plain
from memvault.policy import Mark
from memvault.text import printable
from memvault.vault.notes import frontmatter

_LINES = ["---", "...", "", "text", "title: a", 'title: "a', "tags:", "  - a", "- a", "kind: fact", "  pinned: true"]
_LINES += ['"pinned": true', "{pinned: true}", "? pinned", ": true", "title: a\u2028pinned: true", "tags: [private]"]


@given(
    st.lists(st.sampled_from(_LINES), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "\n"]),
    st.sampled_from(["", *_LINES]),
)
def test_a_plain_note_has_no_role(lines, line_end, encoding, lead, body):
    data = line_end.join([f"{lead}---", *lines, "---", body, ""]).encode(encoding)
    document = frontmatter.parse(printable(decode(data)))
    if is_plain(b"a.md", data):
        assert not document.meta.keys() & {"kind", "pinned"}
        assert Mark.PRIVATE not in lineage_of("a.md", document).marks


@pytest.mark.parametrize(
    "path, text, expected",
    [
        ("a.md", "Just words.\nkind: fact", True),
        ("a.md", "---\r\ntags:\r\n  - diary\r\ncreated: 2026-03-14\r\n---\r\nWords.", True),
        ("a.md", "Words. #Private", False),
        ("a.md", "---\nproject: shop\n---\nWords.", False),
        ("a.md", '---\ntitle: "broken\n---\npinned: true', False),
        ("a (conflict 0123abcd).md", "Words.", False),
        ("sessions/shop/2026-03-14/a.md", "Words.", False),
    ],
)
def test_examples(path, text, expected):
    assert is_plain(path.encode(), text.encode()) == expected
