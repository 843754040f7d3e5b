"""The trajectory similarity matrix as a low-rank operator.

With M the share of each condition in each trajectory and C the condition similarities, the matrix is
S = M·C·Mᵀ with its diagonal set to 1. It is never built: a product with it is linear in the trajectories.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mltc.stats.exact_tests import Floats

type Indices = NDArray[np.intp]


class TrajectorySimilarity:
    def __init__(self, condition_indices: Indices, condition_similarities: Floats) -> None:
        """`condition_indices` has one row per trajectory, which indexes `condition_similarities`."""
        self.size, length = condition_indices.shape
        self._condition_indices, self._condition_similarities = condition_indices, condition_similarities
        self._incidence = csr_array(
            (np.full(condition_indices.size, 1 / length), condition_indices.ravel(), np.arange(self.size + 1) * length),
            shape=(self.size, len(condition_similarities)),
        )
        self._incidence_transposed = self._incidence.T
        blocks = condition_similarities[condition_indices[:, :, None], condition_indices[:, None, :]]
        self._low_rank_diagonal = blocks.mean(axis=(1, 2))
        product = (self._incidence_transposed @ self._incidence) @ condition_similarities
        self._sum_of_squares = (product * product.T).sum() - (self._low_rank_diagonal**2).sum() + self.size
        # A connected component is identified by its first condition.
        self.components: Indices = (condition_similarities > 0).argmax(axis=1)[condition_indices[:, 0]]

    def select_rows(self, rows: Indices) -> Self:
        return type(self)(self._condition_indices[rows], self._condition_similarities)

    def multiply_off_diagonal(self, columns: Floats) -> Floats:
        """Return (S − I) · `columns`."""
        product = self._incidence @ (self._condition_similarities @ (self._incidence_transposed @ columns))
        return product - self._low_rank_diagonal[:, None] * columns

    def compute_calinski_harabasz(self, labels: Indices) -> float:
        """Score a clustering, with the rows of S as points."""
        sums, sizes = self._sum_by_cluster(labels)
        explained = ((sums**2).sum(axis=0) / sizes).sum()
        between = explained - (sums.sum(axis=1) ** 2).sum() / self.size
        within = self._sum_of_squares - explained
        if within <= 1e-12 * self._sum_of_squares:
            return 1.0  # scikit-learn's score for clusters of identical points.
        return float(between * (self.size - len(sizes)) / (within * (len(sizes) - 1)))

    def compute_silhouettes(self, labels: Indices) -> Floats:
        """Return each trajectory's silhouette at distance 1 − S; 0 in a singleton cluster."""
        sums, sizes = self._sum_by_cluster(labels)
        distances, own_cluster = sizes - sums, (np.arange(self.size), labels)
        within = distances[own_cluster] / np.maximum(sizes[labels] - 1, 1)
        distances[own_cluster] = np.inf
        nearest = (distances / sizes).min(axis=1)
        return np.where(sizes[labels] > 1, (nearest - within) / np.maximum(nearest, within), 0.0)

    def _sum_by_cluster(self, labels: Indices) -> tuple[Floats, Floats]:
        indicators = np.eye(labels.max() + 1)[labels]
        return self.multiply_off_diagonal(indicators) + indicators, indicators.sum(axis=0)
