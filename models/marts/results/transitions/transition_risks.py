"""One row per significant transition and horizon."""

from typing import Any

from mltc.stats.risks import estimate_transition_risks


def model(dbt: Any, session: Any) -> Any:
    transitions = dbt.ref("mltc_trajectories", "int_transition_exits_counted").to_arrow_table()
    [(has_deaths,)] = dbt.ref("mltc_trajectories", "available_inputs").select("has_deaths").fetchall()
    return estimate_transition_risks(transitions, has_deaths)
