"""Reads standard input with a deadline. Hooks import this, so it needs only `json` and `select`."""

import json
import os
import select
import time

_STDIN = 0
_CHUNK_BYTES = 1 << 20
_LARGE_CHUNK = 4096  # bytes


def read_json(seconds: float, max_bytes: int) -> object:
    """Return the JSON object on standard input, or None if no whole one arrives within the limits.

    The writer may never close the pipe, so this returns as soon as what has arrived can be parsed.
    """
    data = bytearray()
    deadline = time.monotonic() + seconds
    try:
        while len(data) < max_bytes and _is_readable(deadline):
            chunk = os.read(_STDIN, _CHUNK_BYTES)
            data += chunk
            try:
                if chunk.rstrip().endswith(b"}"):  # parsing after every chunk would be slow for a large payload
                    return json.loads(data)
            except (ValueError, RecursionError):
                pass
            if len(chunk) >= _LARGE_CHUNK:
                deadline = time.monotonic() + seconds  # a large payload is still arriving
            if not chunk or time.monotonic() > deadline:
                break
    except OSError:
        pass
    return None


def _is_readable(deadline: float) -> bool:
    readable, _, _ = select.select([_STDIN], [], [], max(deadline - time.monotonic(), 0))
    return bool(readable)
