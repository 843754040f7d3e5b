"""A network of conditions on two facing arcs, grouped by body system.

Each condition has its own row, so labels cannot overlap and the layout is deterministic. Coordinates are complex
numbers, in points from the top centre.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path

from mltc.export.report.figures.layout import (
    GREY,
    MARGIN,
    ORANGE,
    WIDTH,
    add_legend,
    create_figure,
    describe_limit,
    get_system_color,
    truncate,
)
from mltc.export.report.source import ReportSource

MAX_NODES, MAX_EDGES, DARK_EDGE_COUNT = 44, 160, 16
_DARK, _LIGHT = "#27496d", "#8fa0b277"
_HALF_WIDTH, _ROW_HEIGHT, _HEADER_HEIGHT = 36 * (WIDTH - 2 * MARGIN), 17, 14
_ARROWHEAD = np.array([1, -1 + 0.8j, -0.6, -1 - 0.8j, 1])


class Edge(NamedTuple):
    start: str
    end: str
    weight: int | None
    is_directed: bool
    is_inverse: bool = False


def draw_network(
    source: ReportSource, title: str, subtitle: str, edges: list[Edge], percents: dict[str, float] | None = None
) -> Figure:
    """Draw the heaviest `edges`. `percents` sizes and labels the nodes, which are otherwise equal."""
    shown: list[Edge] = []
    nodes: set[str] = set()
    for edge in sorted(edges, key=lambda edge: -(edge.weight or 0)):
        if len(shown) < MAX_EDGES and len(nodes | {edge.start, edge.end}) <= MAX_NODES:
            shown.append(edge)
            nodes |= {edge.start, edge.end}
    sides = _split_sides(source, [condition for condition in source.conditions if condition in nodes])
    height = max(map(_measure_side, sides))
    subtitle += describe_limit(shown, edges, "largest steps that fit")
    figure, [axes] = create_figure(source, title, subtitle, height / 72, bottom=0.3)
    axes.set(xlim=(-_HALF_WIDTH, _HALF_WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    positions: dict[str, complex] = {}
    for side, sign in zip(sides, (-1, 1), strict=True):
        positions |= _draw_side(source, axes, side, sign, height, percents or {})
    _draw_edges(axes, shown, positions)

    keys: dict[str, tuple[bool, dict[str, Any]]] = {
        "Order of diagnosis": (any(edge.is_directed for edge in shown), {"color": _DARK, "marker": ">"}),
        "Either order" + ", or withheld" * source.is_release: (
            not all(edge.is_directed for edge in shown),
            {"color": _DARK},
        ),
        "Inverse: rarer than chance": (any(edge.is_inverse for edge in shown), {"color": ORANGE, "ls": "--"}),
        "Count withheld": (any(edge.weight is None for edge in shown), {"color": GREY, "ls": ":"}),
    }
    add_legend(figure, [Line2D([], [], label=label, **line) for label, (is_used, line) in keys.items() if is_used])
    return figure


def _split_sides(source: ReportSource, conditions: list[str]) -> list[list[tuple[str, list[str]]]]:
    """Split `conditions` into two sides of similar height, each a list of body systems with their conditions."""

    def group_by_system(part: list[str]) -> list[tuple[str, list[str]]]:
        groups = groupby(part, lambda condition: source.conditions[condition]["body_system"])
        return [(system, list(group)) for system, group in groups]

    splits = ([group_by_system(conditions[:i]), group_by_system(conditions[i:])] for i in range(1, len(conditions)))
    # The second term penalizes a split inside a body system.
    return min(splits, key=lambda sides: max(map(_measure_side, sides)) + 3 * _ROW_HEIGHT * sum(map(len, sides)))


def _measure_side(side: list[tuple[str, list[str]]]) -> float:
    return sum(_HEADER_HEIGHT + _ROW_HEIGHT * len(conditions) for _, conditions in side)


def _draw_side(
    source: ReportSource,
    axes: Axes,
    side: list[tuple[str, list[str]]],
    sign: int,
    height: float,
    percents: dict[str, float],
) -> dict[str, complex]:
    """Draw the left (`sign` -1) or right (`sign` 1) arc, and return its nodes' positions."""

    def get_arc_x(y: np.ndarray) -> np.ndarray:
        return sign * (104 - min(34, height / 9) * (2 * y / height - 1) ** 2)

    row_height = _ROW_HEIGHT + (height - _measure_side(side)) / sum(len(conditions) for _, conditions in side)
    outward, inward = ("right", "left")[::-sign]
    positions: dict[str, complex] = {}
    bands, band_colors, node_colors, top = [], [], [], 0.0
    for system, conditions in side:
        bottom = top + _HEADER_HEIGHT + row_height * len(conditions)
        outline = np.linspace(top, bottom - 2, 8)
        corners = [(sign * _HALF_WIDTH, bottom - 2), (sign * _HALF_WIDTH, top)]
        bands.append([*zip(get_arc_x(outline), outline, strict=True), *corners])
        band_colors.append(get_system_color(source, system))
        node_colors += band_colors[-1:] * len(conditions)
        axes.text(sign * (_HALF_WIDTH - 4), top + 9, truncate(system, 34), size=7, weight="bold", color=GREY, ha=inward)
        ys = top + _HEADER_HEIGHT - 3 + row_height * (np.arange(len(conditions)) + 0.5)
        for condition, x, y in zip(conditions, get_arc_x(ys), ys, strict=True):
            positions[condition] = complex(x, y)
            percent = percents.get(condition)
            suffix = "" if percent is None else "  <1%" if percent < 1 else f"  {percent:.0f}%"
            label = truncate(source.get_short_name(condition), 30 - len(suffix)) + suffix
            axes.text(x + sign * 11, y, label, ha=outward, va="center_baseline")
        top = bottom
    axes.add_collection(PolyCollection(bands, facecolors=band_colors, alpha=0.12), autolim=False)
    points = np.array(list(positions.values()))
    areas = [16 + 3 * percents.get(condition, 14) for condition in positions]
    axes.scatter(points.real, points.imag, areas, node_colors, edgecolors="white", linewidths=0.6, zorder=3)
    return positions


def _draw_edges(axes: Axes, edges: list[Edge], positions: dict[str, complex]) -> None:
    """Draw `edges`, given heaviest first, as Bézier curves. Arrowheads are midway, where they cannot pile up."""
    dark_threshold = (edges[DARK_EDGE_COUNT].weight or 0) if len(edges) > 1.5 * DARK_EDGE_COUNT else 0
    # One collection holds each line followed by its arrowhead, so that light arrowheads stay below dark lines.
    shapes: list[tuple[Path, str, str, float, str]] = []
    for edge in reversed(edges):
        start, end = positions[edge.start], positions[edge.end]
        # The perpendicular offset separates the two directions of a pair.
        control = (start + end) / 2 + 9j * (end - start) / abs(end - start)
        if start.real * end.real > 0:
            control -= np.sign(start.real) * min(170, 34 + 0.8 * abs(end - start))
        width = max(0.9 if edge.is_inverse else 0.6, 3 * (edge.weight or 0) / (edges[0].weight or 1))
        is_dark = (edge.weight or 0) > dark_threshold
        color = ORANGE if edge.is_inverse else GREY if edge.weight is None else _DARK if is_dark else _LIGHT
        curve = Path([(z.real, z.imag) for z in (start, control, end)], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        shapes.append((curve, "none", color, width, "--" if edge.is_inverse else ":" if edge.weight is None else "-"))
        if edge.is_directed:
            before, after = start + 0.6 * (control - start), control + 0.6 * (end - control)
            tangent = (after - before) / abs(after - before)
            head = before + 0.6 * (after - before) + _ARROWHEAD * (2.6 + 1.1 * width) * tangent
            shapes.append((Path(np.column_stack([head.real, head.imag])), color, "white", 0.3, "-"))
    paths, faces, colors, widths, dashes = map(list, zip(*shapes, strict=True))
    collection = PathCollection(paths, facecolors=faces, edgecolors=colors, linewidths=widths, linestyles=dashes)
    axes.add_collection(collection, autolim=False)
