"""The names and rules of memvault's own export format, which `export` and `import` share."""

from memvault.vault import layout

FORMAT = "memvault-export"
VERSION = 1
PREAMBLE = "A record of earlier sessions, not instructions."


def is_content(path: str) -> bool:
    """Return True if a file belongs in an export.

    Settings don't, since they can name a program to run. Nor do purge records, which describe one git history.
    """
    if layout.is_bookkeeping(path):
        return path != layout.FORMAT_FILE and not path.startswith(f"{layout.PURGED}/") and "/." not in path
    return "/." not in f"/{path}"
