"""The memory tools, over stdio with the SDK's own client."""

import re

from support.agent import serving


def test_an_agent_saves_revises_summarizes_and_forgets(machine):
    session = machine.transcript().talk("Always squash merge commits. Now the cart.", "Done " * 500)
    session.tool("Edit", "ok " * 20_000, file_path="/home/dev/shop/cart.py", old_string="a", new_string="b").save()
    machine.run("scan")
    machine.env |= {"MEMVAULT_PROJECT": "shop", "CLAUDE_CODE_SESSION_ID": session.session_id}
    with serving(machine) as agent:
        first = re.search(r"\w{12}", agent.call("save", text="staging uses port 8080", kind="fact"))[0]
        assert agent.call("save", text="staging uses port 8080", kind="fact") == f"Already saved as {first}."
        assert f"This may replace {first}: staging uses port 8080" in agent.call(
            "save", text="staging uses port 9090", kind="fact"
        )
        assert agent.call("search", state="flagged").count("staging") == 2
        assert "Dismissed 1" in agent.call("revise", ids=[first], review="dismiss", pinned=True, tags=["ops"])
        assert agent.call("search", state="flagged") == "No notes."
        assert "9090" not in agent.call("search", query="staging", state="pinned")
        assert f"Pinned:\n- [fact {first}]" in agent.call("context")
        assert "no argument colour" in agent.call("save", fails=True, text="x", kind="fact", colour="red")
        assert "belongs to a project" in agent.call("save", fails=True, text="x", kind="handoff", project="global")
        assert "Use one of" in agent.call("save", fails=True, text="x", kind="gossip")

        agent.call("revise", ids=first, text="staging uses port 8080, behind the VPN")
        assert agent.call("read", ids=[first], history=True).count("\nstaging uses port 8080\n") == 2

        proposal = re.search(r"\n(\w{12}) preference", agent.call("search", state="pending"))[1]
        agent.call("revise", fails=True, ids=[proposal], review="approve")
        assert "A person" in agent.call("revise", fails=True, ids=[proposal], pinned=True)

        listed = re.search(r"\n(\w{12}) session", agent.call("search", state="unsummarized"))[1]
        agent.call("read", ids=[listed])
        agent.call(
            "save", text="Reworked the basket", kind="summary", session=listed, title="Basket", decisions=["No floats"]
        )
        assert agent.call("search", state="unsummarized") == "No notes."
        summary = re.search(rf"(\w{{12}}) summary of {listed}", agent.call("search", query="basket"))[1]
        assert all(words in agent.call("read", ids=[summary]) for words in (listed, "cart.py", "No floats"))

        assert "history still holds" in agent.call("forget", ids=[first])
        assert "8080" not in agent.call("search", query="staging")
    stats = machine.json("stats")
    assert set(stats["tokens_by_tool"]) == {"search", "read", "context"} and stats["tokens_saved"] > 10_000


def test_two_servers_and_the_command_line_save_at_once(machine):
    machine.env["MEMVAULT_PROJECT"] = "shop"
    with serving(machine) as first, serving(machine) as second:
        commands = [machine.spawn("remember", f"Typed number {number}") for number in range(2)]
        calls = [
            agent.start("save", text=f"Server {name} says {number}", kind="insight", title="One topic")
            for number in range(4)
            for name, agent in (("a", first), ("b", second))
        ]
        assert not any(call.result(120).is_error for call in calls)
        assert [command.wait(120) for command in commands] == [0, 0]
    machine.wait_for_worker()
    (insight,) = machine.notes("--kind", "insight")
    assert machine.json("show", insight["id"])["text"].count("says") == 8
    assert len(machine.notes("--kind", "fact")) == 2 and machine.git("status", "--porcelain") == ""
