import pytest
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.session import FileSessionManager
from strands.types.exceptions import ContextWindowOverflowException

from examples.warehouse import SYSTEM_PROMPT, TASK, read_aisle
from passdown.integrations.strands import PassdownConversationManager, PassdownSlidingWindow
from passdown.messages import HANDOFF_TITLE
from tests.support.model_server import ModelServer
from tests.support.stock_check import ANSWER, assert_all_valid, stock_checker
from tests.support.workers import WorkerProcess

pytestmark = pytest.mark.filterwarnings("ignore:.*will be removed in v2:DeprecationWarning")


def agent_of(server, manager, reader=read_aisle, **options):
    model = OpenAIModel(client_args={"base_url": server.url, "api_key": "unused"}, model_id="test-model")
    options |= {"system_prompt": SYSTEM_PROMPT, "tools": [tool(reader, name="read_aisle")]}
    return Agent(model=model, conversation_manager=manager, callback_handler=None, **options)


def test_a_workers_handoff_is_swapped_in_mid_task():
    swaps = []
    passdown = PassdownConversationManager(8_000, on_swap=swaps.append)

    def slow_reader(aisle: int) -> str:
        """Takes as long as the worker does."""
        passdown.manager.wait(60)
        return read_aisle(aisle)

    with ModelServer() as writer, WorkerProcess(**writer.environment), stock_checker(window=8_000) as model:
        answer = agent_of(model, passdown, slow_reader)(TASK)
    assert ANSWER in str(answer)
    assert {(swap.reason, swap.handoff.facts_only) for swap in swaps} == {("ready", False)}
    assert_all_valid(model)


def test_an_overflow_is_retried_with_a_handoff():
    swaps = []
    with stock_checker(window=6_000) as model:
        answer = agent_of(model, PassdownConversationManager(200_000, on_swap=swaps.append))(TASK)
    assert ANSWER in str(answer)
    assert swaps[0].reason == "overflow"
    assert_all_valid(model)


@pytest.mark.parametrize(
    "new_manager",
    [lambda: PassdownConversationManager(8_000), lambda: PassdownSlidingWindow(6, pin_first=1)],
    ids=["handoff", "window"],
)
def test_a_saved_session_is_restored_as_it_was_left(new_manager, tmp_path):
    def restored():
        return agent_of(model, new_manager(), session_manager=FileSessionManager("chat", str(tmp_path)))

    with stock_checker(search=False) as model:
        for prompt in (TASK, "Thanks.", "Anything else?"):
            agent = restored()
            agent(prompt)
            assert len(agent.messages) < 24
            assert restored().messages == agent.messages
    assert TASK in agent.messages[0]["content"][0]["text"]
    assert_all_valid(model)


def test_a_session_saved_under_the_default_manager_can_be_taken_over(tmp_path):
    with stock_checker(search=False) as model:
        agent_of(model, None, session_manager=FileSessionManager("chat", str(tmp_path)))(TASK)
        saved = FileSessionManager("chat", str(tmp_path))
        agent = agent_of(model, PassdownConversationManager(8_000), session_manager=saved)
        agent("Thanks.")
    assert agent.messages[0]["content"][0]["text"].startswith(HANDOFF_TITLE)


@pytest.mark.parametrize("proactive", [True, False])
def test_the_window_makes_room_before_or_after_an_overflow(proactive):
    window = PassdownSlidingWindow(proactive_compression=proactive, context_window=5_000)
    with stock_checker(search=False, window=5_000) as model:
        assert str(agent_of(model, window)(TASK)).strip() == "Done."
    assert (model.answered == model.calls) is proactive
    assert_all_valid(model)


@pytest.mark.parametrize("new_manager", [lambda: PassdownConversationManager(8_000), PassdownSlidingWindow])
def test_an_overflow_that_nothing_can_cure_is_raised(new_manager):
    with ModelServer(window=10) as model, pytest.raises(ContextWindowOverflowException):
        agent_of(model, new_manager())(TASK)
    assert model.calls == 1
