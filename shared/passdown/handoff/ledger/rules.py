"""Telling whether a text reads like a standing rule or a correction. It ranks; it never edits."""

import re

# Prohibitions, obligations, exceptions and corrections, by language.
_MARKERS = """
never, always, must, mustn't, do not, forbidden, avoid, unless, except, prefer, from now on, going forward
instead, rather than, remember, make sure, not allowed, off limits, rule, policy, convention
at most, whenever
no longer, under no, without asking, i meant, i said, that's wrong, only if, only when, only use, only after
nunca, siempre, jamás, debe, debes, deben, prohibido, evita, salvo, excepto, a menos que
a partir de ahora, en vez de
sempre, jamais, não, deve, devem, proibido, evite, exceto, a partir de agora
toujours, doit, dois, doivent, interdit, évite, sauf, désormais, uniquement, ne pas, au lieu de, à moins
nie, niemals, immer, muss, musst, müssen, darf, darfst, dürfen, kein, keine, verboten, außer
ab jetzt, stattdessen
mai, devi, devono, vietato, tranne, a meno che, d'ora in poi, invece
nooit, altijd, moet, moeten, geen, tenzij, behalve, voortaan
aldrig, alltid, altid, måste, aldri, får inte, koskaan, aina, älä
nigdy, zawsze, musi, musisz, chyba że, nikdy, vždy, nesmí
никогда, всегда, нельзя, должен, должны, только, запрещено, кроме, вместо, обязательно, ніколи, завжди, тільки
asla, her zaman, daima, sadece, yasak, hariç, sakın
jangan, selalu, harus, kecuali, hanya, đừng, luôn, không được, không bao giờ
ποτέ, πάντα, πρέπει, μην, לעולם, תמיד, אסור, אל
أبدا, أبداً, دائما, دائماً, يجب, ممنوع, إلا, فقط, هرگز, همیشه, باید
"""
# Scripts whose words are not set off by spaces, or carry their endings.
_FRAGMENTS = """
不要, 不能, 不得, 不准, 不许, 禁止, 必须, 必須, 务必, 一律
始终, 永远, 总是, 除非, 只能, 只用, 以后, 从现在, 记住, 千万, 切勿, 而不是
ないで, 絶対, 必ず, 常に, 決して, てはいけ, てはなら, ないこと, すること, 今後, 以外, ではなく, 限り
절대, 항상, 반드시, 금지, 지 마, 지 말, 해야, 앞으로, ห้าม, เสมอ, ต้อง, อย่า, कभी, हमेशा, मत , केवल, चाहिए
"""
# Words that mark a general or conditional statement, and often something else.
_HINTS = """
only, every, all, any, no, not, don't, dont, should, keep, leave, stay, stays, if, when, until
before, use, we, our
solo, sólo, cada, todos, todas, si, cuando, antes, apenas, só, se, quando
chaque, tous, toutes, pas, quand, avant
nur, jede, jeder, alle, nicht, wenn, bitte, wir, non, ogni, tutti, alleen, elke, niet, als, не, если, все, мы
"""
POINTING_WORDS = frozenset(
    ("this", "that", "these", "those", "it", "here", "now", "just", "again", "still", "ok", "okay", "let's")
)

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+(?:['’][^\W\d_]+)?")
_COMMANDING_DONT = re.compile(r"(?:^|[.!,;:\n] *|\b(?:and|but|please|just|so) )(?:don['’]?t|stop|no,) ")


def _terms(listing: str) -> list[str]:
    return re.split(r", |\n", listing.strip())


_WORDS = frozenset(term for term in _terms(_MARKERS) if " " not in term)
_PHRASES = (*(f" {term} " for term in _terms(_MARKERS) if " " in term),)
_PHRASE_OPENERS = frozenset(phrase.split()[0] for phrase in _PHRASES)
_FRAGMENT = re.compile("|".join(_terms(_FRAGMENTS)))
_HINT_WORDS = frozenset(_terms(_HINTS))


def words(text: str) -> list[str]:
    """Lower-case words; each Chinese or Japanese character counts as one."""
    return _WORD.findall(text.lower())


def rule_likeness(text: str) -> float:
    """1 for the wording of a rule, a half for a hint of one, otherwise 0."""
    found = words(text)
    spaced = f" {' '.join(found)} " if not _PHRASE_OPENERS.isdisjoint(found) else ""
    if (
        not _WORDS.isdisjoint(found)
        or (spaced and any(phrase in spaced for phrase in _PHRASES))
        or _COMMANDING_DONT.search(text.lower())
        or (not text.isascii() and _FRAGMENT.search(text))
    ):
        return 1
    return 0 if _HINT_WORDS.isdisjoint(found) else 0.5


def reads_like_a_rule(text: str) -> bool:
    return rule_likeness(text) == 1
