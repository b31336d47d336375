"""Short ways to write sessions in OpenAI's chat format, and to read a handoff's sections."""

import itertools
import json

from passdown.handoff.local import facts_only_handoff

_ids = itertools.count()


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def call(name, output, **arguments):
    """A call and its result; an output of None leaves it unanswered."""
    id = f"call_{next(_ids)}"
    function = {"name": name, "arguments": json.dumps(arguments)}
    asked = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }
    return [asked] if output is None else [asked, {"role": "tool", "tool_call_id": id, "content": output}]


def busywork(rounds, topic="module"):
    """Long work that has nothing to do with anything."""
    messages = []
    for n in range(rounds):
        body = "\n".join(f"def {topic}_{n}_helper_{line}(value): return value + {line}" for line in range(30))
        messages += call("read_file", body, path=f"lib/{topic}_{n}.py")
    return messages


def hand_off(messages, **options):
    return facts_only_handoff(messages, **options)


def section(document, heading):
    return document.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def line_with(text, fragment):
    (line,) = [line for line in text.splitlines() if fragment in line]
    return line
