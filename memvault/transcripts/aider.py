"""Reads the markdown history that Aider appends to in each project.

A prompt's lines start with `#### ` and Aider's own with `> `, and both end in two spaces. The rest is the model's.
"""

import io
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from memvault import local_time
from memvault.dates import parse_time
from memvault.errors import MemvaultError
from memvault.events import Event, Reading, Session
from memvault.system.host_folders import in_homes, named_by, project_folders
from memvault.text import digest
from memvault.transcripts.common import chat, jsonl
from memvault.transcripts.common.database import Progress
from memvault.transcripts.common.jsonl import Record
from memvault.transcripts.common.reader import UNFINISHED, Head, Reader, is_being_written, modified, unknown_format

_NAME = ".aider.chat.history.md"
_START = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*")
_AFTER_REPLY = re.compile(r"> (?:Tokens: \d|Applied edit to |\^C )")
# An empty line, a bare command, or Aider's echo of an answer that it was told to repeat.
_NO_PROMPT = re.compile(r"<blank>|/[\w-]+|[^\n]*\? \(Y\)es/\(N\)o[^\n]* \[\w+\]: \w*")
_MODEL = re.compile(r"(?:Main model|Models?): (\S+)")
_SEARCHED = re.compile(r"^(\S[^\n]*)\n`{3,}\w*\n<{5,9} SEARCH$", re.MULTILINE)
_UNMATCHED = re.compile(r"failed to exactly match lines in (.+)")
_DEPTH, _MOST_FOLDERS, _SEARCH_SECONDS = 4, 5000, 300
_UNSEARCHED: tuple[str, ...] = ("node_modules", "Library", "AppData", "Downloads", "Movies", "Music", "Pictures")
if sys.platform == "darwin":  # listing these makes the system ask the user for permission
    _UNSEARCHED += ("Desktop", "Documents")


def _folders() -> list[Path]:
    """Return the history files themselves, since Aider has no folder for them."""
    folders = project_folders()
    if in_homes(".aider")[0].is_dir():  # it has been run here
        folders += _searched(in_homes()[0], int(time.time() / _SEARCH_SECONDS))
    with suppress(OSError):
        folders += [Path.cwd(), *Path.cwd().parents]
    found = [file for folder in dict.fromkeys(folders) if os.path.isfile(file := folder / _NAME)]
    return named_by("AIDER_CHAT_HISTORY_FILE") + [file for file in found if not _is_committed(file, modified(file))]


@lru_cache(maxsize=1)
def _searched(home: Path, period: int) -> list[Path]:
    """Return the folders near the top of the home folder that have a history.

    Repositories aren't entered. `period` is only there to expire the cache.
    """
    found, pending = [], [(home, 0)]
    for folder, depth in pending:
        with suppress(OSError), os.scandir(folder) as listing:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
            if _NAME in entries:
                found.append(folder)
            if depth < _DEPTH and len(pending) < _MOST_FOLDERS and not (depth and ".git" in entries):
                names = (name for name in sorted(entries) if entries[name] and name[0] != ".")
                pending += [(folder / name, depth + 1) for name in names if name not in _UNSEARCHED]
    return found


@lru_cache(maxsize=1000)
def _is_committed(file: Path, written: object) -> bool:
    """Return True if git tracks a history, which may then have come with a clone and hold a stranger's prompts.

    `written` is only there to expire the cache.
    """
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(file.parent), "ls-files", "--", file.name]
    try:
        return bool(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=10).stdout)
    except (OSError, subprocess.TimeoutExpired):
        return True


def _find(file: Path) -> Iterator[Path]:
    yield file


def _recognises(path: Path, head: Head) -> bool:
    if not head.records and not head.tables:
        with suppress(OSError, ValueError, MemvaultError), jsonl.opened(path) as file:
            return bool(_START.match(file.read(200).decode("utf-8-sig", "replace").lstrip()))
    return False


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    progress = Progress(reading)
    # One file for all projects doesn't say where a session took place.
    is_shared = path in named_by("AIDER_CHAT_HISTORY_FILE") or _NAME[1:] not in path.name
    for began, lines, is_whole in _sessions(path, reading.problems):
        blocks = list(_blocks(lines))
        if not is_whole and is_being_written(path):
            blocks, reading.bookmark[UNFINISHED] = blocks[:-1], True
        first = next((block["text"] for block in blocks if block["type"] == "prompt"), None)
        if first is None:
            continue
        # Aider gives no id. The first line of a prompt tells apart two sessions that began in the same second.
        name = f"{re.sub(r'[-:]', '', began).replace(' ', '-')}-{digest(first.partition(chr(10))[0], length=6)}"
        if progress.is_read(name, state := digest(blocks)):
            continue
        started = local_time.from_wall_clock(clock) if (clock := parse_time(began)) else modified(path)
        session = Session("aider", name, "" if is_shared else str(path.parent), started)
        session.events = _events(session, blocks, progress, state)
        yield session


def _events(session: Session, blocks: list[Record], progress: Progress, state: str) -> Iterator[Event]:
    with progress.reading(session.session_id, state) as problems:
        yield from _Chat(session, problems).events(blocks)


def _sessions(path: Path, problems: list[str]) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each session's local start time, its lines, and whether the last of them is complete."""
    began, lines, line = "", list[str](), "\n"
    with jsonl.opened(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", "replace")
        while piece := text.readline(jsonl.MAX_LINE):
            line = piece
            if len(line) == jsonl.MAX_LINE:
                problems.append(f"a line is longer than {jsonl.MAX_LINE >> 20} MB")
                while piece and not piece.endswith("\n"):
                    piece = text.readline(1 << 20)
            elif start := _START.fullmatch(line):
                if began:
                    yield began, lines, True
                began, lines = start[1], []
            elif began:
                lines.append(line.removesuffix("\n"))
            elif line.strip() and (line.endswith("\n") or not line.startswith("#")):
                raise unknown_format("it is no chat history of Aider")
    if began:
        yield began, lines, line.endswith("\n")


def _blocks(lines: list[str]) -> Iterator[Record]:
    """Yield each prompt, reply and notice. A reply may have headings and quotations of its own."""
    # An editor may have trimmed the spaces.
    ending = "  " if any(line.startswith((">", "####")) and line.endswith("  ") for line in lines) else ""
    counts_tokens = any(line.startswith("> Tokens: ") for line in lines)

    def is_prompt(index: int) -> bool:
        return f"{lines[index]} ".startswith("#### ") and lines[index].endswith(ending)

    def is_notice(index: int) -> bool:
        quoted = takewhile(lambda line: line.startswith("> "), lines[index : index + 100])
        is_marked = ending and lines[index].startswith("> ") and all(line.endswith(ending) for line in quoted)
        return bool(is_marked or _AFTER_REPLY.match(lines[index]))

    def ends_reply(index: int) -> bool:
        # Aider puts a count of tokens, or else two blank lines, between a reply and the next prompt.
        is_apart = not counts_tokens or not lines[index - 2]
        return not lines[index - 1] and (is_notice(index) or (is_prompt(index) and is_apart))

    index, has_prompt = 0, False
    while index < len(lines):
        start, line, rest = index, lines[index], range(index + 1, len(lines))
        if not line.strip():
            index += 1
        elif is_prompt(index):
            index, has_prompt = next((each for each in rest if not is_prompt(each)), len(lines)), True
            yield {"type": "prompt", "text": "\n".join(each[5:].rstrip() for each in lines[start:index])}
        elif line.startswith(">") and (not has_prompt or lines[index - 1] or is_notice(index)):
            index = next((each for each in (start, *rest) if lines[each].endswith(ending)), len(lines)) + 1
            yield {"type": "notice", "text": "\n".join(lines[start:index])[2:].rstrip()}
        else:
            index = next(filter(ends_reply, rest), len(lines))
            yield {"type": "reply" if has_prompt else "notice", "text": "\n".join(lines[start:index]).strip()}


class _Chat(chat.Chat):
    _repeated = ""  # after `/ask QUESTION`, Aider writes the question again
    _reply = ""

    def message(self, record: Record) -> bool:
        text, repeated = record["text"], self._repeated
        if record["type"] == "reply":
            self._reply, self._repeated = text, ""
            self.reply(text)
        elif record["type"] == "notice":
            self._notice(text)
        elif text == repeated:
            self._repeated = ""
        elif not _NO_PROMPT.fullmatch(text):
            asked = re.match(r"/(?:ask|code|architect|context|help)\s+", text)
            self._repeated = text[asked.end() :] if asked else ""
            self.enter_after(text)
            self.prompt(text)
        return True

    def _notice(self, text: str) -> None:
        if model := _MODEL.match(text):
            self.session.model = model[1]
        elif text.startswith("Applied edit to "):
            self._edit(text.removeprefix("Applied edit to "))
        elif text.startswith("Running "):  # it keeps neither the output nor the exit code
            self.call("", "Bash", {"command": text.removeprefix("Running ")})
            self.result("", "")
        elif unmatched := _UNMATCHED.findall(text):
            for path in dict.fromkeys(unmatched):
                self._edit(path, text)
            others = _SEARCHED.findall(self._reply) if "applied successfully" in text else []
            for path in dict.fromkeys(path for path in others if path not in unmatched):
                self._edit(path)
        elif commit := re.match(r"Commit ([0-9a-f]{7,40}) ", text):
            self.aside(f"Aider made commit {commit[1]}", text[commit.end() :])
        elif text.startswith("litellm."):
            self.aside(chat.API_ERROR, text)

    def _edit(self, path: str, error: str = "") -> None:
        self.call("", "Edit", {"path": path})  # the change itself is in the reply
        self.result("", error, bool(error))


READER = Reader("aider", _folders, _find, _recognises, _read, other_files=r"aider\.chat\.history\.md\Z")
