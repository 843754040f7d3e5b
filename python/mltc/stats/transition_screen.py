"""Finds the ordered pairs that could be significant transitions, from sums that need no pair-by-cell table.

In one cell, let B have m events in Y days at risk, so r = m / Y. Let H be the days since the onset of A, X the days
exposed to A, and J the part of X that follows B. The exposed share w of the compared time at risk satisfies
(X - J) / Y <= w <= H / Y. The expected count is sum(m w) over cells, so

    sum(r X) - sum(r J)  <=  expected  <=  sum(r H)

`overlap_hazard` is at least sum(r J), since it covers all the time after B of the patients with both. The other sums
are products of two cell-by-condition matrices. Both corrections are monotone in p, so a pair that fails with the
smallest p that these bounds allow also fails with its exact p.

With a of a cell's m events exposed, rate_ratio >= t means observed + (t - 1) sum(a w) >= t expected, and
sum(a w) <= sqrt(observed sum(m (H / Y)²)) by the Cauchy-Schwarz inequality.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mltc.config import Study
from mltc.stats.transitions import FAMILY_KEY, PAIR_KEY, compute_poisson_p, correct_family

SCREEN_SCHEMA = pa.schema({"exposure_number": pa.int16(), "outcome_number": pa.int16()})

_CELLS_PER_BATCH = 8192
# Covers rounding in the matrix products and in the exact sums.
_TOLERANCE = 1e-6


def screen_transitions(
    numbers: list[int], condition_time: pd.DataFrame, tested_pairs: pd.DataFrame, study: Study
) -> pa.Table:
    """Every pair while conditions are few; otherwise those that could be significant in any stratum or resample."""
    if np.count_nonzero(numbers) <= study.max_unscreened_conditions:
        pairs = {(source, target) for source in numbers for target in numbers if source not in (0, target)}
    else:
        pairs = find_candidate_pairs(condition_time, tested_pairs, study)
    return pa.table(list(np.array(sorted(pairs), dtype=np.int16).reshape(-1, 2).T), SCREEN_SCHEMA)


def find_candidate_pairs(
    condition_time: pd.DataFrame, tested_pairs: pd.DataFrame, study: Study
) -> set[tuple[int, int]]:
    family_time = condition_time.groupby(FAMILY_KEY)
    candidates: set[tuple[int, int]] = set()
    for family, pairs in tested_pairs.groupby(FAMILY_KEY):
        least_expected, most_expected, squared_shares = _bound_expected_events(family_time.get_group(family), pairs)
        observed = pairs["n_events"].to_numpy()
        smallest_p = compute_poisson_p(observed, least_expected, most_expected)
        is_candidate = correct_family(smallest_p, study) < study.transition_alpha
        # Under Benjamini-Hochberg, a small p changes other pairs' corrected p whatever its rate ratio.
        if study.correction == "bonferroni":
            ratio = study.min_rate_ratio
            is_candidate &= observed + (ratio - 1) * np.sqrt(observed * squared_shares) >= ratio * least_expected
            is_candidate &= (
                correct_family(compute_poisson_p(observed, least_expected, 0), study) < study.transition_alpha
            )
        candidates.update(pairs.loc[is_candidate, PAIR_KEY].itertuples(index=False, name=None))
    return candidates


def _bound_expected_events(condition_time: pd.DataFrame, pairs: pd.DataFrame) -> tuple[NDArray[np.float64], ...]:
    """For each of `pairs`: the lower and upper bounds of `expected`, and sum(m (H / Y)²)."""
    cell_index, cells = pd.factorize(condition_time["cell_key"])
    condition_index = condition_time["condition_number"].to_numpy()
    condition_count = int(condition_index.max()) + 1
    events, history, exposed = (
        condition_time[name].to_numpy() for name in ("event_count", "history_days", "exposed_days")
    )
    # A cell with no day at risk has no event.
    at_risk = np.maximum(condition_time["at_risk_days"].to_numpy(), 1)
    rates = events / at_risk
    sources, targets = (pairs[name].to_numpy() for name in PAIR_KEY)

    def sum_products(source_values: NDArray[np.float64], target_values: NDArray[np.float64]) -> NDArray[np.float64]:
        products = np.zeros(len(pairs))
        for start in range(0, len(cells), _CELLS_PER_BATCH):
            rows = (start <= cell_index) & (cell_index < start + _CELLS_PER_BATCH)
            matrices = np.zeros((2, min(len(cells) - start, _CELLS_PER_BATCH), condition_count))
            matrices[:, cell_index[rows] - start, condition_index[rows]] = source_values[rows], target_values[rows]
            products += (matrices[0].T @ matrices[1])[sources, targets]
        return products

    least_expected = sum_products(exposed, rates) * (1 - _TOLERANCE) - pairs["overlap_hazard"].to_numpy()
    most_expected = sum_products(history, rates) * (1 + _TOLERANCE)
    return np.maximum(least_expected, 0), most_expected, sum_products(history**2, rates / at_risk)
