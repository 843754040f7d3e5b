"""Writes the tables of the `release` schema, and returns one row for each.

They are one model because a count that one table withholds decides what the others may show.
"""

from typing import Any

from mltc.export.release.schema import write_release_schema


def model(dbt: Any, session: Any) -> Any:
    results = {
        "baseline_characteristics": dbt.ref("mltc_trajectories", "baseline_characteristics"),
        "causes_of_death": dbt.ref("mltc_trajectories", "causes_of_death"),
        "characteristics": dbt.ref("mltc_trajectories", "characteristics"),
        "cluster_conditions": dbt.ref("mltc_trajectories", "cluster_conditions"),
        "cluster_count_stability": dbt.ref("mltc_trajectories", "cluster_count_stability"),
        "cluster_scores": dbt.ref("mltc_trajectories", "cluster_scores"),
        "cluster_stability": dbt.ref("mltc_trajectories", "cluster_stability"),
        "cluster_steps": dbt.ref("mltc_trajectories", "cluster_steps"),
        "cluster_survival": dbt.ref("mltc_trajectories", "cluster_survival"),
        "cluster_survival_rates": dbt.ref("mltc_trajectories", "cluster_survival_rates"),
        "cluster_systems": dbt.ref("mltc_trajectories", "cluster_systems"),
        "clusters": dbt.ref("mltc_trajectories", "clusters"),
        "cohort_flow": dbt.ref("mltc_trajectories", "cohort_flow"),
        "comparison": dbt.ref("mltc_trajectories", "comparison"),
        "comparison_rates": dbt.ref("mltc_trajectories", "comparison_rates"),
        "condition_counts": dbt.ref("mltc_trajectories", "condition_counts"),
        "condition_pairs": dbt.ref("mltc_trajectories", "condition_pairs"),
        "condition_similarities": dbt.ref("mltc_trajectories", "condition_similarities"),
        "network_edges": dbt.ref("mltc_trajectories", "network_edges"),
        "notes": dbt.ref("mltc_trajectories", "notes"),
        "pair_stability": dbt.ref("mltc_trajectories", "pair_stability"),
        "prevalence": dbt.ref("mltc_trajectories", "prevalence"),
        "provenance": dbt.ref("mltc_trajectories", "provenance"),
        "replication": dbt.ref("mltc_trajectories", "replication"),
        "stratum_summary": dbt.ref("mltc_trajectories", "stratum_summary"),
        "study_conditions": dbt.ref("mltc_trajectories", "study_conditions"),
        "trajectories": dbt.ref("mltc_trajectories", "trajectories"),
        "trajectory_stability": dbt.ref("mltc_trajectories", "trajectory_stability"),
        "transition_risks": dbt.ref("mltc_trajectories", "transition_risks"),
        "transition_stability": dbt.ref("mltc_trajectories", "transition_stability"),
        "transition_windows": dbt.ref("mltc_trajectories", "transition_windows"),
        "transitions": dbt.ref("mltc_trajectories", "transitions"),
    }
    return write_release_schema(session, dbt.this.schema, results)
