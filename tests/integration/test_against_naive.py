"""On seeded random cohorts, the warehouse equals the naive reference row for row."""

import random
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from statistics import mean, median, quantiles, stdev
from types import SimpleNamespace

import pytest
from pytest import approx
from scipy.stats import binomtest, chi2

from support import naive
from support.build import build, query, records
from support.random_cohort import add_registration_changes, generate_extract, write_tables

COHORT_MODELS = [
    f"+{model}"
    for model in (
        "first_diagnoses", "condition_indicators", "cohort_flow", "characteristics", "condition_counts",
        "baseline_characteristics", "int_onsets_dated", "int_risk_periods_bounded",
    )
]  # fmt: skip

PAPER_STUDIES = {
    "paper": {"method": "paper", "min_trajectories_to_split": 4},
    "paper_open_entry_length_4": {
        "method": "paper",
        "entry": "open",
        "cohort": "everyone",
        "use_earlier_records": True,
        "stratify_by": ["age", "deprivation_quintile"],
        "age_breaks": [40, 65],
        "min_gap_days": 0,
        "min_pair_patients": 5,
        "pair_alpha": 0.05,
        "direction_alpha": 0.01,
        "trajectory_length": 4,
        "min_trajectory_patients": 2,
        "long_stay_days": 2,
        "resamples": 2,
    },
    "slow_paper_one_stratum_length_5": {
        "method": "paper",
        "stratify_by": [],
        "min_age": 30,
        "trajectory_length": 5,
        "min_trajectory_patients": 2,
        "cluster_count": 2,
    },
}


def draw_settings(seed):
    """A method with about half of its presets overridden."""
    rng = random.Random(seed)
    choices = {
        "cohort": ["everyone", "diabetes", "epilepsy"],
        "cohort_cases": ["incident"],
        "comparison_group": [True],
        "entry": ["open", "study_start"],
        "washout_days": [0, 1, 365],
        "enter_at_cohort_record": [False, True],
        "censor_at_deregistration": [False, True],
        "use_earlier_records": [False, True],
        "min_condition_count": [0, 2],
        "stratum_age": ["entry", "median_diagnosis"],
    }
    settings = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.5}
    if settings.get("cohort") == "everyone":
        settings.pop("cohort_cases", None)
    return settings | {"method": ["incidence", "paper"][seed % 2]}


STUDIES = (
    PAPER_STUDIES
    | {"incidence": {"method": "incidence", "cohort": "diabetes", "comparison_group": True}}
    | {f"slow_random_{seed}": draw_settings(seed) for seed in range(12)}
)


def mark_slow_studies(names):
    return [pytest.param(name, marks=[pytest.mark.slow] if name.startswith("slow") else []) for name in names]


@pytest.fixture(scope="module")
def build_study(tmp_path_factory):
    @cache
    def build_once(name):
        settings, seed = STUDIES[name], list(STUDIES).index(name) + 1
        directory = tmp_path_factory.mktemp(name)
        tables = add_registration_changes(generate_extract(seed, 1500), seed)
        write_tables(directory / "extract", tables)
        patients, flow = naive.select_patients(tables, **settings)
        selection = [] if name in PAPER_STUDIES else COHORT_MODELS
        return SimpleNamespace(
            warehouse=build(directory, select=selection, data="extract", **settings),
            tables=tables,
            settings=settings,
            patients=patients,
            cohort={key: patient for key, patient in patients.items() if not patient.is_comparison},
            flow=flow,
        )

    return build_once


@pytest.fixture(scope="module", params=mark_slow_studies(STUDIES))
def study(request, build_study):
    return build_study(request.param)


@pytest.fixture(scope="module", params=mark_slow_studies(PAPER_STUDIES))
def paper_study(request, build_study):
    study = build_study(request.param)
    pairs = naive.analyze_pairs(study.cohort, **study.settings)
    return SimpleNamespace(
        **vars(study),
        pairs=pairs,
        trajectories=naive.find_trajectories(study.cohort, pairs, **study.settings),
        is_long_stay=lambda nights: nights >= study.settings.get("long_stay_days", 4),
    )


def read_trajectories(warehouse):
    return {
        (row["stratum"], tuple(filter(None, (row[f"condition_{position}"] for position in range(1, 6))))): row
        for row in records(warehouse, "from results.trajectories")
    }


def test_cohort_and_flow(study):
    columns = "patient_id::int, stratum, entry_date, exit_date, has_died, has_autism, was_hospitalised"
    assert query(study.warehouse, f"select {columns} from patient.cohort order by 1") == [
        (key, one.stratum, one.entry, one.exit, one.has_died, one.has_autism, bool(one.stay_nights))
        for key, one in study.cohort.items()
    ]
    flow = query(study.warehouse, "select n_remaining from results.cohort_flow order by step")
    assert [count for (count,) in flow] == study.flow
    assert study.flow[-1] > 20


def test_first_diagnoses(study):
    columns = "patient_id::int, condition, diagnosis_date, has_earlier_record, is_incident"
    assert sorted(query(study.warehouse, f"select {columns} from patient.first_diagnoses")) == sorted(
        (patient_id, condition, day, condition in patient.earlier_conditions, condition in patient.incident_conditions)
        for patient_id, patient in study.cohort.items()
        for condition, day in patient.diagnoses.items()
    )
    assert {
        int(row["patient_id"]): {name.removeprefix("has_") for name, value in row.items() if value is True}
        for row in records(study.warehouse, "from patient.condition_indicators")
    } == {patient_id: set(patient.diagnoses) for patient_id, patient in study.cohort.items()}


def test_risk_periods_and_onsets(study):
    periods = """
        select patient_id::int, periods.is_comparison, periods.entry_date, periods.exit_date, periods.has_died
        from intermediate.int_risk_periods_bounded as periods
        join intermediate.int_patients_selected using (patient_number)
    """
    assert sorted(query(study.warehouse, periods)) == sorted(
        (patient_id, *period) for patient_id, patient in study.patients.items() for period in patient.risk_periods
    )
    onsets = """
        select patient_id::int, condition, onset_date
        from intermediate.int_onsets_dated
        join setup.conditions using (condition_number)
        join intermediate.int_patients_selected using (patient_number)
        semi join intermediate.int_risk_periods_bounded using (patient_number)
    """
    assert sorted(query(study.warehouse, onsets)) == sorted(
        (patient_id, *onset) for patient_id, patient in study.patients.items() for onset in patient.onsets.items()
    )


def test_characteristics_and_prevalence(study):
    patients = list(study.cohort.values())
    counts = [len(patient.diagnoses) for patient in patients]
    [row] = records(study.warehouse, "from results.characteristics where sex = 'all' and category = 'all'")
    assert (row["n_patients"], row["n_multimorbid"]) == (len(patients), sum(count > 1 for count in counts))
    assert (row["mean_conditions"], row["sd_conditions"]) == approx((mean(counts), stdev(counts)))
    assert row["n_physical_mental"] == sum("mental_illness" in p.diagnoses and len(p.diagnoses) > 1 for p in patients)

    bands = "select conditions, n_patients from results.condition_counts where sex = 'all' and n_patients > 0"
    assert dict(query(study.warehouse, bands)) == Counter(str(count) if count < 6 else "6+" for count in counts)

    for column, kinds in {"n_patients": {False, True}, "n_prevalent": {False}, "n_incident": {True}}.items():
        prevalence = f"select (population, condition), {column} from results.prevalence where level = 'stratum'"
        assert +Counter(dict(query(study.warehouse, prevalence))) == Counter(
            (patient.stratum, condition)
            for patient in patients
            for condition in patient.diagnoses
            if (condition in patient.incident_conditions) in kinds
        )


def test_baseline_characteristics(study):
    populations = defaultdict(list)
    for patient in study.patients.values():
        if not patient.is_comparison:
            for key in (("cohort", "all"), ("stratum", patient.stratum)):
                populations[key].append((patient, patient.entry, patient.exit))
        last_day = patient.exit if patient.is_comparison else patient.entry - naive.ONE_DAY
        if study.settings.get("comparison_group") and patient.eligible <= last_day:
            populations["comparison", "comparison"].append((patient, patient.eligible, last_day))

    rows = records(study.warehouse, "from results.baseline_characteristics")
    assert {(row["level"], row["population"]) for row in rows} == populations.keys()
    for key, periods in populations.items():
        counts, values = Counter(), defaultdict(list)
        for patient, first_day, last_day in periods:
            diagnosed = {name: day for name, day in patient.diagnoses.items() if day <= last_day}
            incident = {name for name, day in diagnosed.items() if day >= first_day}
            if key[0] != "comparison":
                incident &= patient.incident_conditions
            prevalent = diagnosed.keys() - incident
            counts.update([("patients", "all"), ("sex", patient.sex or "unknown")])
            counts["died", "all"] += patient.has_died and last_day == patient.exit
            counts.update(("prevalent_condition", name) for name in prevalent)
            counts.update(("incident_condition", name) for name in incident)
            values["age_at_entry"].append((first_day - patient.birth).days / 365.25)
            values["follow_up_years"].append(((last_day - first_day).days + 1) / 365.25)
            values["prevalent_condition_count"].append(len(prevalent))
            values["incident_condition_count"].append(len(incident))
        cells = {
            (row["characteristic"], row["category"]): row for row in rows if (row["level"], row["population"]) == key
        }
        assert +counts == {
            cell: row["n_patients"]
            for cell, row in cells.items()
            if row["n_patients"] and cell[0] != "deprivation_quintile"
        }
        for name, sample in values.items() if len(periods) > 1 else []:
            actual = [
                cells[name, "all"][column] for column in ("mean", "sd", "lower_quartile", "median", "upper_quartile")
            ]
            assert actual == approx([mean(sample), stdev(sample), *quantiles(sample, method="inclusive")])


def test_pairs(paper_study):
    rows = records(paper_study.warehouse, "from results.condition_pairs")
    assert {(row["stratum"], row["condition_a"], row["condition_b"]) for row in rows} == set(paper_study.pairs)
    for row in rows:
        expected = paper_study.pairs[row["stratum"], row["condition_a"], row["condition_b"]]
        assert (row["n_both"], row["n_a_first"], row["n_b_first"], row["is_tested"]) == expected["counts"]
        assert row["fisher_p"] == (approx(expected["p"], rel=1e-8, abs=0) if row["is_tested"] else None)
        assert (row["is_significant"], row["direction"]) == (
            bool(expected["direction"]),
            expected["direction"],
        )
        assert row["mean_gap_years"] == approx(mean(expected["gaps"]))
        if row["n_both"] > 1:
            assert row["sd_gap_years"] == approx(stdev(expected["gaps"]))
            quartiles = [row[f"{name}_gap_years"] for name in ("lower_quartile", "median", "upper_quartile")]
            assert quartiles == approx(quantiles(expected["gaps"], method="inclusive"))


def test_trajectories(paper_study):
    rows = read_trajectories(paper_study.warehouse)
    assert len(paper_study.trajectories) >= 3
    assert rows.keys() == paper_study.trajectories.keys()
    for (stratum, path), row in rows.items():
        patients = [paper_study.cohort[patient_id] for patient_id in paper_study.trajectories[stratum, path]]
        assert row["n_patients"] == len(patients)
        assert row["n_deaths"] == sum(patient.has_died for patient in patients)
        assert row["n_long_stay"] == sum(
            any(map(paper_study.is_long_stay, patient.stay_nights)) for patient in patients
        )
        for step, (a, b) in enumerate(pairwise(path), start=1):
            days = median((patient.diagnoses[b] - patient.diagnoses[a]).days for patient in patients)
            assert row[f"median_step_{step}_years"] == approx(days / 365.25)


def test_cluster_outcomes(paper_study):
    cluster_patient_ids = defaultdict(list)
    for key, row in read_trajectories(paper_study.warehouse).items():
        cluster_patient_ids[row["stratum"], row["cluster"]] += paper_study.trajectories[key]
    rows = records(paper_study.warehouse, "from results.clusters")
    assert {(row["stratum"], row["cluster"]) for row in rows} == set(cluster_patient_ids)
    for row in rows:
        patient_ids = cluster_patient_ids[row["stratum"], row["cluster"]]
        patients = [paper_study.cohort[patient_id] for patient_id in set(patient_ids)]
        long_stays = [list(filter(paper_study.is_long_stay, patient.stay_nights)) for patient in patients]
        deaths = sum(patient.has_died for patient in patients)
        years = sum((p.exit - max(p.entry, min(p.diagnoses.values()))).days for p in patients) / 365.25
        wilson = binomtest(deaths, len(patients)).proportion_ci(method="wilson")
        expected = {
            "n_patients_summed": len(patient_ids),
            "n_unique_patients": len(patients),
            "mean_age": mean(patient.age for patient in patients),
            "sd_age": stdev(patient.age for patient in patients),
            "n_autism": sum(patient.has_autism for patient in patients),
            "n_hospitalised": sum(bool(patient.stay_nights) for patient in patients),
            "n_long_stay": sum(map(bool, long_stays)),
            "n_long_stay_under_90": sum(any(nights < 90 for nights in stays) for stays in long_stays),
            "n_deaths": deaths,
            "deaths_percent_low": 100 * wilson.low,
            "deaths_percent_high": 100 * wilson.high,
            "person_years": years,
            "mortality_rate": 100 * deaths / years,
        }
        assert {name: row[name] for name in expected} == approx(expected, abs=1e-9)
        assert row["mortality_rate_high"] == approx(50 * chi2.ppf(0.975, 2 * deaths + 2) / years, rel=0.01)


def test_causes_of_death(paper_study):
    chapters = {"I219": "IX", "J18.9": "X", "C509": "II", None: "unknown"}
    causes = "select chapter, n_deaths from results.causes_of_death where stratum is null and n_deaths > 0"
    assert dict(query(paper_study.warehouse, causes)) == Counter(
        chapters[cause]
        for patient_id, _, cause in paper_study.tables["deaths"]
        if patient_id in paper_study.cohort and paper_study.cohort[patient_id].has_died
    )


def test_results_do_not_depend_on_row_order_or_threads(build_study, tmp_path):
    study = build_study("paper_open_entry_length_4")
    write_tables(tmp_path / "extract", study.tables, shuffle_seed=7)
    shuffled = build(tmp_path, data="extract", threads=5, **study.settings)
    tables = query(
        shuffled,
        """select table_schema || '.' || table_name from information_schema.tables
        where table_schema in ('patient', 'results', 'release')
            and table_name not in ('provenance', 'input_files', 'checks')""",
    )
    assert len(tables) > 20
    for (table,) in tables:
        rows = f"from {table} order by all"
        assert repr(query(shuffled, rows)) == repr(query(study.warehouse, rows)), table
