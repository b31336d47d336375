"""Reading a request's true size from the usage that its provider reported."""

from collections.abc import Mapping
from typing import Any

from passdown.errors import InputError

_INPUT = ("prompt_tokens", "input_tokens", "inputTokens", "prompt_token_count", "promptTokenCount")
# Anthropic and Bedrock count cached tokens apart from the input; the others count them within it.
_CACHED_APART = (
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
)


def input_tokens(usage: Any) -> int:
    """All that the model read, cached or not. `usage` is an SDK's object, its JSON, or the number itself."""
    if usage is None or isinstance(usage, int):
        return usage or 0
    read = _first(usage, _INPUT)
    if read is None:
        raise InputError(f"usage has none of {', '.join(_INPUT)}: pass the response's usage, or a number")
    # A gateway may repeat Anthropic's fields beside an input that holds them already; its total shows that.
    written = _first(usage, ("completion_tokens", "output_tokens", "outputTokens")) or 0
    if read + written == _first(usage, ("total_tokens", "totalTokens")):
        return read
    return read + sum(_first(usage, (name,)) or 0 for name in _CACHED_APART)


def _first(usage: Any, names: tuple[str, ...]) -> int | None:
    fields = (usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None) for name in names)
    return next((field for field in fields if isinstance(field, int)), None)
