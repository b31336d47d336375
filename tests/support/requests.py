"""One valid request for each API, with media, reasoning, tools, and fields that Passdown does not know."""

import base64

from tests.support.strategies import IMAGE, PIXEL

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
SYSTEM, ASK, ANSWER = "You maintain a bakery's site.", "What is on the menu?", "Rye and brioche."
_TOOL = {"name": "read", "description": "Read a file."}

REQUESTS = {
    "openai": {
        "model": "some-model",
        "messages": [
            {"role": "developer", "content": SYSTEM},
            {"role": "user", "name": "ada", "content": [{"type": "text", "text": ASK}, IMAGE], "novel": 1},
            {
                "role": "assistant",
                "content": None,
                "reasoning_content": "Look first.",
                "tool_calls": [
                    {
                        "id": "c1",
                        "type": "function",
                        "function": {"name": "read", "arguments": '{"path": "menu"}'},
                    }
                ],
            },
            {"role": "tool", "tool_call_id": "c1", "content": "rye, brioche"},
            {"role": "assistant", "content": ANSWER},
        ],
        "tools": [{"type": "function", "function": {**_TOOL, "parameters": SCHEMA, "strict": False}}],
    },
    "responses": {
        "store": False,
        "instructions": SYSTEM,
        "input": [
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": ASK},
                    {"type": "input_image", "image_url": IMAGE["image_url"]["url"], "detail": "auto"},
                ],
            },
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEAL"},
            {
                "type": "function_call",
                "id": "fc_1",
                "call_id": "c1",
                "name": "read",
                "arguments": '{"path": "menu"}',
            },
            {"type": "function_call_output", "call_id": "c1", "output": "rye, brioche"},
            {
                "type": "web_search_call",
                "id": "ws_1",
                "status": "completed",
                "action": {"type": "search", "query": "rye"},
            },
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": ANSWER, "annotations": []}],
            },
        ],
        "tools": [{"type": "function", **_TOOL, "parameters": SCHEMA, "strict": False}],
    },
    "anthropic": {
        "max_tokens": 100,
        "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": ASK},
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}},
                ],
            },
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Look first.", "signature": "SEAL"},
                    {"type": "tool_use", "id": "c1", "name": "read", "input": {"path": "menu"}},
                ],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "rye, brioche"}],
            },
            {"role": "assistant", "content": [{"type": "hologram", "depth": 3}]},
            {"role": "assistant", "content": ANSWER},
        ],
        "tools": [{**_TOOL, "input_schema": SCHEMA}],
    },
    "gemini": {
        "generationConfig": {"temperature": 0},
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "contents": [
            {
                "role": "user",
                "parts": [{"text": ASK}, {"inlineData": {"mimeType": "image/png", "data": PIXEL}}],
            },
            {
                "role": "model",
                "parts": [
                    {"text": "Look first.", "thought": True},
                    {"functionCall": {"name": "read", "args": {"path": "menu"}}, "thoughtSignature": "SEAL"},
                ],
            },
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "read", "response": {"output": "rye, brioche"}}}],
            },
            {"role": "model", "parts": [{"executableCode": {"code": "1"}}, {"text": ANSWER}]},
        ],
        "tools": [
            {
                "functionDeclarations": [
                    {**_TOOL, "parameters": {"type": "OBJECT", "properties": {"path": {"type": "STRING"}}}}
                ]
            }
        ],
    },
    "bedrock": {
        "inferenceConfig": {"maxTokens": 100},
        "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
        "messages": [
            {
                "role": "user",
                "content": [
                    {"text": ASK},
                    {"image": {"format": "png", "source": {"bytes": base64.b64decode(PIXEL)}}},
                ],
            },
            {
                "role": "assistant",
                "content": [
                    {"reasoningContent": {"reasoningText": {"text": "Look first.", "signature": "SEAL"}}},
                    {"toolUse": {"toolUseId": "c1", "name": "read", "input": {"path": "menu"}}},
                ],
            },
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "rye, brioche"}]}}],
            },
            {"role": "assistant", "content": [{"text": ANSWER}, {"cachePoint": {"type": "default"}}]},
        ],
        "toolConfig": {"tools": [{"toolSpec": {**_TOOL, "inputSchema": {"json": SCHEMA}}}]},
    },
}
