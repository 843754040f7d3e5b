"""Tables of trajectories, their clusters and their robustness."""

from functools import partial
from itertools import pairwise
from statistics import fmean

from mltc.export.report.formatting import format_identifier, format_interval
from mltc.export.report.source import ReportSource, Row, get_path, group_rows, sort_descending
from mltc.export.report.tables.columns import (
    Column,
    Table,
    boolean_column,
    build_table,
    cluster_column,
    interval_column,
    join_rows,
    mean_column,
    number_column,
    percent_column,
    stratum_column,
    text_column,
)

MAX_TRAJECTORY_ROWS = 8000


def rank_trajectories(source: ReportSource) -> list[Row]:
    """Return the trajectories in the order of their table, whose rows the explorer filters by index."""
    return sort_descending(source.read_rows("trajectories"), "n_patients")


def build_cluster_tables(source: ReportSource) -> dict[str, Table]:
    table, read, cluster = partial(build_table, source), source.read_rows, cluster_column(source)
    clusters = source.get_clusters()
    causes = [row for row in sort_descending(read("causes_of_death"), "n_deaths") if row["n_deaths"] != 0]
    return {
        "trajectories": _build_trajectory_table(source),
        "clusters": table(
            clusters,
            cluster,
            text_column("Name", "cluster_name"),
            number_column("Trajectories", "trajectory_count"),
            number_column("Patients", "n_unique_patients"),
            number_column("Summed patients", "n_patients_summed"),
            mean_column("Mean age", "age"),
            number_column("Autism", "autism_percent", "{:.1f}%"),
            number_column("Psychotropic medication", "psychotropic_medication_percent", "{:.1f}%"),
        ),
        "cluster_systems": table(
            source.sort_by_stratum(sort_descending(read("cluster_systems"), "percent")),
            cluster,
            text_column("Body system", "body_system"),
            number_column("Share of the conditions in its trajectories", "percent", "{:.1f}%"),
        ),
        "cluster_outcomes": table(
            clusters if source.settings.get("has_stays") or source.settings.get("has_deaths") else [],
            cluster,
            percent_column("Admitted", "n_hospitalised", "hospitalised_percent"),
            percent_column("Long stay", "n_long_stay", "long_stay_percent"),
            percent_column("Long stay under 90 nights", "n_long_stay_under_90", "long_stay_under_90_percent"),
            percent_column("Died", "n_deaths", "deaths_percent"),
            interval_column("Deaths per 100 person-years since first diagnosis", "mortality_rate", "{:.1f}"),
        ),
        "cluster_survival_rates": table(
            source.sort_by_stratum(read("cluster_survival_rates")),
            cluster,
            number_column("Patients", "n_patients"),
            number_column("Died", "n_deaths"),
            number_column("Person-years", "person_years", "{:,.0f}"),
            interval_column("Deaths per 100 person-years since completing a trajectory", "mortality_rate", "{:.1f}"),
        ),
        "causes_of_death": table(
            source.sort_by_stratum(causes),
            Column(
                "Group", "chapter", lambda row: cluster.format_cell(row) if row["cluster"] else "Whole cohort", False
            ),
            text_column("ICD-10 chapter", "chapter_name"),
            percent_column("Deaths", "n_deaths", "percent"),
        ),
    }


def _build_trajectory_table(source: ReportSource) -> Table:
    inverse_steps = {
        (row["stratum"], row["from_condition"], row["to_condition"])
        for row in source.read_rows("cluster_steps")
        if row["association"] == "inverse"
    }

    def format_path(row: Row) -> str:
        path = get_path(row)
        arrows = [" → (inverse) " if (row["stratum"], *step) in inverse_steps else " → " for step in pairwise(path)]
        return "".join(source.get_name(name) + arrow for name, arrow in zip(path, [*arrows, ""], strict=True))

    def format_years(row: Row) -> str:
        years = (row.get(f"median_step_{step}_years") for step in range(1, len(get_path(row))))
        return ", ".join(source.format_number(value, "{:.1f}") for value in years)

    if source.uses_pair_steps:
        verdict = boolean_column("Supported", "is_supported")
    else:
        verdict = boolean_column("Also by pairs", "has_significant_pairs")
    return build_table(
        source,
        join_rows(rank_trajectories(source), source.read_rows("trajectory_stability"), "stratum", "trajectory_id"),
        stratum_column(source),
        number_column("Cluster", "cluster"),
        Column("Trajectory", "condition_1", format_path, is_numeric=False),
        number_column("Patients", "n_patients"),
        Column("Median years per step", "median_step_1_years", format_years),
        # A ratio without an interval is 0 or infinite, because one group has no event in a cell that both occupy.
        Column(
            "Prefix rate ratio (95% CI)", "prefix_rate_ratio_low", partial(format_interval, column="prefix_rate_ratio")
        ),
        number_column("Died", "mortality_percent", "{:.0f}%"),
        number_column("Long stay", "long_stay_percent", "{:.0f}%"),
        number_column("Recurs", "kept_percent", "{:.0f}%"),
        verdict,
        max_rows=MAX_TRAJECTORY_ROWS,
    )


def build_robustness_tables(source: ReportSource) -> dict[str, Table]:
    table, read = partial(build_table, source), source.read_rows
    measured = (row for row in read("trajectories") if row.get("silhouette") is not None)
    fits = [
        {
            "stratum": stratum,
            "cluster": cluster,
            "mean_silhouette": fmean(row["silhouette"] for row in rows),
            "negative_share": fmean(row["silhouette"] < 0 for row in rows),
        }
        for (stratum, cluster), rows in group_rows(measured, "stratum", "cluster").items()
    ]
    replication = sort_descending(read("replication"), "n_patients_in_source")
    # `replicate` defaults to the paper, even in a study that lacks its strata, its conditions or enough patients.
    if source.settings.get("replicate") == "paper" and all(row["outcome"] != "replicated" for row in replication):
        replication = []
    return {
        "cluster_stability": table(
            source.sort_by_stratum(join_rows(fits, read("cluster_stability"), "stratum", "cluster")),
            cluster_column(source),
            number_column("Mean silhouette", "mean_silhouette", "{:.2f}"),
            number_column("Trajectories below 0", "negative_share", "{:.0%}"),
            number_column("Mean Jaccard", "mean_jaccard", "{:.2f}"),
            number_column("Recovered", "recovered_percent", "{:.0f}%"),
            number_column("Dissolved", "dissolved_percent", "{:.0f}%"),
            boolean_column("Stable", "is_stable"),
        ),
        "cluster_count_stability": table(
            source.sort_by_stratum(read("cluster_count_stability")),
            stratum_column(source),
            number_column("Clusters", "cluster_count"),
            number_column("Resamples that choose it", "win_percent", "{:.0f}%"),
            boolean_column("Used here", "is_chosen"),
        ),
        "replication": table(
            replication,
            text_column("Stratum", "stratum_name"),
            text_column("Trajectory", "trajectory_name"),
            number_column("Patients there", "n_patients_in_source"),
            number_column("Patients here", "n_patients"),
            text_column("Outcome", "outcome", format_identifier),
            boolean_column("Inverse step", "has_inverse_step"),
        ),
    }
