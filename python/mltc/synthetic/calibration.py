"""Turns the paper's figures into one latent Gaussian model of conditions for each stratum."""

import csv
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import NormalDist

import numpy as np

from mltc.codelists import load_builtin_conditions


def _read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


_SEED = load_builtin_conditions()
# Conditions come before flags, so an index means the same in both lists.
CONDITIONS = [row.condition for row in _SEED if not row.is_flag]
LABELS = CONDITIONS + [row.condition for row in _SEED if row.is_flag]
RECURRENCE_DAYS = {
    row.condition: (row.recurrence_min_days, row.recurrence_max_days)
    for row in _SEED
    if row.recurrence_min_days and row.recurrence_max_days
}

PAPER_PATIENTS = 13069
# For each stratum, the correlation of pairs that the paper does not mention, and the share of patients whom
# the model then leaves with no condition. Tuned to Table 1's spread of condition counts and stratum sizes.
_TUNING = {
    "male_under_45": (0.16, 0.142),
    "male_45_plus": (0.145, 0.058),
    "female_under_45": (0.16, 0.101),
    "female_45_plus": (0.135, 0.036),
}
# These follow the cause of the disability more than general morbidity.
_WEAKLY_CORRELATED = ("cerebral_palsy", "dementia", "epilepsy", "thyroid_disorders", "tourette")
# The paper has no figure for this condition.
_POLYCYSTIC_OVARY_SHARE = {"female_under_45": 0.02, "female_45_plus": 0.002}
# A pair needs about 4.6 standard errors to be significant. One fitted at just that would fail half the time.
_PAIR_STANDARD_ERRORS = 6.6
_INVERSE_STANDARD_ERRORS = 7.5
_STEP_STANDARD_ERRORS = 5.8


@dataclass(frozen=True)
class StratumModel:
    name: str
    size: float
    """Patients to draw for the paper's cohort, counting those who turn out to have no condition."""
    prevalence: np.ndarray
    mixing: np.ndarray
    """Turns independent normal draws into correlated liabilities, one for each condition."""
    onset_shift: np.ndarray
    """How late in follow-up each condition tends to come, in standard deviations."""


@cache
def fit_strata() -> list[StratumModel]:
    directory = Path(__file__).parent / "paper"
    tables = [_read_rows(directory / f"{name}.csv") for name in ("prevalence", "top_pairs", "trajectories")]
    return [
        _fit_stratum(name, *([row for row in table if row["stratum"] == name] for table in tables)) for name in _TUNING
    ]


def _fit_stratum(
    name: str, counts: list[dict[str, str]], pairs: list[dict[str, str]], trajectories: list[dict[str, str]]
) -> StratumModel:
    background, share_without = _TUNING[name]
    cohort_size = int(counts[0]["n_stratum"])
    size = cohort_size / (1 - share_without)
    patients = {"polycystic_ovary_syndrome": _POLYCYSTIC_OVARY_SHARE.get(name, 0) * cohort_size}
    patients |= {row["condition"]: int(row["n_patients"]) for row in counts}
    n_with = np.array([patients.get(condition, 0) for condition in CONDITIONS])

    n_both, is_directed, steps = np.zeros((3, len(CONDITIONS), len(CONDITIONS)))
    for row in pairs:
        first, second = _get_condition_indices(row, 2)
        n_both[first, second] = n_both[second, first] = int(row["n_both"])
        is_directed[first, second] = row["is_directed"] == "True"
    for row in trajectories:
        for step in pairwise(_get_condition_indices(row, 3)):
            steps[step] += int(row["n_patients"])

    # Every step of a published trajectory was a significant pair, though its count is not given.
    expected = np.outer(n_with, n_with) / cohort_size
    error = np.sqrt(expected * np.outer(1 - n_with / cohort_size, 1 - n_with / cohort_size))
    excess = n_both - expected
    min_excess = np.where(excess > 0, _PAIR_STANDARD_ERRORS, _INVERSE_STANDARD_ERRORS) * error
    excess = np.sign(excess) * np.maximum(np.abs(excess), min_excess)
    excess = np.where(n_both > 0, excess, _STEP_STANDARD_ERRORS * error)
    fitted = _solve_tetrachoric(n_with / size, (expected + excess) / size)

    loading = np.where(np.isin(CONDITIONS, _WEAKLY_CORRELATED), 0.35, 1.0)
    correlation = background * np.outer(loading, loading)
    correlation = np.where(steps + steps.T > 0, np.maximum(fitted, correlation), correlation)
    correlation = np.where(n_both > 0, fitted, correlation)
    return StratumModel(
        name,
        size,
        n_with / size,
        _compute_mixing_matrix(correlation),
        _fit_onset_shifts(n_both > 0, is_directed, steps),
    )


def _get_condition_indices(row: dict[str, str], count: int) -> list[int]:
    return [CONDITIONS.index(row[f"condition_{number + 1}"]) for number in range(count)]


def _solve_tetrachoric(shares: np.ndarray, joint_shares: np.ndarray) -> np.ndarray:
    """The correlations at which thresholded normal pairs have these joint shares, by Plackett's identity."""
    thresholds = np.array([NormalDist().inv_cdf(max(share, 1e-6)) for share in shares])
    h, k = thresholds[:, None, None], thresholds[None, :, None]
    step = 0.005
    r = np.arange(step / 2, 0.8, step)
    excess = joint_shares - np.outer(shares, shares)
    sign = np.sign(excess)
    density = np.exp((2 * sign[..., None] * r * h * k - h**2 - k**2) / (2 * (1 - r**2)))
    integral = np.cumsum(density / (2 * np.pi * np.sqrt(1 - r**2)), axis=2) * step
    return sign * step * (integral < np.abs(excess)[..., None]).sum(axis=2)


def _compute_mixing_matrix(correlation: np.ndarray) -> np.ndarray:
    """The symmetric square root. Unlike eigenvectors it is unique, so a seed means the same everywhere."""
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh(correlation)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def _fit_onset_shifts(is_published: np.ndarray, is_directed: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A scale on which directed pairs are separated, undirected ones coincide, and trajectories ascend."""
    direction = is_directed - is_directed.T
    target = np.where(is_published, 0.55 * direction, 0.8 * (steps - steps.T) / (steps + steps.T + 10))
    weight = np.where(is_published, np.where(direction, 1, 2), 0.05 * (steps + steps.T > 0))
    onset_shift = np.zeros(len(CONDITIONS))
    for _ in range(200):
        residual = target - (onset_shift[None, :] - onset_shift[:, None])
        # A directed pair's separation may exceed its target.
        residual[residual * direction < 0] = 0
        onset_shift += 0.5 * (weight * residual).sum(axis=0) / (weight.sum(axis=0) + 0.05)
    return onset_shift
