from passdown.handoff import layout
from tests.support.chats import busywork, call, hand_off, line_with, section, user


def document(*steps):
    return hand_off([user("Look around."), *(m for step in steps for m in step), *busywork(40)]).document


def found(*steps):
    return line_with(section(document(*steps), layout.FILES), "Found by searches")


def test_listings_and_matches_give_paths_but_lines_of_context_do_not():
    matches = "src/cart.py:12:def total():\nsrc/cart.py-13-\n--\nFound 2 matches"
    line = found(call("run", matches, command="grep -rn -A1 total"), call("glob", "./docs/a.md", pattern="*"))
    assert line == "- Found by searches: `docs/a.md`, `src/cart.py`"


def test_a_path_is_never_cut_short():
    paths = [f"packages/component_number_{n}/index.ts" for n in range(2_000)]
    listed = found(call("run", "\n".join(paths), command="find .")).split("`")[1::2]
    assert listed
    assert set(listed) <= set(paths)


def names(output):
    padding = "and so on " * 3_000
    return section(
        hand_off([user("Go."), *call("query", f"{output} {padding}", q="x")]).document, layout.NAMES
    )


def test_escapes_diff_prefixes_and_runs_of_numbers_make_no_names():
    numbers = " ".join(map(str, range(500_001, 500_050)))
    shown = names(rf'"Done.\nWhen ready" --- a/src/cart.py {numbers} order_total')
    assert shown.split("`")[3].split() == ["src/cart.py", "order_total"]


def test_a_lone_number_is_an_id():
    assert "8841203" in names("Booked as 8841203.")


def test_an_empty_error_field_is_no_error():
    output = "Command: make\nDirectory: (root)\nOutput: built\nError: (none)\nExit Code: 0\nSignal: (none)"
    line = line_with(document(call("run_shell_command", output, command="make")), "`make`")
    assert line == "- #2 `make` succeeded: `Output: built`"


def test_a_failed_patch_is_an_error_only_until_its_files_are_patched():
    patch = "*** Begin Patch\n*** Update File: docs/plan.md\n@@\n-a\n+b\n*** End Patch"
    failed = call("apply_patch", "apply_patch verification failed: no such lines", input=patch)
    assert "`apply_patch docs/plan.md` failed" in document(failed)
    assert "failed" not in document(failed, call("apply_patch", "Success. Updated.", input=patch))


def test_the_ids_that_a_tool_returned_fill_spare_room_and_stay_whole():
    hits = [
        f'{{"url": "https://example.com/articles/{n}/full", "text": "{"word " * 150}"}}' for n in range(20)
    ]
    messages = [user("Research it."), *call("web_search", f"[{', '.join(hits)}]", query="it")]
    line = line_with(hand_off(messages, budget=2_500).document, "`web_search(")
    assert line.count("url=") == line.count("/full") == 20


def test_a_harnesss_reminder_is_not_a_commands_last_line():
    output = "12 passed\n\n<system-reminder>\nKeep your list up to date.\n</system-reminder>\n"
    assert line_with(document(call("run", output, command="pytest")), "`pytest`").endswith(": `12 passed`")


def test_the_success_of_head_or_tail_is_not_the_commands():
    for clipping in ("| tail -20", "|head", "| tail -n 5"):
        piped = call("run", "Exit code 0\nFAIL: TestTotals", command=f"go test ./... 2>&1 {clipping}")
        assert (
            line_with(document(piped), "`go test")
            == "- #2 `go test ./...` outcome unknown: `FAIL: TestTotals`"
        )
