"""What holds after any trim, for random histories, pins and budgets."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from passdown import formats
from passdown.errors import BudgetError
from passdown.messages import Session
from passdown.tokens import MEDIA_ALLOWANCE, count_messages, count_session
from passdown.trim import trim
from passdown.trim.cuts import safe_cuts
from passdown.trim.shrink import PRESERVED_CHARS, shrink
from tests.support.provider_rules import violations
from tests.support.sketches import size
from tests.support.strategies import IMAGE, broken_chats

PROVIDERS = ["openai", "responses", "anthropic", "gemini", "bedrock"]
thorough = settings(max_examples=150)

words = st.sampled_from(["word ", "中文", "😀", 'a"\\\n', "x", "  "])
texts = st.builds(lambda word, times: f"<{word * times}>", words, st.sampled_from([1, 1, 5, 40, 300, 2_000]))
budgets = st.integers(50, 3_000) | st.integers(3_000, 12_000)


@st.composite
def sessions(draw):
    """Valid histories whose roles alternate, with long and short everything, and some pins."""
    entries = [{"role": "system", "content": "Be brief."}]
    for turn in range(draw(st.integers(1, 4))):
        if turn:
            entries.append({"role": "assistant", "content": draw(texts)})
        request = [{"type": "text", "text": f"Request {turn} {draw(texts)[:1500]}"}]
        entries.append({"role": "user", "content": request + [IMAGE] * (draw(st.integers(0, 9)) == 9)})
        for step in range(draw(st.integers(0, 5))):
            ids = [f"call_{turn}_{step}_{n}" for n in range(draw(st.integers(1, 3)))]
            functions = [
                {"name": "run", "arguments": json.dumps({"body": draw(texts)}, ensure_ascii=False)}
                for _ in ids
            ]
            calls = [
                {"id": id, "type": "function", "function": f} for id, f in zip(ids, functions, strict=True)
            ]
            entries.append({"role": "assistant", "content": None, "tool_calls": calls})
            entries += [{"role": "tool", "tool_call_id": id, "content": draw(texts)} for id in ids]
    tools = [{"type": "function", "function": {"name": "run", "description": "Runs it. " * 10}}]
    session = formats.read({"messages": entries, "tools": tools})
    pins = draw(st.sets(st.integers(1, len(entries) - 1), max_size=2))
    messages = [replace(message, pinned=at in pins) for at, message in enumerate(session.messages)]
    return replace(session, messages=tuple(messages))


def must_stay(session, pin_first=0):
    request = max(at for at, message in enumerate(session.messages) if message.typed)
    return [
        message
        for at, message in enumerate(session.messages)
        if at <= pin_first or message.pinned or at == request
    ]


def attempt(session, **options):
    try:
        return trim(session, **options)
    except BudgetError:
        return None


@thorough
@given(sessions(), st.none() | budgets, st.none() | st.integers(0, 12), st.integers(0, 3))
def test_the_request_is_valid_everywhere_and_keeps_what_must_stay(session, budget, window, pin_first):
    if result := attempt(session, max_tokens=budget, window=window, pin_first=pin_first):
        for provider in PROVIDERS:
            assert violations(formats.write(result.session, provider), provider) == []
        kept = result.session.messages
        assert [message.role for message in kept[:2]] == ["system", "user"]
        assert all(a.role != b.role or a.role == "tool" for a, b in pairwise(kept))
        assert all(any(message is found for found in kept) for message in must_stay(session, pin_first))


@thorough
@given(sessions(), budgets, st.sampled_from(PROVIDERS))
def test_it_fits_and_wastes_little_or_what_must_stay_is_too_large(session, budget, provider):
    if result := attempt(session, max_tokens=budget, to=provider):
        assert size(formats.write(result.session, provider)) <= result.report.tokens <= budget
        # An image stays whole or goes.
        slack = MEDIA_ALLOWANCE if any(len(m.parts) > 1 for m in session.messages if m.typed) else 100
        assert result.report.tokens >= min(count_session(session), budget * 0.9 - slack)
    else:
        # Beside these: up to three rounds cut to their markers, and the notes between them.
        assert count_session(replace(session, messages=tuple(must_stay(session)))) > budget - 500


@thorough
@given(sessions(), budgets)
def test_no_history_goes_while_shortening_would_do(session, budget):
    cuts = safe_cuts(session.messages)
    rounds = [session.messages[start:end] for start, end in pairwise(cuts)]
    shortest = sum(
        count_messages(found if any(m.pinned for m in found) else [shrink(m, PRESERVED_CHARS) for m in found])
        for found in rounds
    )
    # The newest round, which the model has yet to read, may take a quarter.
    unread = min(count_messages(rounds[-1]), budget // 4)
    if result := attempt(session, max_tokens=budget):
        assert not result.report.removed or shortest + unread + 100 > budget


@given(sessions(), budgets, st.integers(0, 12))
def test_the_report_accounts_for_every_message(session, budget, window):
    if result := attempt(session, max_tokens=budget, window=window):
        report = result.report
        kept = [message for message in result.session.messages if not message.text.startswith("[omitted")]
        places = [at for at in range(len(session.messages)) if at not in report.removed]
        edited = [at for at, message in zip(places, kept, strict=True) if message != session.messages[at]]
        assert tuple(edited) == report.shrunk
        assert report.tokens_before == count_session(session)


@given(sessions(), st.integers(0, 30))
def test_only_what_must_stay_can_pass_the_window(session, window):
    least = len(trim(session, window=0).session.messages)
    assert len(trim(session, window=window).session.messages) <= max(least, window + 1)


@given(sessions(), budgets, st.integers(0, 3))
def test_a_second_trim_changes_nothing(session, budget, pin_first):
    if first := attempt(session, max_tokens=budget, pin_first=pin_first):
        again = trim(first.session, max_tokens=budget, pin_first=pin_first)
        assert again.session.messages == first.session.messages


@pytest.mark.parametrize("provider", PROVIDERS)
@given(history=broken_chats(), budget=st.integers(20, 300) | st.just(5_000), window=st.integers(0, 10))
def test_a_broken_history_is_mended_within_the_budget(provider, history, budget, window):
    if result := attempt(history, max_tokens=budget, window=window, to=provider):
        request = formats.write(result.session, provider)
        assert violations(request, provider) == []
        assert size(request) <= budget
        roles = [message.role for message in formats.read(request).messages if message.role != "system"]
        assert roles[:1] in ([], ["user"])


@pytest.mark.parametrize("provider", PROVIDERS)
@settings(max_examples=25)
@given(session=sessions(), budget=budgets)
def test_each_providers_own_request_comes_back_valid(provider, session, budget):
    request = formats.write(Session(session.messages, tools=session.tools), provider)
    if result := attempt(request, max_tokens=budget):
        assert result.messages.keys() == request.keys()
        assert violations(result.messages, provider) == []
        assert size(result.messages) <= budget
