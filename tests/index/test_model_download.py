"""Downloading the real model from a stand-in hub: through proxies, and again when it is damaged."""

import json
import socket
from pathlib import Path

import pytest

from support.hub import serving_files, socks_proxy

pytestmark = pytest.mark.model

FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


@pytest.fixture
def hub(with_model):
    (snapshot,) = Path(with_model.env["HF_HUB_CACHE"]).glob("models--Xenova*/snapshots/*")
    with serving_files({name: (snapshot / name).read_bytes() for name in FILES}) as server:
        del with_model.env["HF_HUB_OFFLINE"]
        with_model.env |= {"HF_HUB_CACHE": str(with_model.home / "models"), "HF_ENDPOINT": f"http://{server.address}"}
        with_model.write("walrus.md", "walrus tusks grow")
        yield server


def run(machine, *arguments):
    """The hub's client reads its variables on import, so each command needs a process of its own."""
    output, errors = machine.spawn(*arguments, "--json").communicate(timeout=120)
    return json.loads(output), errors


def downloads(hub):
    names = [name for method, name in hub.requests if method == "GET" and name in FILES]
    hub.requests.clear()
    return names


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(("variable", "scheme"), [("ALL_PROXY", "socks5"), ("all_proxy", "socks")])
def test_the_model_comes_through_a_socks_proxy(machine, hub, variable, scheme):
    with socks_proxy(hub) as proxy, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine.env["HF_ENDPOINT"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        machine.env[variable] = f"{scheme}://ada:made-up@{proxy.address}"
        assert run(machine, "index")[0]["vectors"] == {"embedded": 1, "missing": 0, "problem": ""}
        assert set(proxy.logins) == {(b"ada", b"made-up")}


def test_a_socks_4_proxy_is_named_without_its_password(machine, hub):
    machine.env["HTTPS_PROXY"] = f"socks4://ada:made-up@{hub.address}"
    errors = run(machine, "index")[1]
    assert "SOCKS 4 proxy in HTTPS_PROXY" in errors and "made-up" not in errors


def test_a_damaged_file_is_noticed_offline_and_fetched_again_once(machine, hub):
    run(machine, "index")
    (snapshot,) = machine.home.glob("models/*/snapshots/*")
    harms = [(FILES[1], lambda data: data[:1000]), (FILES[1], flipped), (FILES[0], lambda data: b"")]
    for name, harm in harms:
        hub.requests.clear()
        (snapshot / name).write_bytes(harm(hub.files[name]))
        found, errors = run(machine, "search", "walrus")
        assert found["mode"] == "keyword" and found["hits"] and "is damaged" in errors and not hub.requests
        assert not run(machine, "index")[0]["vectors"]["problem"] and downloads(hub) == [name]
    run(machine, "index")
    assert run(machine, "search", "walrus")[0]["mode"] == "hybrid" and not hub.requests


def test_a_truncated_file_in_a_cache_without_links_is_mended_by_the_doctor(machine, hub):
    run(machine, "index")
    (file,) = machine.home.glob("models/*/snapshots/*/tokenizer.json")
    file.resolve().unlink()
    file.unlink()
    file.write_bytes(hub.files[FILES[0]][:1000])
    assert "is damaged" in run(machine, "search", "walrus")[1]
    run(machine, "doctor", "--fix")
    assert run(machine, "search", "walrus")[0]["mode"] == "hybrid"


def test_a_download_that_arrives_damaged_is_not_used_and_the_worker_does_not_repeat_it(machine, hub):
    hub.spoil = lambda data: flipped(data) if len(data) > 10_000_000 else data
    assert "model_quantized.onnx arrived damaged" in run(machine, "index")[1] and downloads(hub) == list(FILES)
    machine.spawn("hook", "session-start").communicate(timeout=60)
    machine.wait_for_worker()
    assert "is damaged" in json.dumps(machine.json("status")["vectors"]) and not hub.requests
    hub.spoil = lambda data: data
    assert run(machine, "index")[0]["vectors"]["embedded"] == 1
