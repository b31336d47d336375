"""Hypothesis strategies for sessions, as OpenAI chat messages."""

import json

from hypothesis import strategies as st

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}

texts = st.text('ab é中😀\n"\\{', max_size=20).map(lambda text: f"w{text}.")
_arguments = st.dictionaries(st.sampled_from(["path", "n"]), texts | st.integers(0, 9)).map(json.dumps)
_names = st.sampled_from(["read", "write_file", "run-tests"])


def _call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


@st.composite
def chats(draw, max_steps=8):
    """Valid sessions: an optional system prompt, a request, then turns and tool rounds."""
    messages = [{"role": "system", "content": draw(texts)}] if draw(st.booleans()) else []
    messages.append({"role": "user", "content": draw(texts)})
    for step, kind in enumerate(draw(st.lists(st.sampled_from("uiarr"), max_size=max_steps))):
        if kind == "r":
            ids = [f"call_{step}_{n}" for n in range(draw(st.integers(1, 3)))]
            calls = [_call(id, draw(_names), draw(_arguments)) for id in ids]
            messages.append({"role": "assistant", "content": draw(st.none() | texts), "tool_calls": calls})
            messages += [
                {"role": "tool", "tool_call_id": id, "content": draw(texts)}
                for id in draw(st.permutations(ids))
            ]
        elif kind == "i":
            messages.append({"role": "user", "content": [{"type": "text", "text": draw(texts)}, IMAGE]})
        else:
            messages.append({"role": "user" if kind == "u" else "assistant", "content": draw(texts)})
    return messages


def broken_chats(max_size=10):
    """Any order of anything: orphans, unanswered calls, illegal and repeated ids, blanks, bad arguments."""
    ids = st.sampled_from(["a", "a", "b", "c", "", "functions.Read:0", "has space|and bar", "x" * 70])
    words = texts | st.sampled_from(["", " \n"])
    content = (
        words
        | st.none()
        | st.lists(st.just(IMAGE) | words.map(lambda t: {"type": "text", "text": t}), max_size=2)
    )
    arguments = _arguments | st.sampled_from(["", '{"cut', "[1]", "*** Begin Patch"])
    calls = st.lists(st.builds(_call, ids, _names | st.just("mcp.fs/read"), arguments), max_size=3)
    roles = st.sampled_from(["user", "user", "assistant", "system"])
    message = st.one_of(
        st.fixed_dictionaries({"role": roles, "content": content}),
        st.fixed_dictionaries({"role": st.just("assistant"), "content": words, "tool_calls": calls}),
        st.fixed_dictionaries({"role": st.just("tool"), "content": content, "tool_call_id": ids}),
    )
    return st.lists(message, min_size=1, max_size=max_size)
