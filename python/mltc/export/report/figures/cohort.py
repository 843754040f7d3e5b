"""Figures that describe the cohort."""

import textwrap
from typing import Any

from matplotlib.figure import Figure

from mltc.export.report.figures.layout import (
    BLUE,
    GREY,
    LIGHT_BLUE,
    LIGHT_GREY,
    PALETTE,
    ROW_HEIGHT,
    add_legend,
    add_text_column,
    apply_style,
    create_figure,
    describe_limit,
    get_condition_label,
    get_values,
    label_rows,
    require_rows,
)
from mltc.export.report.source import POOLED, ReportSource, group_rows, sort_descending

MAX_CONDITIONS = 40
_SERIES_STYLES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "marker": "o", "ms": 4},
    {"color": PALETTE[1], "marker": "D", "ms": 3.4},
)


@apply_style
def plot_cohort_flow(source: ReportSource) -> Figure:
    """Plot the patients who remain after each inclusion criterion (the paper's Figure S2)."""
    applied = (row for row in source.read_rows("cohort_flow") if row.get("is_applied", True))
    steps = sorted(require_rows(applied, "cohort flow"), key=lambda row: row["step"])
    subtitle = "Patients who remain after each criterion, in order."
    figure, [axes] = create_figure(source, "Cohort selection", subtitle, 0.6 * len(steps) - 0.18, bottom=0)
    axes.set(xlim=(0, 1), ylim=(len(steps) - 0.65, -0.35))
    axes.set_axis_off()
    axes.barh(range(len(steps)), 0.76, 0.7, color=["#f0f3f6"] * (len(steps) - 1) + [LIGHT_BLUE])
    for y, step in enumerate(steps):
        axes.text(0.14, y, source.format_number(step["n_remaining"]), ha="right", va="center", size=10, weight="bold")
        axes.text(0.165, y, textwrap.fill(step["description"], 68, max_lines=3, placeholder="…"), va="center")
        if y:
            axes.plot([0.1, 0.1, 0.1, 0.79], [y - 0.65, y - 0.4, y - 0.53, y - 0.53], color=LIGHT_GREY, lw=0.8)
            axes.plot(0.1, y - 0.42, "v", color=GREY, ms=4)
            axes.text(0.8, y - 0.53, f"Excluded: {source.format_number(step['n_excluded'])}", va="center", color=GREY)
    return figure


@apply_style
def plot_prevalence(source: ReportSource) -> Figure:
    """Plot each condition's prevalence, overall and by sex (the paper's Table S5)."""
    populations = group_rows(source.read_rows("prevalence"), "level", "population")
    available = require_rows((row for row in populations["cohort", POOLED] if row["percent"]), "prevalence")
    rows = sort_descending(available, "percent")[:MAX_CONDITIONS]
    subtitle = "Percentage of the cohort with each condition." + describe_limit(rows, available, "most common")
    subtitle += " Withheld values are not drawn." * source.is_release
    height = max(0.6, 0.9 * ROW_HEIGHT * len(rows))
    figure, [axes] = create_figure(source, "Prevalence", subtitle, height, left=2.4, right=0.9, top=0.1, bottom=0.55)
    axes.barh(range(len(rows)), get_values(rows, "percent"), 0.72, color=LIGHT_BLUE, label="All patients")
    for sex, marker in zip(("male", "female"), _SERIES_STYLES, strict=True):
        if by_condition := {row["condition"]: row for row in populations["sex", sex] if row["percent"] is not None}:
            percents = get_values((by_condition.get(row["condition"], {}) for row in rows), "percent")
            axes.plot(percents, range(len(rows)), ls="", label=f"{sex.title()}s", clip_on=False, **marker)
    label_rows(axes, [get_condition_label(source, row["condition"], 34) for row in rows])
    add_text_column(axes, 7.3, "All patients", [f"{row['percent']:.1f}%" for row in rows])
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.grid(axis="x")
    add_legend(figure)
    return figure


@apply_style
def plot_comparison(source: ReportSource) -> Figure:
    """Plot standardised prevalence and age at first diagnosis, in the cohort and the comparison group."""
    available = (row for row in source.read_rows("comparison") if row["comparison_standardised_percent"])
    available_rows = require_rows(available, "comparison group")
    rows = sort_descending(available_rows, "cohort_standardised_percent")[:MAX_CONDITIONS]
    subtitle = "Both groups are standardised to the cohort's distribution of sex and age."
    subtitle += describe_limit(rows, available_rows, "most common conditions")
    title, height = "The cohort and its comparison group", max(0.6, 0.9 * ROW_HEIGHT * len(rows))
    figure, panels = create_figure(source, title, subtitle, height, left=2.4, top=0.2, bottom=0.55, ncols=2)
    measures = {"percent": "Prevalence (%)", "mean_age": "Mean age at first diagnosis"}
    for axes, (measure, heading) in zip(panels, measures.items(), strict=True):
        groups = [get_values(rows, f"{group}_standardised_{measure}") for group in ("cohort", "comparison")]
        axes.hlines(range(len(rows)), groups[0], groups[1], color=LIGHT_GREY, lw=1)
        for values, label, marker in zip(groups, ("Cohort", "Comparison group"), _SERIES_STYLES, strict=True):
            axes.plot(values, range(len(rows)), ls="", label=label, **marker)
        axes.set(title=heading, yticks=[], ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x")
    label_rows(panels[0], [get_condition_label(source, row["condition"], 34) for row in rows])
    add_legend(figure, panels[0].lines)
    return figure
