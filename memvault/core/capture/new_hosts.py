"""Finds the history of hosts that wait for the user's agreement, and words what the user is told of it."""

from pathlib import Path

from memvault import health
from memvault.core.capture import consent
from memvault.core.capture.scan import transcripts
from memvault.text import count


def waiting(home: Path) -> dict[str, int]:
    """Return the number of transcripts of each host that the user hasn't decided on. None of them is opened."""
    return {host: number for host in consent.undecided(home) if (number := len(transcripts(hosts=[host])))}


def notice(found: dict[str, int]) -> str:
    """Return two lines that name the waiting hosts and say how to agree or decline."""
    listed = ", ".join(f"{host} ({count(number, 'transcript')})" for host, number in found.items())
    return (
        f"memvault can now read {listed}, and captures none of that until you agree.\n"
        "To agree, run `memvault scan --host NAME`. To decline, add NAME to the setting `skip_hosts`."
    )


def record(home: Path) -> None:
    """Record or clear the notice by which new sessions tell the user that hosts are waiting."""
    names = ", ".join(waiting(home))
    message = (
        f"it can now read {names}. Only the user may agree, by running `memvault scan` in a terminal" if names else ""
    )
    if message != health.read(str(home), "new-hosts").get("error", ""):
        health.record(str(home), "", "new-hosts", message)
