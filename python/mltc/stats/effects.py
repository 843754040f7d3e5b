"""Odds ratios and relative risks with 95% intervals. An undefined estimate is NaN."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mltc.stats.exact_tests import Floats

_Z_95 = ndtri(0.975)


class Ratio(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


def compute_ratio_interval(estimate: Floats, log_variance: Floats) -> Ratio:
    """Return the estimate with its 95% Wald interval on the log scale."""
    error_factor = np.exp(_Z_95 * np.sqrt(log_variance))
    return Ratio(estimate, estimate / error_factor, estimate * error_factor)


def compute_odds_ratio(a: Floats, b: Floats, c: Floats, d: Floats) -> Ratio:
    """Return the sample odds ratio of [[a, b], [c, d]], with Woolf's interval."""
    a, b, c, d = _correct_zero_cells(a, b, c, d, has_zero=a * b * c * d == 0)
    return compute_ratio_interval(a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d)


def compute_relative_risk(a: Floats, b: Floats, c: Floats, d: Floats) -> Ratio:
    """Return a / (a + b) over c / (c + d), with Katz's interval."""
    a, b, c, d = _correct_zero_cells(a, b, c, d, has_zero=(a * c == 0) | (b + d == 0))
    return compute_ratio_interval(a * (c + d) / (c * (a + b)), b / (a * (a + b)) + d / (c * (c + d)))


def _correct_zero_cells(a: Floats, b: Floats, c: Floats, d: Floats, has_zero: np.ndarray) -> tuple[Floats, ...]:
    """Add 0.5 to each cell (Haldane-Anscombe); return NaN where that changes the sign of the association."""
    keeps_sign = np.sign((a + 0.5) * (d + 0.5) - (b + 0.5) * (c + 0.5)) * np.sign(a * d - b * c) > 0
    increment = np.where(has_zero, np.where(keeps_sign, 0.5, np.nan), 0.0)
    return a + increment, b + increment, c + increment, d + increment
