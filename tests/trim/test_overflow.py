import pytest

from passdown.trim.overflow import is_overflow


@pytest.mark.parametrize(
    "text",
    [
        "context length exceeded",
        "model_context_window_exceeded",
        "prompt too long; exceeded max context length by 5 tokens",
        "The prompt (length 9000) is longer than the maximum model length of 8192",
        "prompt token count of 9000 exceeds the limit of 8192",
        "Your request exceeded model token limit: 8192",
        "Range of input length should be [1, 8192]",
        "`inputs` tokens + `max_new_tokens` must be <= 8192",
        "Too many input tokens. Max input tokens: 8192",
    ],
)
def test_servers_word_an_overflow_in_many_ways(text):
    assert is_overflow(RuntimeError(text))


@pytest.mark.parametrize("text", ["Too many tokens, please wait.", "context deadline exceeded"])
def test_throttling_and_timeouts_are_no_overflow(text):
    assert not is_overflow(RuntimeError(text))
