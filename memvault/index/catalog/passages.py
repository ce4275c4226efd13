"""Reads a file into what the catalog keeps of it: a note's properties, and passages to search."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple

from memvault.dates import parse_property, parse_time
from memvault.files import decode, encoding_problem
from memvault.index.catalog import searched_properties
from memvault.index.catalog.corpus_rows import ASKS, COMMANDS, LAST, TITLE
from memvault.index.catalog.origins import Lineage, lineage_of
from memvault.model import KINDS, Note, Turn
from memvault.redact import Redactor
from memvault.text import one_line, printable
from memvault.vault import layout
from memvault.vault.notes import frontmatter, graph_fields, inline_tags, project_page
from memvault.vault.sessions import branches, effort, turns
from memvault.vault.sessions.callouts import Call
from memvault.vault.sources import Source

if TYPE_CHECKING:
    from memvault.index.evidence.extract import Evidence
    from memvault.index.evidence.remedy import Recovery

# Prose must fit the embedding model's window of 256 tokens.
_PROSE_SIZE = 900
_FOLDED_SIZE = 2400
_COMMANDS_SIZE = 700
_LONGEST_COMMAND = 300
_PLAN_LEAD = re.compile(r"(?:\*Plan:\*|Implement the following plan:)\n\n")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Passage(NamedTuple):
    turn: int  # 0 outside a session's turns
    is_user: bool
    is_prose: bool
    at: int
    marks: int
    text: str


@dataclass(frozen=True)
class Parsed:
    note: Note
    problem: str
    passages: list[Passage]
    supersedes: list[str]
    is_dated: bool  # if not, the file's own time stands in
    claims: str
    commits: list[str]
    lineage: Lineage
    evidence: "Evidence | None"
    recoveries: "list[Recovery]"


def parse(path: str, data: bytes, modified: float, redactor: Redactor, source: Source | None = None) -> Parsed:
    text = printable(decode(data))
    document = frontmatter.parse(text)
    redactor.check_file(text, document.body)
    properties = searched_properties.lines(document, redactor)
    if source:
        document = _as_outsider(document, source)
    is_copy = layout.original_of(path) != path
    kind = document.text("kind").lower()
    stated = parse_property(document.text("created")) or parse_property(document.text("date"))
    created = stated or datetime.fromtimestamp(max(int(modified), 0), UTC)
    heading = re.match(r"\s*# +(.+)", document.body)
    note = Note(
        id=(not is_copy and document.text("id")) or layout.id_by_path(path),
        kind=kind if kind in KINDS and not is_copy else "note",
        title=redactor.redact(
            document.text("title") or (heading[1] if heading else printable(PurePosixPath(path).stem))
        ),
        project=redactor.redact(document.text("project")),
        path=path,
        created=created,
        updated=parse_property(document.text("ended")) or parse_property(document.text("updated")) or created,
        session_id="" if is_copy else document.text("session_id"),
        host=document.text("host"),
        parent_id=document.text("parent_id"),
        tags=document.tags(redactor.redact),
        files=tuple(dict.fromkeys(document.items("files"))),
        author=document.text("author") if source else "",
        outcome=redactor.redact(document.text("outcome")) if kind == "session" and not is_copy else "",
    )
    # A secret pasted by hand is in the file, but must not spread to the indexes.
    body = redactor.redact(document.body)
    numbered = turns.split(body) if note.kind == "session" else []
    note = replace(note, is_bare=_is_bare(note, document), inline_tags=_inline_tags(body, numbered))
    if note.kind == "session":
        worked_on = branches.worked_on(redactor.redact(document.text("branch")), body)
        note = replace(note, branches=worked_on, is_substantial=effort.is_substantial(numbered, note.files))
    labels = " ".join([*note.tags, *map(redactor.redact, document.items("aliases"))])
    calls = turns.session_calls(numbered)
    passages = [] if note.is_bare else list(_passages(note, body, numbered, calls, labels, "\n".join(properties)))
    supersedes = [] if is_copy else document.items("supersedes")
    claimed = "" if is_copy or source else graph_fields.read(document, note.kind).encode()
    if claimed:
        clean = frontmatter.Document(_redacted(document.meta, redactor), redactor.redact(document.body))
        claimed = graph_fields.read(clean, note.kind).encode()
    is_page = note.kind == "entity" and bool(note.project) and note.id == project_page.id_of(note.project)
    note = replace(note, stated_project=note.project, part=document.text("part"), is_page=is_page)
    problem = redactor.redact(_problem(document)) or encoding_problem(data)
    commits = [redactor.redact(commit) for commit in document.items("commits")]
    machine, branch = (redactor.redact(document.text(key)) for key in ("machine", "branch"))
    taught: tuple[Evidence | None, list[Recovery]] = None, []
    if numbered:
        from memvault.index.evidence.extract import extract  # slow to import, and a hook seldom reads a session

        taught = extract(note, numbered, calls, machine, branch)
    is_dated = stated is not None
    return Parsed(note, problem, passages, supersedes, is_dated, claimed, commits, lineage_of(path, document), *taught)


def _problem(document: frontmatter.Document) -> str:
    """Return what the user should be told about a note's frontmatter, or "" if nothing is wrong."""
    if document.problem:
        return f"{document.problem}; searched as plain text"
    for key in ("date" if "created" not in document.meta else "created", "expires"):
        if (value := document.text(key)) and not parse_time(value):
            return f"`{key}: {value if len(value) < 200 else '…'}` is ignored; write a date like 2026-03-14"
    return ""


def _as_outsider(document: frontmatter.Document, source: Source) -> frontmatter.Document:
    """Return a source's note with only the properties that it is allowed.

    So it can't take the id of a note in the vault, supersede one, or pass for a session.
    """
    kept = ["title", "created", "date", "updated", "tags", "aliases"]
    if source.is_team:
        kept += ["kind", "author", "project", "expires"]
    meta = {key: value for key, value in document.meta.items() if key in kept}
    if source.projects and not source.is_team:
        meta["project"] = source.projects[0]
    return replace(document, meta=meta)


def _is_bare(note: Note, document: frontmatter.Document) -> bool:
    """Return True for a note of the graph that has only a name and links, and so nothing to search."""
    is_of_the_graph = note.kind == "entity" or document.text("by") == "graph"
    if not is_of_the_graph or not document.text("id") or document.body.strip() not in ("", project_page.BODY.strip()):
        return False
    is_described = document.text("description") or note.tags or document.meta.keys() - graph_fields.RESERVED_KEYS
    return not (is_described or (document.items("aliases") and not note.project))


def _redacted(value: Any, redactor: Redactor) -> Any:
    if isinstance(value, dict):
        return {redactor.redact(key): _redacted(inner, redactor) for key, inner in value.items()}
    return [_redacted(inner, redactor) for inner in value] if isinstance(value, list) else redactor.redact(value)


def _inline_tags(body: str, numbered: list[Turn]) -> tuple[str, ...]:
    in_turns = (tag for turn in numbered for tag in inline_tags.in_turn(turn.text, turn.role == "user"))
    return tuple(dict.fromkeys(in_turns if numbered else inline_tags.in_note(body)))


def _passages(
    note: Note, body: str, numbered: list[Turn], calls: list[tuple[int, Call]], labels: str, properties: str
) -> Iterator[Passage]:
    """Yield a note's passages. A session is split by turn, with prose apart from tool calls."""
    created = int(note.created.timestamp())
    opening = " ".join((numbered[0].text if numbered else body)[:2000].split())
    title = "" if note.title.rstrip("…")[:60] in opening else note.title
    lead = f"{title} {labels}".strip()
    if not numbered:
        whole = f"{lead}\n{body}\n{properties}".rstrip()
        yield from (Passage(0, True, True, created, 0, text) for text in _chunks(whole, _PROSE_SIZE))
    else:
        first = numbered[0]
        for text in _chunks(f"{lead}\n{properties}", _PROSE_SIZE):
            yield Passage(first.number, True, True, int(first.at.timestamp()) if first.at else created, TITLE, text)
    commands = _commands(calls)
    for turn in numbered:
        at = int(turn.at.timestamp()) if turn.at else created
        sections = list(turns.sections(turn.text))
        for is_prose, size in ((True, _PROSE_SIZE), (False, _FOLDED_SIZE)):
            text = "\n\n".join(text for prose, text in sections if prose == is_prose)
            chunks = [
                chunk for piece in (_cut_at_plans(text) if is_prose else [text]) for chunk in _chunks(piece, size)
            ]
            for number, chunk in enumerate(chunks, 1):
                marks = _end_marks(chunk) if is_prose and number == len(chunks) else 0
                yield Passage(turn.number, turn.role == "user", is_prose, at, marks, chunk)
        for chunk in _chunks(commands.pop(turn.number, ""), _COMMANDS_SIZE):
            yield Passage(turn.number, turn.role == "user", False, at, COMMANDS, chunk)


def _commands(calls: list[tuple[int, Call]]) -> dict[int, str]:
    """Return each turn's successful shell commands, one on a line. Among their outputs they would count for little."""
    lines: dict[int, list[str]] = {}
    for turn, call in calls:
        if call.name == "Bash" and call.input and not call.failed:
            line = f"{'' if call.subject.rstrip('…') in call.input else call.subject} $ {call.input}"
            lines.setdefault(turn, []).append(one_line(line, _LONGEST_COMMAND))
    return {turn: "\n".join(dict.fromkeys(each)) for turn, each in lines.items()}


def _cut_at_plans(prose: str) -> list[str]:
    """Cut prose where a plan begins. A plan that is pasted later then gives the same passages, and is embedded once."""
    starts = [0, *(lead.end() for lead in _PLAN_LEAD.finditer(prose)), len(prose)]
    return [prose[start:end] for start, end in pairwise(starts)]


def _end_marks(text: str) -> int:
    """Return the flags of a turn's last passage of prose, which say whether it ends in a question."""
    return LAST | (ASKS if re.search(r"\?(?!\w)|？", text[-200:]) else 0)


def _chunks(text: str, size: int) -> Iterator[str]:
    """Yield pieces of at most `size` characters, cut at the strongest break in the second half of each."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            positions = (text.rfind(gap, start + size // 2, end) for gap in _BREAKS)
            end = next((position + 1 for position in positions if position > 0), end)
        if chunk := text[start:end].strip():
            yield chunk
        start = end
