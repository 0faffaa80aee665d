"""The trend chart, in colours that colour-blind readers can tell apart."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.analysis.tally import figure, scale
from harness.analysis.trend import Point
from harness.console import printable

_INK, _MUTED, _GRID, _BLUE, _ORANGE = "#1b2430", "#5a6473", "#e3e7ec", "#1667ad", "#b4470b"
_STYLE = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "roundbook",  # The same chart gives the same bytes.
}


def as_image(points: Sequence[Point], width: float) -> str:
    """A data address for an SVG of the series, `width` inches wide."""
    buffer = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]):
        chart = Figure(figsize=(width, 3))
        _draw(chart.add_axes((0.4 / width, 0.1, 1 - 0.45 / width, 0.82)), points, width)
        chart.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    svg = buffer.getvalue().replace("'DejaVu Sans'", "system-ui, 'Segoe UI', 'Noto Sans'")
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def save(series: Mapping[str, Sequence[Point]], caption: str, path: Path) -> None:
    with matplotlib.style.context(["default", _STYLE]):
        chart = Figure(figsize=(9.6, 3.7))
        chart.set_layout_engine("constrained", w_pad=0.15, h_pad=0.1)
        for n, (title, points) in enumerate(series.items(), 1):
            axes = chart.add_subplot(1, len(series), n)
            _draw(axes, points, 9.6 / len(series))
            axes.set_title(title, loc="left", color=_INK, fontsize=11, weight="bold", pad=20)
        chart.supxlabel(printable(caption), color=_MUTED, fontsize=9, wrap=True)
        chart.savefig(path, dpi=170)


def _draw(axes: Axes, points: Sequence[Point], width: float) -> None:
    top, room = max(point.out_of for point in points), width / len(points)
    last: tuple[int, float] | None = None
    for x, point in enumerate(points):
        if point.break_before:
            last = None
            axes.axvline(x - 0.5, color=_ORANGE, linewidth=1.1, linestyle=(0, (4, 3)))
            if not any(p.break_before for p in points[max(0, x - int(1 / room)) : x]):
                axes.text(x - 0.5, top * 1.12, point.break_before, c=_ORANGE, ha="center", size=9)
        if not (e := point.estimate):
            continue
        thickness = min(9, room * 40)
        axes.plot([x, x], [e.low, e.high], color="#c3dbf0", lw=thickness, solid_capstyle="butt")
        if last:
            axes.plot([last[0], x], [last[1], e.mean], color=_BLUE, linewidth=1.6, zorder=3)
        fill = "white" if point.carried else _BLUE
        axes.plot(x, e.mean, "o", color=_BLUE, mfc=fill, ms=min(7, thickness), zorder=4)
        if room > 0.38:
            label = axes.text(x, e.high + top / 28, figure(e.mean), c=_INK, ha="center")
            label.set(weight="bold", bbox={"color": "white", "pad": 0})
        last = x, e.mean
    ticks = range(len(points) - 1, -1, -math.ceil(0.42 / room))
    axes.set_xticks(ticks, [points[x].round for x in ticks])
    axes.set_yticks([0, top / 2, top], [scale(y) for y in (0, top / 2, top)])
    axes.set(xlim=(-0.5, len(points) - 0.4), ylim=(-0.03 * top, 1.1 * top), axisbelow=True)
    axes.tick_params(length=0, pad=6, colors=_MUTED)
    axes.grid(axis="y", color=_GRID)
    axes.spines[:].set_visible(False)
