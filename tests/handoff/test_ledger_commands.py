import json

import pytest

from tests.support.chats import assistant, busywork, call, hand_off, line_with, section, user


def commands(*work, **options):
    document = hand_off([user("Ship it."), *[m for step in work for m in step]], **options).document
    return section(document, "Commands and errors")


@pytest.mark.parametrize(
    ("output", "ending"),
    [
        ("Exit code 2\nboom", "failed, exit 2"),
        ("boom\n\nCommand exited with code 1", "failed, exit 1"),
        ("Output: boom\nExit Code: 3\nProcess Group PGID: 12", "failed, exit 3"),
        ("Wall time: 1 s\nProcess exited with code 0\nOutput:\nExit code 9\nfine", "succeeded"),
        (json.dumps({"output": "fine", "metadata": {"exit_code": 0, "duration_seconds": 0.1}}), "succeeded"),
        ("<returncode>127</returncode>\n<output>nope</output>", "failed, exit 127"),
        ("all good, it seems", "outcome unknown"),
        ("the script says\nexit code 1 means trouble\nand so on", "outcome unknown"),
        (None, "got no result"),
    ],
)
def test_an_outcome_is_what_the_harness_stated(output, ending):
    assert commands(call("run", output, cmd="make check")).strip().startswith(f"- #2 `make check` {ending}")


def test_only_the_last_run_of_a_command_counts():
    failing = call("run", "Exit code 1\nFAILED test_a.py::test_x", command="pytest -q 2>&1 | tail -5")
    passing = call("run", "Exit code 0\n7 passed", command="cd /repo && pytest -q")
    assert commands(failing, passing).strip() == "- #4 `pytest -q` succeeded: `7 passed`"


def test_an_unresolved_error_outlasts_later_work():
    failing = call(
        "run",
        "Exit code 1\ncompiling\nsrc/a.ts:3 error TS2339: no such property\nbye",
        command="npm run build",
    )
    later = [call("run", "Exit code 0\nok", command=f"./step_{n}.sh --flag") for n in range(200)]
    text = commands(failing, *later, budget=1000)
    assert "error TS2339" in line_with(text, "npm run build")
    assert "left out)" in text


def test_a_background_command_ends_as_its_poll_says():
    started = call("exec", "Process running with session ID 77\nOutput:\n", cmd="go test ./...")
    polled = call("write_stdin", "Process exited with code 1\nOutput:\nFAIL pkg/a", session_id=77)
    assert commands(started, polled).strip() == "- #4 `go test ./...` failed, exit 1: `FAIL pkg/a`"


def test_an_unknown_tool_shows_its_call_and_the_ids_it_returned():
    booking = json.dumps({"reservation_id": "ZX81QL", "status": "confirmed", "terms": "long text " * 50})
    text = commands(call("book_flight", booking, flight="HAT041", cabin="economy"))
    assert (
        "`book_flight(flight=HAT041, cabin=economy)` returned: `reservation_id=ZX81QL, status=confirmed`"
        in text
    )


def plan(*work):
    return section(
        hand_off([user("Ship it."), *[m for step in work for m in step], *busywork(9)]).document, "Still open"
    )


def test_the_latest_todo_list_shows_what_is_unfinished():
    def todos(first, second):
        return call(
            "TodoWrite",
            "ok",
            todos=[{"content": "Build", "status": first}, {"content": "Test", "status": second}],
        )

    text = plan(todos("in_progress", "pending"), todos("completed", "in_progress"))
    assert "[x] Build\n  [ ] Test (in_progress)" in text


def test_a_task_list_kept_call_by_call_is_put_together():
    text = plan(
        call("TaskCreate", "Task #1 created", subject="Write docs", activeForm="Writing"),
        call("TaskCreate", "Task #2 created", subject="Release", activeForm="Releasing"),
        call("TaskUpdate", "Updated", taskId="1", status="completed"),
    )
    assert "[x] Write docs\n  [ ] Release" in text


def test_a_rejected_plan_is_not_the_plan():
    assert plan(call("ExitPlanMode", "The user doesn't want to proceed.", plan="Rewrite everything")) == ""


def test_a_checklist_in_prose_is_a_plan():
    assert "[ ] Deploy" in plan([assistant("Plan:\n- [x] Build\n- [ ] Deploy"), user("Go on.")])


def test_a_goal_lifts_what_it_mentions():
    work = [call("run", "Exit code 0\nok", command=f"./task_{n}.sh --now") for n in range(150)]
    work.insert(3, call("run", "Exit code 0\nok", command="./rotate_certificates.sh"))
    assert "rotate_certificates" not in commands(*work, budget=1000)
    assert "rotate_certificates" in commands(*work, budget=1000, goal="Finish the certificates")
