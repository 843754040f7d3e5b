"""Rules for transitions, their time windows and their risks."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

from scipy.special import chdtrc, ndtr

from mltc.export.release.model import WITHHELD, Key, Priority, Record, Row, Rule, Table, group_rows
from mltc.export.release.rules import (
    LARGE_SAMPLE_MULTIPLE,
    MAX_ROUNDING_POINTS,
    MEDIAN_MULTIPLE,
    Z_95,
    add_interval,
    confirm_verdict,
    copy_labels,
    derive_band,
    derive_value,
    evaluate_if_precise,
    get_log_variance,
    protect_count,
    replace_count,
    rescale_estimate,
    rescale_ratio_interval,
    round_person_years,
    round_significant,
    round_statistic,
)
from mltc.export.release.tables.cohort import find_stratum_size, get_characteristics
from mltc.export.release.tables.hypothesis_tests import TestedTable, get_step_verdict
from mltc.export.release.tables.prevalence import find_only_sex
from mltc.export.release.tables.trajectories import DEATH, find_diagnosed, find_pair_counts, get_trajectories
from mltc.stats.suppression import Count
from mltc.stats.transitions import compute_poisson_p

_KEY = ("stratum", "from_condition", "to_condition")
_WINDOWS = {1: "up_to_1_year", 5: "1_to_5_years", 10: "over_5_years"}
_EXPECTED_EVENTS = derive_value(
    "Three significant digits; needs `n_events`.",
    lambda row: (
        round_significant(row.exact["expected_events"], 3) if row.exact.get("is_verdict_stable", True) else WITHHELD
    ),
    "n_events",
)
# The largest relative error of three significant digits.
_EXPECTED_TOLERANCE = 0.005


def _rescale_rate_ratio(name: str, count_column: str, **options: Any) -> dict[str, Rule]:
    return rescale_ratio_interval(name, float, lambda count: 1 / count, count_column, **options)


def _compute_p(row: Row) -> float:
    return float(compute_poisson_p(row["n_events"], row["expected_events"], row["expected_events"]))


def _get_released_variance(row: Row, name: str) -> float:
    return (math.log(row[f"{name}_high"] / row[name]) / Z_95) ** 2


def _compute_heterogeneity_p(row: Row) -> Any:
    """Cochran's Q of the released stratum ratios."""
    table = row.release.get_table(Transitions)
    assert table
    strata = [other for other in table.rows_by_pair[row.key[1:]] if other.key[0] != "all"]
    if row.key[0] != "all" or not table.has_strata:
        return None
    has_all_strata = table.has_all_tests and not table.is_truncated
    if len(strata) < 2 or not has_all_strata or not all(isinstance(other["rate_ratio"], float) for other in strata):
        return WITHHELD
    terms = [(math.log(other["rate_ratio"]), 1 / _get_released_variance(other, "rate_ratio")) for other in strata]
    mean = sum(value * weight for value, weight in terms) / sum(weight for _, weight in terms)
    return chdtrc(len(terms) - 1, sum(weight * (value - mean) ** 2 for value, weight in terms))


def _is_bidirectional(row: Row) -> Any:
    stratum, earlier, later = row.key
    return row["is_significant"] and get_step_verdict(row.release, "transitions", stratum, later, earlier)


def _compute_interaction_z(row: Row, factor: float = 1) -> float:
    variance = _get_released_variance(row, "rate_ratio") + _get_released_variance(row, "comparison_rate_ratio")
    return math.log(factor * row["rate_ratio"] / row["comparison_rate_ratio"]) / math.sqrt(variance)


def _is_stronger_in_cohort(row: Row) -> Any:
    cohort, other = (row.release.estimate_count(row.get_count(name)) for name in ("n_events", "n_comparison_events"))
    factors = (ratio * other.value / cohort.value for ratio in (cohort.low / other.high, cohort.high / other.low))
    critical_p = row.release.facts["transition_alpha"] / row.exact["interaction_test_count"]
    verdicts = (2 * ndtr(-_compute_interaction_z(row, factor)) < critical_p for factor in factors)
    return confirm_verdict(row.exact["is_stronger_in_cohort"], verdicts)


class Transitions(TestedTable):
    """`n_unexposed_events` is not released: with `prevalence`, it gives the few events within `min_gap_days`."""

    name = "transitions"
    key = _KEY
    count_column = "n_events"
    columns: ClassVar = {
        **copy_labels(*key, "from_condition_name", "to_condition_name"),
        "n_events": protect_count(priority=lambda row: (Priority.TRANSITION, row.key[0] == "all")),
        "expected_events": _EXPECTED_EVENTS,
        "exposed_person_years": round_person_years("n_events"),
        **_rescale_rate_ratio("rate_ratio", "n_events"),
        "age_sex_rate_ratio": rescale_estimate(float, "n_events"),
        "p_value_band": derive_band("the p-value", _compute_p, "expected_events"),
        "corrected_p_band": derive_band(
            "the corrected p-value", lambda row: _compute_p(row) * row.exact["multiplier"], "expected_events"
        ),
        **copy_labels("is_tested", "is_significant"),
        "is_bidirectional": derive_value("From the released rows.", _is_bidirectional),
        "median_gap_years": round_statistic("n_events", MEDIAN_MULTIPLE),
        "heterogeneity_p_band": derive_band("the p-value for a difference between strata", _compute_heterogeneity_p),
        "n_comparison_events": protect_count(),
        # The variance is about the sum of the reciprocals of the two event counts, so this bounds the unexposed one.
        **_rescale_rate_ratio(
            "comparison_rate_ratio",
            "n_comparison_events",
            is_safe=lambda row: (
                get_log_variance(row, "comparison_rate_ratio") - 1 / row.exact["n_comparison_events"]
                <= 1 / row.release.policy.threshold
            ),
        ),
        "cohort_interaction_p_band": derive_band(
            "the p-value for a difference from the comparison group",
            lambda row: 2 * ndtr(-abs(_compute_interaction_z(row))),
            "comparison_rate_ratio",
            "rate_ratio",
        ),
        "is_stronger_in_cohort": derive_value(
            "Withheld if it would narrow a count.", _is_stronger_in_cohort, "comparison_rate_ratio", "rate_ratio"
        ),
    }

    def read_records(self) -> Iterator[Record]:
        facts = self.release.facts
        [summary] = self.run_query(
            "select bool_or(stratum != 'all') as has_strata, count(cohort_interaction_p) as test_count from source"
        )
        self.has_strata = bool(summary["has_strata"])
        steps = {
            (stratum if self.has_strata else "all", earlier, later)
            for stratum, earlier, later in get_trajectories(self.release).steps
            if facts["trajectory_steps"] == "transitions" or later == DEATH
        }
        for record in self.read_tests("p_value", facts["transition_alpha"], steps):
            # A null count would tell zero from small.
            if facts["comparison_group"] and record["is_significant"] and record["stratum"] == "all":
                record["n_comparison_events"] = record.get("n_comparison_events") or 0
            yield record | {"interaction_test_count": summary["test_count"]}

    @cached_property
    def rows_by_pair(self) -> dict[Key, list[Row]]:
        return group_rows(self.rows, "from_condition", "to_condition")

    def get_step_verdict(self, stratum: str, earlier: str, later: str) -> Any:
        if row := self.find_listed_row(stratum if self.has_strata else "all", earlier, later):
            return row["is_significant"]
        lists_all_significant = self.floor <= self.release.facts["min_pair_patients"] and not self.is_truncated
        return False if lists_all_significant and not self.release.restricted else WITHHELD

    def declare_relations(self) -> None:
        release = self.release
        for row in self.rows:
            (stratum, earlier, later), events = row.key, row.get_count("n_events")
            if not self._judge_verdict(row) or row.exact["n_unexposed_events"] < release.policy.threshold:
                release.withheld.add(events)
            release.add_subsets(find_stratum_size(release, stratum), events)
            comparison_events = release.find_count("comparison_rates", "n_comparison_events", later)
            release.add_subsets(comparison_events, row.find_count("n_comparison_events"))
            if stratum == "all":
                release.add_subsets(release.find_count("comparison_rates", "n_cohort_events", later), events)
            if release.facts["method"] == "incidence":
                both, in_order, in_reverse = find_pair_counts(release, stratum, earlier, later)
                reverse = release.find_count(self.name, "n_events", stratum, later, earlier)
                release.add_subsets(find_diagnosed(release, stratum, earlier), events)
                release.add_subsets(find_diagnosed(release, stratum, later), events)
                release.add_subsets(find_diagnosed(release, stratum, later, "n_incident"), events)
                release.add_subsets(both, events, in_reverse)
                release.add_subsets(both, events, reverse)
                release.add_subsets(in_order, events)
        declare_strata_sums(self, "n_events")

    def _judge_verdict(self, row: Row) -> bool:
        """Return whether `n_events` may be released beside the verdict."""
        facts, policy, exact = self.release.facts, self.release.policy, row.exact
        low, high = policy.get_bounds(exact["n_events"])
        expected = round_significant(exact["expected_events"], 3)
        means = expected * (1 + _EXPECTED_TOLERANCE), expected * (1 - _EXPECTED_TOLERANCE)
        has_small_p = compute_poisson_p([low, high], means, means) * exact["multiplier"] < facts["transition_alpha"]
        ratio = (exact["rate_ratio"] or 0) / exact["n_events"]
        has_large_ratio = [ratio * count >= facts["min_rate_ratio"] for count in (low, high)]
        exact["is_verdict_stable"] = all((has_small_p & has_large_ratio) == exact["is_significant"])
        # For a large count it is enough to withhold `expected_events`, without which the test cannot be repeated.
        is_large = low >= LARGE_SAMPLE_MULTIPLE * policy.threshold
        return bool(exact["is_verdict_stable"] or (is_large and all(has_large_ratio)))


def declare_strata_sums(table: Table, *columns: str) -> None:
    """Declare that each pooled count is the sum of those of the strata, some of which may have no row."""
    release, traits = table.release, get_characteristics(table.release).traits
    for key, rows in group_rows(table.rows, *table.key[1:]).items():
        strata = [row for row in rows if row.key[0] != "all"]
        sexes = {find_only_sex(release, condition) for condition in key[:2]} - {None}
        possible_count = sum(sexes <= {trait["sex"]} if "sex" in trait else True for trait in traits.values())
        for column in columns:
            total = release.find_count(table.name, column, "all", *key)
            parts = [row.find_count(column) for row in strata]
            if len(strata) == possible_count:
                release.add_sum(total, parts)
            else:
                release.add_subsets(total, *parts)


class TransitionDetail(Table):
    """Only significant transitions have rows, so a row needs that verdict to be released."""

    def read_records(self) -> Iterator[Record]:
        transitions = self.release.tables["transitions"].index
        return (record for record in super().read_records() if tuple(record[name] for name in _KEY) in transitions)

    def is_listed(self, row: Row) -> bool:
        transition = _get_transition(row)
        return transition.table.is_listed(transition)


def _get_transition(row: Row) -> Row:
    return row.release.tables["transitions"].index[row.key[:3]]


class TransitionWindows(TransitionDetail):
    name = "transition_windows"
    key = (*_KEY, "time_window")
    columns: ClassVar = {
        **copy_labels(*key),
        "n_events": protect_count(
            lambda row: _get_transition(row).get_count("n_events"),
            priority=lambda row: (Priority.DETAIL, row.key[0] == "all"),
        ),
        "exposed_person_years": round_person_years("n_events"),
        "expected_events": _EXPECTED_EVENTS,
        **_rescale_rate_ratio("rate_ratio", "n_events"),
    }

    def declare_relations(self) -> None:
        for rows in group_rows(self.rows, *_KEY).values():
            events = _get_transition(rows[0]).get_count("n_events")
            self.release.add_subsets(events, *(row.get_count("n_events") for row in rows))
        declare_strata_sums(self, "n_events")


def _get_effective_size(row: Row) -> Count:
    """The patients that would give the exact risk without censoring. Unrounded, it would count the censored ones."""
    return Count(round(row.exact["n_events"] / row.exact["risk"]))


def _compute_risk(row: Row) -> Any:
    policy, events = row.release.policy, row.get_count("n_events")
    if row.exact["n_at_risk"] < policy.threshold or row.exact["risk_low"] is None:
        return WITHHELD
    if policy.is_small_difference([(size := _get_effective_size(row)).value], [events.value]):
        return WITHHELD
    return evaluate_if_precise(row, lambda a, b: a / b, [events, size], MAX_ROUNDING_POINTS / 100)


def _compute_risk_limit(row: Row, side: int) -> float:
    """On the log-log scale, keeping only the ratio of the exact interval's width to the binomial one."""

    def compute_binomial_width(risk: float, events: int) -> float:
        return Z_95 * math.sqrt((1 - risk) / events) / -math.log(risk)

    exact_width = math.log(math.log(row.exact["risk_low"]) / math.log(row.exact["risk"]))
    ratio = round_significant(exact_width / compute_binomial_width(row.exact["risk"], row.exact["n_events"]), 2)
    return float(row["risk"] ** math.exp(-side * ratio * compute_binomial_width(row["risk"], row["n_events"])))


def _find_equal_population(row: Row) -> Count | None:
    """Every horizon has the same patients; for death, they are all those with an incident first condition."""
    stratum, earlier, later, horizon = row.key
    if horizon != min(_WINDOWS):
        return row.table.index[stratum, earlier, later, min(_WINDOWS)].get_count("n_patients")
    incident = find_diagnosed(row.release, stratum, earlier, "n_incident")
    return incident if later == DEATH and incident and incident.value == row.exact["n_patients"] else None


class TransitionRisks(TransitionDetail):
    name = "transition_risks"
    key = (*_KEY, "horizon_years")
    columns: ClassVar = {
        **copy_labels(*key),
        "n_patients": replace_count(
            protect_count(priority=lambda row: (Priority.PAIR, row.key[0] == "all")), _find_equal_population
        ),
        "n_events": protect_count("n_patients", priority=lambda row: (Priority.MARGIN, row.key[0] == "all")),
        "n_deaths": protect_count("n_patients"),
        "n_at_risk": protect_count("n_patients"),
        **add_interval(
            "risk",
            derive_value("The released `n_events` over a rounded denominator.", _compute_risk, "n_events"),
            _compute_risk_limit,
        ),
    }

    def read_records(self) -> Iterator[Record]:
        for record in super().read_records():
            # With no patients there is no row in `results`, so with few there must be none either.
            if record["n_patients"] >= self.release.policy.threshold:
                yield record | {"n_deaths": None} if record["to_condition"] == DEATH else record

    def declare_relations(self) -> None:
        release = self.release
        for (stratum, earlier, later), rows in group_rows(self.rows, *_KEY).items():
            patients = rows[0].get_count("n_patients")
            if release.facts["method"] == "incidence":
                release.add_subsets(find_diagnosed(release, stratum, earlier, "n_incident"), patients)
            for row in rows:
                release.add_subsets(patients, *map(row.find_count, ("n_events", "n_deaths", "n_at_risk")))
            for first, last in combinations(rows, 2):
                release.add_subsets(last.get_count("n_events"), first.get_count("n_events"))
                release.add_subsets(last.find_count("n_deaths"), first.find_count("n_deaths"))
                release.add_subsets(first.get_count("n_at_risk"), last.get_count("n_at_risk"))
            # The windows hold the same events, except those within `min_gap_days`.
            one_year, five_years, _ = (row.get_count("n_events") for row in rows)
            first_window, second_window, _ = (
                release.find_count("transition_windows", "n_events", stratum, earlier, later, window)
                for window in _WINDOWS.values()
            )
            release.add_subsets(one_year, first_window)
            release.add_subsets(five_years, first_window, second_window)
            if second_window and one_year.value + second_window.value == five_years.value:
                release.add_sum(five_years, [one_year, second_window])
        declare_strata_sums(self, "n_patients", "n_events", "n_deaths", "n_at_risk")
