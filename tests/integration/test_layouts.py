"""Hand-worked extracts of each source's layout. Each is built once, and packs many cases."""

from datetime import date

import pytest

from support.build import build, query
from support.extracts import capture_error, load_files, write_files

MODELS = ["+cohort", "+first_diagnoses", "+data_quality", "every_input_row_is_accounted_for"]
SETTINGS = {"data": "extract", "cohort": "everyone", "method": "incidence", "washout_days": 0}
STUDY_END = date(2021, 12, 31)


def to_tsv(text):
    """Converts indented, comma-separated lines to tab-separated ones with CRLF."""
    return "".join(line.strip().replace(",", "\t") + "\r\n" for line in text.strip().splitlines())


def build_extract(tmp_path_factory, layout, files, **settings):
    directory = tmp_path_factory.mktemp(layout)
    write_files(directory / "extract", {name: to_tsv(text) for name, text in files.items()})
    return build(directory, MODELS, ["test_type:generic"], layout=layout, **SETTINGS | settings)


def get_diagnoses(warehouse):
    sql = "select patient_id::bigint, condition, diagnosis_date::text from patient.first_diagnoses"
    return set(query(warehouse, sql))


def get_cohort_values(warehouse, columns):
    rows = query(warehouse, f"select patient_id::bigint, {columns} from patient.cohort")
    return {patient_id: values[0] if len(values) == 1 else tuple(values) for patient_id, *values in rows}


def count_outcome(warehouse, outcome):
    return query(warehouse, f"select sum(row_count) from results.data_quality where outcome = '{outcome}'")[0][0]


@pytest.fixture(scope="module")
def sail(tmp_path_factory):
    files = {
        "WDSD_AR_PERS.tsv": "ALF_PE,WOB,GNDR_CD\n" + "".join(f"{n},1960-01-04,{n % 2 + 1}\n" for n in range(1, 9)),
        "OPDW_OUTPATIENTS.tsv": "ALF_PE,PROV_UNIT_CD,CASE_REC_NUM_PE,ATT_ID_PE,ATTEND_DT,ATTEND_CD\n"
        + "".join(
            f"{n},7A1,{n},1,2010-01-01,{code}\n" for n, code in enumerate(["5", "6", "", "5", "2", "3", "4", "7"], 1)
        ),
        "OPDW_OUTPATIENTS_DIAG.tsv": """
            PROV_UNIT_CD,CASE_REC_NUM_PE,ATT_ID_PE,ATTEND_DT,DIAG_CD_123,DIAG_CD_4
            7A1,1,1,2010-01-01,K22,7
            7A1,2,1,2010-01-01,I10,
            7A1,3,1,2010-01-01,G35,-
            7A1,4,1,2010-01-01,K22,5
        """.rstrip()
        + "".join(f"\n7A1,{n},1,2010-01-01,G40,9" for n in range(5, 9)),
    }
    return build_extract(tmp_path_factory, "sail", files)


def test_sail_outpatient_code_has_two_columns_and_missed_appointments_are_left_out(sail):
    assert get_diagnoses(sail) == {
        (1, "barretts_oesophagus", "2010-01-01"),
        (2, "hypertension", "2010-01-01"),
        (3, "multiple_sclerosis", "2010-01-01"),
    }
    assert count_outcome(sail, "missed_appointment") == 4


OMOP_FILES = {
    "person.tsv": """
        person_id,gender_concept_id,year_of_birth,race_concept_id,race_source_value
        1,8507,1960,8527,9S1..
        2,8532,1960,8516,
        3,8507,1960,90,
        4,8532,1960,0,Mixed
        5,8507,1960,0,
        6,8532,1960,0,
    """,
    "concept.tsv": """
        concept_id,vocabulary_id,concept_code,concept_name
        0,None,No matching concept,No matching concept
        10,SNOMED,84757009,Epilepsy
        10,SNOMED,84757009,Epilepsy
        11,SNOMED,19999999100,A child of epilepsy
        12,SNOMED,38341003,Hypertension
        13,SNOMED,29999999100,An unlisted finding
        20,Read,C10..00,Diabetes
        21,ICD10,I21.9,Myocardial infarction
        22,UK Biobank,20002,Self-reported illness
        23,Read,C10F.00,Diabetes with a second standard concept
        30,RxNorm,1,An antipsychotic
        31,ATC,N05AH03,Its class
        32,RxNorm,2,Another drug
        90,Race,5,Pacific Islander
        1340204,OMOP Extension,OMOP5165859,History of event
        4167217,SNOMED,416471007,Family history of clinical finding
    """,
    "concept_ancestor.tsv": """
        ancestor_concept_id,descendant_concept_id
        10,11
        31,30
        9201,70
        9202,71
    """,
    "condition_occurrence.tsv": """
        person_id,condition_concept_id,condition_start_date,condition_source_concept_id,condition_source_value
        1,10,2001-01-01,0,
        2,11,2002-01-01,,1234567890123456
        3,0,2003-01-01,20,1234567890123456
        4,0,2004-01-01,0,38341003
        5,13,2005-01-01,0,1234567890123456
        6,12,2006-01-01,23,
    """,
    "observation.tsv": """
        person_id,observation_concept_id,observation_date,value_as_concept_id,observation_source_concept_id
        1,12,2011-01-01,,0
        2,1340204,2012-01-01,12,22
        3,1340204,2013-01-01,13,22
        4,4167217,2014-01-01,10,0
        5,10,2015-01-01,4188540,0
    """,
    "drug_exposure.tsv": """
        person_id,drug_concept_id,drug_exposure_start_date
        1,30,2010-01-01
        2,32,2010-01-01
    """,
    "visit_occurrence.tsv": "person_id,visit_concept_id,visit_start_date,visit_end_date\n"
    + "".join(
        f"{n},{concept},2010-01-01,2010-01-11\n" for n, concept in enumerate([9201, 8971, 32037, 70, 71, 9202], 1)
    ),
    "death.tsv": """
        person_id,death_date,cause_concept_id
        1,2020-01-01,21
    """,
}


@pytest.fixture(scope="module")
def omop(tmp_path_factory):
    return build_extract(tmp_path_factory, "omop", OMOP_FILES)


def test_omop_matches_standard_source_and_ancestor_concepts_in_conditions_and_observations(omop):
    assert get_diagnoses(omop) == {
        (1, "epilepsy", "2001-01-01"),
        (2, "epilepsy", "2002-01-01"),
        (3, "diabetes", "2003-01-01"),
        (4, "hypertension", "2004-01-01"),
        (6, "diabetes", "2006-01-01"),
        (6, "hypertension", "2006-01-01"),
        (1, "hypertension", "2011-01-01"),
        (2, "hypertension", "2012-01-01"),
    }
    assert count_outcome(omop, "negative_observation") == 1


def test_omop_drugs_visits_race_and_cause_are_read_from_concepts(omop):
    assert get_cohort_values(omop, "has_psychotropic_medication, has_long_stay, ethnic_group, cause_chapter") == {
        1: (True, True, "White", "IX"),
        2: (False, True, "Black", None),
        3: (False, True, "Pacific Islander", None),
        4: (False, True, "Mixed", None),
        5: (False, False, None, None),
        6: (False, False, None, None),
    }


def test_omop_without_source_columns_or_drugs_has_a_null_medication_flag(tmp_path_factory):
    files = {name: OMOP_FILES[name] for name in ("person.tsv", "concept.tsv")}
    files["condition_occurrence.tsv"] = "person_id,condition_concept_id,condition_start_date\n1,10,2001-01-01"
    warehouse = build_extract(tmp_path_factory, "omop", files)
    assert get_diagnoses(warehouse) == {(1, "epilepsy", "2001-01-01")}
    assert set(get_cohort_values(warehouse, "has_psychotropic_medication").values()) == {None}


AURUM_FILES = {
    "set1/S_Extract_Patient_001.txt": """
        patid,pracid,gender,yob,mob,regstartdate,regenddate,acceptable,cprd_ddate
        1,20001,1,1960,,02/03/2001,,1,
        2,20002,2,1960,,01/01/1990,,1,
        3,20001,1,1960,,01/01/1990,04/05/2015,1,
        4,20001,2,1960,,01/01/1990,,0,
    """,
    "set2/S_Extract_Patient_001_20230101120000.txt": """
        patid,pracid,gender,yob,mob,regstartdate,regenddate,acceptable,cprd_ddate
        5,20001,2,1960,,01/01/1990,,1,10/06/2020
        6,20001,1,1960,,01/01/1990,,1,
    """,
    "set1/S_Extract_Practice_001.txt": """
        pracid,lcd,uts,region
        20001,01/01/2023,,1
        20002,06/07/2018,,1
    """,
    "S_Extract_Observation_001.txt": """
        patid,obsdate,medcodeid
        1,01/02/2010,100000000000000001
        2,01/02/2011,100000000000000002
        4,01/02/2010,100000000000000001
    """,
    "S_Extract_Observation_002.txt": """
        patid,obsdate,medcodeid
        3,01/02/2012,100000000000000003
        5,01/02/2013,100000000000000004
    """,
    "S_Extract_DrugIssue_001.txt": """
        patid,issuedate,prodcodeid
        1,01/02/2010,7
        2,01/02/2010,8
    """,
    "202301_EMISMedicalDictionary.txt": """
        MedCodeId,Term,CleansedReadCode,SnomedCTConceptId
        100000000000000001,"Epilepsy,F25..00,84757009
        100000000000000002,Only SNOMED CT,,38341003
        100000000000000003,Only Read,C10..00,19999999100
        100000000000000004,In the study's list,,29999999100
    """,
    "202301_EMISProductDictionary.txt": """
        ProdCodeId,BNFChapter
        7,2040000/ 4020100
        8,2040000
    """,
    "linked/hes_patient_24_004516.txt": """
        patid,pracid,gen_ethnicity
        1,20001,Bl_Carib
        2,20002,Unknown
        3,20001,Chinese
    """,
    "linked/hes_hospital_24_004516.txt": """
        patid,spno,admidate,discharged
        1,1,2014/03/01,2014/03/11
    """,
    "linked/hes_diagnosis_epi_24_004516_request4_DM.txt": """
        patid,spno,epistart,ICD,ICDx
        1,1,2014-03-02,K22.7,\\
        1,1,2014-03-02,-.,
    """,
    "linked/death_patient_24_004516.txt": """
        patid,reg_date,reg_date_of_death,s_underlying_cod_icd10
        5,2020-06-05,2020-06-01,I21.9
    """,
    "linked/patient_2019_imd_24_004516.txt": """
        patid,pracid,e2019_imd_20
        1,20001,1
        2,20002,4
        3,20001,5
        5,20001,20
    """,
    "linked/Aurum_linkage_eligibility_January_2022.txt": "patid,hes_e\n"
    + "".join(f"{n},{int(n < 6)}\n" for n in range(1, 7)),
    "../gout.txt": "medcodeid\n100000000000000004",
}


@pytest.fixture(scope="module")
def aurum(tmp_path_factory):
    codelist = {"path": "gout.txt", "condition": "gout", "code_system": "medcodeid", "code_column": "medcodeid"}
    settings = {"codelists": [codelist], "stratify_by": ["deprivation_quintile"]}
    return build_extract(tmp_path_factory, "cprd_aurum", AURUM_FILES, **settings)


def test_aurum_codes_match_by_read_snomed_or_medcodeid_across_parts(aurum):
    assert get_diagnoses(aurum) == {
        (1, "epilepsy", "2010-02-01"),
        (2, "hypertension", "2011-02-01"),
        (3, "diabetes", "2012-02-01"),
        (5, "gout", "2013-02-01"),
        (1, "barretts_oesophagus", "2014-03-02"),
    }


def test_aurum_follow_up_ends_with_registration_collection_or_death(aurum):
    assert get_cohort_values(aurum, "entry_date, exit_date") == {
        1: (date(2001, 3, 2), STUDY_END),
        2: (date(2000, 1, 1), date(2018, 7, 6)),
        3: (date(2000, 1, 1), date(2015, 5, 4)),
        5: (date(2000, 1, 1), date(2020, 6, 1)),
    }
    assert count_outcome(aurum, "not_acceptable") == count_outcome(aurum, "not_eligible_for_linkage") == 1


def test_aurum_linked_files_and_drugs_describe_patients(aurum):
    columns = "deprivation_quintile, ethnic_group, has_long_stay, cause_chapter, has_psychotropic_medication"
    assert get_cohort_values(aurum, columns) == {
        1: (5, "Black", True, None, True),
        2: (5, None, False, None, False),
        3: (4, "Asian", False, None, False),
        5: (1, None, False, "IX", False),
    }


def test_cprd_files_of_other_linkages_are_not_taken_for_parts(tmp_path):
    files = {name: to_tsv(text) for name, text in AURUM_FILES.items()}
    files |= {"hesop_patient_24_004516.txt": "patid\n1\n", "practice_imd_24_004516.txt": "pracid\n1\n"}
    tables = load_files(tmp_path, files, layout="cprd_aurum").tables
    part_counts = {name: len(table.parts) for name, table in tables.items() if len(table.parts) != 1}
    assert part_counts == {"patients": 2, "registrations": 2, "observations": 2}


GOLD_FILES = {
    "renamed.txt": """
        patid,gender,yob,mob,frd,crd,tod,deathdate,accept
        1001,1,160,0,01/01/1990,02/03/2001,,,1
        1002,2,1960,0,01/01/1990,01/01/1990,,,1
        2001,2,160,0,01/01/1990,01/01/1990,04/05/2015,,1
        2002,1,160,0,01/01/1990,01/01/1990,01/01/2003,,1
        3001,1,160,0,01/01/1990,01/01/1990,,,1
        4001,2,160,0,01/01/1990,01/01/1990,,,0
    """,
    "S_Extract_Practice_001.txt": """
        pracid,region,lcd,uts
        1,1,01/01/2023,01/01/1995
        2,1,06/07/2018,08/09/2004
    """,
    "S_Extract_Clinical_001.txt": "patid,eventdate,medcode\n1001,01/02/2010,1\n1001,01/02/2010,0",
    "S_Extract_Referral_001.txt": "patid,eventdate,medcode\n1002,01/02/2011,1",
    "S_Extract_Test_001.txt": "patid,eventdate,medcode\n2001,01/02/2012,1.0",
    "medical.txt": "medcode,readcode,desc\n1,F25..00,Epilepsy",
    "death_patient_19_253.txt": "patid,dor,dod,cause\n3001,05/06/2020,,C34.9",
    "patient_imd2015_19_253.txt": "patid,pracid,imd2015_5\n1001,1,1\n1002,2,5",
}


def test_gold_uses_practice_dates_every_event_file_and_both_birth_year_forms(tmp_path_factory):
    warehouse = build_extract(tmp_path_factory, "cprd_gold", GOLD_FILES, tables={"patients": "renamed.txt"})
    assert get_diagnoses(warehouse) == {
        (1001, "epilepsy", "2010-02-01"),
        (1002, "epilepsy", "2011-02-01"),
        (2001, "epilepsy", "2012-02-01"),
    }
    columns = "entry_date, exit_date, floor(age)::int, deprivation_quintile, has_psychotropic_medication, has_long_stay"
    assert get_cohort_values(warehouse, columns) == {
        1001: (date(2001, 3, 2), STUDY_END, 40, 5, None, None),
        1002: (date(2004, 9, 8), date(2018, 7, 6), 44, 1, None, None),
        2001: (date(2000, 1, 1), date(2015, 5, 4), 39, None, None, None),
        3001: (date(2000, 1, 1), date(2020, 6, 5), 39, None, None, None),
    }
    assert count_outcome(warehouse, "outside_practice_dates") == count_outcome(warehouse, "no_code") == 1


BIOBANK_FILES = {
    "ukb12345.tab": """
        f.eid,f.31.0.0,f.34.0.0,f.52.0.0,f.191.0.0,f.21000.0.0,f.189.0.0
        1,0,1950,3,NA,1001,-5.5
        2,1,1950,3,2015-05-04,4002,-2
        3,0,1950,3,NA,5,0.25
        4,1,1950,3,NA,-3,3
        5,0,1950,3,NA,NA,9.75
        6,1,1950,3,NA,6,NA
    """,
    "gp_registrations.txt": "eid,data_provider,reg_date,deduct_date\n"
    + "".join(f"{n},1,01/01/1990,\n" for n in range(1, 7)),
    "gp_clinical.txt": """
        eid,data_provider,event_dt,read_2,read_3
        1,1,01/02/2010,F25..,
        2,3,01/02/2011,,C10..
        3,1,02/02/1902,F23..,
        4,1,07/07/2037,F25..,
    """,
    "hesin.txt": """
        eid,ins_index,epistart,epiend,admidate,disdate
        1,0,01/03/2012,03/03/2012,01/03/2012,
        1,1,03/03/2012,06/03/2012,01/03/2012,06/03/2012
        4,0,,,05/06/2013,06/06/2013
        5,0,07/08/1994,08/08/1994,,
    """,
    "hesin_diag.txt": """
        eid,ins_index,arr_index,level,diag_icd9,diag_icd10
        1,1,0,1,,I10
        4,0,0,1,,K227
        5,0,0,1,3409,
    """,
    "death.txt": "eid,ins_index,date_of_death\n6,0,01/06/2020",
    "death_cause.txt": "eid,ins_index,arr_index,level,cause_icd10\n6,0,1,2,C349\n6,0,0,1,I219",
}


@pytest.fixture(scope="module")
def biobank(tmp_path_factory):
    return build_extract(tmp_path_factory, "uk_biobank", BIOBANK_FILES)


def test_biobank_reads_four_code_systems_and_dates_diagnoses_by_episode(biobank):
    assert get_diagnoses(biobank) == {
        (1, "epilepsy", "2010-02-01"),
        (2, "diabetes", "2011-02-01"),
        (3, "cerebral_palsy", "1950-03-15"),
        (1, "hypertension", "2012-03-03"),
        (4, "barretts_oesophagus", "2013-06-05"),
        (5, "multiple_sclerosis", "1994-08-07"),
    }


def test_biobank_fields_describe_patients(biobank):
    assert get_cohort_values(
        biobank, "sex, ethnic_group, deprivation_quintile, exit_date, has_long_stay, cause_chapter"
    ) == {
        1: ("female", "White", 5, STUDY_END, True, None),
        2: ("male", "Black", 4, date(2015, 5, 4), False, None),
        3: ("female", "Asian", 3, STUDY_END, False, None),
        4: ("male", None, 2, STUDY_END, False, None),
        5: ("female", None, 1, STUDY_END, False, None),
        6: ("male", "Other", None, date(2020, 6, 1), False, "IX"),
    }


@pytest.mark.parametrize(
    "header", ["eid,31-0.0,34-0.0", "eid,p31,p34", "participant.eid,participant.p31,participant.p34"]
)
def test_biobank_needs_only_participants_and_one_source_of_diagnoses(tmp_path, header):
    files = {"participants.csv": f"{header}\n1,0,1950\n", "gp_clinical.txt": to_tsv(BIOBANK_FILES["gp_clinical.txt"])}
    extract = load_files(tmp_path, files, layout="uk_biobank")
    assert extract.tables["patients"].found_columns == ["birth_year", "patient_id", "sex"]


def test_biobank_diagnoses_without_their_episodes_are_refused(tmp_path):
    files = {name: to_tsv(BIOBANK_FILES[name]) for name in ("ukb12345.tab", "hesin_diag.txt")}
    assert "has no table hesin, which" in capture_error(load_files, tmp_path, files, layout="uk_biobank")
