"""A LangChain agent that outlives its context window.

Needs `pip install passdown[langchain] langchain-openai`.
Start `passdown worker`, then: AGENT_MODEL=<model> python examples/langchain_agent.py
OPENAI_BASE_URL and OPENAI_API_KEY choose the server.
"""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from warehouse import SYSTEM_PROMPT, TASK, WINDOW, read_aisle, report_swap

from passdown.integrations.langchain import PassdownMiddleware

agent = create_agent(
    ChatOpenAI(model=os.environ["AGENT_MODEL"]),
    system_prompt=SYSTEM_PROMPT,
    tools=[read_aisle],
    middleware=[PassdownMiddleware(context_window=WINDOW, on_swap=report_swap)],
)
print(agent.invoke({"messages": [{"role": "user", "content": TASK}]})["messages"][-1].text)
