"""One synthetic population gives the same results in every layout, and others' datasets give the right diagnoses."""

from pathlib import Path

import duckdb
import pytest

from mltc.synthetic import write_extract
from support.build import build, query

LAYOUTS = ["sail", "omop", "cprd_aurum", "cprd_gold", "uk_biobank"]
DATASETS = Path(__file__).parents[3] / "shared/reference/datasets"
PATIENT_TABLES = ["patient.cohort", "patient.first_diagnoses"]
RESULT_TABLES = [
    f"results.{name}"
    for name in ("cohort_flow", "prevalence", "condition_pairs", "transitions", "trajectories", "clusters")
]


def build_population(directory, layout, patient_count, tables, **settings):
    write_extract(directory, layout, patient_count, seed=7, is_portable=True)
    select = [f"+{table.partition('.')[2]}" for table in tables]
    return build(directory, select, ["resource_type:test"], layout=layout, data="extract", **settings)


def assert_same_rows(actual_warehouse, expected_warehouse, layout, tables):
    for table in tables:
        # OMOP has no deprivation. Ids from text files are text.
        columns = "lambda name: name != 'deprivation_quintile'" if layout == "omop" else "*"
        sql = f"select columns({columns})::text from {table} order by all"
        assert query(actual_warehouse, sql) == query(expected_warehouse, sql), table


@pytest.fixture(scope="module")
def standard_warehouse(tmp_path_factory):
    warehouse = build_population(
        tmp_path_factory.mktemp("standard"), "standard", 1000, PATIENT_TABLES, method="incidence"
    )
    sql = """select count(*), count(cause_chapter), count_if(has_psychotropic_medication), count_if(has_long_stay),
        count(ethnic_group), count(deprivation_quintile) from patient.cohort"""
    assert min(query(warehouse, sql)[0]) > 50
    return warehouse


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_gives_the_same_cohort_and_diagnoses(standard_warehouse, tmp_path, layout):
    warehouse = build_population(tmp_path, layout, 1000, PATIENT_TABLES, method="incidence")
    assert_same_rows(warehouse, standard_warehouse, layout, PATIENT_TABLES)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["paper", "incidence"])
def test_every_layout_gives_the_same_results(tmp_path, method):
    tables = PATIENT_TABLES + RESULT_TABLES
    settings = {"method": method, "min_trajectory_patients": 5}
    expected = build_population(tmp_path / "standard", "standard", 8000, tables, **settings)
    assert query(expected, "from results.trajectories" if method == "paper" else "from results.transitions")
    for layout in LAYOUTS:
        assert_same_rows(
            build_population(tmp_path / layout, layout, 8000, tables, **settings), expected, layout, tables
        )


GIBLEED = {
    "settings": {"layout": "omop"},
    "records": """
        select person_id::bigint::text as patient_id, condition_start_date as event_date, concept_name as name
        from '{directory}/condition_occurrence.parquet'
        inner join '{directory}/concept.parquet' on condition_concept_id = concept_id
    """,
}
SYNTHEA = {
    "settings": {
        "tables": {
            "patients": {
                "columns": {"patient_id": "Id", "sex": "GENDER", "birth_date": "BIRTHDATE", "death_date": "DEATHDATE"}
            },
            "gp_events": {
                "source": "conditions.csv",
                "columns": {"patient_id": "PATIENT", "event_date": "START"},
                "code_system": "snomed",
            },
        }
    },
    "records": """
        select patient as patient_id, start as event_date, description as name from '{directory}/conditions.csv'
    """,
}
# Conditions are identified by the datasets' own descriptions, so that the code lists play no part.
NAME_PATTERNS = {
    "osteoporosis": "(?i)osteoporosis",
    "stroke": "(?i)^(stroke|cerebrovascular accident)",
    "cardiac_arrhythmias": "(?i)atrial fibrillation",
}


@pytest.mark.slow
@pytest.mark.skipif(not DATASETS.exists(), reason="the third-party datasets are not in the repository")
@pytest.mark.parametrize(("name", "dataset"), [("omop-gibleed", GIBLEED), ("synthea-apr2020", SYNTHEA)])
def test_third_party_dataset_gives_diagnoses_with_builtin_lists(tmp_path, name, dataset):
    settings = {"data": str(DATASETS / name), "cohort": "everyone", "method": "incidence", **dataset["settings"]}
    warehouse = build(tmp_path, ["+first_diagnoses", "+cohort"], **settings)
    exit_dates = dict(query(warehouse, "select patient_id::text, exit_date from patient.cohort"))
    records = dataset["records"].format(directory=DATASETS / name)
    for condition, pattern in NAME_PATTERNS.items():
        first_dates = duckdb.sql(
            f"select patient_id, min(event_date) from ({records}) where regexp_matches(name, '{pattern}') group by all"
        ).fetchall()
        expected = {(key, day) for key, day in first_dates if key in exit_dates and day <= exit_dates[key]}
        sql = f"select patient_id::text, diagnosis_date from patient.first_diagnoses where condition = '{condition}'"
        assert set(query(warehouse, sql)) == expected, condition
        assert len(expected) > 20
