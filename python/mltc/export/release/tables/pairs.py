"""Rules for the pairs of conditions."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr

from mltc.export.release.model import WITHHELD, Priority, Record, Row
from mltc.export.release.rules import (
    MEDIAN_MULTIPLE,
    QUARTILE_MULTIPLE,
    compute_wald_p,
    confirm_verdict,
    copy_labels,
    derive_band,
    derive_figure,
    derive_ratio_interval,
    derive_value,
    get_log_variance,
    protect_count,
    rescale_ratio_interval,
    round_mean_and_sd,
    round_statistic,
    share_count,
)
from mltc.export.release.tables.cohort import find_stratum_size
from mltc.export.release.tables.hypothesis_tests import TestedTable, get_step_verdict
from mltc.export.release.tables.trajectories import DEATH, find_diagnosed, get_trajectories
from mltc.stats.exact_tests import Floats, compute_binomial_p, compute_fisher_log_p

_TABLE = ("n_both", "n_a", "n_b", "n_stratum")
_ORDERS = ("n_a_first", "n_b_first")


def _get_cells(both: Any, with_a: Any, with_b: Any, total: Any) -> tuple[Any, Any, Any, Any]:
    return both, with_a - both, with_b - both, total - with_a - with_b + both


def _compute_odds_ratio(*counts: Any) -> Any:
    a, b, c, d = _get_cells(*counts)
    return a * d / (b * c)


def _compute_odds_ratio_variance(*counts: float) -> float:
    return sum(1 / cell for cell in _get_cells(*counts))


def _compute_relative_risk(both: float, with_a: float, with_b: float, total: float) -> float:
    return both / with_a / (with_b - both) * (total - with_a)


def _compute_relative_risk_variance(row: Row) -> float:
    both, with_a, with_b, total = (row[column] for column in _TABLE)
    return float(1 / both - 1 / with_a + 1 / (with_b - both) - 1 / (total - with_a))


def _compute_corrected_p(row: Row) -> Any:
    if row.release.facts["association_test"] == "crude":
        return row.exact["released_fisher_p"] * row.exact["multiplier"]
    has_ratio = isinstance(row["adjusted_odds_ratio"], float)
    return compute_wald_p(row, "adjusted_odds_ratio") * row.exact["multiplier"] if has_ratio else WITHHELD


def _get_association(row: Row) -> Any:
    if row["is_significant"]:
        return row.exact["association"]
    ratio = _compute_odds_ratio(*(row[column] for column in _TABLE))
    return None if ratio == 1 else "positive" if ratio > 1 else "inverse"


def _compute_order_p(a_first: float, b_first: float) -> float:
    return float(compute_binomial_p(np.float64(a_first), np.float64(b_first)))  # type: ignore[arg-type]


def _list_directions(row: Row) -> set[str]:
    """Return the directions that the rounding ranges of the two order counts allow."""
    (a_low, a_high), (b_low, b_high) = (row.release.policy.get_bounds(row.exact[column]) for column in _ORDERS)
    alpha = row.release.facts["direction_alpha"]
    return {
        "either" if _compute_order_p(a, b) >= alpha else "a_to_b" if a > b else "b_to_a"
        for a, b in ((a_low, b_high), (a_high, b_low))
    }


def _get_direction(row: Row) -> Any:
    if row["n_a_first"] is not WITHHELD:
        return confirm_verdict(row.exact["direction"], _list_directions(row))
    # A direction caps the patients in the other order, whose count must keep a wide range.
    # Under `method: incidence`, released transitions bound that count from below as well.
    facts, policy = row.release.facts, row.release.policy
    minority, largest = policy.min_range, policy.get_bounds(row.exact["n_both"])[1]
    is_wide = _compute_order_p(minority, largest - minority) < facts["direction_alpha"]
    return row.exact["direction"] if is_wide and facts["method"] == "paper" else WITHHELD


def _get_support(row: Row) -> Any:
    _, first, second = row.key
    forward, backward = (
        get_step_verdict(row.release, "transitions", "all", *step) for step in ((first, second), (second, first))
    )
    if forward == backward:
        return forward
    if row["direction"] in (None, "either"):
        return True in (forward, backward) or WITHHELD
    return {"a_to_b": forward, "b_to_a": backward}.get(row["direction"], WITHHELD)


def _is_tested_safely(row: Row, minimum: int) -> bool:
    """A tested pair has `minimum` patients in one order or the other, which caps the count of its other patients."""
    policy = row.release.policy
    largest = policy.get_bounds(row.exact["n_both"])[1]
    return bool(sum(row.exact[column] for column in _ORDERS) >= minimum and largest - minimum >= policy.min_range)


class ConditionPairs(TestedTable):
    name = "condition_pairs"
    key = ("stratum", "condition_a", "condition_b")
    count_column = "n_both"
    columns: ClassVar = {
        **copy_labels(*key, "condition_a_name", "condition_b_name"),
        "n_stratum": share_count(lambda row: find_stratum_size(row.release, row.key[0])),
        "n_a": share_count(lambda row: find_diagnosed(row.release, row.key[0], row.key[1])),
        "n_b": share_count(lambda row: find_diagnosed(row.release, row.key[0], row.key[2])),
        "n_both": protect_count("n_a", "n_b", priority=Priority.PAIR),
        **dict.fromkeys(_ORDERS, protect_count("n_both")),
        **round_mean_and_sd("gap_years", "n_both"),
        "lower_quartile_gap_years": round_statistic("n_both", QUARTILE_MULTIPLE),
        "median_gap_years": round_statistic("n_both", MEDIAN_MULTIPLE),
        "upper_quartile_gap_years": round_statistic("n_both", QUARTILE_MULTIPLE),
        "median_a_first_years": round_statistic("n_a_first", MEDIAN_MULTIPLE),
        "median_b_first_years": round_statistic("n_b_first", MEDIAN_MULTIPLE),
        **copy_labels("is_tested"),
        **derive_ratio_interval(
            "odds_ratio",
            derive_figure(_compute_odds_ratio, *_TABLE),
            lambda row: _compute_odds_ratio_variance(*(row[column] for column in _TABLE)),
        ),
        **derive_ratio_interval(
            "relative_risk", derive_figure(_compute_relative_risk, *_TABLE), _compute_relative_risk_variance
        ),
        **rescale_ratio_interval("adjusted_odds_ratio", _compute_odds_ratio, _compute_odds_ratio_variance, *_TABLE),
        "fisher_p_band": derive_band("Fisher's p-value", lambda row: row.exact["released_fisher_p"], *_TABLE),
        "adjusted_p_band": derive_band(
            "the adjusted p-value", lambda row: compute_wald_p(row, "adjusted_odds_ratio"), "adjusted_odds_ratio"
        ),
        "corrected_p_band": derive_band("the corrected p-value", _compute_corrected_p, *_TABLE),
        **copy_labels("is_significant"),
        "survives_adjustment": derive_value(
            "Withheld if it would narrow a count.",
            lambda row: confirm_verdict(row.exact["survives_adjustment"], row.exact["adjusted_verdicts"]),
            *_TABLE,
        ),
        "association": derive_value("From the released counts, unless significant.", _get_association),
        "direction_p_band": derive_band(
            "the p-value for direction",
            lambda row: _compute_order_p(row["n_a_first"], row["n_b_first"]),
            "is_significant",
            *_ORDERS,
        ),
        "direction": derive_value("Withheld if it would narrow a count.", _get_direction, "is_significant", "n_both"),
        "is_supported": derive_value("From the released rows of `transitions`.", _get_support),
    }

    def read_records(self) -> list[Record]:
        facts = self.release.facts
        steps = get_trajectories(self.release).steps if facts["trajectory_steps"] == "pairs" else set()
        self._steps = {step for step in steps if DEATH not in step}
        p_column = "fisher_p" if facts["association_test"] == "crude" else "adjusted_p"
        keys = {(stratum, *sorted(pair)) for stratum, *pair in self._steps}
        records = self.read_tests(p_column, facts["pair_alpha"], keys)
        if records and all(record["adjusted_p"] is None for record in records):
            # A study of many conditions skips the adjusted test.
            self.rules = {column: rule for column, rule in self.rules.items() if "adjust" not in column}
        return records

    def get_step_verdict(self, stratum: str, earlier: str, later: str) -> Any:
        if (stratum, earlier, later) in self._steps:
            return True
        if (row := self.find_listed_row(stratum, *sorted([earlier, later]))) is None:
            return WITHHELD
        if not row["is_significant"]:
            return False
        return (
            WITHHELD
            if row["direction"] is WITHHELD
            else row["direction"] != ("b_to_a" if earlier < later else "a_to_b")
        )

    def declare_relations(self) -> None:
        if not self.rows:
            return
        self._judge_verdicts()
        release, policy = self.release, self.release.policy
        minimum = max(release.facts["min_pair_patients"], policy.threshold)
        for row in self.rows:
            both, with_a, with_b, total = (row.get_count(column) for column in _TABLE)
            a_first, b_first = (row.get_count(column) for column in _ORDERS)
            a_first.requires.append(b_first)
            b_first.requires.append(a_first)
            release.add_subsets(both, a_first, b_first)
            is_tested_safely = _is_tested_safely(row, minimum)
            has_small_cell = policy.is_small_difference([total.value, both.value], [with_a.value, with_b.value])
            if has_small_cell or not is_tested_safely or not row.exact["is_verdict_stable"]:
                release.withheld.add(both)
            if row.exact["is_step"] and not row.exact["has_wide_range"]:
                # The trajectory implies the verdict, so the reader must lack a margin to work back from.
                release.withheld.add(min(with_a, with_b, key=lambda count: policy.round(count.value)))
            row.exact["has_wide_range"] &= is_tested_safely
            lowest_sum = sum(policy.get_bounds(count.value)[0] for count in (a_first, b_first))
            if lowest_sum < minimum or (row.exact["is_step"] and self._could_forbid_step(row)):
                release.withheld.add(a_first)

    def _could_forbid_step(self, row: Row) -> bool:
        stratum, first, second = row.key
        forbidden = {"b_to_a": (stratum, first, second), "a_to_b": (stratum, second, first)}
        return any(forbidden.get(direction) in self._steps for direction in _list_directions(row))

    def _judge_verdicts(self) -> None:
        """Repeat the tests at the extremes of the rounding ranges, for all rows at once."""
        policy, is_crude = self.release.policy, self.release.facts["association_test"] == "crude"
        exact = [[row.exact[column] for column in _TABLE] for row in self.rows]
        rounded = np.array([list(map(policy.round, counts)) for counts in exact], float).T
        low, high = np.array([list(map(policy.get_bounds, counts)) for counts in exact], float).T
        test = self._test_crude if is_crude else self._test_adjusted
        sign = np.array([{"positive": 1, "inverse": -1}.get(row.exact["association"], 0) for row in self.rows])
        verdict = sign * np.array([row.exact["is_significant"] for row in self.rows])

        def get_extremes(margin: int) -> list[Sequence[Floats]]:
            return [(low[0] - margin, high[1], high[2], low[3]), (high[0] + margin, low[1], low[2], high[3])]

        # With the margin, an `n_both` that is withheld for being borderline still has several possible values.
        is_stable = np.all([test(counts) == verdict for counts in get_extremes(policy.base // 2)], axis=0)
        # A significant `n_both` lies between the critical value and a bound that other released counts give.
        largest = np.minimum(rounded[1], rounded[2])
        smallest = np.maximum(self._get_follower_counts(), rounded[1] + rounded[2] - rounded[3])
        inner = np.where(sign > 0, largest - policy.min_range, smallest + policy.min_range)
        has_wide_range = test((inner, *rounded[1:])) == verdict
        survives = [self._test_adjusted(counts) * sign > 0 for counts in get_extremes(0)]
        fisher_p = _compute_fisher_p(rounded)
        for index, row in enumerate(self.rows):
            row.exact |= {
                "is_verdict_stable": is_stable[index],
                "has_wide_range": has_wide_range[index],
                "adjusted_verdicts": [verdicts[index] for verdicts in survives],
                "released_fisher_p": fisher_p[index],
            }

    def _get_follower_counts(self) -> Floats:
        """Return the largest released trajectory within each pair, or the floor of a listed row."""
        largest, policy = get_trajectories(self.release).largest_by_order, self.release.policy
        counts = ([largest.get((stratum, a, b)), largest.get((stratum, b, a))] for stratum, a, b in self.index)
        sizes = [max([self.floor, *(policy.round(count.value) for count in pair if count)]) for pair in counts]
        return np.array(sizes, float)

    def _test_crude(self, counts: Sequence[Floats]) -> Floats:
        both, with_a, with_b, total = counts
        return self._decide(_compute_fisher_p(counts), np.sign(both * total - with_a * with_b))

    def _test_adjusted(self, counts: Sequence[Floats]) -> Floats:
        """A Wald test of the crude odds ratio of `counts`, times the effect of adjustment."""
        exact = np.array([[row.exact[column] for column in _TABLE] for row in self.rows], float).T
        adjusted = np.array([row.exact["adjusted_odds_ratio"] for row in self.rows], float)
        variance = np.array([get_log_variance(row, "adjusted_odds_ratio") for row in self.rows])
        with np.errstate(all="ignore"):
            log_ratio = np.log(adjusted * _compute_odds_ratio(*counts) / _compute_odds_ratio(*exact))
            return self._decide(2 * ndtr(-np.abs(log_ratio) / np.sqrt(variance)), np.sign(log_ratio))

    def _decide(self, p_values: Floats, sign: Floats) -> Floats:
        """Return 1 or -1 for a significant positive or inverse association, and 0 for none."""
        facts = self.release.facts
        multiplier = np.array([row.exact["multiplier"] for row in self.rows])
        is_allowed = sign > (0 if facts["positive_only"] else -math.inf)
        return np.where((p_values * multiplier < facts["pair_alpha"]) & is_allowed, sign, 0)


def _compute_fisher_p(counts: Any) -> Floats:
    return np.exp(compute_fisher_log_p(*np.maximum(_get_cells(*counts), 0)))
