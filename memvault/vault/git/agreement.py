"""Works out where a push really goes, and whether the user has agreed to that."""

from memvault.vault.git import lfs
from memvault.vault.git.checkout import normalise_remote
from memvault.vault.git.repository import Repository


def push_addresses(repository: Repository, remote: str) -> list[str]:
    """Return every address that a push goes to, after `pushurl`, `insteadOf` and `pushInsteadOf`."""
    config = repository.all_config()
    urls = config.get(f"remote.{remote}.url", [])
    if urls and any(key.startswith(("url.", f"remote.{remote}.pushurl")) for key in config):
        urls = repository.run("remote", "get-url", "--push", "--all", remote).splitlines()
    return list(dict.fromkeys([*urls, *lfs.addresses(repository, remote)]))


def not_agreed(repository: Repository, remote: str, url: str, agreed: list[str]) -> list[str]:
    """Return the addresses that a push goes to and that aren't among the `agreed` ones.

    An agreement that lists none was given to `url` alone. It covers the repository that is fetched from, by any
    protocol.
    """
    addresses = push_addresses(repository, remote)
    if agreed or addresses == [url]:
        return [address for address in addresses if address not in (agreed or [url])]
    same = {normalise_remote(url), normalise_remote(repository.ask("remote", "get-url", remote))}
    return [address for address in addresses if normalise_remote(address) not in same]
