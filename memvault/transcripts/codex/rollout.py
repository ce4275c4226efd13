"""Turns a rollout's records into events.

Most things are in it twice: as an item of the model's history, and as an event for the display. Which of the two a
client writes, and in which order, depends on its version. So both are read, and whichever comes second is dropped.
"""

import re
from typing import Any

from memvault.dates import parse_time
from memvault.events import Aside, Session, Speech
from memvault.model import Role
from memvault.text import digest
from memvault.transcripts.codex import texts
from memvault.transcripts.codex.tools import Tools
from memvault.transcripts.common import markup, relayed
from memvault.transcripts.common.calls import plain
from memvault.transcripts.common.chat import API_ERROR, COMPACTED, INTERRUPTED
from memvault.transcripts.common.event_log import Log
from memvault.transcripts.common.jsonl import Line, Record, mapping, string

_BOOKKEEPING = re.compile(
    r"session_meta|world_state|token_\w+|ghost_snapshot|additional_tools|tool_search_\w+"
    r"|image_generation_call|inter_agent_communication_metadata"
)
_SUMMARY_LEAD = re.compile(r"\AAnother language model started to solve this problem[^\n]*\n")
_MAX_UNPAIRED = 20


class Rollout(Log):
    def __init__(self, session: Session, problems: list[str], name: str) -> None:
        super().__init__(session, problems)
        self._tools = Tools(self, self._fields)
        self._name = name
        self._turn = self._summary = ""
        self._unpaired: list[tuple[str, bool, str]] = []  # role, whether it was an event, and text without spaces
        self._last = ("", "", "")  # the time, text and key of what was said last
        session.titles = [name] if name else []

    def starts_afresh(self, line: Line) -> bool:
        return mapping(line.record, "payload").get("type") == "task_started"

    def _fields(self, line: Line, *identity: object) -> dict[str, Any]:
        """Return the key, time and folder for an event on this line."""
        when = string(line.record, "timestamp")
        return {"key": digest(when or line.number, self._turn, *identity), "at": parse_time(when), "cwd": self.cwd}

    def take(self, line: Line) -> bool:
        kind, payload = string(line.record, "type"), mapping(line.record, "payload")
        if kind == "event_msg":
            item = mapping(payload, "item") if payload.get("type") == "item_completed" else payload
            self._event(line, string(item, "type"), item)
        elif kind == "turn_context":
            self.cwd = string(payload, "cwd") or self.cwd
            self.session.model = string(payload, "model") or self.session.model
        elif kind == "compacted":
            summary = self._summary or _SUMMARY_LEAD.sub("", string(payload, "message"))
            self._aside(line, None, COMPACTED, summary)
            self._summary = ""
        else:
            item = payload if kind == "response_item" else line.record  # the first clients wrote bare items
            return self._item(line, string(item, "type"), item)
        return True

    def _item(self, line: Line, kind: str, item: Record) -> bool:
        """Take an item of the model's history. Return False if it is of an unknown kind."""
        parts = texts.parts_of(item.get("content"))
        if kind == "message" and item.get("role") == "user":
            self._user_item(line, parts, texts.images_in(item.get("content")))
        elif kind == "message" and mapping(line.record, "metadata").get("compaction_output"):
            self._summary = "\n\n".join(parts)
        elif kind == "message" and item.get("role") == "assistant":
            self._say(line, "assistant", markup.without("".join(parts), "oai-mem-citation"), is_event=False)
        elif kind == "reasoning":
            if thought := "\n\n".join(filter(None, texts.parts_of(item.get("summary")) + parts)):
                self._aside(line, "assistant", "Thinking", thought, is_thinking=True)
        elif kind == "agent_message":
            self._aside(line, None, f"Message from {string(item, 'author') or 'an agent'}", "\n\n".join(parts))
        elif kind != "message":
            if not kind:  # the first clients' header and state have no type
                return "record_type" in item or "instructions" in item
            return self._tools.item(line, kind, item) or bool(_BOOKKEEPING.fullmatch(kind))
        is_said = item.get("role") in ("user", "assistant") and bool(any(parts) or texts.images_in(item.get("content")))
        return kind != "message" or is_said or item.get("role") in ("developer", "system")

    def _user_item(self, line: Line, parts: list[str], images: int) -> None:
        for part in parts:
            tag = markup.enclosing_tag(part)
            if tag == "subagent_notification" and (report := texts.reports_in(markup.inside(tag, part))):
                self._aside(line, "assistant", "Background task ended", report, is_output=True)
            elif tag == "user_shell_command":
                self._tools.users_command(line, part)
        typed = "\n\n".join(part for part in parts if part and not texts.is_injected(part))
        self._say(line, "user", typed, is_event=False, images=images)

    def _event(self, line: Line, kind: str, event: Record) -> None:
        """Take an event that was written for the display."""
        text = string(event, "message") or "".join(texts.parts_of(event.get("content")))
        if kind == "task_started":
            self._turn, self._unpaired, self._last = string(event, "turn_id"), [], ("", "", "")
            self._tools.forget()
        elif kind in ("user_message", "UserMessage"):
            if event.get("kind") not in ("environment_context", "user_instructions"):
                attached = (event.get(key) for key in ("images", "local_images"))
                images = sum(len(each) for each in attached if isinstance(each, list))
                self._say(line, "user", text, is_event=True, images=images or texts.images_in(event.get("content")))
        elif kind in ("agent_message", "AgentMessage"):
            self._say(line, "assistant", text, is_event=True)
        elif kind == "Plan":
            self._say(line, "assistant", string(event, "text"), is_event=True, label="Plan")
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            asked = string(mapping(event, "target"), "instructions") or string(event, "user_facing_hint")
            self._say(line, "user", f"/review {asked}".strip(), is_event=True)
        elif kind == "thread_goal_updated" and (goal := string(mapping(event, "goal"), "objective")):
            key = digest(goal)  # not keyed by time: Codex repeats the goal with every token count
            self.held.append(Aside(key=key, role=None, cwd=self.cwd, title="Goal", text=goal))
        elif kind == "thread_name_updated" and (name := string(event, "thread_name")):
            self.session.titles = [self._name or name]
        elif kind == "turn_aborted" and event.get("reason") == "interrupted":
            self._aside(line, None, INTERRUPTED)
        elif kind == "thread_rolled_back":
            self._aside(line, None, f"Rewound, with prompts taken back: {plain(event.get('num_turns'))}")
        elif kind == "error" and text:
            self._aside(line, "assistant", API_ERROR, text)
        else:
            self._tools.event(line, kind, event)

    def _say(self, line: Line, role: Role, text: str, is_event: bool, images: int = 0, label: str = "") -> None:
        if not (text.strip() or images) or self._is_twin(role, is_event, text):
            return
        when = string(line.record, "timestamp")
        # A fork's copied records all have the same time, so the previous key is needed to tell equal texts apart.
        last_when, last_text, last_key = self._last
        fields = self._fields(line, role, text, last_key if when == last_when else "")
        if when and (when, text) == (last_when, last_text):
            fields["key"] = last_key
        self._last = (when, text, fields["key"])
        said = texts.typed(text) if role == "user" else text
        placeholders = ["[image]"] * images
        words = "\n\n".join(filter(None, [said, *placeholders]))
        self.held.append(relayed.or_typed(Speech(**fields, role=role, text=words, label=label)))

    def _is_twin(self, role: Role, is_event: bool, text: str) -> bool:
        """Return True if this text was already taken in its other form, item or event. If not, remember it."""
        rest = squeezed = "".join(text.split())
        if (role, not is_event, squeezed) in self._unpaired:
            self._unpaired.remove((role, not is_event, squeezed))
            return True
        if role == "assistant" and not is_event and "<proposed_plan>" in rest:  # one item for several events
            for _, was_event, shown in reversed(self._unpaired):
                if was_event:
                    rest = rest.replace(shown, "", 1)
            if rest == "<proposed_plan></proposed_plan>":
                return True
        # A twin comes before the other side speaks.
        self._unpaired = [each for each in self._unpaired[-_MAX_UNPAIRED:] if each[0] == role]
        self._unpaired.append((role, is_event, squeezed))
        return False

    def _aside(self, line: Line, role: Role | None, title: str, text: str = "", **kind: Any) -> None:
        self.held.append(Aside(**self._fields(line, title, text), role=role, title=title, text=text, **kind))
