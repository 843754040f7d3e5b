"""Adjustment, stability, replication, comparison and survival under `method: paper`, on simulated patients."""

import random
import warnings
from collections import Counter, defaultdict
from itertools import pairwise, permutations

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from mltc.synthetic import PlantedParameters, write_planted_extract
from support.build import build, query, records
from support.naive_paths import (
    CONDITION_COLUMNS,
    enumerate_paths,
    get_conditions,
    has_steps,
    read_pair_steps,
    read_transition_steps,
)
from support.simulated import CONDITIONS, LINKS, MODULES, simulate_patients

RESAMPLES = 4
# Two years into the records, so that some trajectories are complete before entry.
ENTRY = pd.Timestamp("2002-01-01")


def read_frame(warehouse, sql):
    with duckdb.connect(warehouse, read_only=True) as connection:
        return connection.sql(sql).df()


def generate_replication_file():
    generator = random.Random(0)
    rows = [("arm_modular", *order) for order in permutations(MODULES[0], 3)]
    for length in (3, 4, 5):
        rows += [("arm_modular", *generator.sample(MODULES[1], length)) for _ in range(20)]
        rows += [("arm_independent", *generator.sample(CONDITIONS[:12], length)) for _ in range(60)]
    rows += [("elsewhere", *CONDITIONS[:3]), ("arm_modular", "anaemia", "gout'; {{ 1 }}", "cancer")]
    return pd.DataFrame([dict(zip(["stratum", *CONDITION_COLUMNS], row, strict=False)) for row in dict.fromkeys(rows)])


@pytest.fixture(scope="module")
def simulation():
    return simulate_patients(2, modular=1200, independent=14_000, unflagged=1500)


@pytest.fixture(scope="module")
def warehouse(simulation, tmp_path_factory):
    directory = tmp_path_factory.mktemp("robustness")
    simulation.write_extract(directory / "data")
    generate_replication_file().to_csv(directory / "theirs.csv", index=False, sep=";")
    return build(
        directory,
        data="data",
        stratify_by=["arm"],
        study_start=ENTRY.date(),
        use_earlier_records=True,
        resamples=RESAMPLES,
        comparison_group=True,
        replicate="theirs.csv",
    )


def test_adjustment_finds_planted_links_and_not_confounded_ones(tmp_path):
    simulate_patients(1, independent=20_000, linked=10_000).write_extract(tmp_path / "data")
    settings = {"data": "data", "stratify_by": ["arm"], "association_test": "adjusted"}
    warehouse = build(tmp_path, select=["+condition_pairs"], exclude=["resource_type:test"], **settings)
    pairs = read_frame(
        warehouse,
        "from results.condition_pairs where is_tested",
    )

    independent = pairs[pairs["stratum"] == "arm_independent"]
    assert (independent["fisher_p"] * len(independent) < 0.001).sum() >= 200
    assert independent["is_significant"].sum() <= 2
    planted = [
        pair.is_significant and pair.association == "positive"
        for pair in pairs[pairs["stratum"] == "arm_linked"].itertuples()
        if LINKS.get((pair.condition_a, pair.condition_b), 1) >= 2 and pair.n_both >= 100
    ]
    assert len(planted) >= 20
    assert np.mean(planted) >= 0.9


def test_adjusted_test_equals_statsmodels(simulation, warehouse):
    cohort = read_frame(warehouse, "from patient.cohort where stratum = 'arm_independent'")
    cohort.index = cohort["patient_id"].astype(int)
    indicators = pd.crosstab(simulation.events["patient_id"], simulation.events["condition"]).loc[cohort.index]
    birth_band = simulation.patients["birth_date"].dt.year.loc[cohort.index] // 5
    follow_up_band = (cohort["exit_date"] - ENTRY).dt.days // 730.5
    bands = [band for _, band in indicators.groupby([birth_band, follow_up_band]) if len(band) > 1]

    def build_table(band, pair):
        cells = 2 * (1 - band[pair["condition_a"]].to_numpy()) + 1 - band[pair["condition_b"]].to_numpy()
        return np.bincount(cells, minlength=4).reshape(2, 2)

    pairs = "from results.condition_pairs where stratum = 'arm_independent' and is_tested order by all"
    sample = records(warehouse, pairs)[::40]
    assert len(sample) > 10
    for pair in sample:
        expected = StratifiedTable([build_table(band, pair) for band in bands])
        assert [pair[f"adjusted_odds_ratio{end}"] for end in ("", "_low", "_high")] == pytest.approx(
            [expected.oddsratio_pooled, *expected.oddsratio_pooled_confint()]
        )
        assert pair["adjusted_p"] == pytest.approx(expected.test_null_odds().pvalue)
        assert pair["fisher_p"] == pytest.approx(
            stats.fisher_exact(build_table(indicators, pair)).pvalue, rel=1e-8, abs=0
        )


def test_planted_clusters_are_stable_and_noise_is_not(warehouse):
    clusters = read_frame(warehouse, "from results.cluster_stability").set_index("stratum")
    assert clusters.loc["arm_modular", "is_stable"].tolist() == [True] * len(MODULES)
    assert len(clusters.loc[["arm_independent"]]) > 1
    assert not clusters.loc["arm_independent", "is_stable"].any()
    wins = "select cluster_count, is_chosen, win_percent from results.cluster_count_stability"
    assert query(warehouse, f"{wins} where stratum = 'arm_modular'") == [(len(MODULES), True, 100)]


def test_pair_stability_equals_a_naive_count(warehouse):
    found = defaultdict(list)
    for row in records(
        warehouse,
        """
        select stratum, a.condition as condition_a, b.condition as condition_b, association, direction
        from intermediate.int_pairs_tested join intermediate.int_strata_numbered using (stratum_number)
        join setup.conditions as a on number_a = a.condition_number
        join setup.conditions as b on number_b = b.condition_number
        where resample > 0 and is_significant
        """,
    ):
        found[row["stratum"], row["condition_a"], row["condition_b"], row["association"]].append(row["direction"])
    rows = records(warehouse, "from results.pair_stability")
    assert [(len(rows),)] == query(warehouse, "select count(*) from results.condition_pairs where is_tested")
    for row in rows:
        directions = found[row["stratum"], row["condition_a"], row["condition_b"], row["association"]]
        assert row["significant_percent"] == 100 * len(directions) / RESAMPLES
        same = 100 * directions.count(row["direction"]) / RESAMPLES
        assert row["same_direction_percent"] == (same if row["is_significant"] else None)


def test_trajectory_and_cluster_stability_equal_a_naive_count(warehouse):
    orders, clusters = Counter(), defaultdict(lambda: defaultdict(set))
    for row in records(warehouse, "from intermediate.int_trajectories_clustered"):
        stratum, conditions = row["stratum"], tuple(row["conditions"])
        clusters[stratum, row["resample"]][row["cluster"]].add(frozenset(conditions))
        if row["resample"]:
            orders.update([(stratum, conditions), (stratum, frozenset(conditions))])

    rows = records(warehouse, "from results.trajectory_stability")
    assert [(len(rows),)] == query(warehouse, "select count(*) from results.trajectories")
    for row in rows:
        stratum, conditions = row["stratum"], get_conditions(row)
        assert row["kept_percent"] == 100 * orders[stratum, conditions] / RESAMPLES
        assert row["kept_in_any_order_percent"] == 100 * orders[stratum, frozenset(conditions)] / RESAMPLES

    for row in records(warehouse, "from results.cluster_stability"):
        observed, best, kept = clusters[row["stratum"], 0], [], []
        for resample in range(1, RESAMPLES + 1):
            others = clusters[row["stratum"], resample].values()
            shared = set().union(*observed.values()) & set().union(*others)
            own = observed[row["cluster"]] & shared
            best.append(max((len(own & other) / len(own | other & shared) for other in others if own), default=0))
            kept.append(len(own) / len(observed[row["cluster"]]))
        assert row["mean_jaccard"] == pytest.approx(np.mean(best))
        assert row["recovered_percent"] == 100 * np.mean(np.array(best) >= 0.75)
        assert row["dissolved_percent"] == 100 * np.mean(np.array(best) <= 0.5)
        assert row["trajectories_kept_percent"] == pytest.approx(100 * np.mean(kept))


def verify_replication(warehouse):
    """Return the rows, after comparing each with a naive count and verdict."""
    diagnoses = read_frame(warehouse, "from patient.first_diagnoses natural join patient.cohort")
    dates = {
        stratum: rows.pivot(index="patient_id", columns="condition", values="diagnosis_date")
        .reindex(columns=CONDITIONS)
        .astype("datetime64[s]")
        for stratum, rows in diagnoses.groupby("stratum")
    }
    pair_steps = read_pair_steps(warehouse)
    is_allowed = {(stratum, b, a): False for stratum, a, b in pair_steps} | dict.fromkeys(pair_steps, True)
    kept = {
        (row["stratum"], get_conditions(row)): row["trajectory_id"]
        for row in records(warehouse, "from results.trajectories")
    }

    rows = records(warehouse, "from results.replication")
    for row in rows:
        stratum, conditions = row["stratum"], get_conditions(row)
        assert row["trajectory_id"] == kept.get((stratum, conditions))
        if stratum not in dates or not set(conditions) <= set(CONDITIONS):
            assert (row["n_patients"], row["is_replicated"]) == (None, None)
            assert row["outcome"] == ("no_such_condition" if stratum in dates else "no_such_stratum")
            continue
        days = dates[stratum][list(conditions)].to_numpy()
        followers = (days[:, :-1] < days[:, 1:]).all(axis=1).sum()
        steps = [is_allowed.get((stratum, *step)) for step in pairwise(conditions)]
        faults = {
            "step_not_significant": None in steps,
            "step_reversed": False in steps,
            "too_few_patients": followers < 10,
        }
        assert row["n_patients"] == followers
        assert row["significant_step_count"] == len(steps) - steps.count(None)
        assert row["replicated_step_count"] == steps.count(True)
        assert row["outcome"] == next((fault for fault, applies in faults.items() if applies), "replicated")
        assert row["is_replicated"] == (not any(faults.values()))
    return rows


def test_trajectories_from_a_file_are_all_answered(warehouse):
    rows = verify_replication(warehouse)
    assert len(rows) == len(generate_replication_file())
    assert len({row["outcome"] for row in rows}) == 6
    assert {len(get_conditions(row)) for row in rows if row["n_patients"]} == {3, 4, 5}
    assert all(row["reason"] and row["source"] == "theirs.csv" for row in rows)


def test_the_papers_trajectories_are_looked_for_by_default(demo_warehouse):
    assert len(verify_replication(demo_warehouse)) == 792


def test_disabled_tables_are_empty_with_the_same_types(warehouse, demo_warehouse):
    for table in [
        "pair_stability",
        "transition_stability",
        "trajectory_stability",
        "cluster_stability",
        "cluster_count_stability",
        "comparison",
    ]:
        assert query(demo_warehouse, f"from results.{table}") == []
        assert query(demo_warehouse, f"describe results.{table}") == query(warehouse, f"describe results.{table}")


def test_the_comparison_group_is_weighted_to_the_cohort(simulation, warehouse):
    patients = simulation.patients[simulation.patients["patient_id"].isin(simulation.events["patient_id"])]
    patients = patients[~(patients["death_date"] < ENTRY)]
    age = ENTRY.year - patients["birth_date"].dt.year - (patients["birth_date"].dt.day_of_year > 1)
    cells = patients["is_flagged"].groupby([patients["sex"], age // 5])
    n_cohort, n_all = cells.transform("sum"), cells.transform("size")
    weight = (n_cohort / (n_all - n_cohort)).mask(patients["is_flagged"], 1).where(n_cohort < n_all, 0)
    assert (weight[patients["is_flagged"]] == 0).any()
    dates = simulation.events.pivot(index="patient_id", columns="condition", values="event_date")

    rows = records(warehouse, "from results.comparison")
    assert [row["condition"] for row in rows] == CONDITIONS
    for row in rows:
        ages = (dates.loc[patients.index, row["condition"]] - patients["birth_date"]).dt.days / 365.25
        indicators, variance = ages.notna(), 0
        for group, is_in in {"cohort": patients["is_flagged"], "comparison": ~patients["is_flagged"]}.items():
            diagnosed = is_in & indicators
            assert (row[f"n_{group}"], row[f"n_{group}_patients"]) == (is_in.sum(), diagnosed.sum())
            assert row[f"{group}_percent"] == pytest.approx(100 * indicators[is_in].mean())
            assert row[f"{group}_standardised_percent"] == pytest.approx(
                100 * np.average(indicators[is_in], weights=weight[is_in])
            )
            assert row[f"{group}_mean_age"] == pytest.approx(ages[diagnosed].mean())
            assert row[f"{group}_standardised_mean_age"] == pytest.approx(
                np.average(ages[diagnosed], weights=weight[diagnosed])
            )
            residuals = indicators[is_in] - indicators[is_in].groupby([patients["sex"], age // 5]).transform("mean")
            variance += ((weight[is_in] * residuals) ** 2).sum() / weight[diagnosed].sum() ** 2
        ratio = row["cohort_standardised_percent"] / row["comparison_standardised_percent"]
        assert [row[f"standardised_ratio{end}"] for end in ("_low", "", "_high")] == pytest.approx(
            ratio * np.exp(stats.norm.ppf([0.025, 0.5, 0.975]) * np.sqrt(variance))
        )


def test_survival_equals_scipys_kaplan_meier(warehouse):
    patients = read_frame(warehouse, "from patient.cluster_members join patient.cohort using (patient_id, stratum)")
    assert (patients["completion_date"] < ENTRY).any()
    patients["days"] = (patients["exit_date"] - patients["completion_date"].clip(lower=ENTRY)).dt.days
    curves = read_frame(warehouse, "from results.cluster_survival").groupby(["stratum", "cluster"])
    rates = read_frame(warehouse, "from results.cluster_survival_rates").set_index(["stratum", "cluster"])

    for key, cluster in patients.groupby(["stratum", "cluster"]):
        days, died = cluster["days"].to_numpy(), cluster["has_died"].to_numpy(bool)
        curve = curves.get_group(key)
        assert curve["year"].tolist() == list(range(int(days.max() / 365.25) + 1))
        times = curve["year"].to_numpy() * 365.25 - 0.01
        assert curve["n_at_risk"].tolist() == [(days > time).sum() for time in times]
        assert curve["n_deaths_so_far"].tolist() == [(days[died] < time).sum() for time in times]
        assert curve["n_deaths"].cumsum().tolist() == curve["n_deaths_so_far"].tolist()

        expected = stats.ecdf(stats.CensoredData.right_censored(days, ~died)).sf
        with warnings.catch_warnings(action="ignore"):
            limits = expected.confidence_interval(method="log-log")
        for column, function in {
            "survival": expected,
            "survival_low": limits.low,
            "survival_high": limits.high,
        }.items():
            assert curve[column].to_numpy() == pytest.approx(np.nan_to_num(function.evaluate(times), nan=1))

        rate, years = rates.loc[key], days.sum() / 365.25
        assert (rate["n_patients"], rate["n_deaths"]) == (len(days), died.sum())
        assert (rate["person_years"], rate["mortality_rate"]) == pytest.approx((years, 100 * died.sum() / years))
        exact = 100 * stats.gamma.ppf([0.025, 0.975], [died.sum(), died.sum() + 1]) / years
        assert [rate["mortality_rate_low"], rate["mortality_rate_high"]] == pytest.approx(exact, rel=2e-3)


def test_pair_trajectories_are_supported_only_by_pooled_transitions(demo_warehouse):
    transitions = read_transition_steps(demo_warehouse)
    for row in records(demo_warehouse, "from results.trajectories"):
        assert row["is_supported"] == has_steps("all", get_conditions(row), transitions)
        assert row["has_significant_pairs"]


def test_pair_trajectories_of_four_can_end_in_a_transition_to_death(tmp_path):
    write_planted_extract(
        tmp_path, PlantedParameters(patient_count=6000, transition_count=8, condition_count=14, death_ratio=4)
    )
    settings = {"data": "extract", "cohort": "everyone", "stratify_by": [], "min_trajectory_patients": 3}
    selection = ["+trajectories", "+condition_pairs", "+transitions", "+first_diagnoses"]
    warehouse = build(tmp_path, selection, **settings, trajectory_length=4, include_death_step=True)
    steps = read_pair_steps(warehouse) | {step for step in read_transition_steps(warehouse) if step[2] == "death"}
    paths = enumerate_paths(warehouse, length=4, min_gap_days=1, requires_incident=False)

    expected = {}
    for key in sorted(paths, key=lambda key: (-len(paths[key]), key)):
        if len(paths[key]) >= 3 and has_steps(*key, steps):
            expected.setdefault(frozenset(key[1]), (key[1], len(paths[key])))
    actual = [(get_conditions(row), row["n_patients"]) for row in records(warehouse, "from results.trajectories")]
    assert sorted(actual) == sorted(expected.values())
    assert {conditions[-1] == "death" for conditions, _ in actual} == {True, False}
