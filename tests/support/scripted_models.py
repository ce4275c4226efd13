"""A loopback stand-in for the APIs that Codex, Gemini CLI and opencode speak, and one run of a command against it.

Run as `python scripted_models.py LOG COMMAND...`, in a network namespace of its own: the port is fixed.
A prompt asks for tool calls, which are made one after another before it is acknowledged: "Please recall: WORDS."
for memvault's search, "Please save: WORDS." for its save, and "Please run: SCRIPT." for `sh ~/SCRIPT` in the shell.
"Please type: WORDS." runs the words themselves there, and "Please delegate: WORDS." gives them to a subagent.
"""

import json
import re
import runpy
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RULES = runpy.run_path(str(Path(__file__).with_name("api_rules.py")))  # this runs as a script, outside any package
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


def call_due(request):
    """Return the tool and the arguments of the next call, or None. A request without tools asks for a title."""
    asked = list(dict.fromkeys(re.findall(r"Please (recall|save|run|type|delegate): ([\w ]+)\.", json.dumps(request))))
    made = len(tool_results(request))
    if made and (started := re.match(r'{"agent_id":"([\w-]+)"', str(tool_results(request)[-1]))):
        return "wait", {"targets": [started[1]]}  # Codex runs a subagent in the background, and would exit
    if made >= len(asked) or not request.get("tools"):
        return None
    verb, words = asked[made]
    return {
        "recall": ("search", {"query": words}),
        "save": ("save", {"text": words, "kind": "fact"}),
        "type": ("shell", {"command": words}),
        "delegate": ("subagent", {"description": "A small task", "prompt": words, "subagent_type": "general"}),
        "run": ("shell", {"command": f'sh "$HOME/{words}"'}),
    }[verb]


def responses(call):
    name = uuid.uuid4().hex
    item = {"type": "message", "id": name, "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        tool, arguments = call
        named = {"namespace": "mcp__memvault", "name": tool}
        if tool == "shell":
            named, arguments = {"name": "exec_command"}, {"cmd": arguments["command"], "yield_time_ms": 30_000}
        elif tool == "subagent":
            named, arguments = {"namespace": "multi_agent_v1", "name": "spawn_agent"}, {"message": arguments["prompt"]}
        elif tool == "wait":
            named = {"namespace": "multi_agent_v1", "name": "wait_agent"}
        item = {"type": "function_call", "call_id": name, "arguments": json.dumps(arguments), **named}
    usage = {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}
    for event in (
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ):
        yield f"event: {event['type']}\ndata: {json.dumps(event)}"


def generated_content(call):
    part = {"text": ANSWER}
    if call:
        tool, arguments = call
        name = "run_shell_command" if tool == "shell" else f"mcp_memvault_{tool}"
        part = {"functionCall": {"name": name, "args": arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 2, "totalTokenCount": 11}
    yield f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}"


def chat_completions(call):
    delta = {"role": "assistant", "content": ANSWER}
    if call:
        tool, arguments = call
        name = {"shell": "bash", "subagent": "task"}.get(tool, f"memvault_{tool}")
        function = {"name": name, "arguments": json.dumps(arguments)}
        tool_call = {"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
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
        if problems := RULES[api.__name__](request):
            return RULES["refuse"](self, problems)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        return self.wfile.write("".join(f"{event}\n\n" for event in api(call_due(request))).encode())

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
