"""Clusters the trajectories of one stratum."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from mltc.config.analysis import AnalysisSettings
from mltc.stats import network
from mltc.stats.exact_tests import Floats
from mltc.stats.network import EdgeFrequencies, Trajectory
from mltc.stats.similarity import Indices, TrajectorySimilarity
from mltc.stats.spectral import compute_labels, rank_groups

CANDIDATE_COUNTS = range(2, 11)
_get_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class Clustering:
    clusters: dict[Trajectory, int]
    """Numbered from 1 by descending summed patients."""
    silhouettes: dict[Trajectory, float]
    """Empty when there is one cluster."""
    scores: dict[int, float]
    """The Calinski-Harabasz score of each cluster count that was evaluated."""
    edges: EdgeFrequencies
    condition_indices: dict[str, int]
    """Each condition's row in `distances` and `similarities`."""
    distances: Floats
    similarities: Floats


def cluster_trajectories(
    patient_counts: Mapping[Trajectory, int], settings: AnalysisSettings, *, score_all_counts: bool = True
) -> Clustering:
    """Cluster one or more trajectories of equal length. `score_all_counts` also scores counts that cannot be chosen."""
    trajectories = sorted(patient_counts, key=lambda trajectory: (-patient_counts[trajectory], trajectory))
    edges = network.count_edges(trajectories, settings.edge_frequency)
    indices = {condition: index for index, condition in enumerate(sorted(set().union(*edges)))}
    distances = network.compute_distances(edges, indices)
    similarities = network.convert_to_similarities(distances, settings.condition_similarity)
    rows = np.array([[indices[condition] for condition in trajectory] for trajectory in trajectories])

    # Parallel sums round differently on different machines.
    with _get_thread_pools().limit(limits=1):
        labels, scores = _choose_labels(TrajectorySimilarity(rows, similarities), settings, score_all_counts)
        silhouettes = {}
        if labels.any():
            # 1/d can exceed 1, which would make the distance 1 − similarity negative.
            bounded = TrajectorySimilarity(rows, network.convert_to_similarities(distances, "shifted_inverse"))
            silhouettes = dict(zip(trajectories, bounded.compute_silhouettes(labels).tolist(), strict=True))

    numbers = rank_groups(labels, np.array([patient_counts[trajectory] for trajectory in trajectories], float)) + 1
    clusters = dict(zip(trajectories, numbers.tolist(), strict=True))
    return Clustering(clusters, silhouettes, scores, edges, indices, distances, similarities)


def _choose_labels(
    similarity: TrajectorySimilarity, settings: AnalysisSettings, score_all_counts: bool
) -> tuple[Indices, dict[int, float]]:
    size = similarity.size
    fixed_count = 1 if size < settings.min_trajectories_to_split else settings.cluster_count
    counts = {fixed_count or 1, *(CANDIDATE_COUNTS if score_all_counts or not fixed_count else ())}
    labels = compute_labels(similarity, [count for count in counts if 1 < count < size], settings.random_seed)
    scores = {count: similarity.compute_calinski_harabasz(labels[count]) for count in labels}

    chosen_count = fixed_count or max(scores, key=scores.__getitem__, default=1)
    if chosen_count in labels:
        return labels[chosen_count], scores
    return (np.zeros(size, np.intp) if chosen_count == 1 else np.arange(size)), scores
