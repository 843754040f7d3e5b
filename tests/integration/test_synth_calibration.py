"""The synthetic cohort, as the pipeline sees it, against the paper and against its own truth."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from mltc import synthetic
from mltc.synthetic.calibration import CONDITIONS, PAPER_PATIENTS, fit_strata
from mltc.synthetic.patients import Exclusion, sample_patients
from mltc.synthetic.sampling import NEVER
from support.build import query, records


def read_paper_table(name):
    with (Path(synthetic.__file__).parent / "paper" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def stratum_sizes(demo_warehouse):
    return dict(query(demo_warehouse, "select stratum, count(*) from patient.cohort group by all"))


@pytest.fixture(scope="module")
def published_pairs(demo_warehouse):
    """Each of the paper's pairs with the pipeline's row for it."""
    actual = {
        (row["stratum"], row["condition_a"], row["condition_b"]): row
        for row in records(demo_warehouse, "from results.condition_pairs")
    }
    return [
        (row, actual[row["stratum"], *sorted([row["condition_1"], row["condition_2"]])])
        for row in read_paper_table("top_pairs")
    ]


def test_strata_are_within_three_percent_of_the_papers(stratum_sizes):
    assert stratum_sizes == pytest.approx(
        {row["stratum"]: int(row["n_stratum"]) for row in read_paper_table("prevalence")}, 0.03
    )
    assert sum(stratum_sizes.values()) == pytest.approx(13069, rel=0.01)


def test_every_step_of_the_flow_excludes_a_patient(demo_warehouse):
    remaining = query(demo_warehouse, "select n_remaining from results.cohort_flow")
    assert len(set(remaining)) == len(remaining) >= 5


def test_prevalences_are_within_two_points_of_the_papers(demo_warehouse, stratum_sizes):
    sql = """select stratum, condition, count(*)
        from patient.first_diagnoses inner join patient.cohort using (patient_id) group by all"""
    actual = {(stratum, name): count / stratum_sizes[stratum] for stratum, name, count in query(demo_warehouse, sql)}
    for row in read_paper_table("prevalence"):
        expected = int(row["n_patients"]) / int(row["n_stratum"])
        assert actual[row["stratum"], row["condition"]] == pytest.approx(expected, abs=0.02), row


def test_the_papers_pairs_are_significant_with_the_same_direction(published_pairs):
    def get_direction(row):
        if row["is_directed"] == "False":
            return "either"
        return "a_to_b" if row["condition_1"] < row["condition_2"] else "b_to_a"

    assert sum(actual["is_significant"] for _, actual in published_pairs) >= 70
    assert sum(actual["direction"] == get_direction(row) for row, actual in published_pairs) >= 65
    assert sum(actual["is_significant"] and actual["odds_ratio"] < 1 for _, actual in published_pairs) == 4


def test_only_the_older_strata_have_enough_trajectories_to_split(demo_warehouse):
    sql = "select stratum, count(*), count(distinct cluster) from results.trajectories group by all"
    rows = query(demo_warehouse, sql)
    assert len(rows) == 4
    for stratum, trajectory_count, cluster_count in rows:
        assert (trajectory_count > 100) == (cluster_count > 1) == stratum.endswith("45_plus")


def test_pipeline_recovers_exactly_the_sampled_diagnoses(demo_warehouse):
    patients = sample_patients(np.random.default_rng([0, 0]).spawn(1)[0], PAPER_PATIENTS)
    is_diagnosed = (patients.diagnosis_days != NEVER) & (patients.exclusion == Exclusion.NONE)[:, None]
    expected = {
        (
            patients.id[row],
            fit_strata()[patients.stratum[row]].name,
            CONDITIONS[column],
            date(1970, 1, 1) + timedelta(int(patients.diagnosis_days[row, column])),
        )
        for row, column in zip(*np.nonzero(is_diagnosed), strict=True)
    }
    sql = """select patient_id::bigint, stratum, condition, diagnosis_date
        from patient.first_diagnoses inner join patient.cohort using (patient_id)"""
    assert set(query(demo_warehouse, sql)) == expected
