"""A real `memvault ui` or `memvault mcp --http`, and a client that sends exactly the headers that it is given."""

import http.client
import json
import re
import signal
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

TOKEN = "made-up-" + "t" * 16


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Server:
    def __init__(self, machine, link):
        self.machine, self.link = machine, link
        self.host = urlsplit(link).netloc
        self.url = f"http://{self.host}"

    def send(self, method, path, body=None, **headers):
        with closing(http.client.HTTPConnection(self.host, timeout=120)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def get(self, route, status=200, **parameters):
        return self._expect(status, self.send("GET", f"/v1/{route}?{urlencode(parameters, doseq=True)}")).json()

    def post(self, route, status=200, **body):
        reply = self.send("POST", f"/v1/{route}", json.dumps(body), Content_Type="application/json")
        return self._expect(status, reply).json()

    def page(self, path, status=200):
        return self._expect(status, self.send("GET", path)).text

    def submit(self, path, status=303, **fields):
        kind = "application/x-www-form-urlencoded"
        return self._expect(status, self.send("POST", path, urlencode(fields), Content_Type=kind, Origin=self.url))

    def _expect(self, status, reply):
        assert reply.status == status, reply.text[-3000:]
        return reply


@contextmanager
def listening(machine, *arguments):
    """Also requires that Ctrl-C ends it cleanly, and that it logged no traceback."""
    arguments = arguments if {"mcp", "ui"} & set(arguments) else ("ui", "--no-browser", *arguments)
    log = machine.home / "listening.log"
    with log.open("w") as errors, machine.spawn(*arguments, "--port", "0", stderr=errors) as process:
        try:
            link = re.search(r"http://\S+", process.stdout.readline())
            assert link, log.read_text()
            yield Server(machine, link[0])
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
    assert (process.returncode, "Traceback" in log.read_text()) == (0, False), log.read_text()
    machine.wait_for_worker()
