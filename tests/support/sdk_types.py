"""Validating requests against the official SDKs' own types. No client is made and nothing is sent."""

from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter


def check_with_sdk(request, format):
    """Raises what the SDK's validator raises."""
    {
        "openai": _openai,
        "responses": _responses,
        "anthropic": _anthropic,
        "gemini": _gemini,
        "bedrock": _bedrock,
    }[format](request)


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def _check_each(kind, items):
    for item in items:
        _drain(_adapter(kind).validate_python(item))


def _drain(value):
    """Pydantic validates an `Iterable` field only as it is consumed."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            _drain(item)


def _openai(request):
    from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolUnionParam

    _check_each(ChatCompletionMessageParam, request["messages"])
    _check_each(ChatCompletionToolUnionParam, request.get("tools", []))


def _responses(request):
    from openai.types.responses import ResponseInputItemParam, ToolParam

    _check_each(ResponseInputItemParam, request["input"])
    _check_each(ToolParam, request.get("tools", []))


def _anthropic(request):
    from anthropic.types import MessageParam, TextBlockParam, ToolParam

    _check_each(MessageParam, request["messages"])
    _check_each(str | list[TextBlockParam], [request.get("system", "")])
    _check_each(ToolParam, request.get("tools", []))


def _gemini(request):
    from google.genai.types import Content, Tool

    for content in [*request["contents"], request.get("systemInstruction", {})]:
        Content.model_validate(content)
    for tool in request.get("tools", []):
        Tool.model_validate(tool)


@cache
def _converse_shape():
    from botocore.session import get_session

    return get_session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


def _bedrock(request):
    from botocore.validate import validate_parameters

    validate_parameters({"modelId": "any", **request}, _converse_shape())
