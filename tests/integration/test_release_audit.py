"""Audits the releases of random studies under both methods, with each protection on and then off."""

import math
import shutil
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mltc.errors import OutputError
from mltc.export.release import protection, rules, write_release
from mltc.export.release.model import Release
from mltc.export.release.tables import pairs, transitions
from mltc.stats import suppression
from support.audit import WITHHELD, find_identifiers, is_shown, read_table
from support.build import query, records
from support.release_cohorts import FORMULA, SECRETS, STUDIES, audit_tables, build_random_study, export_tables

SIZES = {"paper": 1500, "incidence": 2500}
POLICIES = st.fixed_dictionaries(
    {
        "release_preset": st.sampled_from(["default", "opensafely"]),
        "release_threshold": st.integers(5, 16),
        "release_rounding": st.sampled_from([5, 6, 10]),
    }
)


@pytest.fixture(scope="module")
def warehouses(tmp_path_factory):
    return {
        name: build_random_study(tmp_path_factory.mktemp(name), 1, SIZES[name], **STUDIES[name]) for name in STUDIES
    }


@pytest.fixture(scope="module")
def releases(warehouses):
    return {name: export_tables(path, path.parent / "release") for name, path in warehouses.items()}


def assert_safe(warehouse, directory, **policy):
    export_tables(warehouse, directory, **policy)
    assert list(audit_tables(warehouse, directory)) == []
    assert find_identifiers(directory, [*SECRETS, str(warehouse.parent)]) == []


@pytest.mark.parametrize("method", STUDIES)
@settings(derandomize=True, max_examples=1, deadline=None)
@given(POLICIES)
@example({})
def test_audit_finds_no_disclosure(warehouses, tmp_path_factory, method, policy):
    assert_safe(warehouses[method], tmp_path_factory.mktemp("policy") / "release", **policy)


@pytest.mark.slow
@pytest.mark.parametrize("method", STUDIES)
@settings(derandomize=True, max_examples=6, deadline=None)
@given(
    seed=st.integers(0, 1000),
    size=st.sampled_from([25, 150, 600, 2000, 5000]),
    stratify_by=st.sampled_from(
        [[], ["age"], ["sex", "age"], ["site"], ["sex", "deprivation_quintile"], ["ethnic_group"]]
    ),
    policy=POLICIES,
)
def test_audit_finds_no_disclosure_in_other_populations(tmp_path_factory, method, seed, size, stratify_by, policy):
    directory = tmp_path_factory.mktemp("population")
    warehouse = build_random_study(directory, seed, size, **STUDIES[method] | {"stratify_by": stratify_by})
    assert_safe(warehouse, directory / "default")
    assert_safe(warehouse, directory / "drawn", **policy)


@pytest.mark.slow
def test_settings_that_make_counts_equal_cost_no_total(tmp_path):
    options = {
        "stratify_by": ["sex", "ethnic_group"],
        "min_condition_count": 2,
        "enter_at_cohort_record": True,
        "cohort_cases": "incident",
        "association_test": "adjusted",
        "correction": "benjamini_hochberg",
        "min_trajectory_patients": 12,
        "min_pair_patients": 12,
        "adjust_for": ["site"],
    }
    assert_safe(build_random_study(tmp_path, 5, 1800, **STUDIES["incidence"] | options), tmp_path / "release")
    [cohort] = (
        row for row in read_table(tmp_path / "release", "characteristics") if row["sex"] == row["category"] == "all"
    )
    assert cohort["n_multimorbid"] == cohort["n_patients"] != WITHHELD


def update_pairs(**columns):
    """Return a `_judge_verdicts` that then overwrites the exact `columns` with functions of the row."""
    original = pairs.ConditionPairs._judge_verdicts

    def judge_verdicts(table):
        original(table)
        for row in table.rows:
            row.exact |= {column: compute(row.exact) for column, compute in columns.items()}

    return pairs.ConditionPairs, "_judge_verdicts", judge_verdicts


def release_small_counts(counts, *arguments):
    withheld = suppression.suppress_counts(counts, *arguments)
    return {count for count in withheld if not 3 <= count.value < 10 or count.priority[0] != 2}


def create_count_without_wholes(value, priority, wholes):
    return suppression.Count(value, priority, requires=wholes)


def evaluate_exactly(row, formula, counts, *_):
    return formula(*(count.value for count in counts))


def skip_closed_sums(sum_, *arguments, is_disclosive=suppression._is_disclosive):
    return sum_.has_remainder and is_disclosive(sum_, *arguments)


# Subtraction leaves one value only where several rounded counts are at the ends of their ranges, as these are.
FLOW_AT_EXTREMES = """
    select step::int as step, 'Step' as description, n_remaining, n_excluded
    from (
        select
            unnest(range(6)) as step,
            unnest([5002, 4989, 4989, 4976, 4963, size]) as n_remaining,
            unnest([null, 13, 0, 13, 13, 4963 - size]) as n_excluded
        from (select min(n_remaining) as size from results.cohort_flow)
    )
"""
WINDOWS_AT_EXTREMES = {
    "transitions": """
        select * replace (27 as n_events, 2.0 as expected_events) from results.transitions where is_significant
    """,
    "transition_windows": "select * replace (9 as n_events) from results.transition_windows",
    "transition_risks": None,
}
# A test narrows a pair most where its conditions are rare, and the random studies have only common ones.
RARE_PAIRS = {
    "replacements": dict.fromkeys(["replication", "transition_windows", "transition_risks"])
    | {
        "condition_pairs": "from results.condition_pairs where corrected_p < 0.5 and n_both < 30",
        "trajectories": "from results.trajectories limit 0",
        "transitions": "from results.transitions limit 0",
    }
}
# The attribute to replace, the kind of disclosure that must follow, and the release to make.
PROTECTIONS = {
    "threshold": ((protection, "suppress_counts", release_small_counts), "small or unrounded", "paper", {}),
    "rounding": ((suppression.Policy, "round", lambda _, value: int(value)), "small or unrounded", "paper", {}),
    "complements": ((rules, "Count", create_count_without_wholes), "small difference", "paper", {}),
    "secondary suppression": (
        (suppression, "_is_disclosive", skip_closed_sums),
        "determined",
        "paper",
        {"replacements": {"cohort_flow": FLOW_AT_EXTREMES, "comparison": None, "baseline_characteristics": None}},
    ),
    "nested counts": (
        (Release, "add_subsets", lambda *_: None),
        "determined",
        "paper",
        {"replacements": WINDOWS_AT_EXTREMES, "release_threshold": 9},
    ),
    "bands": (update_pairs(released_fisher_p=lambda exact: exact["fisher_p"]), "narrowed", "demo", RARE_PAIRS),
    "pair verdicts": (update_pairs(is_verdict_stable=lambda _: True), "narrowed", "demo", RARE_PAIRS),
    "is_tested": ((pairs, "_is_tested_safely", lambda *_: True), "narrowed", "incidence", {}),
    "transition verdicts": ((transitions.Transitions, "_judge_verdict", lambda *_: True), "narrowed", "incidence", {}),
    "quantiles": ((rules, "meets_multiple", lambda *_: True), "quantile of few patients", "incidence", {}),
    "derived figures": ((rules, "evaluate_if_precise", evaluate_exactly), "figure gives count", "paper", {}),
    "risks": ((transitions, "evaluate_if_precise", evaluate_exactly), "figure gives count", "incidence", {}),
}


@pytest.mark.parametrize("name", PROTECTIONS)
def test_audit_finds_a_disclosure_without_each_protection(warehouses, demo_warehouse, tmp_path, monkeypatch, name):
    patch, kind, study, options = PROTECTIONS[name]
    warehouse = warehouses.get(study, demo_warehouse)
    if kind == "determined":
        assert_safe(warehouse, tmp_path / "protected", **options)
    monkeypatch.setattr(*patch)
    directory = export_tables(warehouse, tmp_path / "unprotected", **options)
    assert kind in (finding[0] for finding in audit_tables(warehouse, directory))


@pytest.mark.parametrize("method", STUDIES)
@pytest.mark.parametrize(
    ("table", "key", "count", "figure"),
    [
        ("prevalence", "level, population, condition", "n_patients", "percent"),
        ("condition_pairs", "stratum, condition_a, condition_b", "n_both", "odds_ratio"),
        ("trajectories", "stratum, trajectory_name", "n_patients", "n_patients"),
        ("transitions", "stratum, from_condition, to_condition", "n_events", "rate_ratio"),
        ("transition_windows", "stratum, from_condition, to_condition, time_window", "n_events", "rate_ratio_high"),
        ("transition_risks", "stratum, from_condition, to_condition, horizon_years", "n_events", "risk"),
        ("transition_risks", "stratum, from_condition, to_condition, horizon_years", "n_patients", "risk_high"),
        ("comparison_rates", "outcome", "n_comparison_events", "rate_ratio"),
    ],
)
def test_released_values_are_close_to_the_exact_ones(warehouses, method, table, key, count, figure):
    rows = query(
        warehouses[method],
        f"""
        select released.{count} - exact.{count}, released.{figure} / exact.{figure}
        from release.{table} as released inner join results.{table} as exact using ({key})
        where released.{figure} is not null
        """,
    )
    assert rows
    assert all(abs(difference) <= 2 and 0.79 < ratio < 1.26 for difference, ratio in rows)


def test_rate_ratio_carries_the_rounded_count(warehouses):
    rows = query(
        warehouses["incidence"],
        """
        select released.rate_ratio / released.n_events, exact.rate_ratio / exact.n_events
        from release.transitions as released
        inner join results.transitions as exact using (stratum, from_condition, to_condition)
        where released.rate_ratio is not null
        """,
    )
    released, exact = zip(*rows, strict=True)
    assert released == pytest.approx(exact, rel=0.005)


def test_every_significant_transition_is_listed(warehouses):
    sql = "select stratum, from_condition, to_condition from {}.transitions where is_significant order by all"
    assert (
        query(warehouses["incidence"], sql.format("release"))
        == query(warehouses["incidence"], sql.format("results"))
        != []
    )


def test_trajectories_below_the_threshold_leave_no_trace(warehouses, releases):
    exact = query(warehouses["paper"], "select stratum, trajectory_name, n_patients from results.trajectories")
    release = releases["paper"]
    rows = read_table(release, "trajectories")
    assert 0 < len(rows) < len(exact)
    assert {(row["stratum"], row["trajectory_name"]) for row in rows} == {row[:2] for row in exact if row[2] >= 10}
    assert [int(row["trajectory_id"]) for row in rows] == list(range(1, len(rows) + 1))
    assert {row["silhouette"] for row in rows} == {WITHHELD}
    for table in ("network_edges", "condition_similarities", "cluster_scores", "cluster_stability"):
        assert read_table(release, table) == []

    sums, steps = Counter(), Counter()
    for row in rows:
        sums[row["stratum"], row["cluster"]] += int(row["n_patients"]) if is_shown(row["n_patients"]) else math.inf
        steps.update((row["stratum"], row["cluster"], *step) for step in pairwise(row[f"condition_{i}"] for i in "123"))
    assert sums == {
        (row["stratum"], row["cluster"]): float(row["n_patients_summed"].replace(WITHHELD, "inf"))
        for row in read_table(release, "clusters")
    }
    assert steps == {
        (row["stratum"], row["cluster"], row["from_condition"], row["to_condition"]): int(row["trajectory_count"])
        for row in read_table(release, "cluster_steps")
    }


def test_user_value_is_text_and_absent_value_is_blank(releases):
    assert f"'{FORMULA}" in {row["category"] for row in read_table(releases["paper"], "baseline_characteristics")}
    trajectory = read_table(releases["paper"], "trajectories")[0]
    assert (trajectory["condition_4"], trajectory["median_step_3_years"]) == ("", "")
    assert "is_synthetic" not in trajectory
    # The first step, and one that excludes nobody by construction, which must cost no other count.
    assert [row["n_excluded"].isdigit() for row in read_table(releases["incidence"], "cohort_flow")] == [
        False,
        True,
        True,
        True,
        False,
    ]


def read_counts(directory):
    """Return each released count by table, key and column."""
    keys = {
        "prevalence": ("population", "condition"),
        "characteristics": ("sex", "characteristic", "category"),
        "baseline_characteristics": ("population", "characteristic", "category"),
        "condition_pairs": ("stratum", "condition_a", "condition_b"),
        "transitions": ("stratum", "from_condition", "to_condition"),
        "trajectories": ("stratum", "trajectory_name"),
    }
    return {
        (table, *map(row.get, key), column): int(text)
        for table, key in keys.items()
        for row in read_table(directory, table)
        for column, text in row.items()
        if column.startswith("n_") and is_shown(text)
    }


@pytest.fixture
def without_page(monkeypatch):
    monkeypatch.setattr("mltc.export.report.write_release_page", lambda *_: [])


def test_previous_release_hides_a_difference_of_one_patient(warehouses, tmp_path, without_page):
    [patient] = records(
        warehouses["incidence"], "from patient.cohort order by condition_count desc, patient_id limit 1"
    )
    warehouse = build_random_study(tmp_path, 1, SIZES["incidence"], patient["patient_id"], **STUDIES["incidence"])
    write_release(warehouses["incidence"], tmp_path / "first", table_names=["all"])
    write_release(warehouse, tmp_path / "unguarded", table_names=["all"])
    write_release(warehouse, tmp_path / "second", previous=[tmp_path / "first"], table_names=["all"])
    first, unguarded, second = (read_counts(tmp_path / name) for name in ("first", "unguarded", "second"))

    changed = {key for key in unguarded if unguarded[key] != first.get(key)}
    assert changed
    assert second.items() <= first.items()
    # Unchanged counts are withheld too, or the gaps would show which conditions the patient has.
    assert len(unguarded.keys() - second.keys()) > 4 * len(changed)
    other_stratum = "male_45_plus" if patient["stratum"] != "male_45_plus" else "female_45_plus"
    assert any(key[:2] == ("prevalence", other_stratum) and key[-1] == "n_patients" for key in second)
    assert list(audit_tables(warehouse, tmp_path / "second")) == []


def test_previous_release_of_the_same_results_changes_nothing(warehouses, tmp_path, without_page):
    write_release(warehouses["paper"], tmp_path / "first")
    write_release(warehouses["paper"], tmp_path / "second", previous=[tmp_path / "first"])
    assert (tmp_path / "second" / "README.md").read_bytes() == (tmp_path / "first" / "README.md").read_bytes()


def test_previous_release_that_cannot_be_compared_is_refused(warehouses, tmp_path, without_page):
    write_release(warehouses["paper"], tmp_path / "first")
    edited = shutil.copytree(tmp_path / "first", tmp_path / "edited")
    (edited / "prevalence.csv").write_text("level\n", encoding="utf-8")
    for name, message in {
        "first": "`stratify_by` was",
        "edited": "prevalence.csv is missing or was edited",
        "absent": "not a release",
    }.items():
        with pytest.raises(OutputError, match=message):
            write_release(warehouses["incidence"], tmp_path / "second", previous=[tmp_path / name])
    assert not (tmp_path / "second").exists()
