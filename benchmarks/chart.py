"""A bar chart of how many times better than its peer each figure is."""

import math
from html import escape

from benchmarks.report import Figure

_ROW, _LABELS, _WIDTH = 26, 470, 900
_PIXELS_A_DOUBLING = 36
_EVEN = _LABELS + 3 * _PIXELS_A_DOUBLING


def chart(figures: list[Figure]) -> str:
    height = _ROW * (len(figures) + 2)
    shapes = [f'<rect width="{_WIDTH}" height="{height}" fill="white"/>']
    for row, figure in enumerate(figures, 1):
        y, length = row * _ROW, round(_PIXELS_A_DOUBLING * math.log2(figure.advantage))
        label = escape(f"{figure.name} (vs {figure.peer_name})".replace("`", ""))
        colour = "#2a7f62" if length >= 0 else "#b5442e"
        shapes += [
            f'<text x="{_LABELS}" y="{y}" text-anchor="end">{label}</text>',
            f'<path d="M{_EVEN} {y - 4}h{length}" stroke-width="17" stroke="{colour}"/>',
            f'<text x="{_EVEN + max(length, 0) + 6}" y="{y}">{figure.advantage:.1f}×</text>',
        ]
    shapes += [
        f'<path d="M{_EVEN} 6V{height - _ROW - 10}" stroke="black"/>',
        f'<text x="{_EVEN}" y="{height - 16}" text-anchor="middle">Times better (log scale)</text>',
    ]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" font-size="12"'
    return "\n".join([f'{opening} font-family="sans-serif">', *shapes, "</svg>\n"])
