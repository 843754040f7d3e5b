"""Thresholds and choices for pairs, trajectories and clusters."""

from typing import Literal

from pydantic import Field

from mltc.config.base import Settings


class AnalysisSettings(Settings):
    """Pairs, trajectories and clusters"""

    min_gap_days: int = Field(183, ge=0)
    """The minimum days between two diagnoses for an ordered pair or a transition."""

    min_pair_patients: int = Field(10, ge=1)
    """Patients with both conditions, that far apart, needed to test a pair."""

    association_test: Literal["crude", "adjusted"] = "crude"
    """What decides significance: Fisher's test, or Cochran-Mantel-Haenszel over birth and follow-up bands."""

    correction: Literal["bonferroni", "benjamini_hochberg"] = "bonferroni"
    """The correction for the number of pairs tested in a stratum."""

    pair_alpha: float = Field(0.001, gt=0, le=1)
    """A pair is significant when its corrected p-value is below this."""

    positive_only: bool = False
    """Keeps pairs that are rarer than chance from being significant."""

    direction_alpha: float = Field(0.05, gt=0, le=1)
    """A significant pair has a direction when its binomial p-value is below this."""

    trajectory_steps: Literal["transitions", "pairs"] = "transitions"
    """Which test's significant steps form trajectories."""

    trajectory_length: int = Field(3, ge=3, le=5)
    """Conditions in a trajectory."""

    include_death_step: bool = False
    """Lets a trajectory end in death, which counts towards `trajectory_length`."""

    min_trajectory_patients: int = Field(10, ge=1)
    """Patients who must follow a trajectory for it to be kept."""

    edge_frequency: Literal["both_directions", "as_published"] = "both_directions"
    """How steps are counted in the network. `as_published` gives the paper's tables."""

    condition_similarity: Literal["shifted_inverse", "inverse"] = "shifted_inverse"
    """Similarity at distance d: `shifted_inverse` is 1/(1+d), `inverse` is 1/d."""

    cluster_count: int | None = Field(None, ge=1, le=50)
    """Fixes the number of clusters. Left out, the best Calinski-Harabasz score from 2 to 10 decides."""

    min_trajectories_to_split: int = Field(100, ge=1)
    """A stratum with fewer trajectories is one cluster, whatever `cluster_count` says."""

    resamples: int = Field(0, ge=0, le=1000)
    """How many times to resample the patients and repeat the analysis, to measure its stability."""

    random_seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the clustering and the resampling."""

    replicate: str | None = Field("paper", min_length=1)
    """Trajectories to look for here: `paper`, a CSV such as another release's trajectories.csv, or null."""
