"""Which passages a search may find, and which turns it favours. Most searches ask the same, so the last is kept."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import numpy as np

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import ShortNotes
from memvault.core.projects.resolve import matching_projects
from memvault.core.workspace import Workspace
from memvault.index.corpus import Corpus, Mask, among
from memvault.index.keyword.fulltext import FullText
from memvault.index.ranking.scores import Scope
from memvault.model import Note


def scope_of(workspace: Workspace, index: FullText, short_notes: ShortNotes, filters: Filters, favoured: str) -> Scope:
    return _scope(workspace, index, short_notes, replace(filters, tags=tuple(filters.tags)), filters.span(), favoured)


@lru_cache(maxsize=1)
def _scope(
    workspace: Workspace,
    index: FullText,
    short_notes: ShortNotes,
    filters: Filters,
    span: tuple[datetime, datetime],
    favoured: str,
) -> Scope:
    """A session passes the filters if any of its files does."""
    corpus, timeline = index.corpus, index.turn_table

    def sources(files: Mask) -> Mask:
        named = np.zeros(timeline.sources, bool)
        named[timeline.source_of_note[files]] = True
        return named

    passes = sources(_admitted_files(workspace, corpus, filters))
    superseded = sources(
        among(corpus.notes.id, {*short_notes.successor, *(short.id for short in short_notes.own if short.is_expired)})
    )
    pending = {short.id for short in short_notes.own if short.is_pending}
    if filters.state:
        from memvault.core.memory.states import ids_in

        wanted = ids_in(workspace, short_notes, filters.state)
        passes &= sources(among(corpus.notes.id, wanted))
        pending -= wanted
    elif not filters.include_history:
        passes &= ~superseded
    passes &= ~sources(among(corpus.notes.id, {*short_notes.forgotten.values(), *pending}))
    since, until = (int(moment.timestamp()) for moment in span)
    admitted = passes.take(timeline.source_of_passage) & (corpus.at >= since) & (corpus.at <= until)
    current = matching_projects(favoured, workspace.catalog.projects()) if favoured else set()
    return Scope(admitted, among(corpus.notes.project, current).take(timeline.note), superseded.take(timeline.source))


def _admitted_files(workspace: Workspace, corpus: Corpus, filters: Filters) -> Mask:
    admitted = np.ones(len(corpus.notes.file), bool)
    if filters.project:
        admitted = among(corpus.notes.project, matching_projects(filters.project, workspace.catalog.projects()))
    if (others := replace(filters, project="")).narrows_notes:
        notes = _notes(workspace, corpus)
        files = [file for file, passes in zip(notes, others.admit(list(notes.values())), strict=True) if passes]
        admitted &= np.isin(corpus.notes.file, files)
    return admitted


@lru_cache(maxsize=1)
def _notes(workspace: Workspace, corpus: Corpus) -> dict[int, Note]:
    return workspace.catalog.notes_by_file(corpus.notes.file)
