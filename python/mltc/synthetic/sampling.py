"""Date constants and sampling functions. A day number counts from 1970-01-01."""

from datetime import date

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike


def to_day_number(year: int, month: int, day_of_month: int) -> int:
    return (date(year, month, day_of_month) - date(1970, 1, 1)).days


YEAR = 365.25
RECORDS_START = to_day_number(1990, 1, 1)
STUDY_START = to_day_number(2000, 1, 1)
STUDY_END = to_day_number(2021, 12, 31)
RECORDS_END = to_day_number(2022, 12, 31)
# The sentinel for a missing date; it sorts after every real one.
NEVER = to_day_number(9999, 12, 31)


def sample_integers(rng: Generator, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """One integer from each inclusive range [first, last]."""
    return rng.integers(first, last, endpoint=True, dtype=np.int32)


def sample_indices(rng: Generator, count: int, share: ArrayLike) -> np.ndarray:
    """The indices below `count`, each included with probability `share`."""
    return np.flatnonzero(rng.random(count) < np.asarray(share))


def sample_repeats(rng: Generator, means: np.ndarray) -> np.ndarray:
    """Each index of `means`, repeated a Poisson number of times."""
    return np.repeat(np.arange(len(means), dtype=np.int32), rng.poisson(means))


def sample_categories(rng: Generator, weights: ArrayLike, count: int) -> np.ndarray:
    shares = np.asarray(weights) / np.asarray(weights).sum()
    return rng.choice(len(shares), count, p=shares)
