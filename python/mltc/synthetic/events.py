"""Samples dated events, registrations and stays, before codes are assigned."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mltc.synthetic.calibration import CONDITIONS, LABELS, RECURRENCE_DAYS
from mltc.synthetic.patients import Exclusion, Patients
from mltc.synthetic.sampling import NEVER, RECORDS_END, STUDY_END, YEAR, sample_indices, sample_integers, sample_repeats

# A code group is an index into LABELS; that index plus ACUTE_OFFSET, for codes that do not say chronic; or UNRELATED.
ACUTE_OFFSET = len(LABELS)
UNRELATED = 2 * len(LABELS)

_CONDITION_RECORD_SHARE = 0.15


class ConditionEvents(NamedTuple):
    patient: np.ndarray
    day: np.ndarray
    code_group: np.ndarray


@dataclass(frozen=True)
class Periods:
    patient: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def __len__(self) -> int:
        return len(self.patient)


def sample_condition_events(rng: Generator, patients: Patients, records_per_patient: float) -> ConditionEvents:
    """Every event that names a condition or flag. None changes the date of a first diagnosis."""
    patient, condition = np.nonzero(patients.diagnosis_days != NEVER)
    first_diagnoses = ConditionEvents(patient, patients.diagnosis_days[patient, condition], condition)
    parts = [
        first_diagnoses,
        *_sample_flags(rng, patients),
        *(part for name in RECURRENCE_DAYS for part in _sample_recurrences(rng, patients, name)),
        *_sample_outside_follow_up(rng, patients, first_diagnoses),
    ]
    repeat_count = _CONDITION_RECORD_SHARE * records_per_patient * len(patients) - sum(
        len(part.patient) for part in parts
    )
    repeats = sample_repeats(rng, np.full(len(patient), max(repeat_count / max(len(patient), 1), 0.5)))
    days = sample_integers(rng, first_diagnoses.day[repeats], patients.records_end[patient[repeats]])
    parts.append(ConditionEvents(patient[repeats], days, condition[repeats]))
    return ConditionEvents(*(np.concatenate(column, dtype=np.int32) for column in zip(*parts, strict=True)))


def _create_events(code_group: int, patient: np.ndarray, days: np.ndarray) -> ConditionEvents:
    return ConditionEvents(patient, days, np.full(len(patient), code_group))


def _sample_flags(rng: Generator, patients: Patients) -> list[ConditionEvents]:
    has_disability = patients.exclusion != Exclusion.NO_DISABILITY
    is_young = patients.start - patients.birth < 35 * YEAR
    has_mental_illness = patients.diagnosis_days[:, CONDITIONS.index("mental_illness")] != NEVER
    shares = {
        "intellectual_disability": has_disability,
        "autism": (0.03 + 0.04 * is_young) * (1 + 0.6 * patients.is_male) * np.where(has_disability, 1, 0.15),
        "psychotropic_medication": 0.08 + 0.16 * has_mental_illness,
    }
    flags = []
    for name, share in shares.items():
        patient = sample_indices(rng, len(patients), share)
        first = patients.records_start if name == "intellectual_disability" else patients.start
        flags.append(
            _create_events(LABELS.index(name), patient, sample_integers(rng, first[patient], patients.end[patient]))
        )
    return flags


def _sample_recurrences(rng: Generator, patients: Patients, name: str) -> list[ConditionEvents]:
    """Confirming events for patients with the condition, and acute episodes, which must not count, for others."""
    condition = CONDITIONS.index(name)
    min_gap, max_gap = RECURRENCE_DAYS[name]
    first = patients.diagnosis_days[:, condition]
    cases = np.flatnonzero(first != NEVER)
    second = sample_integers(rng, first[cases] + min_gap, np.minimum(first[cases] + max_gap, patients.end[cases]))

    others = sample_indices(rng, len(patients), 0.06 * (first == NEVER))
    episode = sample_integers(rng, patients.start[others], patients.end[others])
    short_gap = rng.integers(1, min_gap, len(others))
    long_gap = rng.integers(max_gap + 1, 4 * max_gap, len(others))
    next_episode = episode + np.where(rng.random(len(others)) < 0.5, short_gap, long_gap)
    twice = sample_indices(rng, len(others), 0.4 * (next_episode <= patients.end[others]))
    return [
        _create_events(condition, cases, second),
        _create_events(condition + ACUTE_OFFSET, others, episode),
        _create_events(condition + ACUTE_OFFSET, others[twice], next_episode[twice]),
    ]


def _sample_outside_follow_up(
    rng: Generator, patients: Patients, first_diagnoses: ConditionEvents
) -> list[ConditionEvents]:
    """Records before entry, and ones after death or the study's end for conditions that are new."""
    earliest = patients.records_start[first_diagnoses.patient]
    start = patients.start[first_diagnoses.patient]
    earlier = sample_indices(rng, len(start), 0.15 * (earliest < start))
    before = ConditionEvents(
        first_diagnoses.patient[earlier],
        sample_integers(rng, earliest[earlier], start[earlier] - 1),
        first_diagnoses.code_group[earlier],
    )

    patient = sample_indices(rng, len(patients), 0.08)
    days = patients.end[patient] + rng.integers(1, RECORDS_END - STUDY_END, len(patient))
    common = [CONDITIONS.index(name) for name in ("anaemia", "cancer", "heart_failure", "stroke")]
    return [before, ConditionEvents(patient, days, rng.choice(common, len(patient)))]


def sample_registrations(rng: Generator, patients: Patients) -> Periods:
    """One period per patient, or two adjacent ones for a patient who changes practice."""
    all_indices = np.arange(len(patients))
    start = sample_integers(rng, np.maximum(patients.birth, patients.start - 9000), patients.start)
    start = np.where(patients.exclusion == Exclusion.NOT_REGISTERED, patients.start, start)
    movers = sample_indices(rng, len(patients), 0.25)
    moved = sample_integers(rng, start[movers], patients.end[movers] - 1)
    end = patients.death.copy()
    end[movers] = moved
    return Periods(
        np.concatenate([all_indices, movers]),
        np.concatenate([start, moved + 1]),
        np.concatenate([end, patients.death[movers]]),
    )


def sample_stays(rng: Generator, patients: Patients, patient: np.ndarray, admitted: np.ndarray) -> Periods:
    """The given admissions first and in order, then others, then transfers and overlapping spells."""
    last = patients.records_end
    others = sample_repeats(rng, 0.08 * patients.condition_count + 0.6 * (patients.death != NEVER))
    patient = np.concatenate([patient, others])
    admitted = np.concatenate([admitted, sample_integers(rng, patients.records_start[others], last[others])])

    def sample_discharge(patient: np.ndarray, admitted: np.ndarray) -> np.ndarray:
        nights = rng.lognormal(0.9 + 0.8 * (patients.death[patient] != NEVER), 1.35).astype(np.int32)
        return np.minimum(admitted + nights, last[patient])

    end = sample_discharge(patient, admitted)
    moved = sample_indices(rng, len(patient), 0.06)
    readmitted = np.maximum(end[moved] - rng.choice([0, 0, 0, 2], len(moved)), admitted[moved])
    return Periods(
        np.concatenate([patient, patient[moved]]),
        np.concatenate([admitted, readmitted]),
        np.concatenate([end, sample_discharge(patient[moved], readmitted)]),
    )
