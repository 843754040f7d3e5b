"""An OMOP CDM 5.4 as an ETL of UK records produces it. Concept ids are local, and so are most concept codes."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from mltc.synthetic.codes import add_icd_dot, build_code_pools, translate_codes
from mltc.synthetic.layouts.columns import encode_sexes, split_birth_dates, to_date_array, to_text_array
from mltc.synthetic.patients import ETHNIC_GROUPS
from mltc.synthetic.records import CAUSES, Records
from mltc.synthetic.sampling import RECORDS_END

# OMOP reserves ids above two billion for local concepts.
_LOCAL_WARD = 2_000_000_001
_INPATIENT, _OUTPATIENT, _PSYCHIATRIC_FACILITY, _INTENSIVE_CARE = 9201, 9202, 8971, 32037
_HISTORY_OF_EVENT = 1340204
_RACES = {"White": 8527, "Asian": 8515, "Black": 8516}


class _Destination(IntEnum):
    CONDITION = 0
    OBSERVATION = 1
    HISTORY = 2
    DRUG = 3


class _Vocabulary(NamedTuple):
    """The lookup tables, then one element per code of the Read pool, the ICD-10 pool and CAUSES in turn."""

    tables: dict[str, pa.Table]
    source_value: list[str | None]
    source_concept: np.ndarray
    standard_concept: np.ndarray
    destination: np.ndarray


def build_lookup_tables() -> dict[str, pa.Table]:
    return _build_vocabulary().tables


@cache
def _build_vocabulary() -> _Vocabulary:
    read, icd = build_code_pools()
    concepts = {("Visit", "Ward"): _LOCAL_WARD}
    ancestors = {(_INPATIENT, _LOCAL_WARD)}

    def get_concept_id(vocabulary: str, code: str) -> int:
        return concepts.setdefault((vocabulary, code), _LOCAL_WARD + len(concepts))

    rows: list[tuple[str | None, int, int, _Destination]] = []
    for pool in (read, icd):
        equivalents = zip(translate_codes(pool, "snomed"), translate_codes(pool, "atc"), strict=True)
        for code, meaning, (snomed, atc) in zip(pool.codes, pool.meanings, equivalents, strict=True):
            index, is_drug, listed_code = len(rows), code[0].islower(), snomed or atc
            source_value = f"{code}00" if pool is read else add_icd_dot(code)
            source = get_concept_id("Read" if pool is read else "ICD10", source_value)
            standard = get_concept_id("RxNorm Extension" if is_drug else "SNOMED", f"{index + 1}9999999100")
            destination = _Destination.CONDITION
            if is_drug:
                destination = _Destination.DRUG
            elif pool is read and (code[0].isdigit() or ("intellectual_disability", False) in meaning):
                destination = _Destination.OBSERVATION
            if listed_code:
                listed = get_concept_id("ATC" if is_drug else "SNOMED", listed_code)
                # A quarter of the listed concepts are reached only through concept_ancestor, as drugs always are.
                if is_drug or index % 4 == 0:
                    ancestors.add((listed, standard))
                else:
                    standard = listed
                # Half of the codes have no source concept, and a source value that only the ETL understands.
                if index % 4 < 2:
                    source_value, source = f"local-{index}", 0
                if index % 8 == 1 and not is_drug:
                    destination = _Destination.HISTORY
            rows.append((source_value, source, standard, destination))
    for cause in CAUSES:
        rows.append((cause, get_concept_id("ICD10", add_icd_dot(cause)) if cause else 0, 0, _Destination.CONDITION))

    vocabularies, codes = zip(*concepts, strict=True)
    concept = {
        "concept_id": list(concepts.values()),
        "concept_name": pa.repeat("Synthetic concept", len(concepts)),
        "vocabulary_id": vocabularies,
        "standard_concept": [{"Read": None, "ICD10": None, "ATC": "C"}.get(name, "S") for name in vocabularies],
        "concept_code": codes,
    }
    ancestor_ids, descendant_ids = zip(*sorted(ancestors), strict=True)
    concept_ancestor = {"ancestor_concept_id": ancestor_ids, "descendant_concept_id": descendant_ids}
    source_values, *columns = zip(*rows, strict=True)
    tables = {"concept": pa.table(concept), "concept_ancestor": pa.table(concept_ancestor)}
    return _Vocabulary(tables, list(source_values), *map(np.array, columns))


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    patients, registrations, stays = records.patients, records.registrations, records.stays
    vocabulary = _build_vocabulary()
    read, icd = build_code_pools()
    hospital_events = records.hospital_events._replace(code=records.hospital_events.code + len(read.codes))
    patient, day, code = map(np.concatenate, zip(records.gp_events, hospital_events, strict=True))
    destination = vocabulary.destination[code]

    def build_rows(table: str, patient: np.ndarray, columns: dict) -> dict[str, pa.Table]:
        # Ids start from a patient's id, so that they are unique across batches.
        keys = {
            f"{table}_id": patients.id[0] * 100_000_000 + np.arange(len(patient)),
            "person_id": patients.id[patient],
        }
        return {table: pa.table(keys | columns)}

    def build_events(table: str, prefix: str, date: str, rows: np.ndarray, **overrides: np.ndarray) -> dict:
        columns = {
            f"{prefix}_concept_id": vocabulary.standard_concept[code[rows]],
            date: to_date_array(day[rows]),
            f"{prefix}_source_value": to_text_array(code[rows], vocabulary.source_value),
            f"{prefix}_source_concept_id": vocabulary.source_concept[code[rows]],
        }
        return build_rows(table, patient[rows], columns | overrides)

    is_observation = np.isin(destination, [_Destination.OBSERVATION, _Destination.HISTORY])
    is_history = destination[is_observation] == _Destination.HISTORY
    observed_concept = vocabulary.standard_concept[code[is_observation]]
    outpatient = records.outpatient_events
    stay_concepts = rng.choice([_INPATIENT, _PSYCHIATRIC_FACILITY, _INTENSIVE_CARE, _LOCAL_WARD], len(stays))
    cause = records.cause + len(read.codes) + len(icd.codes)
    year, month, day_of_month = split_birth_dates(patients)
    return {
        "person": pa.table(
            {
                "person_id": patients.id,
                "gender_concept_id": encode_sexes(patients, "8507", "8532", "0").cast(pa.int32()),
                "year_of_birth": year,
                "month_of_birth": month,
                "day_of_birth": day_of_month,
                "race_concept_id": np.array([_RACES.get(name or "", 0) for name in ETHNIC_GROUPS])[
                    patients.ethnic_group
                ],
                "race_source_value": to_text_array(patients.ethnic_group, ETHNIC_GROUPS),
            }
        ),
        **build_events(
            "condition_occurrence", "condition", "condition_start_date", destination == _Destination.CONDITION
        ),
        **build_events("drug_exposure", "drug", "drug_exposure_start_date", destination == _Destination.DRUG),
        **build_events(
            "observation",
            "observation",
            "observation_date",
            is_observation,
            observation_concept_id=np.where(is_history, _HISTORY_OF_EVENT, observed_concept),
            value_as_concept_id=pa.array(observed_concept, mask=~is_history),
        ),
        **build_rows(
            "observation_period",
            registrations.patient,
            {
                "observation_period_start_date": to_date_array(registrations.start),
                "observation_period_end_date": to_date_array(np.minimum(registrations.end, RECORDS_END)),
            },
        ),
        **build_rows(
            "visit_occurrence",
            np.concatenate([stays.patient, outpatient.patient]),
            {
                "visit_concept_id": np.concatenate([stay_concepts, np.full(len(outpatient.day), _OUTPATIENT)]),
                "visit_start_date": to_date_array(np.concatenate([stays.start, outpatient.day])),
                "visit_end_date": to_date_array(np.concatenate([stays.end, outpatient.day])),
            },
        ),
        "death": pa.table(
            {
                "person_id": patients.id[records.dead],
                "death_date": to_date_array(patients.death[records.dead]),
                "cause_concept_id": vocabulary.standard_concept[cause],
                "cause_source_value": to_text_array(cause, vocabulary.source_value),
                "cause_source_concept_id": vocabulary.source_concept[cause],
            }
        ),
    }
