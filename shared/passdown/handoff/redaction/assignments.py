"""Secrets that only their name gives away: in environments, JSON, YAML, XML, code, flags and sentences."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from passdown.handoff.redaction.names import CANDIDATE, Kind, holds_secret, kind_of
from passdown.handoff.redaction.values import QUOTE, is_literal, is_random, is_secret_word

_BREAK = r"[ \t]*(?:\r?\n|(?:\\r)?\\n)"
# A value pasted beneath its name, perhaps in a fence, or moved there by a formatter.
_WRAP = (
    rf"{QUOTE}(?:(?: is)? ?[:=：>](?:\*\*)? ?(?:\(|\\\\?)?| \\\\?)"
    rf"(?:{_BREAK}){{1,3}}(?:```\w*{_BREAK})?[ \t]*"
)
_SEPARATORS = (
    r": [>|]-?(?:\n|\\n) +",  # YAML's value on the next line
    _WRAP,
    rf"{QUOTE}(?:\]|\*\*)?(?:: ?(?:str|string|String) ?=|[ \t]*(?::=|=>|:-|[:=]|：|＝))(?:\*\* )?[ \t]*",
    rf"{QUOTE},?(?:\s|\\n)+{QUOTE}value{QUOTE}[:=] *",  # a name and a value as two fields
    r">",
    r"(?:是|为|為|は|는|은)(?:：|:)? ?",
)
_COPULAS = ("is", "was", "now", "to", "ist", "lautet", "est", "es", "é", "—")
_SAYS = (
    r"(?:(?:for|of|on|to) (?:\S+ ){1,3})?(?:(?:is|was|has been) (?:(?:re)?set |changed )?)?"
    rf"(?:{'|'.join(_COPULAS)}):? +"
)
HEADS = (
    rf"({CANDIDATE})({'|'.join(_SEPARATORS)})",
    r"(--[\w-]*(?:password|passphrase|secret|token|key))( +)",
    # White space separates too many ordinary words, so there the value must hold a digit.
    rf"""({CANDIDATE})(\\*["'], ?|[ \t]+(?:{_SAYS}|\| +)?){QUOTE}[^\s"'`\d]{{0,24}}\d""",
)
"""RE2 patterns whose two groups are a name and what leads from it to its value."""

_QUOTED = re.compile(
    rb"""[bru]?(?:\'{3}([^'\n]++)'|"{3}([^"\n]++)"|"""
    rb"""["]((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|`([^`\n]*+)`|\\++"([^"\\\n]*+)\\++")"""
)
# Ends at the next parameter or command, and at CJK text, which follows without a space.
_BARE_CHARACTER = rb"""(?:(?![&;,][\w.-]{1,40}=|</|&&)[^\s"'`\\\x80-\xff]|[\xc2-\xdf][\x80-\xbf])"""
_BARE = re.compile(_BARE_CHARACTER + rb"*+")
# Judging only a value's start keeps a long run of names and separators linear.
_BARE_START = re.compile(rb"""["']?(%s{4,64}+)""" % _BARE_CHARACTER)
_CLOSERS = b".,;:)]}"
_LINE_END = re.compile(rb"[ \t]{0,8}(?:[\r\n#]|\\n|</|$)")
_WRAPPED = re.compile(_WRAP)
_ALONE_ON_ITS_LINE = re.compile(
    QUOTE.encode()
    + rb"""(?![A-Z\d_]{1,64}=)([^\s"'`\\=:,;()<\[{\x80-\xff]{8,}+={0,2})"""
    + rb"""(?:\\*+["'`])?[,;)]{0,2}(?: \\\\?)?(?:"|\\r|%s)""" % _LINE_END.pattern
)
_NAME_OR_PATH = re.compile(r"[\w$./?!-]*\.[A-Za-z_]\w*[!=]?|[a-z\d_.-]*(?:/[a-z\d_.-]*)+|[a-z\d_]+=")

_CHAIN = r"[A-Za-z_$][\w$]*+(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*+)"
_EXPRESSION = re.compile(rf"[-=:>(\[{{<|]|/\^|[&*!@+]*{_CHAIN}*!?[(\[<{{]")
_ATTRIBUTE = re.compile(rf"[&*!]*{_CHAIN}+[!?]?")
_VARIABLE = re.compile(r"[&*!@]*[A-Za-z_$]+[!?]?|[a-z]+\d?(?:_[a-z]+\d?)+")


class _Head(NamedTuple):
    name: str
    separator: str
    starts_line: bool

    @property
    def is_setting(self) -> bool:
        """`NAME=` and `--name=` are followed by a value, never by a variable."""
        return self.separator == "=" and (self.name.isupper() or self.name.startswith("--"))

    @property
    def is_prose(self) -> bool:
        return self.separator.rstrip(" :").rpartition(" ")[2] in _COPULAS or self.separator.endswith(
            ("', ", '", ')
        )

    @property
    def takes_word(self) -> bool:
        """A lone word is a password in YAML, XML and INI; after an indented `=` it is a variable."""
        sign = self.separator.strip()
        is_config = sign in (":", ">") or sign.endswith("value:") or (sign == "=" and self.starts_line)
        return is_config and kind_of(self.name) is Kind.PASSWORD


def assigned_secrets(data: bytes, matches: Iterator[Any]) -> Iterator[tuple[int, int]]:
    """The spans of the secrets that follow these matches of `HEADS`."""
    end = 0
    for match in matches:
        start, (name_end, at) = match.start(), match.span(2)
        name = data[start:name_end].decode()[-64:]
        if data[max(0, start - 7) : start].lower().endswith((b"api ", b"access ", b"secret ")):
            name = f"api {name}"
        if at < end or kind_of(name) is None:
            continue
        head = _Head(name, data[name_end:at].decode(), starts_line=start == 0 or data[start - 1] == ord("\n"))
        if _WRAPPED.fullmatch(head.separator):
            span = _wrapped_secret(head, data, at)
        elif quoted := _QUOTED.match(data, at):
            span = _quoted_secret(head, quoted)
        else:
            span = _bare_secret(head, data, at)
        if span:
            end = span[1]
            yield span


def _wrapped_secret(head: _Head, data: bytes, at: int) -> tuple[int, int] | None:
    """The next line is more often a block's first statement or the next setting, so more is asked of it."""
    if not (alone := _ALONE_ON_ITS_LINE.match(data, at)):
        return None
    value = alone[1].decode()
    if _NAME_OR_PATH.fullmatch(value):
        return None
    looks_chosen = any(map(str.isdigit, value)) and _stands_out(value)
    return alone.span(1) if (is_random(value) or looks_chosen) and holds_secret(head.name, value) else None


def _quoted_secret(head: _Head, quoted: re.Match[bytes]) -> tuple[int, int] | None:
    group = quoted.lastindex or 0
    value = quoted[group].decode(errors="replace")
    is_secret = holds_secret(head.name, value) and (not head.is_prose or _stands_out(value))
    return quoted.span(group) if is_secret else None


def _bare_secret(head: _Head, data: bytes, at: int) -> tuple[int, int] | None:
    if not (bare := _BARE_START.match(data, at)):
        return None
    written = bare[1].decode(errors="replace")
    value = written.rstrip(_CLOSERS.decode())
    if not (holds_secret(head.name, value) and is_literal(written)) or _is_code(head, written, value):
        return None
    is_lone_word = re.fullmatch("[a-z-]+", written) and _LINE_END.match(data, bare.end())
    is_flag_value = head.name == "--password" and _LINE_END.match(data, bare.end())
    if not (head.is_setting or is_flag_value or _stands_out(value) or (is_lone_word and head.takes_word)):
        return None
    whole = bare[1] + _BARE.match(data, bare.end())[0]  # type: ignore[index]
    return bare.start(1), bare.start(1) + len(whole.rstrip(_CLOSERS))


def _stands_out(value: str) -> bool:
    """Whether it could be neither a word nor a name in a program."""
    if _VARIABLE.fullmatch(value):
        return len(value) >= 12 and is_random(value)
    return is_secret_word(value)


def _is_code(head: _Head, written: str, value: str) -> bool:
    if _ATTRIBUTE.fullmatch(value):
        return not is_random(value)
    could_be_closed = "." in written or written.endswith((")", "]", "(", "[", ","))
    return bool(_EXPRESSION.match(written)) and (could_be_closed or not head.is_setting)
