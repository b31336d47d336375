"""The registry. Each name is a module in `adapters/`."""

# Name: whether it is a target too. Detection asks in this order, so the least distinctive come last.
_FORMATS = {
    "context": True,
    "anthropic": True,
    "openai": True,
}

DETECTION_ORDER = tuple(_FORMATS)
SOURCES = DETECTION_ORDER[::-1]
TARGETS = tuple(name for name in SOURCES if _FORMATS[name])
