"""Vectorized Fisher and binomial tests."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, gammaln

type Floats = NDArray[np.float64]

# Tables whose log probabilities differ by less are tied, as in R. It exceeds gammaln's rounding error.
_TIE_TOLERANCE = 1e-7
_TERMS_PER_ITERATION = 16
# Keeps the temporary arrays in the CPU cache.
_BATCH_SIZE = 2048


def compute_fisher_log_p(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return the natural log of the two-sided p of each table [[a, b], [c, d]]. It is finite where p underflows."""
    batches = np.array_split(np.array([a, b, c, d]), len(a) // _BATCH_SIZE + 1, axis=1)
    return np.concatenate([_compute_batch_log_p(*batch) for batch in batches])


def compute_binomial_p(successes: Floats, failures: Floats) -> Floats:
    """Return the two-sided exact p for a success probability of 0.5."""
    fewer, more = np.minimum(successes, failures), np.maximum(successes, failures)
    return np.where(more - fewer <= 1, 1.0, 2 * betainc(more, fewer + 1, 0.5))


def _compute_batch_log_p(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    limit = _compute_log_weight(a, b, c, d) + _TIE_TOLERANCE
    # Swapping the columns turns the upper tail into a lower tail.
    tails = np.logaddexp(_compute_log_lower_tail(a, b, c, d, limit), _compute_log_lower_tail(b, a, d, c, limit))
    log_total = gammaln(a + b + c + d + 1) + _compute_log_weight(a + b, c + d, a + c, b + d)
    # If the observed table is the mode, both tails include it and their sum exceeds 1.
    return np.minimum(tails - log_total, 0.0)


def _compute_log_weight(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return a table's log probability, up to a constant that depends only on its margins."""
    return -(gammaln(a + 1) + gammaln(b + 1) + gammaln(c + 1) + gammaln(d + 1))


def _compute_log_lower_tail(a: Floats, b: Floats, c: Floats, d: Floats, limit: Floats) -> Floats:
    """Return the log of the summed weights of the tables, up to the mode, with a log weight of at most `limit`."""
    # Bisect on the offset added to `a`. Weights increase monotonically from `min_offset` to the mode.
    min_offset = -np.minimum(a, d)
    mode = (a + b + 1) * (a + c + 1) // (a + b + c + d + 2) - a
    inside, outside = min_offset - 1, mode + 1
    while (is_open := outside - inside > 1).any():
        middle = np.maximum((inside + outside) // 2, min_offset)
        is_inside = _compute_log_weight(a + middle, b - middle, c - middle, d + middle) <= limit
        inside = np.where(is_open & is_inside, middle, inside)
        outside = np.where(is_open & ~is_inside, middle, outside)

    offset = np.maximum(inside, min_offset)
    boundary = (a + offset, b - offset, c - offset, d + offset)
    log_tail = _compute_log_weight(*boundary) + np.log(_compute_tail_ratio(*boundary))
    return np.where(inside < min_offset, -np.inf, log_tail)


def _compute_tail_ratio(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return P(A <= a) / P(A = a), summing terms until they are below double precision."""
    total, term = np.ones_like(a), np.ones_like(a)
    rows, steps = np.arange(len(a)), np.arange(_TERMS_PER_ITERATION)[:, None]
    while rows.size:
        ratios = (a[rows] - steps) * (d[rows] - steps) / ((b[rows] + steps + 1) * (c[rows] + steps + 1))
        terms = term[rows] * ratios.cumprod(axis=0)
        total[rows] += terms.sum(axis=0)
        term[rows] = terms[-1]
        rows, steps = rows[terms[-1] > 1e-17], steps + _TERMS_PER_ITERATION
    return total
