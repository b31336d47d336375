"""How much of what an agent went on to need is in its handoff.

Each session is cut at a few points and what came before is handed off through the queue. With
PASSDOWN_MODEL set, your model writes the narratives and the tokens that it was sent are reported.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.corpus import whole_histories
from benchmarks.report import Figure, argument_parser, table
from passdown import Client, formats
from passdown.formats.pairing import pair_calls
from passdown.handoff.budget import DEFAULT_BUDGET
from passdown.handoff.ledger import Ledger
from passdown.jobs.models import Report
from passdown.messages import Message, Session, ToolCall
from passdown.tokens import count_messages, count_texts
from passdown.trim import trim
from passdown_worker.agent.condense import condense
from passdown_worker.queue import private_worker

_CUTS = 4
_CALLS_AHEAD = 10
_FEWEST_TOKENS = 8_000
_LONG_TOKENS = 50_000
_LONGEST_ARGUMENT = 300
_TOKEN = re.compile(r"[A-Za-z0-9_][\w./-]{3,}\w", re.ASCII)
_NOT_A_WORD = re.compile(r"[_/.\d]|[a-z][A-Z]")
_MEASURES = {
    "names": f"Names that the next {_CALLS_AHEAD} calls used",
    "files": "Edited files named",
    "requests": "Requests quoted",
}


@dataclass
class Cut:
    session_number: int
    before: Session
    needed: dict[str, set[str]]


def measure(sessions: Path | None, budget: int = DEFAULT_BUDGET) -> list[Figure]:
    histories = whole_histories(sessions)
    cuts = [cut for at, session in enumerate(histories) for cut in _cuts(at, session)]
    if not cuts:
        raise SystemExit(f"no session has tool calls after its first {_FEWEST_TOKENS:,} tokens")
    with Client() as client, private_worker(client) as served:
        jobs = [served.submit(cut.before, budget=budget) for cut in cuts]
        handed_off = [formats.read(job.result().to_openai()).messages for job in jobs]
        reports = [job.status().report for job in jobs]
        for job_id in {job.id for job in jobs}:
            served.job(job_id).delete()
    trimmed = [trim(_conversation(cut.before), max_tokens=budget).session.messages for cut in cuts]
    figures = [
        Figure(
            f"{title}, in {budget:,} tokens ({len(cuts)} cuts)",
            _share_held(cuts, handed_off, name),
            _share_held(cuts, trimmed, name),
            "%",
            higher_is_better=True,
            peer_name="sliding window",
        )
        for name, title in _MEASURES.items()
        if any(cut.needed[name] for cut in cuts)
    ]
    figures += _transcript_share(histories)
    return figures + _model_figures(cuts, [report for report in reports if report and report.model])


def _transcript_share(histories: list[Session]) -> list[Figure]:
    sizes = {at: count_messages(s.messages) for at, s in enumerate(histories) if pair_calls(s.messages)}
    long = [at for at, size in sizes.items() if size > _LONG_TOKENS]
    if not long:
        return []
    sent = sum(sum(count_texts(condense(Ledger(histories[at])))) for at in long)
    name = f"Share that the model reads, of tool-calling sessions over {_LONG_TOKENS:,} tokens"
    return [Figure(name, 100 * sent / sum(sizes[at] for at in long), unit="%", target="≤ 25%")]


def _model_figures(cuts: list[Cut], reports: list[Report]) -> list[Figure]:
    if not reports:
        return []
    session_tokens = sum(count_messages(cut.before.messages) for cut in cuts)
    sent = sum(report.input_tokens for report in reports)
    return [
        Figure("Share of the sessions' tokens sent to the model", 100 * sent / session_tokens, unit="%"),
        Figure("Lines dropped as false, a handoff", fmean(report.dropped_lines for report in reports)),
    ]


def _cuts(number: int, session: Session) -> Iterator[Cut]:
    messages = session.messages
    turns = [
        at for at, message in enumerate(messages) if message.calls and messages[at - 1].role != "assistant"
    ]
    for at in sorted({turns[len(turns) * n // (_CUTS + 1)] for n in range(1, _CUTS + 1)} if turns else ()):
        before = messages[:at]
        if count_messages(before) >= _FEWEST_TOKENS:
            needed = {
                "names": _names_needed(before, messages[at:]),
                "files": _edited_files(before),
                "requests": {opening for m in before if len(opening := _letters(m.typed)[:30]) > 10},
            }
            yield Cut(number, Session(before, session.format), needed)


def _names_needed(before: tuple[Message, ...], after: tuple[Message, ...]) -> set[str]:
    """Names in the next calls that only the messages before the cut could have taught."""
    known, learned = _text(before), "\n".join(m.text for m in before if m.role == "system")
    needed: set[str] = set()
    calls = 0
    for message in after:
        if calls >= _CALLS_AHEAD:
            break
        for call in message.calls:
            calls += 1
            needed |= {name for name in _names(call) if name in known and name not in learned}
        learned += "" if message.role == "assistant" else _text([message])
    return needed


def _names(call: ToolCall) -> Iterator[str]:
    for key, value in call.parsed_arguments().items():
        is_text = isinstance(value, str | list) and key != "description"
        if is_text and len(text := str(value)) <= _LONGEST_ARGUMENT:
            # A path counts from its last folder on, however the rest is abbreviated.
            tokens = ("/".join(token.split("/")[-2:]) for token in _TOKEN.findall(text))
            yield from filter(_NOT_A_WORD.search, tokens)


def _edited_files(messages: tuple[Message, ...]) -> set[str]:
    return {
        value.rpartition("/")[2]
        for pair in pair_calls(messages)
        if re.search("edit|write|replace", pair.call.name, re.I) and pair.result and not pair.result.is_error
        for key, value in pair.call.parsed_arguments().items()
        if key.endswith("path") and isinstance(value, str)
    }


def _share_held(cuts: list[Cut], results: list[tuple[Message, ...]], name: str) -> float:
    """A mean over sessions, so that a long one counts no more than a short one."""
    shares = defaultdict(list)
    for cut, result in zip(cuts, results, strict=True):
        held = _letters(_text(result)) if name == "requests" else _text(result)
        if cut.needed[name]:
            shares[cut.session_number].append(fmean(item in held for item in cut.needed[name]))
    return 100 * fmean(map(fmean, shares.values()))


def _conversation(session: Session) -> Session:
    """Without the system prompt, which a handoff's budget does not count either."""
    return Session(tuple(message for message in session.messages if message.role != "system"))


def _text(messages: Iterable[Message]) -> str:
    return "\n".join(
        piece
        for message in messages
        if message.role != "system"
        for piece in (
            message.text,
            *(str(value) for call in message.calls for value in call.parsed_arguments().values()),
            *(result.text for result in message.results),
        )
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    arguments = parser.parse_args()
    print(table(measure(arguments.sessions, arguments.budget)))
