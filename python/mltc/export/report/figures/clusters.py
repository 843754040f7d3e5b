"""Figures of trajectories and their clusters."""

import textwrap
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mltc.export.report.figures.layout import (
    BLUE,
    GREY,
    INK,
    LIGHT_GREY,
    ROW_HEIGHT,
    WIDTH,
    add_legend,
    add_text_column,
    apply_style,
    create_figure,
    describe_limit,
    draw_heatmap,
    get_condition_label,
    get_values,
    label_rows,
    require_rows,
    truncate,
)
from mltc.export.report.figures.network import Edge, draw_network
from mltc.export.report.source import POOLED, ReportSource, Row, get_path, group_rows, sort_descending, sum_column

MAX_TRAJECTORIES, MAX_CONDITIONS, MAX_CLUSTERS = 16, 30, 10
_OUTCOMES = {
    "deaths_percent": "Died (%)",
    "mortality_rate": "Deaths per 100 person-years\nsince first diagnosis",
    "long_stay_percent": "Long hospital stay (%)",
}


@apply_style
def plot_trajectories(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the most frequent trajectories. Those built from pairs are coloured by the incidence test's verdict."""
    in_stratum = (row for row in source.read_rows("trajectories") if stratum in (POOLED, row["stratum"]))
    available = require_rows(in_stratum, f"trajectory in stratum {stratum!r}")
    ranked = sort_descending(available, "n_patients")
    has_verdicts = source.uses_pair_steps and any(row.get("is_supported") is not None for row in ranked)
    # Supported trajectories are often less frequent than the others, so half of the rows are reserved for them.
    rows = [row for row in ranked if has_verdicts and row["is_supported"]][: MAX_TRAJECTORIES // 2]
    reserved_count = len(rows)
    rows += list(islice((row for row in ranked if row not in rows), MAX_TRAJECTORIES - len(rows)))
    subtitle = "Patients diagnosed with the conditions in this order."
    if reserved_count and len(rows) < len(ranked):
        subtitle += f" Shows {len(rows)} of {len(ranked):,}: the most frequent that are supported, then of the rest."
    else:
        subtitle += describe_limit(rows, ranked, "most frequent")
    subtitle += " A trajectory is supported when each step is also a significant transition." * has_verdicts
    subtitle += " * marks an inverse step." * any(row.get("has_inverse_step") for row in rows)
    paths = [[source.get_short_name(condition) for condition in get_path(row)] for row in rows]
    labels = [
        textwrap.fill(" → ".join(truncate(name, 30) for name in path) + " *" * bool(row.get("has_inverse_step")), 58)
        for row, path in zip(rows, paths, strict=True)
    ]
    height = (1.2 * ROW_HEIGHT + 0.12 * max(label.count("\n") for label in labels)) * len(rows)
    margins = {"left": 3.65, "right": 1.55, "top": 0.1, "bottom": 0.3 * has_verdicts}
    figure, [axes] = create_figure(source, "Most frequent trajectories", subtitle, height, **margins)
    colors = [LIGHT_GREY if has_verdicts and not row["is_supported"] else BLUE for row in rows]
    bars = axes.barh(range(len(rows)), np.nan_to_num(get_values(rows, "n_patients")), 0.68, color=colors)
    axes.bar_label(bars, [source.format_number(row["n_patients"]) for row in rows], padding=3, size=7.5)
    axes.set(xticks=[], xlim=(0, 1.25 * (ranked[0]["n_patients"] or 1)))
    label_rows(axes, labels)
    add_text_column(axes, 7.3, "Stratum", [truncate(source.get_stratum_name(row["stratum"]), 22) for row in rows])
    if has_verdicts:
        keys = {
            "Supported by the incidence test": BLUE,
            "Not supported" + ", or withheld" * source.is_release: LIGHT_GREY,
        }
        add_legend(figure, [Patch(color=color, label=label) for label, color in keys.items()])
    return figure


@apply_style
def plot_cluster_network(source: ReportSource, stratum: str, cluster: int) -> Figure:
    """Plot one cluster's conditions and steps (the paper's Figure 2)."""

    def select_rows(table: str) -> list[Row]:
        rows = (row for row in source.read_rows(table) if (row["stratum"], row["cluster"]) == (stratum, cluster))
        return require_rows(rows, f"{table} row for cluster {cluster} in stratum {stratum!r}")

    [summary] = select_rows("clusters")
    # The two orders of an undirected pair share one line. A transition always has its own arrow.
    steps = [
        step | {"is_directed": step["is_directed"] or not source.uses_pair_steps}
        for step in select_rows("cluster_steps")
    ]
    for step in steps:
        ends = (step["from_condition"], step["to_condition"])
        step["ends"] = ends if step["is_directed"] else tuple(sorted(ends))
    edges = [
        Edge(
            start,
            end,
            sum_column(rows, "n_patients_summed"),
            rows[0]["is_directed"],
            rows[0]["association"] == "inverse",
        )
        for (start, end), rows in group_rows(steps, "ends").items()
    ]
    subtitle = (
        f"Trajectories: {source.format_number(summary['trajectory_count'])}."
        f" Patients: {source.format_number(summary['n_unique_patients'])}."
        " A percentage is the share of trajectories that include the condition. A line's width shows the summed"
        " patients of the trajectories with that step; the widest are dark."
    )
    percents = {row["condition"]: row["percent"] for row in select_rows("cluster_conditions")}
    title = f"{source.get_cluster_label(summary)}: {summary['cluster_name']}"
    return draw_network(source, title, subtitle, edges, percents)


@apply_style
def plot_cluster_profiles(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot each cluster's conditions, deaths and long stays (the paper's Figure 3)."""
    clusters, limit_note = select_clusters(source, stratum)
    by_cluster = group_rows(source.read_rows("cluster_conditions"), "stratum", "cluster")
    shares = [row | {"x": x} for x, key in enumerate(clusters) for row in by_cluster[key["stratum"], key["cluster"]]]
    ranked = list(group_rows(sort_descending(require_rows(shares, "cluster conditions"), "percent"), "condition"))
    conditions = [condition for condition in source.conditions if condition in ranked[:MAX_CONDITIONS]]
    outcomes = [column for column in _OUTCOMES if any(row.get(column) is not None for row in clusters)]
    subtitle = "Percentage of each cluster's trajectories that include a condition"
    subtitle += ", then its patients' outcomes with 95% intervals." if outcomes else "."
    subtitle += describe_limit(conditions, ranked, "most frequent conditions") + limit_note
    heights = [0.9 * ROW_HEIGHT * len(conditions), *[0.7] * len(outcomes)]
    height = sum(heights) + 0.26 * len(outcomes)
    grid: dict[str, Any] = {
        "nrows": len(heights),
        "height_ratios": heights,
        "hspace": 0.26 * len(heights) / sum(heights),
    }
    figure, [heatmap, *panels] = create_figure(
        source, "Cluster profiles", subtitle, height, left=2.3, top=0.55, bottom=0, **grid
    )
    cells = {
        (conditions.index(row["condition"]), row["x"]): row["percent"]
        for row in shares
        if row["condition"] in conditions
    }
    draw_heatmap(source, heatmap, cells, (len(conditions), len(clusters)), 100)
    label_rows(heatmap, [get_condition_label(source, condition, 32) for condition in conditions])
    label_clusters(source, heatmap, clusters)
    for axes, column in zip(panels, outcomes, strict=True):
        values, lows, highs = (get_values(clusters, column + suffix) for suffix in ("", "_low", "_high"))
        axes.vlines(range(len(clusters)), lows, highs, BLUE, lw=1)
        axes.plot(values, "o", color=BLUE, ms=3.5, clip_on=False)
        for x, row in enumerate(clusters):
            label, point = source.format_number(row[column], "{:.1f}"), (x, row[column] or 0)
            axes.annotate(label, point, (4, 0), textcoords="offset points", size=7, va="center")
        axes.set(xticks=[], xlim=heatmap.get_xlim(), ylim=(0, None))
        axes.set_ylabel(_OUTCOMES[column], rotation=0, ha="right", va="center", color=INK)
        axes.yaxis.set_label_coords(-0.08, 0.5)
        axes.yaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(labelsize=7, labelcolor=GREY)
        axes.grid(axis="y")
    return figure


@apply_style
def plot_cluster_scores(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the score of each number of clusters, in the strata that were split (the paper's Table S6)."""
    scores = [row for row in source.read_rows("cluster_scores") if row["calinski_harabasz"] is not None]
    split_strata = {row["stratum"] for row in scores if row["is_chosen"] and stratum in (POOLED, row["stratum"])}
    rows = require_rows((row for row in scores if row["stratum"] in split_strata), "stratum with several clusters")
    strata = group_rows(source.sort_by_stratum(sorted(rows, key=lambda row: row["cluster_count"])), "stratum")
    subtitle = "Calinski-Harabasz score by number of clusters; higher is better. A ring marks the number used."
    figure, panels = create_stratum_panels(source, "Number of clusters", subtitle, list(strata), 0.9)
    for axes, rows in zip(panels, strata.values(), strict=True):
        counts, values = get_values(rows, "cluster_count"), get_values(rows, "calinski_harabasz")
        is_chosen = [bool(row["is_chosen"]) for row in rows]
        axes.plot(counts, values, "o-", ms=3, lw=1.2, color=BLUE)
        axes.plot(counts[is_chosen], values[is_chosen], "o", ms=9, mfc="none", color=INK, clip_on=False)
        axes.margins(y=0.25)
        axes.set_ylim(bottom=0)
    return figure


def select_clusters(source: ReportSource, stratum: str) -> tuple[list[Row], str]:
    """Return the clusters that fit side by side, and a sentence that says if any are omitted."""
    available = require_rows(source.get_clusters(stratum), f"cluster in stratum {stratum!r}")
    return available[:MAX_CLUSTERS], describe_limit(available[:MAX_CLUSTERS], available, "first clusters")


def label_clusters(source: ReportSource, axes: Axes, clusters: list[Row]) -> None:
    """Head each column with its stratum and cluster. A null `cluster` is the whole cohort."""
    line_length = max(8, int(15 * axes.get_position().width * WIDTH / len(clusters)))
    labels = [
        textwrap.fill(source.get_stratum_name(row["stratum"]), line_length, max_lines=3, placeholder="…")
        + f"\n#{row['cluster']}"
        if row["cluster"]
        else "Whole\ncohort"
        for row in clusters
    ]
    axes.set_xticks(range(len(clusters)), labels, size=7)
    axes.tick_params(labeltop=True, labelbottom=False)


def create_stratum_panels(
    source: ReportSource, title: str, subtitle: str, strata: list[str], panel_height: float
) -> tuple[Figure, list[Axes]]:
    """Create a figure with one titled panel for each stratum, in two columns."""
    row_count, gap = (len(strata) + 1) // 2, 0.55
    height = row_count * (panel_height + gap) - gap
    grid: dict[str, Any] = {
        "nrows": row_count,
        "ncols": min(2, len(strata)),
        "hspace": gap / panel_height,
        "wspace": 0.18,
    }
    figure, panels = create_figure(source, title, subtitle, height, left=0.65, right=0.3, top=0.2, bottom=0.25, **grid)
    for axes in panels[len(strata) :]:
        axes.remove()
    for axes, stratum in zip(panels, strata, strict=False):
        axes.set_title(truncate(source.get_stratum_name(stratum), 44))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    return figure, panels[: len(strata)]
