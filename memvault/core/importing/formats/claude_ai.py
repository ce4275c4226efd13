"""Reads one conversation of claude.ai's data export."""

from collections.abc import Iterator
from typing import Any

from memvault.core.importing.formats.chat_tree import Chat, Node
from memvault.dates import parse_time
from memvault.events import Aside, Event, Speech, ToolCall
from memvault.model import Role
from memvault.text import digest
from memvault.transcripts.common import calls
from memvault.transcripts.common.jsonl import Record, items, mapping, string

_BOOKKEEPING = ("token_budget", "flag")


def read(record: Record) -> Chat:
    chat = Chat(string(record, "uuid"), string(record, "name"), parse_time(record.get("created_at")))
    chat.current, chat.model = string(record, "current_leaf_message_uuid"), string(record, "model")
    previous = ""
    for index, message in enumerate(items(record, "chat_messages")):
        # Older exports name no parents, and list every branch's messages by time.
        parent = string(message, "parent_message_uuid") or previous
        node = Node(string(message, "uuid") or str(index), parent, parse_time(message.get("created_at")))
        node.events = list(_events(chat, node, message))
        chat.nodes.append(node)
        previous = node.id
    return chat


def _events(chat: Chat, node: Node, message: Record) -> Iterator[Event]:
    role: Role = "user" if string(message, "sender") in ("human", "user") else "assistant"

    def fields(*identity: object) -> dict[str, Any]:
        return {"key": digest(node.id, *identity), "at": node.at, "role": role}

    blocks = items(message, "content")
    if not any(string(block, "text").strip() or block.get("type") != "text" for block in blocks):
        blocks = [{"type": "text", "text": string(message, "text")}]
    events: list[Event] = []
    waiting: list[tuple[str, ToolCall]] = []
    for index, block in enumerate(blocks):
        kind, given = string(block, "type"), mapping(block, "input")
        if kind == "thinking":
            events.append(Aside(**fields(index), title="Thinking", text=string(block, "thinking"), is_thinking=True))
        elif kind == "tool_use" and block.get("name") == "artifacts" and string(given, "content"):
            title = f"Artifact: {string(given, 'title') or string(given, 'id')}"
            events.append(Aside(**fields(index), title=title, text=_artifact(given)))
        elif kind == "tool_use":
            made = calls.described(ToolCall(**fields(index), name=string(block, "name")), given)
            for call in made:
                call.changes_path = False  # the file is in the chat's sandbox, not in a repository
            events += made
            waiting += [(string(block, "id") or string(block, "name"), call) for call in made[-1:]]
        elif kind == "tool_result":
            names = string(block, "tool_use_id"), string(block, "name")
            if found := next((each for each in waiting if each[0] in names), None):
                waiting.remove(found)
                calls.complete(found[1], _output(block), bool(block.get("is_error")))
        elif (text := string(block, "text")).strip():
            events.append(Speech(**fields(index), text=text))
        elif kind == "image":
            events.append(Speech(**fields(index), text="[image]"))
        elif kind not in ("text", *_BOOKKEEPING):
            chat.unknown.add(kind)
    yield from events
    # A long paste becomes an attachment, so that may hold the user's own words.
    attached = items(message, "attachments")
    for index, each in enumerate(attached):
        title = f"Attachment: {string(each, 'file_name') or 'pasted text'}"
        yield Aside(**fields("attachment", index), title=title, text=string(each, "extracted_content"))
    named = {string(each, "file_name") for each in attached}
    for index, each in enumerate(items(message, "files")):
        if (name := string(each, "file_name")) and name not in named:
            yield Speech(**fields("file", index), text=f"[file: {name}]")


def _artifact(given: Record) -> str:
    """Return an artifact as markdown: a document as it is, and anything else as code."""
    content = string(given, "content")
    if string(given, "type") in ("text/markdown", "text/plain"):
        return content
    fence = "```"
    while fence in content:
        fence += fence
    return f"{fence}\n{content}\n{fence}"


def _output(result: Record) -> str:
    pieces = (string(each, key) for each in items(result, "content") for key in ("title", "url", "text"))
    return string(result, "content") or "\n".join(filter(None, pieces))
