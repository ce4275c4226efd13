"""A loopback stand-in for the Anthropic API, and one run of the real client against it.

Run as `python scripted_model.py CLIENT PROMPT LOG`, in the isolated environment that the client should get.
A prompt that starts with "recall: " is answered with a call of memvault's search; any other is acknowledged.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ

ANSWER = "Noted, the rollout waits for the lighthouse review."


def blocks_of(request):
    for message in request.get("messages", []):
        content = message["content"]
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def reply_to(request):
    blocks = list(blocks_of(request))
    asked = [block["text"] for block in blocks if block.get("text", "").startswith("recall: ")]
    if asked and not any(block["type"] == "tool_result" for block in blocks):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "mcp__memvault__search", "input": {}}
        arguments = json.dumps({"query": asked[0].removeprefix("recall: ")})
        return block, {"type": "input_json_delta", "partial_json": arguments}, "tool_use"
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": "Found it." if asked else ANSWER}, "end_turn"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        block, delta, stop = reply_to(request)
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
        message |= {
            "model": request.get("model"),
            "stop_reason": None,
            "usage": {"input_tokens": 9, "output_tokens": 1},
        }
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


def main(client, prompt, log):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = dict(environ) | {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        "ANTHROPIC_API_KEY": "made-up-for-the-test",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
    }
    done = subprocess.run([client, "-p", prompt], env=environment, stdin=subprocess.DEVNULL, timeout=120)
    with open(log, "w") as file:
        json.dump(server.requests, file)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
