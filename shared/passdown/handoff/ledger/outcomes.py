"""How a call ended. Only a flag, an exit code or the tool's own verdict counts; the rest is unknown."""

import re
from enum import StrEnum

from passdown.handoff.markdown import printable


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "outcome unknown"


# Harnesses state the exit code before or after the output. One inside it is only text.
_EXIT_BEFORE = re.compile(
    r"(?:<returncode>|<exit_code>|^(?:process |command )?exit(?:ed with)?[ _](?:code|status):? ?"
    r'|^\{"(?:exit_?code|return_?code)": ?)(-?\d{1,3})\b',
    re.I | re.M,
)
_EXIT_AFTER = re.compile(
    r'(?:"(?:exit_?code|return_?code)": ?(-?\d{1,3})\b[^\n]{0,80}\}'
    r"|\n\[?(?:(?:the )?(?:process|command) \w+ with )?"
    r"exit(?:ed with)?[ _](?:code|status):? ?(-?\d{1,3})[.\]]*"
    r"|\n(?:process|command) exited with code (-?\d{1,3}))(?:\n[\w ]{1,30}: [^\n]{0,30}){0,3}\s*$",
    re.I,
)
_OUTPUT_LABEL = re.compile(r"^(?:Output:|<output>|<stdout>)", re.M)
_STILL_RUNNING = re.compile(r"running (?:in (?:the )?background )?with (?:session )?ID:? (\w+)", re.I)
_LABEL = re.compile(r"\s*(?:observation:\s*)?", re.I)
_NEVER_RAN = re.compile(
    r"<tool_use_error>|\[?(?:the )?(?:user|operation) (?:doesn't want|denied|declined|rejected|cancell?ed)"
    r"|[\w ]{0,30} (?:rejected|aborted) by (?:the )?user",
    re.I,
)
_FAILURE = re.compile(
    r"\W{0,3}(?:\w{0,40}(?:error|exception)\b|fail(?:ed|ure)\b|could(?: not|n't) |cannot |can't |unable to "
    r"|traceback \(|invalid |no such file|no replacement |permission denied|not found|E[A-Z]{4,}:"
    r"|[\w/ ]{1,40} (?:failed|not found|does not exist|has not been read|has been modified since)\b)",
    re.I,
)
_JSON_FAILURE = re.compile(
    r'\{(?:[^{\[]{0,200},)?\s*"(?:errors?": ?(?:"[^"]|\{\s*"|\[\s*["{]|true)|(?:ok|success)": ?false'
    r'|status": ?"(?:error|failed|failure)")'
)
_SUCCESS = re.compile(
    r"(?:ok|done)\W*$|[^\n]{0,300}?(?:(?<!un)(?<!not )success|has been (?:updated|edited|created|written))"
    r"|(?:applied|wrote|written|updated|created|deleted|removed|edited|saved|patched)\b"
    r'|\{\s*"(?:ok": ?true|status": ?"ok")',
    re.I,
)
_ERROR_LINE = re.compile(
    r"(?:Error|Exception|ERROR|\berror(?: \w+|\[\w+\])?|\bfatal|\bpanic):(?! *\(none\))"
    r"|^\W*(?:FAIL(?:ED)?|ERROR)\b"
    r"|\b[1-9]\d* (?:failed|failing|errors?)\b|command not found|No such file|Permission denied|\[rejected\]"
)
# Looking for these first is far quicker than the pattern.
_ERROR_HINTS = (
    "rror",
    "RROR",
    "xception",
    "FAIL",
    "fail",
    "fatal",
    "panic",
    "not f",
    "No s",
    "denied",
    "reje",
)
_ENVELOPE_LINE = re.compile(
    r"</?\w+>(?:-?\d+</\w+>)?$|(?:process|command) (?:exited|running)|exit code|observation:$|output:$"
    r"|(?:command|chunk id|wall time|original token count|process group pgid): |\[metadata\]"
    r"|\(no output\)|[\w ]{1,20}: \((?:none|empty|root)\)$|directory: ",
    re.I,
)
_EDGE = 600
_SCANNED = 2_500


def exit_code(output: str) -> int | None:
    head = _OUTPUT_LABEL.split(output[:_EDGE], 1)
    envelope = head[0] if len(head) > 1 else head[0].lstrip().partition("\n")[0]
    if found := _EXIT_BEFORE.search(envelope):
        return int(found[1])
    tail = f"\n{output[-200:]}"
    if ("xit" in tail or "eturn" in tail) and (found := _EXIT_AFTER.search(tail)):
        return int(found[found.lastindex or 0])
    return None


def without_envelope(output: str) -> str:
    """The output without the timings and ids that a harness put before it."""
    found = _OUTPUT_LABEL.search(output, 0, _EDGE)
    return output[found.end() :] if found else output


def background_id(output: str) -> str | None:
    """The handle of a command that had not ended when its call returned."""
    found = _STILL_RUNNING.search(output, 0, _EDGE) if " ID" in output[:_EDGE] else None
    return found[1] if found else None


def command_outcome(output: str, is_error: bool | None) -> Outcome:
    if is_error:
        return Outcome.FAILED
    if (code := exit_code(output)) is not None:
        return Outcome.FAILED if code else Outcome.SUCCEEDED
    if _NEVER_RAN.match(_opening(output)):
        return Outcome.FAILED
    return Outcome.UNKNOWN if is_error is None or background_id(output) else Outcome.SUCCEEDED


def tool_outcome(output: str, is_error: bool | None, *, returns_content: bool) -> Outcome:
    """Many tools report a failure in words and leave the flag unset, so the words are read too."""
    opening = _opening(output)
    if is_error or _NEVER_RAN.match(opening):
        return Outcome.FAILED
    if returns_content and len(output) > _EDGE:
        return Outcome.UNKNOWN if is_error is None else Outcome.SUCCEEDED
    if not returns_content and (code := exit_code(output)) is not None:
        return Outcome.FAILED if code else Outcome.SUCCEEDED
    if _FAILURE.match(opening) or _JSON_FAILURE.match(opening):
        return Outcome.FAILED
    return Outcome.SUCCEEDED if is_error is False or _SUCCESS.match(opening) else Outcome.UNKNOWN


def error_lines(output: str) -> list[str]:
    """The lines near either end of the output that read like errors."""
    ends = output if len(output) <= 2 * _SCANNED else f"{output[:_SCANNED]}\n{output[-_SCANNED:]}"
    hints = [hint for hint in _ERROR_HINTS if hint in ends]
    lines = printable(ends).splitlines() if hints else []
    return [line for line in lines if any(hint in line for hint in hints) and _ERROR_LINE.search(line[:300])]


def last_line(output: str) -> str:
    """The last line that the command itself printed."""
    lines = (line.strip() for line in reversed(printable(output[-_EDGE:]).splitlines()))
    return next(
        (line for line in lines if any(map(str.isalnum, line)) and not _ENVELOPE_LINE.match(line)), ""
    )


def _opening(output: str) -> str:
    return _LABEL.sub("", output[:_EDGE], 1)
