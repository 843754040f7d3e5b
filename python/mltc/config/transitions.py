"""Thresholds and options for transitions."""

from typing import Literal

from pydantic import Field

from mltc.config.base import Settings


class TransitionSettings(Settings):
    """Transitions"""

    transition_alpha: float = Field(0.05, gt=0, le=1)
    """A transition is significant when its corrected p-value is below this, and it meets `min_rate_ratio`."""

    min_rate_ratio: float = Field(1.25, ge=1)
    """The smallest rate ratio of a significant transition."""

    max_unscreened_conditions: int = Field(100, ge=0, le=300)
    """With more conditions than this, pairs that provably cannot be significant are not estimated."""

    prefix_trajectories: Literal["supported", "all"] = "supported"
    """Which trajectories get a `prefix_rate_ratio`. `supported` means those whose steps are significant transitions,
    which is every one unless `trajectory_steps` is `pairs`. `all` then takes much longer on a large cohort."""
