"""Finding what a line of the narrative refers to: messages, names and quotations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE = re.compile(r"(?<!`)(`++)(.+?)\1")
_CITATION = re.compile(
    r"(?:(?<![A-Za-z0-9_/&#])(g\d{1,6})?#|(?<=[(\[])(?:see )?(?:[Mm]essages?|[Mm]sg) )"
    r"(?!0\d)(\d{1,12})(?:[-–]#?(\d{1,12}))?(?![A-Za-z0-9])"
    r"((?:, [1-9]\d{0,11}){1,50}(?=[)\]]))?"  # as in [#3, 7, 12]
)
_TICKET = re.compile(r"\b(?:issues?|prs?|pull requests?|mr|bugs?|tickets?|orders?|builds?|runs?) $", re.I)
_URL = re.compile(r"https?://[!#-&*-;=?-Z\\^_a-z~]+")
_WORD = re.compile(r"[\w./\\~@+-]+")
_ASCII_WORD = re.compile(_WORD.pattern, re.ASCII)
_PATH = re.compile(r"(?:~|\.\.?)?[/\\][\w.-]+[/\\].+|(?:~|\.\.?)/.+|.+[/\\].*\.[A-Za-z]\w{0,7}")
_FILE_NAME = re.compile(
    r"(?![A-Z][a-z]+\.js$).+\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cpp|hpp|cc|cs|sh|sql|s?css|html"
    r"|vue|json[lc]?|ya?ml|toml|ini|cfg|conf|xml|csv|md|rst|txt|log|lock|env|pdf|png|jpg|svg|ipynb|proto|tf)"
)
_ID = re.compile(
    r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{7,}|[A-Z]{2,10}-\d{3,}|(?=.*\d)(?=.*[A-Z])[A-Z\d]{6,}|\d{7,}"
    r"|[A-Za-z]+_\w*\d\w*"
)
_COMMON_TERM = re.compile(r"\d+[A-Z]{1,3}|(?:SHA|AES|RSA|ISO|RFC|BASE|UTF|IEEE|OAUTH)-?\d+|\d+0000")
_SYMBOL = re.compile(r"[A-Za-z_]\w*(?:_[A-Za-z0-9]|[a-z][A-Z])\w*", re.ASCII)
_QUOTATION = re.compile(
    r'(?<!\d)"([^"]+)"|“([^”]+)”|„([^“”]+)[“”]|«([^»]+)»|「([^」]+)」|『([^』]+)』'
    r"|(?<!\w)['‘](\S.{0,400}?)['’](?!\w)|^>(?!.*[\"“「«])(.+)"
)
_USER = (
    r"(?<!the agent asked )(?<!asked the )(?<!told the )(?<!to the )(?<!for the )\b(?:user|customer|human)"
)
_SPEAKS = (
    r"\w+ed|said|says?|wrote|writes|told|tells|gave|chose|forbade|forbids|wants?|asks?|prefers|insists"
    r"|requires|requests?|approves|approval|confirms|confirmation|instructions?|rules?|quote"
)
_AS_THE_USERS = re.compile(
    rf"{_USER}(?:['’]s\b|\** ?(?::|\(?#\d)|,? (?:\w+ ){{0,2}}(?:{_SPEAKS})\b)"
    r"|(?:\bper|\bby|\bfrom|according to|said|[(—–]) ?(?:the )?(?:user|customer)\b"
    r"|\byou (?:said|asked|wrote)"
    r"|\b(?:usu[aá]ri[oa]|utilizador|utilisat(?:eur|rice)|utente|(?:be)?nutzer(?:in)?"
    r"|gebruiker|użytkownik|kullanıcı|pengguna|người dùng|пользовател|користувач)"
    r"|用户|用戶|使用者|ユーザ|사용자|المستخدم|उपयोगकर्ता",
    re.I,
)
_SENTENCE_END = re.compile(r"[.;!?] |[。；]")
_GAP = re.compile(r"\[?(?:…|\.\.\.)\]?")


class Citation(NamedTuple):
    text: str
    generation: str
    numbers: list[int]
    may_be_a_ticket: bool
    """As in "PR #4012"."""


class Quotation(NamedTuple):
    text: str
    is_users: bool

    @property
    def fragments(self) -> list[str]:
        """What stands between its marked gaps, without the punctuation that a quoter adds."""
        return [fragment for piece in _GAP.split(self.text) if (fragment := piece.strip(" .,;:!?。，、！？"))]


def citations(line: str) -> Iterator[Citation]:
    prose = _masked(_CODE, line)
    for found in _CITATION.finditer(prose):
        numbers = [int(number) for number in (found[2], found[3], *(found[4] or "").split(", ")) if number]
        ticket = _TICKET.search(prose[max(found.start() - 16, 0) : found.start()])
        text = found[0] if "#" in found[0] else f"#{prose[found.start(2) : found.end()]}"
        yield Citation(text, found[1] or "", numbers, bool(ticket))


def names(line: str) -> Iterator[str]:
    """Addresses, paths and ids, and the symbols among those in backticks."""
    if "://" in line:
        yield from (url.rstrip(".,;:!?/*") for url in _URL.findall(line))
        line = _URL.sub(" ", line)
    for _, span in _CODE.findall(line):
        for word in _words(_WORD, span):
            is_whole = _is_name(word) or (word == span and "/" in word.strip("/"))
            yield from [word] if is_whole else _SYMBOL.findall(word)
    # Chinese and Japanese put no space around a name.
    pattern = _WORD if max(line, default="") < "\u2e80" else _ASCII_WORD
    yield from filter(_is_name, _words(pattern, _CODE.sub(" ", line)))


def quotations(line: str) -> Iterator[Quotation]:
    prose = _masked(_CODE, line)
    outside = ""
    for found in _QUOTATION.finditer(prose):
        outside = outside or _masked(_QUOTATION, prose)
        before = _SENTENCE_END.split(outside[max(found.start() - 120, 0) : found.start()])[-1]
        after = _SENTENCE_END.split(outside[found.end() : found.end() + 40])[0]
        start, end = found.span(found.lastindex or 0)
        is_users = line.startswith(">") or speaks_for_the_user(before) or speaks_for_the_user(after)
        text = line[start:end]
        yield Quotation(_CITATION.sub("", text).strip(" ()") if found[0][0] == ">" else text, is_users)


def speaks_for_the_user(text: str) -> bool:
    return _AS_THE_USERS.search(text) is not None


def _words(pattern: re.Pattern[str], text: str) -> list[str]:
    return [word.rstrip("./\\-").removeprefix("...") for word in pattern.findall(text) if len(word) > 3]


def _is_name(word: str) -> bool:
    if word.isalpha() or len(word) > 300:
        return False
    if _PATH.fullmatch(word) or _FILE_NAME.fullmatch(word):
        return True
    return bool(_ID.fullmatch(word)) and not _COMMON_TERM.fullmatch(word)


def _masked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: "_" * len(found[0]), text)
