"""Sessions from a sketch such as "s u0 C1 R1! a0".

s, u and a are system, user and assistant text; C and R are a call and its result; ! makes one long.
"""

import json
import re

from passdown import formats
from passdown.tokens import count_session

LONG = " ".join(f"line {n} of the output" for n in range(500))
ROLES = {"s": "system", "u": "user", "a": "assistant"}


def chat(sketch):
    return [_message(word.rstrip("!"), f" {LONG}" if word.endswith("!") else "") for word in sketch.split()]


def _message(name, padding):
    id = f"call_{name[1:]}"
    if name[0] == "R":
        return {"role": "tool", "tool_call_id": id, "content": name + padding}
    if name[0] == "C":
        function = {"name": "run", "arguments": json.dumps({"step": name, "body": padding})}
        return {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": id, "type": "function", "function": function}],
        }
    return {"role": ROLES[name[0]], "content": name + padding}


def loop(rounds, result=""):
    return " ".join(f"C{n} R{n}{result}" for n in range(1, rounds + 1))


def sketch(session):
    """The reverse, from any format. ~ marks a shortened message, and … a note that stands for a gap."""
    return " ".join(map(_word, formats.read(session).messages))


def _word(message):
    text = "".join(
        [message.text, *(call.arguments for call in message.calls), *(r.text for r in message.results)]
    )
    if text.startswith("[omitted"):
        return "…"
    name = re.search(r"\b[suaCR]\d*\b", text)
    return (name[0] if name else "?") + ("~" if "<truncated" in text else "!" if LONG in text else "")


def size(session):
    return count_session(formats.read(session))
