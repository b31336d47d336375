"""The stock recipe: Celery with the messages as task arguments, and one openai call on all of them."""

import os
from functools import cache

from celery import Celery
from openai import OpenAI

_PROMPT = "Write a handoff document in Markdown, so that a new agent can carry on from this transcript."


def create_app(redis_url: str) -> Celery:
    app = Celery("stock", broker=redis_url, backend=redis_url, set_as_current=False)
    app.task(name="migrate", shared=False)(migrate)
    return app


def migrate(messages: list[dict]) -> str:
    lines = []
    for message in messages:
        lines.append(f"[{message['role']}] {_text(message.get('content'))}")
        lines += [
            f"[call] {call['function']['name']} {call['function']['arguments']}"
            for call in message.get("tool_calls", ())
        ]
    request = [{"role": "system", "content": _PROMPT}, {"role": "user", "content": "\n".join(lines)}]
    completion = _openai().chat.completions.create(model="test-model", messages=request, max_tokens=1_000)
    return completion.choices[0].message.content


def _text(content: str | list[dict] | None) -> str:
    return " ".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


@cache
def _openai() -> OpenAI:
    return OpenAI(base_url=os.environ["OPENAI_BASE_URL"], api_key="none", max_retries=100)


if url := os.environ.get("STOCK_REDIS_URL"):
    app = create_app(url)
