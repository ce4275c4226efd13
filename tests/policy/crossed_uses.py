"""The front ends that `test_crossed` asks, and the ways by which it has transcripts captured."""

import json
from collections import namedtuple
from contextlib import suppress
from functools import cache
from urllib.parse import urlencode

from click.testing import CliRunner
from policy_steps import hook

import memvault
from memvault.cli.main import cli
from support.machine import all_objects, git
from support.teams import shared


class Ask:
    """Asks the front ends, each question once. A refusal is an answer too."""

    def __init__(self, machine, server, agent, vault, remotes):
        self.machine, self.server, self.agent, self.vault, self.remotes = machine, server, agent, vault, remotes
        for name in ("cli", "mcp", "http", "python", "hook", "remote"):
            setattr(self, name, cache(getattr(self, name)))

    def cli(self, *arguments):
        with self.machine.active():
            result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        return result.stdout

    def mcp(self, tool, **arguments):
        return self.agent.start(tool, **arguments).result(120).content[0].text

    def http(self, path, **parameters):
        reply = self.server.send("GET", f"{path}?{urlencode(parameters)}")
        assert reply.status in (200, 404), reply.text
        return reply.text

    def python(self, method, *arguments, **options):
        with self.machine.active(), suppress(memvault.NotFound):
            return repr(getattr(self.vault, method)(*arguments, **options))
        return ""

    def hook(self, event, project, prompt=""):
        return hook(self.machine, event, cwd=f"/srv/{project}", source="startup", prompt=prompt)

    def remote(self, name, read):
        return read(self.remotes[name])

    def count(self, note, *command):
        """Return the note's word if its project, in which it is alone, is counted."""
        return note.word * json.loads(self.cli(*command, "--json"))["projects"].get(note.project, 0)


def tip(remote):
    return git(remote, "grep", "-h", "", "HEAD")


def search(note):
    return {"query": note.family.surname, "mode": "keyword", "limit": 50}


def search_command(note):
    return "search", note.family.surname, "--mode", "keyword", "--limit", "50"


# `needs` is the trait of the notes that the front end can show at all.
FrontEnd = namedtuple("FrontEnd", "use name needs answer")
FRONT_ENDS = [
    FrontEnd(*fields)
    for fields in (
        ("O", "show", None, lambda ask, note: ask.cli("show", note.id)),
        ("O", "resume", "resumed", lambda ask, note: ask.cli("resume", note.id, "--host", "generic")),
        ("O", "MCP read", None, lambda ask, note: ask.mcp("read", ids=note.id)),
        ("O", "HTTP read", None, lambda ask, note: ask.http("/v1/read", id=note.id)),
        ("O", "Python read", None, lambda ask, note: ask.python("read", note.id)),
        ("O", "viewer's note", "listed", lambda ask, note: ask.http(f"/note/{note.id}")),
        ("O", "export", "ours", lambda ask, note: ask.cli("export")),
        ("O", "own remote", "ours", lambda ask, note: ask.remote("own", tip)),
        ("O", "review", "proposal", lambda ask, note: ask.cli("review")),
        ("O", "search history", None, lambda ask, note: ask.cli(*search_command(note), "--include-history")),
        ("O", "HTTP history", None, lambda ask, note: ask.http("/v1/search", **search(note), include_history=True)),
        ("O", "Python history", None, lambda ask, note: ask.python("search", **search(note), include_history=True)),
        ("F", "search", None, lambda ask, note: ask.cli(*search_command(note))),
        ("F", "MCP search", None, lambda ask, note: ask.mcp("search", **search(note))),
        ("F", "HTTP search", None, lambda ask, note: ask.http("/v1/search", **search(note))),
        ("F", "Python search", None, lambda ask, note: ask.python("search", **search(note))),
        ("F", "viewer's search", None, lambda ask, note: ask.http("/search", **search(note))),
        ("F", "list", "listed", lambda ask, note: ask.cli("list", "--limit", "999", "--json")),
        ("F", "recap", "recapped", lambda ask, note: ask.cli("recap", "--since", "2020")),
        ("F", "MCP recap", "recapped", lambda ask, note: ask.mcp("search", project=note.project, since="2020")),
        ("F", "MCP list", "listed", lambda ask, note: ask.mcp("search", project=note.project, limit=50)),
        (
            "F",
            "HTTP timeline",
            "on the timeline",
            lambda ask, note: ask.http("/v1/timeline", project=note.project, limit=50),
        ),
        ("F", "viewer's timeline", "alone", lambda ask, note: ask.http("/", project=note.project)),
        ("F", "viewer's memories", "memory", lambda ask, note: ask.http("/memories", project=note.project)),
        ("F", "markdown export", "memory", lambda ask, note: ask.cli("export", "--format", "markdown")),
        ("F", "stats", "alone", lambda ask, note: ask.count(note, "stats")),
        ("F", "graph", "graphed", lambda ask, note: ask.cli("graph", note.entity)),
        ("F", "MCP graph", "graphed", lambda ask, note: ask.mcp("graph", entity=note.entity)),
        ("F", "HTTP graph", "graphed", lambda ask, note: ask.http("/v1/graph", entity=note.entity)),
        ("F", "viewer's graph", "graphed", lambda ask, note: ask.http("/graph", entity=note.entity)),
        ("I", "context", None, lambda ask, note: ask.cli("context", "--project", note.project)),
        ("I", "MCP context", None, lambda ask, note: ask.mcp("context", project=note.project)),
        ("I", "HTTP context", None, lambda ask, note: ask.http("/v1/context", project=note.project)),
        ("I", "Python context", None, lambda ask, note: ask.python("context", note.project)),
        ("I", "viewer's context", None, lambda ask, note: ask.http("/context", project=note.project)),
        ("I", "handoff show", "handoff", lambda ask, note: ask.cli("handoff", "show", "--project", note.project)),
        ("I", "start hook", None, lambda ask, note: ask.hook("session-start", note.project)),
        ("I", "prompt hook", "prompted", lambda ask, note: ask.hook("prompt", note.project, prompt_for(note))),
        ("S", "team joined before the mark", None, lambda ask, note: ask.remote("before", shared)),
        ("S", "team joined after the mark", None, lambda ask, note: ask.remote("after", all_objects)),
    )
]


def prompt_for(note):
    return f"{note.word} {note.family.surname}"


def end_session(machine, transcripts):
    hook(machine, "session-end", session_id=transcripts[0].session_id, transcript_path=transcripts[0].path)
    machine.wait_for_worker()


WAYS_IN = {
    "scan": lambda machine, transcripts: machine.run("scan"),
    "scan of files": lambda machine, transcripts: machine.run("scan", *(each.path for each in transcripts)),
    "scan of a folder": lambda machine, transcripts: machine.run("scan", machine.projects, "--project", "other"),
    "watch": lambda machine, transcripts: machine.run("watch", "--once"),
    "hook": end_session,
}
