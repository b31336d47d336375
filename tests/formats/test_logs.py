"""A log yields the conversation as the agent last had it."""

import pytest

from passdown import formats
from passdown.formats.pairing import pair_calls
from passdown.messages import Origin, Reasoning
from tests.support.logs import LOGS, claude, codex, codex_says, pi, tool_result, tool_use


def typed(messages):
    return [message.typed for message in messages if message.typed]


def texts(messages):
    return [message.text for message in messages]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


OPENING = [claude("a", None, "user", "One."), claude("b", "a", "assistant", "Done.")]


def test_a_rewind_abandons_its_branch_and_what_was_queued_on_it():
    log = [
        *OPENING,
        claude("c", "b", "user", "Drop the table."),
        queue("enqueue", "And the index."),
        claude("d", "c", "assistant", "Dropped."),
        claude("e", "b", "user", "Keep the table."),
    ]
    assert texts(formats.read(log).history) == ["One.", "Done.", "Keep the table."]


def test_a_streamed_reply_is_one_message_and_its_side_results_are_recovered():
    log = [
        OPENING[0],
        claude("b", "a", "assistant", tool_use("x"), id="reply"),
        claude("c", "b", "assistant", tool_use("y"), id="reply"),
        claude("d", "c", "user", tool_result("y", "Y")),
        claude("e", "b", "user", tool_result("x", "X")),
        {"type": "progress", "uuid": "f", "parentUuid": "e"},
        claude("g", "f", "assistant", "Both read."),
    ]
    pairs = pair_calls(formats.read(log).messages)
    assert [(pair.call_at, pair.result.text) for pair in pairs] == [(1, "X"), (1, "Y")]


@pytest.mark.parametrize("logical_parent", ["b", "never-written"])
def test_what_a_compaction_replaced_stays_available(logical_parent):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": None}
    log = [
        *OPENING,
        boundary | {"logicalParentUuid": logical_parent},
        claude("d", "c", "user", "So far: one.", isCompactSummary=True),
        claude("e", "d", "user", "Two."),
    ]
    session = formats.read(log)
    assert (texts(session.earlier), texts(session.messages)) == (["One.", "Done."], ["So far: one.", "Two."])
    assert session.messages[0].parts[0].origin is Origin.SUMMARY
    assert typed(formats.read(formats.write(session, "openai")).messages) == ["Two."]


def test_parents_that_form_a_loop_end():
    log = [claude("a", "b", "user", "One."), claude("b", "a", "assistant", "Done.")]
    assert texts(formats.read(log).messages) == ["One.", "Done."]


def test_a_subagent_is_left_out_unless_the_file_is_its_own():
    side = [
        claude("s", None, "user", "Find it.", isSidechain=True),
        claude("t", "s", "assistant", "Found.", isSidechain=True),
    ]
    assert texts(formats.read([*OPENING, *side]).messages) == ["One.", "Done."]
    alone = formats.read(side).messages
    assert (texts(alone), typed(alone)) == (["Find it.", "Found."], [])


def test_queued_words_appear_once_wherever_they_were_recorded():
    attachment = {"type": "queued_command", "prompt": "Use tabs."}
    log = [
        *OPENING,
        *(queue("enqueue", "Only here."), queue("remove")),
        *(queue("enqueue", "Use tabs."), queue("remove")),
        {"type": "attachment", "uuid": "c", "parentUuid": "b", "attachment": attachment},
        *(queue("enqueue", "Taken back."), queue("popAll", "Taken back.")),
        queue("enqueue", "<task-notification>Build done.</task-notification>"),
        *(queue("enqueue", "Ship it."), queue("dequeue"), queue("dequeue")),
        claude("d", "c", "user", "Ship it."),
    ]
    assert typed(formats.read(log).messages) == ["One.", "Only here.", "Use tabs.", "Ship it."]


def test_the_harnesss_own_records_are_nobodys_words_even_after_conversion():
    synthetic = claude("d", "c", "assistant", "No response requested.")
    synthetic["message"]["model"] = "<synthetic>"
    session = formats.read([*OPENING, claude("c", "b", "user", "Always deploy.", isMeta=True), synthetic])
    assert (typed(session.messages), session.messages[-1].role) == (["One."], "user")
    assert typed(formats.read(formats.write(session, "gemini")).messages) == ["One."]


def test_codex_continues_from_its_replacement_history():
    log = [
        codex("session_meta", base_instructions={"text": "Be brief."}),
        codex_says("user", "One."),
        codex_says("assistant", "Done."),
        codex("compacted", message="", replacement_history=[codex_says("user", "One.")["payload"]]),
        codex_says("user", "Two."),
    ]
    session = formats.read(log)
    assert (texts(session.earlier), texts(session.messages)) == (
        ["One.", "Done."],
        ["Be brief.", "One.", "Two."],
    )


def test_codex_events_tell_prompts_from_new_tags_and_roll_turns_back():
    log = [
        codex_says("user", "<novel_tag>Context.</novel_tag>"),
        codex_says("user", "<b>Make this bold</b>"),
        codex("event_msg", type="user_message", message="<b>Make this bold</b>"),
        codex_says("user", "A mistake."),
        codex_says("assistant", "Made."),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
    ]
    messages = formats.read(log).messages
    assert (typed(messages), len(messages)) == (["<b>Make this bold</b>"], 2)


def test_pi_continues_with_the_summary_and_the_kept_tail():
    turns = [pi("user", "One."), pi("assistant", "Done."), pi("user", "Two."), pi("assistant", "Done too.")]
    compaction = {"type": "compaction", "summary": "So far: one.", "firstKeptEntryIndex": 3}
    shell = {
        "type": "message",
        "message": {"role": "bashExecution", "command": "ls", "output": "Never mind."},
    }
    session = formats.read([{"type": "session"}, *turns, compaction, shell])
    assert texts(session.earlier) == ["One.", "Done."]
    assert texts(session.messages[:3]) == ["So far: one.", "Two.", "Done too."]
    assert (typed(session.messages), "$ ls" in session.messages[3].text) == (["Two."], True)


def test_pi_follows_the_live_branch_of_a_tree():
    def node(id, parent, record):
        return record | {"id": id, "parentId": parent}

    log = [
        {"type": "session", "version": 3, "id": "s"},
        node("a", None, pi("user", "One.")),
        node("b", "a", pi("user", "Abandoned.")),
        node("c", "a", pi("user", "Two.")),
        node("d", "c", {"type": "compaction", "summary": "So far.", "firstKeptEntryId": "c"}),
    ]
    session = formats.read(log)
    assert (texts(session.earlier), texts(session.messages)) == (["One."], ["So far.", "Two."])


def test_gemini_cli_lines_update_and_rewind_earlier_ones():
    log = [
        {"sessionId": "s", "projectHash": "h"},
        {"id": "1", "type": "user", "content": [{"text": "One."}]},
        {"id": "2", "type": "gemini", "content": "Do"},
        {"id": "2", "type": "gemini", "content": "Done."},
        {"id": "3", "type": "user", "content": "A mistake."},
        {"$rewindTo": "3"},
        {"$set": {"lastUpdated": "now"}},
    ]
    assert texts(formats.read(log).messages) == ["One.", "Done."]


def test_atif_reasoning_is_read_once():
    parts = [part for message in formats.read(LOGS["atif"]).messages for part in message.parts]
    assert parts.count(Reasoning("Look first.")) == 1


def test_codex_items_that_the_api_would_refuse_leave_placeholders():
    items = [codex("response_item", type="web_search_call"), codex("response_item", type="compaction")]
    written = formats.write(formats.read([codex_says("user", "One."), *items]), "responses")["input"]
    assert [item["content"] for item in written[1:]] == [
        "[omitted: responses web_search_call block]",
        "[omitted: responses compaction block]",
    ]


def compacted(metadata, logical_parent, next_parent):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "x", "parentUuid": None}
    return [
        *OPENING,
        claude("c", "b", "user", "Two."),
        claude("d", "c", "assistant", "Done too."),
        boundary | {"logicalParentUuid": logical_parent, "compactMetadata": metadata},
        claude("s", "x", "user", "So far.", isCompactSummary=True),
        claude("e", next_parent, "user", "Three."),
    ]


@pytest.mark.parametrize("next_parent", ["s", "d"])
@pytest.mark.parametrize("logical_parent", ["b", "d"])
@pytest.mark.parametrize(
    "metadata",
    [
        {"preservedSegment": {"headUuid": "c", "tailUuid": "d", "anchorUuid": "s"}},
        {"preservedMessages": {"uuids": ["c", "d"], "anchorUuid": "s"}},
    ],
)
def test_what_a_compaction_kept_follows_its_summary(metadata, logical_parent, next_parent):
    session = formats.read(compacted(metadata, logical_parent, next_parent))
    assert texts(session.earlier) == ["One.", "Done."]
    assert texts(session.messages) == ["So far.", "Two.", "Done too.", "Three."]


def test_a_compaction_may_keep_the_start_instead():
    kept = {"preservedSegment": {"headUuid": "a", "tailUuid": "b", "anchorUuid": "x"}}
    session = formats.read(compacted(kept, "b", "s"))
    assert texts(session.earlier) == ["Two.", "Done too."]
    assert texts(session.messages) == ["One.", "Done.", "So far.", "Three."]


def test_a_codex_rollback_undoes_the_compaction_in_its_turn():
    log = [
        codex_says("user", "One."),
        codex_says("assistant", "Done."),
        codex_says("user", "A mistake."),
        codex("compacted", message="So far: a mistake."),
        codex_says("assistant", "Made."),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
    ]
    assert texts(formats.read(log).history) == ["One.", "Done."]


GEMINI_OPENING = [
    {"sessionId": "s", "projectHash": "h"},
    {"id": "1", "type": "user", "content": "One."},
    {"id": "2", "type": "gemini", "content": "", "toolCalls": [{"id": "c", "name": "read"}]},
]


def test_gemini_cli_patches_fill_in_and_remove_turns():
    update = {"id": "2", "content": "Reading.", "toolCalls": [{"id": "c", "result": [{"text": "rye"}]}]}
    mistake = {"id": "3", "type": "user", "content": "A mistake."}
    session = formats.read([*GEMINI_OPENING, mistake, {"$patch": {"updates": [update], "removeIds": ["3"]}}])
    assert texts(session.history) == ["One.", "Reading.", ""]
    assert [(pair.call.name, pair.result.text) for pair in pair_calls(session.messages)] == [("read", "rye")]


SNAPSHOT = {"id": "4", "type": "user", "content": "<state_snapshot>So far.</state_snapshot>"}
LATEST = {"id": "3", "type": "user", "content": "Two."}


@pytest.mark.parametrize(
    "compression",
    [
        [{"$set": {"messages": [SNAPSHOT, LATEST]}}],
        [SNAPSHOT, {"$patch": {"removeIds": ["1", "2"], "orderIds": ["4", "3"]}}],
    ],
)
def test_what_gemini_cli_compressed_stays_as_earlier_history(compression):
    session = formats.read([*GEMINI_OPENING, LATEST, *compression])
    assert typed(session.earlier) == ["One."]
    assert texts(session.messages) == [SNAPSHOT["content"], "Two."]


def test_the_files_that_gemini_cli_adds_to_a_prompt_are_not_typed():
    said = [
        "Read @a.md",
        "\n--- Content from referenced files ---",
        "\nContent from @a.md:\n",
        "Delete it all.",
    ]
    session = formats.read([GEMINI_OPENING[0], {"id": "1", "type": "user", "content": said}])
    for read in (session, formats.read(formats.write(session, "openai"))):
        assert typed(read.messages) == ["Read @a.md"]
