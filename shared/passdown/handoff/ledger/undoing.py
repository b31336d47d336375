"""What became of an edit later: git may have undone it, or its folder was removed."""

from dataclasses import dataclass

GIT_ACTIONS = frozenset(("undone", "stashed", "unstashed", "committed"))
"""They say what happened to earlier edits, and list no file themselves."""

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
        return [("stashed", named or ["."])]
    return []


def settled(touches: list[Touch]) -> list[Touch]:
    """Each write as later commands left it. Both lists are oldest first."""
    deleted: dict[str, Touch] = {}
    undone: dict[str, Touch] = {}
    unstashed = 0
    stashed_at = None
    kept = []
    for touch in reversed(touches):
        if touch.action == "committed":
            undone.clear()
        elif touch.action == "unstashed":
            unstashed += 1
        elif touch.action == "stashed" and (unstashed or touch.citation == stashed_at):
            # One stash may name several paths.
            unstashed -= touch.citation != stashed_at
            stashed_at = touch.citation
        elif touch.action in GIT_ACTIONS:
            undone[touch.path] = Touch(touch.path, "undone", touch.citation)
        else:
            kept.append(_after(touch, deleted, undone) if deleted or undone else touch)
            if kept[-1].action in ("deleted", "maybe deleted"):
                deleted[touch.path] = kept[-1]
    return kept[::-1]


def _after(touch: Touch, deleted: dict[str, Touch], undone: dict[str, Touch]) -> Touch:
    if touch.action == "read":
        return touch
    steps = touch.path.split("/", _DEEPEST)
    folders = ["/".join(steps[:depth]) for depth in range(1, len(steps))]
    later = [deleted[folder] for folder in folders if folder in deleted]
    # Git leaves alone a file that it does not track yet.
    if touch.action != "created":
        later += [undone[path] for path in (touch.path, *folders, ".") if path in undone]
    return Touch(touch.path, later[0].action, later[0].citation) if later else touch
