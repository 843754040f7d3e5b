"""Clustering, against scikit-learn on the full matrix and against hand-worked networks."""

import random
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import floyd_warshall
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_samples
from threadpoolctl import threadpool_limits

from mltc.config.analysis import AnalysisSettings
from mltc.paths import SEEDS
from mltc.stats.cluster_table import CLUSTERING_SCHEMA, cluster_strata
from mltc.stats.clustering import cluster_trajectories
from mltc.stats.network import count_edges


def run_clustering(patients, **settings):
    return cluster_trajectories(patients, AnalysisSettings(**{"min_trajectories_to_split": 1} | settings))


def generate_trajectories(count, length=3, conditions=25, seed=0, prefix="c"):
    generator, patients = random.Random(seed), {}
    while len(patients) < count:
        chosen = sorted(generator.sample(range(conditions), length))
        patients[tuple(f"{prefix}{number:02}" for number in chosen)] = generator.randint(10, 60)
    return patients


def read_paper_trajectories(stratum):
    rows = pd.read_csv(SEEDS / "paper_trajectories.csv").query("stratum == @stratum")
    return {(row.condition_1, row.condition_2, row.condition_3): row.n_patients for row in rows.itertuples()}


def build_dense_matrix(trajectories, inverse=False):
    names = sorted({name for trajectory in trajectories for name in trajectory})
    indices = np.array([[names.index(name) for name in trajectory] for trajectory in trajectories])
    frequency = np.zeros((len(names), len(names)))
    for row in indices:
        for start, end in pairwise(row):
            frequency[start, end] += 1
            frequency[end, start] += 1
    distance = floyd_warshall(np.where(frequency > 0, 1 / np.sqrt(frequency.clip(1)), 0))
    similarity = 1 / (distance + np.eye(len(names))) if inverse else 1 / (1 + distance)
    matrix = similarity[indices[:, None, :, None], indices[None, :, None, :]].mean(axis=(2, 3))
    np.fill_diagonal(matrix, 1)
    return matrix


@pytest.mark.parametrize(
    ("patients", "rule"),
    [
        (read_paper_trajectories("male_45_plus"), "shifted_inverse"),
        (read_paper_trajectories("female_under_45"), "inverse"),
        (generate_trajectories(120, length=5), "shifted_inverse"),
    ],
)
def test_clusters_scores_and_silhouettes_equal_scikit_learn(patients, rule):
    order = sorted(patients, key=lambda trajectory: (-patients[trajectory], trajectory))
    matrix = build_dense_matrix(order, inverse=rule == "inverse")
    with threadpool_limits(1):
        expected = {
            k: SpectralClustering(k, affinity="precomputed", random_state=7).fit_predict(matrix) for k in range(2, 11)
        }
    scores = {k: calinski_harabasz_score(matrix, labels) for k, labels in expected.items()}

    result = run_clustering(patients, condition_similarity=rule, random_seed=7)
    labels = [result.clusters[trajectory] for trajectory in order]
    assert result.scores == pytest.approx(scores)
    assert adjusted_rand_score(labels, expected[max(scores, key=scores.get)]) == 1
    silhouettes = silhouette_samples(1 - build_dense_matrix(order), labels, metric="precomputed")
    assert [result.silhouettes[trajectory] for trajectory in order] == pytest.approx(silhouettes)

    fixed = run_clustering(patients, condition_similarity=rule, random_seed=7, cluster_count=6).clusters
    assert adjusted_rand_score([fixed[trajectory] for trajectory in order], expected[6]) == 1
    summed = [sum(patients[key] for key in fixed if fixed[key] == number) for number in range(1, 7)]
    assert summed == sorted(summed, reverse=True)


def test_edge_rules():
    trajectories = [("a", "b", "c"), ("d", "a", "b"), ("b", "a", "e")]
    others = {("a", "d"): 1, ("a", "e"): 1, ("b", "c"): 1}
    assert count_edges(trajectories, "both_directions") == {("a", "b"): 3} | others
    assert count_edges(trajectories, "as_published") == {("a", "b"): 1} | others
    assert count_edges(trajectories[::-1], "as_published") == {("a", "b"): 2} | others


def test_row_order_and_threads_change_nothing():
    patients = generate_trajectories(400, conditions=40)
    with threadpool_limits(1):
        first = run_clustering(patients, edge_frequency="as_published")
    with threadpool_limits(4):
        second = run_clustering(dict(reversed(patients.items())), edge_frequency="as_published")
    assert (first.clusters, first.scores, first.silhouettes) == (
        second.clusters,
        second.scores,
        second.silhouettes,
    )


@pytest.mark.parametrize("component_count", [2, 3, 6])
def test_connected_components_are_the_clusters(component_count):
    patients = {}
    for component in range(component_count):
        patients |= generate_trajectories(40, conditions=9, seed=component, prefix="uvwxyz"[component])
    clusters = run_clustering(patients).clusters
    assert adjusted_rand_score([trajectory[0][0] for trajectory in clusters], list(clusters.values())) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "trajectories",
    [
        ["abc"],
        ["abc", "xyz"],
        ["abc", "def", "ghi", "jkl"],
        ["abc", "abd", "xyz"],
        ["abc", "acb", "bac", "bca", "cab", "cba"],
        list(combinations("abcde", 3)),
    ],
)
@pytest.mark.parametrize("cluster_count", [None, 2, 50])
def test_small_and_symmetric_strata_give_valid_clusters(trajectories, cluster_count):
    result = run_clustering(dict.fromkeys(map(tuple, trajectories), 10), cluster_count=cluster_count)
    best = max(result.scores, key=result.scores.get, default=1)
    assert set(result.clusters.values()) == set(range(1, min(cluster_count or best, len(trajectories)) + 1))
    assert list(result.scores) == list(range(2, len(trajectories)))
    assert all(0 <= score < np.inf for score in result.scores.values())
    assert all(-1 <= width <= 1 for width in result.silhouettes.values())


def test_a_small_stratum_is_one_cluster_but_keeps_its_scores():
    patients = generate_trajectories(100)
    unsplit = run_clustering(patients, min_trajectories_to_split=101, cluster_count=3)
    assert (set(unsplit.clusters.values()), unsplit.silhouettes, len(unsplit.scores)) == ({1}, {}, 9)
    assert set(run_clustering(patients, min_trajectories_to_split=100, cluster_count=3).clusters.values()) == {
        1,
        2,
        3,
    }


def test_the_network_of_two_unconnected_trajectories():
    rows = [(0, 1, 7, 12, ["a", "b", "c"]), (0, 1, 8, 10, ["x", "y", "z"])]
    [stratum] = cluster_strata(rows, AnalysisSettings()).to_pylist()
    found = {
        row["condition_a"] + row["condition_b"]: (row["distance"], row["similarity"]) for row in stratum["similarities"]
    }
    assert (found["ab"], found["ac"], found["ax"]) == ((1, 1 / 2), (2, 1 / 3), (None, 0))
    assert [tuple(row.values()) for row in stratum["trajectories"]] == [(7, 1, None), (8, 1, None)]


def test_small_components_are_pooled_so_that_a_large_one_is_still_split():
    halves = [generate_trajectories(40, conditions=9, prefix=prefix) for prefix in "ab"]
    small = {(f"x{index}", f"y{index}", f"{last}{index}"): 10 for index in range(12) for last in "wz"}
    clusters = run_clustering(halves[0] | halves[1] | small | {("a00", "a01", "b00"): 10}, cluster_count=3).clusters
    groups = [{clusters[trajectory] for trajectory in group} for group in (*halves, small)]
    assert sorted(map(tuple, groups)) == [(1,), (2,), (3,)]


def test_large_network_lists_similarities_only_for_edges():
    rows = [(0, 1, index, 10, [f"{prefix}{index}" for prefix in "abc"]) for index in range(200)]
    [stratum] = cluster_strata(rows, AnalysisSettings()).to_pylist()
    assert len(stratum["similarities"]) == len(stratum["edges"]) == 400


def test_no_trajectory_gives_a_typed_table():
    assert cluster_strata([], AnalysisSettings()) == CLUSTERING_SCHEMA.empty_table()
