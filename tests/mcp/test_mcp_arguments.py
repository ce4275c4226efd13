"""The forms in which models write arguments, sent by the SDK's own client."""

import pytest

from support.agent import serving
from support.machine import MEMVAULT


def test_a_string_stands_for_a_list(machine):
    with serving(machine) as agent:
        saved = agent.call("save", text="Cache the wheels", kind="fact", tags="ci", entities={"name": "pip"})
        note = saved.split()[1].rstrip(".")
        agent.call("save", text="Wheels spin", kind="fact", tags='["cars", "fun"]', entities="Volvo")
        agent.call("save", text="Went well", kind="handoff", decisions="Keep pip", files="setup.py")
        found = agent.call("search", query="wheels", tag="ci")
        assert "Cache" in found and "spin" not in found
        assert "spin" in agent.call("search", tag=["cars", "fun"])
        assert "pip" in agent.call("graph", entity="pip")
        agent.call("revise", ids=note, tags="build, speed")
        agent.call("revise", ids=note, tags="", pinned=True)
        assert "Tags: build, speed" in agent.call("read", ids=note)
        assert "tags" in agent.call("revise", fails=True, ids=note, tags=7)
        assert "text" in agent.call("save", fails=True, text=None, kind="fact")


@pytest.mark.parametrize("options", [(), ("--tools", "claude-memory")])
def test_null_is_the_same_as_leaving_an_argument_out(machine, options):
    note = machine.json("remember", "Cache the wheels")["id"]
    samples = {"ids": [note], "filepath": note, "query": "wheels", "text": "Pin the compiler", "kind": "fact"}
    called = 0
    with serving(machine, (*MEMVAULT, "mcp", *options)) as agent:
        for tool in agent.tools():
            required = tool.input_schema.get("required", [])
            if set(required) <= samples.keys() and (tool.annotations.read_only_hint or tool.name == "save"):
                nulls = dict.fromkeys(tool.input_schema["properties"])
                assert agent.call(tool.name, **nulls | {name: samples[name] for name in required})
                called += 1
    assert called >= 6
