"""The style, frame and chart elements that the figures share."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import LogLocator, NullLocator

from mltc.export.report.source import ReportSource, Row

# Lengths are in inches.
WIDTH, MARGIN, ROW_HEIGHT = 7.5, 0.2, 0.18
INK, GREY, LIGHT_GREY, GRID = "#1f2933", "#5f6b76", "#aab4be", "#e4e8ec"
BLUE, LIGHT_BLUE, ORANGE = "#0b6aa8", "#c3dbec", "#c8500a"
BLUES = LinearSegmentedColormap.from_list("blues", ["#eef5fa", "#6fb0d9", "#08427b"])
# Paul Tol's colour-blind-safe schemes, without orange, which marks inverse pairs.
PALETTE = (
    *("#0077bb", "#cc6677", "#117733", "#999933", "#882255", "#44aa99", "#332288"),
    *("#ddcc77", "#aa4499", "#88ccee", "#663333", "#225555", "#ee3377", "#777777"),
)
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS")
STYLE = {
    # matplotlib logs a warning for each listed font that is not installed.
    "font.family": ["sans-serif", *(font for font in _FALLBACK_FONTS if font in fontManager.get_font_names())],
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 8,
    "text.color": INK,
    # Hinting takes a third of the time to draw a PNG.
    "text.hinting": "no_hinting",
    "text.parse_math": False,
    "axes.axisbelow": True,
    "axes.labelcolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "grid.color": GRID,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "mltc",
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
} | {f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")}


class EmptyFigureError(LookupError):
    """The study has no results for the requested figure."""


def apply_style[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` under `STYLE`, so that the user's matplotlibrc neither affects it nor is changed."""

    @wraps(function)
    def styled(*args: P.args, **kwargs: P.kwargs) -> R:
        with style.context(STYLE, after_reset=True):
            return function(*args, **kwargs)

    return styled


def require_rows(rows: Iterable[Row], description: str) -> list[Row]:
    if not (rows := list(rows)):
        raise EmptyFigureError(f"Nothing to plot: the results have no {description}.")
    return rows


def create_figure(
    source: ReportSource,
    title: str,
    subtitle: str,
    height: float,
    *,
    left: float = MARGIN,
    right: float = MARGIN,
    top: float = 0,
    bottom: float = 0.4,
    **grid: Any,
) -> tuple[Figure, list[Axes]]:
    """Create a titled figure whose axes span `height`. Margins are fixed, because a layout engine draws twice."""
    title_lines, subtitle_lines = textwrap.wrap(title, 72), textwrap.wrap(subtitle, 116)
    subtitle_top = MARGIN + 0.2 * len(title_lines) + 0.04
    top += subtitle_top + 0.14 * len(subtitle_lines) + 0.15
    bottom += 0.3
    total = top + height + bottom
    figure = Figure((WIDTH, total))
    figure.set_label(f"{title}. {subtitle}")
    figure.text(MARGIN / WIDTH, 1 - MARGIN / total, "\n".join(title_lines), size=11, weight="bold", va="top")
    figure.text(MARGIN / WIDTH, 1 - subtitle_top / total, "\n".join(subtitle_lines), color=GREY, va="top")
    footer = "Counts of patients are rounded.  " * source.is_release
    footer += "SYNTHETIC DATA: describes no real patients." * bool(source.settings.get("is_synthetic"))
    figure.text(1 - MARGIN / WIDTH, 0.12 / total, footer.strip(), size=7, weight="bold", color=GREY, ha="right")
    grid |= {"left": left / WIDTH, "right": 1 - right / WIDTH, "top": 1 - top / total, "bottom": bottom / total}
    gridspec = figure.add_gridspec(**grid)
    return figure, [figure.add_subplot(gridspec[index]) for index in range(gridspec.nrows * gridspec.ncols)]


def add_legend(figure: Figure, handles: Sequence[Any] | None = None) -> None:
    """Add a one-row legend above the footer. The figure needs 0.25 inches more `bottom` for it."""
    anchor = (MARGIN / WIDTH, 0.3 / figure.get_figheight())
    figure.legend(handles=handles, loc=anchor, ncols=5, borderpad=0, columnspacing=1.5)


def truncate(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def get_condition_label(source: ReportSource, condition: str, length: int) -> str:
    """Return the name if it fits `length`, else the short name, whose code distinguishes similar ICD-10 categories."""
    name = source.get_name(condition)
    return name if len(name) <= length else truncate(source.get_short_name(condition), length)


def describe_limit(shown: Sequence[Any], available: Sequence[Any], description: str) -> str:
    return f" Shows the {len(shown)} {description}, of {len(available):,}." * (len(shown) < len(available))


def get_system_color(source: ReportSource, system: str) -> str:
    return PALETTE[source.body_systems.index(system) % len(PALETTE)]


def get_values(rows: Iterable[Row], column: str) -> np.ndarray:
    """Return a column as floats, with NaN for null, which matplotlib does not draw."""
    return np.array([row.get(column) for row in rows], dtype=float)


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Put one row for each label on the y-axis, from the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def add_text_column(axes: Axes, right: float, header: str, cells: Sequence[str]) -> None:
    """Add a column of text beside the rows of `axes`, aligned `right` inches from the figure's left edge."""
    position = axes.get_position()
    x = (right / WIDTH - position.x0) / position.width
    axes.text(x, -0.7, header, transform=axes.get_yaxis_transform(), ha="right", va="bottom", size=7, color=GREY)
    for y, cell in enumerate(cells):
        axes.text(x, y, cell, transform=axes.get_yaxis_transform(), ha="right", va="center_baseline", size=7.5)


def set_ratio_ticks(axis: Axis, low: float, high: float) -> None:
    """Tick a logarithmic axis that spans `low` to `high` with plain numbers."""
    multiples = (1, 1.5, 2, 3, 5) if high / low < 8 else (1, 2, 5) if high / low < 300 else (1,)
    axis.set_major_locator(LogLocator(subs=multiples, numticks=9))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def draw_heatmap(
    source: ReportSource, axes: Axes, cells: dict[tuple[int, int], float | None], shape: tuple[int, int], maximum: float
) -> None:
    """Draw `cells`, keyed by row and column index, each with its value. A None is marked as null."""
    values = np.full(shape, np.nan)
    for (row, column), value in cells.items():
        values[row, column] = value
        text = source.null_text if value is None else "<1" if 0 < value < 1 else f"{value:.0f}"
        color = GREY if value is None else "white" if value > 0.62 * maximum else INK
        axes.text(column, row, text, ha="center", va="center", size=7, color=color)
    x_edges, y_edges = np.arange(shape[1] + 1) - 0.5, np.arange(shape[0] + 1) - 0.5
    axes.pcolormesh(x_edges, y_edges, values, cmap=BLUES, vmin=0, vmax=maximum, edgecolors="white", linewidth=0.5)
