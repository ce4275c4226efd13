"""Lets the hub's client download through a SOCKS proxy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies

from memvault.errors import ModelUnavailable
from memvault.system.variables import PROXY_VARIABLES


@contextmanager
def through_socks() -> Iterator[None]:
    """Adapt the client to any SOCKS proxy that is set, or raise `ModelUnavailable` if it can't use that proxy."""
    from huggingface_hub import constants

    proxies = {name: os.environ[name] for name in PROXY_VARIABLES if name in os.environ}
    for name, url in proxies.items():
        if url.lower().startswith("socks4"):
            remedy = f"Run the command again with {name} set to a socks5:// or http:// proxy, or unset."
            raise ModelUnavailable(f"models can't be downloaded through the SOCKS 4 proxy in {name}", remedy)
    if any(url.lower().startswith("socks") for url in getproxies().values()):
        constants.HF_HUB_DISABLE_XET = True  # Xet has a network client of its own, which doesn't speak SOCKS
    # GNOME writes `socks://`, a scheme that the client refuses.
    bare = {name: url for name, url in proxies.items() if url.startswith("socks://")}
    os.environ.update({name: url.replace("socks", "socks5h", 1) for name, url in bare.items()})
    try:
        yield
    finally:
        os.environ.update(bare)
