"""Trajectories under `method: incidence`, on planted populations and against a naive reference."""

import shutil
from collections import Counter, defaultdict
from itertools import pairwise, permutations
from statistics import median

import duckdb
import pytest

from mltc.cli import main
from mltc.synthetic import PlantedParameters, derive_truth, write_planted_extract
from support.build import build, query, records
from support.naive_paths import enumerate_paths, get_conditions, has_steps, read_pair_steps, read_transition_steps

PARAMETERS = PlantedParameters(patient_count=10_000, seed=3, transition_count=8, condition_count=16, death_ratio=4)
CHAINS = derive_truth(PARAMETERS).chains
DEATH_CHAIN = (*CHAINS[0][1:], "death")
RESAMPLES = 2
SETTINGS = {"method": "incidence", "data": "extract"}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    directory = tmp_path_factory.mktemp("planted")
    write_planted_extract(directory, PARAMETERS)
    candidates = [DEATH_CHAIN, *(order for chain in CHAINS for order in permutations(chain))]
    lines = ["condition_1,condition_2,condition_3", *map(",".join, candidates)]
    (directory / "candidates.csv").write_text("\n".join(lines), encoding="utf-8")
    return build(
        directory,
        **SETTINGS,
        cohort="everyone",
        stratify_by=["sex"],
        include_death_step=True,
        resamples=RESAMPLES,
        replicate="candidates.csv",
    )


@pytest.fixture(scope="module")
def paths(warehouse):
    return enumerate_paths(warehouse, length=3, min_gap_days=183, requires_incident=True)


@pytest.fixture(scope="module")
def trajectories(warehouse):
    return {(row["stratum"], get_conditions(row)): row for row in records(warehouse, "from results.trajectories")}


def test_planted_chains_are_the_trajectories(trajectories):
    assert {conditions for _, conditions in trajectories} == {*CHAINS, DEATH_CHAIN}


def test_trajectories_equal_the_naive_reference(warehouse, paths, trajectories):
    transitions, pairs = read_transition_steps(warehouse), read_pair_steps(warehouse)
    assert trajectories.keys() == {key for key in paths if len(paths[key]) >= 10 and has_steps(*key, transitions)}
    expected_followers = set()
    for (stratum, conditions), row in trajectories.items():
        followers = paths[stratum, conditions]
        gaps = {patient: [(b - a).days for a, b in pairwise(dates)] for patient, dates in followers.items()}
        expected_followers |= {(key, row["trajectory_id"], *gaps[key], None, None, followers[key][2]) for key in gaps}
        assert row["n_patients"] == len(followers)
        assert row["median_step_2_years"] == pytest.approx(median(gap for _, gap in gaps.values()) / 365.25)
        assert row["is_supported"] == has_steps("all", conditions, transitions)
        assert row["has_significant_pairs"] == has_steps(stratum, [c for c in conditions if c != "death"], pairs)
        assert row["prefix_rate_ratio_low"] < row["prefix_rate_ratio"] < row["prefix_rate_ratio_high"]
        assert (row["n_deaths"] == row["n_patients"]) == (conditions == DEATH_CHAIN)
    assert Counter(query(warehouse, "from patient.trajectory_followers")) == Counter(expected_followers)


def test_followers_view_resolves_in_a_renamed_and_attached_warehouse(warehouse, trajectories, tmp_path):
    with duckdb.connect() as connection:
        connection.execute(f"attach '{shutil.copy(warehouse, tmp_path / 'copy.duckdb')}' as renamed (read_only)")
        [(row_count,)] = connection.sql("select count(*) from renamed.patient.trajectory_followers").fetchall()
    assert row_count == sum(row["n_patients"] for row in trajectories.values())


def test_survival_starts_at_a_trajectory_that_does_not_end_in_death(warehouse, paths, trajectories):
    completion_dates = defaultdict(dict)
    for (stratum, conditions), row in trajectories.items():
        for patient, dates in paths[stratum, conditions].items() if conditions != DEATH_CHAIN else ():
            completion_dates[stratum, row["cluster"]].setdefault(patient, []).append(dates[-1])
    exit_dates = dict(query(warehouse, "select patient_id, exit_date from patient.cohort"))
    assert query(warehouse, "from patient.cluster_members where is_completed_by_death")
    rows = records(warehouse, "from results.cluster_survival_rates")
    assert len(rows) == len(completion_dates)
    for row in rows:
        patients = completion_dates[row["stratum"], row["cluster"]]
        day_count = sum((exit_dates[patient] - min(dates)).days for patient, dates in patients.items())
        assert (row["n_patients"], row["person_years"]) == pytest.approx((len(patients), day_count / 365.25))


def test_death_is_a_step_and_a_node_but_no_body_system(warehouse):
    steps = query(warehouse, "select from_condition, association, is_directed from results.cluster_steps")
    assert {step[1:] for step in steps} == {("positive", True)}
    assert query(warehouse, "from results.network_edges where 'Death' in (condition_a_name, condition_b_name)")
    assert not query(warehouse, "from results.cluster_conditions where condition = 'death'")


def test_replication_is_judged_by_transitions(warehouse, paths, trajectories):
    transitions = read_transition_steps(warehouse)
    rows = records(warehouse, "from results.replication")
    assert {row["outcome"] for row in rows} >= {"replicated", "step_reversed", "step_not_significant"}
    for row in rows:
        key = row["stratum"], get_conditions(row)
        assert row["n_patients"] == len(paths.get(key, ()))
        assert row["replicated_step_count"] == sum((key[0], *step) in transitions for step in pairwise(key[1]))
        assert row["is_replicated"] == (key in trajectories)


def test_resamples_weight_the_followers_and_use_their_own_transitions(warehouse, paths):
    weights = {
        (resample, patient): weight
        for resample, patient, weight in query(
            warehouse,
            "select resample, patient_id, weight from intermediate.int_patients_resampled"
            " join intermediate.int_patients_selected using (patient_number)",
        )
    }
    steps = defaultdict(set)
    for resample, *step in query(
        warehouse,
        """
        select resample, coalesce(stratum, 'all'), a.condition, coalesce(b.condition, 'death')
        from intermediate.int_transitions_tested left join intermediate.int_strata_numbered using (stratum_number)
        join setup.conditions as a on from_number = a.condition_number
        left join setup.conditions as b on to_number = b.condition_number
        where is_significant
        """,
    ):
        steps[resample].add(tuple(step))
    resamples = range(1, RESAMPLES + 1)
    counts = {
        (resample, *key): sum(weights.get((resample, patient), 0) for patient in followers)
        for resample in resamples
        for key, followers in paths.items()
        if has_steps(*key, steps[resample])
    }
    expected = {key: count for key, count in counts.items() if count >= 10}
    rows = query(
        warehouse, "select resample, stratum, conditions, n_patients from intermediate.int_trajectories_clustered"
    )
    assert {(*row[:2], tuple(row[2])): row[3] for row in rows if row[0]} == expected

    for row in records(warehouse, "from results.trajectory_stability"):
        kept_count = sum((resample, row["stratum"], get_conditions(row)) in expected for resample in resamples)
        assert row["kept_percent"] == 100 * kept_count / RESAMPLES
    assert {
        (row["stratum"], row["from_condition"], row["to_condition"]): (
            row["is_significant"],
            row["significant_percent"],
        )
        for row in records(warehouse, "from results.transition_stability")
    } == {
        step: (step in steps[0], 100 * sum(step in steps[resample] for resample in resamples) / RESAMPLES)
        for step in set().union(*steps.values())
    }


def test_pair_gaps_and_support_are_directional(warehouse):
    transitions = read_transition_steps(warehouse)
    paths = enumerate_paths(warehouse, length=2, min_gap_days=183, requires_incident=False)
    for row in records(warehouse, "from results.condition_pairs"):
        a, b = row["condition_a"], row["condition_b"]
        for side, step in {"a": (a, b), "b": (b, a)}.items():
            years = [(later - earlier).days / 365.25 for earlier, later in paths[row["stratum"], step].values()]
            assert row[f"n_{side}_first"] == len(years)
            assert row[f"median_{side}_first_years"] == pytest.approx(median(years) if years else None)
        steps = {"a_to_b": [(a, b)], "b_to_a": [(b, a)]}.get(row["direction"], [(a, b), (b, a)])
        assert row["is_supported"] == any(("all", *step) in transitions for step in steps)


def test_runs_of_different_methods_and_strata_compare_pooled_transitions(warehouse, demo_warehouse, capsys):
    assert main(["compare", str(warehouse), str(demo_warehouse)]) == 0
    [row] = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith(" all ")]
    a, b = ({step for step in read_transition_steps(run) if step[0] == "all"} for run in (warehouse, demo_warehouse))
    assert row[1:] == [str(len(steps)) for steps in (a, b, a & b)]


def test_null_population_has_no_step_from_a_shared_code_or_the_cohort_condition(tmp_path):
    parameters = PlantedParameters(patient_count=20_000, seed=5, transition_count=0, frailty_loading_spread=0.5)
    write_planted_extract(tmp_path, parameters)
    events = tmp_path / "extract" / "gp_events.parquet"
    records_table = duckdb.read_parquet(str(events)).to_arrow_table()
    # J1016 sets both Barrett's oesophagus and reflux.
    duckdb.from_arrow(records_table).query(
        "events",
        "from events union all"
        " select distinct patient_id, date '2012-06-01', 'J1016' from events where patient_id % 8 = 0",
    ).write_parquet(str(events))
    selection = ["+replication", "+condition_pairs", "+trajectories"]
    warehouse = build(tmp_path, selection, **SETTINGS, cohort="hypertension", stratify_by=["sex", "age"])

    pairs = read_pair_steps(warehouse)
    assert any(step[1:] == ("reflux_disorders", "barretts_oesophagus") for step in pairs)
    assert not query(warehouse, "from results.condition_pairs where 'hypertension' in (condition_a, condition_b)")
    assert not query(warehouse, "from intermediate.int_steps_allowed")
    assert not query(warehouse, "from results.trajectories")
    outcomes = dict(query(warehouse, "select outcome, count(*) from results.replication group by outcome"))
    assert outcomes.keys() == {"step_not_significant", "no_such_condition"}
