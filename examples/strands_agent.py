"""A Strands agent that outlives its context window. Needs `pip install passdown[strands]`.

Start `passdown worker`, then: AGENT_MODEL=<model> python examples/strands_agent.py
OPENAI_BASE_URL and OPENAI_API_KEY choose the server.
"""

import os

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from warehouse import SYSTEM_PROMPT, TASK, WINDOW, read_aisle, report_swap

from passdown.integrations.strands import PassdownConversationManager

agent = Agent(
    model=OpenAIModel(model_id=os.environ["AGENT_MODEL"]),
    system_prompt=SYSTEM_PROMPT,
    tools=[tool(read_aisle)],
    conversation_manager=PassdownConversationManager(context_window=WINDOW, on_swap=report_swap),
    callback_handler=None,
)
print(agent(TASK))
