"""The undirected network of trajectory steps, and the condition similarities derived from it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from mltc.stats.exact_tests import Floats

type Trajectory = tuple[str, ...]
type EdgeFrequencies = dict[tuple[str, str], int]


def count_edges(trajectories: Sequence[Trajectory], rule: str) -> EdgeFrequencies:
    """Count the trajectories that contain each step. `as_published` expects descending patient counts."""
    steps = Counter(step for trajectory in trajectories for step in pairwise(trajectory))
    edges: EdgeFrequencies = {}
    for step, frequency in steps.items():
        edge = (min(step), max(step))
        # As published, the direction that first occurs later overwrites the other.
        edges[edge] = frequency if rule == "as_published" else frequency + edges.get(edge, 0)
    return dict(sorted(edges.items()))


def compute_edge_length(frequency: int) -> float:
    return frequency**-0.5


def compute_distances(edges: EdgeFrequencies, indices: dict[str, int]) -> Floats:
    """Return the matrix of shortest path lengths, ordered by `indices`; infinite where there is no path."""
    coordinates = [indices[first] for first, _ in edges], [indices[second] for _, second in edges]
    graph = coo_array((list(map(compute_edge_length, edges.values())), coordinates), shape=(len(indices),) * 2)
    distances = dijkstra(graph.tocsr(), directed=False)
    # The sums from the two ends of a path can differ in the last bit.
    return np.minimum(distances, distances.T)


def convert_to_similarities(distances: Floats, rule: str) -> Floats:
    if rule == "inverse":
        return 1 / np.where(distances == 0, 1, distances)
    return 1 / (1 + distances)
