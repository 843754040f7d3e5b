"""Tests of transitions and of comparison rates, from their Mantel-Haenszel estimates."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from scipy import special

from mltc.config import Study
from mltc.stats.correction import correct_p_values

POOLED_STRATUM = 0
COMPARISON_STRATUM = -1
FAMILY_KEY = ["resample", "stratum_number"]
PAIR_KEY = ["from_number", "to_number"]

TRANSITION_TEST_SCHEMA = pa.schema(
    {
        **dict.fromkeys(FAMILY_KEY + PAIR_KEY, pa.int16()),
        "is_tested": pa.bool_(),
        "is_significant": pa.bool_(),
        "rate_ratio": pa.float64(),
        "p_value": pa.float64(),
        "corrected_p": pa.float64(),
        "heterogeneity_p": pa.float64(),
        "cohort_interaction_p": pa.float64(),
        "is_stronger_in_cohort": pa.bool_(),
    }
)


def compute_poisson_p(observed: ArrayLike, least_expected: ArrayLike, most_expected: ArrayLike) -> NDArray[np.float64]:
    """The smallest two-sided p (twice the smaller tail) of `observed` >= 1 for a mean between the two bounds."""
    upper_tail = special.gammainc(observed, least_expected)
    lower_tail = special.pdtr(observed, most_expected)
    return np.minimum(2 * np.minimum(upper_tail, lower_tail), 1)


def assess_transitions(estimates: pd.DataFrame, family_sizes: pd.DataFrame, study: Study) -> pa.Table:
    """One row per cohort row of `estimates`. `family_sizes` counts the tested pairs if some were screened out."""
    estimates = estimates.sort_values(FAMILY_KEY + PAIR_KEY, ignore_index=True)
    is_comparison = estimates["stratum_number"] == COMPARISON_STRATUM
    rows = estimates[~is_comparison].rename(columns={"estimate": "rate_ratio"})
    rows["is_tested"] = rows["n_events"] >= study.min_pair_patients
    tested = rows[rows["is_tested"]]
    rows.loc[tested.index, "p_value"] = compute_poisson_p(tested["n_events"], tested["expected"], tested["expected"])

    rows["corrected_p"] = np.nan
    tested_counts = family_sizes.set_index(FAMILY_KEY)["tested_count"]
    for family, p_values in rows[rows["is_tested"]].groupby(FAMILY_KEY)["p_value"]:
        padded = np.pad(p_values, (0, tested_counts.get(family, len(p_values)) - len(p_values)), constant_values=1)
        rows.loc[p_values.index, "corrected_p"] = correct_family(padded, study)[: len(p_values)]
    rows["is_significant"] = (rows["corrected_p"] < study.transition_alpha) & (
        rows["rate_ratio"] >= study.min_rate_ratio
    )

    study_rows = rows[rows["resample"] == 0]
    pooled = study_rows[(study_rows["stratum_number"] == POOLED_STRATUM) & study_rows["is_tested"]]
    heterogeneity_p = _compute_heterogeneity_p(study_rows[study_rows["stratum_number"] != POOLED_STRATUM])
    rows["heterogeneity_p"] = pooled.join(heterogeneity_p, on=PAIR_KEY)["heterogeneity_p"]
    rows = rows.join(_compare_groups(pooled[pooled["is_significant"]], estimates[is_comparison], study))
    return pa.Table.from_pandas(rows, TRANSITION_TEST_SCHEMA, preserve_index=False)


def assess_comparison_rates(estimates: pa.Table, study: Study) -> pa.Table:
    """Adds a test of the cohort's share of each outcome's events against its expected share.

    The cohort may hold much of the person-time, where a Poisson tail would lose power, so the tail is binomial.
    """
    observed = estimates["n_cohort_events"].to_numpy()
    total = observed + estimates["n_comparison_events"].to_numpy()
    share = np.minimum(estimates["expected_events"].to_numpy() / np.maximum(total, 1), 1)
    smaller_tail = np.minimum(special.bdtr(observed, total, share), special.bdtrc(observed - 1, total, share))
    p_values = np.where(total >= study.min_pair_patients, np.minimum(2 * smaller_tail, 1), np.nan)
    corrected_p = correct_family(p_values, study)
    return (
        estimates.append_column("p_value", pa.array(p_values, from_pandas=True))
        .append_column("corrected_p", pa.array(corrected_p, from_pandas=True))
        .append_column("is_significant", pa.array(corrected_p < study.transition_alpha))
    )


def correct_family(p_values: ArrayLike, study: Study) -> NDArray[np.float64]:
    p_values = np.asarray(p_values, dtype=float)
    return correct_p_values(p_values, np.zeros(len(p_values), dtype=int), study.correction)


def _compute_heterogeneity_p(strata: pd.DataFrame) -> pd.Series:
    """Cochran's Q of the log rate ratios, over the tested strata of each pair that has at least two."""
    strata = strata[strata["is_tested"] & strata["log_variance"].notna()]
    weight, log_ratio = 1 / strata["log_variance"], np.log(strata["rate_ratio"])
    terms = strata[PAIR_KEY].assign(count=1, weight=weight, first=weight * log_ratio, second=weight * log_ratio**2)
    sums = terms.groupby(PAIR_KEY).sum().query("count > 1")
    statistic = (sums["second"] - sums["first"] ** 2 / sums["weight"]).clip(lower=0)
    return pd.Series(special.chdtrc(sums["count"] - 1, statistic), sums.index, name="heterogeneity_p")


def _compare_groups(cohort: pd.DataFrame, comparison: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A Wald test of the difference between the two groups' log rate ratios, corrected over the rows of `cohort`."""
    comparison = comparison[comparison["log_variance"].notna()].set_index(PAIR_KEY)
    comparison = cohort[PAIR_KEY].join(comparison[["estimate", "log_variance"]], on=PAIR_KEY)
    difference = np.log(cohort["rate_ratio"] / comparison["estimate"])
    p_values = 2 * special.ndtr(-difference.abs() / np.sqrt(cohort["log_variance"] + comparison["log_variance"]))
    is_stronger = (difference > 0) & (correct_family(p_values, study) < study.transition_alpha)
    return pd.DataFrame(
        {
            "cohort_interaction_p": p_values,
            "is_stronger_in_cohort": is_stronger.astype("boolean").mask(p_values.isna()),
        }
    )
