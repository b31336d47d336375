"""The prompts, each kept in a Markdown file beside this one."""

from importlib.resources import files


def _read(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


SYSTEM = _read("system")
WHOLE = _read("whole")
PART = _read("part")
MERGE = _read("merge")
REPAIR = _read("repair")
AGAIN = _read("again")
