"""Files and folders that searches and listings turned up. They spare the new agent the same searches."""

import re

from passdown.handoff import layout
from passdown.handoff.layout import Entry
from passdown.handoff.ledger.steps import Step

_GROUP = "Found by searches"
# A line that is a path, as in a listing, or that opens with one, as in a search.
_LISTED = re.compile(r"\n[ MAD?-]{0,3}(?:\./)?([\w.@~-]*+[/.][\w./@-]*+)(?=[:\n])", re.ASCII)
# `name.py-12-` is how grep shows a line of context.
_PATH = re.compile(r"(?!.*-\d+-?$).*?(?:[A-Za-z][\w-]*/|\w\.[A-Za-z]\w{0,4}$)")
_CHARACTERS_READ = 12_000
_SEARCHES_READ = 60
_MOST_PATHS = 150
_AFTER_OTHER_FILES = 100


def found_entries(searches: list[Step]) -> list[Entry]:
    """Best first. A project's layout ages slowly, so an early listing still counts."""
    scores: dict[str, float] = {}
    for age, search in enumerate(searches[: -_SEARCHES_READ - 1 : -1]):
        weight = (8 + age) ** -0.5
        lines = f"\n{search.output or ''}\n"
        for path in dict.fromkeys(_LISTED.findall(lines, 0, _CHARACTERS_READ)):
            scores[path] = scores.get(path, 0) + weight
    paths = (path for path in scores if len(path) <= 200 and _PATH.match(path))
    best = sorted(paths, key=lambda path: -scores[path] / (30 + len(path)))[:_MOST_PATHS]
    alphabetical = {path: at for at, path in enumerate(sorted(best), _AFTER_OTHER_FILES)}
    return [Entry(layout.FILES, f"`{path}`", alphabetical[path], _GROUP) for path in best]
