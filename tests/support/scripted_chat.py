"""A loopback stand-in for the chat completions API that follows a script, and one run of a command against it.

Run as `python scripted_chat.py LOG SCRIPT COMMAND...`, in a network namespace of its own: the port is fixed.
SCRIPT is JSON: its `calls`, each a tool's name and arguments, are made in order before its `answer` is given.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8099
URL = f"http://127.0.0.1:{PORT}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, script = json.loads(self.rfile.read(int(self.headers["content-length"]))), self.server.script
        self.server.requests.append(request)
        message, reason = {"role": "assistant", "content": script["answer"]}, "stop"
        if script["calls"] and request.get("tools"):  # a request without tools asks for a title
            name, arguments = script["calls"].pop(0)
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
            call["function"] = {"name": name, "arguments": json.dumps(arguments)}
            message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"

        def part(**choice):
            about = {"id": uuid.uuid4().hex, "model": "m1"}
            if "finish_reason" in choice:
                about["usage"] = {"prompt_tokens": 9, "completion_tokens": 2}
            return json.dumps(about | {"choices": [{"index": 0, **choice}]})

        streamed = (part(delta=message), part(delta={}, finish_reason=reason), "[DONE]")
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        whole = part(message=message, finish_reason=reason)
        self.wfile.write(
            ("".join(f"data: {each}\n\n" for each in streamed) if request.get("stream") else whole).encode()
        )

    def log_message(self, *_):
        pass


def main(log, script, *command):
    with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server, open(log, "w") as file:
        server.requests, server.script = [], json.loads(script)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=200).returncode
        json.dump(server.requests, file)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
