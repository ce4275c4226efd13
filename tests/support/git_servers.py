"""Real git servers on loopback, with keys and certificates made for one test."""

import base64
import os
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.machine import SYSTEM_PATH, wait_until
from support.plain_git import need_program


def new_key(file):
    """Make an ssh key, and return its public half."""
    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
    return Path(f"{file}.pub").read_text()


@contextmanager
def sshd(folder, authorized):
    """Yield the port of an sshd that lets this user in with the `authorized` line, and its line for known_hosts."""
    program, host_key = need_program("sshd"), new_key(folder / "host-key")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # its service makes this when it starts
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "authorized").write_text(authorized)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host-key\nAuthorizedKeysFile {folder}/authorized\n"
        f"PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\nSetEnv HOME={folder}\n"
    )
    log = folder / "sshd.log"
    with subprocess.Popen([program, "-D", "-f", folder / "sshd_config", "-E", log]) as server:
        try:
            wait_until(lambda: server.poll() is not None or (log.exists() and "listening" in log.read_text()))
            assert server.poll() is None, log.read_text()
            yield port, f"[127.0.0.1]:{port} {host_key}"
        finally:
            server.terminate()


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.hangs:
            server.closing.wait(30)
            return
        if self.headers.get("Authorization") != f"Basic {base64.b64encode(server.login.encode()).decode()}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": SYSTEM_PATH,
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.run(["git", "http-backend"], input=request, env=variables, capture_output=True).stdout
        head, _, body = reply.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.0 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body))

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def https(folder, login):
    """Yield a server of the repositories in `folder`. It has a `certificate`, and stops answering if `hangs` is set."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=127.0.0.1"
    names = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([need_program("openssl"), "req", *options.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Backend) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.folder, server.login, server.certificate = folder, login, certificate
        server.hangs, server.closing = False, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
