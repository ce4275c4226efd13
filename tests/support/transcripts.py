"""Writes made-up transcripts in Claude Code's format."""

import json
import uuid
from datetime import UTC, datetime, timedelta


class Transcript:
    def __init__(self, folder, cwd="/home/dev/shop", session_id=None, start="2026-03-01T09:00:00", name=None, **common):
        self.session_id = session_id or str(uuid.uuid4())
        self.path = folder / f"{name or self.session_id}.jsonl"
        self.common = {
            "cwd": str(cwd),
            "sessionId": self.session_id,
            "gitBranch": "main",
            "isSidechain": False,
            **common,
        }
        self.time = datetime.fromisoformat(start).replace(tzinfo=UTC)
        self.records = []
        self.last = None

    def raw(self, **record):
        self.records.append(record)
        return self

    def record(self, kind, **fields):
        self.time += timedelta(seconds=1)
        parent, self.last = self.last, str(uuid.uuid4())
        stamp = self.time.strftime("%Y-%m-%dT%H:%M:%S.250Z")
        return self.raw(
            **{"parentUuid": parent, **self.common, "type": kind, "uuid": self.last, "timestamp": stamp, **fields}
        )

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def block(self, block, **fields):
        return self.record(
            "assistant", message={"role": "assistant", "model": "test-model", "content": [block]}, **fields
        )

    def assistant(self, text, **fields):
        return self.block({"type": "text", "text": text}, **fields)

    def talk(self, *texts):
        for index, text in enumerate(texts):
            self.assistant(text) if index % 2 else self.user(text)
        return self

    def call(self, call_id, name, **arguments):
        return self.block({"type": "tool_use", "id": call_id, "name": name, "input": arguments})

    def result(self, call_id, content, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}
        return self.user([block], **fields)

    def tool(self, name, output="", is_error=False, **arguments):
        call_id = f"toolu_{uuid.uuid4().hex}"
        return self.call(call_id, name, **arguments).result(call_id, output, is_error)

    def bash(self, command, output="", failed=False):
        return self.tool("Bash", f"Exit code 1\n{output}" if failed else output, failed, command=command)

    def edit(self, file):
        return self.tool("Edit", file_path=f"{self.common['cwd']}/{file}", old_string="a", new_string="b")

    def queue(self, operation, content=None):
        self.time += timedelta(seconds=1)
        return self.raw(type="queue-operation", operation=operation, content=content, timestamp=self.time.isoformat())

    def subagent(self, agent_id="a1b2c3"):
        folder = self.path.with_suffix("") / "subagents"
        start = self.time.replace(tzinfo=None).isoformat()
        name = f"agent-{agent_id}"
        return Transcript(folder, self.common["cwd"], self.session_id, start, name, isSidechain=True, agentId=agent_id)

    def data(self):
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in self.records).encode()

    def save(self, data=None):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.data() if data is None else data)
        return self

    def copy_to(self, machine):
        """The same transcript on another machine."""
        other = machine.transcript(session_id=self.session_id, cwd=self.common["cwd"])
        other.records, other.last, other.time = list(self.records), self.last, self.time
        return other.save()
