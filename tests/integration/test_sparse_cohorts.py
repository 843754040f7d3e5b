"""Studies with few or no results succeed, with typed tables and a note that gives the reason."""

from datetime import date

import pytest

from mltc.cli import main
from support.build import query
from support.random_cohort import write_tables

COLUMN_TYPES = """
    select schema_name, table_name, column_name, data_type
    from duckdb_columns()
    where schema_name in ('patient', 'results') and column_name != 'patient_id'
    order by all
"""

# Groups of 30 patients: sex, birth year, and codes recorded two years apart. There are no younger women.
PATIENT_GROUPS = [
    # Two trajectories with no condition in common.
    ("male", 1940, ["G20..", "C10..", "G58.."]),
    ("male", 1940, ["F25..", "H33..", "E10.."]),
    # One trajectory.
    ("female", 1940, ["G20..", "C10..", "G58.."]),
    ("female", 1940, ["F25.."]),
    # Every patient in the stratum has the pair, so it shows no association.
    ("male", 1980, ["G20..", "C10.."]),
]


def run_study(directory, *settings):
    tables = {"patients": [], "gp_events": []}
    for patient_id, (sex, birth_year, codes) in enumerate(PATIENT_GROUPS * 30, start=1):
        tables["patients"].append((patient_id, sex, date(birth_year, 1, 1), 1))
        tables["gp_events"] += [(patient_id, date(2005 + 2 * index, 1, 1), code) for index, code in enumerate(codes)]
    write_tables(directory / "extract", tables)
    (directory / "study.yml").write_text("\n".join(["data: extract", *settings]), encoding="utf-8")
    assert main(["run", str(directory / "study.yml"), "--out", str(directory / "out")]) == 0
    return directory / "out" / "warehouse.duckdb"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("sparse"), "method: paper", "cohort: everyone")


def test_each_sparse_stratum_has_a_note(warehouse):
    notes = "\n".join(note for (note,) in query(warehouse, "select note from results.notes"))
    assert "Females under 45: no one is in this stratum" in notes
    assert "Males under 45: no pair is significant" in notes
    assert "Females 45+: one trajectory" in notes
    assert "Males 45+: the network is disconnected" in notes
    summary = "select n_patients, trajectory_count, cluster_count from results.stratum_summary order by stratum_number"
    assert query(warehouse, summary) == [(30, 0, 0), (60, 2, 1), (0, 0, 0), (60, 1, 1)]


def test_columns_from_an_absent_table_are_null(warehouse):
    outcomes = "select distinct n_deaths, n_long_stay, deaths_percent_low, mortality_rate from results.clusters"
    assert query(warehouse, outcomes) == [(None, None, None, None)]
    assert query(warehouse, "select distinct n_deaths, n_long_stay from results.trajectories") == [(None, None)]
    assert query(warehouse, "from results.baseline_characteristics where characteristic = 'died'") == []
    [(description,)] = query(warehouse, "select description from results.cohort_flow where step = 2")
    assert "all count as registered" in description


def test_views_work_in_a_renamed_warehouse(warehouse, tmp_path):
    renamed = warehouse.copy(tmp_path / "renamed.duckdb")
    assert query(renamed, "select count(*) from patient.first_diagnoses") == [(30 * 12,)]
    assert query(renamed, "select count(*) from patient.condition_indicators where has_epilepsy") == [(60,)]


def test_an_empty_cohort_has_the_demo_column_types(tmp_path, demo_warehouse):
    empty = run_study(tmp_path)
    assert query(empty, "from results.notes where note like 'The cohort is empty.% Has a code for%'")
    assert query(empty, "from results.condition_pairs") == []
    assert query(empty, COLUMN_TYPES) == query(demo_warehouse, COLUMN_TYPES)


def test_every_output_column_has_a_comment(demo_warehouse):
    undescribed = """
        select table_name, column_name from duckdb_columns()
        where schema_name in ('patient', 'results', 'release') and coalesce(comment, '') = ''
    """
    assert query(demo_warehouse, undescribed) == []


def test_the_network_has_every_step_with_its_association(demo_warehouse):
    edges = "select stratum, condition_a, condition_b, association from results.network_edges order by all"
    steps = """
        select distinct
            stratum, least(from_condition, to_condition), greatest(from_condition, to_condition), association
        from results.cluster_steps order by all
    """
    assert query(demo_warehouse, edges) == query(demo_warehouse, steps)
