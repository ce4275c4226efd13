"""Copies git's annotated tags without the purged text. No ref moves here."""

import re
import tempfile
from collections.abc import Iterable, Mapping

from memvault.vault.git.remote import copy_of
from memvault.vault.git.repository import Repository
from memvault.vault.purge.scrubber import Scrubber

_SIGNATURE = re.compile(
    rb"^-----BEGIN (?:PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----\n.*", re.MULTILINE | re.DOTALL
)


def remote_updates(
    repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], refs: Iterable[str]
) -> dict[str, str]:
    """The new targets of those of a remote's fetched refs that must move."""
    targets = {ref: renewed_target(repository, scrubber, renewed, copy_of(ref)) for ref in refs}
    return {ref: target for ref, target in targets.items() if target}


def renewed_target(repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], ref: str) -> str:
    """What a ref should point at after the commits were `renewed`. Empty if it can stay."""
    old = repository.run("rev-parse", "--verify", ref)
    new = _renewed(repository, scrubber, renewed, old)
    return "" if new == old else new


def _renewed(repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], name: str) -> str:
    data = repository.read(name)
    if not data.startswith(b"object "):
        return renewed.get(name, name)
    header, _, signed = data.partition(b"\n\n")
    first, _, rest = header.partition(b"\n")
    target, message = first.split()[1].decode(), _SIGNATURE.sub(b"", signed)  # no signature would fit the copy
    scrubber.learn(message)
    new_target, new_message = _renewed(repository, scrubber, renewed, target), scrubber.content("", message)
    if (new_target, new_message) == (target, message):
        return name
    with tempfile.TemporaryFile() as file:
        file.write(b"object %s\n%s\n\n%s" % (new_target.encode(), rest, new_message))
        file.seek(0)
        return repository.run("hash-object", "-t", "tag", "-w", "--stdin", stdin=file)
