import asyncio

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import AuthenticationError

from examples.warehouse import SYSTEM_PROMPT, TASK, read_aisle
from passdown import Client, InputError, State
from passdown.integrations.langchain import PassdownMiddleware
from passdown.messages import HANDOFF_TITLE
from tests.support.model_server import ModelServer, error, tool_call
from tests.support.stock_check import ANSWER, assert_all_valid, stock_checker
from tests.support.workers import WorkerProcess, wait_until


def agent_of(server, middleware, **options):
    model = ChatOpenAI(model="test-model", base_url=server.url, api_key="unused")
    return create_agent(model, [read_aisle], system_prompt=SYSTEM_PROMPT, middleware=[middleware], **options)


def ask(agent, text, thread=None):
    prompt = {"messages": [{"role": "user", "content": text}]}
    return agent.invoke(prompt, {"configurable": {"thread_id": thread}} if thread else None)["messages"]


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize(("window", "reason"), [(6_000, "limit"), (200_000, "overflow")])
def test_the_handoff_replaces_the_history_in_the_agents_state(window, reason, is_async):
    swaps = []
    with stock_checker(window=6_000) as model:
        agent = agent_of(model, PassdownMiddleware(window, on_swap=swaps.append))
        messages = (
            asyncio.run(agent.ainvoke({"messages": TASK}))["messages"] if is_async else ask(agent, TASK)
        )
    assert swaps[0].reason == reason
    assert messages[0].text.startswith(HANDOFF_TITLE)
    assert ANSWER in messages[-1].text
    assert len(messages) == len(model.requests[-1]["messages"])
    assert {request["messages"][0]["content"] for request in model.requests} == {SYSTEM_PROMPT}
    assert_all_valid(model)


def test_a_handoff_made_between_two_invocations_is_swapped_in():
    middleware = PassdownMiddleware(8_000)
    with (
        ModelServer() as writer,
        WorkerProcess(**writer.environment),
        stock_checker(7, search=False) as model,
    ):
        agent = agent_of(model, middleware, checkpointer=InMemorySaver())
        ask(agent, TASK, "a")
        wait_until(lambda: Client().jobs(State.SUCCEEDED))
        wait_until(lambda: "Where things stand" in ask(agent, "Go on.", "a")[0].text)
    assert writer.calls == 1


def test_conversations_do_not_see_each_other():
    with stock_checker() as model:
        agent = agent_of(model, PassdownMiddleware(6_000), checkpointer=InMemorySaver())
        assert ANSWER in ask(agent, TASK, "a")[-1].text
        model.script.append(tool_call("passdown_search", {"query": "A1-B7:"}))
        messages = ask(agent, "What is in A1-B7?", "b")
    assert "Nothing has been handed off" in messages[2].text


def test_other_errors_pass_through():
    with ModelServer(default=error(401)) as model, pytest.raises(AuthenticationError):
        ask(agent_of(model, PassdownMiddleware(8_000)), TASK)
    assert model.calls == 1


def test_a_bad_option_fails_when_the_agent_is_built():
    with pytest.raises(InputError, match="start_at"):
        PassdownMiddleware(8_000, start_at=70)
