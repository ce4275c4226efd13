"""Reads one conversation of ChatGPT's data export."""

import re
from collections.abc import Iterator
from typing import Any

from memvault.core.importing.formats.chat_tree import Chat, Node
from memvault.dates import parse_time
from memvault.events import Aside, Event, Speech, ToolCall
from memvault.text import digest
from memvault.transcripts.common.jsonl import Record, items, mapping, parsed, string

# Custom instructions and memories, which are repeated in every chat, and "Thought for 5 seconds".
_BOILERPLATE = ("user_editable_context", "model_editable_context", "reasoning_recap")
# Private characters enclose a citation or a widget: its kind, and then its arguments.
_WIDGET = re.compile("\ue200([^\ue200\ue201\ue202]*)\ue202?([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]")
_OLD_CITATION = re.compile(r"【\d+(?::\d+)?†[^】\n]{0,200}】")


def read(record: Record) -> Chat:
    chat_id = string(record, "conversation_id") or string(record, "id")
    chat = Chat(chat_id, string(record, "title"), parse_time(record.get("create_time")))
    chat.current, chat.model = string(record, "current_node"), string(record, "default_model_slug")
    entries = mapping(record, "mapping")
    for node_id in entries:
        message = mapping(entries[node_id], "message")
        node = Node(node_id, string(entries[node_id], "parent"), parse_time(message.get("create_time")))
        node.events = list(_events(chat, node, message))
        chat.nodes.append(node)
    _join_results(chat)
    return chat


def _events(chat: Chat, node: Node, message: Record) -> Iterator[Event]:
    content, about, author = (mapping(message, key) for key in ("content", "metadata", "author"))
    role, kind = string(author, "role"), string(content, "content_type")
    if role in ("", "system") or kind in _BOILERPLATE or about.get("is_visually_hidden_from_conversation"):
        return
    fields: dict[str, Any] = {"key": digest(node.id), "at": node.at}
    text = _text(content)
    if not text and not content.keys() & {"parts", "text", "result", "thoughts"}:
        chat.unknown.add(kind)
    if role == "user":
        names = (
            string(each, "name") for each in items(about, "attachments") if "image/" not in string(each, "mime_type")
        )
        if text := "\n\n".join(filter(None, [text, *(f"[file: {name}]" for name in names if name)])):
            yield Speech(**fields, role="user", text=text)
    elif not text:
        return
    elif role != "assistant":
        yield ToolCall(
            **fields,
            role="assistant",
            name=string(author, "name") or "Tool",
            output=text,
            failed=kind == "system_error",
            result_key=fields["key"],
        )
    elif kind == "thoughts":
        yield Aside(**fields, role="assistant", title="Thinking", text=text, is_thinking=True)
    elif (tool := string(message, "recipient")) not in ("", "all"):
        given = parsed(text) if tool.startswith("canmore.") else {}
        if document := string(given, "content"):  # a canvas, which is part of the answer
            yield Aside(**fields, role="assistant", title=f"Canvas: {string(given, 'name')}", text=document)
        else:
            language = "py" if tool == "python" else ""
            yield ToolCall(**fields, role="assistant", name=tool, subject=text[:400], detail=text, language=language)
    else:
        chat.model = string(about, "model_slug") or chat.model
        yield Speech(**fields, role="assistant", text=_with_sources(text, about))


def _text(content: Record) -> str:
    parts = content.get("parts")
    pieces = [_part(part) for part in parts] if isinstance(parts, list) else []
    pieces += [string(each, key) for each in items(content, "thoughts") for key in ("summary", "content")]
    pieces += [string(content, key) for key in ("title", "url", "text", "result")]
    return "\n\n".join(piece for piece in pieces if piece.strip())


def _part(part: object) -> str:
    """Return a part's words, which for speech are its transcription, or a placeholder for an image."""
    if isinstance(part, str):
        return part
    return string(part, "text") or ("[image]" if "image" in string(part, "content_type") else "")


def _with_sources(text: str, about: Record) -> str:
    """Return a reply with the markdown that ChatGPT gives for each citation, and without its private marks."""
    written = {string(each, "matched_text"): string(each, "alt") for each in items(about, "content_references")}

    def plain(found: re.Match[str]) -> str:
        name = re.match(r'\["[^"]*",\s*"([^"]*)"', found[2] or "") if found[1] == "entity" else None
        return written.get(found[0]) or (name[1] if name else "")

    return _OLD_CITATION.sub(lambda found: written.get(found[0], ""), _WIDGET.sub(plain, text))


def _join_results(chat: Chat) -> None:
    """Move a tool's answer into the call that it directly follows."""
    calls = {
        node.id: event
        for node in chat.nodes
        for event in node.events
        if isinstance(event, ToolCall) and not event.result_key
    }
    for node in chat.nodes:
        for result in node.events:
            if (
                isinstance(result, ToolCall)
                and result.result_key == result.key
                and (call := calls.pop(node.parent, None))
            ):
                call.output, call.failed, call.result_key = result.output, result.failed, result.key
                node.events = []
