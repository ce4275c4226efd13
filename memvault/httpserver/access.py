"""Where a server listens, and who may speak to it."""

import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from memvault.errors import UsageError

LOOPBACK = "127.0.0.1"
_LEAST_TOKEN = 16
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Access:
    """A server's address and token. Settings that would expose the vault to the network unguarded are refused."""

    address: str = LOOPBACK
    token: str = field(default="", repr=False)
    allow_remote: bool = False
    names: tuple[str, ...] = ()  # other host names that lead here

    def __post_init__(self) -> None:
        if _ip(self.address) is None:
            raise UsageError(f"{self.address!r} is not an IP address", f"Give --bind one such as {LOOPBACK}.")
        if not re.fullmatch(r"[!-~]*", self.token):
            raise UsageError("the token has a space, or a character that HTTP can't carry", "Use letters and digits.")
        for name in self.names:
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise UsageError(f"{name!r} is not a host name", "Give --allow-host a name with no scheme or port.")
        if self.is_remote and not (self.allow_remote and len(self.token) >= _LEAST_TOKEN):
            raise UsageError(
                f"serving at {', '.join(self.names) or self.address} could open the vault to other machines",
                f"If you mean to, add --allow-remote and set MEMVAULT_TOKEN to {_LEAST_TOKEN} or more characters.",
            )

    @property
    def is_remote(self) -> bool:
        return bool(self.names) or self.address != LOOPBACK

    @property
    def pass_key(self) -> str:
        """Return the key that a browser holds, so that the token itself is never in its history or cookies."""
        return hmac.new(self.token.encode(), b"memvault viewer", "sha256").hexdigest()[:32]

    def knows_host(self, header: str) -> bool:
        """Return True if a `Host` header names this server.

        This stops DNS rebinding: another site can point its own name at this machine, but can't pose as an IP address.
        The port is ignored, because tunnels change it.
        """
        if not (found := _HOST.fullmatch(header.lower())):
            return False
        name = found[1] or found[2]
        if address := _ip(name):
            return address.is_loopback or self.is_remote
        return name in ("localhost", *map(str.lower, self.names))

    def accepts(self, given: str) -> bool:
        """Return True if `given` is the token or the pass key."""
        offered = given.encode("utf-8", "replace")
        return any(hmac.compare_digest(offered, known.encode()) for known in (self.token, self.pass_key))


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
