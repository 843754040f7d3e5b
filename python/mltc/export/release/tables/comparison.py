"""Rules for the tables that compare the cohort with the other patients."""

from collections.abc import Iterator
from typing import Any, ClassVar

from scipy.special import bdtr, bdtrc

from mltc.export.release.model import WITHHELD, Priority, Record, Row, Rule, Table
from mltc.export.release.rules import (
    LARGE_SAMPLE_MULTIPLE,
    confirm_verdict,
    copy_labels,
    derive_band,
    derive_percent,
    derive_ratio_interval,
    derive_value,
    meets_multiple,
    protect_count,
    replace_count,
    rescale_estimate,
    rescale_ratio_interval,
    rescale_variance,
    round_person_years,
    round_statistic,
    share_count,
)
from mltc.export.release.tables.cohort import COHORT_CODE_STEP, get_group_size
from mltc.export.release.tables.hypothesis_tests import MULTIPLIER_SQL
from mltc.export.release.tables.trajectories import DEATH, find_diagnosed
from mltc.stats.suppression import Count

_PATIENTS = ("n_cohort_patients", "n_comparison_patients")
_EVENTS = ("n_cohort_events", "n_comparison_events")


def _find_baseline_count(row: Row, characteristic: str, category: str = "all") -> Count | None:
    key = "comparison", "comparison", characteristic, category
    return row.release.find_count("baseline_characteristics", "n_patients", *key)


def _can_standardise(row: Row) -> bool:
    """When few of the cohort have a match in the other group, the standardised figures describe those few."""
    exact = row.exact
    return (
        all(row[column] is not WITHHELD and meets_multiple(row, column, LARGE_SAMPLE_MULTIPLE) for column in _PATIENTS)
        and 2 * exact["n_standard"] >= exact["n_cohort"]
        and 2 * (exact["cohort_standardised_percent"] or 0) >= exact["cohort_percent"]
    )


def _standardise_cohort(row: Row) -> Any:
    """Standardising drops only the cohort's unmatched patients, so a finer factor would count them."""
    if not _can_standardise(row):
        return WITHHELD
    return (
        row["cohort_percent"] * round(20 * row.exact["cohort_standardised_percent"] / row.exact["cohort_percent"]) / 20
    )


def _describe_group(group: str, standardised_percent: Rule) -> dict[str, Rule]:
    patients = f"n_{group}_patients"
    return {
        f"{group}_percent": derive_percent(patients, f"n_{group}"),
        f"{group}_standardised_percent": standardised_percent,
        f"{group}_mean_age": round_statistic(patients),
        f"{group}_standardised_mean_age": round_statistic(patients, LARGE_SAMPLE_MULTIPLE, "standardised_ratio"),
    }


class Comparison(Table):
    name = "comparison"
    key = ("condition",)
    columns: ClassVar = {
        **copy_labels("condition", "condition_name", "body_system"),
        "n_cohort": share_count(lambda row: get_group_size(row.release)),
        "n_cohort_patients": share_count(lambda row: find_diagnosed(row.release, "all", row.exact["condition"])),
        **_describe_group(
            "cohort", derive_value("Rescaled to the released counts.", _standardise_cohort, "cohort_percent")
        ),
        "n_comparison": replace_count(
            protect_count(priority=Priority.MARGIN),
            lambda row: None if row is row.table.rows[0] else row.table.rows[0].get_count("n_comparison"),
        ),
        "n_comparison_patients": protect_count("n_comparison"),
        **_describe_group(
            "comparison",
            rescale_estimate(lambda a, b: a / b, "n_comparison_patients", "n_comparison", is_safe=_can_standardise),
        ),
        **derive_ratio_interval(
            "standardised_ratio",
            derive_value(
                "From the released percentages.",
                lambda row: row["cohort_standardised_percent"] / row["comparison_standardised_percent"],
                "cohort_standardised_percent",
                "comparison_standardised_percent",
            ),
            rescale_variance("standardised_ratio", lambda a, b: 1 / a + 1 / b, *_PATIENTS),
        ),
    }

    def declare_relations(self) -> None:
        release, facts = self.release, self.release.facts
        # Table 1 also counts the cohort's patients, for their time before entry.
        has_same_patients = not facts["enter_at_cohort_record"]
        for row in self.rows[:1]:
            size = row.get_count("n_comparison")
            excluded = release.find_count("cohort_flow", "n_excluded", COHORT_CODE_STEP)
            release.add_match(excluded, size, is_equal=not facts["min_condition_count"])
            release.add_match(_find_baseline_count(row, "patients"), size, is_equal=has_same_patients)
        is_equal = has_same_patients and not facts["use_earlier_records"]
        for row in self.rows:
            for characteristic in ("prevalent_condition", "incident_condition"):
                baseline_count = _find_baseline_count(row, characteristic, row.exact["condition"])
                release.add_match(row.get_count("n_comparison_patients"), baseline_count, is_equal=is_equal)


def _compute_share_p(row: Row, cohort_events: int, comparison_events: int) -> float:
    """The two-sided binomial tail of the cohort's share of the events, against the released expected share."""
    total = cohort_events + comparison_events
    share = min(row["expected_events"] / sum(row[column] for column in _EVENTS), 1)
    return float(2 * min(bdtr(cohort_events, total, share), bdtrc(cohort_events - 1, total, share)))


def _compute_released_p(row: Row) -> float:
    return _compute_share_p(row, row["n_cohort_events"], row["n_comparison_events"])


def _is_significant(row: Row) -> Any:
    cohort, other = (row.release.estimate_count(row.get_count(column)) for column in _EVENTS)
    facts = row.release.facts
    if cohort.low + other.low < facts["min_pair_patients"]:
        return WITHHELD
    p_values = (_compute_share_p(row, *counts) for counts in ((cohort.low, other.high), (cohort.high, other.low)))
    verdicts = (p_value * row.exact["multiplier"] < facts["transition_alpha"] for p_value in p_values)
    return confirm_verdict(row.exact["is_significant"], verdicts)


class ComparisonRates(Table):
    name = "comparison_rates"
    key = ("outcome",)
    columns: ClassVar = {
        **copy_labels("outcome", "outcome_name"),
        "n_cohort_events": protect_count(priority=Priority.TRANSITION),
        "cohort_person_years": round_person_years("n_cohort_events"),
        "n_comparison_events": protect_count(priority=Priority.PAIR),
        "comparison_person_years": round_person_years("n_comparison_events"),
        "expected_events": rescale_estimate(lambda a, b: a + b, *_EVENTS),
        **rescale_ratio_interval("rate_ratio", lambda a, b: a / b, lambda a, b: 1 / a + 1 / b, *_EVENTS),
        "p_value_band": derive_band("the p-value", _compute_released_p, "expected_events"),
        "corrected_p_band": derive_band(
            "the corrected p-value", lambda row: _compute_released_p(row) * row.exact["multiplier"], "expected_events"
        ),
        "is_significant": derive_value("Withheld if it would narrow a count.", _is_significant, "expected_events"),
    }

    def read_records(self) -> Iterator[Record]:
        multiplier = MULTIPLIER_SQL.format(p="p_value")
        sql = f"from source cross join (select {multiplier} from source) order by outcome"
        yield from self.run_query(sql, alpha=self.release.facts["transition_alpha"])

    def is_listed(self, row: Row) -> bool:
        """An outcome with no comparison time has no row in `results`, so one with few events must have none either."""
        return bool(row.exact["n_comparison_events"] >= self.release.policy.threshold)

    def declare_relations(self) -> None:
        release = self.release
        for row in self.rows:
            outcome = row.exact["outcome"]
            baseline_key = ("died",) if outcome == DEATH else ("incident_condition", outcome)
            cohort_events, other_events = map(row.get_count, _EVENTS)
            is_equal = release.facts["method"] == "incidence"
            release.add_match(find_diagnosed(release, "all", outcome, "n_incident"), cohort_events, is_equal=is_equal)
            release.add_match(_find_baseline_count(row, *baseline_key), other_events, is_equal=is_equal)
            release.add_subsets(get_group_size(release), cohort_events)
            release.add_subsets(_find_baseline_count(row, "patients"), other_events)
