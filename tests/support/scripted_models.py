"""A loopback stand-in for the APIs that Codex, Gemini CLI and opencode speak, and one run of a command against it.

Run as `python scripted_models.py LOG COMMAND...`, in a network namespace of its own: the port is fixed.
A prompt that holds "recall: WORDS." is answered with a call of memvault's search; any other is acknowledged.
"""

import json
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8099
URL = f"http://127.0.0.1:{PORT}"
ANSWER = "Understood, the ferry timetable stays as printed."


def tool_results(request):
    """In any of the three formats."""
    parts = [part for content in request.get("contents", []) for part in content["parts"]]
    return [
        *(item["output"] for item in request.get("input", []) if item.get("type") == "function_call_output"),
        *(part["functionResponse"] for part in parts if "functionResponse" in part),
        *(message["content"] for message in request.get("messages", []) if message["role"] == "tool"),
    ]


def search_for(request):
    """The arguments of the search that is due, if one is. A request without tools asks for a title."""
    asked = re.search(r"recall: ([\w ]+)\.", json.dumps(request))
    return {"query": asked[1]} if asked and request.get("tools") and not tool_results(request) else None


def responses(search):
    name = uuid.uuid4().hex
    item = {"type": "message", "id": name, "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if search:
        item = {"type": "function_call", "call_id": name, "namespace": "mcp__memvault", "name": "search"}
        item["arguments"] = json.dumps(search)
    usage = {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}
    for event in (
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ):
        yield f"event: {event['type']}\ndata: {json.dumps(event)}"


def generated_content(search):
    part = {"functionCall": {"name": "mcp_memvault_search", "args": search}} if search else {"text": ANSWER}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 2, "totalTokenCount": 11}
    yield f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}"


def chat_completions(search):
    function = {"name": "memvault_search", "arguments": json.dumps(search)}
    call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
    delta = {"role": "assistant"} | ({"tool_calls": [call]} if search else {"content": ANSWER})
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if search else "stop"}
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11}
    yield f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}"
    yield f"data: {json.dumps({'choices': [last], 'usage': usage})}"
    yield "data: [DONE]"


APIS = {"/responses": responses, ":streamGenerateContent": generated_content, "/chat/completions": chat_completions}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        api = next((api for sign, api in APIS.items() if sign in self.path), None)
        if not api:
            return self.send_error(404)
        self.server.requests.append(request := json.loads(body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        return self.wfile.write("".join(f"{event}\n\n" for event in api(search_for(request))).encode())

    def log_message(self, *_):
        pass


def main(log, *command):
    with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        done = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=150)
        server.shutdown()
    with open(log, "w") as file:
        json.dump(server.requests, file)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
