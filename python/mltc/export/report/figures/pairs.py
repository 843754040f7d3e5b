"""Figures of the paper's test: pairs of conditions that occur together."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mltc.export.report.figures.layout import (
    BLUE,
    BLUES,
    GREY,
    GRID,
    LIGHT_GREY,
    ORANGE,
    add_legend,
    apply_style,
    create_figure,
    describe_limit,
    get_values,
    label_rows,
    require_rows,
    set_ratio_ticks,
    truncate,
)
from mltc.export.report.figures.network import Edge, draw_network
from mltc.export.report.source import ReportSource, Row, sort_descending, split_directions

MAX_CONDITIONS, MAX_POINTS = 40, 2000


@apply_style
def plot_pair_matrix(source: ReportSource, stratum: str) -> Figure:
    """Plot the odds ratios of a stratum's significant pairs (the paper's Table 2)."""
    pairs = _require_pairs(source, stratum)
    degrees = Counter(pair[side] for pair in pairs for side in ("condition_a", "condition_b"))
    selected = dict(degrees.most_common(MAX_CONDITIONS))
    conditions = [condition for condition in source.conditions if condition in selected]
    indices = {condition: index for index, condition in enumerate(conditions)}
    subtitle = "Each square is a significant pair: the condition of its row with the one at the top of its column."
    subtitle += describe_limit(conditions, list(degrees), "conditions in most pairs")
    cell = min(0.22, 4.5 / len(conditions))
    size = cell * len(conditions)
    title = f"Odds ratios of pairs: {source.get_stratum_name(stratum)}"
    figure, [axes] = create_figure(source, title, subtitle, max(size, 0.8), left=1.6, right=5.9 - size, bottom=0.3)
    labels = [truncate(source.get_short_name(condition), 22) for condition in conditions]
    axes.set(xticks=[], xlim=(-0.5, len(labels) - 0.5))
    label_rows(axes, ["", *labels[1:]])
    axes.tick_params(labelsize=7)
    for index, label in enumerate(labels[:-1]):
        axes.text(index - 0.3, index, label, size=7, color=GREY, va="center")
    diagonal = np.arange(len(labels))
    axes.hlines(diagonal, -0.5, np.maximum(diagonal - 1, -0.5), GRID, lw=0.6, zorder=0)
    axes.vlines(diagonal[:-1], diagonal[1:], len(labels) - 0.5, GRID, lw=0.6, zorder=0)

    pairs = [pair for pair in pairs if pair["condition_a"] in indices and pair["condition_b"] in indices]
    x, y = np.sort([[indices[pair["condition_a"]], indices[pair["condition_b"]]] for pair in pairs]).reshape(-1, 2).T
    is_inverse = np.array([pair["association"] == "inverse" for pair in pairs], dtype=bool)
    ratios = np.nan_to_num(get_values(pairs, "odds_ratio"), nan=np.nan, posinf=10)
    square: dict[str, Any] = {"s": (66 * cell) ** 2, "linewidths": 0}
    colormap = BLUES.with_extremes(bad=LIGHT_GREY)
    scale: dict[str, Any] = {"cmap": colormap, "norm": LogNorm(0.7, 10), "plotnonfinite": True}
    points = axes.scatter(x[~is_inverse], y[~is_inverse], c=ratios[~is_inverse], marker="s", **scale, **square)
    if is_inverse.any():
        inverse = axes.scatter(x[is_inverse], y[is_inverse], color=ORANGE, marker="X", **square)
        inverse.set_label("Inverse: rarer than chance")
        add_legend(figure, [inverse])
    position = (0.76, axes.get_position().y1 - 0.3 / figure.get_figheight(), 0.2, 0.09 / figure.get_figheight())
    colorbar = figure.colorbar(points, figure.add_axes(position), orientation="horizontal", extend="max")
    colorbar.ax.set(title="Odds ratio", xlim=(1, 10))
    colorbar.set_ticks([1, 2, 5, 10], labels=["1", "2", "5", "10"])
    colorbar.minorticks_off()
    colorbar.outline.set_visible(False)
    return figure


@apply_style
def plot_pair_network(source: ReportSource, stratum: str) -> Figure:
    """Plot a stratum's significant pairs as a network."""
    edges = []
    for pair in _require_pairs(source, stratum):
        step, *reverse = (step for step in split_directions(pair) if step["is_allowed"])
        weight = pair["n_both"] if reverse else step["n_patients"]
        is_inverse = pair["association"] == "inverse"
        edges.append(Edge(step["from_condition"], step["to_condition"], weight, not reverse, is_inverse))
    subtitle = (
        "Each line is a significant pair. An arrow's width shows the patients diagnosed in that order, and a plain"
        " line's those with both conditions; the widest are dark."
    )
    return draw_network(source, f"Network of pairs: {source.get_stratum_name(stratum)}", subtitle, edges)


@apply_style
def plot_adjustment(source: ReportSource) -> Figure:
    """Plot significant pairs' odds ratios before and after adjustment for age and length of follow-up."""
    columns = ("odds_ratio", "adjusted_odds_ratio")
    pairs = source.get_significant("condition_pairs")
    finite = (pair for pair in pairs if all(0 < (pair.get(column) or 0) < np.inf for column in columns))
    available = require_rows(finite, "significant pair with an adjusted odds ratio")
    pairs = sort_descending(available, "n_both")[:MAX_POINTS]
    subtitle = "Each point is a significant pair in one stratum. Below the diagonal, adjustment lowers its odds ratio."
    subtitle += describe_limit(pairs, available, "most frequent")
    figure, [axes] = create_figure(source, "Adjustment for age and follow-up", subtitle, 3, left=0.8, bottom=0.75)
    crude, adjusted = (get_values(pairs, column) for column in columns)
    limits = (min(1, *crude, *adjusted) / 1.1, max(2, *crude, *adjusted) * 1.1)
    axes.set(xscale="log", yscale="log", xlim=limits, ylim=limits, xlabel="Odds ratio", ylabel="Adjusted odds ratio")
    for axis in (axes.xaxis, axes.yaxis):
        set_ratio_ticks(axis, *limits)
    axes.grid()
    axes.plot(limits, limits, color=LIGHT_GREY, lw=0.8)
    for verdict, label, color, face in (
        (True, "Significant after adjustment", BLUE, BLUE),
        (False, "Not significant after adjustment", GREY, "none"),
        (None, "No verdict", LIGHT_GREY, LIGHT_GREY),
    ):
        if any(mask := [pair.get("survives_adjustment") is verdict for pair in pairs]):
            axes.plot(crude[mask], adjusted[mask], "o", ms=3.5, mew=0.7, color=color, mfc=face, alpha=0.8, label=label)
    add_legend(figure)
    return figure


def _require_pairs(source: ReportSource, stratum: str) -> list[Row]:
    return require_rows(source.get_significant("condition_pairs", stratum), f"significant pair in stratum {stratum!r}")
