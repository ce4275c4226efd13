"""What both servers refuse. Every request goes to a server of the test's own, on loopback."""

import json
import socket
import sys
from contextlib import contextmanager

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from memvault.httpserver.guard import MAX_BODY
from support.agent import Agent, serving
from support.machine import Machine, wait_until
from support.server import TOKEN, listening

JSON = {"Content_Type": "application/json", "Accept": "application/json, text/event-stream"}
NOTE = {"text": "Saved over HTTP", "kind": "fact"}
CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "save", "arguments": NOTE}}
COMMANDS = {"ui": (), "mcp": ("mcp", "--http")}


@pytest.fixture(scope="module", params=COMMANDS)
def server(request, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("guards") / "laptop")
    machine.run("init")
    with listening(machine, *COMMANDS[request.param]) as server:
        yield server


def save(server, **headers):
    path, body = ("/mcp", CALL) if server.link.endswith("/mcp") else ("/v1/save", NOTE)
    return server.send("POST", path, headers.pop("body", None) or json.dumps(body), **JSON | headers)


@contextmanager
def over_http(server, **headers):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120)) as http,
        portal.wrap_async_context_manager(Client(streamable_http_client(server.link, http_client=http))) as client,
    ):
        yield Agent(portal, client)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "localhost.shop.example"},
        {"Host": "127.0.0.1.shop.example:8765"},
        {"Host": "shop.example@localhost"},
        {"Host": "192.0.2.1"},
        {"Host": ""},
        {"Origin": "https://shop.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "document"},
    ],
    ids=str,
)
def test_a_foreign_request_is_refused(server, headers):
    before = server.machine.files()
    reply = save(server, **headers)
    assert (reply.status, set(reply.json())) == (403, {"error", "remedy"})
    assert "access-control-allow-origin" not in reply.headers
    assert server.machine.files() == before


def test_a_body_over_the_limit_is_refused_whether_or_not_it_states_its_length(server):
    assert save(server, Content_Length=str(MAX_BODY + 1)).status == 413
    assert save(server, body=iter([b" " * MAX_BODY, b"{}"])).status == 413


def test_its_own_origin_and_a_tunnel_are_let_in(server):
    assert server.host.startswith("127.0.0.1:")
    for headers in ({}, {"Origin": server.url}, {"Host": "localhost:9", "Origin": "http://localhost:9"}):
        reply = save(server, **headers)
        assert reply.status == 200
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert len(server.machine.notes()) == 1


def test_a_body_that_a_form_can_send_is_not_taken_for_json(server):
    assert save(server, Content_Type="text/plain").status in (400, 415)


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
@pytest.mark.parametrize(
    "options",
    [
        ["--bind", "127.0.0.2"],
        ["--bind", "127.0.0.2", "--allow-remote"],
        ["--bind", "127.0.0.2", "--token", TOKEN],
        ["--bind", "127.0.0.2", "--allow-remote", "--token", "short"],
        ["--allow-host", "vault.example"],
    ],
    ids=" ".join,
)
def test_another_address_needs_the_flag_and_a_token(machine, command, options):
    assert "--allow-remote" in machine.run(*(command or ["ui"]), *options, code=2).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere 127.0.0.1 is the only loopback address")
def test_another_address_is_served_to_whoever_has_the_token(machine):
    machine.env["MEMVAULT_TOKEN"] = TOKEN
    with listening(machine, "--bind", "127.0.0.2", "--allow-remote", "--allow-host", "vault.example") as server:
        assert server.host.startswith("127.0.0.2:") and TOKEN not in server.link
        for path in ("/", "/v1/status", "/openapi.json", "/static/page.js", "/?key=wrong"):
            assert server.send("GET", path).status == 401
        assert save(server, Authorization="Bearer wrong-é").status == 401
        assert machine.notes() == []
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        assert save(server, Host="vault.example", **bearer).status == 200
        assert save(server, Host="shop.example", **bearer).status == 403
        assert server.send("GET", "/openapi.json", **bearer).json()["security"] == [{"token": []}]

        entered = server.send("GET", server.link.removeprefix(server.url))
        assert (entered.status, entered.headers["location"]) == (303, "/")
        assert "HttpOnly" in entered.headers["set-cookie"]
        assert "Saved over HTTP" in server.send("GET", "/", Cookie=entered.headers["set-cookie"].split(";")[0]).text


def test_the_browser_is_started_with_a_key_that_works_once(machine):
    browser, told = machine.home / "browser", machine.home / "told"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{told}"\n')
    browser.chmod(0o700)
    machine.env |= {"BROWSER": str(browser), "MEMVAULT_TOKEN": TOKEN}
    with listening(machine, "ui") as server:
        path = wait_until(lambda: told.exists() and told.read_text()).removeprefix(server.url)
        assert [server.send("GET", path).status for _ in range(2)] == [303, 401]


def test_a_port_in_use_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"can't listen on port {port}" in machine.run("ui", "--no-browser", "--port", port, code=1).stderr


@pytest.mark.parametrize("option", [["--port", "1"], ["--bind", "127.0.0.2"], ["--allow-remote"]], ids=" ".join)
def test_options_for_listening_need_http(machine, option):
    assert "--http" in machine.run("mcp", *option, code=2).stderr


def test_the_sdks_client_uses_the_same_tools_over_http(machine):
    machine.capture("Why is checkout slow?", "An index on orders is missing.")
    with listening(machine, "mcp", "--http", "--token", TOKEN) as server:
        assert save(server).status == 401
        with over_http(server, Authorization=f"Bearer {TOKEN}") as agent:
            with serving(machine) as over_stdio:
                assert agent.tools() == over_stdio.tools()
            (session,) = machine.notes("--kind", "session")
            assert session["id"] in agent.call("search", query="missing index")
            assert "An index on orders" in agent.call("read", ids=[session["id"]])
            saved = agent.call("save", text="Index orders by date", kind="decision", project="shop")
            note_id = saved.split()[1].rstrip(".")
            agent.call("revise", ids=[note_id], pinned=True)
            assert f"Pinned:\n- [decision {note_id}]" in agent.call("context", project="shop")
            assert "shop" in agent.call("graph") and "decision 1" in agent.call("status")
            agent.call("forget", ids=[note_id])
            assert "no note" in agent.call("read", fails=True, ids=[note_id])
