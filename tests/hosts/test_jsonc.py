"""Edits of a host's settings change what they mean to, however the file is laid out."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.hosts import jsonc

GAPS = st.sampled_from(["", " ", "\n", "\n\t", " // a, }\n", "/* ] */"])
VALUES = st.recursive(
    st.sampled_from([1, True, "x", "// not a comment", "é"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner, max_size=2),
    max_leaves=4,
)


def laid_out(value, data):
    def gap():
        return data.draw(GAPS)

    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    pairs = (
        [(f'"{key}"{gap()}:', item) for key, item in value.items()]
        if isinstance(value, dict)
        else [("", item) for item in value]
    )
    items = ",".join(f"{gap()}{key}{gap()}{laid_out(item, data)}{gap()}" for key, item in pairs)
    items += "," if pairs and data.draw(st.booleans()) else ""
    return ("{%s}" if isinstance(value, dict) else "[%s]") % (items + gap())


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from("abc"), VALUES, max_size=3), st.data())
def test_adding_and_removing_keeps_every_other_value_and_comment(value, data):
    text = laid_out(value, data)
    assert jsonc.load(text) == value
    added = jsonc.put(jsonc.put(text, ("hooks", "End", 0), {"n": 0}), ("hooks", "End", 1), {"n": 1})
    assert jsonc.load(added) == value | {"hooks": {"End": [{"n": 0}, {"n": 1}]}}
    removed = jsonc.remove(jsonc.remove(added, ("hooks", "End", 0)), ("hooks", "End", 0))
    assert jsonc.load(removed) == value
    assert all(removed.count(comment) == text.count(comment) for comment in ("// a, }", "/* ] */"))
