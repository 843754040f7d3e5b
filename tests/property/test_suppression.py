"""Suppression of random two-way tables with margins, judged by integer programming."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mltc.stats.suppression import Count, Policy, Sum, suppress_counts
from support.bounding import CountSystem

POLICIES = st.builds(Policy.create, st.integers(3, 15), st.sampled_from([5, 6, 10]))
# Zeros and the ends of rounding ranges are where subtraction leaves a single value.
CELLS = st.sampled_from([0, 0, 1, 9, 10, 12, 13, 13, 17, 18]) | st.integers(0, 80)
TABLES = st.integers(2, 4).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=1, max_size=5)
)


def link_table(table):
    """Return the counts of `table` and of its margins, in the last row and column, and their sums."""
    values = np.column_stack([table, np.sum(table, axis=1)])
    values = np.vstack([values, values.sum(axis=0)])
    last_row, last_column = np.subtract(values.shape, 1)
    counts = [
        [Count(int(value), (int(i == last_row) + int(j == last_column),)) for j, value in enumerate(row)]
        for i, row in enumerate(values)
    ]
    lines = [*counts, *zip(*counts, strict=True)]
    return [count for row in counts for count in row], [Sum(line[-1], line[:-1]) for line in lines]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TABLES, POLICIES)
def test_no_withheld_count_is_determined(table, policy):
    counts, sums = link_table(table)
    withheld = suppress_counts(counts, sums, policy)
    system = CountSystem(policy.threshold, policy.base)
    for count in counts:
        assert count in withheld or policy.round(count.value) >= policy.threshold <= count.value
        system.add_count((count,), None if count in withheld else policy.round(count.value))
    system.withheld = {(count,) for count in withheld}
    for sum_ in sums:
        system.add_sum((sum_.total,), [(part,) for part in sum_.parts])
        assert sum(count in withheld for count in (sum_.total, *sum_.parts)) != 1
    assert system.find_determined_count() is None


@settings(derandomize=True, max_examples=50, deadline=None)
@given(TABLES, POLICIES)
def test_table_of_large_counts_is_released_whole(table, policy):
    assert suppress_counts(*link_table(np.add(table, policy.threshold)), policy) == set()


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 500), st.integers(3, 40), st.integers(1, 20))
def test_bounds_are_the_released_counts_that_round_alike(value, threshold, base):
    policy = Policy.create(threshold, base)
    value += policy.threshold
    alike = [other for other in range(policy.threshold, 700) if policy.round(other) == policy.round(value)]
    assert policy.get_bounds(value) == (alike[0], alike[-1])
    assert policy.round(value) >= threshold


@pytest.mark.parametrize(("minimum", "floor"), [(2, 10), (10, 10), (12, 13), (13, 13), (21, 23), (24, 24)])
def test_listing_floor_skips_a_range_that_the_minimum_cuts_short(minimum, floor):
    assert Policy(10, 5).get_listing_floor(minimum) == floor


@pytest.mark.parametrize(("part", "is_withheld"), [(9, True), (10, False), (30, False), (31, True)])
def test_share_needs_a_large_complement(part, is_withheld):
    whole = Count(40)
    share = Count(part, wholes=[whole])
    assert suppress_counts([whole, share], [], Policy(10, 5)) == ({share} if is_withheld else set())


def test_count_with_the_lower_priority_gives_way_and_takes_its_shares():
    pair, trajectory = Count(24, (1,)), Count(20, (2,))
    share = Count(12, wholes=[pair])
    sums = [Sum(pair, [trajectory], has_remainder=True)]
    assert suppress_counts([pair, trajectory, share], sums, Policy(10, 5)) == {pair, share}


def test_rounded_parts_above_their_total_are_a_small_difference():
    # The remainder is 10, but the parts round to 800 and the total to 790.
    assert Policy(threshold=5, base=10).is_small_difference([792], [635, 36, 17, 77, 17])
    assert not Policy(threshold=5, base=10).is_small_difference([812], [635, 36, 17, 77, 17])
