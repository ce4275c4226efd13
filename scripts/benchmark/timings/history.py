"""Makes up years of sessions from real sentences, and writes them as capture would."""

import gzip
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memvault.errors import Unparsable
from memvault.events import Reading, Speech
from memvault.model import MEMORY_KINDS
from memvault.redact import Redactor
from memvault.text import digest, one_line, printable
from memvault.transcripts import READERS
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import escape_inline
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.render import turn_heading
from memvault.vault.sessions.writer import note_id_of, writer_id

TURNS = 10  # each is one passage
SESSIONS_PER_MEMORY = 50
PROJECTS = [f"project-{number}" for number in range(20)]

_START, _SPAN = datetime(2016, 1, 1, tzinfo=UTC), timedelta(days=3650)
_PASSAGE = range(740, 870)
_SENTENCE = range(20, 400)


class Prose:
    """Makes passages of about 800 characters. No two are alike, and each has a new term, as hashes and ids do."""

    def __init__(self, sources: Sequence[Path]) -> None:
        redactor = Redactor()
        pieces = (piece for source in sources for text in _texts(source) for piece in _sentences(text))
        self.sentences = [escape_inline(piece) for piece in dict.fromkeys(pieces) if not redactor.find(piece)]
        if len(self.sentences) < 100:
            raise ValueError("it has fewer than 100 sentences")

    def passage(self, chance: random.Random) -> str:
        text = f"See {chance.getrandbits(32):08x}."
        place = chance.randrange(len(self.sentences))
        while len(text) < _PASSAGE.start:
            # Mostly on to the next sentence, so that a passage has a subject.
            place = (place + 1 if chance.random() < 0.7 else chance.randrange(1 << 30)) % len(self.sentences)
            text += " " + self.sentences[place]
        return one_line(text, _PASSAGE.stop)

    def queries(self, number: int) -> list[str]:
        """Return queries of ten consecutive words from a sentence, the same on every run."""
        chance = random.Random("queries")
        long = [words for sentence in self.sentences if len(words := re.findall(r"[A-Za-z]+", sentence)) >= 10]
        queries = []
        for words in chance.choices(long, k=number):
            start = chance.randrange(len(words) - 9)
            queries.append(" ".join(words[start : start + 10]))
        return queries


def write_vault(root: Path, prose: Prose, sessions: int) -> None:
    chance = random.Random(sessions)
    for number in range(sessions):
        started = (_START + _SPAN * number / sessions).replace(microsecond=0)
        # Three projects are active at any time.
        project = PROJECTS[(number * 100 // sessions + chance.randrange(3)) % len(PROJECTS)]
        files = dict(session(f"session-{number}", project, started, [prose.passage(chance) for _ in range(TURNS)]))
        if number % SESSIONS_PER_MEMORY == 0:
            files |= _memory(project, started, chance.choice(MEMORY_KINDS), chance.choice(prose.sentences))
        write(root, files.items())


def write(root: Path, files: Iterable[tuple[str, str]]) -> None:
    for path, text in files:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def session(session_id: str, project: str, started: datetime, turns: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each file that capture would write for a session."""
    note_id = note_id_of("claude-code", session_id)
    part, title = writer_id(note_id, "another machine"), one_line(turns[0], 60)
    body, kept = "", f"title {digest(title)}\nfile\n"
    for number, text in enumerate(turns, 1):
        role = "user" if number % 2 else "assistant"
        body += f"\n{turn_heading(number, role, started + timedelta(minutes=number))}\n\n{text}\n"
        kept += f"turn {number} {role} {digest(session_id, number)}\n"
    meta = {"id": note_id, "kind": "session", "title": title, "project": project, "created": started}
    meta |= {"ended": started + timedelta(minutes=len(turns)), "turns": len(turns), "files": ["src/app.py"]}
    meta |= {"branch": "main", "host": "claude-code", "machine": "desktop", "session_id": session_id, "part": part}
    yield layout.session_path(project, started, title, part), frontmatter.compose(meta, body)
    yield captured_keys.path_of(note_id, part), kept


def _memory(project: str, created: datetime, kind: str, text: str) -> dict[str, str]:
    note_id, title = digest(project, created), one_line(text, 60)
    meta = {"id": note_id, "kind": kind, "title": title, "project": project, "created": created}
    return {layout.note_path(kind, project, title, note_id): frontmatter.compose(meta, f"{text}\n")}


def _sentences(text: str) -> Iterator[str]:
    for piece in re.split(r"(?<=[.!?])\s+|\n", printable(text)):
        if len(sentence := " ".join(piece.split())) in _SENTENCE:
            yield sentence


def _texts(source: Path) -> Iterator[str]:
    """Yield the texts of recall files, Claude Code transcripts and plain text files."""
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if file.name.endswith(".json.gz"):
            for conversation in json.loads(gzip.decompress(file.read_bytes())):
                yield from (text for each in conversation["sessions"] for text in each["turns"])
        elif file.suffix in (".txt", ".md") and file.is_file():
            yield file.read_text(errors="replace")
        elif file.suffix == ".jsonl":
            with suppress(Unparsable):  # not every such file is a transcript
                for each in READERS["claude-code"].read(file, Reading()):
                    yield from (event.text for event in each.events if isinstance(event, Speech))
