"""Resumes sessions without a client: reads what was written for a host, and adds turns as that host would."""

import json
from datetime import UTC, datetime, timedelta
from itertools import groupby

from support import api_rules
from support.machine import git
from support.transcripts import Transcript

PROJECT = "github.com/acme/shop"


def clone(machine, path="shop", branch="main"):
    """Make a checkout of the project, and return its folder."""
    folder = machine.home / path
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch", branch)
    git(folder, "remote", "add", "origin", f"https://{PROJECT}")
    return folder


class Copy:
    """The session that `memvault resume` prepares for Claude Code or Codex."""

    def __init__(self, machine, ref, host="claude-code", *options):
        self.machine, self.host = machine, host
        self.answer = machine.json("resume", ref, "--host", host, "--print", *options)
        self.session_id, self.notices = self.answer["session_id"], "\n".join(self.answer["notices"])
        folder = machine.projects if host == "claude-code" else machine.home / ".codex"
        (self.path,) = folder.rglob(f"*{self.session_id}.jsonl")

    @property
    def records(self):
        return [json.loads(line) for line in self.path.read_bytes().splitlines()]

    @property
    def request(self):
        """Return the request that the client would make for a next prompt."""
        if self.host == "codex":
            return {"input": [each["payload"] for each in self.records if each["type"] == "response_item"]}
        said = [each["message"] for each in self.records if "message" in each] + [{"role": "user", "content": "Go on"}]

        def blocks(content):
            return [{"type": "text", "text": content}] if isinstance(content, str) else content

        sides = groupby(said, key=lambda message: message["role"])
        return {
            "messages": [
                {"role": role, "content": [b for m in run for b in blocks(m["content"])]} for role, run in sides
            ]
        }

    @property
    def text(self):
        return json.dumps(self.request, ensure_ascii=False)

    @property
    def problems(self):
        return (api_rules.responses if self.host == "codex" else api_rules.anthropic)(self.request)

    def talk(self, *texts):
        """Add a prompt, its reply and so on."""
        now = max(datetime.fromisoformat(self.records[0]["timestamp"]), datetime.now(UTC).replace(microsecond=0))
        if self.host == "codex":
            records = [
                {
                    "timestamp": (now + timedelta(seconds=index)).isoformat(),
                    "type": "event_msg",
                    "payload": {"type": "agent_message" if index % 2 else "user_message", "message": text},
                }
                for index, text in enumerate(texts)
            ]
        else:
            more = Transcript(self.path.parent, self.answer["cwd"], self.session_id, now.isoformat())
            more.last = [each["uuid"] for each in self.records if "uuid" in each][-1]
            records = more.talk(*texts).records
        with self.path.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        return self
