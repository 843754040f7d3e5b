"""Disclosure control."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from mltc.config.base import Settings

PRESET_THRESHOLDS = {"default": 10, "opensafely": 8, "sacro": 10, "uk_llc": 10}
DEFAULT_ROUNDING = 5
# What a paper needs.
DEFAULT_TABLES = (
    *("provenance", "notes", "study_conditions", "stratum_summary", "cohort_flow", "baseline_characteristics"),
    *("characteristics", "prevalence", "condition_pairs", "transitions", "transition_windows", "transition_risks"),
    *("comparison_rates", "trajectories", "clusters", "cluster_conditions", "cluster_steps"),
)
OPTIONAL_TABLES = (
    *("condition_counts", "comparison", "cluster_systems", "causes_of_death", "cluster_survival"),
    *("cluster_survival_rates", "network_edges", "condition_similarities", "cluster_scores", "cluster_stability"),
    *("cluster_count_stability", "pair_stability", "transition_stability", "trajectory_stability", "replication"),
)


def validate_table_names[T: Collection[str]](names: T) -> T:
    if unknown := [name for name in names if name not in ("all", *DEFAULT_TABLES, *OPTIONAL_TABLES)]:
        choices = ", ".join(("all", "condition_pairs", "transitions", *OPTIONAL_TABLES))
        raise ValueError(f"table {unknown[0]!r} cannot be released; expected any of {choices}")
    return names


class ReleaseSettings(Settings):
    """Release"""

    release_preset: Literal["default", "opensafely", "sacro", "uk_llc"] = "default"
    """Whose rules to use. `opensafely` has a threshold of 8 and sums rounded cells for its totals; the others have
    10. All round to 5. Your environment's own output checker has the last word."""

    release_threshold: int | None = Field(None, ge=3, le=10_000)
    """Counts of patients below this are withheld from the release. Left out, the preset decides."""

    release_rounding: int | None = Field(None, ge=1, le=1_000)
    """Released counts are rounded to the nearest multiple of this. Left out, it is 5. Below 5, subtraction
    can give back a small count."""

    release_tables: Annotated[
        list[str],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        AfterValidator(validate_table_names),
    ] = Field([])
    """Tables to export besides those that a paper needs, or `all`. Naming `condition_pairs` or `transitions` adds
    their rows that are not significant."""
