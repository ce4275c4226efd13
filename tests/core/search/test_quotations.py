"""What a hit quotes, and what `read` and `show` give of a long turn."""

import re

import pytest

from memvault.index.quotes.pieces import Sentence, as_line, pieces, text_of
from support.agent import serving
from support.machine import Machine

CAUSE = "The webhook times out because the worker holds a lock on the orders table."
FIX = "I moved that write out of the transaction, and it now takes 40 ms."
SECOND = "The webhook also retried forever, so I capped it at five attempts."
ENDING = "Everything is committed on the branch."


def filler(name, sentences=40):
    return " ".join(f"Step {name}{number} of the survey found nothing unusual." for number in range(sentences))


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("quotations") / "laptop")
    machine.run("init")
    work = machine.transcript(session_id="work-1").user("Payments hang on Mondays. Please look into it.")
    work.assistant(filler("a"))
    for number in range(30):
        work.tool("Read", f"contents of module {number}\n" * 20, file_path=f"/home/dev/shop/module{number}.py")
    work.assistant(f"{filler('b')} {CAUSE} {FIX} {filler('c')}")
    work.tool("Bash", "ok\n" * 200, command="make replay-events QUEUE=billing", description="Replay the stored events")
    work.tool("Bash", "no such target", is_error=True, command="make replay")
    work.assistant(f"{filler('d')} {SECOND} {filler('e')}\n\n{ENDING}").user("Thanks").assistant("Welcome.").save()
    for number in range(35):
        text = " ".join(f"Invoice {number}-{line} is rounded to whole cents before tax." for line in range(40))
        machine.transcript(session_id=f"other-{number}").talk(f"Question {number}", text).save()
    machine.run("scan")
    yield machine
    machine.wait_for_worker()


@pytest.fixture(scope="module")
def agent(vault):
    with serving(vault) as agent:
        yield agent


def test_one_hit_quotes_whole_sentences_from_two_places_of_a_long_turn(vault):
    (hit,) = vault.hits("webhook")
    assert CAUSE in hit["snippet"] and SECOND in hit["snippet"]
    for quotation in hit["snippet"].split(" … "):
        assert quotation[0].isupper() and quotation.endswith(".")


def test_a_command_is_quoted_whole_with_its_purpose(vault):
    assert "Replay the stored events $ make replay-events QUEUE=billing" in vault.hits("replay events")[0]["snippet"]


@pytest.mark.parametrize("limit", [5, 10, 30])
def test_a_reply_fills_the_budget_of_its_limit_and_no_more(agent, limit):
    reply = agent.call("search", query="invoice rounding", limit=limit)
    assert len(re.findall(r"(?m)^\w{12} turn 2 .*Invoice", reply)) == limit
    assert 300 * limit < len(reply) <= 400 * limit


def test_read_with_a_query_gives_the_prompt_the_match_what_follows_it_and_the_ending(agent):
    text = agent.call("read", ids="work-1", turn=2, query="why does the webhook time out")
    places = [text.index(part) for part in ("Payments hang on Mondays.", CAUSE, FIX, SECOND, ENDING)]
    assert places == sorted(places)
    assert len(text) < 3000 and "contents of module" not in text and "[…]" in text


def test_read_of_a_prompt_with_a_query_includes_its_reply(agent):
    assert ENDING in agent.call("read", ids="work-1", turn=1, query="payments")


def test_a_query_reaches_tool_output_and_needs_no_turn(agent):
    text = agent.call("read", ids="work-1", query="target")
    assert "[Bash failed" in text and "no such target" in text and "Welcome" not in text
    assert "No word of the query" in agent.call("read", ids="work-1", query="volcano")


def test_read_shrinks_each_run_of_calls_to_a_line_unless_asked_for_everything(agent):
    text = agent.call("read", ids="work-1", turn=2)
    assert "\n[30 tool calls: Read ×30]\n" in text
    assert "\n[2 tool calls: Bash Replay the stored events; Bash failed make replay]\n" in text
    assert ENDING in text and "contents of module" not in text and "full: true" in text
    assert "contents of module 0" in agent.call("read", ids="work-1", turn=2, full=True)


def test_show_prints_everything_unless_told_otherwise(vault):
    assert "contents of module 29" in vault.json("show", "work-1")["text"]
    brief = vault.json("show", "work-1", "--brief")
    assert "[30 tool calls" in brief["turns"][1]["text"] and "contents of module" not in brief["text"]
    parts = vault.json("show", "work-1", "--turn", "2", "--query", "webhook")
    assert [turn["turn"] for turn in parts["turns"]] == [1, 2] and CAUSE in parts["text"]


def test_a_query_on_a_long_note_that_is_no_session(machine):
    machine.write("plan.md", f"{filler('a', 80)}\n\n{CAUSE}\n\n{filler('b', 80)}")
    text = machine.json("show", "plan.md", "--query", "webhook")["text"]
    assert CAUSE in text and len(text) < 1500


@pytest.mark.parametrize(
    "text", ["", "x", "x" * 5000, "这一部分没有什么内容。" * 90, "a\n\n\nb. C! d? " * 70, "\n" * 999]
)
def test_pieces_lose_nothing_and_stay_small(text):
    texts = [text_of(piece) for piece in pieces(text)]
    assert "".join(texts) == text
    assert all(len(each) < 700 for each in texts)


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("It is **fixed**. See (**`a.py`**), **Note:** twice.", "It is fixed. See (`a.py`), Note: twice."),
        ("def f(a, **kwargs): return g(**kwargs)", "def f(a, **kwargs): return g(**kwargs)"),
        ("Match src/**/*.py and 2**8 ** 2", "Match src/**/*.py and 2**8 ** 2"),
    ],
)
def test_a_quotation_loses_emphasis_but_no_code(written, quoted):
    assert as_line([Sentence(written)]) == quoted


def test_a_reply_that_did_the_work_outranks_the_plan_that_was_pasted(machine):
    plan = machine.transcript().user(f"Implement this plan. {filler('p', 60)} Rotate the signing keys weekly.")
    plan.tool("Bash", "ok", command="make").assistant("The keys now rotate on Sundays.").save()
    machine.run("scan")
    assert [hit["turn"] for hit in machine.hits("rotate signing keys")] == [2, 1]


@pytest.mark.model
def test_a_greeting_is_no_hit_by_meaning(with_model):
    with_model.capture("Hello", "Hi")
    with_model.capture("I bought a car")
    with_model.run("index")
    assert with_model.hits("redis", mode="hybrid") == []
    assert [hit["snippet"] for hit in with_model.hits("vehicle", mode="hybrid")] == ["I bought a car"]
