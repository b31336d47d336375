"""Measure Passdown beside its peers."""

import re
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from benchmarks.chart import chart
from benchmarks.report import Figure, argument_parser, table

PARTS = (
    "throughput",
    "quality",
    "search",
    "trim",
    "formats",
    "growth",
    "interfaces",
    "scaling",
    "chaos",
    "agent_loop",
)
DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--write", action="store_true", help="put the figures in docs/benchmarks.md")
    arguments = parser.parse_args()
    for part in arguments.only:
        figures = _in_a_fresh_process(part, arguments.sessions)
        print(f"## {part}\n\n{table(figures)}\n", flush=True)
        if arguments.write:
            _write(part, figures)


def _in_a_fresh_process(part: str, sessions: Path | None) -> list[Figure]:
    """So that no part runs on another's heap or caches."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(import_module(f"benchmarks.{part}").measure, sessions).result()


def _write(part: str, figures: list[Figure]) -> None:
    page = DOCS / "benchmarks.md"
    marked = re.compile(rf"(?<=<!-- {part} -->\n)(?:\n(?:\|.*\n)+)?")
    page.write_text(marked.sub(lambda _: f"\n{table(figures)}\n", page.read_text(), count=1))
    if part == "throughput":
        (DOCS / "benchmarks.svg").write_text(chart(figures))


if __name__ == "__main__":
    main()
