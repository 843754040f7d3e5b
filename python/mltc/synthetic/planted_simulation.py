"""Simulates onsets and deaths in continuous time. A time is a float count of days from 1970-01-01."""

from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np
from numpy.random import Generator

from mltc.synthetic.planted_truth import (
    CONFOUNDER,
    DEATH,
    REFERENCE_AGE,
    REFERENCE_YEAR,
    Effect,
    HazardShape,
    PlantedTruth,
)
from mltc.synthetic.sampling import RECORDS_END, STUDY_START, YEAR, to_day_number

_LATE_REGISTRATION_SHARE = 0.4
_MEAN_REGISTERED_YEARS = 25
_FIRST_ONSET_AGE = 10
_CONFOUNDER_SHARE = 0.3


@dataclass(frozen=True)
class SimulatedPatients:
    """One element per patient, then one per onset up to the patient's `exit`."""

    is_male: np.ndarray
    has_confounder: np.ndarray
    birth: np.ndarray
    registration: np.ndarray
    exit: np.ndarray
    """The earliest of deregistration, death and RECORDS_END."""
    has_died: np.ndarray
    onset_patient: np.ndarray
    onset_condition: np.ndarray
    """An index into `PlantedTruth.outcomes`."""
    onset_time: np.ndarray


class _PoissonProcess:
    """Events in [start, end] for each patient, at a rate of `initial_rate` * exp(`slope` * (time - start))."""

    def __init__(self, initial_rate: np.ndarray, slope: float, start: np.ndarray, end: np.ndarray) -> None:
        self._start, self._slope = start, slope
        self._growth = np.expm1(slope * (end - start))
        self._cumulative_mean = np.cumsum(initial_rate * self._growth / slope)

    def draw_events(self, rng: Generator, multiplier: float) -> tuple[np.ndarray, np.ndarray]:
        total = self._cumulative_mean[-1]
        quantiles = np.sort(rng.random(rng.poisson(multiplier * total)))
        patient = np.searchsorted(self._cumulative_mean, total * quantiles, side="right")
        elapsed = np.log1p(rng.random(len(patient)) * self._growth[patient]) / self._slope
        return patient, self._start[patient] + elapsed


def simulate_patients(rng: Generator, truth: PlantedTruth, count: int, frailty_sd: float) -> SimulatedPatients:
    is_late = rng.random(count) < _LATE_REGISTRATION_SHARE
    first_observed = np.where(is_late, rng.integers(STUDY_START, to_day_number(2018, 1, 1), count), STUDY_START)
    birth = np.floor(first_observed - (18 + 67 * rng.beta(1.6, 2.2, count)) * YEAR)
    registration = np.where(is_late, first_observed, rng.integers(to_day_number(1985, 1, 1), STUDY_START, count))
    end = np.minimum(first_observed + 30 + rng.exponential(_MEAN_REGISTERED_YEARS * YEAR, count), RECORDS_END)
    is_male = rng.random(count) < 0.5
    has_confounder = rng.random(count) < _CONFOUNDER_SHARE
    log_frailty = rng.normal(0, frailty_sd, count)

    @cache
    def create_process(shape: HazardShape, is_death: bool) -> _PoissonProcess:
        # Patients are sampled alive, but with the diagnoses of their earlier life.
        start = first_observed if is_death else birth + _FIRST_ONSET_AGE * YEAR
        log_rate = (
            shape.age_slope * ((start - birth) / YEAR - REFERENCE_AGE)
            + shape.year_slope * (start - to_day_number(REFERENCE_YEAR, 1, 1)) / YEAR
            + shape.frailty_loading * log_frailty
            - (shape.frailty_loading * frailty_sd) ** 2 / 2
        )
        daily_rate = np.exp(log_rate) * np.where(is_male, shape.male_ratio, 1) / YEAR
        return _PoissonProcess(daily_rate, (shape.age_slope + shape.year_slope) / YEAR, start, end)

    exposures = {name for outcome in truth.outcomes.values() for effect in outcome.effects for name in effect.exposures}
    onsets = {CONFOUNDER: np.where(has_confounder, birth, np.inf)}
    patients, times = [], []
    for name, outcome in truth.outcomes.items():
        # Thinning: draw candidates at the highest possible rate, and accept each in proportion to its true rate.
        max_ratio = prod(max(effect.ratio, 1) for effect in outcome.effects)
        patient, time = create_process(outcome.shape, name == DEATH).draw_events(rng, outcome.rate * max_ratio)
        ratio = prod(_evaluate_effect(effect, onsets, patient, time) for effect in outcome.effects)
        is_accepted = rng.random(len(time)) * max_ratio < ratio
        onset = np.full(count, np.inf)
        np.minimum.at(onset, patient[is_accepted], time[is_accepted])
        if name in exposures or name == DEATH:
            onsets[name] = onset
        if name != DEATH:
            patients.append(np.flatnonzero(onset < np.inf))
            times.append(onset[patients[-1]])

    exit_time = np.minimum(end, onsets[DEATH])
    patient, time = np.concatenate(patients), np.concatenate(times)
    condition = np.repeat(np.arange(len(patients)), [len(part) for part in patients])
    is_observed = time <= exit_time[patient]
    return SimulatedPatients(
        is_male=is_male,
        has_confounder=has_confounder,
        birth=birth,
        registration=np.maximum(registration, birth),
        exit=exit_time,
        has_died=onsets[DEATH] <= end,
        onset_patient=patient[is_observed],
        onset_condition=condition[is_observed],
        onset_time=time[is_observed],
    )


def _evaluate_effect(
    effect: Effect, onsets: dict[str, np.ndarray], patient: np.ndarray, time: np.ndarray
) -> np.ndarray:
    """The effect's ratio where it applies to `patient` at `time`, and 1 elsewhere."""
    exposure_times = np.array([onsets[name][patient] for name in effect.exposures])
    years = (time - exposure_times.max(axis=0)) / YEAR
    applies = (effect.years[0] < years) & (years <= effect.years[1])
    if effect.is_ordered:
        applies &= (exposure_times[:-1] < exposure_times[1:]).all(axis=0)
    return np.where(applies, effect.ratio, 1)
