"""Reading a shell command: which programs it runs and which files it touches."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from passdown.handoff.ledger.undoing import git_effects

_TOKEN = re.compile(
    r"""#.*|&&|\|\||[;|\n&()]|\d?>&\d|[\d&]?>>?|<+|(?:[^\s'"\\;|&<>()]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
)
_HEREDOC = re.compile(r"""<<-? ?['"]?(\w+)['"]?""")
_SEPARATORS = frozenset(("&&", "||", ";", "|", "\n", "&", "(", ")"))
_PLAIN_PATH = re.compile(r"(?!/dev/)[^$*?{}`\[\]\n=]{1,300}")
_VIEWERS = frozenset(("cat", "head", "tail", "nl", "less", "bat", "sed"))
_SEARCHERS = frozenset(("ls", "find", "fd", "grep", "rg", "egrep", "git grep", "git ls-files", "git status"))
_LOOKING = _VIEWERS.union(
    _SEARCHERS,
    ("tree", "wc", "pwd", "cd", "echo", "printf", "which", "sort", "uniq", "cut", "awk", "tr", "stat"),
    ("file", "du", "diff", "jq", "xxd", "true", ":", "sleep", "xargs", "od"),
    ("git diff", "git log", "git show", "git blame", "git rev-parse", "git ls-tree"),
)
_LONGEST_READ = 4_000


@dataclass(slots=True)
class Simple:
    """One program and its arguments, out of a pipeline or a list."""

    words: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    then: str = ""
    """The operator that follows it."""
    folder: str = ""
    """Where the shell stands, from where the command began."""
    git_folder: str = ""
    """Where `git -C` runs it, from there."""

    @property
    def program(self) -> str:
        return " ".join(self.words[: 2 if self.words[:1] == ["git"] else 1])

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1 + self.program.count(" ") :] if word and word[0] != "-"]

    @property
    def edits_in_place(self) -> bool:
        flags = ("-i", "--in-place", "-pi")
        return self.program in ("sed", "perl") and any(word.startswith(flags) for word in self.words)


def split(command: str) -> list[Simple]:
    simples = [Simple()]
    tokens = iter(_TOKEN.findall(without_heredocs(command)[:_LONGEST_READ].replace("\\\n", " ")))
    for token in tokens:
        if token in _SEPARATORS:
            simples[-1].then = token
            simples.append(Simple())
        elif token[0] == "#":
            continue
        elif token[-1] == ">":
            simples[-1].writes.append(next(tokens, "").strip("'\""))
        elif token[0] == "<":
            next(tokens, None)
        elif ">&" not in token[:3]:
            simples[-1].words.append(token.strip("'\""))
    _follow_folders(simples)
    return [_verb_first(simple) for simple in simples if simple.words]


def _follow_folders(simples: list[Simple]) -> None:
    """A `cd` lasts until its subshell ends, and a `pushd` until its `popd`."""
    folders = [""]
    for simple in simples:
        simple.folder = folders[-1]
        if simple.program == "pushd":
            folders.append(folders[-1])
        if simple.program in ("cd", "pushd"):
            folders[-1] = posixpath.join(folders[-1], *simple.operands[:1])
        if simple.then == "(":
            folders.append(folders[-1])
        elif (simple.then == ")" or simple.program == "popd") and len(folders) > 1:
            folders.pop()


def _verb_first(simple: Simple) -> Simple:
    """Take out the options that git allows before its verb."""
    words = simple.words
    while words[0] == "git" and len(words) > 2 and words[1][:1] == "-":
        if words[1] == "-C":
            simple.git_folder = posixpath.join(simple.git_folder, words[2])
        del words[1 : 3 if words[1] in ("-C", "-c") else 2]
    return simple


def without_heredocs(command: str) -> str:
    if "<<" not in command:
        return command
    lines, end = [], None
    for line in command.split("\n"):
        if end is None:
            lines.append(line)
            end = found[1] if (found := _HEREDOC.search(line)) else None
        elif line.strip() == end:
            end = None
    return "\n".join(lines)


def only_looks(simples: list[Simple]) -> bool:
    return all(
        simple.program in _LOOKING and not simple.edits_in_place and not _plain(simple.writes)
        for simple in simples
    )


def searches(simples: list[Simple]) -> bool:
    return any(simple.program in _SEARCHERS for simple in simples)


def file_effects(simples: list[Simple], folder: str) -> Iterator[tuple[str, str, bool]]:
    """Each path, what was done to it, and whether an exit code of 0 proves that."""
    last_unproven = max((at for at, simple in enumerate(simples[:-1]) if simple.then != "&&"), default=-1)
    for at, simple in enumerate(simples):
        effects = [
            (action, [posixpath.join(simple.git_folder, path) for path in paths])
            for action, paths in _effects(simple)
        ]
        for action, paths in (("changed", simple.writes), *effects):
            for path in _plain(paths):
                yield posixpath.join(folder, simple.folder, path), action, at > last_unproven


def _effects(simple: Simple) -> list[tuple[str, list[str]]]:
    program, operands = simple.program, simple.operands
    if program in ("rm", "git rm") and "--cached" not in simple.words:
        return [("deleted", operands)]
    if program in ("mv", "git mv", "cp") and len(operands) > 1 and "-t" not in simple.words:
        return [("changed", _destinations(operands)), ("deleted", [] if program == "cp" else operands[:-1])]
    if simple.words[0] == "git" and len(simple.words) > 1:
        return git_effects(simple.words[1], simple.words[2:], operands)
    if program in ("tee", "touch"):
        return [("changed", operands)]
    if simple.edits_in_place:
        return [("changed", [word for word in operands[1:] if " " not in word and word[:2] != "s/"])]
    if program in _VIEWERS:
        return [("read", [word for word in operands[program == "sed" :] if "." in word or "/" in word])]
    return []


def _destinations(operands: list[str]) -> list[str]:
    *sources, target = operands
    if len(sources) == 1 and posixpath.basename(target) not in ("", ".", ".."):
        return [target]
    return [posixpath.join(target, posixpath.basename(source.rstrip("/"))) for source in sources]


def _plain(paths: list[str]) -> list[str]:
    """The paths that the shell would not expand."""
    return [path for path in paths if _PLAIN_PATH.fullmatch(path)]
