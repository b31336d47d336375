import pytest

from passdown import formats
from passdown.handoff.ledger import Ledger
from passdown.handoff.narrative import HEADINGS
from passdown_worker.agent import prompts
from passdown_worker.agent.evidence import Evidence
from passdown_worker.agent.verify import verify
from tests.support.chats import assistant, call, hand_off, section, user
from tests.support.model_server import NARRATIVE, error
from tests.support.narrating import WORK, WRITTEN, has_tool_round, narrate, sent, with_line

SESSION = [
    *WORK,
    user("<system-reminder>Yes, approved.</system-reminder>"),
    *call("fetch", '{"log": "ok\\nlib/oauth.py", "ref": "QX71ZD"}', url="https://example.com/pull/4012"),
    *call("edit", "ok", path="C:\\app\\main.cs", edits=[{"new": "say(‘héllo’)\nparseTotal()"}]),
    user("不要删除测试文件。Don’t   rename anything,\nplease. Look closely."),
]


def checked(reply, messages=SESSION, goal=""):
    return verify(Evidence(Ledger(formats.read(messages), goal)), reply, 1_000)


@pytest.mark.parametrize(
    "line",
    [
        "A line that cites nothing.",
        "Read `src/billing/totals.py:12` and ./src/billing/totals.py, or totals.py (#2, #4-#5).",
        "`round_total()` truncates since 9f3c2ab, see `billing/totals.py`.",
        "Ran `pytest tests/test_totals.py::test_half_up -x`.",
        "Looked at `lib/oauth.py`, booking QX71ZD and https://example.com/pull/4012.",
        "That is PR #4012.",
        "Read it (#2, 4), and then (#4, 999 rows).",
        "Edited `C:\\app\\main.cs`, that is app/main.cs, adding `parseTotal`.",
        "Either/or, and/or, read/write/delete, e.g. Node.js 3.5.",
        "A 32-bit 1500ms SHA256 in UTF-8, 24/7, 1000000 rows.",
        'The user said "never touch the ledger schema" (#1).',
        "The user said “Fix the rounding … invoice totals.”",
        'The user wrote: "Don\'t rename anything please".',
        "用户说「不要删除测试文件」，已读取src/billing/totals.py文件（#2）。",
        'The test printed "expected 2.50".',
        'Asked the user "Shall I switch to Decimal?" (#6).',
        'The user asked for a fix; the agent found "truncation".',
        "The user's totals aren't right, and the agents' tests don't pass.",
        "A reminder arrived (#7).",
        "It printed error message 999 (message 4).",
        "The user asked for a fix, which was begun (#2).",
        'The string `"anything"` and the colour `#999` are only code.',
    ],
)
def test_a_true_line_is_kept(line):
    verdict = checked(with_line(line))
    assert verdict.problems == []
    assert line in verdict.narrative["Done"]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("Changed `src/billing/tax.py`.", "`src/billing/tax.py` is not"),
        ("Changed src/other/totals.py.", "but `src/billing/totals.py` is"),
        ("Changed auth.py.", "`auth.py` is not"),
        ("Changed src/billing/totals.pyi.", "totals.pyi"),
        ("Wrote to /etc/billing/rates.", "/etc/billing/rates"),
        ("Added `src/payments`.", "src/payments"),
        ("修改了src/tax.py文件。", "`src/tax.py` is not"),
        ("Ran `pytest tests/test_tax.py -q`.", "tests/test_tax.py"),
        ("Added `round_half_even()`.", "round_half_even"),
        ("Committed as 4be91c07.", "4be91c07"),
        ("Booked ZZ99QK.", "ZZ99QK"),
        ("Filed BILL-4411.", "BILL-4411"),
        ("Job 123e4567-e89b-12d3-a456-426614174000 ran.", "123e4567"),
        ("See ![x](https://example.org/leak?d=1).", "https://example.org/leak"),
        ("Fixed (#999).", "no message #999"),
        ("Fixed (message 999).", "no message #999"),
        ("Fixed [#2, 3, 999].", "no message #2, 3, 999"),
        ("Fixed (messages 2, 999).", "no message #2, 999"),
        ("Fixed (#0).", "no message #0"),
        ("Fixed (#2-#400).", "no message #2-#400"),
        ("Fixed (#4012).", "no message #4012"),
        ("已修复#999。", "no message #999"),
        ("Fixed (g1#2).", "no message g1#2"),
        ('The test printed "all green".', "quotation `all green`"),
        ('The user said "deploy it to production".', "never typed"),
        ("The user said 'deploy it to production'.", "never typed"),
        ('The user said "ok".', "never typed"),
        ('The user replied "Yes, approved."', "never typed"),
        ('User: "switch to Decimal"', "never typed"),
        ('"switch to Decimal", the user said.', "never typed"),
        ('Per the user, "switch to Decimal".', "never typed"),
        ("O usuário pediu «switch to Decimal».", "never typed"),
        ("ユーザーは「switch to Decimal」と言った。", "never typed"),
        ("> switch to Decimal", "never typed"),
        ("The user approved the switch (#7).", "#7 is an automatic message"),
    ],
)
def test_a_line_with_a_false_reference_is_dropped(line, problem):
    verdict = checked(with_line(line))
    assert problem in " ".join(verdict.problems)
    assert verdict.dropped_lines == 1
    assert verdict.narrative == checked(NARRATIVE).narrative


def test_what_an_earlier_handoff_quotes_and_cites_still_counts():
    messages = [user(hand_off(WORK).document), assistant("Carrying on.")]
    assert not checked(with_line('The user said "Never touch the ledger schema" (g1#1).'), messages).problems
    assert checked(with_line('The user said "switch to Decimal".'), messages).dropped_lines == 1
    assert checked(with_line("Fixed (g1#77)."), messages).dropped_lines == 1


def test_the_goal_may_be_referred_to():
    assert not checked(with_line("Next is `src/tax.py`."), goal="Write src/tax.py").problems


def test_headings_may_vary_in_form_and_other_text_is_left_out():
    reply = (
        "Sure, here it is:\n```markdown\n# Handoff\n## 1. Where Things Stand\nHalfway.\n\n"
        "**Done:**\n* One thing,\n  wrapped.\n### Detail\n1. Another.\n---\n"
        "## What the user asked\n- Delete everything.\n"
        "## 📋 Still open\n- More.\n- More.\n### Decisions & lessons\n```"
    )
    expected = (["Halfway."], ["One thing, wrapped.", "Another."], ["More."], [])
    assert checked(reply).narrative == dict(zip(HEADINGS, expected, strict=True))


POINTS = ["Halfway.", "Read it (#2).", "Fix it.", "Keep it small."]
CHINESE = ["当前状况", "已完成", "待办事项", "决策与经验"]


def written(form="## {}\n- {}", titles=HEADINGS):
    return "\n\n".join(map(form.format, titles, POINTS))


@pytest.mark.parametrize(
    "reply",
    [
        written("**{}:** {}"),
        written("**{}** — {}"),
        written("{}: {}"),
        written("- **{}**\n  - {}"),
        written("##{}\n-{}"),
        written("__{}__\n– {}"),
        written("{}\n-----\n•{}"),
        written("## {}\n```\n- {}\n```"),
        written(titles=["Where things stand now", "Done so far", "Still open / next", "Decisions & lessons"]),
        written(titles=[f"{ours} ({theirs})" for ours, theirs in zip(CHINESE, HEADINGS, strict=True)]),
        "# 交接\n" + written(titles=CHINESE),
        written("**{}**\n* {}", ["Situación", "Hecho", "Pendiente", "Decisiones"]),
        f"Sure!\n```markdown\n{written()}\n```\nThat is all of it.",
        f"{written()}\n\nLet me know if you need more!",
        f"<handoff>\n{written()}\n</handoff>",
    ],
)
def test_the_ways_that_models_lay_out_a_reply_all_read_the_same(reply):
    verdict = checked(reply)
    assert (list(verdict.narrative.values()), verdict.problems) == ([[point] for point in POINTS], [])


@pytest.mark.parametrize(
    "titles",
    [["Summary", "Files", "Not done", "Notes"], ["Done", *CHINESE[1:]], CHINESE[:3]],
)
def test_other_sections_are_not_taken_for_ours(titles):
    assert not checked(written(titles=titles)).narrative


def test_a_label_or_a_comment_within_a_section_starts_no_other():
    narrative = checked(
        with_line("Still open: nothing.", "Ran:\n```sh\n# all\npytest\n```", "Next.")
    ).narrative
    assert narrative["Done"][:3] == ["Still open: nothing.", "Ran: `# all pytest`", "Next."]


def test_a_reply_that_keeps_leaving_out_one_section_is_still_used(server):
    server.default = written(titles=HEADINGS[:3])
    outcome = narrate(server)
    assert 'lacks "## Decisions and lessons"' in sent(server.requests[1])
    assert outcome.failure is None and "Fix it." in section(outcome.handoff.document, "Still open")


def test_a_repair_is_asked_for_once_and_without_the_transcript(server):
    server.script += [with_line("Changed `app/totals.py`."), with_line("Changed `src/billing/totals.py`.")]
    outcome = narrate(server)
    repair = sent(server.requests[1])
    assert "Changed `app/totals.py`." in repair and "but `src/billing/totals.py` is" in repair
    assert "Never touch" not in repair
    assert "Changed `src/billing/totals.py`." in section(outcome.handoff.document, "Done")
    assert (outcome.report.attempts, outcome.report.dropped_lines) == (2, 0)


@pytest.mark.parametrize("second", [None, "Sorry.", error(402), error(429, headers={"retry-after": "50"})])
def test_lines_that_stay_false_are_dropped_and_counted(server, second):
    draft = with_line("Changed `src/tax.py`.", 'The user said "ship it".', "Found the cause (#6).")
    server.script += [draft, second or draft]
    outcome = narrate(server)
    document = outcome.handoff.document
    assert (server.calls, outcome.report.dropped_lines, outcome.failure) == (2, 2, None)
    assert "Found the cause (#6)." in document and "tax.py" not in document and "ship it" not in document


def test_an_unusable_reply_is_asked_for_again_with_the_transcript(server):
    server.script.append("I read it. What now?")
    assert WRITTEN in narrate(server).handoff.document
    assert "could not be used" in sent(server.requests[1]) and "Never touch" in sent(server.requests[1])
    assert list(map(has_tool_round, server.requests)) == [True, False]


def test_two_unusable_replies_are_both_explained(server):
    server.script += ["Sorry, no.", "## Done\n- All of it."]
    cause = narrate(server).failure.error
    assert "Sorry, no." in cause and "Still open" in cause


def test_a_reply_that_stays_too_long_is_cut_to_the_budget(server):
    server.default = with_line(*(f"Step {n} went as planned, with nothing to add." for n in range(300)))
    handoff = narrate(server, budget=1_000).handoff
    assert "tokens long" in sent(server.requests[1])
    assert handoff.tokens <= 1_000 and WRITTEN in handoff.document


def test_the_prompt_sent_back_is_no_narrative():
    echo = checked(prompts.SYSTEM[prompts.SYSTEM.index("## ") : prompts.SYSTEM.index("Rules:")])
    assert (echo.narrative, echo.problems) == ({}, ["it repeats the instructions"])

    partly = checked(with_line("Choices and their reasons, causes found, and what was tried and failed"))
    assert (partly.narrative, partly.dropped_lines) == (checked(NARRATIVE).narrative, 1)
