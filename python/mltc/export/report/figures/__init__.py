"""The report's figures. Each function takes a `ReportSource` and returns a matplotlib `Figure`."""

from mltc.export.report.figures.clusters import (
    plot_cluster_network,
    plot_cluster_profiles,
    plot_cluster_scores,
    plot_trajectories,
)
from mltc.export.report.figures.cohort import plot_cohort_flow, plot_comparison, plot_prevalence
from mltc.export.report.figures.layout import EmptyFigureError
from mltc.export.report.figures.mortality import plot_causes_of_death, plot_survival
from mltc.export.report.figures.pairs import plot_adjustment, plot_pair_matrix, plot_pair_network
from mltc.export.report.figures.transitions import (
    plot_comparison_rates,
    plot_transition_network,
    plot_transition_systems,
    plot_transitions,
)

__all__ = [
    "EmptyFigureError",
    "plot_adjustment",
    "plot_causes_of_death",
    "plot_cluster_network",
    "plot_cluster_profiles",
    "plot_cluster_scores",
    "plot_cohort_flow",
    "plot_comparison",
    "plot_comparison_rates",
    "plot_pair_matrix",
    "plot_pair_network",
    "plot_prevalence",
    "plot_survival",
    "plot_trajectories",
    "plot_transition_network",
    "plot_transition_systems",
    "plot_transitions",
]
