"""Makes, reads and stores age keys, and encrypts with them. The only module that imports pyrage.

A key's public half is never shown or stored. So only a holder of the key can write a file that the key opens.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memvault.errors import GitError
from memvault.files import decode, read_if_present, write_atomic
from memvault.system.paths import private_folder
from memvault.text import digest
from memvault.vault.git.encrypted.errors import KeyNeeded

FOLDER = "keys"
VARIABLE = "MEMVAULT_KEY"
HOW_TO_GIVE = (
    f"`memvault key` prints it on a machine that syncs. Run this again in a terminal, or with it in {VARIABLE}."
)

_KEY = re.compile(r"AGE-SECRET-KEY-1[A-Z0-9]{58}")


def generate() -> str:
    return str(_pyrage().x25519.Identity.generate())


def keys_in(text: str, where: str) -> list[str]:
    """Return the keys in a text, which may be quoted, wrapped, in lower case, or a whole key file of age's.

    An error names `where` the text came from, and never quotes it.
    """
    pyrage, found = _pyrage(), _KEY.findall("".join(text.upper().split()))
    if not found:
        raise KeyNeeded(f"{where} holds no key, which is AGE-SECRET-KEY-1 and 58 more characters", HOW_TO_GIVE)
    try:
        return [str(pyrage.x25519.Identity.from_str(key)) for key in found]
    except pyrage.IdentityError:
        raise KeyNeeded(f"the key in {where} has a wrong character", HOW_TO_GIVE) from None


def encrypt(data: bytes, key: str) -> bytes:
    pyrage = _pyrage()
    return bytes(pyrage.encrypt(data, [pyrage.x25519.Identity.from_str(key).to_public()]))


def decrypt(data: bytes, key: str) -> bytes | None:
    """Return the plain bytes, or None if the key is wrong or the data was changed."""
    pyrage = _pyrage()
    try:
        return bytes(pyrage.decrypt(data, [pyrage.x25519.Identity.from_str(key)]))
    except pyrage.DecryptError:
        return None


class Keyring:
    """The keys that this machine has for one remote.

    Its file holds the key and, while that is being replaced, the new one on a second line.
    """

    def __init__(self, home: Path, url: str) -> None:
        self._home = home
        self.url = url
        self.path = home / FOLDER / f"{digest(url)}.txt"
        self.offered = ""  # what the user has just typed; it is stored once it has opened the remote
        self.earlier = ""  # the key of the remote that the vault is moving from

    def stored(self) -> list[str]:
        """Return the keys in the file. A damaged file has none."""
        try:
            return keys_in(decode(read_if_present(self.path) or b""), str(self.path))
        except KeyNeeded:
            return []

    def save(self, *keys: str) -> None:
        data = "".join(f"{key}\n" for key in keys).encode()
        if read_if_present(self.path) != data:
            private_folder(str(self._home), FOLDER)
            write_atomic(self.path, data)

    def candidates(self) -> Iterator[str]:
        """Yield the keys to try. The variable is read last, since it may be meant for another vault."""
        if self.offered:
            yield from keys_in(self.offered, "what you typed")
        yield from self.stored()
        if self.earlier:
            yield self.earlier
        if given := os.environ.get(VARIABLE):
            yield from keys_in(given, VARIABLE)

    def first(self) -> str:
        """Return the key to write with, when the remote has nothing to try it on."""
        if key := next(self.candidates(), ""):
            return key
        raise self.none_error()

    def none_error(self) -> KeyNeeded:
        return KeyNeeded(f"{self.url} is encrypted, and this machine has no key for it", HOW_TO_GIVE)


def _pyrage() -> Any:
    try:
        import pyrage
    except ImportError:
        install = shlex.join(["uv", "pip", "install", "--python", sys.executable, "pyrage"])
        remedy = f"Run `{install}`. Where it has no wheel, as on Alpine, that needs a Rust compiler."
        raise GitError("an encrypted remote needs the package pyrage, which isn't installed", remedy) from None
    return pyrage
