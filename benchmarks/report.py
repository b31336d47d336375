"""One measured figure, and the table that benchmarks print."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    peer: float | None = None
    unit: str = ""
    target: str = ""
    higher_is_better: bool = False
    peer_name: str = ""

    @property
    def advantage(self) -> float | None:
        """How many times better than the peer; below 1 is worse."""
        if not self.peer or not self.ours:
            return None
        return self.ours / self.peer if self.higher_is_better else self.peer / self.ours


Measure = Callable[[Path | None], list[Figure]]


def table(figures: list[Figure]) -> str:
    rows = [("Measure", "Passdown", "Peer", "Times better", "Target"), ("---",) * 5]
    for figure in figures:
        peer = "" if figure.peer is None else _amount(figure.peer, figure.unit)
        peer += f" ({figure.peer_name})" if peer and figure.peer_name else ""
        advantage = f"{_number(figure.advantage)}×" if figure.advantage else ""
        rows.append((figure.name, _amount(figure.ours, figure.unit), peer, advantage, figure.target))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def best_seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The fastest of several runs, which is the one least disturbed by the machine's other work."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--sessions", type=Path, help="a folder of your own sessions; generated ones without it"
    )
    return parser


def main(measure: Measure) -> None:
    print(table(measure(argument_parser(measure.__doc__).parse_args().sessions)))


def _amount(value: float, unit: str) -> str:
    return f"{_number(value)}{'' if unit in ('', '%', '×') else ' '}{unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
