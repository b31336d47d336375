"""Knowing a provider's "too long" from its other errors."""

import re

from passdown.errors import with_causes

_OVERFLOW = re.compile(
    r"exceed_context_size|request_too_large|context[ _]?(?:(?:window|length)[ _]?)?(?:overflow|exceed)"
    r"|max(?:imum)? (?:context|prompt|model) length|(?:prompt|input) (?:is )?too long"
    r"|reduce the length of the messages|exceeded model token limit|range of input length should be"
    r"|prompt token count of \d+ exceeds|tokens in the prompt cannot exceed|`max_new_tokens` must be <="
    r"|too many (?:input tokens\. max|total text bytes)"
    r"|exceeds? (?:the )?(?:configured limit of \d+ tokens|(?:available )?context (?:window|limit|size))"
    r"|exceeds the maximum number of tokens|(?:longer|greater) than the (?:model's )?context length"
    r"|context length of only|n_keep.{0,20}>= n_ctx",
    re.IGNORECASE,
)


def is_overflow(error: BaseException) -> bool:
    """Whether the error, or one that it was raised from, says that the request is past the model's window."""
    return any(_OVERFLOW.search(f"{type(found).__name__}: {found}") for found in with_causes(error))
