"""Samples coded records, in the form that every layout is written from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mltc.synthetic.codes import CodePool, build_code_pools
from mltc.synthetic.events import UNRELATED, Periods, sample_condition_events, sample_registrations, sample_stays
from mltc.synthetic.patients import Patients
from mltc.synthetic.sampling import NEVER, sample_categories, sample_integers, sample_repeats

# Underlying causes of death. The weights are made up.
_CAUSES = {
    "J189": 14, "J690": 8, "I219": 8, "I259": 6, "I64X": 6, "Q909": 6, "F03X": 6, "G409": 4, "J449": 4,
    "G809": 3, "C189": 3, "C349": 3, "C509": 1, "C159": 2, "I509": 3, "G309": 3, "N390": 3, "A419": 2,
    "K566": 3, "E149": 2, "W79X": 2, "R99X": 1, None: 2,
}  # fmt: skip
CAUSES = list(_CAUSES)


class Events(NamedTuple):
    patient: np.ndarray
    day: np.ndarray
    code: np.ndarray
    """An index into the code pool."""

    def select_rows(self, rows: np.ndarray) -> Events:
        return Events(*(column[rows] for column in self))


@dataclass(frozen=True)
class Records:
    patients: Patients
    registrations: Periods
    stays: Periods
    gp_events: Events
    hospital_events: Events
    stay: np.ndarray
    """For each hospital event, its index in `stays`, or -1 at an outpatient clinic."""
    dead: np.ndarray
    cause: np.ndarray
    """For each element of `dead`, an index into CAUSES."""

    @property
    def admitted_events(self) -> Events:
        return self.hospital_events.select_rows(self.stay >= 0)

    @property
    def outpatient_events(self) -> Events:
        return self.hospital_events.select_rows(self.stay < 0)

    @property
    def is_certified(self) -> np.ndarray:
        """For each element of `dead`, whether a cause is recorded."""
        return self.cause != CAUSES.index(None)


def sample_records(rng: Generator, patients: Patients, record_count: int) -> Records:
    """About `record_count` coded records, or as many as the patients' conditions need."""
    read, icd = build_code_pools()
    registrations = sample_registrations(rng, patients)
    dead = np.flatnonzero(patients.death != NEVER)
    cause = sample_categories(rng, list(_CAUSES.values()), len(dead))
    patient, days, code_group = sample_condition_events(rng, patients, record_count / len(patients))

    # A code group with codes in only one system is recorded only by the service that uses that system.
    in_hospital = (rng.random(len(patient)) < 1.6 * len(patients) / len(patient)) & (days <= patients.death[patient])
    in_hospital = np.where(
        read.has_codes[code_group] == icd.has_codes[code_group], in_hospital, icd.has_codes[code_group]
    )
    is_admitted = in_hospital & (rng.random(len(patient)) < 0.85) & (days <= patients.death[patient])
    at_clinic = in_hospital & ~is_admitted

    stays = sample_stays(rng, patients, patient[is_admitted], days[is_admitted])
    other = np.concatenate([np.arange(len(stays)), sample_repeats(rng, np.full(len(stays), 0.5))])
    # Some diagnoses belong to a later episode of the stay.
    other_days = np.where(rng.random(len(other)) < 0.1, (stays.start + stays.end)[other] // 2, stays.start[other])
    hospital_events, order = _assign_codes(
        rng,
        icd,
        [patient[is_admitted], patient[at_clinic], stays.patient[other]],
        [days[is_admitted], days[at_clinic], other_days],
        [code_group[is_admitted], code_group[at_clinic], np.full(len(other), UNRELATED)],
    )
    stay = np.concatenate([np.arange(is_admitted.sum()), np.full(at_clinic.sum(), -1), other])[order]

    at_gp = ~in_hospital
    visit_patient, visit_days = _sample_routine_visits(rng, patients, max(record_count - len(stay) - at_gp.sum(), 0))
    gp_events, _ = _assign_codes(
        rng,
        read,
        [patient[at_gp], visit_patient],
        [days[at_gp], visit_days],
        [code_group[at_gp], np.full(len(visit_patient), UNRELATED, dtype=np.int32)],
    )
    return Records(patients, registrations, stays, gp_events, hospital_events, stay, dead, cause)


def _sample_routine_visits(rng: Generator, patients: Patients, count: int) -> tuple[np.ndarray, np.ndarray]:
    first, last = patients.records_start, patients.records_end
    weights = (2 + patients.condition_count) * (last - first) * rng.gamma(2, size=len(patients))
    patient = sample_repeats(rng, weights * (count / weights.sum()))
    return patient, sample_integers(rng, first[patient], last[patient])


def _assign_codes(
    rng: Generator, pool: CodePool, patients: list[np.ndarray], days: list[np.ndarray], code_groups: list[np.ndarray]
) -> tuple[Events, np.ndarray]:
    """Concatenate, code and shuffle the parts. Also returns the permutation."""
    code = pool.sample_codes(rng, np.concatenate(code_groups))
    order = rng.permutation(len(code))
    patient, day = (np.concatenate(parts, dtype=np.int32)[order] for parts in (patients, days))
    return Events(patient, day, code[order]), order
