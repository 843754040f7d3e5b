"""The kinds of disclosure rule that a column can have."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import pyarrow as pa
from scipy.special import gammaincinv, ndtr, ndtri

from mltc.export.release.model import WITHHELD, Estimate, Priority, Row, Rule
from mltc.stats.suppression import Count

type Formula = Callable[..., float]

# A derived figure is withheld if rounding could have moved it by more than either limit.
MAX_ROUNDING_FACTOR = 1.25
MAX_ROUNDING_POINTS = 10
# The patients that a statistic needs, as a multiple of the threshold.
MEDIAN_MULTIPLE = 2
QUARTILE_MULTIPLE = 4
LARGE_SAMPLE_MULTIPLE = 5
Z_95 = float(ndtri(0.975))

LABEL = Rule("", lambda row, column: row.exact[column])


def copy_labels(*columns: str) -> dict[str, Rule]:
    """For names, and for figures that depend on released rows alone."""
    return dict.fromkeys(columns, LABEL)


def add_column(data_type: pa.DataType, description: str, rule: Rule) -> Rule:
    return replace(rule, added_as=(data_type, description))


def derive_value(text: str, compute: Callable[[Row], Any], *inputs: str) -> Rule:
    return Rule(text, lambda row, _: compute(row), inputs)


def copy_if(text: str, is_safe: Callable[[Row], Any], *inputs: str) -> Rule:
    return Rule(text, lambda row, column: row.exact[column] if is_safe(row) else WITHHELD, inputs)


def protect_count(
    whole: str | Callable[[Row], Count] | None = None,
    *other_wholes: str,
    priority: Priority | Callable[[Row], tuple[int, ...]] = Priority.DETAIL,
) -> Rule:
    """For a count of patients. A whole is a column of its row, or a function that returns a count of another."""

    def create_count(row: Row, column: str) -> Count | None:
        if row.exact[column] is None:
            return None
        wholes = [
            whole(row) if callable(whole) else whole and row.find_count(whole),
            *map(row.find_count, other_wholes),
        ]
        rank = (priority,) if isinstance(priority, Priority) else priority(row)
        return Count(row.exact[column], rank, [count for count in wholes if count])

    within = f"; withheld if close to {_join_names([whole, *other_wholes])}" if isinstance(whole, str) else ""
    return Rule(f"Rounded count{within}.", _get_released_count, create_count=create_count)


def replace_count(rule: Rule, find_equal_count: Callable[[Row], Count | None]) -> Rule:
    """For a count that, in some rows, is by definition another one."""
    create_count = rule.create_count
    assert create_count
    return replace(rule, create_count=lambda row, column: find_equal_count(row) or create_count(row, column))


def share_count(find_count: Callable[[Row], Count | None]) -> Rule:
    return Rule("Rounded count, as in another table.", _get_released_count, create_count=lambda row, _: find_count(row))


def _get_released_count(row: Row, column: str) -> Any:
    if (count := row.find_count(column)) is None:
        return None
    return WITHHELD if count in row.release.withheld else row.release.estimate_count(count).value


def meets_multiple(row: Row, count_column: str, multiple: int) -> bool:
    """Judged from the released count, so that the answer does not narrow the exact one."""
    return row.release.estimate_count(row.get_count(count_column)).low >= multiple * row.release.policy.threshold


def round_statistic(count_column: str, multiple: int = 1, *inputs: str, sd_column: str | None = None) -> Rule:
    """For a mean, SD or quantile over the patients of `count_column`. An SD of 0 would describe each of them."""

    def compute(row: Row, column: str) -> Any:
        if row.exact[column] is None:
            return None
        is_uniform = sd_column and round(row.exact[sd_column] or 0, 1) == 0
        return (
            round(row.exact[column], 1) if meets_multiple(row, count_column, multiple) and not is_uniform else WITHHELD
        )

    needs = f" of at least {multiple} times the threshold" if multiple > 1 else ""
    return Rule(
        f"One decimal; needs `{count_column}`{needs}.",
        compute,
        (count_column, *inputs),
        sample_size_column=count_column,
    )


def round_mean_and_sd(name: str, count_column: str, multiple: int = 1, *inputs: str) -> dict[str, Rule]:
    rule = round_statistic(count_column, multiple, *inputs, sd_column=f"sd_{name}")
    return {f"mean_{name}": rule, f"sd_{name}": rule}


def round_person_years(count_column: str) -> Rule:
    def compute(row: Row, column: str) -> Any:
        return None if row.exact[column] is None else row.release.policy.round(row.exact[column]) or WITHHELD

    return Rule(
        f"Rounded like a count; needs `{count_column}`.", compute, (count_column,), sample_size_column=count_column
    )


def evaluate_if_precise(row: Row, formula: Formula, counts: Iterable[Count], max_change: float = math.inf) -> Any:
    """Return `formula` of the released `counts`, or WITHHELD if their rounding could have moved it too far."""
    return _evaluate_estimates(formula, tuple(map(row.release.estimate_count, counts)), max_change)


@lru_cache(maxsize=10_000)
def _evaluate_estimates(formula: Formula, estimates: tuple[Estimate, ...], max_change: float) -> Any:
    try:
        value = formula(*(estimate.value for estimate in estimates))
        extremes = [formula(*corner) for corner in product(*(estimate[1:] for estimate in estimates))]
    except ZeroDivisionError:
        return WITHHELD
    low = max(value / MAX_ROUNDING_FACTOR, value - max_change)
    high = min(value * MAX_ROUNDING_FACTOR, value + max_change)
    return value if low <= min(extremes) and max(extremes) <= high else WITHHELD


def derive_figure(formula: Formula, *count_columns: str) -> Rule:
    return derive_value(
        f"From the released {_join_names(count_columns)}.",
        lambda row: evaluate_if_precise(row, formula, map(row.get_count, count_columns)),
        *count_columns,
    )


def _compute_percent(part: int, whole: int) -> float:
    return 100 * part / whole


def derive_percent(part: str, whole: str | Callable[[Row], Count]) -> Rule:
    """`whole` is a column, or a function that returns the count of another row."""

    def compute(row: Row) -> Any:
        counts = row.get_count(part), row.get_count(whole) if isinstance(whole, str) else whole(row)
        if counts[1] in row.release.withheld:
            return WITHHELD
        if counts[0] is counts[1]:
            return 100.0
        return evaluate_if_precise(row, _compute_percent, counts, MAX_ROUNDING_POINTS)

    return derive_value(f"From the released `{part}` and its denominator.", compute, part)


def add_interval(name: str, rule: Rule, compute_limit: Callable[[Row, int], Any]) -> dict[str, Rule]:
    """Return the rules for `name` and its 95% limits. `compute_limit` takes the side: -1 or 1."""
    text = f"From `{name}` and the released counts."
    return {
        name: rule,
        f"{name}_low": derive_value(text, lambda row: compute_limit(row, -1), name),
        f"{name}_high": derive_value(text, lambda row: compute_limit(row, 1), name),
    }


def derive_percent_interval(name: str, part: str, whole: str) -> dict[str, Rule]:
    """A percentage with Wilson's interval."""

    def compute_limit(row: Row, side: int) -> float:
        spread = Z_95 * math.sqrt(row[part] * (1 - row[part] / row[whole]) + Z_95**2 / 4)
        return float(100 * (row[part] + Z_95**2 / 2 + side * spread) / (row[whole] + Z_95**2))

    return add_interval(name, derive_percent(part, whole), compute_limit)


def derive_rate_interval(name: str, events: str, person_years: str) -> dict[str, Rule]:
    """A rate per 100 person-years with the exact Poisson interval. Times `person_years`, it gives the rounded count."""

    def compute_rate(row: Row) -> Any:
        return evaluate_if_precise(row, lambda count: 100 * count / row[person_years], [row.get_count(events)])

    def compute_limit(row: Row, side: int) -> float:
        return float(100 * gammaincinv(row[events] + (side > 0), 0.5 + side * 0.475) / row[person_years])

    rule = derive_value(f"From the released `{events}` and `{person_years}`.", compute_rate, events, person_years)
    return add_interval(name, rule, compute_limit)


def derive_ratio_interval(name: str, rule: Rule, compute_log_variance: Callable[[Row], float]) -> dict[str, Rule]:
    return add_interval(
        name, rule, lambda row, side: row[name] * math.exp(side * Z_95 * compute_log_variance(row) ** 0.5)
    )


def rescale_estimate(crude: Formula, *count_columns: str, is_safe: Callable[[Row], Any] = bool) -> Rule:
    """For an estimate over cells that are not released, such as a Mantel-Haenszel ratio.

    It is multiplied by the factor by which rounding moves `crude`, so it carries the rounded counts, not the exact.
    """

    def compute(row: Row, column: str) -> Any:
        if not row.exact[column] or not is_safe(row):
            return WITHHELD
        counts = [row.get_count(name) for name in count_columns]
        factor = row.exact[column] / crude(*(count.value for count in counts))
        value = evaluate_if_precise(row, lambda *values: factor * crude(*values), counts)
        return value if value is WITHHELD else round_significant(value, 3)

    return Rule(f"Rescaled to the released {_join_names(count_columns)}.", compute, count_columns)


def rescale_ratio_interval(
    name: str, crude: Formula, log_variance: Formula, *count_columns: str, is_safe: Callable[[Row], Any] = bool
) -> dict[str, Rule]:
    def has_interval(row: Row) -> bool:
        return math.isfinite(get_log_variance(row, name)) and is_safe(row)

    rule = rescale_estimate(crude, *count_columns, is_safe=has_interval)
    return derive_ratio_interval(name, rule, rescale_variance(name, log_variance, *count_columns))


def rescale_variance(name: str, log_variance: Formula, *count_columns: str) -> Callable[[Row], float]:
    """The exact width of an interval would give the counts back, so only its ratio to `log_variance` is kept."""

    def compute(row: Row) -> float:
        design_effect = get_log_variance(row, name) / log_variance(*(row.exact[column] for column in count_columns))
        return round_significant(design_effect, 2) * log_variance(*(row[column] for column in count_columns))

    return compute


def get_log_variance(row: Row, name: str) -> float:
    """Return the variance of the log of the exact ratio `name`, from its interval."""
    low, high = row.exact[f"{name}_low"], row.exact[f"{name}_high"]
    return (math.log(high / low) / (2 * Z_95)) ** 2 if low and high else math.inf


def compute_wald_p(row: Row, name: str) -> float:
    """Return the two-sided p-value that the released ratio `name` and its interval imply."""
    return float(2 * ndtr(-Z_95 * abs(math.log(row[name])) / math.log(row[f"{name}_high"] / row[name])))


def derive_band(test: str, compute_p: Callable[[Row], Any], *inputs: str) -> Rule:
    """For a p-value. `compute_p` must use released values only."""

    def compute(row: Row) -> Any:
        if (p_value := compute_p(row)) is None or p_value is WITHHELD:
            return p_value
        return next((f"<{limit}" for limit in (0.001, 0.01, 0.05) if p_value < limit), ">=0.05")

    description = f"The band of {test}: `<0.001`, `<0.01`, `<0.05` or `>=0.05`."
    return add_column(pa.string(), description, derive_value("From the released values.", compute, *inputs))


def combine_verdicts(verdicts: Iterable[Any]) -> Any:
    """Return the conjunction of verdicts that may be WITHHELD."""
    values = set(verdicts)
    return False if False in values else WITHHELD if WITHHELD in values else True


def confirm_verdict(verdict: Any, alternatives: Iterable[Any]) -> Any:
    """Return `verdict` if it also holds at the extremes of the rounding ranges; otherwise it would narrow them."""
    return verdict if all(alternative == verdict for alternative in alternatives) else WITHHELD


def round_significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _join_names(columns: Iterable[str]) -> str:
    return ", ".join(f"`{column}`" for column in columns)
