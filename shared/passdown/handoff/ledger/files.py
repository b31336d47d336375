"""Which files were created, changed, deleted or read. A failed edit is no change."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from passdown.handoff import layout
from passdown.handoff.generations import EarlierHandoff
from passdown.handoff.layout import Entry
from passdown.handoff.ledger import shell
from passdown.handoff.ledger.outcomes import Outcome
from passdown.handoff.ledger.steps import SEARCHES, Kind, Step
from passdown.handoff.ledger.undoing import GIT_ACTIONS, Touch, settled
from passdown.handoff.markdown import code

_GROUPS = {
    "created": "Created",
    "changed": "Changed",
    "deleted": "Deleted",
    "maybe changed": "Edited, outcome unknown",
    "maybe deleted": "Removed, outcome unknown",
    "undone": "Edited, then perhaps undone with git",
    "folder gone": "Edited, then perhaps moved or removed with its folder",
    "read": "Read",
}
_ACTIONS = {group: action for action, group in _GROUPS.items()}
_PATCH_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)(?:\n\*\*\* Move to: (.+))?", re.M)
_DIFF_HEADER = re.compile(r"^--- (?:a/)?(\S+).*\n\+\+\+ (?:b/)?(\S+)", re.M)
_PATCH_ACTIONS = {"Add": "created", "Update": "changed", "Delete": "deleted"}
_NEW_TEXT_KEY = re.compile(r"content|text|new|old|edit|replace|patch|diff|code|body|data|source", re.I)
_WRITING_WORDS = frozenset(
    ("write", "edit", "replace", "insert", "append", "patch", "save", "create", "update")
)
_LISTED = re.compile(r"`([^`]+)` (g\d+#\d+)")
_WORTH_SHORTENING = 20


def touches(step: Step, simples: list[shell.Simple]) -> list[Touch]:
    """What one step did to files, as far as its result shows."""
    folder = next(
        (v for k in ("workdir", "cwd", "dir_path") if isinstance(v := step.arguments.get(k), str)), ""
    )
    effects = [(posixpath.join(folder, path), action, True) for path, action in _tool_effects(step)]
    if step.outcome is Outcome.FAILED and (effects or len(simples) < 2 or step.exit_code is None):
        return []
    effects += shell.file_effects(simples, folder)
    succeeded = step.outcome is Outcome.SUCCEEDED
    return [
        Touch(
            posixpath.normpath(path), action if succeeded and proven else _unproven(action), f"#{step.number}"
        )
        for path, action, proven in effects
    ]


def edited_paths(step: Step) -> list[str]:
    """The files that a tool was asked to change, whether or not it did."""
    return [path for path, action in _tool_effects(step) if action != "read"]


def file_entries(found: list[Touch], earlier: EarlierHandoff | None) -> tuple[list[Entry], list[Entry]]:
    """The files that were written, then those only read, each newest first."""
    found = [*_carried(earlier), *found]
    whole = _whole_paths({touch.path for touch in found})
    files: dict[str, Touch] = {}
    for touch in settled([Touch(whole.get(t.path, t.path), t.action, t.citation) for t in found]):
        path = touch.path
        before = files.get(path)
        action = _combined(before.action, touch.action) if before else touch.action
        if before is None or touch.action != "read" or before.action == "read":
            files.pop(path, None)
            files[path] = Touch(path, action, touch.citation)
    order = list(_GROUPS)
    entries = [
        Entry(
            layout.FILES, f"{code(file.path)} {file.citation}", order.index(file.action), _GROUPS[file.action]
        )
        for file in reversed(files.values())
    ]
    read = _GROUPS["read"]
    return [entry for entry in entries if entry.group != read], [
        entry for entry in entries if entry.group == read
    ]


def shared_root(paths: Iterable[str]) -> str:
    """The folder whose abbreviation saves most, or nothing where that is little."""
    folders: Counter[str] = Counter()
    for path in set(paths):
        steps = (
            path[:400].split("/")[:-2] if path[0] == "/" and "`" not in path and path.isprintable() else []
        )
        folders.update("/".join(steps[:depth]) + "/" for depth in range(2, len(steps) + 1))
    root = max(sorted(folders), key=lambda folder: len(folder) * (folders[folder] - 1) ** 2, default="")
    return root if len(root) >= _WORTH_SHORTENING and folders[root] >= 3 else ""


def _tool_effects(step: Step) -> Iterator[tuple[str, str]]:
    verbs = step.verbs
    if not step.path:
        yield from _patch_effects(step)
    elif verbs & {"delete", "remove", "rm", "unlink"}:
        yield step.path, "deleted"
    elif step.kind is Kind.LOOKUP:
        if not verbs & SEARCHES:
            yield step.path, "read"
    elif verbs & _WRITING_WORDS or any(map(_NEW_TEXT_KEY.search, step.arguments)):
        is_new = "create" in verbs or "created" in (step.output or "")[:60].lower().split()
        yield step.path, "created" if is_new else "changed"


def _patch_effects(step: Step) -> Iterator[tuple[str, str]]:
    if "patch" not in step.verbs and not step.command.startswith(("apply_patch", "git apply", "patch ")):
        return
    patch = step.command or "\n".join(value for value in step.arguments.values() if isinstance(value, str))
    for verb, path, moved_to in _PATCH_HEADER.findall(patch):
        yield path.strip(), "deleted" if moved_to else _PATCH_ACTIONS[verb]
        if moved_to:
            yield moved_to.strip(), "created"
    for old, new in _DIFF_HEADER.findall(patch):
        yield (
            (old, "deleted") if new == "/dev/null" else (new, "created" if old == "/dev/null" else "changed")
        )


def _unproven(action: str) -> str:
    if action == "read" or action in GIT_ACTIONS:
        return action
    return "maybe deleted" if action == "deleted" else "maybe changed"


def _combined(before: str, now: str) -> str:
    """A file stays created or changed through later edits, whether or not those are confirmed."""
    if before == "created" and now in ("changed", "maybe changed", "undone"):
        return before
    existed = before in ("changed", "read", "undone") and now == "created"
    return "changed" if existed or (before, now) == ("changed", "maybe changed") else now


def _whole_paths(paths: set[str]) -> dict[str, str]:
    """Relative paths as absolute ones, where the session shows which folder they start from."""
    relative = {path for path in paths if path[0] != "/"}
    starts: Counter[str] = Counter()
    for path in paths - relative if relative else ():
        starts.update(path[: at + 1] for at in _slashes(path) if path[at + 1 :] in relative)
    start = max(sorted(starts), key=starts.__getitem__, default="")
    folders = {path[:at] for path in paths for at in _slashes(path)} if start else set()
    return {path: start + path for path in relative if start + path in paths or start + path in folders}


def _slashes(path: str) -> Iterator[int]:
    return (at for at, character in enumerate(path[:400]) if character == "/")


def _carried(earlier: EarlierHandoff | None) -> list[Touch]:
    carried = []
    for item in earlier.items(layout.FILES) if earlier else ():
        if action := _ACTIONS.get(item[2:].partition(":")[0]):
            carried += [Touch(path, action, citation) for path, citation in _LISTED.findall(item)]
    return sorted(carried, key=lambda touch: [int(number) for number in touch.citation[1:].split("#")])
