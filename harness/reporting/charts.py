"""Charts of the tidy frames. Each helper draws on an `Axes`, or on a new one, and returns it.

Blue is good and orange bad, which colour-blind readers can tell apart, and a mark repeats each
verdict. A helper describes its chart in the label of the `Axes`, which becomes the alt text.
A new chart is as narrow as a phone, unless its columns need more, and all its text has one size.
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

from harness.console import printable
from harness.records.number_format import figure, rounded, scale, shift

INK, MUTED, GRID, WASH = "#1b2430", "#5a6473", "#e3e7ec", "#f5f7f9"
BLUE, PALE_BLUE, ORANGE, GREY = "#1667ad", "#c3dbf0", "#b4470b", "#8794a5"
# From nothing to everything. The darkest two are kept for just those, so that a single miss shows.
HEAT = ("#ec9657", "#f4b786", "#fad9bd", "#efece7", "#d3e5f5", "#b0d1ee", "#88b9e3")
WIDTH = 8  # inches, which fill a report's column

_COLOURS = {"better": BLUE, "worse": ORANGE}
_SIGNS = {"better": "▲ ", "worse": "▼ "}
_MARKERS = {"better": "^", "worse": "v"}
_NARROW = 4.5  # inches, at which 10-point text is 11 pixels high on a phone
_LETTER, _LINE = 0.085, 0.18  # inches that a character and a line of text take
_ROOM_FOR_TEXT = 0.4  # inches that a round's name or score needs
_SHORT_LABEL = 14  # characters; longer labels stand above their rows, where there is room
_LONG_LABEL = 56  # characters on each of such a label's two lines
_UNDATED = {"Date": None, "Creator": None}
_STYLE = {
    "figure.figsize": (WIDTH, 3),
    "figure.constrained_layout.use": True,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # Or "$5 and $6" is read as a formula.
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREY]})",
    "axes.axisbelow": True,
    "axes.labelcolor": MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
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
    """Each round's `mean` with its 95% interval. A trial's variants stand off the line.

    A point is as high as its share of its own scale, so that 8 of 8 is no fall from 10 of 10. One
    with no `text` is hollow.

    Args:
        points: One of the frames of `TrendsReport.score_frames` or `check_frames`.
        ax: Where to draw.
    """
    ax = ax or _new_axes(2.6)
    if points.empty:
        return _say_empty(ax)
    ax.set_label(" ".join(map(_point_text, _rows(points.dropna(subset="mean")))))
    top = points["out_of"].max()
    heights = {end: points[end] * top / points["out_of"] for end in ("mean", "low", "high")}
    points = points.assign(x=range(len(points)), **heights)
    room = ax.get_window_extent().width / ax.figure.dpi / len(points)  # inches for each round

    scored = points.dropna(subset="mean")
    stretch = (points["break_before"] != "").cumsum()
    for _, steps in scored[scored["trial"].isna()].groupby(stretch):
        ax.plot(steps["x"], steps["mean"], color=BLUE, linewidth=1.6, zorder=2)
    for _, variants in points.groupby("trial"):
        left, right = variants["x"].min() - 0.45, variants["x"].max() + 0.45
        ax.axvspan(left, right, color=WASH, zorder=2.5)  # It hides the line that passes them.
        ax.text((left + right) / 2, top * 1.17, "trial", c=MUTED, ha="center")
    for point in _rows(scored):
        _draw_point(ax, point, room, top)
    _draw_breaks(ax, points, room, top)

    named = points.iloc[:: -math.ceil(_ROOM_FOR_TEXT / room)]  # The latest is always named.
    ax.set_xticks(named["x"], named["round"])
    ax.set_yticks([0, top / 2, top], [scale(y) for y in (0, top / 2, top)], color=MUTED)
    ax.set(xlim=(-0.5, len(points) - 0.5), ylim=(-0.15 * top, 1.28 * top))
    ax.grid(axis="y")
    return ax


def _draw_point(ax: Axes, point: Any, room: float, top: float) -> None:
    thickness = min(9, room * 40)
    band = [point.low, point.high]
    ax.plot([point.x] * 2, band, color=PALE_BLUE, lw=thickness, solid_capstyle="butt", zorder=3)
    colour = _COLOURS.get(point.verdict, BLUE)
    marker = _MARKERS.get(point.verdict, "o" if pd.isna(point.trial) else "D")
    size = min(7, thickness) * (1.4 if point.verdict in _MARKERS else 1)
    fill = colour if point.text else "white"
    ax.plot(point.x, point.mean, marker, color=colour, mfc=fill, ms=size, zorder=4)
    if room > _ROOM_FOR_TEXT:
        height = max(point.mean, point.high) + top / 20
        ax.text(point.x, height, point.text, c=_COLOURS.get(point.verdict, INK), ha="center")


def _draw_breaks(ax: Axes, points: pd.DataFrame, room: float, top: float) -> None:
    last_named = -math.inf
    for point in _rows(points[points["break_before"] != ""]):
        x = point.x - 0.5
        ax.plot([x, x], [0, top], color=GREY, lw=1.1, ls=(0, (4, 3)), zorder=3)
        if (x - last_named) * room >= 1:  # The words take about an inch.
            ax.text(x, -0.12 * top, point.break_before, c=MUTED, ha="center")
            last_named = x


def _point_text(point: Any) -> str:
    remarks = [point.break_before, "" if pd.isna(point.trial) else "a variant"]
    remarks.append(point.verdict if point.verdict in _SIGNS else "")
    name = f"{point.round} ({', '.join(filter(None, remarks))})" if any(remarks) else point.round
    if not point.text or pd.isna(point.low):
        return f"{name}: {point.text or 'it graded other cards'}."
    interval = f"95% interval {figure(point.low)} to {figure(point.high)}"
    return f"{name}: {figure(point.mean)} out of {scale(point.out_of)}, {interval}."


# Maps and rows


def heat_map(
    scores: pd.DataFrame,
    rows: str,
    text: Iterable[str] | None = None,
    ax: Axes | None = None,
    names: Mapping[str, str] | None = None,
) -> Axes:
    """A cell for each row of the frame, coloured by its `share` and marked with its `verdict`.

    Args:
        scores: A frame of cards or of lines, whose `round` gives the columns.
        rows: The column that names the map's rows, which keep the frame's order.
        text: What to write in each cell. The default is a card's `mean`, or a line's `share`.
        ax: Where to draw.
        names: A name for each round, to stand above it.
    """
    if scores.empty:
        return _say_empty(ax or _new_axes(0.5))
    labels = list(dict.fromkeys(scores[rows]))
    rounds = list(scores["round"].drop_duplicates().sort_values())
    cells = _rows(scores.assign(row=scores[rows]))
    texts = list(_cell_texts(scores) if text is None else text)
    variants = set(scores.dropna(subset="trial")["round"])
    heads = [f"{round} ◆" if round in variants else round for round in rounds]
    if names:
        heads = [f"{_wrapped(names[round], _SHORT_LABEL)}\n{round}" for round in rounds]
    widest = max(map(len, [*map(str, texts), *"\n".join(heads).splitlines()]))
    ax, thickness = _named_rows(labels, ax, len(rounds) * (widest + 2.5) * _LETTER)

    told = []
    for cell, words in zip(cells, texts, strict=True):
        _draw_cell(ax, rounds.index(cell.round), labels.index(cell.row), thickness, cell, words)
        if cell.verdict in _SIGNS:
            told.append(f"{cell.row} got {cell.verdict} in {cell.round}.")
    ax.set_xticks(range(len(rounds)), heads, parse_math=False)
    ax.xaxis.tick_top()
    ax.set_xlim(-0.5, len(rounds) - 0.5)
    ax.set_label(printable(" ".join([f"A heat map of {len(labels)} rows by round.", *told])))
    return ax


def _cell_texts(scores: pd.DataFrame) -> Iterable[str]:
    """A card's mean has its scale, unless that is the map's largest and every line is graded."""
    if "mean" not in scores:
        return [f"{rounded(100 * share, 0)}%" for share in scores["share"].fillna(0)]
    is_usual = (scores["out_of"] == scores["out_of"].max()) & (scores["open_lines"] == 0)
    scales = ("/" + scores["out_of"].map(scale)).mask(is_usual, "")
    return scores["mean"].fillna(0).map(figure) + scales


def _draw_cell(ax: Axes, x: int, y: int, thickness: float, cell: Any, words: str) -> None:
    if pd.isna(cell.share):
        fill, words = WASH, "–"
    else:
        fill = HEAT[int(5 * cell.share) + 1 if cell.share else 0]
    sign = _SIGNS.get(cell.verdict, "")
    corner, edge = (x - 0.48, y - thickness / 2), INK if sign else fill
    ax.add_artist(Rectangle(corner, 0.96, thickness, facecolor=fill, edgecolor=edge, lw=1.2))
    ax.text(x, y, sign + words, ha="center", va="center_baseline", in_layout=False)


def intervals(changes: pd.DataFrame, rows: str, ax: Axes | None = None) -> Axes:
    """Each row's `difference` in points, with its 95% interval, coloured by its `verdict`.

    Args:
        changes: A frame of changes, or of a ranking's places.
        rows: The column that names the rows, which keep the frame's order.
        ax: Where to draw.
    """
    if changes["difference"].isna().all():
        return _say_empty(ax or _new_axes(0.5))
    ax, _ = _named_rows(changes[rows], ax)
    told = []
    for y, change in enumerate(_rows(changes.assign(row=changes[rows]))):
        if pd.isna(change.difference):
            continue
        colour = _COLOURS.get(change.verdict, GREY)
        band = [change.low, change.high]
        if pd.notna(change.p_value):  # At temperature 0 there is no test, and so no interval.
            ax.plot(band, [y, y], color=colour, alpha=0.3, lw=8, solid_capstyle="butt")
        ax.plot(change.difference, y, _MARKERS.get(change.verdict, "o"), color=colour, ms=8)
        # The difference is that of the two rounded means, which the page shows beside it.
        words = f"{shift(change.before, change.after).difference} {change.verdict}"
        ink = _COLOURS.get(change.verdict, MUTED)
        ax.annotate(words, (1.01, y), xycoords=("axes fraction", "data"), va="center", color=ink)
        told.append(f"{change.row}: {words}.")
    ax.axvline(0, color=GREY, linewidth=1, zorder=1)
    ax.set_label(printable(" ".join(["Changes in points, with 95% intervals.", *told])))
    return ax


def bars(values: "pd.Series[float]", ax: Axes | None = None, color: str = GREY) -> Axes:
    """A bar for each value, named by the index and in its order.

    Args:
        values: The lengths. A missing one gets no bar.
        ax: Where to draw.
        color: The bars' colour.
    """
    if values.isna().all():
        return _say_empty(ax or _new_axes(0.5))
    ax, thickness = _named_rows(values.index, ax)
    lengths = values.astype(float)
    is_whole = lengths.max() >= 100 or not (lengths % 1).any()
    texts = ["" if pd.isna(n) else f"{n:,.0f}" if is_whole else figure(n) for n in lengths]
    drawn = ax.barh(range(len(lengths)), lengths.fillna(0), height=0.7 * thickness, color=color)
    ax.bar_label(drawn, texts, padding=4)
    ax.set_xticks([])
    ax.margins(x=0.15)
    told = (f"{name}: {text}." for name, text in zip(values.index, texts, strict=True) if text)
    ax.set_label(printable(" ".join(told)))
    return ax


def _named_rows(names: Iterable[object], ax: Axes | None, width: float = 0) -> tuple[Axes, float]:
    """Axes with these rows and `width` inches for their marks, and how thick a mark may be."""
    labels = [_wrapped(name, _LONG_LABEL) for name in names]
    longest = max(map(len, labels))
    lines_above = 0 if longest <= _SHORT_LABEL else 1 + any("\n" in label for label in labels)
    pitch = 0.3 + lines_above * _LINE  # inches from row to row
    width += 0 if lines_above else (longest + 2) * _LETTER
    ax = ax or _new_axes(0.75 + len(labels) * pitch, width)
    thickness = 0.25 / pitch
    if lines_above:
        tops = [y - 0.6 * thickness for y in range(len(labels))]
        ax.set_yticks(tops, labels, parse_math=False, ha="left", va="bottom", ma="left")
        ax.tick_params(axis="y", pad=-1)
    else:
        ax.set_yticks(range(len(labels)), labels, parse_math=False)
    foot = 0.15 / pitch
    ax.set_ylim(len(labels) - 1 + foot, foot - 1)
    return ax, thickness


def _rows(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())


def _wrapped(name: object, width: int) -> str:
    return textwrap.fill(printable(str(name)), width, max_lines=2, placeholder="…")


def _new_axes(height: float, width: float = 0) -> Axes:
    size = max(_NARROW, width), height
    return plt.figure(figsize=size, layout="constrained", facecolor="white").add_subplot()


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
        chart = Figure(figsize=(WIDTH, 3.4))
        for place, (title, points) in enumerate(series.items(), 1):
            trend(points, chart.add_subplot(1, len(series), place)).set_title(title)
        chart.supxlabel(printable(caption), color=MUTED, fontsize=10, wrap=True)
        chart.savefig(path, dpi=170)
