"""One row per ordered pair that is to be estimated exactly."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.stats.transition_screen import screen_transitions


def model(dbt: Any, session: Any) -> Any:
    condition_time = dbt.ref("mltc_trajectories", "int_condition_time_summed")
    tested_pairs = dbt.ref("mltc_trajectories", "int_transitions_counted")
    study = load_study_config(dbt.ref("mltc_trajectories", "settings"))
    numbers = [number for (number,) in condition_time.select("condition_number").distinct().fetchall()]
    return screen_transitions(numbers, condition_time.filter("is_full_level").df(), tested_pairs.df(), study)
