"""Hand-worked cases at each boundary of the cohort rules. A patient's id names the case."""

import csv
from datetime import date

import pytest

from support.build import build, query

DIABETES, HYPERTENSION, CONSTIPATION, AUTISM, MENOPAUSE = "C10..", "G20..", "19C..", "E140.", "1512."
OLD_DIABETES = ("1995-01-01", DIABETES)
DEFAULT_CASE = {
    "sex": "female",
    "birth": "1950-01-01",
    "registrations": [("1990-01-01", None)],
    "death": None,
    "records": [OLD_DIABETES],
    "stays": [],
}
START, END = "2000-01-01", "2021-12-31"
ENDS_2010 = [("1990-01-01", "2010-01-01")]

# Each case: how it differs from DEFAULT_CASE, and its entry, exit and has_died; None if it is not in the cohort.
FOLLOW_UP_CASES = {
    "default": ({}, (START, END, False)),
    "washout": ({"registrations": [("2005-01-01", None)]}, ("2006-01-01", END, False)),
    "leaves_on_day_365": ({"registrations": [("2005-01-01", "2006-01-01")]}, ("2006-01-01", "2006-01-01", False)),
    "leaves_on_day_364": ({"registrations": [("2005-01-01", "2005-12-31")]}, None),
    "never_registered": ({"registrations": []}, None),
    "deregisters_in_2002": ({"registrations": [("1990-01-01", "2002-06-30")]}, (START, "2002-06-30", False)),
    "gap_of_30_days": ({"registrations": [*ENDS_2010, ("2010-01-31", None)]}, (START, END, False)),
    "gap_of_31_days": ({"registrations": [*ENDS_2010, ("2010-02-01", None)]}, (START, "2010-01-01", False)),
    "nested_registration": (
        {"registrations": [*ENDS_2010, ("1995-01-01", "1996-01-01"), ("2010-01-02", "2015-01-01")]},
        (START, "2015-01-01", False),
    ),
    "first_period_too_short": (
        {"registrations": [("2001-01-01", "2001-06-01"), ("2005-01-01", None)]},
        ("2006-01-01", END, False),
    ),
    "first_period_before_study": (
        {"registrations": [("1980-01-01", "1999-12-31"), ("2005-01-01", None)]},
        ("2006-01-01", END, False),
    ),
    "dies_30_days_after_leaving": ({"registrations": ENDS_2010, "death": "2010-01-31"}, (START, "2010-01-31", True)),
    "dies_31_days_after_leaving": ({"registrations": ENDS_2010, "death": "2010-02-01"}, (START, "2010-01-01", False)),
    "dies_after_study_end": (
        {"registrations": [("1990-01-01", "2021-12-20")], "death": "2022-01-01"},
        (START, "2021-12-20", False),
    ),
    "dies_on_first_day": ({"death": START}, (START, START, True)),
    "dies_before_first_day": ({"death": "1999-12-31"}, None),
    "turns_18_on_first_day": ({"birth": "1982-01-01"}, (START, END, False)),
    "born_on_29_february": ({"birth": "1984-02-29"}, ("2002-03-01", END, False)),
    "coded_on_first_day": ({"records": [(START, DIABETES)]}, (START, END, False)),
    "coded_before_first_day": ({"records": [("1999-12-31", DIABETES)]}, (START, END, False)),
    "coded_in_2020": ({"records": [("2020-05-05", DIABETES)]}, ("2020-05-05", END, False)),
    "coded_on_day_of_death": ({"records": [(END, DIABETES)], "death": END}, (END, END, True)),
    "coded_after_leaving": ({"registrations": ENDS_2010, "records": [("2010-01-02", DIABETES)]}, None),
    "coded_without_date": ({"records": [(None, DIABETES)]}, (START, END, False)),
    "never_coded": ({"records": []}, None),
}

# Each case: its other records, and its other diagnosis as (date, is_incident); None if it has none.
DIAGNOSIS_CASES = {
    "day_before_entry": ([("1999-12-31", HYPERTENSION), ("2005-01-01", HYPERTENSION)], ("1999-12-31", False)),
    "day_of_entry": ([(START, HYPERTENSION)], (START, True)),
    "day_of_exit": ([(END, HYPERTENSION)], (END, True)),
    "day_after_exit": ([("2022-01-01", HYPERTENSION)], None),
    "undated_condition": ([(None, HYPERTENSION)], None),
    "recurs_after_89_days": ([("2001-01-01", CONSTIPATION), ("2001-03-31", CONSTIPATION)], None),
    "recurs_after_90_days": ([("2001-01-01", CONSTIPATION), ("2001-04-01", CONSTIPATION)], ("2001-04-01", True)),
    "recurs_after_365_days": ([("2001-01-01", CONSTIPATION), ("2002-01-01", CONSTIPATION)], ("2002-01-01", True)),
    "recurs_after_366_days": ([("2001-01-01", CONSTIPATION), ("2002-01-02", CONSTIPATION)], None),
    "recurs_after_entry": ([("1999-12-01", CONSTIPATION), ("2000-06-01", CONSTIPATION)], ("2000-06-01", True)),
    "recurs_after_exit": ([("2021-12-01", CONSTIPATION), ("2022-06-01", CONSTIPATION)], None),
    "female_menopause": ([("2001-01-01", MENOPAUSE)], ("2001-01-01", True)),
}

CASES = (
    {name: changes for name, (changes, _) in FOLLOW_UP_CASES.items()}
    | {name: {"records": [OLD_DIABETES, *records]} for name, (records, _) in DIAGNOSIS_CASES.items()}
    | {
        "male_menopause": {"sex": "male", "records": [OLD_DIABETES, ("2001-01-01", MENOPAUSE)]},
        "with_first_cohort_record": {"records": [("2010-05-05", DIABETES), ("2010-05-05", HYPERTENSION)]},
        "after_first_cohort_record": {"records": [("2010-05-05", DIABETES), ("2010-05-06", HYPERTENSION)]},
        "undated_flag": {"records": [OLD_DIABETES, (None, AUTISM)]},
        # 16,436 days is less than 45 × 365.25.
        "turns_45_on_entry": {"birth": "1955-01-01"},
        "turns_45_after_entry": {"birth": "1955-01-02"},
        "transfers": {"stays": [("2005-01-01", "2005-01-03"), ("2005-01-02", None), ("2005-01-03", "2005-01-05")]},
        "readmitted_next_day": {"stays": [("2005-01-01", "2005-01-04"), ("2005-01-05", "2005-01-08")]},
        "admitted_before_entry": {"stays": [("1999-12-31", "2000-01-02"), ("2000-01-02", "2000-01-09")]},
    }
)


def write_csv_tables(directory, tables):
    directory.mkdir()
    for name, (header, rows) in tables.items():
        with (directory / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(), *rows])


def read_by_patient(warehouse, sql):
    """Map the first column to the others, with dates as ISO text."""
    rows = [[str(value) if isinstance(value, date) else value for value in row] for row in query(warehouse, sql)]
    return {patient_id: tuple(values) for patient_id, *values in rows}


def build_cases(directory, select, **settings):
    cases = [(name, DEFAULT_CASE | changes) for name, changes in CASES.items()]

    def list_rows(key):
        return [(name, *row) for name, case in cases for row in case[key]]

    patients = [(name, case["sex"], case["birth"], "yes" if name == "default" else "no") for name, case in cases]
    tables = {
        "patients": ("patient_id sex birth_date smoking", patients),
        "deaths": ("patient_id death_date", [(name, case["death"]) for name, case in cases if case["death"]]),
        "registrations": ("patient_id start_date end_date", list_rows("registrations")),
        "gp_events": ("patient_id event_date code", list_rows("records")),
        "hospital_stays": ("patient_id admission_date discharge_date", list_rows("stays")),
    }
    write_csv_tables(directory / "extract", tables)
    return build(directory, select=select, data="extract", method="incidence", cohort="diabetes", **settings)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    models = ["+cohort", "+first_diagnoses", "+data_quality", "+condition_pairs", "+int_risk_periods_bounded"]
    return build_cases(tmp_path_factory.mktemp("rules"), models, comparison_group=True, adjust_for=["smoking"])


def test_follow_up(warehouse):
    actual = read_by_patient(warehouse, "select patient_id, entry_date, exit_date, has_died from patient.cohort")
    assert {name: actual.get(name) for name in FOLLOW_UP_CASES} == {
        name: expected for name, (_, expected) in FOLLOW_UP_CASES.items()
    }


def test_diagnosis_dates(warehouse):
    sql = "select patient_id, diagnosis_date, is_incident from patient.first_diagnoses where condition != 'diabetes'"
    expected = {name: diagnosis for name, (_, diagnosis) in DIAGNOSIS_CASES.items() if diagnosis}
    expected |= {"with_first_cohort_record": ("2010-05-05", False), "after_first_cohort_record": ("2010-05-06", True)}
    assert read_by_patient(warehouse, sql) == expected


def test_time_before_the_cohort_record_is_comparison_time(warehouse):
    sql = """
        select patient_id, periods.entry_date, periods.exit_date, periods.has_died
        from intermediate.int_risk_periods_bounded as periods
        join intermediate.int_patients_selected using (patient_number)
        where periods.is_comparison
    """
    assert read_by_patient(warehouse, sql) == {
        "coded_in_2020": (START, "2020-05-04", False),
        "coded_on_day_of_death": (START, "2021-12-30", False),
        "coded_after_leaving": (START, "2010-01-01", False),
        "never_coded": (START, END, False),
        "with_first_cohort_record": (START, "2010-05-04", False),
        "after_first_cohort_record": (START, "2010-05-04", False),
    }


def test_the_cohort_condition_is_in_no_pair(warehouse):
    # Every patient with another condition also has diabetes, and none has two others.
    assert query(warehouse, "from results.condition_pairs") == []


def test_age_groups_use_completed_years(warehouse):
    actual = read_by_patient(warehouse, "select patient_id, age_group from patient.cohort where patient_id like '%45%'")
    assert actual == {"turns_45_on_entry": ("45_plus",), "turns_45_after_entry": ("under_45",)}


def test_stays_merge_and_count_from_entry(warehouse):
    actual = read_by_patient(warehouse, "select patient_id, has_long_stay from patient.cohort where was_hospitalised")
    assert actual == {"transfers": (True,), "readmitted_next_day": (False,)}


def test_an_undated_flag_is_history(warehouse):
    assert query(warehouse, "select patient_id from patient.cohort where has_autism") == [("undated_flag",)]


def test_the_medication_flag_is_null_without_drug_records(warehouse):
    assert query(warehouse, "select distinct has_psychotropic_medication from patient.cohort") == [(None,)]


def test_unused_records_are_counted_by_reason(warehouse):
    sql = "select outcome, row_count from results.data_quality where input_table = 'gp_events' and not is_used"
    assert dict(query(warehouse, sql)) == {
        "no_date": 1,
        "other_sex": 1,
        "not_in_cohort": 3,
        "after_deregistration": 1,
        "after_study_end": 2,
    }


def test_incident_cases_are_first_coded_while_eligible(tmp_path):
    warehouse = build_cases(tmp_path, ["+cohort", "+cohort_flow"], cohort_cases="incident")
    patient_ids = query(warehouse, "select patient_id from patient.cohort order by all")
    assert [patient_id for (patient_id,) in patient_ids] == [
        "after_first_cohort_record",
        "coded_in_2020",
        "coded_on_day_of_death",
        "coded_on_first_day",
        "with_first_cohort_record",
    ]
    flow = query(warehouse, "select n_excluded from results.cohort_flow where step > 0 order by step")
    assert flow == [(0,), (3,), (2,), (len(CASES) - 10,), (0,)]


def test_follow_up_ends_with_the_omop_observation_period(tmp_path):
    periods = [(1, "1990-01-01", "2002-06-30"), (2, "2005-01-01", "2010-01-01"), (2, "2010-01-31", "2012-01-01")]
    tables = {
        "person": ("person_id gender_concept_id year_of_birth", [(1, 8507, 1950), (2, 8532, 1950)]),
        "observation_period": ("person_id observation_period_start_date observation_period_end_date", periods),
        "condition_occurrence": ("person_id condition_start_date condition_source_value", [(1, START, HYPERTENSION)]),
    }
    write_csv_tables(tmp_path / "extract", tables)
    warehouse = build(
        tmp_path, select=["+cohort"], data="extract", layout="omop", method="incidence", cohort="everyone"
    )
    assert read_by_patient(warehouse, "select patient_id::int, entry_date, exit_date from patient.cohort") == {
        1: (START, "2002-06-30"),
        2: ("2006-01-01", "2012-01-01"),
    }
