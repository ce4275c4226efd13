"""Checks of the indexes and the model."""

from collections.abc import Iterator
from functools import partial

from memvault.core.doctor.findings import Finding, from_error, passed, some, warning
from memvault.core.search import reindex
from memvault.core.views.status import status
from memvault.core.workspace import Workspace
from memvault.errors import DamagedIndex, ModelUnavailable, OutdatedIndex
from memvault.index.catalog import facts
from memvault.index.semantic.download import NoRuntime, NotDownloaded
from memvault.text import count


def indexes(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on the catalog, the keyword index and unreadable notes.

    Run this before other checks: anything else that opens a damaged catalog replaces it silently.
    """
    try:
        is_sound = facts.is_sound(workspace.catalog)
    except OutdatedIndex:
        workspace.close()  # the next use replaces the catalog
        is_sound = True
    except DamagedIndex:
        is_sound = False
    if not is_sound:
        rebuild = partial(reindex.index_keywords, workspace, rebuild=True)
        yield warning("indexes", "the catalog is damaged", "Run `memvault index --rebuild`.", rebuild)
        return
    found = status(workspace)
    if found.unindexed:
        message = f"the keyword index lacks {found.unindexed:,} of {count(found.passages, 'passage')}"
        yield warning("indexes", message, "Run `memvault index`.", partial(reindex.index_keywords, workspace))
    else:
        yield passed("indexes", f"{count(found.passages, 'passage')} of {count(sum(found.notes.values()), 'note')}")
    if found.unreadable_notes:
        problems = some(f"{path} ({problem})" for path, problem in found.unreadable_notes.items())
        yield warning("notes", f"not fully understood: {problems}", "Correct those files; `memvault status` lists all.")
    if found.conflicts:
        yield warning(
            "notes", f"two machines changed the same lines: {some(found.conflicts)}", "Run `memvault review`."
        )


def model(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on whether the embedding model runs and every passage has a vector."""
    if workspace.config.backend == "off":
        yield passed("model", "turned off, so search is by keyword")
        return
    fetch = partial(_fetch_and_embed, workspace)
    try:
        width = workspace.indexes.embedding_model(download=False).of_queries(["Does it run?"]).shape[1]
    except NotDownloaded as error:
        yield warning("model", f"{error.cause}, so search is by keyword", "Run `memvault index`.", fetch)
        return
    except NoRuntime as error:
        yield warning("model", f"search is by keyword: {error.cause}", error.remedy)
        return
    except ModelUnavailable as error:
        yield from_error("model", error)
        return
    yield passed("model", f"{workspace.config.model} runs, and gives vectors of {width} numbers")
    if waiting := status(workspace).unembedded:
        yield warning(
            "model",
            f"search by meaning has no vector yet for {count(waiting, 'passage')}",
            "Run `memvault index`.",
            fetch,
        )


def _fetch_and_embed(workspace: Workspace) -> None:
    workspace.indexes.embedding_model(download=True)
    reindex.embed(workspace)
