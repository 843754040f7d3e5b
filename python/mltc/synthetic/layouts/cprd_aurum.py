"""CPRD Aurum files. Medical and product code ids are invented."""

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from mltc.synthetic.codes import build_code_pools, translate_codes
from mltc.synthetic.layouts import cprd
from mltc.synthetic.layouts.columns import build_table, encode_sexes, split_birth_dates, to_date_array
from mltc.synthetic.records import Records
from mltc.synthetic.sampling import RECORDS_END

# Real ids have up to 18 digits, more than a float can hold.
_FIRST_CODE_ID = 100_000_000_000_000_001


def build_lookup_tables() -> dict[str, pa.Table]:
    read, _ = build_code_pools()
    code_ids = _FIRST_CODE_ID + np.arange(len(read.codes))
    snomed_codes = translate_codes(read, "snomed")
    medical_dictionary = build_table(
        "MedCodeId Observations OriginalReadCode CleansedReadCode Term SnomedCTConceptId SnomedCTDescriptionId "
        "Release EmisCodeCategoryId",
        MedCodeId=code_ids,
        # A third of the codes that have a SNOMED CT equivalent have no Read code.
        CleansedReadCode=[
            None if snomed_codes[index] and index % 3 == 0 else f"{code}00" for index, code in enumerate(read.codes)
        ],
        Term="Synthetic term",
        SnomedCTConceptId=[code or f"{index + 1}9999999100" for index, code in enumerate(snomed_codes)],
    )
    product_dictionary = build_table(
        "ProdCodeId dmdid TermfromEMIS ProductName Formulation RouteOfAdministration DrugSubstanceName "
        "SubstanceStrength BNFChapter DrugIssues",
        ProdCodeId=code_ids,
        BNFChapter=[code.lstrip("0") for code in cprd.get_bnf_codes()],
    )
    practices = build_table(
        "pracid lcd uts region",
        pracid=np.arange(cprd.PRACTICE_COUNT),
        lcd=to_date_array(np.full(cprd.PRACTICE_COUNT, RECORDS_END)),
    )
    return {
        "202301_EMISMedicalDictionary": medical_dictionary.filter(~cprd.flag_drug_codes()),
        "202301_EMISProductDictionary": product_dictionary.filter(cprd.flag_drug_codes()),
        "SYNTHETIC_Extract_Practice_001": practices,
    }


def build_tables(rng: Generator, records: Records) -> dict[str, pa.Table]:
    patients = records.patients
    events, drug_events = cprd.split_drug_events(records)
    patient_table = build_table(
        "patid pracid usualgpstaffid gender yob mob emis_ddate regstartdate patienttypeid regenddate acceptable "
        "cprd_ddate",
        patid=patients.id,
        pracid=patients.id % cprd.PRACTICE_COUNT,
        gender=encode_sexes(patients, "1", "2", "3"),
        yob=split_birth_dates(patients)[0],
        regstartdate=to_date_array(records.registrations.start[: len(patients)]),
        patienttypeid=3,
        regenddate=to_date_array(patients.death),
        acceptable=1,
        cprd_ddate=to_date_array(patients.death),
    )
    observations = build_table(
        "patid consid pracid obsid obsdate enterdate staffid parentobsid medcodeid value numunitid obstypeid "
        "numrangelow numrangehigh probobsid",
        patid=patients.id[events.patient],
        obsdate=to_date_array(events.day),
        enterdate=to_date_array(events.day + 2),
        medcodeid=_FIRST_CODE_ID + events.code.astype(np.int64),
    )
    drug_issues = build_table(
        "patid issueid pracid probobsid drugrecid issuedate enterdate staffid prodcodeid dosageid quantity "
        "quantunitid duration estnhscost",
        patid=patients.id[drug_events.patient],
        issuedate=to_date_array(drug_events.day),
        prodcodeid=_FIRST_CODE_ID + drug_events.code.astype(np.int64),
    )
    return {
        "SYNTHETIC_Extract_Patient_001": cprd.add_unacceptable_copies(patient_table, acceptable=0),
        **cprd.split_parts("Observation", cprd.add_unacceptable_copies(observations)),
        **cprd.split_parts("DrugIssue", drug_issues),
        **cprd.build_linked_tables(records),
    }
