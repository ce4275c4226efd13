"""The agents that memvault can be wired into."""

from memvault.hosts.edit import Launcher
from memvault.hosts.host import Host
from memvault.hosts.table import HOSTS

__all__ = ["HOSTS", "Host", "Launcher"]
