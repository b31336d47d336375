import pytest
from hypothesis import given

from passdown import formats
from passdown.formats.pairing import pair_calls
from passdown.messages import Message, Reasoning, Text, ToolCall, ToolResult
from passdown.trim.cuts import safe_cuts
from tests.support.sketches import chat
from tests.support.strategies import broken_chats


@pytest.mark.parametrize(
    ("history", "cuts"),
    [
        pytest.param("", [0], id="empty"),
        pytest.param("u0 a0 a1 u1", [0, 1, 2, 3, 4], id="plain chat"),
        pytest.param("u0 C1 R1 C2 R2", [0, 1, 3, 5], id="rounds"),
        pytest.param("u0 C1 C2 R2 R1 a0", [0, 1, 5, 6], id="parallel calls"),
        pytest.param("u0 a0 C1 R1", [0, 1, 4], id="prose that announces a call"),
        pytest.param("u0 C1 u1 R1", [0, 1, 4], id="late result"),
        pytest.param("u0 C1 C2 R1", [0, 1], id="still waiting"),
        pytest.param("u0 C1 u1", [0, 1, 2, 3], id="abandoned call"),
        pytest.param("u0 C1 R1 C1 R1", [0, 1, 3, 5], id="reused id"),
        pytest.param("u0 a0 R9 u1", [0, 1, 3, 4], id="orphan result"),
    ],
)
def test_safe_cuts(history, cuts):
    assert safe_cuts(formats.read(chat(history)).messages) == cuts


def test_reasoning_stays_with_the_reply_that_it_led_to():
    reply = [Reasoning(id="rs_1"), Text("Looking."), ToolCall("a", "ls")]
    messages = [Message("user", (Text("Go"),)), *(Message("assistant", (part,)) for part in reply)]
    assert safe_cuts([*messages, Message("tool", (ToolResult("a"),))]) == [0, 1, 5]


@given(broken_chats())
def test_no_cut_parts_a_call_from_its_result(history):
    messages = formats.read(history).messages
    spans = [(pair.call_at, pair.result_at) for pair in pair_calls(messages) if pair.result]
    assert not [cut for cut in safe_cuts(messages) for start, end in spans if start < cut <= end]
