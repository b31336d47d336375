"""A conversation that you build by hand, and export to any provider."""

from passdown.context.chat import ChatContext
from passdown.context.images import ImageContent
from passdown.context.items import (
    AgentHandoff,
    ChatContent,
    ChatMessage,
    ChatRole,
    FunctionCall,
    FunctionCallOutput,
)

__all__ = [
    "AgentHandoff",
    "ChatContent",
    "ChatContext",
    "ChatMessage",
    "ChatRole",
    "FunctionCall",
    "FunctionCallOutput",
    "ImageContent",
]
