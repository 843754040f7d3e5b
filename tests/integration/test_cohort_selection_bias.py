"""Selecting the cohort must not create associations."""

from datetime import date
from itertools import product

from support.build import build, query
from support.random_cohort import write_tables

CODES = ["F25..", "C10..", "G20..", "H33..", "E10.."]


def test_independent_conditions_give_no_significant_pair(tmp_path):
    # Each combination has its exact share under independence, at a prevalence of 1 in 3: every odds ratio is 1.
    combinations = list(product([True, False, False], repeat=len(CODES))) * 10
    tables = {"patients": [], "gp_events": []}
    for patient_id, has_codes in enumerate(combinations, start=1):
        tables["patients"].append((patient_id, "female", date(1950, 1, 1), 1))
        tables["gp_events"] += [
            (patient_id, date(2001 + (index + patient_id) % 10, 1, 1), code)
            for index, code in enumerate(CODES)
            if has_codes[index]
        ]
    write_tables(tmp_path / "extract", tables)
    warehouse = build(tmp_path, select=["+condition_pairs"], data="extract", method="incidence", cohort="everyone")
    pairs = "select is_tested, is_significant, round(odds_ratio, 9) from results.condition_pairs"
    assert query(warehouse, pairs) == [(True, False, 1)] * 10
