"""Making every tool round whole: its calls, then at once a result for each, and no result besides."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from passdown.formats import notes
from passdown.formats.adapter import Writer
from passdown.formats.pairing import Pair, pair_calls
from passdown.messages import Media, Message, Opaque, Part, Text, ToolCall, ToolResult


def complete_rounds(messages: Sequence[Message], writer: Writer, *, may_end_open: bool) -> list[Message]:
    """Messages that need no change are returned themselves."""
    return _Rounds(messages, writer, may_end_open).complete()


def merged(messages: Sequence[Message]) -> Message:
    if len(messages) == 1:
        return messages[0]
    parts = tuple(part for message in messages for part in message.parts)
    return replace(messages[0], parts=parts, pinned=any(message.pinned for message in messages))


class _Rounds:
    def __init__(self, messages: Sequence[Message], writer: Writer, may_end_open: bool) -> None:
        self._messages = messages
        self._writer = writer
        self._may_end_open = may_end_open
        self._calls: dict[int, list[Pair]] = {}
        self._results: dict[int, list[ToolResult]] = {}
        for pair in pair_calls(messages):
            self._calls.setdefault(pair.call_at, []).append(pair)
            if pair.result is not None and pair.result_at is not None:
                self._results.setdefault(pair.result_at, []).append(pair.result)

    def complete(self) -> list[Message]:
        done: list[Message] = []
        at = 0
        while at < len(self._messages):
            if at in self._calls:
                at = self._add_round(at, done)
                continue
            if (message := self._remainder(at)) is not None:
                done.append(message)
            at += 1
        return done

    def _add_round(self, start: int, done: list[Message]) -> int:
        messages = self._messages
        pairs, end = self._calls[start], start + 1
        awaited = any(pair.result is not None for pair in pairs)
        # Some formats record parallel calls as one message each.
        while end < len(messages) and messages[end].role == "assistant" and (awaited or end in self._calls):
            more = self._calls.get(end, ())
            awaited = awaited or any(pair.result is not None for pair in more)
            pairs += more
            end += 1
        asking = [self._remainder(at) or messages[at] for at in range(start, end)]
        done += asking if self._writer.one_call_an_entry else [merged(asking)]

        after = self._after_answers(end, pairs)
        if after is not None:
            done += messages[end:after]
            return after
        is_last = all(message.results for message in _from(messages, end))
        answers = [
            self._answer(pair, messages[pair.call_at])
            for pair in pairs
            if pair.result is not None or not (self._may_end_open and is_last)
        ]
        done += [merged(answers)] if self._writer.takes_turns and answers else answers
        return end

    def _after_answers(self, at: int, pairs: list[Pair]) -> int | None:
        """Where the round ends, if its results already stand as they should."""
        places = {pair.result_at for pair in pairs}
        after = at + len(places)
        if places != set(range(at, after)) or (self._writer.takes_turns and len(places) > 1):
            return None
        found = 0
        for place in range(at, after):
            parts, count = self._messages[place].parts, len(self._results[place])
            found += count
            if len(parts) > count and (place < after - 1 or any(map(_is_tool_part, parts[count:]))):
                return None
        return after if found == len(pairs) else None

    def _answer(self, pair: Pair, asking: Message) -> Message:
        if pair.result is None or pair.result_at is None:
            result = ToolResult(pair.call.id, (Text(notes.INTERRUPTED),), pair.call.name, is_error=True)
            return Message("tool", (result,), agent_id=asking.agent_id)
        carrier = self._messages[pair.result_at]
        if pair.result.call_id != pair.call.id:
            # It was paired by its place, which is about to change.
            result = replace(pair.result, call_id=pair.call.id, name=pair.call.name)
        elif len(carrier.parts) == 1:
            return carrier
        else:
            result = pair.result
        return Message("tool", (result,), pinned=carrier.pinned)

    def _remainder(self, at: int) -> Message | None:
        """A message without the results that went to their rounds, and with its strays as text."""
        message = self._messages[at]
        stray = ToolResult if message.role == "assistant" else (ToolResult, ToolCall)
        for part in message.parts:
            if isinstance(part, stray):
                break
        else:
            return message
        placed = {id(result) for result in self._results.get(at, ())}
        parts: list[Part] = []
        for part in message.parts:
            if id(part) not in placed:
                parts += _as_text(part) if isinstance(part, stray) else (part,)
        if message.role == "tool":
            message = replace(message, role="user", name="", source=None)
        return replace(message, parts=tuple(parts)) if parts else None


def _from(messages: Sequence[Message], start: int) -> Iterator[Message]:
    return (messages[at] for at in range(start, len(messages)))


def _is_tool_part(part: Part) -> bool:
    return isinstance(part, ToolCall | ToolResult)


def _as_text(part: Part) -> Iterator[Part]:
    if isinstance(part, ToolCall):
        yield notes.stray_call(part)
    elif isinstance(part, ToolResult):
        yield notes.stray_result(part)
        yield from (item for item in part.content if isinstance(item, Media | Opaque))
        if part.user_words:
            yield Text(part.user_words)
