"""Writes made-up data exports of ChatGPT and claude.ai."""

import json
import uuid
import zipfile
from datetime import UTC, datetime

START = datetime(2025, 3, 1, 9, tzinfo=UTC).timestamp()


class Conversation:
    """A tree of messages. Each is added below `last`, which a test moves to make a branch."""

    def __init__(self, title, start=START):
        self.id, self.title, self.start, self.time = str(uuid.uuid4()), title, start, start
        self.messages, self.last = [], None

    def add(self, role, content, **fields):
        self.time += 60.25
        self.messages.append({"id": str(uuid.uuid4()), "parent": self.last, "at": self.time} | fields)
        self.messages[-1] |= {"role": role, "content": content}
        self.last = self.messages[-1]["id"]
        return self

    def talk(self, *texts):
        for index, text in enumerate(texts):
            self.add("assistant" if index % 2 else "user", text)
        return self

    def after(self, text):
        """Go on after the message with this text, or from the start if that is None."""
        self.last = next((message["id"] for message in self.messages if message["content"] == text), None)
        return self

    def chatgpt(self):
        nodes = {"root": {"id": "root", "message": None, "parent": None, "children": []}}
        for each in self.messages:
            content = each["content"]
            message = {
                "id": each["id"],
                "author": {"role": each["role"], "name": each.get("name"), "metadata": {}},
                "create_time": each["at"],
                "update_time": None,
                "content": {"content_type": "text", "parts": [content]} if isinstance(content, str) else content,
                "status": "finished_successfully",
                "end_turn": True,
                "weight": 1.0,
                "metadata": {"model_slug": "gpt-4o", "request_id": each["id"]} | each.get("metadata", {}),
                "recipient": each.get("recipient", "all"),
            }
            parent = each["parent"] or "root"
            nodes[each["id"]] = {"id": each["id"], "message": message, "parent": parent, "children": []}
            nodes[parent]["children"].append(each["id"])
        times = {"create_time": self.start, "update_time": self.time}
        return {"title": self.title, **times, "mapping": nodes, "current_node": self.last, "conversation_id": self.id}

    def claude_ai(self):
        def stamp(seconds):
            return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

        messages = []
        for each in self.messages:
            is_text = isinstance(each["content"], str)
            messages.append(
                {
                    "uuid": each["id"],
                    "text": each["content"] if is_text else "This block is not supported on your current device yet.",
                    "content": [{"type": "text", "text": each["content"]}] if is_text else each["content"],
                    "sender": "human" if each["role"] == "user" else "assistant",
                    "created_at": stamp(each["at"]),
                    "attachments": each.get("attachments", []),
                    "files": each.get("files", []),
                    "parent_message_uuid": each["parent"] or "00000000-0000-4000-8000-000000000000",
                }
            )
        times = {"created_at": stamp(self.start), "updated_at": stamp(self.time)}
        return {"uuid": self.id, "name": self.title, **times, "chat_messages": messages}


def as_json(host, *conversations):
    return json.dumps([each.chatgpt() if host == "chatgpt" else each.claude_ai() for each in conversations])


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path
