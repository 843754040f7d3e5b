"""The spectral embedding against a dense solver, on sparse networks with repeated eigenvalues."""

import random

import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

from mltc.stats.network import compute_distances, convert_to_similarities, count_edges
from mltc.stats.similarity import TrajectorySimilarity
from mltc.stats.spectral import compute_embedding


def generate_network(seed):
    """Identical copies of a few random components; odd seeds join the copies at one condition."""
    generator, trajectories = random.Random(seed), set()
    for motif in range(generator.randint(1, 4)):
        condition_count = generator.randint(3, 9)
        paths = [generator.sample(range(condition_count), 3) for _ in range(generator.randint(1, 10))]
        for copy in range(generator.randint(2, 12)):
            names = [f"{motif}_{copy}_{number}" for number in range(condition_count)]
            names[0] = "shared" if seed % 2 else names[0]
            trajectories |= {tuple(names[number] for number in path) for path in paths}
    return sorted(trajectories)


@pytest.mark.parametrize("seeds", [range(80), pytest.param(range(80, 1500), marks=pytest.mark.slow)])
def test_embedding_equals_dense_solver(seeds):
    repeated_count = 0
    for seed in seeds:
        trajectories = generate_network(seed)
        indices = {condition: index for index, condition in enumerate(sorted(set().union(*trajectories)))}
        distances = compute_distances(count_edges(trajectories, "both_directions"), indices)
        conditions = convert_to_similarities(distances, "shifted_inverse")
        rows = np.array([[indices[condition] for condition in trajectory] for trajectory in trajectories])
        dense = conditions[rows[:, None, :, None], rows[None, :, None, :]].mean(axis=(2, 3))
        affinity, scale = laplacian(dense, normed=True, return_diag=True)
        affinity = np.diag(affinity.diagonal()) - affinity
        count = min(10, len(rows) - 1)
        expected = np.linalg.eigvalsh(affinity)[::-1][: count + 1]

        values, embedding = compute_embedding(TrajectorySimilarity(rows, conditions), count, seed)
        vectors = embedding * scale[:, None]
        assert values == pytest.approx(expected, abs=1e-8), seed
        assert np.allclose(affinity @ vectors, vectors * values[:count], atol=1e-8), seed
        assert np.allclose(vectors.T @ vectors, np.eye(count), atol=1e-8), seed
        repeated_count += (np.diff(expected) > -1e-9).any()
    assert repeated_count > len(seeds) / 2
