"""Keeps a session's control characters from acting on the terminal that shows it."""

import re

# Tab and line ends are the only controls let through; a lone carriage return could overwrite a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f](?<!\r(?=\n))")


def printable(text: str) -> str:
    """Spell out control characters. The spelling is JSON's, so JSON keeps its meaning.

    Pipes and HTTP responses get the same care, since `| head` and `curl` end on a terminal too.
    """
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
