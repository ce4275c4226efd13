"""Decides which passages a search may find and which turns it favours. The last result is cached."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import numpy as np

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import ShortNotes
from memvault.core.projects.resolve import filtered_projects, matching_projects
from memvault.core.workspace import Workspace
from memvault.index.catalog.marks import Marks
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.corpus import Corpus, Ints, Mask, among
from memvault.index.keyword.fulltext import FullText
from memvault.index.ranking.scores import Scope
from memvault.local_time import local
from memvault.model import Note
from memvault.policy import Use


def scope_of(workspace: Workspace, index: FullText, short_notes: ShortNotes, filters: Filters, favoured: str) -> Scope:
    """Return the passages that pass the filters, and the turns that are superseded or in the favoured project."""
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
    """Compute `scope_of` from hashable arguments. A session passes the filters if any of its files does."""
    corpus, turn_table = index.corpus, index.turn_table

    def sources(files: Mask) -> Mask:
        named = np.zeros(turn_table.sources, bool)
        named[turn_table.source_of_note[files]] = True
        return named

    passes = sources(_admitted_files(workspace, corpus, filters))

    def hidden(use: Use) -> Mask:
        return sources(np.isin(corpus.notes.file, list(short_notes.marks.hidden_files(use))))

    passes &= ~hidden(filters.use)
    if filters.state:
        from memvault.core.memory.states import ids_in

        passes &= sources(among(corpus.notes.id, ids_in(workspace, short_notes, filters.state)))
    superseded = hidden(Use.FIND)  # where they are asked for, they rank lower
    since, until = (int(moment.timestamp()) for moment in span)
    at = _times_here(workspace, corpus) if filters.since or filters.until else corpus.at
    admitted = passes.take(turn_table.source_of_passage) & (at >= since) & (at <= until)
    current = matching_projects(favoured, workspace.catalog.projects()) if favoured else set()
    return Scope(
        admitted, among(corpus.notes.project, current).take(turn_table.note), superseded.take(turn_table.source)
    )


def _times_here(workspace: Workspace, corpus: Corpus) -> Ints:
    """Return each passage's time, with a note's date that names no zone read in the user's."""
    notes = workspace.catalog.find_by_file(NoteQuery(is_floating=True, is_session=False), use=Use.OPEN)
    if not notes:
        return corpus.at
    shifts = {file: local(note.created).timestamp() - note.created.timestamp() for file, note in notes.items()}
    by_note = np.array([shifts.get(file, 0) for file in corpus.notes.file.tolist()], np.int64)
    return corpus.at + by_note.take(corpus.note)


def _admitted_files(workspace: Workspace, corpus: Corpus, filters: Filters) -> Mask:
    admitted = np.ones(len(corpus.notes.file), bool)
    if filters.project:
        admitted = among(corpus.notes.project, filtered_projects(filters.project, workspace.catalog.projects()))
    if (others := replace(filters, project="")).narrows_notes:
        notes = _notes(workspace, corpus, workspace.catalog.marks())
        files = [file for file, passes in zip(notes, others.admit(list(notes.values())), strict=True) if passes]
        admitted &= np.isin(corpus.notes.file, files)
    return admitted


@lru_cache(maxsize=1)
def _notes(workspace: Workspace, corpus: Corpus, marks: Marks) -> dict[int, Note]:
    """Return every note by its file. The last two arguments only tell when the cached result is out of date."""
    return workspace.catalog.find_by_file(NoteQuery(), use=Use.OPEN)
