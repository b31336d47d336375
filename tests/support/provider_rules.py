"""The history rules that providers enforce with a 400. It shares no code with Passdown."""

import json
import re
from collections import Counter
from itertools import pairwise

NAME = r"[a-zA-Z0-9_-]{1,64}"


def violations(request, format):
    """Every rule that a request breaks. A bare list stands for the request that holds it."""
    key, check = _CHECKS[format]
    request = request if isinstance(request, dict) else {key: request}
    return list(check(request[key], request))


def _illegal(what, value, pattern):
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        yield f"illegal {what}: {value!r}"


def _repeated(what, values):
    return [f"repeated {what}: {value!r}" for value, count in Counter(values).items() if count > 1]


def _blank(text):
    return not isinstance(text, str) or not text.strip()


def _openai(messages, _):
    waiting = []
    for at, message in enumerate(messages):
        role, content = message.get("role"), message.get("content")
        if role in ("tool", "function"):
            answered = message.get("tool_call_id") if role == "tool" else ("legacy", message.get("name"))
            if answered in waiting:
                waiting.remove(answered)
            else:
                yield f"{at}: orphan result {answered!r}"
            if not isinstance(content, str) and (not content or any(b["type"] != "text" for b in content)):
                yield f"{at}: a result must be text"
            continue
        if waiting:
            yield f"{at}: unanswered calls {waiting}"
        waiting = [call.get("id") for call in message.get("tool_calls") or []]
        yield from _repeated("id", waiting)
        if message.get("function_call"):
            waiting.append(("legacy", message["function_call"]["name"]))
        yield from _openai_message(at, message)
    if waiting:
        yield f"unanswered calls {waiting}"


def _openai_message(at, message):
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    if role not in ("system", "developer", "user", "assistant"):
        yield f"{at}: unknown role {role!r}"
    if calls == [] or (calls and role != "assistant"):
        yield f"{at}: misplaced or empty tool_calls"
    if content == [] or not (content or calls or message.get("function_call") or message.get("refusal")):
        yield f"{at}: no content"
    if role != "user" and isinstance(content, list) and any(b["type"] == "image_url" for b in content):
        yield f"{at}: an image outside the user role"
    for call in calls or []:
        yield from _illegal("id", call.get("id"), r".{1,40}")
        if call.get("type") != "custom":
            yield from _illegal("name", call["function"].get("name"), NAME)
            yield from _illegal("arguments", call["function"].get("arguments"), r"(?s).*")


def _responses(items, _):
    if isinstance(items, str):
        return
    waiting = {}
    for at, item in enumerate(items):
        kind = item.get("type", "message")
        if kind.endswith("_call") and "call_id" in item:
            yield from _illegal("id", item["call_id"], r".{1,64}")
            waiting[item["call_id"]] = kind
        elif kind.endswith("_output") and waiting.pop(item.get("call_id"), None) != kind.removesuffix(
            "_output"
        ):
            yield f"{at}: orphan output {item.get('call_id')!r}"
        elif kind == "reasoning":
            after = items[at + 1] if at + 1 < len(items) else {}
            if not item.get("id") or not _is_reply(after):
                yield f"{at}: reasoning without its following item"
        elif kind == "message":
            yield from _responses_message(at, item)
    yield from (f"unanswered call {id!r}" for id in waiting)
    yield from _repeated("item id", [item["id"] for item in items if item.get("id")])
    calls = [item for item in items if item.get("type", "").endswith("_call") and "call_id" in item]
    yield from _repeated("id", [call["call_id"] for call in calls])
    for call in calls:
        yield from _illegal("name", call.get("name", "built_in"), NAME)


def _is_reply(item):
    return item.get("role") == "assistant" or item.get("type", "").endswith(("_call", "reasoning"))


def _responses_message(at, item):
    if not item.get("content"):
        yield f"{at}: no content"
    elif isinstance(item["content"], list):
        for block in item["content"]:
            if (item["role"] == "assistant") != (block["type"] in ("output_text", "refusal")):
                yield f"{at}: {block['type']} in the {item['role']} role"


def _turns(turns):
    """For APIs of two roles. A turn is (role, blocks), and a block is (kind, id or None)."""
    if turns and turns[0][0] != "user":
        yield "the user must speak first"
    calls = []
    for at, (role, blocks) in enumerate([*turns, ("user", [("text", None)])]):
        kinds = [kind for kind, _ in blocks]
        results = [id for kind, id in blocks if kind == "result"]
        if role not in ("user", "assistant") or not blocks:
            yield f"{at}: an empty turn or an unknown role"
        if Counter(results) != Counter(calls):
            yield f"{at}: results {results} for calls {calls}"
        if kinds[: len(results)] != ["result"] * len(results):
            yield f"{at}: results must come first"
        if ("call" in kinds and role != "assistant") or (results and role != "user"):
            yield f"{at}: a call or result in the wrong role"
        calls = [id for kind, id in blocks if kind == "call"]


def _anthropic(messages, request):
    def listed(content):
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    def summary(block):
        kind = {"tool_use": "call", "tool_result": "result"}.get(block["type"], "other")
        return kind, block.get("tool_use_id", block.get("id"))

    yield from _turns([(m["role"], [summary(block) for block in listed(m["content"])]) for m in messages])
    blocks = [block for message in messages for block in listed(message["content"])]
    yield from _repeated("id", [block["id"] for block in blocks if block["type"] == "tool_use"])
    inner = [item for b in blocks if b["type"] == "tool_result" for item in listed(b.get("content") or [])]
    for block in [*blocks, *inner, *listed(request.get("system") or [])]:
        yield from _anthropic_block(block)


def _anthropic_block(block):
    if block["type"] == "text" and _blank(block["text"]):
        yield "blank text"
    if block["type"] == "thinking" and not block.get("signature"):
        yield "unsigned thinking"
    if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
        yield "an error without content"
    if block["type"] == "tool_use":
        yield from _illegal("id", block["id"], r"[a-zA-Z0-9_-]+")
        yield from _illegal("name", block["name"], NAME)
        if not isinstance(block["input"], dict):
            yield "input must be an object"
    if block["type"] == "image" and block["source"]["type"] == "base64":
        yield from _illegal("image", block["source"].get("data"), r"[A-Za-z0-9+/]+=*")
        yield from _illegal("media type", block["source"]["media_type"], r"image/(png|jpeg|gif|webp)")


def _gemini(contents, _):
    def summary(part):
        if call := part.get("functionCall") or part.get("function_call"):
            return "call", call["name"]
        if response := part.get("functionResponse") or part.get("function_response"):
            is_sound = response.get("name") and isinstance(response.get("response"), dict)
            return "result", response["name"] if is_sound else "(malformed)"
        return "other", None

    if isinstance(contents, str):
        return
    roles = {"user": "user", "model": "assistant"}
    turns = [(roles.get(turn.get("role", "user")), [*map(summary, turn["parts"])]) for turn in contents]
    yield from _turns(turns)
    for (before, _), (_, blocks) in pairwise(turns):
        if before != "user" and any(kind == "call" for kind, _ in blocks):
            yield "a call must follow a user turn"
    for part in (part for turn in contents for part in turn["parts"]):
        if not part or part == {"text": ""}:
            yield "an empty part"


def _bedrock(messages, request):
    def summary(block):
        kind = "call" if "toolUse" in block else "result" if "toolResult" in block else "other"
        return kind, (block.get("toolUse") or block.get("toolResult") or {}).get("toolUseId")

    yield from _turns([(message["role"], [*map(summary, message["content"])]) for message in messages])
    if any(before["role"] == after["role"] for before, after in pairwise(messages)):
        yield "roles must alternate"
    blocks = [block for message in messages for block in message["content"]]
    calls = [block["toolUse"] for block in blocks if "toolUse" in block]
    yield from _repeated("id", [call["toolUseId"] for call in calls])
    for call in calls:
        yield from _illegal("id", call["toolUseId"], r"[a-zA-Z0-9_.:-]{1,64}")
        yield from _illegal("name", call["name"], NAME)
        if not isinstance(call["input"], dict):
            yield "input must be an object"
    inner = [item for block in blocks for item in block.get("toolResult", {}).get("content", [])]
    everything = [*blocks, *inner, *request.get("system", [])]
    yield from ("blank text" for block in everything if "text" in block and _blank(block["text"]))
    yield from _repeated(
        "document", [block["document"]["name"] for block in everything if "document" in block]
    )


def _context(items, _):
    def as_chat(item):
        calls = [
            {"id": str(hash(call["call_id"])), "function": {"name": "any", "arguments": call["arguments"]}}
            for call in item["tool_calls"]
        ]
        content = item["content"] or (json.dumps(item["images"]) if item["images"] else "")
        answers = str(hash(item["tool_call_id"]))
        return {
            "role": item["role"],
            "content": content,
            "tool_calls": calls or None,
            "tool_call_id": answers,
        }

    # It records one call a message, so neighbours that hold calls are one round.
    chat = []
    for message in map(as_chat, items):
        if chat and chat[-1]["tool_calls"] and message["tool_calls"]:
            chat[-1]["tool_calls"] += message["tool_calls"]
        else:
            chat.append(message)
    return _openai(chat, None)


_CHECKS = {
    "openai": ("messages", _openai),
    "responses": ("input", _responses),
    "anthropic": ("messages", _anthropic),
    "gemini": ("contents", _gemini),
    "bedrock": ("messages", _bedrock),
    "context": ("items", _context),
}
