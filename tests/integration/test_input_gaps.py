"""Gaps and placeholders in an extract that must not become wrong numbers."""

from datetime import date

import pytest

from support.build import build, query
from support.extracts import write_files

EXTRACT = {
    "patients.csv": "patient_id,sex,birth_year,death_date,ethnic_group\n"
    + "".join(f"{patient},M,1960,,\n" for patient in range(1, 8))
    + "8,M,1960,1900-01-01,\n9,M,1960,1959-12-31,\n10,M,1960,,\n11,M,1960,1960-02-03,\n",
    "hospital_diagnoses.csv": "patient_id,event_date,code\n1,1960-03-01,G409\n1,1959-12-31,I10X\n"
    + "".join(f"{patient},1999-01-01,G409\n" for patient in range(2, 12))
    # UK Biobank's placeholders for the day and the year of birth.
    + "7,02/02/1902,G409\n8,03/03/1903,G409\n",
    "deaths.csv": "patient_id,death_date,cause_code\n2,2000-12-31,E888\n3,2001-01-01,E888\n4,2000-12-31,E84.0\n"
    # Every patient is listed, so the blank rows are the living.
    "1,,\n5,,\n6,,I219\n7,1900-01-01,\n8,,\n9,,\n10,1959-12-31,\n11,,\n",
    "condition_events.csv": "patient_id,event_date,condition\n5,2010-01-01,no such condition\n"
    + "5,2010-01-01,Insomnia\n" * 3,
    "hospital_stays.csv": "patient_id,admission_date,discharge_date\n1,2010-01-01,\n",
    "gp_events.csv": "patient_id,event_date,code\n",
}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gaps")
    write_files(directory / "extract", EXTRACT)
    write_files(directory, {"gout.csv": "condition,code_system,code\ngout,read2,C34..\n"})
    settings = {"codelists": ["gout.csv"], "data": "extract", "cohort": "everyone", "use_earlier_records": True}
    return build(directory, ["+notes", "+cohort"], ["resource_type:test"], max_unreadable_percent=20, **settings)


def select_cohort(warehouse, columns, condition="true"):
    return query(warehouse, f"select {columns} from patient.cohort where {condition} order by patient_id::int")


def test_diagnosis_in_the_year_of_birth_counts_at_age_0(warehouse):
    found = select_cohort(warehouse, "first_diagnosis_date, condition_count, age, stratum", "patient_id = '1'")
    assert found == [(date(1960, 3, 1), 1, 0, "male_under_45")]


def test_biobank_birth_placeholders_are_dated_at_birth(warehouse):
    assert select_cohort(warehouse, "first_diagnosis_date", "patient_id in ('7', '8')") == [(date(1960, 7, 1),)] * 2


def test_placeholder_or_death_before_birth_is_not_a_death(warehouse):
    # Patient 11 died in the year of birth, and so never enters.
    assert select_cohort(warehouse, "patient_id::int", "not has_died") == [(each,) for each in (1, 5, 6, 7, 8, 9, 10)]
    outcomes = "select outcome, row_count from results.data_quality where input_table = '{}'"
    assert dict(query(warehouse, outcomes.format("deaths"))) == {"used": 3, "no_date": 7, "death_before_birth": 1}
    assert dict(query(warehouse, outcomes.format("patients"))) == {"used": 10, "used_with_death_before_birth": 1}


def test_icd9_external_cause_is_not_endocrine(warehouse):
    assert select_cohort(warehouse, "cause_chapter", "has_died") == [(None,), ("IV",), ("IV",)]


def test_blank_discharge_dates_make_long_stays_unknown(warehouse):
    found = select_cohort(warehouse, "was_hospitalised, has_long_stay", "patient_id in ('1', '2')")
    assert found == [(True, None), (False, None)]
    available = "select has_ethnic_group, has_gp_events, has_stays from setup.available_inputs"
    assert query(warehouse, available) == [(False, False, True)]


@pytest.mark.parametrize(
    "expected",
    [
        "gp_events: it has no rows",
        "hospital_stays: discharge_date is blank in every row",
        "deaths: 1 rows have no date",
        "deaths: 1 rows have a placeholder date",
        "condition_events: 1 of 4 rows name no condition",
        "Gout",
    ],
)
def test_notes_name_each_gap(warehouse, expected):
    assert any(expected in note for (note,) in query(warehouse, "select note from results.notes"))


def test_omop_birth_datetime_and_unquoted_athena_file(tmp_path):
    files = {
        "person.csv": "person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,birth_datetime\n"
        "1,8532,1960,5,5,\n2,8532,1982,,,1982-01-01 00:00:00\n",
        "CONCEPT.csv": "concept_id\tconcept_name\tvocabulary_id\tconcept_code\n"
        '11\t"some tablet\tATC\tZ01\n12\traised pressure\tICD10\tI10\n13\tfits\tICD10\tG40\n',
        "condition_occurrence.csv": "person_id,condition_start_date,condition_source_value,"
        "condition_source_concept_id\n"
        "1,2005-03-04,I10,12\n2,2005-03-04,I10,12\n",
    }
    write_files(tmp_path / "cdm", files)
    settings = {"layout": "omop", "data": "cdm", "cohort": "everyone"}
    warehouse = build(tmp_path, ["+first_diagnoses"], ["resource_type:test"], **settings)
    diagnoses = query(warehouse, "select patient_id, condition, diagnosis_date from patient.first_diagnoses order by 1")
    assert diagnoses == [(patient, "hypertension", date(2005, 3, 4)) for patient in "12"]
    assert query(warehouse, "select record_count from setup.input_tables where source_table = 'concepts'") == [(3,)]
