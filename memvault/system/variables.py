"""The environment variables with which git and the hub's client reach the network.

A process that doesn't inherit the shell's environment must be given them. A proxy's address may hold a password.
"""

import os
import re

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
PROXY_VARIABLES = (*_PROXIES, *map(str.lower, _PROXIES))
NETWORK_VARIABLES = (
    *PROXY_VARIABLES,
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_SSL_NO_VERIFY", "GIT_SSL_VERSION"),
    *("GIT_PROXY_COMMAND", "GIT_PROXY_SSL_CAINFO", "GIT_PROXY_SSL_CERT", "GIT_PROXY_SSL_KEY"),
    *("GIT_HTTP_PROXY_AUTHMETHOD", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSH_VARIANT", "SSH_AUTH_SOCK"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GNUPGHOME"),
    *("HF_HUB_DISABLE_XET", "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"),
)
# The sockets of ssh agents that get a new name at each login.
_TEMPORARY_SOCKET = re.compile(r"/ssh-[^/]+/agent\.\d+$|/\.ssh/agent/|com\.apple\.launchd\.|vscode-ssh-auth")


def lasting_network_settings() -> dict[str, str]:
    """Return the network variables that are set now and will still be right at the next login."""
    found = {name: value for name in NETWORK_VARIABLES if (value := os.environ.get(name))}
    if _TEMPORARY_SOCKET.search(found.get("SSH_AUTH_SOCK", "")):
        del found["SSH_AUTH_SOCK"]  # it would hide the one that the service manager gives the job
    return found
