"""Charts of the tidy frames. Each helper draws on an `Axes`, or on a new one, and returns it.

Blue is good and orange bad, which colour-blind readers can tell apart, and a mark repeats each
verdict. A helper describes its chart in the label of the `Axes`, which becomes the alt text.
"""

import math
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import matplotlib.style
import pandas as pd
from IPython.core.getipython import get_ipython
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib_inline.backend_inline import set_matplotlib_formats

from harness.analysis.tally import figure, scale
from harness.console import printable

INK, MUTED, GRID, WASH = "#1b2430", "#5a6473", "#e3e7ec", "#f5f7f9"
BLUE, PALE_BLUE, ORANGE, GREY = "#1667ad", "#c3dbf0", "#b4470b", "#8794a5"
# From nothing to everything. The darkest two are kept for just those, so that a single miss shows.
HEAT = ("#ec9657", "#f4b786", "#fad9bd", "#efece7", "#d3e5f5", "#b0d1ee", "#88b9e3")
WIDTH = 10  # inches, which fill a report's column

_COLOURS = {"better": BLUE, "worse": ORANGE}
_SIGNS = {"better": "▲ ", "worse": "▼ "}
_MARKERS = {"better": "^", "worse": "v"}
_ROW_HEIGHT = 0.36  # inches
_LABEL_WIDTH = 46  # characters on each of a label's two lines
_ROOM_FOR_TEXT = 0.33  # inches that a round's name or score needs
_UNDATED = {"Date": None, "Creator": None}
_STYLE = {
    "figure.figsize": (WIDTH, 3),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.06,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # Or "$5 and $6" is read as a formula.
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREY]})",
    "axes.axisbelow": True,
    "axes.labelcolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    "grid.color": GRID,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The reader's browser sets the text, in any script.
    "svg.hashsalt": "roundbook",  # The same chart gives the same bytes.
}


def use_style() -> None:
    """Give a notebook's charts the look of the reports, as SVG with alt text."""
    matplotlib.style.use(["default", _STYLE])
    if (shell := get_ipython()) and shell.display_formatter:
        set_matplotlib_formats("svg", bbox_inches=None, metadata=_UNDATED)  # type: ignore[no-untyped-call]
        plain = shell.display_formatter.formatters["text/plain"]
        plain.for_type(Figure, lambda chart, printer, _: printer.text(description(chart)))


def description(chart: Figure) -> str:
    """The titles and labels of the figure's axes, for a reader who cannot see it."""
    texts = [(axes.get_title("left"), str(axes.get_label())) for axes in chart.axes]
    return " ".join(": ".join(filter(None, pair)) for pair in texts).strip() or "A chart."


# The trend


def trend(points: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The mean of each round with its 95% interval. A trial's variants stand off the line.

    Args:
        points: One of the frames of `TrendsReport.score_frames`.
        ax: Where to draw.
    """
    ax = ax or _new_axes(3)
    if points.empty:
        return _say_empty(ax)
    points = points.assign(x=range(len(points)))
    top = points["out_of"].max()
    room = ax.get_window_extent().width / ax.figure.dpi / len(points)  # inches for each round

    scored = points.dropna(subset="mean")
    stretch = (points["break_before"] != "").cumsum()
    for _, steps in scored[scored["trial"].isna()].groupby(stretch):
        ax.plot(steps["x"], steps["mean"], color=BLUE, linewidth=1.6, zorder=2)
    for _, variants in points.groupby("trial"):
        left, right = variants["x"].min() - 0.45, variants["x"].max() + 0.45
        ax.axvspan(left, right, color=WASH, zorder=2.5)  # It hides the line that passes them.
        ax.text((left + right) / 2, top * 0.04, "side by side", c=MUTED, ha="center", size=9)
    for point in _rows(scored):
        _draw_point(ax, point, room, top)
    _draw_breaks(ax, points, room, top)

    named = points.iloc[:: -math.ceil(_ROOM_FOR_TEXT / room)]  # The latest is always named.
    ax.set_xticks(named["x"], named["round"])
    ax.set_yticks([0, top / 2, top], [scale(y) for y in (0, top / 2, top)], color=MUTED)
    ax.set(xlim=(-0.5, len(points) - 0.5), ylim=(-0.03 * top, 1.2 * top))
    ax.grid(axis="y")
    told = " ".join(map(_point_text, _rows(scored)))
    ax.set_label(f"the mean score in each round, with its 95% interval. {told}")
    return ax


def _draw_point(ax: Axes, point: Any, room: float, top: float) -> None:
    thickness = min(9, room * 40)
    band = [point.low, point.high]
    ax.plot([point.x] * 2, band, color=PALE_BLUE, lw=thickness, solid_capstyle="butt", zorder=3)
    colour = _COLOURS.get(point.verdict, BLUE)
    marker = _MARKERS.get(point.verdict, "o" if pd.isna(point.trial) else "D")
    size = min(7, thickness) * (1.4 if point.verdict in _MARKERS else 1)
    fill = "white" if point.carried else colour
    ax.plot(point.x, point.mean, marker, color=colour, mfc=fill, ms=size, zorder=4)
    # A hollow point is partly filled in from other rounds, so it is no score to print.
    if room > _ROOM_FOR_TEXT and not point.carried:
        colour = _COLOURS.get(point.verdict, INK)
        height = point.high + top / 22
        ax.text(point.x, height, figure(point.mean), c=colour, ha="center", weight="bold", size=9.5)


def _draw_breaks(ax: Axes, points: pd.DataFrame, room: float, top: float) -> None:
    last_named = -math.inf
    for point in _rows(points[points["break_before"] != ""]):
        x = point.x - 0.5
        ax.plot([x, x], [0, top * 1.12], color=ORANGE, lw=1.1, ls=(0, (4, 3)), zorder=3)
        if (x - last_named) * room >= 1:  # The words take about an inch.
            ax.text(x, top * 1.15, point.break_before, c=ORANGE, ha="center", size=9)
            last_named = x


def _point_text(point: Any) -> str:
    remarks = [point.break_before, "" if pd.isna(point.trial) else "a variant"]
    remarks.append(point.verdict if point.verdict in _SIGNS else "")
    name = f"{point.round} ({', '.join(filter(None, remarks))})" if any(remarks) else point.round
    if point.carried:
        return f"{name}: some cards were not graded."
    interval = f"from {figure(point.low)} to {figure(point.high)}"
    return f"{name}: {figure(point.mean)} of {scale(point.out_of)}, {interval}."


# Maps and rows


def heat_map(scores: pd.DataFrame, rows: str, text: Iterable[str], ax: Axes | None = None) -> Axes:
    """A cell for each row of the frame, coloured by its `share` and marked with its `verdict`.

    Args:
        scores: A frame of cards or of lines, whose `round` gives the columns.
        rows: The column that names the map's rows, which keep the frame's order.
        text: What to write in each cell.
        ax: Where to draw.
    """
    names = list(dict.fromkeys(scores[rows]))
    labels = [_wrapped(name) for name in names]
    ax = ax or _new_axes(_height_for(labels))
    if scores.empty:
        return _say_empty(ax)
    rounds = list(scores["round"].drop_duplicates().sort_values())
    size = min(10, 130 / len(rounds))  # The text shrinks to fit the columns of a long history.
    told = []
    for cell, words in zip(_rows(scores.assign(row=scores[rows])), text, strict=True):
        x, y = rounds.index(cell.round), names.index(cell.row)
        _draw_cell(ax, x, y, cell, words, size)
        if cell.verdict in _SIGNS:
            told.append(f"{cell.row} got {cell.verdict} in {cell.round}.")

    variants = set(scores.dropna(subset="trial")["round"])
    has_steps = len(variants) < len(rounds)
    heads = [f"{round}\n◆" if has_steps and round in variants else round for round in rounds]
    ax.set_xticks(range(len(rounds)), heads, size=size)
    ax.xaxis.tick_top()
    ax.set_xlim(-0.5, len(rounds) - 0.5)
    _name_rows(ax, labels)
    ax.set_label(printable(" ".join([f"A heat map of {len(names)} rows by round.", *told])))
    return ax


def _draw_cell(ax: Axes, x: int, y: int, cell: Any, words: str, size: float) -> None:
    if pd.isna(cell.share):
        fill, words = WASH, "–"
    else:
        fill = HEAT[int(5 * cell.share) + 1 if cell.share else 0]
    ax.add_artist(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white", lw=2))
    is_marked = cell.verdict in _SIGNS
    if is_marked:
        frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor=INK, lw=1.5, zorder=2)
        ax.add_artist(frame).set_clip_on(False)
    words = _SIGNS.get(cell.verdict, "") + words
    weight = "bold" if is_marked else "normal"
    ax.text(x, y, words, ha="center", va="center", size=size, weight=weight, in_layout=False)


def intervals(changes: pd.DataFrame, rows: str, ax: Axes | None = None) -> Axes:
    """Each row's `difference` in points, with its 95% interval, coloured by its `verdict`.

    Args:
        changes: A frame of changes, or of a ranking's places.
        rows: The column that names the rows, which keep the frame's order.
        ax: Where to draw.
    """
    labels = [_wrapped(name) for name in changes[rows]]
    ax = ax or _new_axes(_height_for(labels) + 0.2)
    if changes["difference"].isna().all():
        return _say_empty(ax)
    told = []
    for y, change in enumerate(_rows(changes.assign(row=changes[rows]))):
        if pd.isna(change.difference):
            continue
        colour = _COLOURS.get(change.verdict, GREY)
        band = [change.low, change.high]
        ax.plot(band, [y, y], color=colour, alpha=0.3, lw=8, solid_capstyle="butt")
        ax.plot(change.difference, y, _MARKERS.get(change.verdict, "o"), color=colour, ms=8)
        words = f"{figure(change.difference, '+')} {change.verdict}"
        ink = _COLOURS.get(change.verdict, MUTED)
        ax.annotate(words, (1.01, y), xycoords=("axes fraction", "data"), va="center", color=ink)
        told.append(f"{change.row}: {words}.")
    ax.axvline(0, color=MUTED, linewidth=1, zorder=1.5)
    ax.grid(axis="x")
    _name_rows(ax, labels)
    ax.set_label(printable(" ".join(["Changes in points, with 95% intervals.", *told])))
    return ax


def bars(values: "pd.Series[float]", ax: Axes | None = None, color: str = GREY) -> Axes:
    """A bar for each value, named by the index and in its order.

    Args:
        values: The lengths. A missing one gets no bar.
        ax: Where to draw.
        color: The bars' colour.
    """
    labels = [_wrapped(name) for name in values.index]
    ax = ax or _new_axes(_height_for(labels))
    if values.isna().all():
        return _say_empty(ax)
    lengths = values.astype(float)
    texts = ["" if pd.isna(n) else f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for n in lengths]
    drawn = ax.barh(range(len(lengths)), lengths.fillna(0), height=0.55, color=color)
    ax.bar_label(drawn, texts, padding=4)
    ax.set_xticks([])
    ax.margins(x=0.15)
    _name_rows(ax, labels)
    told = (f"{name}: {text}." for name, text in zip(values.index, texts, strict=True) if text)
    ax.set_label(printable(" ".join(told)))
    return ax


def _rows(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())


def _wrapped(name: object) -> str:
    return textwrap.fill(printable(str(name)), _LABEL_WIDTH, max_lines=2, placeholder="…")


def _height_for(labels: list[str]) -> float:
    is_wrapped = any("\n" in label for label in labels)
    return 0.6 + len(labels) * _ROW_HEIGHT * (1.2 if is_wrapped else 1)


def _name_rows(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, parse_math=False, size=9.5)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def _new_axes(height: float) -> Axes:
    return plt.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()


def _say_empty(ax: Axes) -> Axes:
    words = "There is nothing to draw yet."
    ax.text(0, 0.5, words, color=MUTED, transform=ax.transAxes)
    ax.set_axis_off()
    ax.set_label(words)
    return ax


# The trend as a file


def save_trends(series: Mapping[str, pd.DataFrame], caption: str, path: Path) -> None:
    """Write the titled trends side by side, as the kind of image that the name's ending says."""
    with matplotlib.style.context(["default", _STYLE]):
        chart = Figure(figsize=(WIDTH, 3.7))
        for place, (title, points) in enumerate(series.items(), 1):
            trend(points, chart.add_subplot(1, len(series), place)).set_title(title)
        chart.supxlabel(printable(caption), color=MUTED, fontsize=9, wrap=True)
        chart.savefig(path, dpi=170)
