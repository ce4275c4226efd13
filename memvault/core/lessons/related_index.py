"""Builds what `related` searches, from a project's history."""

import math
from collections import Counter, defaultdict

from memvault import local_time
from memvault.core.lessons.history import History
from memvault.core.lessons.related import Earlier, Index, branch_terms, rarity
from memvault.index.evidence import topics
from memvault.model import Note
from memvault.text import one_line

_MOST_FILES = 60
_HUB_SHARE = 0.25  # of the sessions that edit anything
_LEAST_FOR_A_HUB = 5


def related_index(history: History) -> Index:
    notes: dict[str, Note] = {}
    branches: dict[str, str] = {}
    terms: dict[str, Counter[str]] = defaultdict(Counter)
    edited: dict[str, dict[str, None]] = defaultdict(dict)
    for file, found in history.field("topics").items():
        note = history.notes[file]
        edited[note.parent_id or note.id] |= dict.fromkeys(note.files[:_MOST_FILES])
        if not note.parent_id:
            notes.pop(note.id, None)  # so that it takes the place of its latest file
            notes[note.id], branches[note.id] = note, history.field("branch")[file]
            terms[note.id].update(found)
    ids = list(notes)[::-1]
    times = Counter(path for note_id in ids for path in edited[note_id])
    most = max(_HUB_SHARE * sum(bool(edited[note_id]) for note_id in ids), _LEAST_FOR_A_HUB - 1)
    positions = {path: at for at, path in enumerate(times)}
    sessions = [
        Earlier(
            id=note_id,
            session_id=notes[note_id].session_id,
            branch=branches[note_id],
            heading=_heading(notes[note_id]),
            files=[positions[path] for path in edited[note_id]],
        )
        for note_id in ids
    ]
    files = [(path, _name_terms(path), times[path] > most) for path in positions]
    vectors = [terms[note_id] + Counter(2 * branch_terms(branches[note_id])) for note_id in ids]
    return Index(sessions=sessions, files=files, postings=_postings(vectors))


def _heading(note: Note) -> str:
    sentences = (one_line(text, most).rstrip(".") for text, most in ((note.title, 90), (note.outcome, 160)) if text)
    return f"{local_time.day(note.updated)}: " + " ".join(each + "." * (each[-1:] not in "…?!") for each in sentences)


def _name_terms(path: str) -> str:
    name = path.rpartition("/")[2]
    return " ".join(sorted({term for term in topics.terms(name.rpartition(".")[0]) if "." not in term} - {"test"}))


def _postings(vectors: list[Counter[str]]) -> dict[str, str]:
    having = Counter(term for vector in vectors for term in vector)
    rarities = {term: rarity(len(vectors), number) for term, number in having.items()}
    postings = defaultdict(list)
    for at, vector in enumerate(vectors):
        weights = {term: (1 + math.log(times)) * rarities[term] for term, times in vector.items()}
        length = math.hypot(*weights.values())
        for term, weight in weights.items():
            postings[term].append(f"{at} {round(1000 * weight / length)}")
    return {term: " ".join(pairs) for term, pairs in postings.items()}
