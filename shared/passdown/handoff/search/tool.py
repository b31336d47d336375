"""The tool with which a new agent searches the old session."""

from copy import deepcopy
from typing import Any

from passdown.errors import InputError
from passdown.messages import ToolSpec

# The host supplies the job's id, so a model can search no session but its own.
SEARCH_TOOL = ToolSpec(
    name="passdown_search",
    description=(
        "Search the earlier part of this conversation, which the handoff replaced. "
        "Use it for a detail that the handoff left out, before asking the user or redoing work."
    ),
    parameters={
        "type": "object",
        "properties": {
            "query": {
                "type": "string",
                "description": "A few words, a path or an identifier; or a citation such as #12, to read it.",
            }
        },
        "required": ["query"],
    },
)


def search_tool(format: str = "openai") -> dict[str, Any]:
    """The definition of `passdown_search`, as one entry of that API's list of tools."""
    named = {"name": SEARCH_TOOL.name, "description": SEARCH_TOOL.description}
    schema = deepcopy(SEARCH_TOOL.parameters)
    definitions: dict[str, dict[str, Any]] = {
        "openai": {"type": "function", "function": {**named, "parameters": schema}},
        "responses": {"type": "function", **named, "parameters": schema, "strict": False},
        "anthropic": {**named, "input_schema": schema},
        "gemini": {"functionDeclarations": [{**named, "parameters": schema}]},
        "bedrock": {"toolSpec": {**named, "inputSchema": {"json": schema}}},
    }
    if format not in definitions:
        raise InputError(f"no tool definition for {format!r}: choose from {', '.join(definitions)}")
    return definitions[format]
