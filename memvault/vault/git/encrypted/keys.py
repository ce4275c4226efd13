"""Makes, reads and stores age keys, and encrypts with them. The only module that imports pyrage.

A key's public half is never shown or stored. So only a holder of the key can write a file that the key opens.
"""

import re
import shlex
import sys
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


class KeyFile:
    """The file with a remote's key. While the key is being replaced, the new one is on a second line."""

    def __init__(self, home: Path, url: str) -> None:
        self._home = home
        self.path = home / FOLDER / f"{digest(url)}.txt"

    def load(self) -> list[str]:
        data = read_if_present(self.path)
        return keys_in(decode(data), str(self.path)) if data else []

    def save(self, *keys: str) -> None:
        data = "".join(f"{key}\n" for key in keys).encode()
        if read_if_present(self.path) != data:
            private_folder(str(self._home), FOLDER)
            write_atomic(self.path, data)


def _pyrage() -> Any:
    try:
        import pyrage
    except ImportError:
        install = shlex.join(["uv", "pip", "install", "--python", sys.executable, "pyrage"])
        remedy = f"Run `{install}`. Where it has no wheel, as on Alpine, that needs a Rust compiler."
        raise GitError("an encrypted remote needs the package pyrage, which isn't installed", remedy) from None
    return pyrage
