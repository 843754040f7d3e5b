"""The Mantel-Haenszel odds ratio and test of pairs of conditions, over bands of patients.

In a band of n patients with the table [[a, b], [c, d]]: R = ad/n, S = bc/n, P = (a + d)/n and Q = 1 − P.
Where no patient of a band has both conditions, each term depends only on the two condition totals. The sums of those
baseline terms are matrix products, so SQL supplies only the differences for the bands in which the pair occurs.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import log_ndtr

from mltc.stats.effects import Ratio, compute_ratio_interval
from mltc.stats.exact_tests import Floats

type Columns = Mapping[str, np.ndarray]

# Above the rounding error of the sums, and below 1/n, the smallest term that is not 0.
_ZERO_TOLERANCE = 1e-8


class AdjustedTest(NamedTuple):
    odds_ratio: Ratio
    """With the Robins-Breslow-Greenland interval; NaN where it would be 0 or infinite."""
    log_p: Floats
    """The natural log of the Cochran-Mantel-Haenszel p, without continuity correction."""
    sign: Floats


def compute_adjusted_test(pairs: Columns, band_conditions: Columns) -> AdjustedTest:
    """`pairs` has the columns of `int_pair_bands_summed`; `band_conditions`, of `int_band_conditions_counted`."""
    baseline_s, baseline_qs, variance = _sum_baseline_terms(pairs, band_conditions)
    r, pr = pairs["sum_r"], pairs["sum_pr"]
    s, qs = baseline_s - pairs["sum_s_reduction"], baseline_qs - pairs["sum_qs_reduction"]
    difference = np.where(np.abs(r - s) < _ZERO_TOLERANCE, 0, r - s)
    # With a variance of 0 the margins determine every table, and p is 1.
    log_p = np.log(2) + log_ndtr(-np.abs(difference) / np.sqrt(np.where(variance == 0, np.inf, variance)))

    r, s = (np.where(total > _ZERO_TOLERANCE, total, np.nan) for total in (r, s))
    log_variance = (pr / r**2 + (s - qs + r - pr) / (r * s) + qs / s**2) / 2
    return AdjustedTest(compute_ratio_interval(r / s, log_variance), log_p, np.sign(difference))


def _sum_baseline_terms(pairs: Columns, band_conditions: Columns) -> Floats:
    """Return the sums of S and QS for a = 0, and of the hypergeometric variance. NaN for a family without bands."""
    sums = np.full((3, len(pairs["family_id"])), np.nan)
    for family_id in np.intersect1d(pairs["family_id"], band_conditions["family_id"]):
        pair_rows = np.flatnonzero(pairs["family_id"] == family_id)
        rows = np.flatnonzero(band_conditions["family_id"] == family_id)
        _, first_rows, bands = np.unique(band_conditions["band"][rows], return_index=True, return_inverse=True)
        n = band_conditions["n_band"][rows][first_rows].astype(float)
        totals = coo_array(
            (band_conditions["n_patients"][rows].astype(float), (band_conditions["condition_number"][rows], bands))
        ).toarray()
        shares = totals / n
        spreads = shares * (n - totals)
        a, b = pairs["number_a"][pair_rows], pairs["number_b"][pair_rows]
        # `einsum` sums in a fixed order, whatever the thread count.
        half_qs = np.einsum("ik,jk", shares**2, totals)
        sums[0, pair_rows] = np.einsum("ik,jk", shares, totals)[a, b]
        sums[1, pair_rows] = half_qs[a, b] + half_qs[b, a]
        sums[2, pair_rows] = np.einsum("ik,jk", spreads / np.maximum(n - 1, 1), spreads)[a, b]
    return sums
