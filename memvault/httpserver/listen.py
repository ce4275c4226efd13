"""Opens the port, and runs an application behind the guard until it is interrupted."""

import contextlib
import errno
import ipaddress
import secrets
import socket

import uvicorn
from starlette.types import ASGIApp

from memvault.errors import MemvaultError
from memvault.httpserver.access import Access
from memvault.httpserver.guard import Guard


class Listener:
    """A bound port. Clients can connect as soon as it is made, and wait until `serve` answers them."""

    def __init__(self, access: Access, port: int, or_any: bool = False) -> None:
        self._access = access
        self.ticket = secrets.token_hex(16)  # a one-time key, safe to put on the browser's command line
        address = ipaddress.ip_address(access.address)
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        for candidate in (port, 0) if or_any else (port,):
            try:
                self._socket = socket.create_server((access.address, candidate), family=family)
                break
            except OSError as error:
                if not (or_any and candidate and error.errno == errno.EADDRINUSE):
                    reason = str(error.strerror).partition(" (while")[0]
                    cause = f"can't listen on port {candidate} of {access.address}: {reason}"
                    raise MemvaultError(cause, "Choose another with --port; 0 takes any free one.") from None
        # Connections inherit this. Without it a reply on a kept-alive one waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{address}]" if address.version == 6 else str(address)
        if address.is_unspecified:
            name = "localhost"
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"

    def serve(self, app: ASGIApp) -> None:
        settings = uvicorn.Config(
            Guard(app, self._access, self.ticket),
            log_level="warning",
            access_log=False,  # queries are private
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        with self._socket, contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([self._socket])
