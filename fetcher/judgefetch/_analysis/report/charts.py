"""Charts as inline SVG. Lengths are percentages, so they fit any width and text keeps its size."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from judgefetch._analysis.report.markup import Html, tag

_TOP, _FLOOR = 5, 86


class Column(NamedTuple):
    label: str
    counts: Mapping[str, int]
    """By the class that colours each part, from the bottom up."""


def columns(title: str, data: Sequence[Column], labels: int) -> Html:
    """Stacked columns, at most `labels` of them labelled."""
    top = _round_up(max(sum(column.counts.values()) for column in data))
    axis, plot = [], []
    for value in (0, top // 2, top):
        y = _percent(_FLOOR - (_FLOOR - _TOP) * value / top)
        axis.append(tag("text", f"{value:,}", x="90%", y=y, dy=4))
        plot.append(tag("line", x1=0, x2="100%", y1=y, y2=y))
    width, every = 100 / len(data), math.ceil(len(data) / labels)
    for number, column in enumerate(data):
        plot.append(_stack(column, number * width, width, top))
        if number % every == 0:
            minor = ".minor" if number // every % 2 else ""
            plot.append(tag(f"text{minor}", column.label, x=_percent(number * width), y="97%"))
    drawing = tag("svg.axis", axis), tag("svg.plot", plot)
    return tag("div.chart", drawing, role="img", **{"aria-label": title})


def bar(kind: str, length: float, start: float = 0) -> Html:
    """Both are shares of the width. The shortest bar is still seen."""
    width = max(length * 100, 0.8)
    x = min(start * 100, 100 - width)
    rect = tag(f"rect.{kind}", x=_percent(x), width=_percent(width), height="100%", rx=2)
    return tag("svg.bar", rect)


def _stack(column: Column, left: float, width: float, top: int) -> Html:
    parts, y = [], float(_FLOOR)
    counts = {kind: count for kind, count in column.counts.items() if count}
    across = {"x": _percent(left + width * 0.1), "width": _percent(width * 0.8)}
    for kind, count in counts.items():
        height = max((_FLOOR - _TOP) * count / top, 0.5)
        y -= height
        parts.append(tag(f"rect.{kind}", y=_percent(y), height=_percent(height), **across))
    told = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    return tag("g", tag("title", f"{column.label}: {told or 'none'}"), parts)


def _round_up(most: int) -> int:
    """To a round number whose half is whole."""
    unit: int = 10 ** (len(str(most)) - 1)
    steps = (2, 4, 6, 8, 10) if unit == 1 else (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)
    return next(round(step * unit) for step in steps if step * unit >= most)


def _percent(value: float) -> str:
    return f"{value:.2f}%"
