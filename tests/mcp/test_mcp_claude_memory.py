import re

import pytest

from support.agent import serving
from support.machine import MEMVAULT

COMMAND = (*MEMVAULT, "mcp", "--tools", "claude-memory")
ARGUMENTS = {
    "search_memory": "query project? limit?",
    "semantic_search": "query project? limit? hybrid?",
    "list_sessions": "project? date? limit?",
    "get_session": "filepath heading? offset? limit?",
    "save_insight": "project topic content append?",
    "get_unsummarized_sessions": "project? limit?",
    "save_session_summary": "project session_id date title summary tags? entities? relations?",
    "list_summaries": "project? limit?",
    "rebuild_index": "",
    "rebuild_vector_index": "",
    "kg_add": "entities? relations? project? session_id? date?",
    "kg_search": "query? type? project? limit?",
    "kg_query": "entity? from? to? hubs? limit?",
    "kg_remove": "entity? source? target? relation_type?",
}


def arguments_of(schema):
    return " ".join(name + "?" * (name not in schema.get("required", ())) for name in schema["properties"])


def test_finding_and_reading(machine):
    session = machine.capture("Why is the queue slow?", "Celery polls rarely.", *(f"Step {n}" for n in range(3, 31)))
    long = machine.capture("Paste", "word " * 20_000 + "the end", start="2026-04-02T09:00:00")
    with serving(machine, COMMAND) as agent:
        assert {tool.name: arguments_of(tool.input_schema) for tool in agent.tools()} == ARGUMENTS
        found = agent.call("search_memory", query="celery", project="shop", limit="3")
        path, heading = (re.search(rf"\*\*{label}:\*\* (.*)", found)[1] for label in ("File", "Heading"))
        section = agent.call("get_session", filepath=path, heading=heading)
        assert (section.count("## Turn"), section.endswith("Celery polls rarely.")) == (1, True)
        assert agent.call("get_session", filepath=path, heading="Assistant <sub>09:00:02</sub>") == section
        assert session.session_id in agent.call("semantic_search", query="celery")
        assert agent.call("search_memory", query="celery", project="blog").startswith("No results")
        old_path = f"sessions/shop/2026-12-01/{session.session_id}.md"
        assert agent.call("get_session", filepath=old_path).count("## Turn") == 30
        page = agent.call("get_session", filepath=path, offset="2")
        assert re.findall(r"## Turn (\d+)", page) == list(map(str, range(3, 23)))
        assert "offset 22" in page
        first = agent.call("get_session", filepath=long.session_id)
        assert len(first) <= 50_000
        assert agent.call("get_session", filepath=long.session_id, offset=3).endswith("the end")
        assert "outside the vault" in agent.call("get_session", fails=True, filepath="../.memvault/config.yaml")
        assert "Turn 1" in agent.call("get_session", fails=True, filepath=path, heading="Nowhere")
        march = agent.call("list_sessions", date="2026-03")
        assert (session.session_id in march, long.session_id in march) == (True, False)
        assert long.session_id in agent.call("list_sessions", limit=1)
        assert "up to date" in agent.call("rebuild_index")
        assert "model" in agent.call("rebuild_vector_index", fails=True)


def test_insights_and_summaries(machine):
    session = machine.capture("Why is the queue slow?", "Celery polls rarely.")
    with serving(machine, COMMAND) as agent:
        for content in ("Three.", "Back off."):
            agent.call("save_insight", project="shop", topic="retries", content=content)
        assert agent.call("get_session", filepath="summaries/shop/retries.md").endswith("Three.\n\nBack off.")
        agent.call("save_insight", project="shop", topic="retries", content="Five.", append=False)
        (insight,) = machine.notes("--kind", "insight")
        assert (insight["title"], machine.json("show", insight["id"])["text"]) == ("retries", "Five.")
        assert session.session_id in agent.call("get_unsummarized_sessions")
        summary = {"project": "shop", "date": "2026-03-01", "title": "Dropped Celery", "summary": "It moved."}
        claims = {
            "entities": [{"name": "Postgres", "type": "service"}],
            "relations": [{"source": "shop", "target": "Postgres", "type": "uses"}],
        }
        agent.call("save_session_summary", session_id=session.session_id, tags=["queue"], **summary, **claims)
        assert agent.call("get_unsummarized_sessions") == "Unsummarized sessions: none."
        assert "Dropped Celery" in agent.call("list_summaries", project="shop")
        assert "It moved." in agent.call("get_session", filepath=f"summaries/shop/digests/{session.session_id}.md")
        assert "shop uses Postgres" in agent.call("kg_query", entity="postgres")
        assert "as an insight" in agent.call("save_session_summary", session_id="elsewhere", **summary)
    assert len(machine.notes("--kind", "insight")) == 2


def test_the_graph(machine):
    session = machine.capture("Hello", "Hi")
    entities = [{"name": "Celery", "type": "framework", "description": "The queue", "properties": {"version": "5"}}]
    relations = [
        {"source": "shop", "target": "Celery", "type": "uses"},
        {"source": "Celery", "target": "Redis", "type": "depends_on", "description": "as its broker"},
    ]
    with serving(machine, COMMAND) as agent:
        added = agent.call("kg_add", entities=entities, relations=relations, project="shop", date="2026-03-01")
        assert added == "Entities: 3 (2 new). Relations: 2."
        for question in ({"query": "queue"}, {"type": "framework"}, {"project": "shop", "limit": "1"}):
            assert re.findall("Celery|Redis", agent.call("kg_search", **question)) == ["Celery"]
        path = agent.call("kg_query", **{"from": "shop", "to": "Redis"})
        assert re.search("shop uses Celery.*\n.*Celery depends_on Redis: as its broker", path)
        assert "Relations: 2" in agent.call("kg_query")
        assert re.search(r"Hubs:\n\w+ Celery", agent.call("kg_query", hubs=True))
        agent.call("kg_remove", source="Celery", target="Redis", relation_type="depends_on")
        assert "No path" in agent.call("kg_query", **{"from": "shop", "to": "Redis"})
        assert agent.call("kg_remove", entity="celery") == "Removed Celery."
        assert "No entity" in agent.call("kg_search", query="Celery")
        assert "has no" in agent.call("kg_remove", fails=True, entity=session.session_id)
        assert "relation_type" in agent.call("kg_remove", fails=True, source="shop")
    assert len(machine.turns(session)) == 2


@pytest.mark.model
def test_search_by_meaning(with_model):
    session = with_model.capture("The database connection keeps timing out", "Raise the size of the pool.")
    with serving(with_model, COMMAND) as agent:
        assert "none is left" in agent.call("rebuild_vector_index")
        assert session.session_id in agent.call("semantic_search", query="postgres timeouts", hybrid=False)


def test_global_is_no_project_of_that_name(machine):
    with serving(machine, COMMAND) as agent:
        agent.call("kg_add", entities=[{"name": "Postgres", "type": "tool"}], project="global")
        about = {"session_id": "unknown", "date": "2026-03-01", "title": "Queues", "summary": "They are slow."}
        agent.call("save_session_summary", project="global", **about)
    assert [note["project"] for note in machine.notes("--kind", "insight")] == [None]
    assert "project: global" not in machine.text()
