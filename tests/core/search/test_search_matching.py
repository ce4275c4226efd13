"""What people who write code type, and what it must find."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.index.keyword import alphabets
from support.machine import CHECKOUT, Machine

NOTES = {
    "identifier": "Call refreshAccessToken before each retry.",
    "snake": "Raise MAX_POOL_SIZE when the workers starve.",
    "cpp": "The decoder is written in C++ for speed.",
    "csharp": "The desktop client is written in C# today.",
    "c": "The firmware is written in C only.",
    "chinese": "数据库连接超时，需要重试",
    "japanese": "キャッシュを削除しました",
    "korean": "데이터베이스를 백업했습니다",
    "hindi": "डेटाबेस धीमा है",
    "accent": "We met at the café in Zürich.",
    "plain": "Her resume is in the drawer.",
    "long": "Authentication goes through the gateway on Kubernetes.",
    "path": "The bug was in src/billing/invoice.py all along.",
    "other-path": "See billing/src/notes.txt about each invoice, or py docs.",
    "error": "sqlite3.IntegrityError: NOT NULL constraint failed: orders.customer_id",
    "other-error": "A null constraint is not what failed here; the constraint on null orders held.",
    "redis": "We dropped Redis because it lost writes.",
    "version": "Pinned numpy to 1.26.4 for now.",
    "other-version": "The image ships postgres-15.3.1 and pandas 1.26.0.",
    "commit": "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.",
    "flag": "Pass --dry-run to see the plan.",
    "phrase": "The log says: connection reset, by peer.",
    "scrambled": "Reset the connection, then reset each peer connection by hand.",
    "irregular": "We built the exporter twice.",
    "small-words": "To be or not to be.",
}


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("matching") / "laptop")
    machine.run("init")
    for number, (name, text) in enumerate(NOTES.items()):
        machine.write(f"{number}.md", f"---\nid: {name}\n---\n{text}\n")
    return machine


def ids(machine, query):
    return [hit["id"] for hit in machine.hits(query)]


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("access token", "identifier"),
        ("refreshAccess", "identifier"),
        ("refreshaccess", "identifier"),
        ("refresh_access_token", "identifier"),
        ("refreshAcessToken()", "identifier"),
        ("maxPoolSize", "snake"),
        ("pool size", "snake"),
        ("max_po*", "snake"),
        ("连接", "chinese"),
        ("为什么数据库超时", "chinese"),
        ("キャッシュ", "japanese"),
        ("데이터베이스", "korean"),
        ("डेटाबेस", "hindi"),
        ("cafe", "accent"),
        ("cafe\u0301 ZURICH", "accent"),
        ("résumé", "plain"),
        ("kuberentes", "long"),
        ("kubernets", "long"),
        ("authentcation", "long"),
        ("authentica", "long"),
        ("kube", "long"),
        ("gat*", "long"),
        ("src/billing/invoice.py", "path"),
        ("src\\billing\\invoice.py", "path"),
        ("invoice.py", "path"),
        ("NOT NULL constraint", "error"),
        ("IntegrityError", "error"),
        ("why did we drop redis?", "redis"),
        ("1.26.4", "version"),
        ("v1.26.4", "version"),
        ("15.3", "other-version"),
        ("9fceb02", "commit"),
        ("--dry-run", "flag"),
        ("connection reset by peer", "phrase"),
        ('"connection reset" peer', "phrase"),
        ("what did we build", "irregular"),
        ("to be or not to be", "small-words"),
    ],
)
def test_it_comes_first(vault, query, note):
    assert ids(vault, query)[0] == note


@pytest.mark.parametrize(("query", "note"), [("C++", "cpp"), ("c#", "csharp"), ("C", "c")])
def test_languages_named_c_are_told_apart(vault, query, note):
    assert ids(vault, query) == [note]


@pytest.mark.parametrize(
    ("query", "notes"),
    [
        ('"connection reset"', ["phrase"]),
        ("“Connection Reset by peer”", ["phrase"]),
        ('"peer reset"', []),
        ('"connection reset" "by hand"', []),
        ('"cafe in zurich"', ["accent"]),
        ('"max pool size"', ["snake"]),
        ('"连接超时"', ["chinese"]),
        ('"超时连接"', []),
        ('"in C++"', ["cpp"]),
    ],
)
def test_a_query_in_quotes_demands_its_phrases(vault, query, notes):
    assert ids(vault, query) == notes


@pytest.mark.parametrize("query", ["volcano", "what did we decide about terraform?", "", "?!", "*", "2031"])
def test_a_subject_never_mentioned_has_no_results(vault, query):
    assert ids(vault, query) == []


def test_words_that_no_note_has_are_named(vault):
    assert vault.run("search", "--mode", "keyword", "redis sentinel in March").stderr == "Not in any note: sentinel\n"


SYNTAX = ['"', "(", ")", "*", "?", "\\", "[", "~2", "^", "title:", "AND", "OR", "NOT", "-", "'", "%", "\0", "\ud800"]
DATES = ["2026-13-45", "february 30", "9999 years ago", "last week", "0 days ago", "what did we decide", "1900", "v1."]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(SYNTAX + DATES) | st.text(max_size=12), max_size=8), st.sampled_from(["", " "]))
def test_no_query_is_a_syntax_error(vault, pieces, gap):
    with vault.workspace() as workspace:
        hits = search(workspace, f"exporter {gap.join(pieces)}", Filters(), "keyword", limit=50).hits
    assert "irregular" in [hit.note.id for hit in hits]


def test_a_huge_query_is_answered(vault):
    assert ids(vault, "exporter " + " ".join(f"w{number}x" for number in range(20_000)))[0] == "irregular"


@pytest.mark.parametrize(
    ("filler", "word"),
    [("Nothing to see in this part. ", "deadlock"), ("这一部分没有什么内容", "死锁"), ("a.b(c[0]); ", "ENOENT")],
)
def test_a_quotation_shows_the_match(machine, filler, word):
    machine.write("long.md", f"{filler * 150}{word}{'' if word == '死锁' else ' '}{filler * 100}")
    (hit,) = machine.hits(word)
    assert word in hit["snippet"]
    assert len(hit["snippet"]) <= 1000


def test_a_query_may_begin_with_a_flag(vault):
    assert vault.json("search", "--dry-run plan")["hits"][0]["id"] == "flag"
    assert "put -- before the query" in vault.run("search", "--dry-run", code=2).stderr


def test_the_pure_python_stemmer_gives_the_same_stems(monkeypatch):
    words = re.findall("[a-z]+", (CHECKOUT / "docs" / "search.md").read_text())
    stems = list(map(alphabets._stemmer("english"), words))
    monkeypatch.setattr(alphabets, "find_spec", lambda name: None)
    assert list(map(alphabets._stemmer.__wrapped__("english"), words)) == stems != words
