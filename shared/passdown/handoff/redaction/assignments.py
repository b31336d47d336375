"""Secrets that only their name gives away: in environments, JSON, YAML, XML, code, flags and sentences."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from passdown.handoff.redaction.values import is_literal, is_random, is_secret_word, words

_NAME = (
    r"[\w-]*(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|auth|credentials?|sig|signature)"
    r"(?:_?\d+|(?i:[_-](?:base|data|value|prod|live|b64|base64)))?|密码|密碼|密钥|パスワード"
)
_QUOTE = r"""(?:\\*["'`])?"""
_SEPARATORS = (
    rf"{_QUOTE}(?:\]|\*\*)?(?:: ?(?:str|string|String) ?=|[ \t]*(?::=|=>|[:=]|：))(?:\*\* )?[ \t]*",
    rf"{_QUOTE},?(?:\s|\\n)+{_QUOTE}value{_QUOTE}[:=] *",  # a name and a value as two fields
    r">",
    r"是 ?|は ?",
)
# Mere white space separates too many ordinary words, so there the value must hold a digit.
_SPACED = r"""(?:\\*["'], ?| +(?:is:? +|to +)?)"""
HEADS = (
    rf"({_NAME})({'|'.join(_SEPARATORS)})",
    rf"""({_NAME})({_SPACED}){_QUOTE}[^\s"'`\d]{{0,24}}\d""",
    r"(--[\w-]*(?:password|passphrase|secret|token|key))( +)",
)
"""RE2 patterns whose two groups are a name and what leads from it to its value."""

_QUOTED = re.compile(
    rb"""[bru]?(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|`([^`\n]*+)`|\\++"([^"\\\n]*+)\\++")"""
)
_BARE_CHARACTER = rb"""(?:(?![&;,][\w.-]{1,40}=|</|&&)[^\s"'`\\\x80-\xff]|[\xc2-\xdf][\x80-\xbf])"""
_BARE = re.compile(_BARE_CHARACTER + rb"++")
# Judging only a value's start keeps a long run of names and separators linear.
_BARE_START = re.compile(rb"""["']?(%s{1,64}+)""" % _BARE_CHARACTER)
_CLOSERS = b".,;:)]}"
_LINE_END = re.compile(rb"[ \t]{0,8}(?:[\r\n#]|\\n|</|$)")
_EXPRESSION = re.compile(
    r"[-=:>(\[{<|]|[&*!@+]*[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*(?:[(\[<{]|!\()"
)
_IDENTIFIER = re.compile(r"[&*!@]*[A-Za-z_$]+(?:(?:[?!]?\.|::|->)[A-Za-z_$]\w*)*[!?]?")
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")

_PASSWORD = re.compile(
    r"(?:password|passwd|passphrase|passcode|. pwd|(?:db|user|admin|smtp|mail|redis) pass)$"
)
_CREDENTIAL = re.compile(
    r"(?:secret|(?:api|access|secret|private|signing|encryption|master|account|auth|app|license|subscription"
    r"|client) ?key|(?:api|access|auth|refresh|bearer|session|private|bot|id|security) ?token)$"
)
_AMBIGUOUS = re.compile(r"(?:token|\bauth|\bcredentials?|\bsig|(?:amz|goog) signature|\bpass|\bpwd)$")
_PUBLIC = re.compile(
    r"\b(?:page|next|continuation|sync|cancel|idempotency|cache|primary|foreign|partition|sort|public|gpg)"
    r" (?:token|key)$"
)
_NAME_SUFFIX = re.compile(r"(?: (?:\d+|base|data|value|prod|live|b))+$")


class _Kind(Enum):
    PASSWORD = auto()
    """Chosen by a person, so it can look like anything."""
    CREDENTIAL = auto()
    AMBIGUOUS = auto()
    """Often no secret: it takes a value that looks generated."""


def assigned_secrets(data: bytes, heads: Iterator[Any]) -> Iterator[tuple[int, int]]:
    """The spans of the secrets that follow these matches of `HEADS`."""
    end = 0
    for head in heads:
        if head.end(2) >= end and (span := _value_span(data, head)):
            end = span[1]
            yield span


def names_a_secret(name: str, value: str) -> bool:
    """Whether a field called `name` that holds the string `value` holds a secret."""
    kind = _kind(name[-64:])
    if kind is None or len(value) < 4 or not is_literal(value):
        return False
    if any(map(str.isspace, value)):
        is_label = value[0].isupper() or value != value.strip() or "password" in value.lower()
        return kind is _Kind.PASSWORD and len(value) <= 100 and not is_label
    if len(value) >= 12 and is_random(value):
        return True
    if kind is _Kind.AMBIGUOUS or _VARIABLE_NAME.fullmatch(value) or words(value) == words(name):
        return False
    return value.isascii() or is_secret_word(value)


@lru_cache(maxsize=4096)
def _kind(name: str) -> _Kind | None:
    if name in ("密码", "密碼", "密钥", "パスワード"):
        return _Kind.PASSWORD
    phrase = _NAME_SUFFIX.sub("", " ".join(words(name)))
    if _PUBLIC.search(phrase):
        return None
    if _PASSWORD.search(phrase):
        return _Kind.PASSWORD
    if _CREDENTIAL.search(phrase) or (name.isupper() and phrase.endswith((" token", " pass"))):
        return _Kind.CREDENTIAL
    if _AMBIGUOUS.search(phrase) or (name.isupper() and phrase.endswith(" key")):
        return _Kind.AMBIGUOUS
    return None


def _value_span(data: bytes, head: Any) -> tuple[int, int] | None:
    name, separator, at = head[1].decode(), head[2].decode(), head.end(2)
    before = data[max(0, head.start() - 8) : head.start()].lower()
    if before.endswith((b"api ", b"access ", b"secret ")):
        name = f"api {name}"
    if _kind(name[-64:]) is None:
        return None
    is_prose = not name.startswith("--") and separator.strip(" :") in ("", "is", "to") and separator[0] == " "
    if quoted := _QUOTED.match(data, at):
        span = quoted.span(quoted.lastindex or 0)
        value = _text(data[span[0] : span[1]])
        is_secret = names_a_secret(name, value) and (not is_prose or _stands_out(value))
        return span if is_secret else None
    if not (bare := _BARE_START.match(data, at)):
        return None
    value = _text(bare[1].rstrip(_CLOSERS))
    if not (is_literal(_text(bare[1])) and names_a_secret(name, value)):
        return None
    is_setting = (name.isupper() or name.startswith("--")) and separator == "="
    ends_line = separator.strip() in (":", ">", "=") and _LINE_END.match(data, bare.end())
    is_plain_password = (
        ends_line and _kind(name[-64:]) is _Kind.PASSWORD and _is_word(bare[1], before, separator)
    )
    if not (is_setting or is_plain_password or _stands_out(value)) or _is_code(_text(bare[1]), is_setting):
        return None
    whole = _BARE.match(data, bare.start(1))
    assert whole
    return whole.start(), whole.start() + len(whole[0].rstrip(_CLOSERS))


def _stands_out(value: str) -> bool:
    """Whether it could be neither a word nor a name in a program."""
    if _IDENTIFIER.fullmatch(value):
        return len(value) >= 12 and is_random(value)
    return is_secret_word(value)


def _is_word(value: bytes, before: bytes, separator: str) -> bool:
    """A lone word is a password in YAML, XML and INI; after an indented `=` it is a variable."""
    starts_line = before[-1:] in (b"", b"\n")
    return value.isalpha() and value.islower() and (starts_line or "=" not in separator)


def _is_code(value: str, is_setting: bool) -> bool:
    if is_setting and "." not in value and not value.endswith((")", "]", "(", "[")):
        return False
    is_attribute = "." in value and _IDENTIFIER.fullmatch(value.rstrip(",;)")) and not is_random(value)
    return bool(is_attribute or _EXPRESSION.match(value))


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
