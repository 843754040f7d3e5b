"""The vectorized Fisher test, against SciPy."""

from itertools import product
from math import sqrt

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from mltc.stats.exact_tests import compute_fisher_log_p


@st.composite
def generate_table(draw):
    """Tables within six standard deviations of independence, where both tails matter and p does not underflow."""
    total = draw(st.integers(1, 10 ** draw(st.integers(1, 7))))
    n_a, n_b = draw(st.integers(0, total)), draw(st.integers(0, total))
    expected = n_a * n_b / total
    deviation = sqrt(expected * (1 - n_a / total) * (1 - n_b / total))
    a = min(max(round(expected + draw(st.floats(-6, 6)) * deviation), 0, n_a + n_b - total), n_a, n_b)
    return a, n_a - a, n_b - a, total - n_a - n_b + a


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(generate_table(), min_size=1, max_size=8))
@example(list(product(range(5), repeat=4)))
@example([(500_400, 499_600, 499_600, 500_400), (40, 60, 5_000, 4_980), (1_300, 1_200, 48_700, 48_800)])
def test_fisher_equals_scipy(tables):
    expected = [fisher_exact(np.reshape(table, (2, 2))).pvalue for table in tables]
    assert np.exp(compute_fisher_log_p(*np.array(tables, float).T)) == pytest.approx(expected, rel=1e-6, abs=0)


def test_batches_keep_the_row_order():
    tables = np.random.default_rng(0).integers(50, size=(4, 5000)).astype(float)
    assert compute_fisher_log_p(*tables)[::499] == pytest.approx(compute_fisher_log_p(*tables[:, ::499]))
