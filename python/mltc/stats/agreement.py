"""Agreement between two runs, A and B, within one stratum."""

from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from sklearn.metrics import adjusted_rand_score

from mltc.stats.network import Trajectory


@dataclass(frozen=True)
class StratumResults:
    transitions: set[Trajectory] = field(default_factory=set)
    pairs: dict[tuple[str, ...], str] = field(default_factory=dict)
    """The direction of each significant pair, by its two conditions and its association."""
    clusters: dict[Trajectory, int] = field(default_factory=dict)


class Comparison(NamedTuple):
    measures: dict[str, int | str]
    differences: list[str]


def compare_transitions(a: StratumResults, b: StratumResults) -> Comparison:
    return _compare_paths(a.transitions, b.transitions)


def compare_pairs(a: StratumResults, b: StratumResults) -> Comparison:
    measures = _count_overlap(a.pairs.keys(), b.pairs.keys())
    differences = [
        f"{pair[0]}, {pair[1]} ({pair[2]}): {a.pairs.get(pair, 'absent')} in A, {b.pairs.get(pair, 'absent')} in B"
        for pair in sorted(a.pairs | b.pairs)
        if a.pairs.get(pair) != b.pairs.get(pair)
    ]
    return Comparison(measures | {"Same direction": len(a.pairs.items() & b.pairs.items())}, differences)


def compare_trajectories(a: StratumResults, b: StratumResults) -> Comparison:
    measures, differences = _compare_paths(a.clusters.keys(), b.clusters.keys())
    shared_sets = set(map(frozenset, a.clusters)) & set(map(frozenset, b.clusters))
    return Comparison(measures | {"Shared condition sets": len(shared_sets)}, differences)


def compare_clusters(a: StratumResults, b: StratumResults) -> Comparison:
    """The adjusted Rand index is over the trajectories in both runs."""
    shared = sorted(a.clusters.keys() & b.clusters.keys())
    labels = [[side.clusters[trajectory] for trajectory in shared] for side in (a, b)]
    # The index is 1 for two single-cluster labellings, which is not evidence of agreement.
    index = f"{adjusted_rand_score(*labels):.2f}" if any(len(set(side)) > 1 for side in labels) else "-"
    count_a, count_b = (len(set(side.clusters.values())) for side in (a, b))
    return Comparison({"A": count_a, "B": count_b, "Adjusted Rand index": index}, [])


def _compare_paths(a: Set[Trajectory], b: Set[Trajectory]) -> Comparison:
    differences = [f"{' > '.join(path)}: only in {'A' if path in a else 'B'}" for path in sorted(a ^ b)]
    return Comparison(_count_overlap(a, b), differences)


def _count_overlap(a: Set[object], b: Set[object]) -> dict[str, int | str]:
    return {"A": len(a), "B": len(b), "Both": len(a & b)}
