"""Which names hold secrets, and which values under them count."""

import re
from enum import Enum, auto
from functools import lru_cache

from passdown.handoff.redaction.values import is_literal, is_random, words

_IN_OTHER_LANGUAGES = (
    *("密码", "密碼", "密钥", "口令", "パスワード", "비밀번호", "пароль", "mật khẩu"),
    *("passwort", "kennwort", "wachtwoord", "mot de passe", "contraseña", "senha", "hasło", "şifre"),
)
# The patterns match bytes, so they can ignore the case of ASCII only.
_SPELLINGS = sorted({case(name) for name in _IN_OTHER_LANGUAGES for case in (str, str.capitalize, str.upper)})
CANDIDATE = (
    r"\w*(?:PASSWORD|SECRET|TOKEN|API_KEY)(?:_[A-Z0-9]+)+|"
    r"[\w-]*(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key|auth|credentials?|sig|signature)"
    rf"(?:_?\d+|(?i:[_-](?:base|data|value|prod|live|b64|base64|hex|string))|String)?|{'|'.join(_SPELLINGS)}"
)
"""An RE2 pattern for every name that `kind_of` might accept."""

_SUFFIX = re.compile(r"(?: (?:\d+|base|data|value|prod|live|b|hex|string))+$")
_PUBLIC = re.compile(
    r"\b(?:page|next|continuation|sync|cancel|idempotency|cache|primary|foreign|partition|sort|public|gpg)"
    r" (?:token|key)$"
)
_PASSWORD = re.compile(
    r"(?:pass(?:word|wd|phrase|code)|(?:db|mysql|user|admin|smtp|mail|redis) (?:pass|pwd))$"
)
_CREDENTIAL = re.compile(
    r"(?:secret|(?:api|access|secret|private|signing|encryption|master|account|auth|app|license|subscription"
    r"|client) ?key|(?:api|access|auth|refresh|bearer|session|private|bot|id|security) ?token)$"
)
_AMBIGUOUS = re.compile(r"(?:token|\b(?:auth|credentials?|sig|(?:amz|goog) signature|pass|pwd))$")
_QUALIFIED = re.compile(
    r"(?:PASSWORD|SECRET|TOKEN|API_KEY)_(?!\w*(?:ID|NAME|FILE|PATH|URL|ENDPOINT|ARN|SHA)$)"
)
_MIXED_CASE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+=-]{24,}")
_MIXED_WORD = re.compile(r"[A-Za-z]{2}\d|\d[A-Za-z]{3}")
_CONSTANT = re.compile(r"[A-Z]+[0-9]*(?:_[A-Z]+[0-9]*)+")
_IDENTIFIER = re.compile(r"[A-Za-z_./-]+")


class Kind(Enum):
    PASSWORD = auto()
    """Chosen by a person, so it can look like anything."""
    CREDENTIAL = auto()
    AMBIGUOUS = auto()
    """Often no secret, so its value must look generated."""
    KEY = auto()
    """Usually no secret, so its value must look generated and be no hash, UUID or path."""


def holds_secret(name: str, value: str) -> bool:
    """Whether the string `value`, given this name, is a secret."""
    kind = kind_of(name[-64:])
    if kind is None or len(value) < 4 or (kind is Kind.KEY and not _MIXED_CASE.fullmatch(value)):
        return False
    if not is_literal(value) or _CONSTANT.fullmatch(value):
        return False
    if any(map(str.isspace, value)):
        is_label = value[0].isupper() or value != value.strip() or "password" in value.lower()
        return (
            kind is Kind.PASSWORD and len(value) <= 100 and (not is_label or bool(_MIXED_WORD.search(value)))
        )
    if _repeats(name, value):
        return False
    if kind in (Kind.KEY, Kind.AMBIGUOUS):
        return len(value) >= 12 and is_random(value)
    return value.isascii() or any(map(str.isdigit, value))


def lists_secret(name: str, item: str) -> bool:
    """A list under such a name also holds names and error messages, so an item must look generated."""
    return holds_secret(name.removesuffix("s").removesuffix("S"), item) and is_random(item)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    phrase = _SUFFIX.sub("", " ".join(words(name)))
    # Test runners write PASS before a name.
    if _PUBLIC.search(phrase) or name == "PASS":
        return None
    if _PASSWORD.search(phrase) or name.lower() in _IN_OTHER_LANGUAGES:
        return Kind.PASSWORD
    if _CREDENTIAL.search(phrase) or (name.isupper() and phrase.endswith((" token", " pass"))):
        return Kind.CREDENTIAL
    if _AMBIGUOUS.search(phrase) or _QUALIFIED.search(name) or (name.isupper() and phrase.endswith(" key")):
        return Kind.AMBIGUOUS
    return Kind.KEY if phrase.endswith("key") else None


def _repeats(name: str, value: str) -> bool:
    """As in `ACCESS_KEY = "aws_access_key_id"`, where the value is only another name."""
    if not _IDENTIFIER.fullmatch(value):
        return False
    of_name, of_value = set(words(name)), set(words(value))
    return of_value <= of_name or (len(of_name) > 1 and of_name <= of_value)
