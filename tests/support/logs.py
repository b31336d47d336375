"""One small log of each agent, all of the same conversation, and ways to write more."""

import json

from tests.support.requests import ANSWER, ASK

ARGUMENTS, OUTPUT = {"path": "menu"}, "rye, brioche"


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def claude(uuid, parent, kind, content, id=None, **fields):
    message = {"role": kind, "content": content} | ({"id": id or uuid} if kind == "assistant" else {})
    return {"type": kind, "uuid": uuid, "parentUuid": parent, "message": message, **fields}


def tool_use(id, name="read"):
    return [{"type": "tool_use", "id": id, "name": name, "input": ARGUMENTS}]


def tool_result(id, content=OUTPUT, **fields):
    return [{"type": "tool_result", "tool_use_id": id, "content": content, **fields}]


def codex(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


def codex_says(role, text):
    kind = "output_text" if role == "assistant" else "input_text"
    return codex("response_item", type="message", role=role, content=[{"type": kind, "text": text}])


def pi(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


LOGS = {
    "claude-code": [
        {"type": "file-history-snapshot", "messageId": "a"},
        claude("a", None, "user", ASK),
        claude("b", "a", "assistant", tool_use("c1")),
        claude("c", "b", "user", tool_result("c1")),
        claude("d", "c", "assistant", [{"type": "text", "text": ANSWER}]),
    ],
    "codex": [
        codex("session_meta", id="s"),
        codex_says("user", ASK),
        codex("event_msg", type="user_message", message=ASK),
        codex(
            "response_item", type="function_call", call_id="c1", name="read", arguments=json.dumps(ARGUMENTS)
        ),
        codex("response_item", type="function_call_output", call_id="c1", output=OUTPUT),
        codex("event_msg", type="agent_message", message=ANSWER),
        codex_says("assistant", ANSWER),
    ],
    "pi": [
        {"type": "session", "id": "s"},
        pi("user", [{"type": "text", "text": ASK}]),
        pi("assistant", [{"type": "toolCall", "id": "c1", "name": "read", "arguments": ARGUMENTS}]),
        pi("toolResult", [{"type": "text", "text": OUTPUT}], toolCallId="c1", toolName="read", isError=False),
        pi("assistant", [], stopReason="aborted"),
        pi("assistant", [{"type": "text", "text": ANSWER}]),
    ],
    "gemini-cli": {
        "sessionId": "s",
        "projectHash": "h",
        "messages": [
            {"id": "1", "type": "user", "content": ASK},
            {"id": "2", "type": "info", "content": "An update is available."},
            {
                "id": "3",
                "type": "gemini",
                "content": "",
                "thoughts": [{"subject": "Menu", "description": "Look first."}],
                "toolCalls": [
                    {
                        "id": "c1",
                        "name": "read",
                        "args": ARGUMENTS,
                        "status": "success",
                        "result": [{"functionResponse": {"name": "read", "response": {"output": OUTPUT}}}],
                    }
                ],
            },
            {"id": "4", "type": "gemini", "content": ANSWER},
        ],
    },
    "atif": {
        "schema_version": "ATIF-v1.2",
        "steps": [
            {"step_id": 1, "source": "user", "message": ASK},
            {"step_id": 2, "source": "agent", "message": "", "reasoning_content": "Look first."},
            {
                "step_id": 3,
                "source": "agent",
                "message": "",
                "reasoning_content": "Look first.",
                "tool_calls": [
                    {"tool_call_id": "functions.read:0", "function_name": "read", "arguments": ARGUMENTS}
                ],
                "observation": {"results": [{"source_call_id": "functions.read:0", "content": OUTPUT}]},
            },
            {"step_id": 4, "source": "agent", "message": ANSWER},
        ],
    },
    "langchain": {
        "values": {
            "messages": [
                {"type": "human", "content": [{"type": "text", "text": ASK}], "id": "1"},
                {
                    "type": "ai",
                    "content": "",
                    "tool_calls": [{"id": "c1", "name": "read", "args": ARGUMENTS}],
                },
                {"type": "tool", "content": OUTPUT, "tool_call_id": "c1", "status": "success"},
                {"type": "ai", "content": ANSWER, "additional_kwargs": {"reasoning_content": "Done."}},
            ]
        }
    },
    "strands": [
        {
            "role": "user",
            "content": [{"text": ASK}],
            "trackingId": "1",
            "metadata": {"custom": {"pinned": True}},
        },
        {
            "role": "assistant",
            "content": [
                {"reasoning": {"text": "Look first.", "signature": "SEAL"}},
                {"toolUse": {"toolUseId": "c1", "name": "read", "input": ARGUMENTS}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"toolResult": {"toolUseId": "c1", "status": "success", "content": [{"text": OUTPUT}]}}
            ],
            "metadata": {"custom": {"team": "web"}},
        },
        {"role": "assistant", "content": [{"text": ANSWER}]},
    ],
    "context": {
        "items": [
            {"role": "user", "content": ASK, "messageId": "1", "agentId": "", "createdAt": 5},
            {
                "role": "assistant",
                "content": "",
                "toolCalls": [{"name": "read", "arguments": json.dumps(ARGUMENTS), "callId": "c1"}],
            },
            {"role": "tool", "content": OUTPUT, "toolCallId": "c1"},
            {"role": "assistant", "content": ANSWER, "agentId": "baker"},
        ],
        "handoffs": [{"id": "h", "fromAgent": "host", "toAgent": "baker", "reason": "bread"}],
    },
}
