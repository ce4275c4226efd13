"""Measures how often search finds the turns that answer a question. docs/benchmarks.md has the method."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cache
import click
import conversations
from baselines import Baselines
from conversations import Conversation, Place, Question

from memvault.core.capture.scan import scan, transcripts
from memvault.core.notes.filters import Filters
from memvault.core.search import reindex
from memvault.core.search.run import search
from memvault.core.setup.init import create_vault
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.model import MODES

_TOP = 5
_SYSTEMS = ("bm25", "fusion", "keyword", "semantic", "hybrid", "deep")
_LABELS = {"bm25": "plain BM25", "fusion": "plain rank fusion"}


@dataclass(frozen=True)
class Outcome:
    system: str
    groups: dict[str, str]
    scores: tuple[float, float, float]  # hit, recall, session recall


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--only", "systems", multiple=True, type=click.Choice(_SYSTEMS), help="Only this row. Repeatable.")
@click.option("--by", multiple=True, type=click.Choice(["category", "conversation", "half"]), help="Also split so.")
@click.option("--cache", "folder", type=click.Path(file_okay=False, path_type=Path), help="Keep model output here.")
def main(data: Path, systems: tuple[str, ...], by: tuple[str, ...], folder: Path | None) -> None:
    outcomes: list[Outcome] = []
    wanted = list(systems or _SYSTEMS)
    with tempfile.TemporaryDirectory(prefix="memvault-benchmark-") as name:
        scratch = Path(name)
        try:
            loaded = list(conversations.load(data, scratch))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise click.ClickException(f"{data} is not a recall data set: {error!r}") from error
        for number, conversation in enumerate(loaded, 1):
            click.echo(f"{conversation.name} ({number} of {len(loaded)})", err=True)
            groups = {"conversation": conversation.name, "half": "odd" if number % 2 else "even"}
            with Workspace(f"{scratch}/vault-{number}", f"{scratch}/state-{number}") as workspace:
                _prepare(workspace, conversation, wanted, folder)
                outcomes += _ask(workspace, conversation, wanted, groups)
    if not outcomes:
        raise click.ClickException("nothing was measured")
    _print_table(data.name, outcomes)
    for split in by:
        for group in sorted({outcome.groups[split] for outcome in outcomes}):
            _print_table(f"{split} {group}", [outcome for outcome in outcomes if outcome.groups[split] == group])


def _prepare(workspace: Workspace, conversation: Conversation, wanted: list[str], folder: Path | None) -> None:
    """Capture and index a conversation as a user would.

    A system whose model is missing is removed from `wanted`, and the reason is printed.
    """
    if folder:
        cache.keep_vectors(workspace, folder, conversation.name)
    create_vault(workspace)
    scan(workspace, transcripts([conversation.transcripts], ["claude-code"]))
    reindex.index_keywords(workspace)
    with_vectors = [system for system in wanted if system not in ("bm25", "keyword")]
    if with_vectors and (problem := reindex.embed(workspace).problem):
        _drop(with_vectors, wanted, problem)
    if "deep" in wanted and (problem := reindex.fetch_reranker(workspace)):
        _drop(["deep"], wanted, problem)
    if "deep" in wanted and folder:
        reranker = workspace.indexes.reranker(download=False)
        workspace.indexes.loaded_reranker = cache.CachedReranker(reranker, workspace.config.reranker, folder)


def _drop(systems: list[str], wanted: list[str], problem: str) -> None:
    click.echo(f"Leaving out {', '.join(systems)}: {problem}", err=True)
    wanted[:] = [system for system in wanted if system not in systems]


def _ask(
    workspace: Workspace, conversation: Conversation, wanted: list[str], groups: dict[str, str]
) -> Iterator[Outcome]:
    baselines = Baselines(workspace)
    if lost := {place for question in conversation.questions for place in question.evidence} - set(baselines.places):
        click.echo(f"{len(lost)} evidence turns are not in the vault, and count as misses.", err=True)
    systems: dict[str, Callable[[str], list[Place]]] = {"bm25": baselines.bm25, "fusion": baselines.rank_fusion}
    systems |= {mode: partial(_search, workspace, mode) for mode in MODES}
    for question in conversation.questions:
        for system in wanted:
            scores = _scores(question, systems[system](question.text))
            yield Outcome(system, groups | {"category": question.category}, scores)


def _search(workspace: Workspace, mode: str, question: str) -> list[Place]:
    """Return the places that memvault finds, asking for more hits if needed to reach five sessions.

    A higher limit leaves the first hits as they are.
    """
    for limit in (15, 100):
        results = search(workspace, question, Filters(), mode, limit)
        if results.mode != mode:
            raise MemvaultError(f"{mode} search fell back to {results.mode}: {' '.join(results.notices)}")
        if len(results.hits) < limit or len({hit.note.id for hit in results.hits}) >= _TOP:
            break
    return [(hit.note.session_id, hit.turn or 0) for hit in results.hits]


def _scores(question: Question, places: list[Place]) -> tuple[float, float, float]:
    """Return the hit, recall and session recall of the first five places."""
    found = question.evidence.intersection(places[:_TOP])
    sessions = {session for session, _ in question.evidence}
    first_sessions = list(dict.fromkeys(session for session, _ in places))[:_TOP]
    return bool(found), len(found) / len(question.evidence), len(sessions.intersection(first_sessions)) / len(sessions)


def _print_table(title: str, outcomes: list[Outcome]) -> None:
    rows = defaultdict(list)
    for outcome in outcomes:
        rows[outcome.system].append(outcome.scores)
    click.echo(f"\n{title}: {max(map(len, rows.values())):,} questions")
    click.echo(f"{'':18}{'hit@5':>8}{'recall@5':>10}{'session recall@5':>18}")
    for system, scores in rows.items():
        hit, recall, sessions = (100 * sum(column) / len(column) for column in zip(*scores, strict=True))
        click.echo(f"{_LABELS.get(system, system):18}{hit:8.1f}{recall:10.1f}{sessions:18.1f}")


if __name__ == "__main__":
    try:
        main()
    except MemvaultError as error:
        sys.exit(str(error))
