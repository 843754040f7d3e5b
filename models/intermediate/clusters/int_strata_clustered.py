"""One row per resample and stratum with a trajectory: its clusters, scores and network."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.stats.cluster_table import TRAJECTORY_COLUMNS, cluster_strata


def model(dbt: Any, session: Any) -> Any:
    dbt.ref("mltc_trajectories", "int_trajectory_limit_violations")  # Orders this model after the check.
    trajectories = dbt.ref("mltc_trajectories", "int_trajectories_selected").select(TRAJECTORY_COLUMNS).fetchall()
    return cluster_strata(trajectories, load_study_config(dbt.ref("mltc_trajectories", "settings")))
