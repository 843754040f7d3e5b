"""Figures of survival and causes of death, by cluster."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mltc.export.report.figures.clusters import create_stratum_panels, label_clusters, select_clusters
from mltc.export.report.figures.layout import (
    PALETTE,
    apply_style,
    create_figure,
    draw_heatmap,
    get_values,
    label_rows,
    require_rows,
    truncate,
)
from mltc.export.report.source import POOLED, ReportSource, group_rows, sort_descending


@apply_style
def plot_survival(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot each cluster's survival from the day that a patient completes one of its trajectories."""
    clusters, limit_note = select_clusters(source, stratum)
    years = sorted(source.read_rows("cluster_survival"), key=lambda row: row["year"])
    curves = group_rows((row for row in years if row["survival"] is not None), "stratum", "cluster")
    clusters = require_rows((row for row in clusters if curves[row["stratum"], row["cluster"]][1:]), "survival curve")
    strata = group_rows(clusters, "stratum")
    subtitle = (
        f"{'Life-table' if source.is_release else 'Kaplan-Meier'} estimates with 95% intervals, by whole years since a"
        f" patient first completed one of the cluster's trajectories.{limit_note}"
    )
    figure, panels = create_stratum_panels(source, "Survival after a trajectory", subtitle, list(strata), 1.4)
    for axes, rows in zip(panels, strata.values(), strict=True):
        for row, color, marker in zip(rows, cycle(PALETTE), cycle("oDs^v")):
            curve = curves[row["stratum"], row["cluster"]]
            x, y, low, high = (
                get_values(curve, name) for name in ("year", "survival", "survival_low", "survival_high")
            )
            axes.fill_between(x, low, high, color=color, alpha=0.14, lw=0)
            axes.plot(x, y, color=color, marker=marker, ms=2, lw=1, label=f"Cluster {row['cluster']}")
        axes.set(ylim=(0, 1.03), xlim=(0, years[-1]["year"]))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="lower left", fontsize=7, ncols=1 + len(rows) // 5, labelspacing=0.2)
    return figure


@apply_style
def plot_causes_of_death(source: ReportSource, stratum: str = POOLED) -> Figure:
    """Plot the leading ICD-10 chapters of death, in the cohort and each cluster (the paper's Figure 4)."""
    clusters, limit_note = select_clusters(source, stratum) if source.get_clusters() else ([], "")
    groups = [{"stratum": None, "cluster": None}, *clusters]
    causes = group_rows(sort_descending(source.read_rows("causes_of_death"), "percent"), "stratum", "cluster")
    columns = [causes[group["stratum"], group["cluster"]] for group in groups]
    leading = {row["chapter"] for rows in columns for row in rows[:5] if row["percent"]}
    chapters = require_rows((row for row in columns[0] if row["chapter"] in leading), "cause of death")
    indices = {row["chapter"]: index for index, row in enumerate(chapters)}
    subtitle = "Percentage of each group's deaths, for the ICD-10 chapters among the five largest in any column."
    figure, [axes] = create_figure(
        source, "Causes of death", subtitle + limit_note, 0.23 * len(chapters), left=1.9, top=0.55, bottom=0
    )
    cells = {
        (indices[row["chapter"]], x): row["percent"]
        for x, rows in enumerate(columns)
        for row in rows
        if row["chapter"] in indices
    }
    draw_heatmap(source, axes, cells, (len(chapters), len(groups)), 50)
    label_rows(axes, [truncate(row["chapter_name"], 27) for row in chapters])
    label_clusters(source, axes, groups)
    return figure
