"""Tells a call that was stopped from one that failed. Hosts mark both as errors."""

from memvault.model import REJECTION
from memvault.patterns import lazy

REJECTED = REJECTION.removesuffix(".")

# Hosts' own notices, which stand in place of the output. A command's "Permission denied" is a real failure.
_NOT_RUN = lazy(
    rf"(?i)\s*(?:<\w+>|error: |\[)?(?:{REJECTED}|sibling tool call|cancell?ed\b|interrupted\b|aborted\b(?! \()"
    r"|(?:the )?(?:request|tool(?: call| use| execution)?|command|operation|execution|exec command|patch)"
    r" (?:was |has been )?(?:cancell?ed|interrupted|aborted|rejected|denied|blocked)"
    r"|(?:the )?user (?:doesn['’]t want|cancell?ed|interrupted|aborted|rejected|denied|declined)"
    r"|permission (?:to use|for this)\b[^\n]*\bdenied|(?:hook )?pretooluse:|blocked\b"
    r"|this (?:\w+ )?command (?:requires approval|contains multiple operations)"
    r"|exit code (?:130|143)\b)"
)
# Those that follow what the command had printed by then.
_STOPPED = lazy(
    r"(?i)\[request interrupted by user|command was (?:aborted|cancell?ed)"
    r"|user aborted the command|aborted by user|\^C$"
)


def was_cut_short(output: str) -> bool:
    """Return True if a call's output says that it was rejected, cancelled, interrupted or aborted with another."""
    return bool(_NOT_RUN.match(output) or _STOPPED.search(output.rstrip()[-200:]))
