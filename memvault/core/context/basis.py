"""Tells a hook whether an answer that was stored for it still holds. Every hook imports this, so it is light."""

import os
import time

from memvault import __version__
from memvault.index.catalog.changed_files import stamp_at
from memvault.system.paths import absolute

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    class Basis(TypedDict):
        """What a stored answer depends on besides the catalog, any change of which deletes the answer."""

        version: str
        zone: str
        vault: str  # as the settings name it
        tops: list[tuple[str, str, str]]  # of the vault and the sources
        stamps: dict[str, int | None]  # of other files
        since: float
        until: float
        is_counted: bool
        # For a vault that passes on the default one's pins and instructions: that catalog's file, version and tops.
        default: NotRequired[tuple[str, str, int, list[tuple[str, str, str]]]]


def zone() -> str:
    """Return a text that changes when the user's time zone does. An answer shows times in it."""
    return f"{time.tzname} {time.timezone} {time.altzone}"


def holds(basis: "Basis") -> bool:
    """Return True if nothing that a stored answer depends on has changed, apart from the notes."""
    vault = os.path.realpath(absolute(os.environ.get("MEMVAULT_VAULT") or basis["vault"]))
    return (
        (basis["version"], basis["tops"][0][0], basis["zone"]) == (__version__, vault, zone())
        and basis["since"] <= time.time() < basis["until"]  # the clock may have been set back
        and all(stamp != 0 and stamp_at(path) == stamp for path, stamp in basis["stamps"].items())
    )


def catalogs(home: str) -> list[tuple[str, str]]:
    """Return the state folder and the catalog of each vault. Reading the settings to pick one would take too long."""
    top = os.path.join(home, "vaults")
    states = [os.path.join(top, name) for name in os.listdir(top)] if os.path.isdir(top) else []
    return [(state, file) for state in states if os.path.exists(file := os.path.join(state, "index", "catalog.sqlite"))]
