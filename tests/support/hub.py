"""A stand-in for the Hugging Face hub, and a SOCKS 5 proxy that leads only to it. Both listen on loopback."""

import hashlib
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        data = self.server.files.get(name, b"{}")
        self.server.requests.append((self.command, name))
        self.send_response(200)
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.server.spoil(data)

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class _Socks(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        read = self.rfile.read
        if 2 in read(read(2)[1]):  # a name and a password
            self.wfile.write(b"\5\2")
            self.server.logins.append((read(read(2)[1]), read(read(1)[0])))
            self.wfile.write(b"\1\0")
        else:
            self.wfile.write(b"\5\0")
        read((read(1)[0] if read(4)[3] == 3 else 4) + 2)  # the address, which is ignored
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as hub, suppress(OSError):
            hub.sendall(self.connection.recv(65536))
            while data := hub.recv(65536):
                self.connection.sendall(data)


@contextmanager
def _serving(server, **attributes):
    vars(server).update(attributes, daemon_threads=True, address=f"127.0.0.1:{server.server_address[1]}")
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def serving_files(files):
    return _serving(ThreadingHTTPServer(("127.0.0.1", 0), _Files), files=files, requests=[], spoil=lambda data: data)


def socks_proxy(hub):
    return _serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Socks), target=hub.server_address, logins=[])
