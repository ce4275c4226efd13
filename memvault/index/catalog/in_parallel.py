"""Parses a long backlog of notes on every core, as when a machine joins a vault or rebuilds its catalog."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from memvault.index.catalog.ingest import Ingester
from memvault.system.machine import cores
from memvault.system.process_pool import Pool

if TYPE_CHECKING:
    from memvault.index.catalog.ingest import Ahead

_BATCH_BYTES = 1_000_000
_MOST_PROCESSES = 6  # one process stores what they parse, and can keep up with no more


def parsed_batches(ingester: Ingester, sizes: dict[str, int], has_time: Callable[[], bool]) -> Iterator[list[str]]:
    """Yield the paths of one batch of files after another, each time that the ingester has those parsed ahead."""

    def batches() -> Iterator[list[str]]:
        batch, total = list[str](), 0
        for number, (path, size) in enumerate(sizes.items(), 1):
            batch, total = [*batch, path], total + size
            if total >= _BATCH_BYTES or number == len(sizes):
                if not has_time():
                    return
                yield batch
                batch, total = [], 0

    ingester.ahead = {}
    pool: Pool[list[str], Ahead] = Pool(min(cores(), _MOST_PROCESSES), partial(_parser, ingester))
    with pool:
        for paths, ingester.ahead in pool.run(batches()):
            yield paths


def _parser(ingester: Ingester) -> "Callable[[list[str]], Ahead]":
    return ingester.parse_files
