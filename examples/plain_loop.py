"""A plain agent loop that outlives its context window.

Start `passdown worker`, then: AGENT_MODEL=<model> python examples/plain_loop.py
OPENAI_BASE_URL and OPENAI_API_KEY choose the server.
"""

import json
import os

from openai import BadRequestError, OpenAI
from warehouse import SYSTEM_PROMPT, TASK, WINDOW, read_aisle, report_swap

from passdown import SessionManager, search_tool

READ_AISLE = {
    "name": "read_aisle",
    "description": read_aisle.__doc__,
    "parameters": {"type": "object", "properties": {"aisle": {"type": "integer"}}, "required": ["aisle"]},
}
tools = [{"type": "function", "function": READ_AISLE}, search_tool()]
messages = [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": TASK}]
model = OpenAI()

with SessionManager(context_window=WINDOW, tools=tools, on_swap=report_swap) as manager:
    functions = {"read_aisle": read_aisle, "passdown_search": manager.search}
    while True:
        messages = manager.prepare(messages)
        try:
            response = model.chat.completions.create(
                model=os.environ["AGENT_MODEL"], messages=messages, tools=tools
            )
        except BadRequestError as error:
            messages = manager.recover(messages, error)
            continue
        manager.record_usage(response.usage)

        reply = response.choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            output = functions[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})

print(reply.content)
