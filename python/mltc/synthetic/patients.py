"""Samples the demographics and true first diagnoses of the cohort that is calibrated to the paper."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.random import Generator

from mltc.synthetic.calibration import CONDITIONS, PAPER_PATIENTS, RECURRENCE_DAYS, StratumModel, fit_strata
from mltc.synthetic.sampling import (
    NEVER,
    RECORDS_END,
    RECORDS_START,
    STUDY_END,
    STUDY_START,
    YEAR,
    sample_categories,
    sample_integers,
)


class Exclusion(IntEnum):
    """The step of the paper's cohort flow that excludes a patient, other than having no condition."""

    NONE = 0
    NO_BIRTH_DATE = 1
    SEX_NOT_KNOWN = 2
    TOO_YOUNG = 3
    DIED_BEFORE = 4
    NOT_REGISTERED = 5
    NO_DISABILITY = 6


_EXCLUDED_SHARES = {
    Exclusion.NO_BIRTH_DATE: 0.005,
    Exclusion.SEX_NOT_KNOWN: 0.005,
    Exclusion.TOO_YOUNG: 0.025,
    Exclusion.DIED_BEFORE: 0.015,
    Exclusion.NOT_REGISTERED: 0.02,
    Exclusion.NO_DISABILITY: 0.1,
}
# Table S3 of the paper. The last element of each list is the unknown category.
ETHNIC_GROUPS = ["White", "Mixed", "Asian", "Black", "Other", None]
_ETHNIC_COUNTS = [9161, 15, 179, 43, 33, 3638]
_QUINTILE_COUNTS = [3195, 2582, 2087, 1949, 1346, 1910]
_RARER_WITHOUT_DISABILITY = {"cerebral_palsy": 0.05, "epilepsy": 0.1, "dysphagia": 0.3, "dementia": 0.4}
_FIRST_MONDAY = 4


@dataclass(frozen=True)
class Patients:
    """Each array has one element for each patient."""

    id: np.ndarray
    exclusion: np.ndarray
    stratum: np.ndarray
    is_male: np.ndarray
    birth: np.ndarray
    death: np.ndarray
    start: np.ndarray
    """First diagnoses fall in [start, end]."""
    end: np.ndarray
    ethnic_group: np.ndarray
    quintile: np.ndarray
    """From 1, the most deprived, to 5; 6 is unknown."""
    diagnosis_days: np.ndarray
    """The day of first diagnosis or NEVER, with a column for each condition."""
    has_birth_month: bool = True

    def __len__(self) -> int:
        return len(self.id)

    @property
    def condition_count(self) -> np.ndarray:
        return (self.diagnosis_days != NEVER).sum(axis=1)

    @property
    def records_start(self) -> np.ndarray:
        return np.maximum(self.birth, RECORDS_START)

    @property
    def records_end(self) -> np.ndarray:
        return np.minimum(self.death, RECORDS_END)


def sample_patients(rng: Generator, cohort_size: int, id_offset: int = 0) -> Patients:
    """About `cohort_size` eligible patients, plus those that the cohort flow excludes."""
    stratum, exclusion, has_condition = _sample_conditions(rng, cohort_size)
    count = len(exclusion)
    is_male = np.array([model.name.startswith("male") for model in fit_strata()])[stratum]
    is_older = np.array([model.name.endswith("45_plus") for model in fit_strata()])[stratum]
    condition_count = has_condition.sum(axis=1)

    start = np.full(count, STUDY_START, dtype=np.int32)
    start[exclusion == Exclusion.DIED_BEFORE] = RECORDS_START
    start += (exclusion == Exclusion.NOT_REGISTERED) * rng.integers(1, 3000, count, dtype=np.int32)
    odds = np.exp(
        np.where(is_older, -1.05, -2.9) + 0.14 * condition_count - 0.7 * (exclusion == Exclusion.NO_DISABILITY)
    )
    last = np.where(exclusion == Exclusion.DIED_BEFORE, STUDY_START - 1, RECORDS_END)
    # Patients with many diagnoses die later, since diagnoses take time to accumulate.
    survival_fraction = rng.beta(1.2 + 0.15 * condition_count, 1)
    dies = (rng.random(count) < odds / (1 + odds)) | (exclusion == Exclusion.DIED_BEFORE)
    death = np.where(dies, start + 400 + survival_fraction * (last - start - 400), NEVER).astype(np.int32)
    end = np.minimum(death, STUDY_END)

    diagnosis_days = _sample_diagnosis_days(rng, has_condition, stratum, start, end)
    birth = _sample_births(rng, diagnosis_days, start, is_older, dies)
    young = np.flatnonzero(exclusion == Exclusion.TOO_YOUNG)
    birth[young] = STUDY_START - rng.integers(365, int(17.9 * YEAR), len(young))
    # SAIL records only the week of birth, so births fall on Mondays.
    birth -= (birth - _FIRST_MONDAY) % 7

    return Patients(
        id=scatter_ids(id_offset + np.arange(count)),
        exclusion=exclusion,
        stratum=stratum,
        is_male=is_male,
        birth=birth,
        death=death,
        start=start,
        end=end,
        ethnic_group=sample_categories(rng, _ETHNIC_COUNTS, count),
        quintile=sample_categories(rng, _QUINTILE_COUNTS, count) + 1,
        diagnosis_days=diagnosis_days,
    )


def coarsen_demographics(rng: Generator, patients: Patients) -> Patients:
    """Keep only what every layout can represent: the year of birth, and quintiles of equal size."""
    year = patients.birth.astype("datetime64[D]").astype("datetime64[Y]")
    first_of_july = (year + np.timedelta64(6, "M")).astype("datetime64[D]").astype(np.int32)
    known = rng.permutation(np.flatnonzero(patients.quintile <= 5))
    quintile = patients.quintile.copy()
    quintile[known] = np.arange(len(known)) % 5 + 1
    return replace(patients, birth=first_of_july, quintile=quintile, has_birth_month=False)


def _sample_conditions(rng: Generator, cohort_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each patient's stratum, exclusion and row of conditions."""
    stratum, exclusion, has_condition = [], [], []
    for number, model in enumerate(fit_strata()):
        size = model.size * cohort_size / PAPER_PATIENTS
        eligible = np.full(max(round(size), 1), Exclusion.NONE)
        sizes = [int(np.ceil(size * share)) for share in _EXCLUDED_SHARES.values()]
        for exclusions in (eligible, np.repeat(list(_EXCLUDED_SHARES), sizes)):
            stratum.append(np.full(len(exclusions), number))
            exclusion.append(exclusions)
            has_condition.append(_assign_by_liability(rng, model, len(exclusions)))
    all_exclusions, condition_matrix = np.concatenate(exclusion), np.concatenate(has_condition)
    others = np.flatnonzero(all_exclusions == Exclusion.NO_DISABILITY)
    kept = np.array([_RARER_WITHOUT_DISABILITY.get(condition, 0.8) for condition in CONDITIONS])
    condition_matrix[others] &= rng.random((len(others), len(kept))) < kept
    return np.concatenate(stratum), all_exclusions, condition_matrix


def _assign_by_liability(rng: Generator, model: StratumModel, count: int) -> np.ndarray:
    """Gives each condition to a quota of patients, so that prevalence does not vary with the seed."""
    liability = model.mixing @ rng.standard_normal((len(CONDITIONS), count))
    quotas = (model.prevalence * count + rng.random(len(CONDITIONS))).astype(int)
    has_condition = np.zeros((count, len(CONDITIONS)), dtype=bool)
    for condition in np.flatnonzero(quotas):
        quota = quotas[condition]
        has_condition[np.argpartition(liability[condition], -quota)[-quota:], condition] = True
    return has_condition


def _sample_diagnosis_days(
    rng: Generator, has_condition: np.ndarray, stratum: np.ndarray, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    patient, condition = np.nonzero(has_condition)
    onset_shift = np.array([model.onset_shift for model in fit_strata()])[stratum[patient], condition]
    position = 1 / (1 + np.exp(-1.5 * (onset_shift + rng.standard_normal(len(patient)))))
    # A condition that must recur needs time left for its second record.
    time_to_recur = np.array([RECURRENCE_DAYS.get(name, (0, 0))[0] for name in CONDITIONS])
    diagnosis_days = np.full(has_condition.shape, NEVER, dtype=np.int32)
    diagnosis_days[patient, condition] = start[patient] + position * ((end - start)[patient] - time_to_recur[condition])
    return diagnosis_days


def _sample_births(
    rng: Generator, diagnosis_days: np.ndarray, start: np.ndarray, is_older: np.ndarray, dies: np.ndarray
) -> np.ndarray:
    """Derives births from the median day of diagnosis, because the age on that day determines the stratum."""
    ordered = np.sort(diagnosis_days, axis=1)
    condition_count = (diagnosis_days != NEVER).sum(axis=1)
    all_indices = np.arange(len(start))
    median_day = (ordered[all_indices, (condition_count - 1) // 2] + ordered[all_indices, condition_count // 2]) // 2
    median_day = np.where(condition_count > 0, median_day, start)
    birth_if_45 = median_day - int(45 * YEAR)
    younger = sample_integers(rng, birth_if_45 + 10, np.full(len(start), STUDY_START - int(18 * YEAR) - 3))
    younger = np.minimum(younger, start - int(18 * YEAR) - 3)
    years_over = 45 * rng.beta(1.1 + 0.03 * condition_count + 0.9 * dies, 3.6)
    # Caps the age of survivors at about 100.
    years_over = np.where(dies, years_over, np.minimum(years_over, 33))
    return np.where(is_older, birth_if_45 - 3 - years_over * YEAR, younger).astype(np.int32)


def scatter_ids(numbers: np.ndarray) -> np.ndarray:
    """Distinct ten-digit ids in no order, like encrypted keys. The modulus is prime, so none repeats."""
    return 1_000_000_000 + (numbers.astype(np.int64) + 1) * 618_033_989 % 999_999_937
