"""Reads Cline's sessions, and the tasks that its editor extension kept before version 4."""

import re
from collections.abc import Iterator
from pathlib import Path

from memvault.events import Reading, Session
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import calls, chat, documents, jsonl, markup, tasks
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import plain_name
from memvault.transcripts.common.reader import Head, Reader, stamp_if_present, stamp_of, unknown_format

_ENDING = ".messages.json"
_TYPED = re.compile(r"<(user_input|user_command)\b[^>\n]*>(.*)</\1>", re.DOTALL)
# Tools that take a list: the common name, the list's key, and the key that one of its entries gets.
_BATCHES = {
    "run_commands": ("Bash", "commands", "command"),
    "read_files": ("Read", "files", "path"),
    "search_codebase": ("Grep", "queries", "pattern"),
    "fetch_web_content": ("WebFetch", "requests", "url"),
}


def _folders() -> list[Path]:
    homes = named_by("CLINE_DATA_DIR") + named_by("CLINE_DIR", "data") + in_homes(".cline", "data")
    return [home / name for home in homes for name in ("sessions", "tasks")] + tasks.folders("saoudrizwan.claude-dev")


def _find(folder: Path) -> Iterator[Path]:
    yield from tasks.find(folder)
    found = (file for file in folder.glob(f"*/*{_ENDING}*") if plain_name(file.name).endswith(_ENDING))
    yield from sorted(found, key=lambda file: (not file.name.startswith(file.parent.name), file))


def _recognises(path: Path, head: Head) -> bool:
    keys = {"version", "updated_at", "messages"}
    return tasks.is_task(path) or any(keys <= record.keys() for record in head.records[:1])


def _manifest(path: Path) -> Path:
    """Return the file that describes a session. A subagent has none, but is in its parent's folder."""
    own = path.with_name(f"{plain_name(path.name).removesuffix(_ENDING)}.json")
    return own if own.exists() else path.with_name(f"{path.parent.name}.json")


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    if tasks.is_task(path):
        yield from tasks.read("cline", path, reading)
        return
    with jsonl.opened(path) as file:
        if not file.read(1):
            return
        record, extents = documents.outline(file, reading.problems)
        if not _recognises(path, Head([record], set())):
            raise unknown_format("it holds no Cline session")
        first = next(documents.messages(file, extents[:1], []), {})
        session = _identify(path, record, first)
        session.events = _Chat(session, reading.problems).events(documents.messages(file, extents, reading.problems))
        yield session


def _identify(path: Path, record: Record, first: Record) -> Session:
    about, name = documents.small(_manifest(path)), plain_name(path.name).removesuffix(_ENDING)
    cwd, main = string(about, "cwd") or string(about, "workspace_root"), string(about, "session_id")
    started = chat.first_time(path, first.get("ts"), string(about, "started_at"))
    session = Session("cline", string(record, "sessionId") or main or name, cwd, started)
    if string(record, "agent") not in ("", "lead"):
        main = main or path.parent.name
        session.session_id, session.parent_session_id, session.parent_cwd = f"{main}/agent-{name}", main, cwd
        return session
    metadata = mapping(about, "metadata")
    session.forked_from = string(mapping(metadata, "fork"), "forkedFromSessionId")
    # Until it is renamed, its title is only the start of the first prompt.
    title = string(metadata, "title").removesuffix(" (fork)")
    if " ".join(title.split())[:60] not in " ".join(markup.text_of(first.get("content")).split()):
        session.titles = [title]
    return session


class _Chat(chat.Chat):
    def message(self, record: Record) -> bool:
        role, typed = record.get("role"), list[str]()
        if role not in ("user", "assistant"):
            return role == "system"
        self.enter(record.get("id") or record.get("ts"), record.get("ts"))
        self.session.model = string(mapping(record, "modelInfo"), "id") or self.session.model
        for block in chat.content_blocks(record):
            kind = block.get("type")
            if kind == "tool_use":
                self._call(string(block, "id"), string(block, "name"), block.get("input"))
            elif kind == "tool_result":
                self._result(block)
            elif role == "user" and kind in ("text", "image"):
                text = markup.without(markup.text_of(block), "mode_notice", "hook_context", "environment_details")
                typed.append(wrapped[2] if (wrapped := _TYPED.fullmatch(text)) else text)
            elif kind != "file":  # a file that the prompt names
                self.block(block)
        metadata = mapping(record, "metadata")
        if string(metadata, "kind").startswith("compaction"):
            self.aside(chat.COMPACTED, "\n\n".join(typed))
        elif metadata.get("userRunSpan") != 0 and metadata.get("displayRole") != "system":
            self.prompt(*typed)
        return True

    def _call(self, call_id: str, name: str, given: object) -> None:
        if name == "submit_and_exit":
            self.reply(string(given, "summary"))
        elif name in _BATCHES:
            name, plural, key = _BATCHES[name]
            listed = given.get(plural, given) if isinstance(given, dict) else given
            entries = listed if isinstance(listed, list) else [listed]
            self.call(call_id, name, *(_entry(entry, key) for entry in entries))
        elif name == "editor":
            is_new = isinstance(given, dict) and given.get("old_text") is None and given.get("insert_line") is None
            whole = {"path": string(given, "path"), "content": string(given, "new_text")}
            self.call(call_id, "Write" if is_new else "Edit", whole if is_new else given)
        else:
            self.call(call_id, name, given)

    def _result(self, block: Record) -> None:
        call_id, has_failed = string(block, "tool_use_id"), block.get("is_error") is True
        listed = items(block, "content") or [jsonl.parsed(string(block, "content"))]
        outcomes = [outcome for outcome in listed if {"query", "success"} <= outcome.keys()]
        if not outcomes:
            content = block.get("content")
            self.result(call_id, markup.text_of(content) or calls.plain(content), has_failed)
            return
        for index, call in enumerate(self.end(call_id)):
            outcome = outcomes[min(index, len(outcomes) - 1)]  # a patch has one for all of its files
            output = re.sub(r"\A\[Command exited with code \d+\]\n", "", markup.text_of(outcome.get("result")))
            calls.complete(call, output or string(outcome, "error"), has_failed or outcome["success"] is False)


def _entry(entry: object, key: str) -> Record:
    """Return the arguments for one entry of a batch. A command may be a program with a list of arguments."""
    if not isinstance(entry, dict):
        return {key: entry}
    if key == "command" and isinstance(words := entry.get("args"), list):
        return {key: [entry.get(key), *words]}
    return entry


def _stamp(path: Path) -> str:
    return f"{stamp_of(path)} {stamp_if_present(_manifest(path))}"


READER = Reader("cline", _folders, _find, _recognises, _read, stamp=_stamp)
