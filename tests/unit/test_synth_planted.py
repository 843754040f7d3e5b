"""The planted population against its own truth, by calculations that share no code with it or the estimator."""

import csv

import duckdb
import numpy as np
import pytest

from mltc.codelists import load_builtin_rules, match_codes
from mltc.synthetic import PlantedParameters, derive_truth, write_planted_extract
from mltc.synthetic.planted_simulation import simulate_patients

YEAR = 365.25
PARAMETERS = PlantedParameters(
    patient_count=40_000,
    seed=3,
    frailty_sd=0,
    window_ratios=(6, 2.5, 1),
    three_way_ratio=2,
    confounder_ratio=3,
    cohort_ratios=(2,),
    cohort_interaction_ratio=2,
)


@pytest.fixture(scope="module")
def population():
    truth = derive_truth(PARAMETERS)
    patients = simulate_patients(np.random.default_rng(0), truth, PARAMETERS.patient_count, PARAMETERS.frailty_sd)
    onsets = np.full((len(truth.outcomes), PARAMETERS.patient_count), np.inf)
    onsets[patients.onset_condition, patients.onset_patient] = patients.onset_time
    return truth, patients, dict(zip(truth.outcomes, onsets, strict=True))


def assert_rate_ratio(population, condition, start, end, expected_ratio):
    """Compare first diagnoses in (start, end] with the baseline rate, integrated by the midpoint rule."""
    truth, patients, onsets = population
    outcome = truth.outcomes[condition]
    start = np.maximum(start, patients.birth + 10 * YEAR)
    end = np.minimum(np.minimum(end, patients.exit), onsets[condition])
    rows = start < end
    step = (end - start)[rows] / 20
    times = start[rows] + step * (np.arange(20)[:, None] + 0.5)
    age, year = (times - patients.birth[rows]) / YEAR, 1970 + times / YEAR
    rates = outcome.rate * np.exp(outcome.shape.age_slope * (age - 55) + outcome.shape.year_slope * (year - 2010))
    baseline_count = (rates * np.where(patients.is_male[rows], outcome.shape.male_ratio, 1) * step / YEAR).sum()
    expected_count = expected_ratio * baseline_count
    assert expected_count > 30
    assert (end == onsets[condition])[rows].sum() == pytest.approx(expected_count, abs=3.5 * expected_count**0.5)


def test_transitions_multiply_the_baseline_rate_only_after_exposure(population):
    truth, _, onsets = population
    assert len(truth.transitions) == 20
    assert len({condition for chain in truth.chains for condition in chain}) == 30
    modified = {truth.fading_transition.to_condition, truth.cohort_transition.to_condition, truth.three_way_chain[2]}
    for first, second, ratio, _ in truth.transitions:
        assert_rate_ratio(population, second, -np.inf, onsets[first], 1)
        if second not in modified:
            assert 2.5 <= ratio <= 4.5
            assert_rate_ratio(population, second, onsets[first], np.inf, ratio)


def test_effect_fades_with_time_since_exposure(population):
    truth, _, onsets = population
    first, second, *_ = truth.fading_transition
    for start, end, ratio in [(0, 1, 6), (1, 5, 2.5), (5, 200, 1)]:
        assert_rate_ratio(population, second, onsets[first] + start * YEAR, onsets[first] + end * YEAR, ratio)


def test_three_way_effect_requires_its_order(population):
    truth, _, onsets = population
    first, second, third = truth.three_way_chain
    [ratio] = [transition.rate_ratio for transition in truth.transitions if transition.to_condition == third]
    is_in_order = onsets[first] < onsets[second]
    assert_rate_ratio(population, third, np.where(is_in_order, onsets[second], np.inf), np.inf, 2 * ratio)
    assert_rate_ratio(population, third, np.where(is_in_order, np.inf, onsets[second]), np.inf, ratio)


def test_confounder_and_cohort_multiply_their_outcomes(population):
    truth, patients, onsets = population
    for condition in truth.confounded_pair:
        assert_rate_ratio(population, condition, np.where(patients.has_confounder, -np.inf, np.inf), np.inf, 3)
        assert_rate_ratio(population, condition, np.where(patients.has_confounder, np.inf, -np.inf), np.inf, 1)
    [outcome] = truth.cohort_ratios
    assert_rate_ratio(population, outcome, onsets["diabetes"], np.inf, 2)
    first, second, ratio, _ = truth.cohort_transition
    assert_rate_ratio(population, second, np.maximum(onsets[first], onsets["diabetes"]), np.inf, 2 * ratio)
    assert_rate_ratio(population, second, onsets[first], onsets["diabetes"], ratio)


def test_records_give_each_onset_during_registration(tmp_path):
    parameters = PlantedParameters(patient_count=1000, seed=4)
    write_planted_extract(tmp_path, parameters, records_per_patient=20)
    truth = derive_truth(parameters)
    with (tmp_path / "truth.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["from_condition", "to_condition", "rate_ratio", "chain"]
    assert rows == [list(map(str, transition)) for transition in truth.transitions]

    events = duckdb.sql(
        f"""
        select
            patient_id, event_date - date '1970-01-01' as day, code,
            if(filename like '%gp_events%', 'read2', 'icd10')
        from read_parquet(['{tmp_path}/extract/gp_events.parquet', '{tmp_path}/extract/hospital_diagnoses.parquet'])
        order by day
        """
    ).fetchall()
    matches = match_codes(load_builtin_rules(), {(system, code) for *_, code, system in events}).to_pylist()
    conditions = {(match["code_system"], match["code"]): match["condition"] for match in matches}
    record_days = {}
    for patient_id, day, code, system in events:
        record_days.setdefault((patient_id, conditions.get((system, code))), []).append(day)

    ids = duckdb.sql(f"select patient_id from '{tmp_path}/extract/patients.parquet'").fetchall()
    patients = simulate_patients(np.random.default_rng([4, 0]).spawn(1)[0], truth, 1000, parameters.frailty_sd)
    is_incident = patients.onset_time > patients.registration[patients.onset_patient]
    assert 1000 < is_incident.sum() < len(is_incident) - 1000
    recurring = {
        "chronic_constipation",
        "chronic_diarrhoea",
        "chronic_pain_conditions",
        "chronic_pneumonia",
        "insomnia",
    }
    for index in np.flatnonzero(is_incident):
        condition = list(truth.outcomes)[patients.onset_condition[index]]
        days = record_days[ids[patients.onset_patient[index]][0], condition]
        assert days[condition in recurring] == np.floor(patients.onset_time[index])
        assert condition not in recurring or 90 <= days[1] - days[0] <= 365


def test_categories_give_about_fifteen_diagnoses_a_patient(tmp_path):
    study_path = write_planted_extract(tmp_path, PlantedParameters(patient_count=2000, condition_count=1200))
    assert "condition_set: icd10_categories" in study_path.read_text(encoding="utf-8")
    [(diagnosis_count, category_count)] = duckdb.sql(
        f"""
        select count(distinct (patient_id, code)), count(distinct code[:3])
        from read_parquet(['{tmp_path}/extract/gp_events.parquet', '{tmp_path}/extract/hospital_diagnoses.parquet'])
        """
    ).fetchall()
    assert diagnosis_count / 2000 == pytest.approx(15, rel=0.15)
    assert 1150 < category_count <= 1200
