"""Clusters each stratum of each resample into one nested row, which SQL models unnest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import isfinite
from typing import Any

import pyarrow as pa

from mltc.config.analysis import AnalysisSettings
from mltc.stats.clustering import Clustering, cluster_trajectories
from mltc.stats.network import Trajectory, compute_edge_length

# In a larger network, similarities are listed only for adjacent conditions.
MAX_CONDITIONS_FOR_ALL_SIMILARITIES = 500

_PAIR = {"condition_a": pa.string(), "condition_b": pa.string()}
_LIST_COLUMNS = {
    "trajectories": {"trajectory_id": pa.int32(), "cluster": pa.int32(), "silhouette": pa.float64()},
    "scores": {"cluster_count": pa.int32(), "calinski_harabasz": pa.float64()},
    "edges": _PAIR | {"trajectory_count": pa.int32(), "edge_length": pa.float64()},
    "similarities": _PAIR | {"distance": pa.float64(), "similarity": pa.float64()},
}
CLUSTERING_SCHEMA = pa.schema(
    {"resample": pa.int32(), "stratum_number": pa.int32(), "cluster_count": pa.int32()}
    | {name: pa.list_(pa.struct(fields)) for name, fields in _LIST_COLUMNS.items()}
)
TRAJECTORY_COLUMNS = "resample, stratum_number, trajectory_id, n_patients, conditions"


def cluster_strata(rows: Iterable[Sequence[Any]], settings: AnalysisSettings) -> pa.Table:
    """Return one row per resample and stratum in `rows`, which have `TRAJECTORY_COLUMNS`."""
    ids: dict[tuple[int, int], dict[Trajectory, int]] = defaultdict(dict)
    patient_counts: dict[tuple[int, int], dict[Trajectory, int]] = defaultdict(dict)
    for resample, stratum_number, trajectory_id, n_patients, conditions in rows:
        ids[resample, stratum_number][tuple(conditions)] = trajectory_id
        patient_counts[resample, stratum_number][tuple(conditions)] = n_patients

    results = []
    for resample, stratum_number in sorted(ids):
        is_observed = resample == 0
        counts = patient_counts[resample, stratum_number]
        clustering = cluster_trajectories(counts, settings, score_all_counts=is_observed)
        results.append(
            {
                "resample": resample,
                "stratum_number": stratum_number,
                "cluster_count": max(clustering.clusters.values()),
                "trajectories": [
                    (ids[resample, stratum_number][trajectory], cluster, clustering.silhouettes.get(trajectory))
                    for trajectory, cluster in clustering.clusters.items()
                ],
            }
            | (_build_diagnostics(clustering) if is_observed else {})
        )
    return pa.Table.from_pylist(results, schema=CLUSTERING_SCHEMA)


def _build_diagnostics(clustering: Clustering) -> dict[str, list[tuple[Any, ...]]]:
    indices, edges = clustering.condition_indices, clustering.edges
    similarities = []
    for first, second in combinations(indices, 2) if len(indices) <= MAX_CONDITIONS_FOR_ALL_SIMILARITIES else edges:
        cell = indices[first], indices[second]
        distance = clustering.distances[cell]
        similarities.append((first, second, distance if isfinite(distance) else None, clustering.similarities[cell]))
    return {
        "scores": list(clustering.scores.items()),
        "edges": [(*edge, frequency, compute_edge_length(frequency)) for edge, frequency in edges.items()],
        "similarities": similarities,
    }
