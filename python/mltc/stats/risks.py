"""The Aalen-Johansen risk of an outcome, with death as a competing risk."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import ndtri

HORIZON_YEARS = (1, 5, 10)
_KEY = ["stratum", "from_condition", "to_condition"]
RISK_SCHEMA = pa.schema(
    {
        **dict.fromkeys(_KEY, pa.string()),
        "horizon_years": pa.int32(),
        **dict.fromkeys(["n_patients", "n_events", "n_deaths", "n_at_risk"], pa.int64()),
        **dict.fromkeys(["risk", "risk_low", "risk_high"], pa.float64()),
    }
)


class Risk(NamedTuple):
    risk: float
    risk_low: float | None
    risk_high: float | None


def estimate_transition_risks(transitions: pa.Table, has_deaths: bool) -> pa.Table:
    """`transitions.exits` lists, for each day after A, the patients who leave follow-up and the causes."""
    rows = [
        key | horizon | ({} if has_deaths else {"n_deaths": None})
        for key, exits in zip(transitions.select(_KEY).to_pylist(), transitions["exits"], strict=True)
        for horizon in _summarize_horizons(exits.values)
    ]
    return pa.Table.from_pylist(rows, RISK_SCHEMA)


def estimate_risk(at_risk: NDArray[np.float64], events: NDArray[np.float64], deaths: NDArray[np.float64]) -> Risk:
    """The risk by the last of some ordered times, with the delta-method 95% interval on the log-log scale."""
    hazard, exit_hazard = events / at_risk, (events + deaths) / at_risk
    prior_survival = np.cumprod(np.concatenate([[1], 1 - exit_hazard[:-1]]))
    increments = prior_survival * hazard
    risk = float(increments.sum())
    if not 0 < risk < 1 - 1e-12:
        return Risk(min(risk, 1), None, None)
    later_risk = risk - increments.cumsum()
    survivors = np.maximum(at_risk - events - deaths, 1)
    variance = np.sum(
        later_risk**2 * exit_hazard / survivors
        + prior_survival * increments * (1 - hazard) / at_risk
        - 2 * later_risk * increments / at_risk
    )
    spread = np.exp(ndtri(0.975) * np.sqrt(variance) / (risk * -np.log(risk)))
    return Risk(risk, float(risk**spread), float(risk ** (1 / spread)))


def _summarize_horizons(exits: pa.StructArray) -> Iterator[dict[str, float | None]]:
    order = np.argsort(exits.field("exit_day"))
    days, exit_counts, deaths, events = (
        exits.field(name).to_numpy()[order] for name in ("exit_day", "n_exits", "n_deaths", "n_events")
    )
    at_risk = exit_counts[::-1].cumsum()[::-1].astype(float)
    for years in HORIZON_YEARS:
        horizon_day = int(years * 365.25)
        elapsed = (days <= horizon_day) & (exit_counts > 0)
        n_at_risk = exit_counts[days >= horizon_day].sum()
        yield {
            "horizon_years": years,
            "n_patients": exit_counts.sum(),
            "n_events": events[elapsed].sum(),
            "n_deaths": deaths[elapsed].sum(),
            "n_at_risk": n_at_risk,
            # Past the longest follow-up, the risk is unknown.
            **(estimate_risk(at_risk[elapsed], events[elapsed], deaths[elapsed])._asdict() if n_at_risk else {}),
        }
