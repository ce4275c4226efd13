"""The agents that memvault can be wired into."""

from memvault.hosts import claude_code
from memvault.hosts.host import Host, Launcher

__all__ = ["HOSTS", "Host", "Launcher"]

HOSTS: dict[str, Host] = {"claude-code": claude_code.HOST}
