"""Generated coding-agent sessions: distinct for each seed, and about as compressible as real ones."""

import json
import random
from collections.abc import Iterator, Sequence
from typing import Any

from passdown.tokens import MESSAGE_OVERHEAD, count_texts

Entry = dict[str, Any]
Step = tuple[str, dict[str, Any], str]
"""A tool's name, its arguments and its output."""

_NOUN_LIST = """account address batch bucket cache cart channel charge client column config coupon cursor
customer deadline device digest draft event export feature filter header index invoice item journal key label
lease ledger limit locale manifest member metric order owner page parcel payload payment plan policy price
profile queue quota receipt record refund region report request route rule schema segment shard shipment
signal slot snapshot stock stream tariff tenant ticket token upload user vendor version voucher webhook"""
_VERB_LIST = """apply build cancel check close collect compute decode encode expire fetch find flush format
load lock merge open parse publish refresh render reserve resolve retry save scan send split sync validate"""
NOUNS, VERBS = _NOUN_LIST.split(), _VERB_LIST.split()
ERRORS = ("KeyError", "ValueError", "TypeError", "TimeoutError", "AssertionError", "PermissionError")

SYSTEM_PROMPT = (
    "You are a coding agent working in a Python repository. Read code before you change it, keep changes "
    "small, run the tests after each one, and tell the user plainly what you did and what is left."
)
REQUESTS = (
    "{function} in {path} raises {error} when the {noun} has no {other}. Find out why and fix it.",
    "Add a way to {verb} every {noun} of one {other}, with tests. Start from {path}.",
    "The {noun} page got slow after release {small}.{digit}. Profile {function} and speed it up.",
    "Move the {noun} logic out of {path} into its own module, and keep {function} importable.",
    "Ticket OPS-{number}: we {verb} the same {noun} twice when the {other} is retried. Please look.",
)
RULES = (
    "Do not change the signature of {function}.",
    "Never edit {path}; it is generated.",
    "Always run the {noun} tests before you commit.",
    "No new dependencies, please.",
)
REMARKS = (
    "I'll check how {function} treats a missing {noun}.",
    "The {error} comes from {path}, where the {noun} is read before its {other} is set.",
    "{function} is called once for each {noun}, so the {other} should be passed in.",
    "That rules out the {noun}. Next I'll see where we {verb} the {other}.",
    "Line {small} of {path} assumes that every {noun} has one {other}, which no longer holds.",
)
STATEMENTS = (
    "{noun} = {function}({other}, limit={small})",
    "if {noun}.{other}_id is None:\n        raise {error}('cannot {verb} {noun} without {other}')",
    "for {noun} in self.{other}s.values():\n        {function}({noun})",
    "logger.info('{verb} {noun} %s', {other}.id)",
    "{noun}_{other}s = [item.{other} for item in {noun}s if item.{verb}_at]",
    "# The {other} may {verb} before its {noun} does.",
    "self._{noun}s[{other}.key] = await self.{function}(timeout={digit}.0)",
    "with self.{noun}_lock:\n        total += {other}.amount * {number}",
)


def generated_session(seed: int, tokens: int) -> list[Entry]:
    """OpenAI chat messages of at least `tokens` tokens, ending with a whole round."""
    messages: list[Entry] = []
    for entries in _Agent(seed).rounds():
        messages += entries
        tokens -= sum(map(_size, entries))
        if tokens <= 0:
            break
    return messages


def generated_messages(seed: int, count: int) -> list[Entry]:
    """The same session, of at least `count` messages."""
    messages: list[Entry] = []
    for entries in _Agent(seed).rounds():
        messages += entries
        if len(messages) >= count:
            break
    return messages


def _size(entry: Entry) -> int:
    calls = [text for call in entry.get("tool_calls", ()) for text in call["function"].values()]
    return MESSAGE_OVERHEAD + sum(count_texts([entry["content"] or "", *calls]))


class _Agent:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        pick = self._random.choice
        self._paths = [f"src/{pick(NOUNS)}s/{pick(NOUNS)}_{pick(VERBS)}.py" for _ in range(40)]
        self._functions = [f"{pick(VERBS)}_{pick(NOUNS)}_{pick(NOUNS)}" for _ in range(150)]

    def rounds(self) -> Iterator[list[Entry]]:
        opening = [{"role": "system", "content": SYSTEM_PROMPT}]
        while True:
            request = f"{self._fill(REQUESTS)} {self._fill(RULES) if self._chance(0.4) else ''}".strip()
            yield [*opening, {"role": "user", "content": request}]
            opening = []
            for _ in range(self._random.randint(4, 30)):
                yield self._tool_round()
            yield [{"role": "assistant", "content": "Done. " + " ".join(self._lines(REMARKS, 4))}]

    def _tool_round(self) -> list[Entry]:
        tools = (self._read, self._search, self._edit, self._write, self._test, self._history)
        chosen = self._random.choices(tools, (6, 4, 5, 1, 4, 1), k=3 if self._chance(0.1) else 1)
        calls, results = [], []
        for name, arguments, output in (tool() for tool in chosen):
            id = f"call_{self._random.getrandbits(96):024x}"
            function = {"name": name, "arguments": json.dumps(arguments)}
            calls.append({"id": id, "type": "function", "function": function})
            results.append({"role": "tool", "tool_call_id": id, "content": output})
        remark = self._fill(REMARKS) if self._chance(0.5) else None
        return [{"role": "assistant", "content": remark, "tool_calls": calls}, *results]

    def _read(self) -> Step:
        lines = self._code(self._skewed(1.4)).splitlines()
        numbered = "\n".join(f"{number:>5}\t{line}" for number, line in enumerate(lines, 1))
        return "read_file", {"path": self._fill(["{path}"])}, numbered

    def _search(self) -> Step:
        name = self._fill(["{function}"])
        hits = self._lines([f"{{path}}:{{small}}:    {{noun}} = {name}({{other}})"], self._skewed(1.5))
        return "bash", {"command": f"grep -rn {name} src"}, "\n".join(hits)

    def _edit(self) -> Step:
        path = self._fill(["{path}"])
        old, new = ("\n    ".join(self._lines(STATEMENTS, self._skewed(0.8))) for _ in range(2))
        output = f"Error: old_string was not found in {path}" if self._chance(0.1) else f"Edited {path}"
        return "edit_file", {"path": path, "old_string": old, "new_string": new}, output

    def _write(self) -> Step:
        path = self._fill(["tests/test_{noun}_{verb}.py"])
        return "write_file", {"path": path, "content": self._code(self._skewed(1.0))}, f"Created {path}"

    def _test(self) -> Step:
        path = self._fill(["tests/test_{noun}s.py"])
        lines = self._lines([path + "::test_{function} PASSED"], self._skewed(1.8))
        summary = f"{len(lines)} passed in {self._random.uniform(0.1, 30):.2f}s"
        if self._chance(0.35):
            lines.append("Traceback (most recent call last):")
            lines += self._lines(['  File "{path}", line {small}, in {function}'], 4)
            lines.append(self._fill(["{error}: {noun} {number} has no {other}"]))
            summary = f"1 failed, {summary}\nExit code 1"
        return "bash", {"command": f"pytest {path} -v"}, "\n".join([*lines, summary])

    def _history(self) -> Step:
        subjects = self._lines(["{verb} the {noun} before its {other} (#{number})"], 15)
        log = "\n".join(f"{self._random.getrandbits(40):010x} {subject}" for subject in subjects)
        return "bash", {"command": "git log --oneline -15"}, log

    def _code(self, functions: int) -> str:
        heads = self._lines(["def {function}(self, {noun}, {other}=None):"], functions)
        bodies = (self._lines(STATEMENTS, self._random.randint(2, 7)) for _ in heads)
        return "\n\n".join("\n    ".join([head, *body]) for head, body in zip(heads, bodies, strict=True))

    def _lines(self, templates: Sequence[str], count: int) -> list[str]:
        return [self._fill(templates) for _ in range(count)]

    def _fill(self, templates: Sequence[str]) -> str:
        pick, between = self._random.choice, self._random.randint
        return pick(templates).format(
            noun=pick(NOUNS),
            other=pick(NOUNS),
            verb=pick(VERBS),
            error=pick(ERRORS),
            path=pick(self._paths),
            function=pick(self._functions),
            digit=between(1, 9),
            small=between(10, 400),
            number=between(1_000, 99_999),
        )

    def _skewed(self, scale: float) -> int:
        """Mostly small, now and then large, as tool output is."""
        return min(1 + int(self._random.lognormvariate(scale, 0.9)), 80)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
