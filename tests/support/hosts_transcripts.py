"""Made-up transcripts in each host's format, saved where that host saves them."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
ID = "019cad00-0000-7000-8000-000000000001"
RECALLED = "a hit from the vault"
INJECTED = "text that the client injected"


class Recording:
    """Subclasses have `user`, `assistant`, `shell`, `edit`, `recall` and `save`."""

    def __init__(self, home, session_id=ID, cwd="/srv/shop"):
        self.home, self.session_id, self.cwd = home, session_id, cwd
        self.records = []
        self.ticks = 0
        self.begin()

    def begin(self):
        pass

    def tick(self):
        self.ticks += 1
        return START + timedelta(seconds=self.ticks)

    def milliseconds(self):
        return int(self.tick().timestamp() * 1000)

    def unknown(self, text):
        """Adds words in a record of a kind that no reader knows."""
        return self.add({"type": "utterance", "id": self.fresh_id(), "text": text})

    def fresh_id(self):
        self.ticks += 1
        return f"{self.session_id[-4:]}-{self.ticks:05}"

    def talk(self, *texts):
        for index, text in enumerate(texts):
            (self.assistant if index % 2 else self.user)(text)
        return self

    def add(self, record):
        self.records.append(record)
        return self

    def data(self):
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in self.records).encode(
            errors="backslashreplace"
        )

    def save(self, data=None):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.data() if data is None else data)
        return self


class Codex(Recording):
    host = "codex"

    def begin(self):
        self.path = self.home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{self.session_id}.jsonl"
        self.meta = {"id": self.session_id, "cwd": self.cwd, "git": {"branch": "main"}, "source": "cli"}
        self.record("session_meta", self.meta).message("developer", INJECTED)
        self.message(
            "user",
            f"# AGENTS.md instructions for /srv\n\n{INJECTED}",
            f"<environment_context>{INJECTED}</environment_context>",
        )

    def record(self, kind, payload):
        return self.add({"timestamp": self.tick().isoformat(), "type": kind, "payload": payload})

    def item(self, kind, **fields):
        return self.record("response_item", {"type": kind, **fields})

    def event(self, kind, **fields):
        return self.record("event_msg", {"type": kind, **fields})

    def completed(self, kind, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def message(self, role, *texts):
        return self.item("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])

    def shown(self, role, text):
        return self.completed(f"{role.capitalize()}Message", content=[{"type": "text", "text": text}])

    def user(self, text, turn=None):
        self.event("task_started", turn_id=turn or self.fresh_id())
        return self.message("user", text).shown("user", text)

    def assistant(self, text):
        return self.shown("agent", text).message("assistant", text)

    def shell(self, command, output, code=0):
        call = self.fresh_id()
        self.item("function_call", name="exec_command", arguments=json.dumps({"cmd": command}), call_id=call)
        self.ran(call, command, output, code)
        header = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n"
        return self.item("function_call_output", call_id=call, output=header + output)

    def ran(self, call, command, output, code=0):
        words = ["/bin/bash", "-lc", command]
        return self.completed("CommandExecution", id=call, command=words, aggregated_output=output, exit_code=code)

    def edit(self, path, old, new, error=""):
        call, patch = self.fresh_id(), f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        output = f"apply_patch verification failed: {error}" if error else "Exit code: 0\nOutput:\nSuccess."
        self.item("custom_tool_call", name="apply_patch", input=patch, call_id=call)
        return self.item("custom_tool_call_output", call_id=call, output=output)

    def recall(self, query):
        call = self.fresh_id()
        arguments = json.dumps({"query": query})
        self.item("function_call", name="search", namespace="mcp__memvault", arguments=arguments, call_id=call)
        return self.item("function_call_output", call_id=call, output=[{"type": "input_text", "text": RECALLED}])


class OldCodex(Codex):
    def shown(self, role, text):
        return self.event(f"{role}_message", message=text)

    def ran(self, call, command, output, code=0):
        return self


class Gemini(Recording):
    host = "gemini"

    def begin(self):
        self.path = self.home / f".gemini/tmp/shop/chats/session-2026-03-02T09-00-{self.session_id[-8:]}.jsonl"
        self.add({"sessionId": self.session_id, "projectHash": "0" * 64, "startTime": START.isoformat()})
        self.message("user", [{"text": f"<session_context>\n{INJECTED}\n</session_context>"}])

    def message(self, kind, content, **fields):
        record = {"id": self.fresh_id(), "timestamp": self.tick().isoformat(), "type": kind, "content": content}
        return self.add(record | fields)

    def user(self, text):
        hook = f"<hook_context>{INJECTED}</hook_context>"
        return self.message("user", [{"text": f"{hook}\n\n{text}"}, {"text": hook}])

    def assistant(self, text):
        return self.message("gemini", text)

    def tool(self, name, output, status="success", **arguments):
        call = {"id": self.fresh_id(), "name": name, "args": arguments, "status": "scheduled"}
        result = [
            {"functionResponse": {"response": {"output": f"<untrusted_context>\n{output}\n</untrusted_context>"}}}
        ]
        self.message("gemini", "", toolCalls=[call])
        self.add(self.records[-1] | {"toolCalls": [call | {"status": status, "result": result}]})
        return self.message("user", result)

    def shell(self, command, output, code=0):
        exited = f"\nExit Code: {code}" if code else ""
        return self.tool("run_shell_command", f"Output: {output}{exited}\nProcess Group PGID: 7", command=command)

    def edit(self, path, old, new, error=""):
        output, status = (error, "error") if error else ("Successfully modified", "success")
        return self.tool("replace", output, status, file_path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("mcp_memvault_search", RECALLED, query=query)

    def save(self, data=None):
        super().save(data)
        if self.cwd:
            (self.home / ".gemini/tmp/shop/.project_root").write_text(self.cwd)
        return self


class OldGemini(Gemini):
    def begin(self):
        super().begin()
        self.path = self.path.with_suffix(".json")

    def data(self):
        latest = {str(record.get("id")): record for record in self.records[1:]}
        return json.dumps(self.records[0] | {"messages": list(latest.values())}, indent=2, ensure_ascii=False).encode(
            errors="backslashreplace"
        )


class Copilot(Recording):
    host = "copilot"

    def begin(self):
        self.path = self.home / f".copilot/session-state/{self.session_id}/events.jsonl"
        self.event("session.start", sessionId=self.session_id, context={"cwd": self.cwd, "branch": "main"})
        self.event("system.message", content=INJECTED)

    def event(self, kind, **data):
        return self.add({"type": kind, "data": data, "id": self.fresh_id(), "timestamp": self.tick().isoformat()})

    def user(self, text):
        return self.event("user.message", content=text, transformedContent=f"{INJECTED}\n{text}")

    def assistant(self, text):
        return self.event("assistant.message", content=text)

    def tool(self, name, output, success=True, **arguments):
        call = {"toolCallId": self.fresh_id(), "arguments": arguments}
        self.event("assistant.message", content="", toolRequests=[call | {"name": name}])
        self.event("tool.execution_start", **call, toolName=name)
        return self.event(
            "tool.execution_complete", toolCallId=call["toolCallId"], success=success, result={"content": output}
        )

    def shell(self, command, output, code=0):
        return self.tool("bash", f"{output}\n<exited with exit code {code}>", command=command)

    def edit(self, path, old, new, error=""):
        return self.tool("edit", error or "File updated", not error, path=path, old_str=old, new_str=new)

    def recall(self, query):
        return self.tool("memvault-search", RECALLED, query=query)


class CursorAgent(Recording):
    host = "cursor"

    def begin(self):
        project = self.home / ".cursor/projects" / self.cwd.strip("/").replace("/", "-").replace("_", "-")
        self.path = project / f"agent-transcripts/{self.session_id}/{self.session_id}.jsonl"

    def blocks(self, role, *blocks):
        return self.add({"role": role, "message": {"content": list(blocks)}})

    def user(self, text):
        wrapped = f"<user_info>\n{INJECTED}\n</user_info>\n<user_query>\n{text}\n</user_query>"
        return self.blocks("user", {"type": "text", "text": wrapped})

    def assistant(self, text):
        return self.blocks("assistant", {"type": "text", "text": f"{text}\n\n[REDACTED]"})

    def tool(self, name, output, failed=False, **arguments):
        self.blocks("assistant", {"type": "tool_use", "name": name, "input": arguments})
        return self.blocks("user", {"type": "tool_result", "content": output, "is_error": failed})

    def shell(self, command, output, code=0):
        return self.tool("Shell", output, bool(code), command=command)

    def edit(self, path, old, new, error=""):
        return self.tool("StrReplace", error or "Done", bool(error), path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("CallMcpTool", RECALLED, server="user-memvault", toolName="search", arguments={"query": query})


class InDatabase(Recording):
    def connect(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, isolation_level=None, timeout=0)
        connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; {self.schema}")
        return connection

    def save(self):
        with closing(self.connect()) as connection:
            return self.write(connection)


class Opencode(InDatabase):
    host = "opencode"
    schema = """
        CREATE TABLE IF NOT EXISTS session (
            id TEXT PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, time_created, data);
        CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data);
        CREATE TABLE IF NOT EXISTS credential (value);"""

    def begin(self):
        self.path = self.home / ".local/share/opencode/opencode.db"
        self.info = {"id": self.session_id, "directory": self.cwd, "title": "New session - 2026-03-02T09:00:00.000Z"}
        self.info |= {"time": {"created": self.milliseconds()}, "parentID": None}

    def message(self, role, *parts, **info):
        self.ids = getattr(self, "ids", [])
        info = {"id": self.fresh_id(), "role": role, "time": {"created": self.milliseconds()}} | info
        parts = [part | {"id": self.fresh_id()} for part in parts]
        self.ids.append((info["id"], self.milliseconds(), [(part["id"], part) for part in parts]))
        return self.add({"info": info, "parts": parts})

    def user(self, text):
        return self.message(
            "user", {"type": "text", "text": text}, {"type": "text", "text": INJECTED, "synthetic": True}
        )

    def assistant(self, text):
        return self.message("assistant", {"type": "step-start"}, {"type": "text", "text": text})

    def unknown(self, text):
        return self.message("assistant", {"type": "utterance", "text": text})

    def tool(self, name, output, code=0, status="completed", **arguments):
        state = {"status": status, "input": arguments, "output": output, "metadata": {"exit": code}}
        return self.message("assistant", {"type": "tool", "tool": name, "state": state})

    def shell(self, command, output, code=0):
        return self.tool("bash", output, code, command=command)

    def edit(self, path, old, new, error=""):
        output, status = (error, "error") if error else ("Edit applied", "completed")
        return self.tool("edit", output, 0, status, filePath=path, oldString=old, newString=new)

    def recall(self, query):
        return self.tool("memvault_search", RECALLED, query=query)

    def write(self, connection):
        info = self.info
        row = (self.session_id, info["parentID"], self.cwd, info["title"], info["time"]["created"], 0)
        connection.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
        upsert = "INSERT INTO {} VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data"
        for (name, time, parts), record in zip(self.ids, self.records, strict=True):
            connection.execute(upsert.format("message"), (name, self.session_id, time, json.dumps(record["info"])))
            for part_id, part in parts:
                connection.execute(upsert.format("part"), (part_id, name, self.session_id, json.dumps(part)))
        return self


class OpencodeExport(Opencode):
    def begin(self):
        super().begin()
        self.path = self.home / f"exports/{self.session_id}.json"

    def data(self):
        return json.dumps({"info": self.info, "messages": self.records}, indent=2, ensure_ascii=False).encode(
            errors="backslashreplace"
        )

    save = Recording.save


class Cursor(InDatabase):
    host = "cursor"
    schema = """
        CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
        CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);"""

    def begin(self):
        self.path = self.home / ".config/Cursor/User/globalStorage/state.vscdb"
        self.composer = {"createdAt": self.milliseconds(), "workspaceIdentifier": {"uri": {"fsPath": self.cwd}}}

    def bubble(self, kind, **fields):
        return self.add({"type": kind, "bubbleId": self.fresh_id(), "createdAt": self.tick().isoformat(), **fields})

    def user(self, text):
        return self.bubble(1, text=text, cursorRules=[INJECTED])

    def assistant(self, text):
        return self.bubble(2, text=text)

    def unknown(self, text):
        return self.bubble(9, text=text)

    def tool(self, name, result, status="completed", **arguments):
        made = {"name": name, "params": json.dumps(arguments), "result": json.dumps(result), "status": status}
        return self.bubble(2, toolFormerData=made)

    def shell(self, command, output, code=0):
        return self.tool("run_terminal_command_v2", {"output": output, "exitCodeV2": code}, command=command)

    def edit(self, path, old, new, error=""):
        result, status = ({"error": error}, "error") if error else ({"diff": {}}, "completed")
        return self.tool("search_replace", result, status, file_path=path, old_string=old, new_string=new)

    def recall(self, query):
        return self.tool("mcp-memvault-search", {"result": RECALLED}, query=query)

    def write(self, connection):
        listed = [{"bubbleId": str(bubble.get("bubbleId"))} for bubble in self.records]
        rows = {f"composerData:{self.session_id}": self.composer | {"fullConversationHeadersOnly": listed}}
        rows |= {f"bubbleId:{self.session_id}:{bubble.get('bubbleId')}": bubble for bubble in self.records}
        connection.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", [(k, json.dumps(v)) for k, v in rows.items()])
        return self


LINES = [Codex, OldCodex, Gemini, Copilot, CursorAgent]
FILES = [*LINES, OldGemini, OpencodeExport]
DATABASES = [Opencode, Cursor]
FORMATS = FILES + DATABASES


def working_day(recording):
    recording.user("Fix the cart total").assistant("Looking.").shell("pytest -x", "1 failed", code=1)
    recording.edit("/srv/shop/cart.py", "round(total, 1)", "round(total, 2)").recall("rounding")
    return recording.assistant("Fixed.").talk("yes", "Done.", "yes", "Done.")
