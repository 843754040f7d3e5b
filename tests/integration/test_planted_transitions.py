"""The incidence method recovers what is planted in synthetic populations, and nothing else."""

import statistics

import numpy as np
import pytest
import statsmodels.api as sm
import yaml
from pytest import approx

from mltc.config import Study
from mltc.stats.transition_screen import find_candidate_pairs
from mltc.stats.transitions import assess_transitions
from mltc.synthetic import PlantedParameters, derive_truth, write_planted_extract
from support.build import build, query, records
from support.daily_risk import read_table

slow = pytest.mark.slow


def build_planted(directory, select, settings=None, **parameters):
    parameters = PlantedParameters(**parameters)
    study = yaml.safe_load(write_planted_extract(directory, parameters).read_text()) | {"method": "incidence"}
    return build(directory, select, ["resource_type:test"], **study | (settings or {})), derive_truth(parameters)


def score_transitions(warehouse, truth):
    """The planted transitions found, the false ones, and the median estimate as a multiple of the truth."""
    significant = "results.transitions where stratum = 'all' and is_significant"
    rows = query(warehouse, f"select from_condition, to_condition, rate_ratio from {significant}")
    found = {(source, outcome): ratio for source, outcome, ratio in rows}
    planted = {(row.from_condition, row.to_condition): row.rate_ratio for row in truth.transitions}
    multiples = [found[pair] / planted[pair] for pair in found.keys() & planted.keys()]
    return len(multiples), len(found) - len(multiples), statistics.median(multiples)


def read_pooled(warehouse, table, pair):
    source, outcome = pair[:2]
    condition = f"stratum = 'all' and from_condition = '{source}' and to_condition = '{outcome}'"
    return records(warehouse, f"from results.{table} where {condition}")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return build_planted(tmp_path_factory.mktemp("planted"), ["+transitions"], seed=101)


def test_13000_patients(planted):
    found_count, false_count, multiple = score_transitions(*planted)
    assert (found_count >= 19, false_count <= 1, multiple) == (True, True, approx(1, abs=0.1))


_CELLS = """
    with onsets as (
        select
            patient_number,
            coalesce(min(onset_day) filter (condition = '{}'), 1e6) as source_day,
            coalesce(min(onset_day) filter (condition = '{}'), 1e6) as outcome_day
        from intermediate.int_outcomes_dated join setup.conditions using (condition_number)
        group by all
    )
    select
        cell_key,
        is_exposed,
        if(is_exposed, greatest(start_day, source_day + 183), start_day) as first_day,
        least(end_day - 1, outcome_day, if(is_exposed, null, source_day - 1)) as last_day,
        last_day - first_day + 1 as days,
        last_day = outcome_day as events
    from intermediate.int_segments_split join onsets using (patient_number), (values (0), (1)) as arms (is_exposed)
    where days > 0
"""


@slow
def test_rate_ratios_agree_with_poisson_regression(tmp_path):
    # Without frailty a ratio is the same in every cell. The regression overstates large ratios in sparse cells.
    parameters = {"patient_count": 30_000, "frailty_sd": 0, "rate_ratio_range": (1.5, 2.5)}
    warehouse, truth = build_planted(tmp_path, ["+transitions"], seed=107, **parameters)
    for transition in truth.transitions[:4]:
        segments = read_table(warehouse, _CELLS.format(*transition[:2]))
        # Clearing the stratum's bits gives the pooled cell. Cells with no exposed time are not needed.
        segments["cell_key"] %= 2**43
        cells = segments.groupby(["cell_key", "is_exposed"], as_index=False)[["events", "days"]].sum()
        cells = cells.groupby("cell_key").filter(lambda arms: len(arms) == 2 and arms.events.any())
        design = np.column_stack([cells.is_exposed, cells.cell_key.to_numpy()[:, None] == cells.cell_key.unique()])
        fit = sm.GLM(cells.events, design, sm.families.Poisson(), exposure=cells.days).fit()
        [row] = read_pooled(warehouse, "transitions", transition)
        expected = np.exp([fit.params.iloc[0], *fit.conf_int().iloc[0]])
        assert [row["rate_ratio"], row["rate_ratio_low"], row["rate_ratio_high"]] == approx(list(expected), rel=0.05)


@pytest.fixture(scope="module")
def screened_warehouse(tmp_path_factory):
    directory = tmp_path_factory.mktemp("screened")
    return build_planted(directory, ["+transitions"], {"max_unscreened_conditions": 0}, seed=101)[0]


def test_a_screened_build_has_the_significant_rows_of_all_pairs(planted, screened_warehouse):
    significant = "from results.transitions where is_significant order by all"
    assert query(screened_warehouse, significant) == query(planted[0], significant)
    assert query(screened_warehouse, "select count(*) < 400 from intermediate.int_transitions_screened") == [(True,)]


@pytest.mark.parametrize("correction", ["bonferroni", "benjamini_hochberg"])
@pytest.mark.parametrize(("alpha", "min_rate_ratio"), [(0.05, 1.25), (0.9, 1), (0.5, 3)])
def test_the_screen_changes_no_significant_transition(planted, screened_warehouse, correction, alpha, min_rate_ratio):
    study = Study(correction=correction, transition_alpha=alpha, min_rate_ratio=min_rate_ratio)
    condition_time = read_table(screened_warehouse, "from intermediate.int_condition_time_summed where is_full_level")
    tested_pairs = read_table(screened_warehouse, "from intermediate.int_transitions_counted")
    estimates = read_table(planted[0], "select *, ratio.* from intermediate.int_transitions_estimated")
    family_sizes = tested_pairs.groupby(["resample", "stratum_number"]).size().reset_index(name="tested_count")
    candidates = find_candidate_pairs(condition_time, tested_pairs, study)
    is_candidate = [pair in candidates for pair in zip(estimates.from_number, estimates.to_number, strict=True)]
    exact, screened = (
        assess_transitions(rows, family_sizes, study).to_pandas().query("is_significant").reset_index(drop=True)
        for rows in (estimates, estimates[is_candidate])
    )
    assert len(exact) > 10
    assert screened.equals(exact)
    assert not all(is_candidate)


@slow
def test_100000_patients(tmp_path):
    warehouse, truth = build_planted(tmp_path, ["+transitions", "+trajectories"], patient_count=100_000, seed=102)
    found_count, false_count, multiple = score_transitions(warehouse, truth)
    assert (found_count >= 19, false_count <= 1, multiple) == (True, True, approx(1, abs=0.1))
    trajectories = query(warehouse, "select condition_1, condition_2, condition_3 from results.trajectories")
    assert len(set(trajectories) & set(map(tuple, truth.chains))) >= 9


@slow
def test_nothing_is_found_where_nothing_is_planted(tmp_path):
    finding_counts = []
    for seed in range(200, 220):
        warehouse, _ = build_planted(
            tmp_path / str(seed),
            ["+trajectories", "+replication"],
            seed=seed,
            transition_count=0,
            frailty_loading_spread=0.5,
        )
        findings = "select 1 from results.trajectories union all select 1 from results.replication where is_replicated"
        finding_counts.append(len(query(warehouse, findings)))
    assert finding_counts.count(0) >= 19


@slow
def test_1200_categories(tmp_path):
    sizes = {"patient_count": 200_000, "condition_count": 1200, "transition_count": 100}
    found_count, false_count, _ = score_transitions(*build_planted(tmp_path, ["+transitions"], seed=103, **sizes))
    assert (found_count >= 90, false_count <= 3) == (True, True)


@slow
def test_fading_three_way_and_confounded_effects(tmp_path):
    effects = {"window_ratios": (6, 2.5, 1), "three_way_ratio": 3, "confounder_ratio": 4}
    select = ["+transitions", "+transition_windows", "+trajectories"]
    parameters = {"patient_count": 100_000, "seed": 105, **effects}
    settings = {"stratify_by": []}
    warehouse, truth = build_planted(
        tmp_path / "adjusted", select, settings | {"adjust_for": ["smoking"]}, **parameters
    )

    windows = {
        row["time_window"]: row["rate_ratio"]
        for row in read_pooled(warehouse, "transition_windows", truth.fading_transition)
    }
    assert windows == approx({"up_to_1_year": 6, "1_to_5_years": 2.5, "over_5_years": 1}, rel=0.2)

    rows = query(
        warehouse,
        "select condition_1, condition_2, condition_3, prefix_rate_ratio_low, prefix_rate_ratio_high "
        "from results.trajectories",
    )
    intervals = {row[:3]: row[3:] for row in rows}
    low, high = intervals.pop(tuple(truth.three_way_chain))
    assert 2 < low < 3 < high
    assert len(intervals) >= 8
    assert sum(not low < 1 < high for low, high in intervals.values()) <= 1

    [adjusted] = read_pooled(warehouse, "transitions", truth.confounded_pair)
    assert not adjusted["is_significant"]
    assert adjusted["rate_ratio"] == approx(1, abs=0.1)
    warehouse, _ = build_planted(tmp_path / "crude", ["+transitions"], settings | {"adjust_for": []}, **parameters)
    [crude] = read_pooled(warehouse, "transitions", truth.confounded_pair)
    assert crude["is_significant"]


@slow
def test_comparison_group(tmp_path):
    warehouse, truth = build_planted(
        tmp_path,
        ["+transitions", "+comparison_rates"],
        patient_count=100_000,
        seed=106,
        cohort_ratios=(2, 3),
        cohort_death_ratio=2,
        cohort_interaction_ratio=2,
    )
    found = dict(query(warehouse, "select outcome, rate_ratio from results.comparison_rates where is_significant"))
    assert {outcome: found.pop(outcome) for outcome in truth.cohort_ratios} == approx(truth.cohort_ratios, rel=0.1)
    # The transition that is stronger in the cohort raises its outcome, and the next in its chain.
    [chain] = [chain for chain in truth.chains if truth.cohort_transition.from_condition in chain]
    assert len(found.keys() - set(chain[1:])) <= 1
    stronger = query(
        warehouse, "select from_condition, to_condition from results.transitions where is_stronger_in_cohort"
    )
    assert tuple(truth.cohort_transition[:2]) in stronger
    assert len(stronger) <= 2
