import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest

from benchmarks.sessions import generated_session
from passdown import AsyncSessionManager, BudgetError, Client, InputError, SessionManager, State, formats
from passdown.messages import HANDOFF_TITLE
from passdown.settings import Settings
from passdown.tokens import count_session
from tests.support.chats import busywork, call, user
from tests.support.model_server import ModelServer
from tests.support.provider_rules import violations
from tests.support.redis_server import RedisServer
from tests.support.replay import replay
from tests.support.workers import WorkerProcess, wait_until

WINDOW = 16_000
OVERFLOW = RuntimeError("prompt is too long: 16001 tokens > 16000 maximum")


def size(messages):
    return count_session(formats.read(messages))


def filled(share, system="You fix bugs."):
    messages = [{"role": "system", "content": system}, user("Tidy the helpers. Never touch vendor/.")]
    while size(messages) < share * WINDOW:
        messages += busywork(1, f"topic{len(messages)}")
    return messages


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A client of a store that has a worker with a model."""
    home = tmp_path_factory.mktemp("served")
    with ModelServer() as model, WorkerProcess(**model.environment, PASSDOWN_HOME=home):
        yield Client(Settings(home=home))


@pytest.fixture
def dead_redis():
    with RedisServer() as redis:
        redis.kill()
        yield Client(Settings(redis_url=redis.url))


@pytest.fixture
def swaps():
    return []


@pytest.fixture
def manager(swaps):
    """Its store has no worker."""
    with SessionManager(WINDOW, on_swap=swaps.append) as manager:
        yield manager


@pytest.mark.parametrize("messages", [[], filled(0.6)], ids=["empty", "roomy"])
def test_a_session_with_room_is_left_alone(manager, messages):
    assert manager.prepare(messages) is messages
    assert manager.wait(0)


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic", "gemini", "bedrock"])
def test_the_handoff_is_swapped_in_and_later_messages_stay(served, swaps, format):
    chat = filled(0.72)
    later = busywork(2, "later")
    first, grown = (formats.write(formats.read(messages), format) for messages in (chat, chat + later))
    untouched = deepcopy(grown)
    manager = SessionManager(WINDOW, client=served, on_swap=swaps.append)

    assert manager.prepare(first) is first
    assert manager.wait(60)
    request = manager.prepare(grown)

    field = next(key for key in ("messages", "input", "contents") if key in request)
    assert request[field][-4:] == grown[field][-4:]
    assert grown == untouched
    assert violations(request, format) == []
    assert [(swap.reason, swap.handoff.facts_only) for swap in swaps] == [("ready", False)]
    assert size(request) == swaps[0].tokens_after < WINDOW / 2
    assert "topic2_0_helper_17(" in manager.search("topic2_0_helper_17")


def test_the_async_manager_does_the_same(served):
    async def run(messages):
        async with AsyncSessionManager(WINDOW, client=served) as manager:
            assert await manager.prepare(messages) is messages
            await manager.wait(60)
            return await manager.prepare(messages), await manager.search("vendor")

    messages, found = asyncio.run(run(filled(0.72)))
    assert "Where things stand" in messages[1]["content"]
    assert "g1#2 user:" in found


def test_a_handoff_of_edited_messages_is_discarded(served, swaps, caplog):
    manager, messages = SessionManager(WINDOW, client=served, on_swap=swaps.append), filled(0.72)
    manager.prepare(messages)
    manager.wait(60)
    messages[1]["content"] = "Leave the helpers alone after all."
    assert manager.prepare(messages) is messages
    assert "discarded" in caplog.text
    assert manager.wait(0), "it must not submit again at once"
    assert swaps == []


def test_one_session_has_one_job_however_many_turns_and_threads(manager):
    messages = filled(0.72)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(manager.prepare, [[*messages, user(f"Turn {n}.")] for n in range(40)]))
    wait_until(Client().jobs)
    manager.close()
    wait_until(lambda: Client().jobs(State.CANCELLED))
    assert len(Client().jobs()) == 1


def test_two_managers_of_one_session_never_get_each_others_messages(served):
    chats = [[*filled(0.72), user(f"This is branch {name}.")] for name in "AB"]
    managers = [SessionManager(WINDOW, client=served, session_id="shared") for _ in chats]
    for manager, chat in zip(managers, chats, strict=True):
        manager.prepare(chat)
    for manager, chat, other in zip(managers, chats, "BA", strict=True):
        manager.wait(60)
        assert f"branch {other}" not in str(manager.prepare(chat))


def test_at_the_limit_it_builds_the_handoff_itself_and_says_so(manager, swaps, caplog):
    messages = filled(0.95)
    prepared = manager.prepare(messages)
    assert prepared[0] is messages[0]
    assert "Never touch vendor/." in prepared[1]["content"]
    assert "Facts only" in prepared[1]["content"]
    assert prepared[-1] is messages[-1]
    assert [swap.reason for swap in swaps] == ["limit"]
    assert "locally" in caplog.text


def test_with_redis_down_it_hands_off_and_can_still_search(dead_redis, swaps):
    manager, messages = SessionManager(WINDOW, client=dead_redis, on_swap=swaps.append), filled(0.72)
    manager.prepare(messages)
    manager.wait(60)
    assert "queue could not be reached" in manager.prepare(messages)[1]["content"]
    assert [swap.reason for swap in swaps] == ["queue"]
    assert "topic2_0_helper_17(" in manager.search("topic2_0_helper_17")
    assert manager.search(" ").startswith("Cannot search")


def test_a_redis_that_never_answers_holds_up_no_turn():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(Settings(redis_url=f"redis://127.0.0.1:{silent.getsockname()[1]}"), timeout=3_600)
        with SessionManager(WINDOW, client=client) as manager:
            messages = manager.prepare(filled(0.72))
            assert not manager.wait(0.2)
            assert size(manager.prepare(messages + busywork(8))) < WINDOW * 0.7


def test_a_result_larger_than_the_window_is_shortened_and_stays_searchable(manager):
    log = "\n".join(f"line {n} of the build log" for n in range(9_000))
    prepared = manager.prepare([user("Why does the build fail?"), *call("read_log", log)])
    assert size(prepared) < WINDOW * 0.7
    assert prepared[-1]["content"].startswith("line 0 of")
    assert "line 4500 of" in manager.search("line 4500")


def test_after_an_overflow_it_makes_room_and_remembers_the_true_window(swaps):
    manager, messages = SessionManager(1_000_000, on_swap=swaps.append), filled(1)
    assert manager.recover(messages, OVERFLOW)[1]["content"].startswith(HANDOFF_TITLE)
    manager.prepare(messages)
    assert [swap.reason for swap in swaps] == ["overflow", "limit"]


def test_recovery_ends_with_the_providers_own_error(manager):
    messages, sizes = filled(0.5), []
    with pytest.raises(RuntimeError) as raised:
        for _ in range(20):
            messages = manager.recover(messages, OVERFLOW)
            sizes.append(size(messages))
    assert raised.value is OVERFLOW
    assert sizes == sorted(set(sizes), reverse=True)


def test_another_error_is_raised_again(manager):
    with pytest.raises(KeyError):
        manager.recover(filled(0.95), KeyError("rate limit"))


@pytest.mark.parametrize("share", [0.68, 0.85])
def test_a_prompt_that_nearly_fills_the_window_causes_no_loop(manager, swaps, share):
    messages = [{"role": "system", "content": "rule " * int(WINDOW * share)}, user("Go.")]
    for turn in range(120):
        messages = manager.prepare([*messages, *call("check", f"item {turn} is fine " * 8, item=turn)])
        assert size(messages) <= WINDOW
        assert manager.prepare(messages) is messages
    assert 0 < len(swaps) < 15


def test_a_prompt_larger_than_the_window_is_refused(manager):
    with pytest.raises(BudgetError, match="system prompt and tools take"):
        manager.prepare([{"role": "system", "content": "rule " * WINDOW}, user("Go.")])


@pytest.mark.parametrize(
    ("usage", "fills"),
    [
        ({"input_tokens": 9, "cache_read_input_tokens": 9_000, "cache_creation_input_tokens": 3_000}, True),
        ({"inputTokens": 9, "outputTokens": 1, "totalTokens": 12_010, "cacheReadInputTokens": 12_000}, True),
        ({"prompt_tokens": 12_000, "prompt_tokens_details": {"cached_tokens": 11_000}}, True),
        ({"promptTokenCount": 12_000, "cachedContentTokenCount": 11_000}, True),
        (12_000, True),
        (
            {"inputTokens": 9_000, "outputTokens": 1, "totalTokens": 9_001, "cacheReadInputTokens": 8_000},
            False,
        ),
        (None, False),
    ],
)
def test_reported_usage_counts_cached_tokens_once(manager, usage, fills):
    messages = manager.prepare(filled(0.5))
    manager.record_usage(usage)
    manager.prepare(messages)
    assert manager.wait(0) is not fills


def test_tool_schemas_count():
    tools = [{"name": f"tool_{n}", "description": "Does one of many things. " * 20} for n in range(20)]
    with SessionManager(WINDOW, tools=tools) as manager:
        manager.prepare(filled(0.6))
        assert not manager.wait(0)


@pytest.mark.parametrize(
    "options", [{"context_window": 200}, {"start_at": 0.95}, {"budget": 10}, {"session_id": ""}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SessionManager(**{"context_window": WINDOW, **options})


@pytest.mark.parametrize("store", ["served", "no worker", "dead_redis"])
def test_a_long_replay_stays_valid_and_loses_nothing(store, request):
    has_worker = store == "served"
    client = Client() if store == "no worker" else request.getfixturevalue(store)
    chat = generated_session(1, 100_000)
    result = replay(chat, WINDOW, lambda manager, _: manager.wait(60 if has_worker else 0), client=client)
    assert (result.too_long, result.invalid, result.lost) == (0, 0, 0)
    assert 5 <= len(result.swaps) < len(result.holds) / 3
    assert any(not swap.handoff.facts_only for swap in result.swaps) is has_worker
