"""What the models' APIs demand of a conversation. Each function returns the rules that a request breaks."""

import json
import re
from itertools import pairwise

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_CONTEXT = 200_000 * 4  # characters


def refuse(handler, problems):
    """Answer as an API does that won't take a request."""
    error = {"type": "invalid_request_error", "message": "; ".join(problems[:5])}
    handler.send_response(400)
    handler.send_header("content-type", "application/json")
    handler.end_headers()
    handler.wfile.write(json.dumps({"type": "error", "error": error}).encode())


def _broken(rules):
    return [rule for rule, holds in rules.items() if not holds]


def _general(conversation):
    text = json.dumps(conversation, ensure_ascii=False)
    return {"no lone surrogates": not re.search("[\ud800-\udfff]", text), "it fits the context": len(text) <= _CONTEXT}


def _alternate(roles):
    return roles[:1] == ["user"] and all(one != other for one, other in pairwise(roles))


def anthropic(request):
    messages = [message for message in request.get("messages", []) if message["role"] != "system"]
    contents = [message["content"] for message in messages]
    contents = [[{"type": "text", "text": each}] if isinstance(each, str) else each for each in contents]

    def of(kind, blocks=None):
        every = (block for content in contents for block in content)
        return [block for block in (every if blocks is None else blocks) if block["type"] == kind]

    def is_answered(before, content):
        asked = sorted(block["id"] for block in of("tool_use", before))
        given = [
            sorted(block["tool_use_id"] for block in of("tool_result", part))
            for part in (content, content[: len(asked)])
        ]
        return given == [asked, asked]

    calls, roles = of("tool_use"), [message["role"] for message in messages]
    return _broken(
        _general(messages)
        | {
            "roles alternate, starting with the user": _alternate(roles),
            "it ends with the user": roles[-1:] == ["user"],
            "no message is empty": all(contents),
            "no text is blank": all(block["text"].strip() for block in of("text")),
            "each call's result opens the next message": all(map(is_answered, [[], *contents], [*contents, []])),
            "only the assistant calls": not any(of("tool_use", each) for each in contents[::2]),
            "ids are valid": all(_ID.fullmatch(call["id"]) for call in calls),
            "ids are unique": len({call["id"] for call in calls}) == len(calls),
            "names are valid": all(_NAME.fullmatch(call["name"]) for call in calls),
            "a call's input is an object": all(isinstance(call["input"], dict) for call in calls),
            "an error has content": all(block.get("content") for block in of("tool_result") if block.get("is_error")),
            "thinking is signed": all(block.get("signature") for block in of("thinking")),
        }
    )


def responses(request):
    items = request.get("input", [])
    kinds = ("function_call", "custom_tool_call")
    calls = {at: item for at, item in enumerate(items) if item.get("type") in kinds}
    outputs = {at: item for at, item in enumerate(items) if item.get("type", "").removesuffix("_output") in kinds}
    asked = {item["call_id"]: at for at, item in calls.items()}
    answered = {item["call_id"]: at for at, item in outputs.items() if at not in calls}
    messages = [item for item in items if item.get("type") == "message" and isinstance(item["content"], list)]
    return _broken(
        _general(items)
        | {
            "each call has a later output": asked.keys() == answered.keys()
            and all(asked[name] < answered[name] for name in asked),
            "ids are valid": all(map(_ID.fullmatch, asked)),
            "ids are unique": len(asked) == len(calls) and len(calls) * 2 == len(outputs),
            "names are valid": all(_NAME.fullmatch(call["name"]) for call in calls.values()),
            "arguments are JSON text": all(_is_json(call.get("arguments", "{}")) for call in calls.values()),
            "only the assistant has output_text": all(
                (part["type"] == "output_text") == (each["role"] == "assistant")
                for each in messages
                for part in each["content"]
            ),
            "reasoning is signed": all(
                item.get("encrypted_content") for item in items if item.get("type") == "reasoning"
            ),
        }
    )


def generated_content(request):
    contents = request.get("contents", [])

    def names(content, kind):
        return sorted(part[kind]["name"] for part in content.get("parts", []) if kind in part)

    parts = [part for content in contents for part in content["parts"]]
    return _broken(
        _general(contents)
        | {
            "roles are user and model": all(content["role"] in ("user", "model") for content in contents),
            "it starts and ends with the user": {each["role"] for each in contents[:1] + contents[-1:]} == {"user"},
            "no two replies in a row": all("user" in (one["role"], other["role"]) for one, other in pairwise(contents)),
            "no message is empty": all(content["parts"] for content in contents),
            "no text is empty": all(part["text"] for part in parts if "text" in part),
            "each call's response is in the next message": all(
                names(one, "functionCall") == names(other, "functionResponse")
                for one, other in pairwise([{}, *contents, {}])
            ),
            "thinking is signed": all(part.get("thoughtSignature") for part in parts if part.get("thought")),
        }
    )


def chat_completions(request):
    messages, waiting, is_paired = request.get("messages", []), set(), True
    for message in messages:
        if message["role"] == "tool":
            is_paired &= message.get("tool_call_id") in waiting
            waiting.discard(message.get("tool_call_id"))
        else:
            is_paired &= not waiting
            waiting = {call["id"] for call in message.get("tool_calls") or []}
    replies = [message for message in messages if message["role"] == "assistant"]
    return _broken(
        _general(messages)
        | {
            "each call's result follows it": is_paired and not waiting,
            "no reply is empty": all(each.get("content") or each.get("tool_calls") for each in replies),
        }
    )


def _is_json(text):
    try:
        return isinstance(json.loads(text), dict)
    except (TypeError, ValueError):
        return False
