"""CPRD GOLD files. Medical and product codes are invented."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from mltc.synthetic.codes import build_code_pools
from mltc.synthetic.layouts import cprd
from mltc.synthetic.layouts.columns import build_table, encode_sexes, split_birth_dates, to_date_array
from mltc.synthetic.records import Records
from mltc.synthetic.sampling import RECORDS_END, sample_categories, to_day_number

_EVENT_HEADER = (
    "patid eventdate sysdate constype consid medcode sctid sctdescid sctexpression sctmaptype sctmapversion "
    "sctisindicative sctisassured staffid"
)
_EVENT_FILES = {
    "Clinical": "episode enttype adid",
    "Referral": "source nhsspec fhsaspec inpatient attendance urgency",
    "Test": "enttype data1 data2 data3 data4 data5 data6 data7 data8",
}


def build_lookup_tables() -> dict[str, pa.Table]:
    read, _ = build_code_pools()
    code_ids = 1 + np.arange(len(read.codes))
    medical = build_table(
        "medcode readcode desc", medcode=code_ids, readcode=[f"{code}00" for code in read.codes], desc="Synthetic term"
    )
    product = build_table(
        "prodcode gemscriptcode productname drugsubstance strength formulation route bnfcode bnfchapter",
        prodcode=code_ids,
        bnfcode=cprd.get_bnf_codes(),
    )
    practices = build_table(
        "pracid region lcd uts",
        pracid=np.arange(cprd.PRACTICE_COUNT),
        lcd=to_date_array(np.full(cprd.PRACTICE_COUNT, RECORDS_END)),
        uts=to_date_array(np.full(cprd.PRACTICE_COUNT, to_day_number(1987, 1, 1))),
    )
    return {
        "medical": medical.filter(~cprd.flag_drug_codes()),
        "product": product.filter(cprd.flag_drug_codes()),
        "SYNTHETIC_Extract_Practice_001": practices,
    }


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    patients = records.patients
    events, drug_events = cprd.split_drug_events(records)
    registration_dates = to_date_array(records.registrations.start[: len(patients)])
    patient_table = build_table(
        "patid vmid gender yob mob marital famnum chsreg chsdate prescr capsup frd crd regstat reggap internal tod "
        "toreason deathdate accept",
        patid=patients.id,
        gender=encode_sexes(patients, "1", "2", "3"),
        yob=pc.subtract(split_birth_dates(patients)[0], 1800),
        mob=0,
        frd=registration_dates,
        crd=registration_dates,
        tod=to_date_array(patients.death),
        deathdate=to_date_array(patients.death),
        accept=1,
    )
    therapy = build_table(
        "patid eventdate sysdate consid prodcode drugdmd staffid dosageid bnfcode qty numdays numpacks packtype "
        "issueseq prn",
        patid=patients.id[drug_events.patient],
        eventdate=to_date_array(drug_events.day),
        prodcode=drug_events.code + 1,
    )
    tables = {"SYNTHETIC_Extract_Patient_001": cprd.add_unacceptable_copies(patient_table, accept=0)}
    file_index = sample_categories(rng, [0.7, 0.05, 0.25], len(events.code))
    for index, (name, header) in enumerate(_EVENT_FILES.items()):
        patient, day, code = events.select_rows(file_index == index)
        table = build_table(
            f"{_EVENT_HEADER} {header}",
            patid=patients.id[patient],
            eventdate=to_date_array(day),
            sysdate=to_date_array(day + 2),
            medcode=code + 1,
        )
        tables |= cprd.split_parts(name, cprd.add_unacceptable_copies(table))
    return tables | cprd.split_parts("Therapy", therapy) | cprd.build_linked_tables(records)
