"""The registry. Each name is a module in `adapters/`."""

# Name: whether it is a target too. Detection asks in this order, so the least distinctive come last.
_FORMATS = {
    "atif": False,
    "gemini-cli": False,
    "claude-code": False,
    "codex": False,
    "pi": False,
    "langchain": False,
    "gemini": True,
    "responses": True,
    "context": True,
    "strands": False,
    "bedrock": True,
    "anthropic": True,
    "openai": True,
}

DETECTION_ORDER = tuple(_FORMATS)
SOURCES = DETECTION_ORDER[::-1]
TARGETS = tuple(name for name in SOURCES if _FORMATS[name])
