"""Threshold, rounding and secondary suppression of patient counts that are linked by sums."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Policy:
    """Counts below `threshold` are withheld; the others are rounded to the nearest multiple of `base`."""

    threshold: int
    base: int

    @classmethod
    def create(cls, threshold: int, base: int) -> Self:
        """Raise `threshold` so that no released count rounds to less than it."""
        return cls(max(threshold, -(-threshold // base) * base - base // 2), base)

    @property
    def min_range(self) -> int:
        """A verdict must leave a withheld count a range at least this wide, as rounding does."""
        return max(self.base, 5) - 1

    def round(self, value: float) -> int:
        return int(value / self.base + 0.5) * self.base

    def get_bounds(self, value: int) -> tuple[int, int]:
        """Return the smallest and largest count that is released as the same number as `value`."""
        rounded = self.round(value)
        return max(self.threshold, rounded - self.base // 2), rounded + (self.base - 1) // 2

    def get_listing_floor(self, minimum: int) -> int:
        """Return the smallest count that may have a row in a table whose rows all reach `minimum`.

        With a `minimum` of 12 and a `base` of 5, a listed count of 10 could only be 12, so the floor is 13.
        """
        return max(self.threshold, minimum if self.round(minimum) >= minimum else self.get_bounds(minimum)[1] + 1)

    def is_small_difference(self, added: Sequence[int], subtracted: Sequence[int]) -> bool:
        """Return whether the difference is below the threshold, either exactly or from the rounded values.

        Rounded parts that exceed their total show a small remainder too, however far they exceed it.
        """
        smaller, larger = sorted((added, subtracted), key=sum)
        rounded_difference = sum(map(self.round, larger)) - sum(map(self.round, smaller))
        return min(sum(larger) - sum(smaller), rounded_difference) < self.threshold


@dataclass(eq=False, slots=True)
class Count:
    """The size of one group of patients, however many tables show it."""

    value: int
    priority: tuple[int, ...] = ()
    """Of two counts that would protect a sum, the one with the lower priority is withheld."""
    wholes: Sequence[Count] = ()
    """Its denominators. It is withheld if one of them is, or if it leaves a small complement of one."""
    requires: list[Count] = field(default_factory=list)
    """Other counts without which it is withheld."""


@dataclass(frozen=True, slots=True)
class Sum:
    """`total` is the sum of `parts`, plus an unreleased group of patients if `has_remainder`."""

    total: Count
    parts: Sequence[Count]
    has_remainder: bool = False


def suppress_counts(
    counts: Sequence[Count], sums: Iterable[Sum], policy: Policy, forced: Collection[Count] = ()
) -> set[Count]:
    """Return the counts to withhold: `forced`, the small ones, and those that would give either back."""
    dependents = defaultdict(list)
    for count in counts:
        for required in (*count.wholes, *count.requires):
            dependents[required].append(count)
    withheld: set[Count] = set()

    def withhold(count: Count) -> None:
        if count not in withheld:
            withheld.add(count)
            for dependent in dependents.get(count, ()):
                withhold(dependent)

    for count in counts:
        has_small_complement = any(policy.is_small_difference([whole.value], [count.value]) for whole in count.wholes)
        if count in forced or count.value < policy.threshold or has_small_complement:
            withhold(count)

    # A withheld whole often protects the sums of its shares, and a short sum the longer ones that contain it.
    ordered_sums = sorted(sums, key=lambda sum_: (not sum_.has_remainder, _get_depth(sum_.total), len(sum_.parts)))
    previous_size = -1
    while len(withheld) > previous_size:
        previous_size = len(withheld)
        for sum_ in ordered_sums:
            while _is_disclosive(sum_, withheld, policy):
                candidates = (count for count in (*sum_.parts, sum_.total) if count not in withheld)
                # A choice by exact value would tell which of two equal released values is the smaller.
                withhold(min(candidates, key=lambda count: (count.priority, policy.round(count.value))))
    return withheld


def _get_depth(count: Count) -> int:
    return 1 + _get_depth(count.wholes[0]) if count.wholes else 0


def _is_disclosive(sum_: Sum, withheld: set[Count], policy: Policy) -> bool:
    """Return whether subtraction gives a single withheld count, or a group below the threshold."""
    hidden = [part for part in sum_.parts if part in withheld]
    if sum_.total in withheld:
        return not hidden and not sum_.has_remainder
    if not sum_.has_remainder and len(hidden) < 2:
        return bool(hidden)
    shown = [part.value for part in sum_.parts if part not in withheld]
    if shown and policy.is_small_difference([sum_.total.value], shown):
        return True
    if sum_.has_remainder:
        return False
    # Only one set of small counts reaches their largest possible sum.
    if all(part.value == policy.threshold - 1 for part in hidden):
        return True
    # Shares of different wholes have complements, which add up too.
    shared = {None, sum_.total, *sum_.total.wholes}
    wholes = [part.wholes[0] if part.wholes else None for part in hidden]
    complement = sum(whole.value for whole in wholes if whole) - sum(part.value for part in hidden)
    return shared.isdisjoint(wholes) and complement < policy.threshold
