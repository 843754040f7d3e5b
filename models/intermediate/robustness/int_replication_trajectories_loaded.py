"""One row per trajectory that `replicate` names."""

from typing import Any

from mltc.dbt.model_support import capture_validation_errors, load_study_config
from mltc.stats.trajectory_file import load_replication_trajectories


def model(dbt: Any, session: Any) -> Any:
    study = load_study_config(dbt.ref("mltc_trajectories", "settings"))
    paper_rows = dbt.ref("mltc_trajectories", "paper_trajectories").to_arrow_table().to_pylist()
    conditions = dbt.ref("mltc_trajectories", "conditions").filter("is_studied")
    ids_by_name = dict(conditions.select("name, condition").order("all").fetchall())
    return capture_validation_errors(lambda: load_replication_trajectories(study, paper_rows, ids_by_name))
