"""One row per outcome, with its rate in the cohort against the comparison group."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.stats.transitions import assess_comparison_rates


def model(dbt: Any, session: Any) -> Any:
    estimates = dbt.ref("mltc_trajectories", "int_comparison_rates_estimated").to_arrow_table()
    return assess_comparison_rates(estimates, load_study_config(dbt.ref("mltc_trajectories", "settings")))
