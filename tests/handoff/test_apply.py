import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown import formats
from passdown.errors import SessionChangedError
from passdown.formats.names import TARGETS
from passdown.handoff.result import decode_handoff
from passdown.messages import Message, Session, Text, encode
from tests.support.chats import assistant, busywork, call, hand_off, user
from tests.support.provider_rules import violations

KEY = "sk-proj-" + "a1B2c3D4" * 6
SYSTEM = {"role": "system", "content": f"Be careful. The key is {KEY}."}


@pytest.fixture
def messages():
    return [SYSTEM, user("Audit the code."), *busywork(40), assistant(f"I found {KEY} in a test.")]


def test_the_new_session_is_the_system_prompt_the_document_and_the_newest_messages(messages):
    handoff = hand_off(messages)
    system, document, *kept = handoff.to_openai()
    assert system["content"].startswith("Be careful.")
    assert document == user(handoff.document)
    assert kept[-1]["content"].startswith("I found")
    assert KEY not in str(handoff.to_openai())


def test_apply_uses_the_callers_own_messages_and_keeps_what_came_since(messages):
    handoff = decode_handoff(encode(hand_off(messages)))
    added = [user("Remove it."), *call("edit", "OK", path="a.py")]
    applied = handoff.apply([*messages, *added])
    assert applied[:2] == [SYSTEM, user(handoff.document)]
    assert applied[-4:] == [messages[-1], *added]
    assert len(applied) < 20


def test_the_system_prompt_may_change_meanwhile(messages):
    today = {"role": "system", "content": "It is Tuesday."}
    assert hand_off(messages).apply([today, *messages[1:]])[0] == today


def test_edited_or_shortened_messages_are_refused(messages):
    handoff = hand_off(messages)
    with pytest.raises(SessionChangedError, match="have changed"):
        handoff.apply([SYSTEM, user("Delete the code."), *messages[2:]])
    with pytest.raises(SessionChangedError, match="has only 9"):
        handoff.apply(messages[:10])


def test_a_result_that_came_later_keeps_its_call_however_large(messages):
    asked, answered = call("write", "OK", path="big.txt", content="word " * 9000)
    applied = hand_off([*messages, asked]).apply([*messages, asked, answered])
    assert applied[-2:] == [asked, answered]


def test_pins_and_instructions_given_along_the_way_are_kept(messages):
    pinned = Message("assistant", (Text("The order number is 7781."),), pinned=True)
    instruction = Message("system", (Text("From here on, answer in Dutch."),))
    system, request, *work = formats.read(messages).messages
    session = Session((system, request, pinned, instruction, *work))
    assert hand_off(session).apply(session).messages[2:4] == (pinned, instruction)


@pytest.mark.parametrize("format", TARGETS)
@given(rounds=st.integers(0, 12), added=st.integers(0, 3), budget=st.integers(500, 3000))
def test_the_new_session_is_valid_in_the_callers_format(format, rounds, added, budget):
    history = [SYSTEM, user("Audit the code."), *busywork(rounds)]
    before = formats.write(formats.read(history), format)
    after = formats.write(formats.read([*history, *busywork(added, "later")]), format)
    handoff = hand_off(before, budget=budget)
    applied = handoff.apply(after)
    assert applied.keys() == after.keys()
    assert violations(applied, format) == violations(handoff.to_request(format), format) == []
