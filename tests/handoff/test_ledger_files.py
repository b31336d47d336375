import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.chats import assistant, busywork, call, hand_off, line_with, section, user


def files(*work):
    return section(
        hand_off([user("Tidy the project."), *[m for step in work for m in step]]).document, "Files"
    )


def group_of(text, path):
    return line_with(text, f"`{path}`")[2:].partition(":")[0]


@pytest.mark.parametrize(
    ("step", "path", "group"),
    [
        (
            call("Write", "File created successfully at: a/new.py", file_path="a/new.py", content="x"),
            "a/new.py",
            "Created",
        ),
        (
            call("Edit", "The file has been updated.", file_path="a/b.py", old_string="x", new_string="y"),
            "a/b.py",
            "Changed",
        ),
        (call("scribble", "OK", target_file="notes.md", new_text="y"), "notes.md", "Changed"),
        (call("scribble", "42", target_file="notes.md", new_text="y"), "notes.md", "Edited, outcome unknown"),
        (call("edit", None, path="a/b.py", oldText="x", newText="y"), "a/b.py", "Edited, outcome unknown"),
        (call("deleteFile", "Deleted.", path="old.txt"), "old.txt", "Deleted"),
        (call("str_replace_editor", "1 import os", command="view", path="a/b.py"), "a/b.py", "Read"),
        (
            call(
                "str_replace_editor", "File created successfully", command="create", path="c.py", file_text=""
            ),
            "c.py",
            "Created",
        ),
        (call("read_file", "Error handling notes\n" + "text " * 200, path="errors.md"), "errors.md", "Read"),
        (
            call("apply_patch", "Success.", input="*** Begin Patch\n*** Delete File: gone.go\n*** End Patch"),
            "gone.go",
            "Deleted",
        ),
        (call("apply_patch", "Done", patch="--- /dev/null\n+++ b/new.go\n@@\n+x"), "new.go", "Created"),
        (call("sh", "Exit code 0", command="cd src && sed -i 's/a b/c/' main.c"), "src/main.c", "Changed"),
        (call("sh", "Exit code 0", command="cat > run.sh <<'EOF'\nrm data.db\nEOF"), "run.sh", "Changed"),
        (call("sh", "Exit code 0", command="git mv old.md new.md"), "old.md", "Deleted"),
        (call("sh", "Exit code 0", command="rm maybe.txt; ls"), "maybe.txt", "Removed, outcome unknown"),
        (
            call("sh", "Exit code 1", command="echo x > out.txt && false"),
            "out.txt",
            "Edited, outcome unknown",
        ),
        (call("sh", "a\nb", command="sed -n '1,20p' src/lib.rs | head"), "src/lib.rs", "Read"),
    ],
)
def test_what_happened_to_a_file_follows_from_the_call_and_its_result(step, path, group):
    assert group_of(files(step), path) == group


@pytest.mark.parametrize(
    "output",
    [
        "Error: old_text was not found",
        "<tool_use_error>File does not exist.</tool_use_error>",
        "Could not find the exact text in a/b.py",
        "The user doesn't want to proceed with this tool use.",
        "OBSERVATION:\nNo replacement was performed, old_str did not appear verbatim",
        "String to replace not found in file.",
        '{"success": false}',
        '{"error": "read-only file system"}',
    ],
)
def test_a_failed_edit_is_no_change_and_an_open_error(output):
    document = hand_off([user("Fix it."), *call("edit", output, path="a/b.py", old="x", new="y")]).document
    assert "a/b.py" not in section(document, "Files")
    assert " failed: " in line_with(section(document, "Commands and errors"), "a/b.py")


def test_a_failed_edit_that_was_redone_is_no_open_error():
    failed = call("edit", "Error: no match", path="a/b.py", old="x", new="y")
    redone = call("write_file", "Successfully wrote 3 bytes", path="a/b.py", content="y")
    document = hand_off([user("Fix it."), *failed, *redone]).document
    assert group_of(section(document, "Files"), "a/b.py") == "Changed"
    assert "no match" not in section(document, "Commands and errors")


@pytest.mark.parametrize(
    "command",
    [
        "echo 'a > b.txt'",
        "python -c 'print(1 > 2)'",
        "make 2>&1 >/dev/null",
        "cat <<EOF\nrm x.txt\nEOF",
        "rm $TARGET",
    ],
)
def test_text_that_only_looks_like_a_write_changes_nothing(command):
    assert files(call("sh", "Exit code 0", command=command)) == ""


def test_a_file_keeps_its_strongest_state_under_either_spelling():
    text = files(
        call("write", "Created", path="/srv/app/a.py", content=""),
        call("edit", "OK", path="a.py", old="", new="x"),
        call("read", "x", path="./a.py"),
    )
    assert text.strip() == "- Created: `/srv/app/a.py` #4"


def test_a_long_shared_folder_is_written_once():
    root = "/home/dev/projects/example/service/"
    edits = [call("edit", "OK", path=f"{root}{name}/main.py", old="", new="x") for name in "abcde"]
    document = hand_off([user("Go."), *[m for edit in edits for m in edit], *busywork(20)]).document
    assert f"`…/` stands for `{root}`" in document
    assert "`…/c/main.py`" in section(document, "Files")


@pytest.mark.parametrize(
    ("written", "output"),
    [
        (
            "THOUGHT: fix.\n\n```bash\nsed -i 's/a/b/' app.py\n```",
            "<returncode>0</returncode>\n<output>\n</output>",
        ),
        (
            "<function=editor>\n<parameter=command>str_replace</parameter>\n<parameter=path>app.py</parameter>\n</function>",
            "OBSERVATION:\nThe file app.py has been edited.",
        ),
    ],
)
def test_commands_written_in_prose_count(written, output):
    document = hand_off([user("Fix the bug."), assistant(written), user(output)]).document
    assert group_of(section(document, "Files"), "app.py") == "Changed"
    assert section(document, "What the user asked").count("> #") == 1


def test_a_code_block_in_a_chat_is_not_a_command():
    chat = [
        user("How do I delete it?"),
        assistant("```bash\nrm notes.txt\n```"),
        user("Thanks, I will think about it."),
    ]
    assert section(hand_off(chat).document, "Files") == ""


def edit(path="/repo/src/a.py"):
    return call("Edit", "The file has been updated.", file_path=path, old_string="x", new_string="y")


def sh(command, exit_code=0):
    return call("sh", f"Exit code {exit_code}", command=command)


UNDONE = "Edited, then perhaps undone with git"
FOLDER_GONE = "Edited, then perhaps moved or removed with its folder"


@pytest.mark.parametrize(
    ("commands", "group"),
    [
        (["git restore src/a.py"], UNDONE),
        (["git restore --staged --worktree ."], UNDONE),
        (["git checkout -- src/a.py"], UNDONE),
        (["git checkout HEAD /repo/src/a.py"], UNDONE),
        (["git -C /repo --no-pager checkout -- src"], UNDONE),
        (["cat src/a.py", "git restore src/"], UNDONE),
        (["git reset --hard"], UNDONE),
        (["git stash -m wip"], UNDONE),
        (["git stash", "git stash", "git stash pop"], UNDONE),
        (["git restore .", "git commit -m x"], UNDONE),
        (["rm -r /repo/src", "git checkout ."], UNDONE),
        (["rm -rf /repo/src"], FOLDER_GONE),
        (["git restore .", "cd /repo && mv src lib"], FOLDER_GONE),
        (["rm -rf /repo/src; ls"], FOLDER_GONE),
        (["git add src/b.py && git commit -m b", "git restore src/a.py"], UNDONE),
        (["git stash push -m src/b.py src/a.py"], UNDONE),
        (["git stash", "git stash pop", "git checkout ."], UNDONE),
        (["git stash push src/b.py"], "Changed"),
        (["git stash && git reset --hard origin/main && git stash pop"], "Changed"),
        (["rm -rf build # don't touch /repo/src > /repo/src/a.py"], "Changed"),
        (["git restore --staged src/a.py"], "Changed"),
        (["git restore src/b.py"], "Changed"),
        (["git checkout src", "git checkout -b v1.2"], "Changed"),
        (["git reset HEAD~1"], "Changed"),
        (["git commit -am x", "git reset --hard"], "Changed"),
        (["git stash && pytest; git stash pop"], "Changed"),
        (["git stash push -- src/a.py src/b.py", "git stash apply"], "Changed"),
        (["git stash list"], "Changed"),
        (["git -C /elsewhere reset --hard"], "Changed"),
        (["git restore .", "echo x >> src/a.py"], "Changed"),
        (["rm -rf /repo/sr /repo/src/a"], "Changed"),
    ],
)
def test_a_file_is_listed_as_later_commands_left_it(commands, group):
    assert group_of(files(edit(), *map(sh, commands)), "/repo/src/a.py") == group


def test_an_undoing_that_failed_or_came_first_undoes_nothing():
    listed = files(sh("git reset --hard"), edit(), sh("git restore src/a.py other.py", exit_code=1))
    assert listed.strip().splitlines() == ["- Changed: `/repo/src/a.py` #4"]


def test_git_leaves_a_new_file_alone():
    new = call("Write", "File created successfully", file_path="new.py", content="x")
    assert group_of(files(new, edit("new.py"), sh("git checkout .")), "new.py") == "Created"


@pytest.mark.parametrize(
    ("command", "path"),
    [("mv a.py lib/", "lib/a.py"), ("cp x/a.py .", "a.py"), ("git -C sub mv a.py b.py lib", "sub/lib/b.py")],
)
def test_a_file_moved_into_a_folder_is_listed_there(command, path):
    assert group_of(files(sh(command)), path) == "Changed"


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("(cd web && make) && touch a.py", "a.py"),
        ("cd src && (cd x; ls) && (cd y && touch a.py)", "src/y/a.py"),
        ("cd src && echo $(cd ..; pwd) && touch a.py", "src/a.py"),
        ("pushd web && touch a.py && popd", "web/a.py"),
        ("pushd web && cd x && popd && touch a.py", "a.py"),
    ],
)
def test_a_path_starts_where_the_shell_stands(command, path):
    assert group_of(files(sh(command)), path) == "Changed"


def test_a_comment_names_no_file_but_a_hash_in_a_name_is_no_comment():
    listed = files(sh("# first\nmv a#1.py b.py # rename it in src"))
    assert listed.strip().splitlines() == ["- Changed: `b.py` #2", "- Deleted: `a#1.py` #2"]


SHELL_WORDS = "git git -C -c -- -m stash push pop restore checkout commit mv cp rm cd sed -i . / a/ a/b '' \""
shell_words = st.sampled_from(
    [*SHELL_WORDS.split(), "'git status'", "pushd", "popd", *"#();>\n", "&&", "<<X"]
)


@given(st.lists(st.lists(shell_words, max_size=8).map(" ".join), max_size=30))
@example(['checks=(\n "git status"\n "git diff"\n)', "git", "git -C", "git stash ''"])
def test_no_command_is_too_odd_for_a_handoff(commands):
    assert "`/repo/src/a.py`" in files(edit(), *map(sh, commands))
