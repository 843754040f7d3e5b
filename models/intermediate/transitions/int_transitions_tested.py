"""One row per resample, stratum and estimated pair, with its tests."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.stats.transitions import assess_transitions


def model(dbt: Any, session: Any) -> Any:
    estimates = dbt.ref("mltc_trajectories", "int_transitions_estimated")
    estimates = estimates.select("resample, stratum_number, from_number, to_number, n_events, ratio.*")
    family_sizes = dbt.ref("mltc_trajectories", "int_transitions_counted")
    family_sizes = family_sizes.aggregate("resample, stratum_number, count(*) as tested_count")
    study = load_study_config(dbt.ref("mltc_trajectories", "settings"))
    return assess_transitions(estimates.df(), family_sizes.df(), study)
