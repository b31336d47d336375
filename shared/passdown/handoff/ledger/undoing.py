"""What became of an edit later: git may have undone it, or its folder has gone."""

from dataclasses import dataclass
from itertools import pairwise

GIT_ACTIONS = frozenset(("undone", "stashed", "unstashed", "committed"))
"""They say what happened to earlier edits, and list no file themselves."""

_MESSAGE_FLAGS = ("-m", "-um", "-qm", "--message")
_DELETIONS = ("deleted", "maybe deleted")
_DEEPEST = 50


@dataclass(slots=True)
class Touch:
    path: str
    action: str
    citation: str


def git_effects(verb: str, words: list[str], operands: list[str]) -> list[tuple[str, list[str]]]:
    """`words` are all that follow the verb. The path `.` stands for every file."""
    named = words[words.index("--") + 1 :] if "--" in words else []
    if verb == "commit" and "--dry-run" not in words:
        return [("committed", ["."])]
    if verb == "reset" and "--hard" in words:
        return [("undone", ["."])]
    if verb == "restore" and ({"--worktree", "-W"} & {*words} or not {"--staged", "-S"} & {*words}):
        return [("undone", named or operands)]
    if verb == "checkout":
        # Without `--` an operand may be a branch, and those are often named like folders.
        return [("undone", named or [word for word in operands if "." in word])]
    if verb == "stash" and words[:1] in (["pop"], ["apply"]):
        return [("unstashed", ["."])]
    if verb == "stash" and (not words or words[0] in ("push", "save") or words[0][:1] == "-"):
        given = [word for before, word in pairwise(words) if word[:1] != "-" and before not in _MESSAGE_FLAGS]
        return [("stashed", named or (given if words[:1] == ["push"] else []) or ["."])]
    return []


def settled(touches: list[Touch]) -> list[Touch]:
    """Each write as later commands left it. Both lists are oldest first."""
    # Going backwards, these hold the citations of what is yet to happen to each path.
    removed: dict[str, str] = {}
    undone: dict[str, str] = {}
    after_stashes: list[dict[str, str]] = []
    stashed_at = None
    kept = []
    for touch in reversed(touches):
        if touch.action == "committed":
            # It may leave files out, so one that is restored by name stays in doubt.
            undone.pop(touch.path, None)
        elif touch.action == "unstashed":
            after_stashes.append(undone)
            undone = {}
        elif touch.action == "stashed" and touch.citation == stashed_at:
            continue  # Another path of the same stash.
        elif touch.action == "stashed" and after_stashes:
            undone, stashed_at = after_stashes.pop(), touch.citation
        elif touch.action in GIT_ACTIONS:
            undone[touch.path] = touch.citation
        else:
            kept.append(_after(touch, removed, undone) if removed or undone else touch)
            if kept[-1].action in _DELETIONS:
                removed[touch.path] = touch.citation
    return kept[::-1]


def _after(touch: Touch, removed: dict[str, str], undone: dict[str, str]) -> Touch:
    if touch.action == "read":
        return touch
    steps = touch.path.split("/", _DEEPEST)
    folders = ["/".join(steps[:depth]) for depth in range(1, len(steps))]
    if touch.action not in _DELETIONS and (citation := next(filter(None, map(removed.get, folders)), None)):
        return Touch(touch.path, "folder gone", citation)
    citation = next(filter(None, map(undone.get, (touch.path, *folders, "."))), None)
    # Git leaves alone a file that it does not track yet.
    return Touch(touch.path, "undone", citation) if citation and touch.action != "created" else touch
