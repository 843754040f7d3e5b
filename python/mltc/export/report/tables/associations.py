"""Tables of significant transitions and pairs."""

from collections.abc import Iterable
from functools import partial

from mltc.export.report.source import (
    POOLED,
    TRANSITION_KEY,
    ReportSource,
    Row,
    get_pair_steps,
    pivot_rows,
    sort_descending,
)
from mltc.export.report.tables.columns import (
    Column,
    Table,
    boolean_column,
    build_table,
    interval_column,
    join_rows,
    mean_column,
    number_column,
    p_value_column,
    step_column,
    stratum_column,
    text_column,
)

RISK_HORIZONS = (1, 5, 10)
_WINDOWS = {"up_to_1_year": "Up to 1 year", "1_to_5_years": "1 to 5 years", "over_5_years": "Over 5 years"}


def build_transition_tables(source: ReportSource) -> dict[str, Table]:
    transitions = sort_descending(source.get_significant("transitions"), "n_events")
    transitions = join_rows(transitions, source.read_rows("transition_stability"), *TRANSITION_KEY)
    keys = [tuple(row[column] for column in TRANSITION_KEY) for row in transitions]
    windows = pivot_rows(source.read_rows("transition_windows"), "time_window")
    risks = pivot_rows(source.read_rows("transition_risks"), "horizon_years")
    differences = ("heterogeneity_p", "heterogeneity_p_band", "comparison_rate_ratio")
    table = partial(_build_step_table, source, "Transition")
    rate_ratio = interval_column("Rate ratio", "rate_ratio")
    return {
        "transitions": table(
            transitions,
            number_column("Patients", "n_events"),
            rate_ratio,
            number_column("Age-sex ratio", "age_sex_rate_ratio", "{:.2f}"),
            p_value_column(source, "Corrected p", "corrected_p"),
            number_column("Median years", "median_gap_years", "{:.1f}"),
            boolean_column("Both ways", "is_bidirectional"),
            number_column("Recurs", "significant_percent", "{:.0f}%"),
        ),
        "transition_windows": table(
            (windows[key] for key in keys if key in windows),
            *(
                column
                for window, label in _WINDOWS.items()
                for column in (
                    number_column(f"{label}: patients", f"{window}_n_events"),
                    interval_column(f"{label}: rate ratio", f"{window}_rate_ratio"),
                )
            ),
        ),
        "transition_risks": table(
            (risks[key] for key in keys if key in risks),
            number_column("Patients followed", "n_patients"),
            *(interval_column(f"{years}-year risk", f"{years}_risk", "{:.1%}") for years in RISK_HORIZONS),
        ),
        "transition_differences": table(
            (
                row
                for row in transitions
                if row["stratum"] == POOLED and any(row.get(key) is not None for key in differences)
            ),
            rate_ratio,
            p_value_column(source, "p for a difference between strata", "heterogeneity_p"),
            number_column("Rate ratio in the comparison group", "comparison_rate_ratio", "{:.2f}"),
            p_value_column(source, "p for a difference from it", "cohort_interaction_p"),
            boolean_column("Stronger in the cohort", "is_stronger_in_cohort"),
        ),
    }


def build_pair_tables(source: ReportSource) -> dict[str, Table]:
    pairs = sort_descending(source.get_significant("condition_pairs"), "n_both")
    pairs = join_rows(pairs, source.read_rows("pair_stability"), "stratum", "condition_a", "condition_b")
    table = partial(build_table, source)
    pair_columns = (
        stratum_column(source),
        Column("Pair", "condition_a", lambda row: f"{row['condition_a_name']} + {row['condition_b_name']}", False),
        text_column("Link", "association", str.title),
    )
    odds_ratio = interval_column("Odds ratio", "odds_ratio")
    return {
        "stratum_summary": table(
            source.strata.values(),
            stratum_column(source),
            number_column("Patients", "n_patients"),
            number_column("Person-years", "person_years", "{:,.0f}"),
            number_column("Pairs tested", "tested_pair_count"),
            number_column("Significant pairs", "significant_pair_count"),
            number_column("With a usual order", "directed_pair_count"),
            number_column("Significant transitions", "significant_transition_count"),
            number_column("Trajectories", "trajectory_count"),
            number_column("Clusters", "cluster_count"),
        ),
        "pair_steps": _build_step_table(
            source,
            "Step",
            sort_descending(_add_transition_verdicts(source, get_pair_steps(source)), "n_patients"),
            number_column("Patients in this order", "n_patients"),
            number_column("Median years", "median_years", "{:.1f}"),
            # A large study's long names and body systems need the width.
            *[number_column("In the reverse order", "n_reversed")] * (not source.is_large),
            text_column("Order", "direction", lambda direction: "Either" if direction == "either" else "Usual"),
            text_column("Link", "association", str.title),
            odds_ratio,
            p_value_column(source, "Corrected p", "corrected_p"),
            boolean_column("Supported", "is_supported"),
        ),
        "condition_pairs": table(
            pairs,
            *pair_columns,
            number_column("Patients with both", "n_both"),
            mean_column("Mean years apart", "gap_years"),
            interval_column("Relative risk of the second", "relative_risk"),
            number_column("Recurs", "significant_percent", "{:.0f}%"),
            number_column("Order recurs", "same_direction_percent", "{:.0f}%"),
        ),
        "adjustment": table(
            (pair for pair in pairs if pair.get("survives_adjustment") is False),
            *pair_columns,
            odds_ratio,
            interval_column("Adjusted odds ratio", "adjusted_odds_ratio"),
            p_value_column(source, "Adjusted p", "adjusted_p"),
            p_value_column(source, "Adjusted p, corrected", "adjusted_corrected_p"),
        ),
    }


def _add_transition_verdicts(source: ReportSource, steps: list[Row]) -> list[Row]:
    """A pair with no usual order is supported by a transition either way, but each of its steps only by its own."""
    supported = {(row["from_condition"], row["to_condition"]) for row in source.get_significant("transitions", POOLED)}
    return [
        step | {"is_supported": (step["from_condition"], step["to_condition"]) in supported}
        if step.get("is_supported")
        else step
        for step in steps
    ]


def _build_step_table(source: ReportSource, label: str, steps: Iterable[Row], *columns: Column) -> Table:
    """Build a table of `steps`, given largest first. A large study's are grouped by the first condition's system."""
    rows = [row | {"system": source.conditions[row["from_condition"]]["body_system"]} for row in steps]
    leading = [stratum_column(source), *[text_column("Body system", "system")] * source.is_large]
    return build_table(
        source,
        rows,
        *leading,
        step_column(source, label),
        *columns,
        sort_key=lambda row: (row["stratum"] != POOLED, row["system"] * source.is_large),
    )
