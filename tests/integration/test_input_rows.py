"""What staging makes of each row, worked by hand. Each study packs many cases into one build."""

from datetime import UTC, date, datetime

import pytest

from support.build import build, query
from support.extracts import capture_error, write_files

DAY = date(2010, 1, 2)
SPELLINGS = [
    *("2010-01-02", " 2010-01-02 ", "2010-1-2", "2010/01/02", "20100102", "20100102.0", "02/01/2010"),
    *("2/1/2010 9:30", "02.01.2010", "02-01-2010", "02JAN2010", "02jan2010:00:00:00", "2-Jan-2010"),
    *("2 January 2010", "2010-01-02 23:59:59", "2010-01-01T23:30:00-05:00", "2010-01-02-13.00.00.000000"),
]


def build_inputs(directory, select=("+data_quality", "+int_diagnoses_selected"), **settings):
    return build(directory, select=select, exclude=["resource_type:test"], cohort="everyone", **settings)


def count_outcomes(warehouse):
    """Also checks, as the dbt test does, that each table's outcomes add up to its rows."""
    found, totals = {}, {}
    for table, outcome, count, read_count in query(
        warehouse, "select input_table, outcome, row_count, read_count from results.data_quality"
    ):
        found.setdefault(table, {})[outcome] = count
        totals[table] = read_count
    assert {table: sum(counts.values()) for table, counts in found.items()} == totals
    return found


def list_diagnoses(warehouse):
    return query(
        warehouse,
        """select patient_id, condition, diagnosis_date
        from intermediate.int_diagnoses_selected
        join intermediate.int_patients_selected using (patient_number)
        join setup.conditions using (condition_number)
        order by all""",
    )


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    directory = tmp_path_factory.mktemp("messy")
    spelled_ids = [f"d{number:02}" for number in range(len(SPELLINGS))]
    write_files(
        directory / "it's {{ 1 + 1 }} [a] b=c",
        {
            "patients.csv": "patient_id,sex,birth_date,ethnic_group,deprivation_quintile,Health {{ board }}\n"
            "007,M,1960-01-02,White,1 (most deprived),O'Neill {{ x }}\n"
            "8.0, female ,1960-01-02,white,Q5,\n"
            "8,2,,,5.0,\n"
            "9,8,1960-01-02,,decile 9,B\n"
            "12,M,1960-01-02,,,1\n13,M,1960-01-02,,,1.0\n"
            "10,M,1960-01-02,,,b\n10,F,1960-01-02,,,b\n"
            "11,M,31/02/1960,,,b\n"
            ",M,1960-01-02,,,b\n1.23457E+11,M,1960-01-02,,,b\nTotal,,,,,\n"
            '1E+11,M,1960-01-02,,,b\n"1,2E+11",M,1960-01-02,,,b\n'
            + "".join(f"{patient},1,1960-01-02,,,b\n" for patient in spelled_ids),
            "gp_events/a.csv": "patient_id,event_date,code\n"
            + "".join(f"{patient},{day},F25..\n" for patient, day in zip(spelled_ids, SPELLINGS, strict=True))
            + " 7 ,2011-01-01, C10.. \n7,1999-12-31,F25..\n7,2016-01-01,F25..\n8,2022-01-01,F25..\n"
            "7,,F25..\n7,1800-01-01,F25..\n7,soon,F25..\n7,2011-01-01,\n7,2011-01-01,zzzzz\n"
            "99,2011-01-01,F25..\n9,2011-01-01,F25..\n,2011-01-01,F25..\n7,2011-01-01\n",
            "gp_events/b.parquet": {
                "PATIENT_ID": [8.0, 2.0**60, float("nan")],
                "event_date": [datetime(2012, 6, 30, 23, tzinfo=UTC)] * 3,
                "code": ["I10X"] * 3,
                "Coding system": ["ICD-10 codes"] * 3,
            },
            "deaths.csv": "patient_id,death_date\n7,2015-05-05\n7,2015-06-06\n99,2015-01-01\n8,9999-12-31\n",
            "hospital_stays.parquet": {
                "patient_id": [7, 7, 7, 7, 9],
                "admission_date": [20100102, 20110102, 20120102, 19900102, 20100102],
                "discharge_date": [20100105, None, 20120101, 19900103, 20100103],
            },
        },
    )
    return build_inputs(
        directory,
        data="it's {{ 1 + 1 }} [a] b=c",
        stratify_by=["sex", "Health {{ board }}"],
        adjust_for=["Health {{ board }}", "sex"],
        max_unreadable_percent=100,
    )


def test_every_spelling_of_a_date_and_an_id_gives_the_same_diagnosis(messy):
    assert list_diagnoses(messy) == [
        ("007", "diabetes", date(2011, 1, 1)),
        ("8", "hypertension", date(2012, 7, 1)),
        *[(f"d{number:02}", "epilepsy", DAY) for number in range(len(SPELLINGS))],
    ]


def test_patients_are_merged_and_typed(messy):
    assert query(
        messy,
        """select patient_id, sex, ethnic_group, deprivation_quintile, custom_stratum, death_date
        from intermediate.int_patients_deduplicated where patient_id < 'd' order by 1""",
    ) == [
        ("007", "male", "White", 1, "Health {{ board }}_O'Neill {{ x }}", date(2015, 5, 5)),
        ("12", "male", None, None, "Health {{ board }}_1", None),
        ("13", "male", None, None, "Health {{ board }}_1", None),
        ("8", "female", "White", 5, "Health {{ board }}_unknown", None),
        ("9", None, None, None, "Health {{ board }}_B", None),
    ]


def test_letter_case_does_not_split_a_group(messy):
    groups = (
        "select custom_stratum, covariate_values from intermediate.int_patients_deduplicated where patient_id >= '9'"
    )
    assert set(query(messy, groups)) == {("Health {{ board }}_B", "health {{ board }}_b")}


def test_every_row_has_one_outcome(messy):
    once = dict.fromkeys
    assert count_outcomes(messy) == {
        "patients": {"used": 4 + len(SPELLINGS), "conflicting_rows": 2, "used_with_unreadable_quintile": 1}
        | once(["repeated_row", "unreadable_date", "no_id", "total_row"], 1)
        | {"unreadable_id": 3},
        "gp_events": {"used": 2 + len(SPELLINGS), "no_date": 2, "no_id": 2}
        | once(["before_entry", "after_death", "after_study_end", "unreadable_date", "no_code"], 1)
        | once(["no_matching_code", "unknown_person", "not_in_cohort", "malformed_line", "unreadable_id"], 1),
        "deaths": once(["used", "conflicting_rows", "unknown_person", "no_date"], 1),
        "hospital_stays": {"used": 2} | once(["ends_before_start", "outside_follow_up", "not_in_cohort"], 1),
    }


def test_mappings(tmp_path):
    write_files(
        tmp_path,
        {
            "patients.txt": "007|0|160|0|1|\n7|1.0|170|2|1|12/31/19\n07|1|170|2|0|\n",
            "apc_1.csv": "ID,START,DIAG_01,DIAG_02,DIAG_CONCAT\n007,01/02/2010,G409,I10X,F03X\n",
            "apc_2.csv": "ID,START,DIAG_01,DIAG_02,DIAG_CONCAT\n7,2011-03-04,-,E109,F03X\n0007,2011-03-04,G409,,\n",
            "labels.csv": "patient_id,event_date,condition\n7,Mar 2012,CVA\n",
        },
    )
    tables = {
        "patients": {
            "source": "patients.txt",
            "header": ["patient_id", "gender", "yob", "mob", "accept", "death_date"],
            "columns": {"sex": "gender", "birth_year": "yob", "birth_month": "mob"},
            "values": {"sex": {0: "male", 1: "female"}},
            "keep": {"accept": 1},
            "birth_year_offset": 1800,
            "date_format": "%m/%d/%y",
        },
        "hospital_diagnoses": {
            "source": "apc_*.csv",
            "columns": {"patient_id": "ID", "event_date": "START", "code": "DIAG_[0-9][0-9]"},
        },
        "condition_events": {
            "source": "labels.csv",
            "values": {"condition": {"cva": "stroke"}},
            "date_format": "%b %Y",
        },
    }
    warehouse = build_inputs(tmp_path, tables=tables, date_format="%m/%d/%Y")
    assert query(
        warehouse,
        "select patient_id, sex, birth_date, death_date from intermediate.int_patients_deduplicated order by 1",
    ) == [("007", "male", date(1960, 7, 1), None), ("7", "female", date(1970, 2, 15), date(2019, 12, 31))]
    assert list_diagnoses(warehouse) == [
        ("007", "epilepsy", DAY),
        ("007", "hypertension", DAY),
        ("7", "diabetes", date(2011, 3, 4)),
        ("7", "stroke", date(2012, 3, 15)),
    ]
    found = count_outcomes(warehouse)
    assert found["hospital_diagnoses"] == {"used": 3, "no_code": 2, "unknown_person": 1}


def test_sail_joins_and_precedence(tmp_path):
    tables = {
        "WDSD_AR_PERS": "ALF_E,WOB,GNDR_CD,DOD\n1,19600104,1,20150101\n2,19600104,2,20160101\n3,19600104,2,\n",
        "ADDE_DEATHS": "ALF_E,DEATH_DT,DEATH_DT_VALID,DEATHCAUSE_DIAG_UNDERLYING_CD\n"
        "1,20150202,Valid,I219  \n2,20160202,Invalid,J189\n",
        "WDSD_CLEAN_ADD_GEOG_CHAR_LSOA2011": "ALF_E,START_DATE,END_DATE,WIMD_2014_QUINTILE\n"
        "1,19900101,19991231,1\n1,20000101,20041231,2\n1,20050101,99990101,3\n"
        "2,19800101,19891231,1\n2,20100101,,5\n2,20030101,20091231,4\n"
        "3,19800101,19891231,1\n3,19900101,19951231,3\n",
        "RRDA_ETHN": "ALF_E,ETHN_DATE,ETHN_EC_ONS_CODE\n1,20010101,1\n1,20110101,2\n",
        "WLGP_CLEAN_GP_REG_BY_PRAC_INCLNONSAIL_MEDIAN": "ALF_E,START_DATE,END_DATE,GP_DATA_FLAG\n"
        "1,19900101,99991231,1\n2,19900101,,1\n3,19900101,,0\n",
        "WLGP_GP_EVENT_ALF_CLEANSED": "ALF_E,ALF_STS_CD,EVENT_DT,EVENT_CD\n"
        "1,39,20100102,F25..   \n1,39,20100102,F25..   \n2,35,20100102,F25..\n,99,20100102,F25..\n",
        "PEDW_SPELL": "PROV_UNIT_CD,SPELL_NUM_E,ALF_E,ALF_STS_CD,ADMIS_DT,DISCH_DT\n"
        "7A1,1,1,4,20110101,20110110\n7A1,1,1,4,20110101,20110110\n7A2,1,2,01,20120101,\n"
        "7A1,2,2,99,20130101,20130102\n7A1,3,1,4,20130101,20130102\n7A1,3,2,4,20130101,20130102\n",
        "PEDW_EPISODE": "PROV_UNIT_CD,SPELL_NUM_E,EPI_NUM,EPI_STR_DT\n"
        "7A1,1,01,20110101\n7A1,1,02,20110105\n7A1,1,02,20110105\n7A2,1,01,\n7A1,2,01,20130101\n",
        "PEDW_DIAG": "PROV_UNIT_CD,SPELL_NUM_E,EPI_NUM,DIAG_CD_1234\n"
        "7A1 ,1,2,E109\n7A2,1,1,I10X\n7A1,2,1,F03X\n7A1,3,1,F03X\n7A1,4,1,F03X\n7A1,1,20,F03X\n",
        "OPDW_OUTPATIENTS": "ALF_E,PROV_UNIT_CD,CASE_REC_NUM_E,ATT_ID_E,ATTEND_DT\n2,7A1,5,6,20140101\n",
        "OPDW_OUTPATIENTS_DIAG": "PROV_UNIT_CD,CASE_REC_NUM_E,ATT_ID_E,ATTEND_DT,DIAG_CD_1234\n"
        "7A1,5,6,20140101,G409\n7A1,5,6,20140102,F03X\n",
    }
    write_files(tmp_path / "x", {f"SAIL1234V.{name}_20200101.csv": text for name, text in tables.items()})
    warehouse = build_inputs(
        tmp_path,
        data="x",
        layout="sail",
        max_unreadable_percent=20,
    )
    assert query(
        warehouse,
        "select death_date, cause_code, deprivation_quintile, ethnic_group from intermediate.int_patients_deduplicated "
        "order by patient_id",
    ) == [(date(2015, 2, 2), "I219", 2, "2"), (date(2016, 1, 1), None, 4, None), (None, None, 3, None)]
    assert list_diagnoses(warehouse) == [
        ("1", "diabetes", date(2011, 1, 5)),
        ("1", "epilepsy", DAY),
        ("2", "epilepsy", date(2014, 1, 1)),
        ("2", "hypertension", date(2012, 1, 1)),
    ]
    found = count_outcomes(warehouse)
    assert found["gp_events"] == {"used": 2, "bad_linkage": 1, "no_id": 1}
    assert found["registrations"] == {"used": 2, "practice_without_data": 1}
    assert found["hospital_diagnoses"] == {"used": 3} | dict.fromkeys(
        ["bad_linkage", "conflicting_rows", "no_spell", "no_episode", "no_appointment"], 1
    )


def test_all_violations_are_reported_together_and_one_percent_is_allowed(tmp_path):
    patient_ids = range(1, 201)
    write_files(
        tmp_path / "x",
        {
            "patients.csv": "patient_id,sex,birth_date,death_date\n1,1,1961-01-01,\n"
            "3,1,1961-01-01,\n200,2,1960-01-01,\n"
            + "".join(f"{patient},{patient % 2},1960-01-01,\n" for patient in patient_ids[:-4])
            + "".join(f"{patient},1,1971-01-01,1970-01-01\n" for patient in patient_ids[-4:-1]),
            "gp_events.csv": "patient_id,event_date,code\n"
            + "".join(f"SECRET{patient},2010-01-01,G{patient + 200}\n" for patient in patient_ids)
            + "1,01/13/2010,F25..\n1,13/01/10,F25..\n",
            "hospital_diagnoses.csv": "patient_id,event_date,code\n5,2010-01-01,SECRET\n",
            "condition_events.csv": "patient_id,event_date,condition\n"
            + "5,2010-01-01,stroke\n" * 74
            + "5,2010-01-01,SECRET\n" * 25
            + "5,SECRET,stroke\n",
            "deaths.csv": "patient_id,death_date\n"
            + "5,2020-01-01\n" * 96
            + "7,1959-12-31\n6,\n5,SECRET\n5,SECRET,SECRET\n",
            "hospital_stays.csv": "patient_id,admission_date,discharge_date\n5,2010-01-02,2010-01-01\n",
            "registrations.csv": "patient_id,start_date,end_date\n",
        },
    )
    message = capture_error(build_inputs, tmp_path, select=["+int_input_violations"], data="x")
    expected = [
        "condition_events: 25 of 99 rows name no condition",
        "deaths: 1 of 100 rows have a date of death before",
        "deaths: 1 of 100 rows have a date that cannot be read",
        "deaths: 1 of 100 rows have more or fewer fields",
        "deaths: 1 of 100 rows have no date, so those patients would count as alive",
        "gp_events: 1 of 202 rows have a date with the month first",
        "gp_events: 1 of 202 rows have a two-digit year",
        "gp_events: its codes are read as read2, but they look like ICD-10",
        "gp_events: its ids join to almost no row",
        "hospital_diagnoses: no code is in any code list, reading them as icd10",
        "hospital_stays: 1 of 1 rows end before they start",
        "patients.sex: 49% of values are unmapped",
        "patients: 3 of 202 rows have a date of death before",
        "patients: 4 of 202 rows conflict",
        "registrations: there are no rows",
    ]
    lines = sorted(message.splitlines())
    assert [line[: len(start)] for line, start in zip(lines, sorted(expected), strict=True)] == sorted(expected)
    assert "line 101 of deaths.csv" in message
    assert "SECRET" not in message
