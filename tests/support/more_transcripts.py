"""Made-up transcripts of the hosts besides those in `hosts_transcripts`, and the lists of all formats."""

import json
import re

from memvault.events import Reading, Speech
from memvault.transcripts import READERS
from support import hosts_transcripts as first
from support.hosts_transcripts import INJECTED, RECALLED, START, InDatabase, Recording
from support.transcripts import Transcript

HINT = f"<memvault_hint>\n{INJECTED}\n</memvault_hint>"
REMINDER = f"<system-reminder>\n{INJECTED}\n</system-reminder>"


def read(recording, reading=None):
    sessions = READERS[recording.host].read(recording.path, reading or Reading())
    return [event for session in sessions for event in session.events]


def said(recording, reading=None):
    return [event.text for event in read(recording, reading) if isinstance(event, Speech)]


def text_block(text):
    return {"type": "text", "text": text}


class Document(Recording):
    """Subclasses have `document`, which holds the records."""

    def data(self):
        return json.dumps(self.document(), indent=2, ensure_ascii=False).encode(errors="backslashreplace")


class ClaudeCode(Recording):
    host = "claude-code"

    def begin(self):
        self.transcript = Transcript(self.home / ".claude/projects/-srv-shop", self.cwd, self.session_id)
        self.path, self.records = self.transcript.path, self.transcript.records

    def data(self):
        """Numbers the records, so that the same talk gives the same file."""
        numbers = {}
        return re.sub(
            rb'(?<=[uU]uid":")[\w-]{36}',
            lambda found: b"%d" % numbers.setdefault(found[0], len(numbers)),
            self.transcript.data(),
        )

    def user(self, text):
        self.transcript.user([text_block(REMINDER), text_block(text)])
        return self

    def assistant(self, text):
        self.transcript.assistant(text)
        return self

    def tool(self, *arguments, **named):
        self.transcript.tool(*arguments, **named)
        return self

    def shell(self, command, output, code=0):
        return self.tool("Bash", output, bool(code), command=command)

    def edit(self, path, old, new, error=""):
        return self.tool("Edit", error or "Updated", bool(error), file_path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("mcp__memvault__search", RECALLED, query=query)

    def unknown(self, text):
        self.transcript.record("utterance", text=text)
        return self


class Qwen(Recording):
    host = "qwen"

    def begin(self):
        self.path = self.home / f".qwen/projects/-srv-shop/chats/{self.session_id}.jsonl"

    def record(self, kind, *parts, **fields):
        about = {"uuid": self.fresh_id(), "parentUuid": None, "sessionId": self.session_id, "cwd": self.cwd}
        about |= {"timestamp": self.tick().isoformat(), "type": kind}
        return self.add(about | ({"message": {"parts": list(parts)}} if parts else {}) | fields)

    def user(self, text):
        hook = f"<qwen:user-prompt-submit-context>\n{INJECTED}\n</qwen:user-prompt-submit-context>"
        attached = [{"text": "\n--- Content from referenced files ---"}, {"text": INJECTED}]
        self.record("user", {"text": text}, {"text": hook}, *attached)
        return self.record("system", subtype="ui_telemetry", systemPayload={"uiEvent": {"response_text": INJECTED}})

    def assistant(self, text):
        return self.record("assistant", {"text": text})

    def tool(self, tool, response, **arguments):
        call = {"id": self.fresh_id(), "name": tool}
        self.record("assistant", {"functionCall": call | {"args": arguments}})
        return self.record("tool_result", {"functionResponse": call | {"response": response}})

    def shell(self, command, output, code=0):
        framed = f"Command: {command}\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\nSignal: 0"
        return self.tool("run_shell_command", {"output": f"{framed}\n\n{HINT}"}, command=command)

    def edit(self, path, old, new, error=""):
        response = {"error": error} if error else {"output": "Updated"}
        return self.tool("edit", response, file_path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("tool_call", {"output": RECALLED}, name="mcp__memvault__search", arguments={"query": query})


class Pi(Recording):
    host = "pi"

    def begin(self):
        self.path = self.home / f".pi/agent/sessions/--srv-shop--/2026-03-02T09-00-00-000Z_{self.session_id}.jsonl"
        self.add({"type": "session", "id": self.session_id, "timestamp": START.isoformat(), "cwd": self.cwd})
        self.message("system", INJECTED)

    def record(self, kind, **fields):
        return self.add({"type": kind, "id": self.fresh_id(), "timestamp": self.tick().isoformat(), **fields})

    def message(self, role, content, **fields):
        return self.record("message", message={"role": role, "content": content, **fields})

    def user(self, text):
        return self.message("user", [text_block(text)]).record("custom_message", content=INJECTED)

    def assistant(self, text):
        return self.message("assistant", [text_block(text)])

    def tool(self, name, outputs, failed=False, **arguments):
        call = self.fresh_id()
        self.message("assistant", [{"type": "toolCall", "id": call, "name": name, "arguments": arguments}])
        return self.message("toolResult", list(map(text_block, outputs)), toolCallId=call, isError=failed)

    def shell(self, command, output, code=0):
        exited = f"\n\nCommand exited with code {code}" if code else ""
        return self.tool("bash", [output + exited, HINT], bool(code), command=command)

    def edit(self, path, old, new, error=""):
        return self.tool("edit", [error or "Done"], bool(error), path=path, edits=[{"oldText": old, "newText": new}])

    def recall(self, query):
        return self.tool("mcp__memvault__search", [RECALLED], query=query)


class Droid(Recording):
    host = "droid"

    def begin(self):
        self.path = self.home / f".factory/sessions/-srv-shop/{self.session_id}.jsonl"
        self.add({"type": "session_start", "id": self.session_id, "sessionTitle": "New Session", "cwd": self.cwd})

    def message(self, role, *blocks, **fields):
        about = {"type": "message", "id": self.fresh_id(), "timestamp": self.tick().isoformat()}
        return self.add(about | {"message": {"role": role, "content": list(blocks), **fields}})

    def user(self, text):
        self.message("user", text_block(INJECTED), visibility="llm_only")
        attached = f"Contents of /srv/shop/a.py (lines 1-2 of 2):\n{INJECTED}"
        return self.message("user", *map(text_block, (REMINDER, text, attached)))

    def assistant(self, text):
        return self.message("assistant", text_block(text))

    def tool(self, name, output, **arguments):
        call = self.fresh_id()
        self.message("assistant", {"type": "tool_use", "id": call, "name": name, "input": arguments})
        return self.message("user", {"type": "tool_result", "tool_use_id": call, "content": output})

    def shell(self, command, output, code=0):
        return self.tool("Execute", f"{output}\n\n[Process exited with code {code}]", command=command)

    def edit(self, path, old, new, error=""):
        output = json.dumps({"success": not error, "error": error})
        return self.tool("Edit", output, file_path=path, old_str=old, new_str=new)

    def recall(self, query):
        return self.tool("memvault___search", RECALLED, query=query)


class Kimi(Recording):
    host = "kimi"

    def begin(self):
        self.path = self.home / f".kimi-code/sessions/wd_shop_1/{self.session_id}/agents/main/wire.jsonl"
        self.add({"type": "metadata", "protocol_version": "1.5", "created_at": self.milliseconds()})
        self.record("profile.bind", systemPrompt=INJECTED)

    def record(self, kind, **fields):
        return self.add({"type": kind, **fields, "time": self.milliseconds()})

    def message(self, text, **origin):
        message = {"role": "user", "content": [text_block(text)], "origin": origin}
        return self.record("context.append_message", message=message)

    def step(self, kind, **fields):
        return self.record("context.append_loop_event", event={"type": kind, **fields})

    def user(self, text):
        self.record("turn.prompt", input=[text_block(text)]).message(INJECTED, kind="hook_result")
        return self.message(text, kind="user").message(REMINDER, kind="injection")

    def assistant(self, text):
        return self.step("content.part", part=text_block(text))

    def tool(self, name, output, failed=False, **arguments):
        call = self.fresh_id()
        self.step("tool.call", toolCallId=call, name=name, args=arguments)
        return self.step("tool.result", toolCallId=call, result={"output": output, "isError": failed})

    def shell(self, command, output, code=0):
        exited = f"\nCommand failed with exit code: {code}." if code else ""
        return self.tool("Bash", output + exited, bool(code), command=command)

    def edit(self, path, old, new, error=""):
        return self.tool("Edit", error or "Replaced", bool(error), path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("mcp__memvault__search", RECALLED, query=query)

    def save(self, data=None):
        super().save(data)
        (self.path.parents[2] / "state.json").write_text(json.dumps({"cwd": self.cwd}))
        return self


class Continue(Document):
    host = "continue"

    def begin(self):
        self.path = self.home / f".continue/sessions/{self.session_id}.json"
        self.add({"message": {"role": "system", "content": INJECTED}})

    def document(self):
        about = {"sessionId": self.session_id, "title": "New Session", "workspaceDirectory": f"file://{self.cwd}"}
        return about | {"history": self.records}

    def user(self, text):
        return self.add(
            {"message": {"role": "user", "content": [text_block(text)]}, "contextItems": [{"content": INJECTED}]}
        )

    def assistant(self, text):
        return self.add({"message": {"role": "assistant", "content": text}})

    def tool(self, name, output, status="done", **arguments):
        call = {"id": self.fresh_id(), "function": {"name": name, "arguments": json.dumps(arguments)}}
        state = {"toolCall": call, "status": status, "output": [output]}
        self.add({"message": {"role": "assistant", "content": "", "toolCalls": [call]}, "toolCallStates": [state]})
        return self.add({"message": {"role": "tool", "content": output["content"], "toolCallId": call["id"]}})

    def shell(self, command, output, code=0):
        status = f"Command failed with exit code {code}" if code else "Command completed"
        return self.tool("run_terminal_command", {"content": output, "status": status}, command=command)

    def edit(self, path, old, new, error=""):
        change = {"filepath": path, "old_string": old, "new_string": new}
        return self.tool("single_find_and_replace", {"content": error}, "errored" if error else "done", **change)

    def recall(self, query):
        return self.tool("memvault_search", {"content": RECALLED}, query=query)


class Cline(Document):
    host = "cline"

    def begin(self):
        self.path = self.home / f".cline/data/sessions/{self.session_id}/{self.session_id}.messages.json"

    def document(self):
        return {"version": 1, "updated_at": "", "agent": "lead", "sessionId": self.session_id, "messages": self.records}

    def message(self, role, *blocks, **fields):
        return self.add(
            {"id": self.fresh_id(), "role": role, "content": list(blocks), "ts": self.milliseconds(), **fields}
        )

    def user(self, text):
        self.message(
            "user", text_block(f'<user_input mode="act">{text}</user_input>'), {"type": "file", "content": INJECTED}
        )
        return self.message("user", text_block(f"[SYSTEM] {INJECTED}"), metadata={"userRunSpan": 0})

    def assistant(self, text):
        return self.message("assistant", text_block(text))

    def tool(self, name, content, **arguments):
        call = self.fresh_id()
        self.message("assistant", {"type": "tool_use", "id": call, "name": name, "input": arguments})
        return self.message("user", {"type": "tool_result", "tool_use_id": call, "content": content})

    def shell(self, command, output, code=0):
        exited = f"[Command exited with code {code}]\n" if code else ""
        outcome = {"query": command, "result": exited + output, "success": not code}
        return self.tool("run_commands", [outcome], commands=[command])

    def edit(self, path, old, new, error=""):
        outcome = json.dumps({"query": path, "result": "", "error": error, "success": not error})
        return self.tool("editor", outcome, path=path, old_text=old, new_text=new)

    def recall(self, query):
        return self.tool("memvault__search", RECALLED, query=query)

    def save(self, data=None):
        super().save(data)
        about = {"session_id": self.session_id, "cwd": self.cwd}
        self.path.with_name(f"{self.session_id}.json").write_text(json.dumps(about))
        return self


class ClineTask(Document):
    host, extension = "cline", "saoudrizwan.claude-dev"

    def begin(self):
        storage = self.home / ".config/Code/User/globalStorage" / self.extension
        self.path = storage / f"tasks/{self.session_id}/api_conversation_history.json"

    def document(self):
        return self.records

    def message(self, role, *texts):
        if role == "user":
            details = f"{INJECTED}\n# Current Working Directory ({self.cwd}) Files\na.py"
            texts = (*texts, f"<environment_details>\n{details}\n</environment_details>")
        return self.add({"role": role, "content": list(map(text_block, texts))})

    def user(self, text):
        if not self.records:
            return self.message("user", f"<task>\n{text}\n</task>")
        lead = f"The user has provided feedback on the results. {INJECTED}"
        return self.message("user", "[attempt_completion] Result:", f"{lead}\n<feedback>\n{text}\n</feedback>")

    def assistant(self, text):
        return self.message("assistant", text)

    def tool(self, name, output, **arguments):
        inner = "".join(f"<{key}>{value}</{key}>\n" for key, value in arguments.items())
        return self.assistant(f"<{name}>\n{inner}</{name}>").message("user", f"[{name} for 'it'] Result:", output)

    def shell(self, command, output, code=0):
        lead = f"Command failed with exit code {code}." if code else "Command executed."
        return self.tool("execute_command", f"{lead}\nOutput:\n{output}", command=command)

    def edit(self, path, old, new, error=""):
        output = f"The tool execution failed with the following error:\n{error}" if error else "Saved"
        return self.tool(
            "replace_in_file", output, path=path, diff=f"------- SEARCH\n{old}\n=======\n{new}\n+++++++ REPLACE"
        )

    def recall(self, query):
        given = json.dumps({"query": query})
        return self.tool("use_mcp_tool", RECALLED, server_name="memvault", tool_name="search", arguments=given)


class KiloTask(ClineTask):
    host, extension = "kilo", "kilocode.kilo-code"

    def add(self, record):
        return super().add(record | {"ts": self.milliseconds()})


class Kilo(first.Opencode):
    host = "kilo"

    def begin(self):
        super().begin()
        self.path = self.home / ".local/share/kilo/kilo.db"


class OldGoose(Recording):
    host = "goose"

    def begin(self):
        self.path = self.home / f".local/share/goose/sessions/{self.session_id}.jsonl"
        self.add({"working_dir": self.cwd, "description": ""})

    def message(self, role, *blocks, **metadata):
        created = self.milliseconds() // 1000
        return self.add({"role": role, "created": created, "content": list(blocks), "metadata": metadata})

    def user(self, text):
        return self.message("user", text_block(text)).message("user", text_block(INJECTED), userVisible=False)

    def assistant(self, text):
        return self.message("assistant", text_block(text))

    def tool(self, name, output, failed=False, **arguments):
        call, value = self.fresh_id(), {"content": [text_block(output)], "isError": failed}
        request = {"status": "success", "value": {"name": name, "arguments": arguments}}
        self.message("assistant", {"type": "toolRequest", "id": call, "toolCall": request})
        return self.message(
            "user", {"type": "toolResponse", "id": call, "toolResult": {"status": "success", "value": value}}
        )

    def shell(self, command, output, code=0):
        return self.tool("developer__shell", output, bool(code), command=command)

    def edit(self, path, old, new, error=""):
        change = {"command": "str_replace", "path": path, "old_str": old, "new_str": new}
        return self.tool("developer__text_editor", error or "Edited", bool(error), **change)

    def recall(self, query):
        return self.tool("memvault__search", RECALLED, query=query)

    def unknown(self, text):
        return self.message("assistant", {"type": "utterance", "text": text})


class Goose(InDatabase, OldGoose):
    schema = """
        CREATE TABLE IF NOT EXISTS schema_version (version);
        CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, name, working_dir, created_at);
        CREATE TABLE IF NOT EXISTS messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content_json, created_timestamp, metadata_json);"""
    created = "2026-03-02 09:00:00"

    def begin(self):
        self.path = self.home / ".local/share/goose/sessions/sessions.db"

    def edit(self, path, old, new, error=""):
        return self.tool("edit", error or "Edited", bool(error), path=path, before=old, after=new)

    def write(self, connection):
        """As Goose does when it compacts a session, this gives every row a new id."""
        connection.execute("REPLACE INTO sessions VALUES (?, '', ?, ?)", (self.session_id, self.cwd, self.created))
        connection.execute("DELETE FROM messages WHERE session_id = ?", (self.session_id,))
        for each in self.records:
            row = [str(each["role"]), json.dumps(each["content"]), each["created"], json.dumps(each["metadata"])]
            row[0] = row[0].encode(errors="replace").decode()
            row[2] = row[2] if isinstance(row[2], int) and abs(row[2]) < 2**63 else None
            connection.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", (self.session_id, *row))
        return self


class InWorkspace(Recording):
    host = "vscode"

    @property
    def storage(self):
        return self.home / ".config/Code/User/workspaceStorage/1a2b"

    def save(self, data=None):
        super().save(data)
        (self.storage / "workspace.json").write_text(json.dumps({"folder": f"file://{self.cwd}"}))
        return self

    def shell(self, command, output, code=0):
        return self.tool("run_in_terminal", output, code, command=command, explanation="Try it")

    def edit(self, path, old, new, error=""):
        output = f"String replacement failed: {error}" if error else "Edited"
        return self.tool("replace_string_in_file", output, bool(error), filePath=path, oldString=old, newString=new)

    def recall(self, query):
        return self.tool("mcp_memvault_search", RECALLED, query=query)


class OldVSCode(InWorkspace, Document):
    def begin(self):
        self.path = self.storage / f"chatSessions/{self.session_id}.json"

    def document(self):
        return {"responderUsername": "GitHub Copilot", "requests": self.records, "sessionId": self.session_id}

    def user(self, text):
        self.metadata = {"renderedUserMessage": [{"text": INJECTED}], "toolCallRounds": [], "toolCallResults": {}}
        self.shown = []
        request = {"requestId": self.fresh_id(), "timestamp": self.milliseconds(), "message": {"text": text}}
        return self.add(request | {"response": self.shown, "result": {"metadata": self.metadata}})

    def assistant(self, text):
        self.metadata["toolCallRounds"].append({"response": text})
        return self

    def tool(self, name, output, code=0, **arguments):
        call = {"name": name, "arguments": json.dumps(arguments), "id": f"{self.fresh_id()}__vscode-1"}
        self.metadata["toolCallRounds"].append({"response": "", "toolCalls": [call]})
        self.metadata["toolCallResults"][call["id"]] = {
            "content": [{"value": {"node": {"children": [{"text": output}]}}}]
        }
        if "command" in arguments:
            ran = {"commandLine": {"original": arguments["command"]}, "terminalCommandState": {"exitCode": code}}
            self.shown.append({"kind": "toolInvocationSerialized", "toolSpecificData": ran})
        return self

    def unknown(self, text):
        return self.add({"type": "utterance", "text": text})


class VSCode(OldVSCode):
    def begin(self):
        self.path = self.storage / f"chatSessions/{self.session_id}.jsonl"

    def changes(self):
        yield {"kind": 0, "v": self.document() | {"requests": [], "inputState": {}}}
        for index, request in enumerate(self.records):
            yield {"kind": 1, "k": ["inputState", "inputText"], "v": INJECTED}
            yield {"kind": 2, "k": ["requests"], "v": [request | {"response": [], "result": None}]}
            yield {"kind": 2, "k": ["requests", index, "response"], "v": request.get("response"), "i": 0}
            yield {"kind": 1, "k": ["requests", index, "result"], "v": request.get("result")}

    def data(self):
        return "".join(json.dumps(change) + "\n" for change in self.changes()).encode()


class VSCodeEvents(InWorkspace):
    event = first.Copilot.event
    assistant = first.Copilot.assistant

    def begin(self):
        self.path = self.storage / f"GitHub.copilot-chat/transcripts/{self.session_id}.jsonl"
        self.event("session.start", sessionId=self.session_id, vscodeVersion="1.119.0", startTime=START.isoformat())

    def user(self, text):
        return self.event("user.message", content=text)

    def tool(self, name, output, code=0, **arguments):
        call = {"toolCallId": self.fresh_id()}
        self.event("assistant.message", toolRequests=[call | {"name": name, "arguments": json.dumps(arguments)}])
        return self.event("tool.execution_complete", **call, success=not code, result={"content": output})


class Aider(Recording):
    """Its records are pieces of text. It keeps no output of commands, and has no MCP."""

    host = "aider"

    def begin(self):
        self.cwd = str(self.home / self.cwd.lstrip("/"))
        self.path = self.home / self.cwd / ".aider.chat.history.md"
        self.start("2026-03-02 09:00:00")

    def start(self, time):
        return self.add(f"\n# aider chat started at {time}\n\n").notice("Aider v0.86.2").notice(INJECTED)

    def notice(self, text):
        return self.add(f"> {text}  \n")

    def user(self, text):
        return self.add("\n" + "".join(f"#### {line}  \n" for line in text.split("\n")))

    def assistant(self, text):
        return self.add(f"\n{text}\n\n").notice("Tokens: 2k sent, 9 received.")

    def shell(self, command, output, code=0):
        return self.notice("Run shell command? (Y)es/(N)o [Yes]: y").notice(f"Running {command}")

    def edit(self, path, old, new, error=""):
        path = path.removeprefix("/srv/shop/")
        unmatched = f"# 1 SEARCH/REPLACE block failed to match!\n\nThis block failed to exactly match lines in {path}"
        return self.notice(f"{unmatched}\n{error}" if error else f"Applied edit to {path}")

    def recall(self, query):
        return self

    def data(self):
        return "".join(self.records).encode()

    def save(self, data=None):
        (self.home / ".aider").mkdir(parents=True, exist_ok=True)
        return super().save(data)


LINES = [*first.LINES, Qwen, Pi, Droid, Kimi, OldGoose, VSCodeEvents]
DOCUMENTS = [first.OldGemini, first.OpencodeExport, Continue, Cline, ClineTask, KiloTask, OldVSCode]
FILES = [ClaudeCode, *LINES, *DOCUMENTS, VSCode, Aider]
FORMATS = [*FILES, *first.DATABASES, Kilo, Goose]
