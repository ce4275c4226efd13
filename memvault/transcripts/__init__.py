"""Reads the transcripts of coding agents into sessions, with one reader for each host."""

import importlib
from collections.abc import Iterator, Mapping

from memvault.transcripts.common.reader import Reader

__all__ = ["READERS", "Reader"]

# Each is the name of a module here. A host that writes a variant of another's format comes before that one.
_HOSTS = (
    "claude-code",
    "codex",
    "gemini",
    "kilo",
    "opencode",
    "cursor",
    "vscode",
    "copilot",
    "cline",
    "aider",
    "qwen",
    "goose",
    "continue",
    "pi",
    "kimi",
    "droid",
)


class _Readers(Mapping[str, Reader]):
    """Maps a host's name to its reader, which is imported on first use because a hook needs one at most."""

    def __getitem__(self, host: str) -> Reader:
        if host not in _HOSTS:
            raise KeyError(host)
        reader: Reader = importlib.import_module(f"{__name__}.{host.replace('-', '_')}").READER
        return reader

    def __iter__(self) -> Iterator[str]:
        return iter(_HOSTS)

    def __len__(self) -> int:
        return len(_HOSTS)


READERS: Mapping[str, Reader] = _Readers()
