"""A loopback stand-in for the Anthropic API, and one run of a command against it.

Run as `python scripted_model.py LOG COMMAND...`, in the isolated environment that the client should get.
A prompt that starts with "recall: " is answered with a call of memvault's search, and one that starts with "save: "
with a call of its save. "type: " runs the rest in the shell, and "delegate: " gives it to a subagent. Any other prompt
is acknowledged.
"""

import json
import runpy
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ
from pathlib import Path

RULES = runpy.run_path(str(Path(__file__).with_name("api_rules.py")))  # this runs as a script, outside any package
ANSWER = "Noted, the rollout waits for the lighthouse review."
VERBS = ("recall: ", "save: ", "type: ", "delegate: ")
SUMMARY = {
    "title": "Prices in cents",
    "summary": "Prices became integers, which ends the rounding drift.",
    "tags": ["money"],
    "decisions": ["Keep integers everywhere"],
    "handoff": "Backfill the old orders next.",
    "text": "In short: no tabs, and weekly releases.",
    "memories": [
        {"kind": "decision", "text": "Prices are stored in whole cents", "quote": "every price in whole cents"},
        {"kind": "fact", "text": "Finance prefers dollars", "quote": "words that nobody said"},
        {"kind": "fact", "text": "The migration is currently half done", "quote": "every price in whole cents"},
        {"kind": "fact", "text": "The total is defined in cart.py", "quote": "every price in whole cents"},
        "not even an object",
    ],
}


def blocks_of(request):
    for message in request.get("messages", []):
        content = message["content"]
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def call_for(prompt, request):
    verb, _, words = prompt.partition(": ")
    if verb == "type":
        return "Bash", {"command": words}
    if verb == "delegate":
        return "Agent", {"description": "A small task", "prompt": words, "subagent_type": "general-purpose"}
    wanted, given = ("save", {"text": words, "kind": "fact"}) if verb == "save" else ("search", {"query": words})
    offered = (tool["name"] for tool in request.get("tools", []) if tool["name"].endswith(f"memvault__{wanted}"))
    return next(offered, f"mcp__memvault__{wanted}"), given  # the plugin's has a longer name


def reply_to(request):
    blocks = list(blocks_of(request))
    if "Answer with one JSON object" in json.dumps(request.get("system")):
        return (
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": f"```json\n{json.dumps(SUMMARY)}\n```"},
            "end_turn",
        )
    asked = [block["text"] for block in blocks if block.get("text", "").startswith(VERBS)]
    if asked and not any(block["type"] == "tool_result" for block in blocks):
        name, given = call_for(asked[0], request)
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        arguments = json.dumps(given)
        return block, {"type": "input_json_delta", "partial_json": arguments}, "tool_use"
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": "Found it." if asked else ANSWER}, "end_turn"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        if problems := RULES["anthropic"](request):
            return RULES["refuse"](self, problems)
        block, delta, stop = reply_to(request)
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
        message |= {
            "model": request.get("model"),
            "stop_reason": None,
            "usage": {"input_tokens": 9, "output_tokens": 1},
        }
        if self.server.behaviour == "silence":
            self.server.released.wait(10)
        elif self.server.behaviour == "error":
            self.send_error(500)
        elif request.get("stream"):
            self.stream(message, block, delta, stop)
        else:
            text = "I'd rather not." if self.server.behaviour == "nonsense" else delta["text"]
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(message | {"content": [block | {"text": text}], "stop_reason": stop}).encode())
        return None

    def stream(self, message, block, delta, stop):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 2}},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.behaviour = [], "answer"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def main(log, *command):
    with serving() as server:
        environment = dict(environ) | {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "made-up-for-the-test",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "MCP_CONNECT_TIMEOUT_MS": "30000",  # how long it waits for the server, which a busy machine can outlast
        }
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, timeout=120)
    with open(log, "w") as file:
        json.dump(server.requests, file)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
