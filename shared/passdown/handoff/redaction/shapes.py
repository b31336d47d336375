"""Secrets that their own shape, or the syntax around them, gives away. Patterns are RE2's."""

import re
from collections.abc import Callable
from typing import NamedTuple

from passdown.handoff.redaction.values import QUOTE, is_literal, is_random, is_secret_word


class Shape(NamedTuple):
    pattern: str
    """Its only group is the secret."""
    confirms: Callable[[str], bool]


# Tool output is often JSON inside a string, where a line ends in the letter n.
_START = r"(?:\b|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)"
_WORD = r"""[^\s"'`\\]"""
_SAME_COMMAND = r"\b[^\n|;&]*?\s"

_PREFIXED = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"[sr]k_(?:live|test|prod)_\w{10,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}",
    r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.[\w-]+)*",  # GitLab
    r"(?:xox[a-z]|xapp)-[\w-]{10,}",  # Slack
    r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}|1//0[\w-]{30,}",  # Google
    r"(?:hf|gsk|npm|r8|sk|whsec|sbp|ntn|secret|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api)_[A-Za-z0-9]{24,}\w*",
    r"(?:xai|pplx|nvapi|tvly|csk|pypi|xkeysib|PMAK)-[\w-]{28,}",
    r"(?:dckr_pat|lsv2_(?:pt|sk)|pcsk|sb_secret|glsa|glc|sntry[su]|figd|rubygems)_[\w+/=-]{24,}",
    r"(?:dapi|key-|SK)[0-9a-f]{32}\b",  # Databricks, Mailgun, Twilio
    r"[0-9a-f]{32}-us\d{1,2}\b",  # Mailchimp
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"(?:hv[sbr]|dp\.(?:pt|st|sa|ct))\.[\w.-]{24,}",  # Vault, Doppler
    r"ATATT[\w=-]{30,}",  # Atlassian
    r"AGE-SECRET-KEY-1\w{50,}",
    r"[\w~.-]{3}\dQ~[\w~.-]{30,}",  # Microsoft Entra
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",  # Discord
    r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]{7,}[\w-]",  # JSON Web Tokens
)

_KEY_EDGE = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = r"[A-Za-z0-9+/=]{40,}"
_LINE_BREAK = r"(?:[^A-Za-z]|\\[nr])*"
_NO_EDGE = r"(?:-{0,4}[^-])*?"


def _always(_: str) -> bool:
    return True


def _is_no_phrase(value: str) -> bool:
    return is_random(value) or any(len(segment) >= 20 for segment in re.split(r"[\W_]", value))


def _is_no_port(value: str) -> bool:
    """A password may hold a slash or a comma, but so may a port and the path after it."""
    return is_secret_word(value) and not re.match(r"(?:\d{1,5}|\W*\w*port\W*)[/,?#]", value, re.IGNORECASE)


# A long counted repeat multiplies the states of the one pass that looks for all of these.
SHAPES = (
    Shape(rf"{_START}({'|'.join(_PREFIXED)})", _is_no_phrase),
    Shape(rf"{_START}((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}})\b", _always),
    # A private key: whole, without its end, and without its start.
    Shape(rf"(-----BEGIN{_KEY_EDGE}{_NO_EDGE}[A-Za-z0-9+/]{{20}}{_NO_EDGE}-+END{_KEY_EDGE})", is_random),
    Shape(rf"(-----BEGIN{_KEY_EDGE}(?:{_LINE_BREAK}{_KEY_LINE})+)", _always),
    Shape(rf"((?:{_KEY_LINE}{_LINE_BREAK})+[A-Za-z0-9+/=]*{_LINE_BREAK}-----END{_KEY_EDGE})", _always),
    # A password in an address may itself hold an @.
    Shape(r"""://[^\s:/"'`\\\[]*:([^\s/"'`\\,@\]][^\s/"'`\\,]*)@[\w\[$<{]""", is_literal),
    Shape(r"""://[^\s:/"'`\\\[]*:([^\s"'`\\@:]+)@[\w\[$<{]""", _is_no_port),
    Shape(rf"\w:({_WORD}+?)@(?:tcp|unix)\(", is_literal),  # Go's MySQL driver
    Shape(rf"\b(?:oracle:\w+:|sqlplus +)\w+/({_WORD}+?)@", is_literal),
    Shape(r"://([\w-]{20,})@\w", is_random),
    Shape(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})", is_random),
    Shape(r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", is_random),
    Shape(
        rf"(?i:authorization){QUOTE}\]?[ \t]*[:=,][ \t]*{QUOTE}(?i:bearer|basic|token|bot|api-?key) +"
        r"([\w.~+/=:-]{6,})",
        is_secret_word,
    ),
    Shape(rf"(?i:authorization){QUOTE}\]?[ \t]*[:=][ \t]*{QUOTE}([\w~+/=-]{{20,}})", is_random),
    Shape(r"""(?:\bauth ?= ?|BasicAuth)\(\\*["'][^"'\n]*["'], ?\\*["']([^"'\n\\]+)""", is_literal),
    Shape(
        rf"\becho (?:-n )?{QUOTE}({_WORD}+){QUOTE} \| (?:sudo -S|[^\n|;&]*?--password-stdin)",
        is_literal,
    ),
    Shape(rf"{_START}(?i:bearer) +([\w.~+/=-]{{16,}})", is_random),
    Shape(rf"""(?i:cookie){QUOTE}:[ \t]*{QUOTE}([\w.-]+=[^\r\n"'`\\]{{8,}})""", is_random),
    Shape(rf"\bcurl{_SAME_COMMAND}(?:-u|--user)[ =]?{QUOTE}[\w.@-]*:({_WORD}+)", is_literal),
    Shape(rf"\b(?:mysql|mysqldump|mysqladmin|mariadb) (?:[^\n|;&]*? )?-p{QUOTE}({_WORD}+)", is_secret_word),
    Shape(rf"\b(?:sshpass|(?:docker|podman|az) login){_SAME_COMMAND}-p +{QUOTE}({_WORD}+)", is_literal),
    Shape(rf"\b(?:redis-cli{_SAME_COMMAND}-a|requirepass) +{QUOTE}({_WORD}+)", is_secret_word),
    Shape(rf"\bmachine\s+\S+\s+login\s+\S+\s+password\s+({_WORD}+)", is_literal),  # .netrc
    Shape(r"\b(?:(?i:identified by|with password)|PASSWORD) +'([^'\n]+)'", is_literal),
)
