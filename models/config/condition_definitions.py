"""One row per condition or flag that the study defines, with its rules."""

from typing import Any

from mltc.codelists import resolve_codelists
from mltc.dbt.model_support import capture_validation_errors, load_study_config


def model(dbt: Any, session: Any) -> Any:
    study = load_study_config(dbt.ref("mltc_trajectories", "settings"))
    return capture_validation_errors(lambda: resolve_codelists(study).build_nested_table())
