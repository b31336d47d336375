"""The system prompt and tool definitions that sit beside the list in a request body, in any spelling."""

from collections.abc import Iterator, Mapping
from typing import Any

from passdown.formats import notes
from passdown.formats.document import Path, value_at
from passdown.formats.fields import blocks, either, string
from passdown.messages import Message, Source, Text, ToolSpec

SYSTEM_FIELD = "system field"
"""The `Source.format` of a system prompt that was no entry of the list."""

_SYSTEM_PATHS: tuple[Path, ...] = (
    ("system",),
    ("instructions",),
    ("systemInstruction",),
    ("system_instruction",),
    ("systemPrompt",),
    ("system_prompt",),
    ("config", "systemInstruction"),
    ("config", "system_instruction"),
    ("data", "systemPrompt"),
    ("data", "system_prompt"),
)
_TOOL_PATHS: tuple[Path, ...] = (
    ("tools",),
    ("functions",),
    ("toolConfig", "tools"),
    ("config", "tools"),
    ("agent", "tool_definitions"),
)
_GEMINI_TYPES = ("OBJECT", "ARRAY", "STRING", "NUMBER", "INTEGER", "BOOLEAN", "NULL")
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "inputSchema")


def system_path(body: Mapping[str, Any]) -> Path | None:
    return next((path for path in _SYSTEM_PATHS if value_at(body, path)), None)


def read_system(body: Mapping[str, Any]) -> tuple[Message, ...]:
    if (path := system_path(body)) is None:
        return ()
    field = value_at(body, path)
    content = field.get("parts", field) if isinstance(field, dict) else field
    parts = blocks(content, _read_system_block)
    return (Message("system", parts, source=Source(SYSTEM_FIELD, field, parts)),)


def _read_system_block(block: Mapping[str, Any]) -> Text | None:
    text = block.get("text", value_at(block, ("guardContent", "text", "text")))
    if text is not None:
        return Text(string(text))
    return None if "cachePoint" in block else notes.omitted("a block of the system prompt that is not text")


def read_tools(body: Mapping[str, Any]) -> tuple[ToolSpec, ...]:
    lists = [tools for path in _TOOL_PATHS if isinstance(tools := value_at(body, path), list)]
    return tuple(spec for tools in lists for tool in tools for spec in _specs(tool))


def _specs(tool: Any) -> Iterator[ToolSpec]:
    if not isinstance(tool, dict):
        return
    for declared in either(tool, "functionDeclarations", "function_declarations") or ():
        yield from _specs(declared)
    tool = either(tool, "function", "custom", "toolSpec") or tool
    if name := string(tool.get("name")):
        schema = either(tool, *_SCHEMA_KEYS) or {}
        yield ToolSpec(name, string(tool.get("description")), dict(_json_schema(schema.get("json", schema))))


def _json_schema(schema: Any) -> Any:
    """Gemini spells its type names in capitals."""
    if isinstance(schema, list):
        return [_json_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and value in _GEMINI_TYPES else _json_schema(value)
        for key, value in schema.items()
    }
