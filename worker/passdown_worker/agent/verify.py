"""Checking the model's reply against the session."""

from collections.abc import Iterator

import msgspec

from passdown.handoff.markdown import code
from passdown.handoff.narrative import HEADINGS, Narrative
from passdown.handoff.redaction import redact
from passdown.tokens import count_text
from passdown_worker.agent import prompts, references
from passdown_worker.agent.evidence import Evidence, is_automatic
from passdown_worker.agent.references import Citation
from passdown_worker.agent.reply import parse

_LONGEST_REPLY = 100_000
_SHORTEST_ECHO = 30


class Verdict(msgspec.Struct, frozen=True):
    narrative: Narrative
    """The lines that passed. Empty if the reply cannot be used at all."""
    problems: list[str]
    dropped_lines: int = 0
    draft: Narrative = {}
    """Every line, false or not."""


def verify(evidence: Evidence, reply: str, tokens: int) -> Verdict:
    """`tokens` is the size that was asked for."""
    if len(reply) > _LONGEST_REPLY:
        return Verdict({}, [f"it is {len(reply)} characters long"])
    reply = redact(reply)
    sections = parse(reply)
    missing = [f'"## {heading}"' for heading in HEADINGS if heading not in sections]
    # Models leave out a section that they have nothing for, and the other three are still worth having.
    if len(missing) > 1:
        lacking = ", ".join(missing) if sections else "the headings"
        return Verdict({}, [f"it lacks {lacking}, and begins {code(reply, 80)}"])
    sections = {heading: sections.get(heading, []) for heading in HEADINGS}

    false = {line: list(_problems_of(line, evidence)) for lines in sections.values() for line in lines}
    problems = list(dict.fromkeys(problem for found in false.values() for problem in found))
    dropped = sum(bool(false[line]) for lines in sections.values() for line in lines)
    narrative = {heading: [line for line in sections[heading] if not false[line]] for heading in HEADINGS}
    if not any(narrative.values()):
        return Verdict({}, problems or ["it has nothing under its headings"], dropped)
    problems += [f"it lacks {heading}" for heading in missing]
    if (size := count_text(reply)) > tokens * 3 // 2:
        problems.append(f"it is {size} tokens long, and only {tokens} fit")
    return Verdict(narrative, problems, dropped, sections)


def _problems_of(line: str, evidence: Evidence) -> Iterator[str]:
    if len(line) >= _SHORTEST_ECHO and line.rstrip(".") in prompts.SYSTEM:
        yield "it repeats the instructions"

    citations = list(references.citations(line))
    for citation in citations:
        if not _exists(citation, evidence):
            yield f"there is no message {citation.text}"

    for name in references.names(line):
        if not evidence.has_name(name):
            real = evidence.path_like(name)
            yield f"{code(name)} is not in the session" + (f", but {code(real)} is" if real else "")

    for quotation in references.quotations(line):
        if quotation.is_users and not all(map(evidence.user_typed, quotation.fragments)):
            yield f"the user never typed {code(quotation.text)}"
        elif not all(map(evidence.has_words, quotation.fragments)):
            yield f"the quotation {code(quotation.text)} is not in the session"

    numbers = [number for citation in citations if not citation.generation for number in citation.numbers]
    cited = {number: message for number in numbers if (message := evidence.message(number))}
    automatic = [number for number, message in cited.items() if is_automatic(message)]
    if (
        automatic
        and not any(message.typed for message in cited.values())
        and references.speaks_for_the_user(line)
    ):
        yield f"#{automatic[0]} is an automatic message, not the user's"


def _exists(citation: Citation, evidence: Evidence) -> bool:
    if citation.generation:
        return evidence.has_name(f"{citation.generation}#{citation.numbers[0]}")
    mark = "" if citation.may_be_a_ticket else "#"
    return all(
        evidence.message(number) or evidence.has_name(f"{mark}{number}") for number in citation.numbers
    )
