"""Entities and relations, as agents save them and as people type them."""

import pytest

from support.agent import serving


def remember(machine, text, *options, project="shop"):
    return machine.json("remember", text, "--project", project, *options)


def relations(machine, *arguments):
    view = machine.json("graph", *arguments)
    return {f"{each['source']} {each['type']} {each['target']}": each for each in view["relations"]}


def entities(machine, *arguments):
    return {each["name"]: each for each in machine.json("graph", "--search", *arguments)["entities"]}


def test_an_agent_saves_entities_and_relations_and_finds_them_again(machine):
    session = machine.capture("Where do carts live?", "In the database.")
    postgres = {"name": "PostgreSQL", "type": "tool", "description": "The main store", "aliases": ["pg"]}
    with serving(machine) as agent:
        agent.call(
            "save",
            text="Carts are rows.",
            kind="fact",
            project="shop",
            session=session.session_id,
            entities=[postgres | {"properties": {"version": "1.10"}}],
            relations=[{"source": "shop", "type": "uses", "target": "PG", "description": "for carts"}],
        )
        answer = agent.call("graph", entity="pg")
        assert "shop uses PostgreSQL: for carts" in answer and "version: 1.10" in answer
        assert session.session_id[:8] in answer
    found = entities(machine)
    assert set(found) == {"shop", "PostgreSQL"} and found["shop"]["type"] == "project"
    relation = relations(machine, "shop")["shop uses PostgreSQL"]
    assert (relation["projects"], relation["sessions"], relation["inferred"]) == (["shop"], [session.session_id], False)
    assert [hit["title"] for hit in machine.hits("main store")] == ["PostgreSQL"]


def test_names_that_differ_only_in_signs_or_script_are_distinct(machine):
    names = ["C", "C++", "C#", "数据库", "CON", "../x", "a:b", "README"]
    remember(machine, "Languages", *(word for name in [*names, "c++"] for word in ("--entity", name)))
    assert set(entities(machine)) == {*names, "shop"}
    files = [path for path in machine.files() if path.startswith("entities/")]
    assert len({path.lower() for path in files}) == len(names) and all(path.count("/") == 1 for path in files)


def test_two_servers_adding_at_once_lose_nothing(machine):
    with serving(machine) as first, serving(machine) as second:
        calls = [
            agent.start("save", text=f"Note {name}{n}", kind="fact", relations=[f"{name}{n} uses Redis"])
            for n in range(4)
            for name, agent in (("api", first), ("web", second))
        ]
        assert not any(call.result(120).is_error for call in calls)
    assert len(relations(machine, "Redis")) == 8
    assert len([path for path in machine.files() if "redis" in path]) == 1


def test_two_machines_that_each_made_an_entity_end_with_one(pair):
    laptop, desktop = pair
    remember(laptop, "One", "--entity", "Redis:tool", "--relation", "api uses Redis")
    remember(desktop, "Two", "--entity", "redis", "--relation", "web uses redis")
    for machine in (laptop, desktop, laptop):
        machine.run("sync")
    assert len(relations(laptop, "redis")) == 2 and len(entities(laptop, "redis")) == 1
    assert laptop.json("graph") == desktop.json("graph")
    assert laptop.json("review")["items"] == []


def test_relations_can_be_typed_by_hand_but_not_in_code_or_transcripts(machine):
    machine.write("entities/kafka.md", '---\nkind: entity\ntype: tool\ndepends_on: "[[JVM]]"\n---\n- uses [[Raft]]\n')
    machine.write(
        "design.md",
        "[[billing]] depends on [[Kafka]]: for invoices\n\n```\n[[a]] uses [[b]]\n```\n`[[c]] uses [[d]]`\n"
        "> [[e]] uses [[f]]\n\n%% [[g]] uses [[h]] %%\n",
    )
    machine.capture("[[i]] uses [[j]]", "[[k]] uses [[l]]")
    machine.run("remember", "[[m]] fixes [[n]]", CLAUDE_CODE_SESSION_ID="an-agent")
    assert set(relations(machine)) == {"kafka depends_on JVM", "kafka uses Raft", "billing depends_on kafka"}
    assert relations(machine, "billing")["billing depends_on kafka"]["description"] == "for invoices"


def test_a_relation_retires_with_its_note(machine):
    old = remember(machine, "Sessions are cached.", "--relation", "shop uses Redis")
    new = remember(machine, "Sessions moved.", "--relation", "shop uses Valkey", "--supersedes", old["id"])
    assert set(relations(machine, "shop")) == {"shop uses Valkey"}
    machine.run("forget", new["id"], "--yes")
    assert set(relations(machine, "shop")) == {"shop uses Redis"}


def test_merging_notes_keeps_what_they_assert(machine):
    notes = [remember(machine, f"About {name}", "--relation", f"shop uses {name}") for name in ("Redis", "Kafka")]
    machine.run("merge", *(note["id"] for note in notes))
    assert set(relations(machine, "shop")) == {"shop uses Redis", "shop uses Kafka"}


def test_paths_hubs_counts_and_mermaid(machine):
    stated = ["api uses Redis", "web uses Redis", "cron uses Redis", 'Redis deployed_to Fly "io"']
    remember(machine, "Layout", "--entity", "island", *(word for each in stated for word in ("--relation", each)))
    path = machine.json("graph", "api", "--to", 'Fly "io"')
    assert [each["name"] for each in path["entities"]] == ["api", "Redis", 'Fly "io"']
    assert "No path" in machine.run("graph", "api", "--to", "island").stdout
    hubs = machine.json("graph")
    assert hubs["entities"][0]["name"] == "Redis" and hubs["counts"]["relations"] == {"uses": 3, "deployed_to": 1}
    assert set(relations(machine, "--type", "deployed_to")) == {stated[3]}
    diagram = machine.run("graph", "Redis", "--mermaid").stdout
    assert diagram.startswith("graph LR") and diagram.count("-->|uses|") == 3 and '["Fly #34;io#34;"]' in diagram
    assert "Redis" in machine.run("graph", "api", "--to", "red", code=1).stderr
    assert "depends_on" in machine.run("graph", "--type", "likes", code=2).stderr


def test_a_project_has_only_what_its_notes_assert(machine):
    remember(machine, "One", "--relation", "api uses Redis")
    remember(machine, "Two", "--relation", "feed uses Redis", project="blog")
    assert set(relations(machine, "Redis", "--project", "blog")) == {"feed uses Redis"}
    assert entities(machine)["Redis"]["projects"] == ["blog", "shop"]


@pytest.mark.parametrize(
    ("text", "inferred"),
    [
        ("shop uses Postgres", {"shop uses Postgres"}),
        ("We use Redis and Kafka.", {"shop uses Redis", "shop uses Kafka"}),
        ("The shop is deployed to Fly.io.", {"shop deployed_to Fly.io"}),
        ("It is not true that shop uses Postgres.", set()),
        ("If shop uses Postgres, ask first.", set()),
        ("shop uses Postgres?", set()),
        ("shop uses too much memory", set()),
        ("Run this:\n```\nshop uses Postgres\n```", set()),
    ],
)
def test_plain_statements_yield_inferred_relations(machine, text, inferred):
    remember(machine, text)
    before = machine.files()
    found = relations(machine, "shop")
    assert set(found) == inferred and all(each["inferred"] for each in found.values())
    assert machine.files() == before


def test_a_mention_counts_as_provenance(machine):
    remember(machine, "A cache", "--entity", "Redis:tool")
    mention = remember(machine, "Flush redis before a release.", project="blog")
    assert mention["id"] in entities(machine)["Redis"]["notes"]


def test_forgetting_a_relation_or_an_entity_leaves_the_memory(machine):
    note = remember(machine, "The stack", "--relation", "shop uses Redis", "--relation", "shop uses Kafka")
    remember(machine, "shop depends on Stripe")
    with serving(machine) as agent:
        agent.call("forget", ids=[relations(machine, "shop")["shop uses Redis"]["id"]])
    machine.run("forget", "shop depends_on Stripe", "--yes")
    assert set(relations(machine, "shop")) == {"shop uses Kafka"} and "Redis" in entities(machine)
    machine.run("forget", "Kafka", "--yes")
    assert relations(machine, "shop") == {} and "kafka" not in machine.text().lower()
    assert machine.json("show", note["id"])["text"] == "The stack"


def test_forgetting_one_relation_of_a_typed_line_keeps_the_others(machine):
    machine.write("design.md", "- [[api]] uses [[Redis]] and [[Kafka]]: for queues\n")
    remember(machine, "Teams", "--relation", "the other team depends on Kafka")
    machine.run("forget", "api uses Redis", "--yes")
    assert set(relations(machine, "Kafka")) == {"api uses Kafka", "the other team depends_on Kafka"}
    assert "api uses Redis" not in relations(machine, "api")


def test_a_renamed_entity_keeps_its_relations(machine):
    remember(machine, "The stack", "--relation", "shop uses Redis")
    (machine.vault / "entities/redis.md").rename(machine.vault / "Cache server.md")
    assert set(relations(machine, "Redis")) == {"shop uses Redis"}


def test_bad_assertions_are_refused_whole_and_secrets_are_redacted(machine):
    before = machine.files()
    with serving(machine) as agent:
        for bad in ({"entities": ["ok", " "]}, {"entities": [{"nmae": "x"}]}, {"relations": ["just words"]}):
            agent.call("save", fails=True, text="Text", kind="fact", **bad)
            assert machine.files() == before
        key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
        entity = {
            "name": f"token {key}",
            "description": key,
            "aliases": [key],
            "properties": {"password": "hunter2x9Q"},
        }
        agent.call("save", text="Text", kind="fact", entities=[entity], relations=[f"a uses b: {key}"])
    assert machine.holds(key[4:]) == [] and machine.holds("hunter2x9Q") == []
