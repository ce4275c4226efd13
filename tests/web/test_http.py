"""The /v1 routes."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import need

from support.machine import CHECKOUT, Machine, wait_until
from support.server import listening

PAGE = (CHECKOUT / "docs" / "http.md").read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("http") / "laptop")
    machine.run("init")
    machine.run("scan", CHECKOUT / "memvault" / "demo")
    machine.run("remember", "Orders live in Postgres", "--project", "shop", "--relation", "shop uses Postgres")
    with listening(machine) as server:
        yield server


def test_routes_answer_as_the_commands_do(server):
    machine = server.machine
    found = server.get("search", query="why did we drop redis?", limit=2)
    assert found == machine.json("search", "why did we drop redis?", "--limit", 2)
    hit = found["hits"][0]
    read = server.get("read", id=hit["session_id"], turn=hit["turn"])
    assert read == machine.json("show", hit["id"], "--turn", hit["turn"]) | {"tags": [], "version": read["version"]}
    assert server.get("context", project="shop") == machine.json("context", "--project", "shop")
    graph = server.get("graph", entity="Postgres")
    assert graph == machine.json("graph", "Postgres") and graph["relations"][0]["source"] == "shop"
    assert server.get("status") == machine.json("status")


def test_search_takes_filters(server):
    assert server.get("search", query="refresh", project="mobile-app", file="auth.ts", since="2026-03")["hits"]
    for narrower in ({"project": "shop"}, {"kind": "memory"}, {"tag": ["x"]}, {"until": "2025"}, {"host": "codex"}):
        assert server.get("search", query="refreshAccessToken", **narrower)["hits"] == []


def test_the_timeline_comes_in_pages(server):
    first = server.get("timeline", kind="session", limit=2)
    last = server.get("timeline", kind="session", limit=2, offset=first["next_offset"])
    assert [note["date"] for note in first["notes"] + last["notes"]] == ["2026-03-09", "2026-03-05", "2026-03-02"]
    assert (first["total"], last["next_offset"]) == (3, None)
    assert last["notes"][0]["excerpt"].startswith("We dropped Redis")


def test_save_revise_and_forget(server):
    secret = "ghp_" + "a1B2" * 9
    relations = [{"source": "mailer", "type": "uses", "target": "Postmark"}]
    saved = server.post("save", text=f"Mail goes out with {secret}", tags=["mail"], importance=4.0, relations=relations)
    assert (saved["outcome"], saved["project"], server.machine.holds(secret)) == ("saved", None, [])
    assert server.post("save", text=f"Mail goes out with {secret}")["outcome"] == "unchanged"
    assert server.get("graph", entity="Postmark")["relations"][0]["notes"] == [saved["id"]]
    revised = server.post("revise", id=saved["id"], text="Mail goes out hourly", tags=[], kind="decision")
    read = server.get("read", id=saved["id"])
    assert (read["text"], read["tags"], read["kind"]) == ("Mail goes out hourly", [], "decision")
    assert read["version"] == revised["version"]
    server.post("forget", 404, ids=[saved["id"], "no-such-note"])
    assert server.post("forget", ids=[saved["id"]]) == {"forgotten": [saved["id"]]}
    server.get("read", 404, id=saved["id"])


def test_a_stale_revision_changes_nothing(server):
    note = server.post("save", text="Backups run at two")
    version = server.get("read", id=note["id"])["version"]
    file = server.machine.edit(note["path"], "\nBackups run at two", "\nBackups run at three")
    by_hand = file.read_bytes()
    assert "has changed" in server.post("revise", 409, id=note["id"], version=version, text="At four")["error"]
    assert file.read_bytes() == by_hand


def test_of_several_revisions_of_one_version_one_wins(server):
    note = server.post("save", text="Logs are kept a week")
    body = {"id": note["id"], "version": server.get("read", id=note["id"])["version"]}

    def revise(days):
        text = json.dumps(body | {"text": f"Logs are kept {days} days"})
        return server.send("POST", "/v1/revise", text, Content_Type="application/json").status

    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(revise, range(4)))
    assert sorted(statuses) == [200, 409, 409, 409]
    assert server.get("read", id=note["id"])["text"] == f"Logs are kept {statuses.index(200)} days"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/search", None, 400, "query: Field required"),
        ("/v1/search?query=x&limit=0", None, 400, "limit"),
        ("/v1/search?query=x&since=whenever", None, 400, "whenever"),
        ("/v1/read?id=../../.bashrc", None, 400, "outside the vault"),
        ("/v1/read?id=.git/config", None, 400, "outside the vault"),
        ("/v1/read?id=%00%ff", None, 404, "no note"),
        (f"/v1/read?id=a/{'x' * 900}", None, 404, "no note"),
        ("/v1/nothing", None, 404, "nothing at this address"),
        ("/v1/save", None, 405, "method"),
        ("/v1/save", "{", 400, "JSON object"),
        ("/v1/save", "[]", 400, "JSON object"),
        ("/v1/save", '{"text": " "}', 400, "no text"),
        ("/v1/save", '{"text": "x", "tag": "y"}', 400, "tag: Extra"),
        ("/v1/save", '{"text": "x", "kind": "poem"}', 400, "poem"),
        ("/v1/save", '{"text": "x", "kind": "\\ud800"}', 400, "kind"),
        ("/v1/save", b'{"text": "\xff"}', 400, "body"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_named_and_changes_nothing(server, path, body, status, cause):
    before = server.machine.files()
    reply = server.send("POST" if body else "GET", path, body, Content_Type="application/json")
    assert (reply.status, set(reply.json())) == (status, {"error", "remedy"})
    assert cause in reply.json()["error"]
    assert server.machine.files() == before


def test_the_document_and_the_docs_list_the_same_routes_and_fields(server):
    document = server.send("GET", "/openapi.json").json()
    routes = {
        f"{method.upper()} {path}": each
        for path in document["paths"]
        for method, each in document["paths"][path].items()
    }
    rows = dict(re.findall(r"^\| `(\w+ /v1/\w+)` \|(.*?)\|", PAGE, re.M))
    assert rows.keys() == routes.keys()
    for route, operation in routes.items():
        names = {parameter["name"] for parameter in operation.get("parameters", [])}
        names |= (
            set(document["components"]["schemas"].get(route[9:].capitalize(), {}).get("properties", {}))
            if "POST" in route
            else set()
        )
        filters = {"project", "kind", "tag", "host", "since", "until", "file"} if "filters" in rows[route] else set()
        assert set(re.findall(r"`(\w+)`", rows[route])) | filters == names


@pytest.mark.parametrize(
    ("language", "program", "options", "printed"),
    [
        ("sh", "curl", ["sh", "-e"], '"snippet": "Deploys go out from the release branch"'),
        ("js", "node", ["node", "--input-type=module"], "Staging listens on port 9090\n"),
    ],
    ids=["curl", "javascript"],
)
def test_the_examples_in_the_docs_run(server, language, program, options, printed):
    need(shutil.which(program), f"{program} isn't installed")
    code = re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1].replace("127.0.0.1:8765", server.host)
    done = subprocess.run(options, input=code, env=server.machine.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout


def test_a_change_reaches_the_remote_by_itself(pair):
    laptop, desktop = pair
    with listening(laptop) as server:
        note = server.post("save", text="Invoices are in euros")
        wait_until(lambda: laptop.json("status")["unpushed"] == 0)
    desktop.run("sync")
    assert desktop.json("show", note["id"])["text"] == "Invoices are in euros"


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(machine):
    machine.run("scan", CHECKOUT / "memvault" / "demo")
    machine.run("remember", "Orders live in Postgres", "--project", "shop", "--relation", "shop uses Postgres")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "20", "--generation-deterministic", "--no-color"]
    with listening(machine) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
        done = subprocess.run(command, env=machine.env, cwd=machine.home, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert "Tested: 9" in done.stdout
    assert len(machine.notes("--kind", "memory")) > 1


def test_global_is_no_project_of_that_name(machine):
    with listening(machine) as server:
        assert server.post("save", text="Answer in British English", project="Global")["project"] is None
        assert "British" in server.get("context", project="shop")["text"]
        assert server.get("context", project="global") == server.get("context")


def test_only_a_static_file_that_is_asked_for_by_its_hash_is_kept_unchecked(server):
    script = re.search(r'src="(/static/forms\.js\?\w+)"', server.page("/"))[1]
    assert "max-age" in server.send("GET", script).headers["cache-control"]
    imported = re.search(r'from "\./(\w+\.js)"', server.page(script))[1]
    assert server.send("GET", f"/static/{imported}").headers["cache-control"] == "no-cache"
