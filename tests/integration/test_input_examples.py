"""The study files in docs/inputs.md, on third-party synthetic data where that is available."""

import csv
import gzip
import re
from collections import Counter
from datetime import date

import pytest
import yaml

from mltc.config.loader import validate_study
from mltc.paths import PROJECT
from support.build import build, query
from support.extracts import load_files, read_raw_table, write_files

DATASETS = PROJECT.parent / "shared" / "reference" / "datasets"
PAGE = (PROJECT / "docs" / "inputs.md").read_text(encoding="utf-8")
EXAMPLES = {each["data"]: each for each in map(yaml.safe_load, re.findall(r"(?s)```yaml\n(data:.*?)```", PAGE))}


def load_example(directory, name, dataset):
    if not DATASETS.is_dir():
        pytest.skip("the third-party datasets are not available")
    return load_files(directory, {}, **EXAMPLES[name] | {"data": str(DATASETS / dataset)})


def read_column(path, *names):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file) for name in names]


@pytest.mark.parametrize("name", ["hes", "synthea", "mimic", "gold"])
def test_example_is_a_valid_study(name):
    assert validate_study(EXAMPLES[name]).tables


def test_mimic_needs_no_sql(tmp_path):
    tables = {
        "patients": "subject_id,gender,anchor_age,anchor_year,dod\n1,F,52,2180,2200-09-09\n2,M,19,2150,\n",
        "admissions": "subject_id,hadm_id,admittime,dischtime\n1,10,2180-05-06 22:23:00,2180-05-07 17:15:00\n"
        "1,11,2200-06-26 18:27:00,2200-06-27 18:49:00\n2,12,2150-01-02 00:00:00,2150-01-09 00:00:00\n",
        "diagnoses_icd": "subject_id,hadm_id,seq_num,icd_code,icd_version\n"
        "1,10,1,4019,9\n1,11,1,G20A1,10\n2,12,1,34590,9\n2,13,1,I10,10\n",
    }
    write_files(tmp_path / "mimic", {f"{name}.csv.gz": gzip.compress(text.encode()) for name, text in tables.items()})
    models = ["+first_diagnoses", "+data_quality", "+int_input_violations"]
    warehouse = build(tmp_path, models, ["resource_type:test"], method="incidence", **EXAMPLES["mimic"])
    assert query(
        warehouse, "select patient_id, condition, diagnosis_date from patient.first_diagnoses order by all"
    ) == [
        ("1", "hypertension", date(2180, 5, 6)),
        ("1", "parkinsons", date(2200, 6, 26)),
        ("2", "epilepsy", date(2150, 1, 2)),
    ]
    births = query(warehouse, "select birth_date from intermediate.int_patients_deduplicated order by patient_id")
    assert births == [(date(2128, 7, 1),), (date(2131, 7, 1),)]
    outcomes = "select input_table, outcome, row_count from results.data_quality where input_table like 'hospital_d%'"
    assert sorted(query(warehouse, outcomes)) == [
        ("hospital_diagnoses", "no_lookup_row", 1),
        ("hospital_diagnoses", "used", 3),
        ("hospital_diagnoses_lookup", "used_for_lookup", 3),
    ]


def test_hes_keeps_every_code_in_its_wide_columns(tmp_path):
    extract = load_example(tmp_path, "hes", "hes-apc-artificial")
    [path] = (DATASETS / "hes-apc-artificial").glob("*.csv")
    codes = read_column(path, *(f"DIAG_4_{position:02}" for position in range(1, 21)))
    expected = Counter(None if code in ("", "-") else code for code in codes)
    assert Counter(code for (code,) in read_raw_table(extract, "hospital_diagnoses", "code")) == expected


def test_synthea_keeps_every_dated_condition(tmp_path):
    extract = load_example(tmp_path, "synthea", "synthea-apr2020")
    expected = sorted(map(date.fromisoformat, read_column(DATASETS / "synthea-apr2020" / "conditions.csv", "START")))
    assert read_raw_table(extract, "gp_events", "event_date, code_system") == [(day, "snomed") for day in expected]


def test_gold_with_row_names_and_a_year_offset(tmp_path):
    extract = load_example(tmp_path, "gold", "cprd-gold-rehr")
    assert len(read_raw_table(extract, "condition_events", "condition")) == 12531
    assert ("1001", "female", 1989, 7) in read_raw_table(
        extract, "patients", "patient_id, sex, birth_year, birth_month"
    )


def test_gold_example_allows_its_events_before_birth(tmp_path):
    extract = load_example(tmp_path, "gold", "cprd-gold-rehr")
    birth_years = dict(read_raw_table(extract, "patients", "patient_id, birth_year"))
    events = read_raw_table(extract, "condition_events", "patient_id, event_date")
    early_count = sum(day.year < birth_years[patient_id] for patient_id, day in events if day)
    assert 0 < 100 * early_count / len(events) < extract.study.max_unreadable_percent
