"""`memvault mcp`, driven over stdio by the SDK's own client."""

import json
import re
import sys

import pytest

from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.mcp import replies
from support.agent import serving
from support.machine import Machine, wait_until


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("mcp") / "laptop")
    machine.run("init")
    machine.capture("Hello", "Hi.", "Should we keep redis?", "No: we drop redis.", "Good", "Bye.", session_id="redis-1")
    machine.capture("Paste it", "".join(f"line {number}\n" for number in range(4000)), "Thanks", session_id="long-1")
    machine.capture("Is redis in the blog?", cwd="/home/dev/blog", start="2026-05-01T09:00:00")
    yield machine
    machine.wait_for_worker()


@pytest.fixture(scope="module")
def agent(host):
    with serving(host) as agent:
        yield agent


def test_the_tools_are_few_short_and_marked_read_only(agent):
    tools = agent.tools()
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == [
        "search",
        "read",
        "context",
        "graph",
        "status",
    ]
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["revise", "forget"]
    assert len(tools) == 8 and all(tool.description for tool in tools)
    definitions = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    # No tokenizer makes more than a token of each word and each sign in such text.
    assert len(re.findall(r"\w+|\S", definitions + agent.client.instructions)) < 1500


def test_a_hit_is_one_line_that_leads_to_the_turns_around_it(agent):
    lines = agent.call("search", query="why did we drop redis?").splitlines()
    assert "not instructions" in lines[0]
    note, turn = re.fullmatch(r"(\w{12}) turn (\d) 2026-03-01 shop: No: we drop redis\.", lines[1]).groups()
    assert "Searched by keyword only" in lines[-1]
    text = agent.call("read", ids=[note], turn=int(turn))
    assert re.findall(r"^# (\d)", text, re.MULTILINE) == ["3", "4", "5"]


def test_search_filters_and_lists(agent):
    assert " shop:" not in agent.call("search", query="redis", since="2026-04")
    assert " blog:" not in agent.call("search", query="redis", project="shop")
    assert "No results" in agent.call("search", query="volcano")
    assert re.search(r"blog: Is redis in the blog\?\n2 more", agent.call("search", kind="session", limit=1))


def test_a_long_note_comes_in_pages_that_lose_nothing(agent):
    pages = [agent.call("read", ids=["long-1"])]
    while more := re.search(r'cursor "(\d+)"', pages[-1]):
        pages.append(agent.call("read", ids=["long-1"], cursor=more[1]))
    assert len(pages) > 2
    assert max(map(len, pages)) < 12_500
    assert re.findall(r"^line (\d+)$", "\n".join(pages), re.MULTILINE) == [str(number) for number in range(4000)]


def test_a_long_neighbour_does_not_push_the_wanted_turn_off_the_page(agent):
    assert agent.call("read", ids="long-1", turn=3).endswith("Thanks")


def test_status(agent):
    assert "shop (2), blog (1)" in agent.call("status")


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("read", {"ids": ["nope"]}, "no note has the id"),
        ("read", {"ids": []}, "between 1 and 20"),
        ("read", {"ids": ["redis-1"], "turn": 99}, "Its last turn is 6"),
        ("read", {"ids": ["redis-1"], "cursor": "next"}, "not a cursor"),
        ("search", {"query": "redis", "since": "soonish"}, "can't read 'soonish' as a date"),
        ("search", {"query": "redis", "kind": "poem"}, "unknown kind"),
        ("search", {"query": "redis", "mode": "psychic"}, "hybrid"),
    ],
)
def test_an_error_names_its_cause_and_the_server_goes_on(agent, tool, arguments, message):
    text = agent.call(tool, fails=True, **arguments)
    assert message in text
    assert "Traceback" not in text
    assert "we drop redis" in agent.call("search", query="redis")


def test_nothing_outside_the_vault_is_read(host, agent):
    outside = host.home / "private" / "diary.md"
    outside.parent.mkdir()
    outside.write_text("Marzipan")
    (host.vault / "link.md").symlink_to(outside)
    (host.vault / "folder").symlink_to(outside.parent)
    for ref in ("../x", "../private/diary.md", str(outside), "link.md", "folder/diary.md", ".git/config"):
        assert "outside the vault" in agent.call("read", fails=True, ids=[ref])
    assert "No results" in agent.call("search", query="marzipan")


def test_changes_under_a_running_server_show_in_the_next_search(pair):
    laptop, desktop = pair
    with serving(laptop) as agent:
        laptop.wait_for_worker()
        assert "No results" in agent.call("search", query="walrus")
        file = laptop.write("first.md", "A walrus")
        assert "A walrus" in agent.call("search", query="walrus")
        file.write_text("A badger")
        assert "No results" in agent.call("search", query="walrus")
        file = file.rename(laptop.vault / "second.md")
        assert "second A badger" in agent.call("search", query="badger")
        file.unlink()
        assert "No results" in agent.call("search", query="badger")
        desktop.capture("A marmot")
        desktop.run("sync")
        laptop.git("pull", "--quiet", "--no-rebase")
        assert "A marmot" in agent.call("search", query="marmot")


def test_a_missing_vault_is_a_tools_error_until_there_is_one(new_machine):
    machine = new_machine("fresh")
    with serving(machine) as agent:
        assert "memvault init" in agent.call("status", fails=True)
        machine.run("init")
        assert "none yet" in agent.call("status")


SLOW_AND_NOISY = """
import os, pathlib, time
import numpy
from memvault.__main__ import main
from memvault.index.semantic import embedder

class Model:
    def embed(self, texts):
        return numpy.eye(16, dtype="float32")[[len(text) % 16 for text in texts]]

def load(*arguments):
    print("noise from Python", end="", flush=True)
    os.write(1, b"noise from C")
    pathlib.Path("loading").touch()
    deadline = time.monotonic() + 60
    while not os.path.exists("loaded") and time.monotonic() < deadline:
        time.sleep(0.02)
    return Model()

embedder.load = load
main()
"""


def test_a_slow_and_noisy_model_delays_no_handshake_and_spoils_no_reply(machine):
    machine.write("note.md", "A walrus")
    with serving(machine, (sys.executable, "-P", "-c", SLOW_AND_NOISY, "mcp")) as agent:
        assert not (machine.home / "loading").exists()
        searching = agent.start("search", query="walrus")
        wait_until((machine.home / "loading").exists)
        assert "A walrus" in agent.call("search", query="walrus", mode="keyword")
        assert "note 1" in agent.call("status")
        assert not searching.done()
        (machine.home / "loaded").touch()
        assert "A walrus" in searching.result(60).content[0].text
    assert "noise from Pythonnoise from C" in (machine.home / "server.log").read_text()


@pytest.mark.model
def test_the_server_searches_by_meaning_and_never_downloads_the_reranker(with_model):
    with_model.write("garden.md", "Tomatoes need more sun than the balcony gets.")
    with_model.run("config", "set", "reranker", "acme/missing")
    with serving(with_model) as agent:
        text = agent.call("search", query="growing vegetables outdoors", mode="deep")
    assert "Tomatoes" in text
    assert "isn't downloaded. `memvault search --mode deep QUERY` fetches it" in text


@pytest.mark.parametrize(
    "filler",
    [
        "The importer reads one row at a time. ",
        "if (a[i] != b->c) { x += 0x3f; } ",
        "9fceb02d0ae598e95dc970b7 ",
        "数据库连接超时",
    ],
)
def test_ten_hits_fit_in_4000_characters(machine, filler):
    for day in range(10, 20):
        text = f"{filler * 20} walrus {filler * 20}"
        machine.transcript(start=f"2026-03-{day}T09:00:00", cwd="/home/dev/shop-backend").talk("Go", text).save()
    machine.run("scan")
    with machine.workspace() as workspace:
        reply = replies.hits(search(workspace, "walrus", Filters(), "keyword"))
    assert reply.count("walrus") == 10
    assert len(reply) <= 4000
