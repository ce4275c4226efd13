"""Merges two versions of a note. The result is the same whichever side is local."""

import difflib
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from memvault import flatyaml
from memvault.errors import Unparsable
from memvault.files import Editable
from memvault.vault.notes import frontmatter

_LIST_KEYS = ("tags", "aliases", "cssclasses")
# Keys that capture sets as a session grows, and when it creates the note. Different values of these are no conflict.
_GROWING_KEYS = ("ended", "turns")
_CAPTURED_KEYS = (*_GROWING_KEYS, "machine", "title", "branch", "model")
_LARGE = 3000


class Merged(NamedTuple):
    data: bytes
    loser: bytes | None = None  # a version with changes that didn't fit; it becomes a conflict copy


class _Hunk(NamedTuple):
    """One side's replacement for the base's lines from `start` to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]
    wins: bool


def merge(base: bytes | None, one: bytes, other: bytes, is_note: bool = True, one_wins: bool = False) -> Merged:
    """Merge two versions of a file. `base` is None if both sides created it.

    Where they clash the longer version wins, unless `one_wins`. Clocks are never trusted to decide.
    """
    if one == other or other == base:
        return Merged(one)
    if one == base:
        return Merged(other)
    winner, loser = (one, other) if one_wins else sorted((one, other), key=lambda data: (len(data), data), reverse=True)
    if not is_note:
        return Merged(winner, loser)
    if base is None and (proposal := _one_proposal(winner, loser)):
        return Merged(proposal)
    data, clashed = _merged(base, winner, loser)
    if not clashed:
        return Merged(data)
    # The copy has the changes that did fit too, so it differs from the note only where the two clashed.
    return Merged(data, loser if one_wins or base is None else _merged(base, loser, winner)[0])


def _one_proposal(*versions: bytes) -> bytes | None:
    """Return one version if both are proposals of the same words, from different sessions; otherwise None.

    An approved version is preferred.
    """
    documents = [frontmatter.parse_bytes(data) for data in versions]
    claims = {document.body.partition("> [!quote]- Said in")[0].strip().lower().rstrip(".!") for document in documents}
    if len(claims) > 1 or not all("> [!quote]- Said in" in document.body for document in documents):
        return None
    for data, document in zip(versions, documents, strict=True):
        if not flatyaml.as_truth(document.meta.get("pending")):
            return data
    return versions[0]


def _merged(base: bytes | None, winner: bytes, loser: bytes) -> tuple[bytes, bool]:
    """Return the merged note, and whether any change of the loser's clashed and was left out."""
    file = Editable(winner)
    texts = [Editable(base or b"").text, file.text, Editable(loser).text]
    is_session = is_one_capture(*texts[1:])
    try:
        old, won, lost = map(frontmatter.split, texts)
        yaml, clashed = _merge_keys(old.yaml, won.yaml, lost.yaml, texts[1:], is_session)
        head = (won.opening or "---\n") + yaml + "---\n" if yaml else ""
        texts = [old.body, won.body, lost.body]
    except Unparsable:
        head, clashed = "", False
    old_lines, won_lines, lost_lines = (text.split("\n") for text in texts)
    if base is None and is_session:
        old_lines = _shared_start(won_lines, lost_lines)
    if base is None and not is_session:
        # With no base, the versions agree only if the winner has all of the loser's lines, in order.
        remaining = iter(won_lines)
        lines, lines_clashed = won_lines, not all(line in remaining for line in lost_lines if line)
    else:
        lines, lines_clashed = merge_lines(old_lines, won_lines, lost_lines)
    return file.encode(head + "\n".join(lines)), clashed or lines_clashed


def is_one_capture(*texts: str) -> bool:
    """Return True if both texts are the same file of a captured session, which cloned machines may both add to."""
    one, other = map(frontmatter.parse, texts)
    is_captured = all(each.text("kind") == "session" and each.text("machine") for each in (one, other))
    return is_captured and all(one.identity) and one.identity == other.identity


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    """Return the lines that both versions begin with, as the base of a file that both only appended to."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(one[:-1], other[:-1], strict=False))
    return [*(line for line, _ in shared), ""]


def merge_ledger(one: bytes, other: bytes) -> bytes:
    """Return a ledger with the lines of both versions. Only cloned machines ever write to the same one."""
    first, second = (data.splitlines(keepends=True) for data in sorted((one, other)))
    return b"".join([*first, *(Counter(second) - Counter(first)).elements()])


def merge_lines(base: Sequence[str], won: Sequence[str], lost: Sequence[str]) -> tuple[list[str], bool]:
    """Return the merged lines, and whether the sides clashed.

    Unlike git, this takes both sides' changes to neighbouring lines, and both sides' additions at one place.
    """
    hunks = sorted([*_hunks(base, won, wins=True), *_hunks(base, lost, wins=False)], key=_order)
    merged: list[str] = []
    position, clashed, index = 0, False, 0
    while index < len(hunks):
        group = [hunks[index]]
        start, end = group[0].start, group[0].end
        index += 1
        while index < len(hunks) and (hunks[index].start < end or hunks[index].end == start):
            group.append(hunks[index])
            end = max(end, hunks[index].end)
            index += 1
        lines, clash = _settle(base, group, start, end)
        merged += [*base[position:start], *lines]
        position, clashed = end, clashed or clash
    return merged + list(base[position:]), clashed


def _order(hunk: _Hunk) -> tuple[int, int, bool, tuple[str, ...]]:
    # A remark added to a session's last turn goes before the turns that capture added there.
    return hunk.start, hunk.end, any(line.startswith("# ") for line in hunk.lines[:2]), hunk.lines


def _settle(base: Sequence[str], group: list[_Hunk], start: int, end: int) -> tuple[list[str], bool]:
    """Return the lines for a range of the base that one or both sides changed, and whether they clashed."""
    writing = [hunk for hunk in group if hunk.lines]
    if len({hunk.wins for hunk in writing}) < 2:
        return [line for hunk in writing for line in hunk.lines], False  # an edit outlives a deletion
    won, lost = (_applied(base, [hunk for hunk in group if hunk.wins == side], start, end) for side in (True, False))
    shorter, longer = sorted((won, lost), key=len)
    if shorter in (longer[: len(shorter)], longer[len(longer) - len(shorter) :]):
        return longer, False
    if start == end:
        return [line for hunk in group for line in hunk.lines], False
    return won, True


def _applied(base: Sequence[str], hunks: list[_Hunk], start: int, end: int) -> list[str]:
    lines: list[str] = []
    for hunk in hunks:
        lines += [*base[start : hunk.start], *hunk.lines]
        start = hunk.end
    return lines + list(base[start:end])


def _hunks(base: Sequence[str], side: Sequence[str], wins: bool) -> list[_Hunk]:
    """Return one side's changes to the base. Lines that are replaced one for one each get their own hunk."""
    shared = min(len(base), len(side))
    # The empty last line stands for the final line end, and stays last.
    tail = int(shared > 0 and base[-1] == side[-1] == "")
    head = next((index for index in range(shared - tail) if base[index] != side[index]), shared - tail)
    tail = next((index for index in range(shared - head) if base[-1 - index] != side[-1 - index]), shared - head)
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    hunks = []
    for tag, i1, i2, j1, j2 in difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _LARGE).get_opcodes():
        if tag == "replace" and i2 - i1 == j2 - j1:
            hunks += [_Hunk(head + i, head + i + 1, (new[j1 + i - i1],), wins) for i in range(i1, i2)]
        elif tag != "equal":
            hunks.append(_Hunk(head + i1, head + i2, tuple(new[j1:j2]), wins))
    return hunks


def _merge_keys(base: str, won: str, lost: str, notes: Sequence[str], is_session: bool) -> tuple[str, bool]:
    """Merge frontmatter key by key. Return the YAML, and whether any key clashed. `notes` are both sides in full."""
    texts = (base, won, lost)
    entries = [flatyaml.entries(text) for text in texts]
    merged, clashed = won, False
    for key in dict.fromkeys([*entries[1], *entries[2]]):
        old, ours, theirs = (found[key].value if key in found else None for found in entries)
        old_source, our_source, their_source = [
            text[found[key].start : found[key].end] if key in found else ""
            for text, found in zip(texts, entries, strict=True)
        ]
        if their_source in (old_source, our_source):
            continue
        is_list = key in _LIST_KEYS or any(isinstance(value, list) for value in (ours, theirs))
        if our_source == old_source or (ours == old and theirs != old) or (ours is None and theirs != old):
            merged = _with_source(merged, key, their_source)
        elif theirs in (old, ours, None):
            continue
        elif is_list and all(map(_is_flat, (old, ours, theirs))):
            before, kept, added = map(flatyaml.as_list, (old, ours, theirs))
            items = [
                item for item in dict.fromkeys(kept + added) if item not in before or (item in kept and item in added)
            ]
            merged = flatyaml.edit(merged, {key: items})
        elif key == "updated" and isinstance(ours, str) and isinstance(theirs, str):  # both edited, so both set it
            if theirs > ours:
                merged = _with_source(merged, key, their_source)
        elif is_session and key in (_GROWING_KEYS if base else _CAPTURED_KEYS):
            if (len(their_source), their_source) > (len(our_source), our_source):
                merged = _with_source(merged, key, their_source)
        elif key in ("created", "order") and not base and isinstance(ours, str) and isinstance(theirs, str):
            if theirs < ours:  # both sides imported the same record
                merged = _with_source(merged, key, their_source)
        elif key in ("title", "outcome") and (kept_side := _better_described(key, notes)) is not None:
            if kept_side:
                merged = _with_source(merged, key, their_source)
        else:
            clashed = True
    old_comments, _, new_comments = (_comments(text, found) for text, found in zip(texts, entries, strict=True))
    lines = merged.splitlines(keepends=True)
    lines = [line for line in lines if line not in old_comments or line in new_comments]
    merged = "".join(lines + [line for line in new_comments if line not in old_comments and line not in lines])
    flatyaml.load(merged)  # raises Unparsable if the result is not valid
    return merged, clashed


def _better_described(key: str, notes: Sequence[str]) -> int | None:
    """Return the index of the version whose title or outcome to keep, or None if people wrote both.

    A person's words outrank memvault's. If memvault wrote both, the session that has come further wins.
    """
    from memvault.vault.sessions import description  # the session parser, which most merges do without

    documents = [frontmatter.parse(text) for text in notes]
    ranks = [
        (each.text("kind") != "session" or each.text(key) != description.made(key, each), each.text("ended"))
        for each in documents
    ]
    return None if all(is_written for is_written, _ in ranks) else ranks.index(max(ranks))


def _with_source(yaml: str, key: str, source: str) -> str:
    """Return the YAML with a key's lines replaced by `source`, or with `source` added if the key is new."""
    entry = flatyaml.entries(yaml).get(key)
    return yaml[: entry.start] + source + yaml[entry.end :] if entry else yaml + source


def _comments(yaml: str, entries: dict[str, flatyaml.Entry]) -> list[str]:
    """Return the lines that belong to no key."""
    for entry in reversed(entries.values()):
        yaml = yaml[: entry.start] + yaml[entry.end :]
    return [line for line in yaml.splitlines(keepends=True) if line.strip()]


def _is_flat(value: Any) -> bool:
    return not isinstance(value, dict) and all(isinstance(item, str) for item in value or ())
