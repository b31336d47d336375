"""Reading an earlier Passdown document back, so that the next one carries it forward."""

import re
from dataclasses import dataclass

from passdown.handoff import layout
from passdown.messages import Origin, Session, Text

_HEADER = re.compile(
    r"^Generation (\d{1,6})(?:, job (\w+)|, after job (\w+) of generation (\d{1,6}))?\.", re.M
)
_ROOT = re.compile(rf"^`{layout.SHORT_ROOT}` stands for `([^`]+)`", re.M)
_OWN_CITATION = re.compile(r"(`+).*?\1|(?<![\w#])(#\d+)\b")
_ITEM_START = re.compile(r"\n(?=- )")


@dataclass(frozen=True)
class EarlierHandoff:
    generation: int
    stored: tuple[int, str] | None
    """The newest earlier generation that had a job, and that job's id."""
    document: str
    number: int
    """The message that holds it."""
    sections: dict[str, str]
    postscript: str
    """What a person typed beneath the document, having pasted it."""

    def items(self, heading: str) -> list[str]:
        """A section's list items, with whole paths, and citations that name their generation."""
        body = "\n" + self.sections.get(heading, "")
        if root := _ROOT.search(self.document):
            body = body.replace(layout.SHORT_ROOT, root[1])
        items = [item.partition("\n\n")[0] for item in _ITEM_START.split(body)[1:]]
        return [
            self.cite(first) + end + rest for first, end, rest in (item.partition("\n") for item in items)
        ]

    def cite(self, line: str) -> str:
        return _OWN_CITATION.sub(
            lambda found: f"g{self.generation}{found[2]}" if found[2] else found[0], line
        )


def find_earlier_handoff(session: Session) -> EarlierHandoff | None:
    for number, message in enumerate(session.history, 1):
        for part in message.parts:
            if isinstance(part, Text) and part.origin is Origin.HANDOFF:
                return _parse(part.text, number)
        if message.role in ("assistant", "tool"):
            break
    return None


def header(earlier: EarlierHandoff | None, job_id: str | None) -> str:
    """The sentence that links a document to the stored sessions behind it."""
    generation = f"Generation {generation_after(earlier)}"
    if job_id:
        return f"{generation}, job {job_id}."
    if earlier and earlier.stored:
        return f"{generation}, after job {earlier.stored[1]} of generation {earlier.stored[0]}."
    return f"{generation}."


def generation_after(earlier: EarlierHandoff | None) -> int:
    return earlier.generation + 1 if earlier else 1


def _parse(text: str, number: int) -> EarlierHandoff:
    document, _, postscript = "\n".join(text.splitlines()).partition(f"\n{layout.LAST_LINE}")
    opening, *bodies = document.split("\n## ")
    sections: dict[str, str] = {}
    for body in bodies:
        heading, _, lines = body.partition("\n")
        sections.setdefault(heading.strip(), lines.strip("\n"))
    generation, stored = 1, None
    if found := _HEADER.search(opening):
        generation = int(found[1])
        stored = (generation, found[2]) if found[2] else (int(found[4]), found[3]) if found[3] else None
    return EarlierHandoff(generation, stored, document, number, sections, postscript.strip())
