"""The project's own input tables."""

import pyarrow as pa
from numpy.random import Generator

from mltc.synthetic.codes import CodePool, build_code_pools
from mltc.synthetic.events import Periods
from mltc.synthetic.layouts.columns import (
    encode_sexes,
    get_birth_dates,
    to_date_array,
    to_quintile_array,
    to_text_array,
)
from mltc.synthetic.patients import ETHNIC_GROUPS
from mltc.synthetic.records import CAUSES, Events, Records


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    patients = records.patients
    read, icd = build_code_pools()

    def build_events(events: Events, pool: CodePool) -> pa.Table:
        columns = {"event_date": to_date_array(events.day), "code": to_text_array(events.code, pool.spellings)}
        return pa.table({"patient_id": patients.id[events.patient]} | columns)

    def build_periods(periods: Periods, start: str, end: str) -> pa.Table:
        columns = {start: to_date_array(periods.start), end: to_date_array(periods.end)}
        return pa.table({"patient_id": patients.id[periods.patient]} | columns)

    return {
        "patients": pa.table(
            {
                "patient_id": patients.id,
                "sex": encode_sexes(patients, "male", "female", "unknown"),
                "birth_date": get_birth_dates(patients),
                "ethnic_group": to_text_array(patients.ethnic_group, ETHNIC_GROUPS),
                "deprivation_quintile": to_quintile_array(patients.quintile),
            }
        ),
        "gp_events": build_events(records.gp_events, read),
        "hospital_diagnoses": build_events(records.hospital_events, icd),
        "registrations": build_periods(records.registrations, "start_date", "end_date"),
        "hospital_stays": build_periods(records.stays, "admission_date", "discharge_date"),
        "deaths": pa.table(
            {
                "patient_id": patients.id[records.dead],
                "death_date": to_date_array(patients.death[records.dead]),
                "cause_code": to_text_array(records.cause, CAUSES),
            }
        ),
    }
