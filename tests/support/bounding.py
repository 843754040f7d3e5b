"""Bounds unpublished counts from published ones, by integer programming."""

from itertools import pairwise

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

_MAX_COUNT = 100_000


class CountSystem:
    """Linear constraints on non-negative integers, each identified by a tuple."""

    def __init__(self, threshold, base, has_summed_totals=False):
        self.threshold, self._base, self._has_summed_totals = threshold, base, has_summed_totals
        self._indices, self._constraints, self._summed_totals = {}, [], set()
        self.published, self.withheld = {}, set()
        self._sums, self._subsets = [], []

    def add_count(self, key, published=None):
        self._indices.setdefault(key, len(self._indices))
        if published is not None:
            assert self.published.setdefault(key, published) == published, f"{key} is published with two values"
        return key

    def add_sum(self, total, parts):
        if parts and total not in parts:
            self._sums.append((total, parts))
            self.add_constraint({total: 1} | dict.fromkeys(parts, -1), 0, 0)

    def add_subsets(self, outer, *inner):
        """`inner` are disjoint groups within `outer`. Return the key of the remainder."""
        remainder = ("in", outer, "but not", *inner)
        self.add_sum(outer, [*inner, remainder])
        self._subsets.append((outer, inner))
        return remainder

    def add_chain(self, *keys):
        for outer, inner in pairwise(keys):
            self.add_subsets(outer, inner)

    def add_bounds(self, keys, low, high=np.inf):
        self.add_constraint(dict.fromkeys(keys, 1), low, high)

    def add_constraint(self, weights, low, high):
        indices = {self._indices[self.add_count(key)]: weight for key, weight in weights.items()}
        self._constraints.append((indices, low, high))

    def get_range(self, published):
        return range(max(self.threshold, published - self._base // 2), published + (self._base + 1) // 2)

    def list_small_differences(self):
        """Return the published counts that exceed those within them by less than the threshold."""
        published = self.published
        return [
            (outer, inner)
            for outer, inner in self._subsets
            if outer in published
            and not self._has_summed_totals
            and (shown := [published[key] for key in inner if key in published])
            if published[outer] - sum(shown) < self.threshold
        ]

    def _get_bounds(self):
        low, high = np.zeros(len(self._indices)), np.full(len(self._indices), float(_MAX_COUNT))
        summed = {
            total
            for total, parts in self._sums
            if self._has_summed_totals and self.published.get(total) == sum(self.published.get(key, 0) for key in parts)
        }
        for key, value in self.published.items():
            values = range(self.threshold, _MAX_COUNT) if key in summed else self.get_range(value)
            low[self._indices[key]], high[self._indices[key]] = values[0], values[-1]
        return low, high

    def find_determined_count(self):
        """Return the key and value of a withheld or small count that has only one possible value, or None."""
        low, high = self._get_bounds()
        terms = [(row, *term) for row, (weights, _, _) in enumerate(self._constraints) for term in weights.items()]
        rows, columns, weights = zip(*terms, strict=True)
        matrix = coo_array((weights, (rows, columns)), shape=(len(self._constraints), len(low))).tocsr()
        constraint = LinearConstraint(matrix, *zip(*(row[1:] for row in self._constraints), strict=True))
        smallest, largest = np.full(len(low), np.inf), np.full(len(low), -np.inf)

        def solve(costs):
            # Integer solutions are slow to ask for, and the relaxed optimum usually is one.
            for integrality in (0, 1):
                result = milp(costs, constraints=constraint, bounds=Bounds(low, high), integrality=integrality)
                assert result.success, "the published counts contradict each other"
                if np.allclose(result.x, result.x.round(), rtol=0, atol=1e-6):
                    break
            np.minimum(smallest, result.x.round(), out=smallest)
            np.maximum(largest, result.x.round(), out=largest)

        def get_candidates():
            return is_unpublished & (smallest == largest) & (is_withheld | (smallest < self.threshold))

        keys = list(self._indices)
        is_unpublished = np.array([key not in self.published for key in keys])
        is_withheld = np.array([key in self.withheld for key in keys])
        solve(np.zeros(len(low)))
        # Two solutions that differ clear a count, so random objectives clear many at once.
        generator, previous_count = np.random.default_rng(0), np.inf
        while 0 < get_candidates().sum() < previous_count:
            previous_count = get_candidates().sum()
            costs = get_candidates() * generator.uniform(-1, 1, len(low))
            solve(costs)
            solve(-costs)
        for index in sorted(np.flatnonzero(get_candidates()), key=lambda index: smallest[index]):
            for sign in (-1, 1):
                if get_candidates()[index]:
                    solve(sign * (np.arange(len(low)) == index))
            if get_candidates()[index]:
                return keys[index], int(smallest[index])
        return None
