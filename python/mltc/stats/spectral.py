"""scikit-learn's spectral clustering, with one embedding for every cluster count."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.cluster import k_means

from mltc.stats.exact_tests import Floats
from mltc.stats.similarity import Indices, TrajectorySimilarity

_EIGENVALUE_TOLERANCE = 1e-9
# Moves the spectrum from [-1, 1] to [1, 3], above the 0 of deflated vectors. ARPACK's tolerance is relative.
_SHIFT = 2


def compute_labels(similarity: TrajectorySimilarity, counts: Sequence[int], seed: int) -> dict[int, Indices]:
    """Return zero-based labels for each cluster count. Each count must be in [2, `similarity.size`)."""
    if not counts:
        return {}
    eigenvalues, embedding = compute_embedding(similarity, max(counts), seed)
    component_count = len(np.unique(similarity.components))
    ambiguous_counts = [
        count
        for count in counts
        if component_count > count and eigenvalues[count - 1] - eigenvalues[count] < _EIGENVALUE_TOLERANCE
    ]
    labels = _pool_small_components(similarity, ambiguous_counts, seed)
    for count in set(counts) - labels.keys():
        random_state = np.random.RandomState(seed)
        # SpectralClustering draws the eigensolver's start vector first; this draw gives k-means the same state.
        random_state.uniform(size=similarity.size)
        labels[count] = k_means(embedding[:, :count], count, random_state=random_state, n_init=10)[1]
    return dict(sorted(labels.items()))


def compute_embedding(similarity: TrajectorySimilarity, dimension_count: int, seed: int) -> tuple[Floats, Floats]:
    """Return the `dimension_count` + 1 largest eigenvalues of the normalized affinity, and the embedding.

    The first k columns of the embedding are scikit-learn's embedding for k clusters.
    """
    size, random = similarity.size, np.random.default_rng(seed)
    degrees = similarity.multiply_off_diagonal(np.ones((size, 1)))
    is_isolated = np.bincount(similarity.components)[similarity.components] == 1
    scale = 1 / np.sqrt(np.where(is_isolated[:, None], 1, degrees))

    def solve_deflated(count: int, known_vectors: Floats) -> tuple[Floats, Floats]:
        def multiply(vector: Floats) -> Floats:
            column = vector.reshape(-1, 1)
            product = scale * similarity.multiply_off_diagonal(scale * column) + _SHIFT * column
            return product - known_vectors @ (known_vectors.T @ product)

        operator = LinearOperator((size, size), matvec=multiply, dtype=float)
        return eigsh(operator, count, which="LA", ncv=min(size, 2 * count + 30), tol=1e-12, rng=random)

    # Lanczos iteration can miss copies of a repeated eigenvalue. Search the orthogonal complement until it has none.
    values, vectors = solve_deflated(dimension_count, np.empty((size, 0)))
    while True:
        [next_value], next_vector = solve_deflated(1, vectors)
        smallest = values.argmin()
        if next_value < values[smallest] + _EIGENVALUE_TOLERANCE / 2:
            order = np.argsort(-values, kind="stable")
            return np.append(values[order], next_value) - _SHIFT, scale * vectors[:, order]
        values[smallest], vectors[:, smallest] = next_value, next_vector[:, 0]


def _pool_small_components(similarity: TrajectorySimilarity, counts: Sequence[int], seed: int) -> dict[int, Indices]:
    """Label a network that has more components than clusters, where the embedding would group them arbitrarily.

    Components below the mean cluster size form one cluster, and the others are clustered without them.
    If too little remains, the largest components are one cluster each.
    """
    ranks = rank_groups(similarity.components, np.ones(similarity.size))
    sizes = np.bincount(ranks)
    labels, counts_by_large_count = {}, defaultdict(list)
    for count in counts:
        labels[count] = np.minimum(ranks, count - 1)
        large_sizes = sizes[sizes * count >= similarity.size]
        if large_sizes.sum() >= count > 2:
            counts_by_large_count[len(large_sizes)].append(count - 1)
    for large_count, remaining_counts in counts_by_large_count.items():
        rows = np.flatnonzero(ranks < large_count)
        for count, large_labels in compute_labels(similarity.select_rows(rows), remaining_counts, seed).items():
            labels[count + 1][:] = count
            labels[count + 1][rows] = large_labels
    return labels


def rank_groups(labels: Indices, weights: Floats) -> Indices:
    """Renumber groups from 0 by descending total weight; ties go to the group whose first row is earlier."""
    _, first_rows, groups = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((first_rows, -np.bincount(groups, weights))))[groups]
