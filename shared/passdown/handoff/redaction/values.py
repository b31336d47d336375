"""Telling a secret from the code, prose and placeholders that stand in the same places."""

import re

MARK = "[REDACTED]"

QUOTE = r"""(?:\\*["'`])?"""
"""A pattern for an optional quotation mark, which has backslashes in JSON inside a string."""

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ONE_CASE_RUN = re.compile(r"[a-z0-9]{16,}|[A-Z0-9]{16,}")
_REFERENCE = re.compile(
    r"\$[A-Z_][A-Z0-9_]*(?![a-z])|\$[a-z_][A-Za-z_]*$|\$\d$|[$#]\{|\$\(|\{\{|\{[\w.\[\]'\"()]*\}|<[^<>]*>$"
    r"|%[sdvq]$|%\(|%\w+%$|~?\.{0,2}/(?:[a-z._-]+|Users)(?:/|$)|[A-Z]:\\|[a-z][a-z0-9+]*://|arn:"
)
_MASKED = re.compile(r"[\w-]{0,16}(?:\*{3}|\.{3}|…|•{3})|(?:[\w-]{0,12}[_-])?[xX]{3,}(?:[_-][xX]+)*$|\W*$")
_PLACEHOLDER = re.compile(
    r"your(?:[_-][a-z]{1,12})+|(?:(?:your|here|example|placeholder|dummy|redacted|todo|api|key|token)[_-]?)+",
    re.IGNORECASE,
)
_KEYWORD = re.compile(
    r"true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|bool|boolean|int|number|any|unknown"
    r"|text|object|required|optional|empty|missing|invalid|hidden|unset|read|write|inherit|include|omit"
    r"|await|new|value|pass|password|secret|token|key",
    re.IGNORECASE,
)


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def is_random(value: str) -> bool:
    """Whether it reads as generated: names and phrases are made of longer runs of one kind of character."""
    runs = _WORDS.findall(value)
    if not any(map(str.isalpha, runs)):
        return False
    if any(len(run) >= 24 or not run.isalpha() for run in _ONE_CASE_RUN.findall(value)):
        return True
    has_digits = any(map(str.isdigit, runs))
    return len(runs) >= 4 and sum(map(len, runs)) / len(runs) < (3.8 if has_digits else 3)


def is_literal(value: str) -> bool:
    """Whether it is a value at all, and not a variable, a path, a mask or a placeholder."""
    if MARK in value or _REFERENCE.match(value) or _MASKED.match(value):
        return False
    return not (_KEYWORD.fullmatch(value) or _PLACEHOLDER.fullmatch(value))


def is_secret_word(value: str) -> bool:
    """Whether it is a literal that could not be the next word of a sentence."""
    is_prose = re.fullmatch(r"[A-Z]?[a-z_/-]+[.,:;)]*|[A-Z_]+", value)
    return len(value) >= 6 and is_literal(value) and (is_random(value) or not is_prose)
