"""One row per fact needed to repeat the run."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.provenance import describe_run


def model(dbt: Any, session: Any) -> Any:
    return describe_run(
        load_study_config(dbt.ref("mltc_trajectories", "settings")),
        inputs=dbt.ref("mltc_trajectories", "available_inputs").to_arrow_table(),
        code_rules=dbt.ref("mltc_trajectories", "code_rules").order("all").fetchall(),
    )
