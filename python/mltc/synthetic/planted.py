"""Writes a population with planted transitions as a `standard` extract, with its study file and its truth."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from mltc.synthetic.calibration import LABELS, RECURRENCE_DAYS
from mltc.synthetic.codes import build_code_pools
from mltc.synthetic.events import ACUTE_OFFSET, UNRELATED
from mltc.synthetic.files import BATCH_PATIENT_COUNT, validate_size, write_files
from mltc.synthetic.layouts.columns import to_date_array, to_text_array
from mltc.synthetic.patients import scatter_ids
from mltc.synthetic.planted_simulation import SimulatedPatients, simulate_patients
from mltc.synthetic.planted_truth import (
    COHORT_CONDITION,
    CONFOUNDER,
    DEATH,
    PlantedParameters,
    PlantedTruth,
    Transition,
    derive_truth,
)
from mltc.synthetic.sampling import NEVER, RECORDS_END, sample_integers, sample_repeats

_HOSPITAL_SHARE = 0.25
# Of the diagnoses made before registration, the share that keep their own date.
_BACKDATED_SHARE = 0.3
_HISTORY_ENTRY_DAYS = 60


def write_planted_extract(
    directory: Path,
    parameters: PlantedParameters,
    file_format: str | None = None,
    records_per_patient: int | None = None,
    progress: Callable[[int], None] = lambda patient_count: None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write `extract/`, `study.yml` and `truth.csv` in `directory`, and return the path of the study file.

    With `records_per_patient`, GP records that name no condition are added up to that mean.
    """
    validate_size(parameters.patient_count, records_per_patient)
    truth = derive_truth(parameters)

    def generate_batches() -> Iterator[dict[str, pa.Table]]:
        for offset in range(0, parameters.patient_count, BATCH_PATIENT_COUNT):
            count = min(BATCH_PATIENT_COUNT, parameters.patient_count - offset)
            patient_rng, record_rng = np.random.default_rng([parameters.seed, offset]).spawn(2)
            patients = simulate_patients(patient_rng, truth, count, parameters.frailty_sd)
            ids = scatter_ids(offset + np.arange(count))
            yield _build_patient_tables(record_rng, patients, ids, truth) | _build_event_tables(
                record_rng, patients, ids, truth, parameters.uses_categories, count * (records_per_patient or 0)
            )
            progress(offset + count)

    settings = {"method": "incidence", "layout": "standard", "data": "extract", "cohort": "everyone"}
    if parameters.has_cohort:
        settings |= {"cohort": COHORT_CONDITION, "comparison_group": "true"}
    if parameters.uses_categories:
        settings["condition_set"] = "icd10_categories"
    return write_files(
        directory,
        generate_batches(),
        file_format or "parquet",
        settings,
        f"`mltc synth --planted` for {parameters.patient_count:,} patients, with seed {parameters.seed}",
        {"truth.csv": "".join(",".join(map(str, row)) + "\n" for row in [Transition._fields, *truth.transitions])},
        overwrite,
    )


def _floor_to_days(times: np.ndarray) -> np.ndarray:
    return np.floor(times).astype(np.int32)


def _build_patient_tables(
    rng: Generator, patients: SimulatedPatients, ids: np.ndarray, truth: PlantedTruth
) -> dict[str, pa.Table]:
    exit_day = _floor_to_days(patients.exit)
    demographics = {
        "patient_id": ids,
        "sex": to_text_array(patients.is_male.astype(int), ["female", "male"]),
        "birth_date": to_date_array(_floor_to_days(patients.birth)),
        "deprivation_quintile": rng.integers(1, 6, len(ids), dtype=np.int32),
    }
    if truth.confounded_pair:
        demographics[CONFOUNDER] = to_text_array(patients.has_confounder.astype(int), ["no", "yes"])
    registrations = {
        "patient_id": ids,
        "start_date": to_date_array(_floor_to_days(patients.registration)),
        "end_date": to_date_array(np.where(exit_day < RECORDS_END, exit_day, NEVER)),
    }
    return {
        "patients": pa.table(demographics),
        "registrations": pa.table(registrations),
        "deaths": pa.table({"patient_id": ids, "death_date": to_date_array(exit_day)}).filter(patients.has_died),
    }


def _sample_records(
    rng: Generator, patients: SimulatedPatients, conditions: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The patient, condition index and day of each record that names a condition, and whether a hospital made it."""
    patient, condition = patients.onset_patient, patients.onset_condition
    onset = _floor_to_days(patients.onset_time)
    registration, exit_day = (_floor_to_days(times)[patient] for times in (patients.registration, patients.exit))
    # The true onset of a condition that must recur is its confirming record, so the first record precedes it.
    min_gap, max_gap = np.array([RECURRENCE_DAYS.get(name, (0, 0)) for name in conditions]).T
    gap = sample_integers(rng, min_gap[condition], (min_gap + max_gap)[condition] // 2)
    is_redated = (onset < registration) & (rng.random(len(onset)) >= _BACKDATED_SHARE)
    onset = np.where(is_redated, registration + gap + rng.integers(0, _HISTORY_ENTRY_DAYS, len(onset)), onset)

    recurring = np.flatnonzero(gap)
    later = sample_repeats(rng, 1.0 * (onset < exit_day))
    index = np.concatenate([np.arange(len(onset)), recurring, later])
    later_days = sample_integers(rng, np.maximum(onset, registration)[later], exit_day[later])
    days = np.concatenate([onset, (onset - gap)[recurring], later_days])
    is_observed = days <= exit_day[index]
    index, days = index[is_observed], days[is_observed]
    can_be_hospital = (gap[index] == 0) & (days > registration[index] + _HISTORY_ENTRY_DAYS)
    return patient[index], condition[index], days, can_be_hospital & (rng.random(len(days)) < _HOSPITAL_SHARE)


def _build_event_tables(
    rng: Generator,
    patients: SimulatedPatients,
    ids: np.ndarray,
    truth: PlantedTruth,
    uses_categories: bool,
    min_record_count: int,
) -> dict[str, pa.Table]:
    conditions = [name for name in truth.outcomes if name != DEATH]
    patient, condition, days, is_hospital = _sample_records(rng, patients, conditions)
    registration, exit_day = _floor_to_days(patients.registration), _floor_to_days(patients.exit)
    # The index after the last condition stands for a record that names none.
    padding = rng.integers(0, len(ids), max(min_record_count - len(days), 0))
    patient = np.concatenate([patient, padding])
    condition = np.concatenate([condition, np.full(len(padding), len(conditions))])
    days = np.concatenate([days, sample_integers(rng, registration[padding], exit_day[padding])])
    is_hospital = np.concatenate([is_hospital, np.zeros(len(padding), dtype=bool)])

    def build_events(rows: np.ndarray, system: int) -> pa.Table:
        columns = {"patient_id": ids[patient[rows]], "event_date": to_date_array(days[rows])}
        if uses_categories:
            codes = to_text_array(condition[rows], [f"{name.upper()}9" for name in conditions] + ["Z000"])
            return pa.table(columns | {"code": codes, "code_system": to_text_array(np.zeros_like(rows), ["icd10"])})
        # A code that itself says "chronic" would need no confirming record.
        code_groups = np.array(
            [LABELS.index(name) + ACUTE_OFFSET * (name in RECURRENCE_DAYS) for name in conditions] + [UNRELATED]
        )
        pool = build_code_pools()[system]
        return pa.table(
            columns | {"code": to_text_array(pool.sample_codes(rng, code_groups[condition[rows]]), pool.codes)}
        )

    admitted = np.flatnonzero(is_hospital)
    discharge = days[admitted] + rng.lognormal(0.9, 1.2, len(admitted)).astype(np.int32)
    stays = {
        "patient_id": ids[patient[admitted]],
        "admission_date": to_date_array(days[admitted]),
        "discharge_date": to_date_array(np.minimum(discharge, exit_day[patient[admitted]])),
    }
    return {
        "gp_events": build_events(rng.permutation(np.flatnonzero(~is_hospital)), 0),
        "hospital_diagnoses": build_events(rng.permutation(admitted), 1),
        "hospital_stays": pa.table(stays),
    }
