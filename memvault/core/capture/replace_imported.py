"""Joins an imported session with its transcript, when that turns up.

The transcript is the fuller, so it takes the imported text's place. If it lacks some of that text, or a person has
edited the note, the note stays as it is and gets what it lacks.
"""

from collections import Counter
from collections.abc import Iterator

from memvault.core.capture import event_keys
from memvault.core.notes.write import Meta
from memvault.core.workspace import Workspace
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.files import decode
from memvault.flatyaml import Value
from memvault.index.catalog import facts
from memvault.text import digest
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import captured_keys, description, turns
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.writer import note_id_of, writer_id, writer_of

SOURCE_KEY = "imported_from"


def seal(workspace: Workspace, note_id: str, writer: str, paths: list[str]) -> None:
    """Record hashes of the imported bodies, to tell later whether a person has edited them."""
    hashes = " ".join(digest(_document(workspace, each).body) for each in dict.fromkeys(paths))
    workspace.store.append(captured_keys.path_of(note_id, writer), f"imported {hashes}\n".encode())
    workspace.store.apply()


def imported_parts(workspace: Workspace, note_id: str) -> dict[str, str]:
    """Return the paths of a session's files that came from an import, by part."""
    return {
        part: path
        for part, path in workspace.catalog.parts(note_id).items()
        if SOURCE_KEY in _document(workspace, path).meta
    }


def meet(workspace: Workspace, session: Session) -> bool:
    """Reconcile a transcript with an imported copy of its session, if there is one.

    Call it under the write lock, before capturing. Returns True if it changed notes or `session.events`.
    """
    note_id = note_id_of(session.host, session.session_id)
    others = captured_keys.paths_of(workspace.root, note_id).keys() - {writer_id(note_id, workspace.machine_id)}
    if not others or not session.events or not _has_seal(workspace, note_id):
        return False
    known = event_keys.Keys(Renderer(workspace.redactor).clean, Ledger.load(workspace.root, note_id).turn_of)
    if not known.imported or not (parts := workspace.catalog.parts(note_id)):
        return False
    session.events = events = list(session.events)
    missing = Counter(key.gist for key in known.imported if key.sort == event_keys.SAID)
    missing -= Counter(known.gist(event) for event in events if not isinstance(event, ToolCall))
    calls = sum(key.sort in (event_keys.CALL, event_keys.CUT_CALL) for key in known.imported)
    is_fuller = not missing and sum(isinstance(event, ToolCall) for event in events) >= calls
    if is_fuller and _are_untouched(workspace, note_id, parts):
        _make_way(workspace, session, note_id, parts)
    else:
        session.events = list(_news(workspace, note_id, events, known))
    return True


def settle(workspace: Workspace) -> None:
    """Empty the imported copy of each session that another machine has captured in full.

    Call it after a sync, which may have brought the two together.
    """
    store, catalog = workspace.store, workspace.catalog
    for note_id in facts.sessions_in_several_files(catalog):
        if not _has_seal(workspace, note_id):
            continue
        parts = imported_parts(workspace, note_id)
        captured = [path for part, path in catalog.parts(note_id).items() if part not in parts]
        if not parts or not captured or not _are_untouched(workspace, note_id, parts):
            continue
        _, imported_calls, imported_lines = _contents(workspace, list(parts.values()))
        captured_text, captured_calls, _ = _contents(workspace, captured)
        if imported_calls <= captured_calls and all(line in captured_text for line in imported_lines):
            _empty(workspace, note_id, parts, captured[0])
            store.apply()
            catalog.update(list(parts.values()))


def _has_seal(workspace: Workspace, note_id: str) -> bool:
    ledgers = captured_keys.paths_of(workspace.root, note_id).values()
    return any(b"\nimported " in (workspace.store.read(path) or b"") for path in ledgers)


def _contents(workspace: Workspace, paths: list[str]) -> tuple[str, int, list[str]]:
    """Return these files' whole text, the number of their tool calls, and the lines of their prose."""
    joined = [turn for path in paths for turn in turns.split(_document(workspace, path).body)]
    sections = [section for turn in joined for section in turns.sections(turn.text)]
    lines = [line.strip() for is_prose, text in sections if is_prose for line in text.split("\n")]
    calls = sum(name != event_keys.LONE_RESULT for turn in joined for name, *_ in turns.calls(turn.text))
    return "\n".join(text for _, text in sections), calls, [line.removesuffix("…") for line in lines]


def _are_untouched(workspace: Workspace, note_id: str, parts: dict[str, str]) -> bool:
    """Return True if nobody has edited these files' bodies since they were imported."""
    for part, path in parts.items():
        document = _document(workspace, path)
        lines = decode(workspace.store.read(captured_keys.path_of(note_id, writer_of(part))) or b"").splitlines()
        sealed = {word for line in lines if line.startswith("imported ") for word in line.split()}
        if document.problem or digest(document.body) not in sealed:
            return False
    return True


def _make_way(workspace: Workspace, session: Session, note_id: str, parts: dict[str, str]) -> None:
    """Clear the imported turns, so that capture can write the transcript's.

    The first file becomes this machine's own. It keeps its name, so links to it still work.
    """
    store, writer = workspace.store, writer_id(note_id, workspace.machine_id)
    (first, path), *rest = parts.items()
    ledger = Ledger.load(workspace.root, note_id)
    hashes = {"title": ledger.titles, "guess": ledger.guesses, "outcome": ledger.outcomes}
    described = "".join(f"{line} {' '.join(sorted(held))}\n" for line, held in hashes.items())
    changes: Meta = {
        "created": session.started,
        "ended": session.started,
        "turns": 0,
        "files": None,
        "commits": None,
        "part": writer,
    }
    changes |= {"machine": workspace.machine_name, "model": session.model or None, SOURCE_KEY: None}
    store.revise(path, store.read(path) or b"", changes, body="")
    _empty(workspace, note_id, dict(rest), path)
    if writer_of(first) not in {writer_of(part) for part, _ in rest}:
        store.delete(captured_keys.path_of(note_id, writer_of(first)))
    # A ledger with no turn at all would count as lost.
    own = captured_keys.path_of(note_id, writer)
    store.replace(own, store.read(own), f"turn 0 assistant {note_id}\n{described}file\n".encode())
    store.apply()
    workspace.catalog.update(list(parts.values()))


def _empty(workspace: Workspace, note_id: str, parts: dict[str, str], successor: str) -> None:
    """Remove the turns from these files, and link them to `successor`.

    The files stay, because notes link to them and a person may have tagged them.
    """
    store = workspace.store
    link = layout.link_to(successor, _document(workspace, successor).text("title"))
    ledger = Ledger.load(workspace.root, note_id)
    for path in parts.values():
        changes: dict[str, Value | None] = {"turns": 0, "files": None, "commits": None, "captured_in": link}
        if not description.has_own_outcome(_document(workspace, path), ledger):
            changes["outcome"] = None
        store.revise(path, store.read(path) or b"", changes, body="")
    for path in {captured_keys.path_of(note_id, writer_of(part)) for part in parts}:
        store.replace(path, store.read(path), b"file\n")


def _news(workspace: Workspace, note_id: str, events: list[Event], known: event_keys.Keys) -> Iterator[Event]:
    """Yield the events that weren't imported, and the full text of each call that was imported cut short."""
    clean = Renderer(workspace.redactor).clean
    held = _contents(workspace, list(workspace.catalog.parts(note_id).values()))[0]
    for event in events:
        if (earlier := known.earlier(event)) is None:
            if isinstance(event, Speech):
                event.replaces = ""
            yield event
        elif earlier.sort == event_keys.CUT_CALL and isinstance(event, ToolCall):
            text = f"{event.detail}\n\n{event.output}".strip()
            # What a person took out of the note stays out.
            is_kept = all(clean(each).strip()[:40].partition("\n")[0] in held for each in (event.detail, event.output))
            if is_kept and text:
                title, key = f"In full: {event.name} · {event.subject}", digest(event.key, event.result_key)
                yield Aside(
                    key=key, role=None, at=event.at, cwd=event.path or event.cwd, title=title, text=text, is_output=True
                )


def _document(workspace: Workspace, path: str) -> frontmatter.Document:
    return frontmatter.parse_bytes(workspace.store.read(path))
