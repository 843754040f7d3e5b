"""Figures of rate ratios: transitions, and the cohort against its comparison group."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mltc.export.report.figures.layout import (
    BLUE,
    GREY,
    LIGHT_GREY,
    ROW_HEIGHT,
    add_text_column,
    apply_style,
    create_figure,
    describe_limit,
    draw_heatmap,
    get_condition_label,
    get_values,
    label_rows,
    require_rows,
    set_ratio_ticks,
    truncate,
)
from mltc.export.report.figures.network import Edge, draw_network
from mltc.export.report.formatting import format_interval
from mltc.export.report.source import DEATH, POOLED, ReportSource, Row, pivot_rows, sort_descending

MAX_TRANSITIONS, MAX_OUTCOMES = 20, 41


@apply_style
def plot_transitions(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the rate ratios of the most frequent significant transitions, with their delay and 5-year risk."""
    available = _require_transitions(source, stratum)
    rows = sort_descending(sort_descending(available, "n_events")[:MAX_TRANSITIONS], "rate_ratio")
    subtitle = (
        "Rate of the second diagnosis after the first, relative to patients without the first who have the same"
        f" {_list_covariates(source)}, period and number of conditions."
        " Years are counted from the first diagnosis, even if it preceded follow-up; risks, from a new one."
        f"{describe_limit(rows, available, 'most frequent significant transitions')}"
    )
    names = [[source.get_short_name(row[end]) for end in ("from_condition", "to_condition")] for row in rows]
    is_wrapped = any(len(start + end) > 38 for start, end in names)
    title, height = f"Transitions: {source.get_stratum_name(stratum)}", (0.32 if is_wrapped else 0.21) * len(rows)
    figure, [axes] = create_figure(source, title, subtitle, height, left=2.85, right=3.0, top=0.25, bottom=0.3)
    _draw_forest(source, axes, rows, 5.7)
    arrow = "\n→ " if is_wrapped else " → "
    label_rows(axes, [truncate(start, 38) + arrow + truncate(end, 38) for start, end in names])
    add_text_column(axes, 6.28, "Patients", [source.format_number(row["n_events"]) for row in rows])
    years = [source.format_number(row.get("median_gap_years"), "{:.1f}") for row in rows]
    add_text_column(axes, 6.79, "Median\nyears", years)
    if risks := pivot_rows(source.read_rows("transition_risks"), "horizon_years"):
        values = (risks.get((stratum, row["from_condition"], row["to_condition"]), {}).get("5_risk") for row in rows)
        add_text_column(axes, 7.3, "5-year\nrisk", [source.format_number(value, "{:.1%}") for value in values])
    return figure


@apply_style
def plot_transition_network(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the significant transitions as a network."""
    rows = _require_transitions(source, stratum)
    edges = [Edge(row["from_condition"], row["to_condition"], row["n_events"], is_directed=True) for row in rows]
    subtitle = "Each arrow is a significant transition. Its width shows its patients; the widest are dark."
    return draw_network(source, f"Network of transitions: {source.get_stratum_name(stratum)}", subtitle, edges)


@apply_style
def plot_transition_systems(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the number of significant transitions from each body system, or ICD-10 chapter, to each other."""
    counts = Counter(
        tuple(source.conditions[row[end]]["body_system"] for end in ("from_condition", "to_condition"))
        for row in _require_transitions(source, stratum)
    )
    totals = Counter(system for systems in counts.elements() for system in systems)
    systems = sorted((system for system, _ in totals.most_common(22)), key=source.body_systems.index)
    subtitle = "Significant transitions from a condition of the row's body system to one of the column's."
    subtitle += describe_limit(systems, list(totals), "body systems with most transitions")
    title = f"Transitions between body systems: {source.get_stratum_name(stratum)}"
    figure, [axes] = create_figure(source, title, subtitle, 0.24 * len(systems), left=2.2, bottom=1.35)
    cells: dict[tuple[int, int], float | None] = {
        (y, x): counts[start, end]
        for y, start in enumerate(systems)
        for x, end in enumerate(systems)
        if counts[start, end]
    }
    draw_heatmap(source, axes, cells, (len(systems), len(systems)), max(counts.values()))
    axes.set_facecolor("#f6f8fa")
    labels = [truncate(system, 30) for system in systems]
    label_rows(axes, labels)
    axes.set_xticks(range(len(systems)), labels, rotation=45, ha="right", rotation_mode="anchor")
    return figure


@apply_style
def plot_comparison_rates(source: ReportSource) -> Figure:
    """Plot the rate of each condition and of death in the cohort, relative to the comparison group."""
    available = require_rows((row for row in source.read_rows("comparison_rates") if row["rate_ratio"]), "comparison")
    ranked = sort_descending(available, "n_cohort_events")
    ranked.sort(key=lambda row: (row["outcome"] != DEATH, not row["is_significant"]))
    rows = sort_descending(ranked[:MAX_OUTCOMES], "rate_ratio")
    subtitle = (
        f"Rate in the cohort relative to the comparison group, at the same {_list_covariates(source)} and period."
    )
    subtitle += " Grey ratios are not significant after correction for multiple tests."
    subtitle += describe_limit(rows, available, "most frequent, significant first")
    title, height = "Incidence in the cohort and its comparison group", ROW_HEIGHT * len(rows)
    figure, [axes] = create_figure(source, title, subtitle, height, left=2.4, right=2.3, top=0.25, bottom=0.3)
    _draw_forest(source, axes, rows, 6.6)
    label_rows(axes, [get_condition_label(source, row["outcome"], 34) for row in rows])
    add_text_column(axes, 7.3, "Cohort\nevents", [source.format_number(row["n_cohort_events"]) for row in rows])
    return figure


def _list_covariates(source: ReportSource) -> str:
    return ", ".join(["sex", "age", *(source.settings.get("adjust_for") or [])]).replace("_", " ")


def _require_transitions(source: ReportSource, stratum: str) -> list[Row]:
    return require_rows(
        source.get_significant("transitions", stratum), f"significant transition in stratum {stratum!r}"
    )


def _draw_forest(source: ReportSource, axes: Axes, rows: list[Row], text_right: float) -> None:
    ratios, lows, highs = (get_values(rows, f"rate_ratio{suffix}") for suffix in ("", "_low", "_high"))
    bounds = np.concatenate([[0.9, 1.5], ratios, lows, highs])
    bounds = bounds[np.isfinite(bounds) & (bounds > 0)]
    colors = [BLUE if row["is_significant"] else LIGHT_GREY for row in rows]
    axes.set(xscale="log", xlim=(bounds.min() / 1.05, bounds.max() * 1.05))
    set_ratio_ticks(axes.xaxis, *axes.get_xlim())
    axes.grid(axis="x")
    axes.axvline(1, color=GREY, lw=0.8)
    axes.hlines(range(len(rows)), lows, highs, colors, lw=1.2)
    axes.scatter(ratios, range(len(rows)), 14, colors, zorder=3)
    intervals = [format_interval(row, "rate_ratio") or source.null_text for row in rows]
    add_text_column(axes, text_right, "Rate ratio\n(95% CI)", intervals)
