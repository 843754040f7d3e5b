"""One small extract, counted by hand, through the tables that show what matched."""

import pytest

from support.build import build, query

FILES = {
    "ours.csv": """condition,code_system,code,kind,label
downs,read2,PJ0,stem,Down's syndrome
epilepsy,read2,F25,stem,{{ Epilepsy }}
autism,read2,Eu845,exact,Asperger's
schizoid,read2,Eu84512,exact,Schizoid disorder
insomnia,read2,1B1B,exact,Cannot sleep
anaemia,read2,D00,stem,Iron deficiency
intellectual_disability,read2,E3,stem,Keeps the built-in codes out of these counts
""",
    "idle.csv": "condition,code_system,code\ngout,read2,C34..\n",
    "pressure.csv": "Readcode,term\nG20..00,raised pressure\nG20..1A,its tenth synonym\n",
    "surgery.csv": "code,coding_system,description\n792..00,Read/OXMIS,heart vessel surgery\n",
    "extract/hospital_diagnoses.csv": """patient_id,event_date,code
1,2005-03-04,"||E119 ,I10X ||E119 ,G409 ,E118 ,K409"
2,2005-03-05,I10X
2,2005-03-05,I639
""",
    "extract/patients.csv": "patient_id,sex,birth_date\n1,F,1950-01-01\n2,M,1950-01-01\n3,M,1950-01-01\n",
    "extract/gp_events.csv": """patient_id,event_date,code,code_system
1,2001-01-01,PJ0..,
2,2001-01-01,PJ00.,
1,2002-01-01,F25..,
1,2003-01-01,F25..00,
2,2003-01-01,F25,
3,2003-01-01,F25..,
1,2004-01-01,Eu84500,
2,2004-01-01,Eu84512,
1,2005-01-01,1B1B.,
1,2006-01-01,D00..,
1,2006-01-11,D00..,
2,2006-01-01,D00..,
2,2006-01-12,D00..,
1,2007-01-01,H00..,
2,2007-01-01,H00..11,
1,2007-01-01,A00..,
1,2007-01-01,f25..,
1,2007-01-01,F25LOCAL,
1,,F25..,
1,2008-01-01,XaEij,CTV3
2,2005-03-04,G20..1A,
1,2005-03-04,792..00,
""",
    "extract/condition_events.csv": """patient_id,event_date,condition
2,2010-01-01,Chronic Constipation
2,2010-01-01,Tennis elbow
""",
}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    directory = tmp_path_factory.mktemp("codes")
    (directory / "extract").mkdir()
    for name, content in FILES.items():
        (directory / name).write_text(content, encoding="utf-8")
    return build(
        directory,
        select=[
            "+notes",
            "+matched_codes",
            "+unmatched_codes",
            "+first_diagnoses",
            "+study_conditions",
            "+code_match_rates",
        ],
        exclude=["test_type:singular"],
        data="extract",
        cohort="downs",
        codelists=[
            "ours.csv",
            "idle.csv",
            {"path": "pressure.csv", "condition": "hypertension"},
            {"path": "surgery.csv", "condition": "bypass_surgery"},
        ],
        only_conditions=[
            *["anaemia", "bypass_surgery", "chronic_constipation", "diabetes"],
            *["epilepsy", "gout", "hypertension", "insomnia", "schizoid", "tourette"],
        ],
        conditions={"insomnia": {"recurrence_days": False}, "anaemia": {"recurrence_days": [5, 10]}},
    )


def test_match_rates_account_for_every_usable_record(warehouse):
    assert query(warehouse, "select * exclude is_filtered from results.code_match_rates order by all") == [
        ("condition_events", "condition", True, 2, 1, 0.5, 0, 2, 1),
        ("gp_events", "ctv3", True, 1, 0, 0, 0, 1, 0),
        ("gp_events", "read2", True, 20, 15, 15 / 20, 1, 11, 8),
        ("hospital_diagnoses", "icd10", True, 3, 2, 2 / 3, 0, 6, 4),
    ]


def test_notes_say_which_lists_cannot_match(warehouse):
    notes = query(warehouse, "select note from results.notes where note like '%.csv:%'")
    assert sorted(note.split(", ")[0] for (note,) in notes) == [
        "idle.csv: none of its codes is in any record.",
        "ours.csv: its 7-character Read codes (1) cannot match 5-character records",
    ]


def test_matched_codes_pool_spellings_but_not_a_listed_synonym(warehouse):
    columns = "condition, code, record_count, n_patients, if(rule_origin = 'built-in', null, rule_label)"
    assert query(warehouse, f"select {columns} from results.matched_codes order by all") == [
        ("anaemia", "D00..", 4, 2, "Iron deficiency"),
        ("autism", "Eu845", 1, 1, "Asperger's"),
        ("autism", "Eu84512", 1, 1, "Asperger's"),
        ("bypass_surgery", "792..", 1, 1, "heart vessel surgery"),
        ("chronic_constipation", "chronicconstipation", 1, 1, None),
        ("diabetes", "E118", 1, 1, None),
        ("diabetes", "E119", 1, 1, None),
        ("downs", "PJ0..", 1, 1, "Down's syndrome"),
        ("downs", "PJ00.", 1, 1, "Down's syndrome"),
        ("epilepsy", "F25..", 3, 2, "{{ Epilepsy }}"),
        ("epilepsy", "G409", 1, 1, None),
        ("hypertension", "G20..", 1, 1, "raised pressure"),
        ("hypertension", "I10", 2, 2, None),
        ("insomnia", "1B1B.", 1, 1, "Cannot sleep"),
        ("schizoid", "Eu84512", 1, 1, "Schizoid disorder"),
    ]


def test_unmatched_codes_are_diagnoses_by_frequency(warehouse):
    assert query(warehouse, "from results.unmatched_codes order by all") == [
        ("condition_events", "condition", 1, "Tennis elbow", 1),
        ("gp_events", "ctv3", 1, "XaEij", 1),
        ("gp_events", "read2", 1, "H00..", 2),
        ("gp_events", "read2", 2, "A00..", 1),
        ("hospital_diagnoses", "icd10", 1, "I639", 1),
        ("hospital_diagnoses", "icd10", 2, "K409", 1),
    ]


def test_the_study_file_sets_the_cohort_and_each_conditions_recurrence(warehouse):
    sql = "select patient_id::text, condition, diagnosis_date::text from patient.first_diagnoses order by all"
    assert query(warehouse, sql) == [
        ("1", "anaemia", "2006-01-01"),
        ("1", "bypass_surgery", "2005-03-04"),
        ("1", "diabetes", "2005-03-04"),
        ("1", "epilepsy", "2002-01-01"),
        ("1", "hypertension", "2005-03-04"),
        ("1", "insomnia", "2005-01-01"),
        ("2", "chronic_constipation", "2010-01-01"),
        ("2", "epilepsy", "2003-01-01"),
        ("2", "hypertension", "2005-03-04"),
        ("2", "schizoid", "2004-01-01"),
    ]


def test_study_conditions_say_which_have_codes_and_records(warehouse):
    sql = "select count(*), count_if(has_codes), list(condition) filter (not has_records) from results.study_conditions"
    [(row_count, coded_count, unrecorded)] = query(warehouse, sql)
    assert (row_count, coded_count, sorted(unrecorded)) == (10, 10, ["gout", "tourette"])
