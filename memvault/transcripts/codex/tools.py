"""Pairs a rollout's tool calls with their results. Calls that a script made appear only as display events."""

import re
from collections.abc import Callable
from dataclasses import replace

from memvault.events import Speech, ToolCall
from memvault.model import ANSWERED
from memvault.transcripts.codex import texts
from memvault.transcripts.common import calls, markup
from memvault.transcripts.common.event_log import Log
from memvault.transcripts.common.jsonl import Line, Record, mapping, parsed, string

_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_result")
_WAITS = ("wait", "write_stdin", "wait_agent", "close_agent")
_POLL = re.compile(r'const \w+ = await tools\.write_stdin\(\{[^{}]*chars"?: ?""[^{}]*\}\);\s*text\([^;]*\);?\s*')
_RECALL = re.compile(r"memvault\w*?__(?:search|read|context|graph)\b|\bmemvault (?:search|show|context|list)\b")


class Tools:
    def __init__(self, log: Log, fields: Callable[..., Record]) -> None:
        self._log = log
        self._fields = fields  # gives the key, time and folder of an event on a line
        self._keys: dict[str, str] = {}  # by call id, for an event that comes after the call's result
        self._scripts: dict[str, str] = {}  # the source of each running script, by call id
        self._unwanted: set[str] = set()  # calls whose result has already come from an event
        self._folders: set[str] = set()  # where this turn's commands ran: a poll doesn't say whose output it brings

    def forget(self) -> None:
        """Drop all that is known of the calls so far, at the start of a new turn."""
        for known in (self._keys, self._scripts, self._unwanted, self._folders, self._log.open):
            known.clear()

    def item(self, line: Line, kind: str, item: Record) -> bool:
        """Take a call or a result from the model's history. Return False if the item is neither."""
        if kind in _CALLS:
            self._call(line, kind, item)
        elif kind in _RESULTS:
            output = item["output"] if "output" in item else string(mapping(item, "result"), "stdout")
            self._result(line, string(item, "call_id"), texts.output_of(output))
        return kind in _CALLS + _RESULTS

    def event(self, line: Line, kind: str, event: Record) -> None:
        """Take a display event that reports the end of a command, a patch or an MCP call."""
        call_id = string(event, "call_id") or string(event, "id")
        failed = event.get("status") in ("failed", "declined") or event.get("success") is False
        if kind in ("exec_command_end", "CommandExecution"):
            if event.get("source") in ("user_shell", "unified_exec_interaction"):
                return
            output = string(event, "aggregated_output") or string(event, "stdout") + string(event, "stderr")
            found = self._ended(call_id) or self._made(line, call_id, "shell", event)
            self._complete(found, output, failed or bool(event.get("exit_code")))
        elif kind in ("patch_apply_end", "FileChange"):
            found = self._ended(call_id)
            if not found and call_id not in self._keys:
                found = self._changes(line, call_id, event)
            self._complete(found, string(event, "stderr"), failed)
        elif kind in ("mcp_tool_call_end", "McpToolCall") and call_id not in self._keys:
            called, result = mapping(event, "invocation") or event, mapping(event, "result")
            answer = mapping(result, "Ok") or result
            error = string(result, "Err") or string(mapping(event, "error"), "message")
            name = f"mcp__{string(called, 'server')}__{string(called, 'tool')}"
            found = self._made(line, call_id, name, called.get("arguments"))
            output = error or "\n".join(texts.parts_of(answer.get("content")))
            self._complete(found, output, failed or bool(error or answer.get("isError")))

    def users_command(self, line: Line, text: str) -> None:
        """Take a shell command that the user ran, with its result."""
        command = markup.inside("command", text)
        call = ToolCall(**self._fields(line, text), role="user", name="Shell", subject=command, detail=command)
        call.language = "sh"
        result = markup.inside("result", text)
        calls.complete(call, result.partition("Output:\n")[2], bool(re.match(r"Exit code: (?!0\n)", result)))
        self._log.held.append(call)

    def _call(self, line: Line, kind: str, item: Record) -> None:
        call_id = string(item, "call_id")
        name = string(item, "name") or string(mapping(item, "function"), "name") or kind.removesuffix("_call")
        if (namespace := string(item, "namespace")).startswith("mcp__"):
            name = f"{namespace.removesuffix('__')}__{name}"
        given = item.get("arguments") or item.get("input") or item.get("action")
        call = ToolCall(**self._fields(line, call_id, name, calls.plain(given)), role="assistant", name=name)
        self._keys[call_id] = call.key
        self._unwanted.discard(call_id)
        if name == "exec" and kind == "custom_tool_call" and isinstance(given, str):
            self._script(call_id, call, given)
            return
        if name in _WAITS:
            call.other_paths = () if name.endswith("_agent") else tuple(self._folders)
            if not string(parsed(calls.plain(given)), "chars"):
                self._wait(call_id, call)
                return
        self._log.begin(call_id, calls.described(call, given))
        self._folders.add(call.cwd)
        if kind == "web_search_call":
            self._complete(self._log.end(call_id), "", failed=False)

    def _script(self, call_id: str, call: ToolCall, script: str) -> None:
        """Record a JavaScript call as the shell commands in it or, if those can't be read off, as the script."""
        self._scripts[call_id] = script
        folders = [calls.located(folder, call.cwd) for folder in texts.folders_in(script)]
        self._folders.update(folders)
        call.other_paths = tuple(self._folders if "write_stdin" in script else folders)
        if _POLL.fullmatch(script):
            self._wait(call_id, call)
        elif commands := texts.commands_in(script):
            call.name = "shell"
            self._log.begin(call_id, calls.described(call, {"command": "\n".join(commands)}))
            self._folders.add(call.cwd)
            # Commands that ran in different folders have no one `cwd`; `other_paths` lists the folders.
            if len(folders) == len(commands) and len(set(folders)) == 1:
                call.cwd = folders[0]
        else:
            call.name, call.detail, call.language = "Script", script, "js"
            self._log.begin(call_id, [call])

    def _wait(self, call_id: str, call: ToolCall) -> None:
        """Remember a call that only waits. It gets a place in the note only if its result brings something."""
        call.name = "Wait"
        self._log.open[call_id] = [call]

    def _result(self, line: Line, call_id: str, output: texts.Output) -> None:
        script, text = self._scripts.pop(call_id, ""), output.text
        if call_id in self._unwanted and not (script and output.failed):
            self._log.open.pop(call_id, None)
            return
        orphan = ToolCall(**self._fields(line, call_id), role="assistant", name="Result")
        first = self._log.open.setdefault(call_id, [orphan])[0]
        if first.name == "Wait" and parsed(text).keys() & {"status", "previous_status"}:
            text, first.output_is_prose = texts.reports_in(text), True
        elif first.name == "Agent" and "agent_id" in parsed(text):
            text = "Started in the background."
        elif _RECALL.search(script):
            text = ""
        if first.name in ("Wait", "Result") and not text.strip() and not output.failed:
            del self._log.open[call_id]
            return
        self._complete(self._log.end(call_id), text, output.failed, "running" if output.is_running else "result")
        if first.name == "AskUserQuestion" and (words := texts.answers_in(text)):
            fields = self._fields(line, words)
            self._log.held.append(Speech(**fields, role="assistant", text=words, label=ANSWERED))

    def _ended(self, call_id: str) -> list[ToolCall]:
        """Close and return the calls that an event has completed, so that their later result item is ignored."""
        if call_id in self._log.open:
            self._unwanted.add(call_id)
        return self._log.end(call_id)

    def _made(self, line: Line, call_id: str, name: str, given: object) -> list[ToolCall]:
        """Queue and return a call that is known only from its event."""
        return self._in_place_of_script(calls.described(self._blank(line, call_id, name), given))

    def _changes(self, line: Line, call_id: str, event: Record) -> list[ToolCall]:
        """Queue and return a call for each file that a patch event changed."""
        blank, files = self._blank(line, call_id, ""), []
        for path, change in mapping(event, "changes").items():
            text = string(change, "unified_diff") or string(change, "content")
            files.append(calls.changed(blank, string(change, "type"), string(change, "move_path") or path, text))
        return self._in_place_of_script(files)

    def _blank(self, line: Line, call_id: str, name: str) -> ToolCall:
        """Return a call with no arguments yet. It has the key of the item with the same id, if there was one."""
        call = ToolCall(**self._fields(line, call_id, name), role="assistant", name=name)
        return replace(call, key=self._keys[call_id]) if call_id and call_id in self._keys else call

    def _in_place_of_script(self, made: list[ToolCall]) -> list[ToolCall]:
        """Queue calls known from events, and drop the running script that they stand for.

        A script that runs commands stays if only a patch is reported: some clients write no events for its commands.
        """
        for call_id, script in self._scripts.items():
            if made and (made[0].name == "Bash" or "exec_command(" not in script):
                self._unwanted.add(call_id)
                for call in self._log.open.get(call_id, []):
                    if call in self._log.held:
                        self._log.held.remove(call)
                self._log.open.pop(call_id, None)
        self._log.held.extend(made)
        return made

    @staticmethod
    def _complete(found: list[ToolCall], output: str, failed: bool, stage: str = "result") -> None:
        """Give the calls their result. If a patch made several, only the first gets the output."""
        for call in found:
            calls.complete(call, output if call is found[0] else "", failed, stage)
