"""On a random cohort with diagnoses at every boundary, the transition tables equal independent references."""

import csv
import io
import random
import shutil
import statistics
import subprocess
from datetime import date, timedelta
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from support.build import build, query, records
from support.daily_risk import DailyRisk, estimate_ratio, read_table

CHAIN = ["anaemia", "cancer", "dementia", "epilepsy"]
STUDIED = [*CHAIN, "menopausal_and_perimenopausal"]
NOT_STUDIED = """addisons_disease bronchiectasis cerebral_palsy cirrhosis dysphagia hearing_loss heart_failure
    hypertension osteoporosis parkinsons psoriasis stroke tourette""".split()  # noqa: SIM905
BOUNDARY_DAYS = [0, 1, 182, 183, 184, 365, 366, 1826, 1827]
RESULTS = ["+transitions", "+transition_windows", "+transition_risks", "+comparison_rates"]
RATIO_COLUMNS = ["rate_ratio", "rate_ratio_low", "rate_ratio_high", "expected_events"]
WINDOWS = {"up_to_1_year": (0, 1), "1_to_5_years": (1, 5), "over_5_years": (5, 1000)}


def write_extract(directory, patients, events):
    directory.mkdir()
    header = ["patient_id", "sex", "birth_date", "death_date", "smoking"]
    for name, rows in {
        "patients": [header, *patients],
        "condition_events": [("patient_id", "condition", "event_date"), *events],
    }.items():
        with (directory / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def draw_cohort(seed, patient_count):
    rng = random.Random(seed)
    patients, events = [], []

    def draw_date():
        return date(2002, 1, 1) + timedelta(rng.randrange(12 * 365))

    for patient_id in range(patient_count):
        onsets = {name: draw_date() for name in STUDIED if rng.random() < 0.15}
        onsets |= {name: draw_date() - timedelta(1500) for name in NOT_STUDIED if patient_id % 20 == 0}
        chain = CHAIN[rng.choice([0, 0, 0, 1, 2, 2, 3]) :]
        # Other conditions put patients with a short chain in the same cells as those with a long one.
        onsets |= dict.fromkeys(NOT_STUDIED[: rng.randrange(3) + 2 * (len(chain) < 3)], date(1999, 1, 1))
        day = draw_date() - timedelta(1000)
        for name in chain:
            onsets[name] = day
            day += timedelta(rng.choice([*BOUNDARY_DAYS, *rng.choices(range(183, 700), k=12)]))
            if rng.random() < 0.2:
                break
        if rng.random() < 0.75:
            onsets["diabetes"] = rng.choice([date(1999, 1, 1), date(1999, 1, 1), draw_date()])
        death_date = rng.choice(
            [None, None, None, draw_date(), max(onsets.values(), default=day) + timedelta(rng.choice(BOUNDARY_DAYS))]
        )
        birth_date = date(1955, 1, 1) + timedelta(rng.randrange(7 * 365))
        patients.append((patient_id, rng.choice("MF"), birth_date, death_date, rng.choice(["yes", "no", "no"])))
        events += [(patient_id, name, onset) for name, onset in onsets.items()]
    return patients, events


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    directory = tmp_path_factory.mktemp("transitions")
    write_extract(directory / "extract", *draw_cohort(seed=1, patient_count=600))
    return build(
        directory,
        select=[*RESULTS, "+int_prefix_rate_ratios_estimated", "person_time_reconciles"],
        method="incidence",
        data="extract",
        cohort="diabetes",
        only_conditions=[*STUDIED, "diabetes"],
        study_start="2003-06-15",
        study_end="2012-03-10",
        comparison_group=True,
        adjust_for=["smoking"],
        stratify_by=["age"],
        resamples=1,
        min_pair_patients=3,
        min_trajectory_patients=2,
        trajectory_length=4,
        include_death_step=True,
        transition_alpha=1,
        correction="benjamini_hochberg",
        min_rate_ratio=1,
    )


@pytest.fixture(scope="module")
def daily(warehouse):
    return DailyRisk(warehouse, gap_days=183)


@pytest.fixture(scope="module")
def transitions(warehouse):
    rows = records(warehouse, "from results.transitions")
    return {(row["stratum"], row["from_condition"], row["to_condition"]): row for row in rows}


def select_columns(row, columns):
    return tuple(row[column] for column in columns)


def test_every_transition_equals_the_daily_reference(daily, transitions):
    assert daily.max_count > 14
    expected_keys = set()
    for stratum in ("all", "under_45", "45_plus"):
        for source, outcome in permutations([*STUDIED, "death"], 2):
            cells = daily.count_transition_cells(source, outcome, stratum=stratum)
            if not cells[0].sum():
                continue
            expected_keys.add((stratum, source, outcome))
            row = transitions[stratum, source, outcome]
            totals = (row["n_events"], row["exposed_person_years"] * 365.25)
            totals += (row["n_unexposed_events"], row["unexposed_person_years"] * 365.25)
            assert totals == approx(tuple(values.sum() for values in cells), rel=1e-12)
            assert select_columns(row, RATIO_COLUMNS) == approx(estimate_ratio(*cells))
            age_sex_cells = daily.count_transition_cells(source, outcome, daily.age_sex_cell, stratum=stratum)
            assert row["age_sex_rate_ratio"] == approx(estimate_ratio(*age_sex_cells)[0])
    assert transitions.keys() == expected_keys
    assert len(expected_keys) > 50


def test_p_values_and_gaps(daily, transitions):
    tested = [row for row in transitions.values() if row["stratum"] == "all" and row["n_events"] >= 3]
    tails = [
        min(
            stats.poisson.cdf(row["n_events"], row["expected_events"]),
            stats.poisson.sf(row["n_events"] - 1, row["expected_events"]),
        )
        for row in tested
    ]
    p_values = np.minimum(2 * np.array(tails), 1)
    assert [row["p_value"] for row in tested] == approx(p_values)
    assert [row["corrected_p"] for row in tested] == approx(stats.false_discovery_control(p_values))
    assert all(row["is_tested"] == (row["n_events"] >= 3) for row in transitions.values())
    for row in tested:
        source, outcome = daily.onsets[row["from_condition"]], daily.onsets[row["to_condition"]]
        is_event = daily.select_periods("all") & outcome.between(daily.periods.entry, daily.periods.exit)
        gaps = (outcome - source)[is_event & (outcome - source >= 183)]
        assert row["median_gap_years"] == approx(statistics.median(gaps) / 365.25)


def test_a_resample_weights_patients(warehouse, daily):
    weights = dict(
        query(warehouse, "select patient_number, weight from intermediate.int_patients_resampled where resample = 1")
    )
    weights = daily.periods.patient_number.map(weights).fillna(0).to_numpy()
    [(ratio,)] = query(
        warehouse,
        """
        select rate_ratio from intermediate.int_transitions_tested
        join setup.conditions as source on from_number = source.condition_number and source.condition = 'anaemia'
        join setup.conditions as outcome on to_number = outcome.condition_number and outcome.condition = 'cancer'
        where resample = 1 and stratum_number = 0
        """,
    )
    assert ratio == approx(estimate_ratio(*daily.count_transition_cells("anaemia", "cancer", weights=weights))[0])


def test_windows_equal_the_daily_reference(warehouse, daily, transitions):
    rows = records(warehouse, "from results.transition_windows")
    assert len(rows) == 3 * sum(row["is_significant"] for row in transitions.values()) > 30
    for row in rows:
        cells = daily.count_transition_cells(
            row["from_condition"], row["to_condition"], window=WINDOWS[row["time_window"]], stratum=row["stratum"]
        )
        assert (row["n_events"], row["exposed_person_years"] * 365.25) == approx((cells[0].sum(), cells[1].sum()))
        assert select_columns(row, RATIO_COLUMNS) == approx(estimate_ratio(*cells))


def test_comparison_rates_equal_the_daily_reference(warehouse, daily):
    rows = records(warehouse, "from results.comparison_rates")
    assert {row["outcome"] for row in rows} == {*STUDIED, "death"}
    for row in rows:
        cohort, rest = (
            daily.count_cells(row["outcome"], True, daily.age_sex_cell, group) for group in ("all", "comparison")
        )
        assert (row["n_cohort_events"], row["n_comparison_events"]) == (cohort[0].sum(), rest[0].sum())
        assert row["cohort_person_years"] * 365.25 == approx(cohort[1].sum())
        assert row["comparison_person_years"] * 365.25 == approx(rest[1].sum())
        assert select_columns(row, RATIO_COLUMNS) == approx(estimate_ratio(*cohort, *rest))


def test_differences_between_groups_and_between_strata(daily, transitions):
    def compute_wald_p(first, second):
        errors = [np.log(high / ratio) / 1.959964 for ratio, _, high, _ in (first, second)]
        return 2 * stats.norm.sf(abs(np.log(first[0] / second[0])) / np.hypot(*errors))

    row = transitions["all", "cancer", "dementia"]
    ratios = {
        stratum: estimate_ratio(*daily.count_transition_cells("cancer", "dementia", stratum=stratum))
        for stratum in ("all", "comparison", "under_45", "45_plus")
    }
    assert row["comparison_rate_ratio"] == approx(ratios["comparison"][0])
    assert row["cohort_interaction_p"] == approx(compute_wald_p(ratios["all"], ratios["comparison"]))
    # For two strata, Cochran's Q is the square of the Wald statistic.
    assert row["heterogeneity_p"] == approx(compute_wald_p(ratios["under_45"], ratios["45_plus"]))


def test_prefix_rate_ratios_equal_the_daily_reference(warehouse, daily):
    names = dict(query(warehouse, "select condition_number, condition from setup.conditions")) | {0: "death"}
    rows = records(
        warehouse,
        """
        select stratum, condition_numbers, prefix_rate_ratio, prefix_rate_ratio_low, prefix_rate_ratio_high
        from intermediate.int_trajectories_selected
        join intermediate.int_strata_numbered using (stratum_number)
        left join intermediate.int_prefix_rate_ratios_estimated using (trajectory_id)
        where resample = 0
        """,
    )
    assert sum(row["prefix_rate_ratio_low"] is not None for row in rows) >= 2
    for row in rows:
        cells = daily.count_prefix_cells([names[number] for number in row["condition_numbers"]], row["stratum"])
        assert tuple(row.values())[2:] == approx(estimate_ratio(*cells)[:3])


_R_SCRIPT = """
exits <- read.csv(file("stdin"))
for (index in unique(exits$index)) {
    fit <- survival::survfit(
        survival::Surv(days, factor(status, 0:2)) ~ 1, exits[exits$index == index, ], conf.type = "log-log"
    )
    risks <- summary(fit, times = c(365, 1826), extend = TRUE)
    cat(risks$pstate[, 2], risks$lower[, 2], risks$upper[, 2], "\\n")
}
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R and its survival package are not installed")
def test_risks_agree_with_r_survival(warehouse, daily, tmp_path):
    risks = read_table(warehouse, "from results.transition_risks order by all")
    # Follow-up is under 9 years.
    assert risks[risks.horizon_years == 10].risk.isna().all()
    groups = dict(list(risks[risks.horizon_years < 10].groupby(["from_condition", "to_condition", "stratum"])))
    exits = {key: daily.list_exits(*key) for key in groups}
    (tmp_path / "risks.R").write_text(_R_SCRIPT)
    table = pd.concat(rows.assign(index=index) for index, rows in enumerate(exits.values())).to_csv()
    output = subprocess.check_output(["Rscript", tmp_path / "risks.R"], input=table, text=True)
    compared_count = 0
    for (key, rows), line in zip(groups.items(), np.genfromtxt(io.StringIO(output)), strict=True):
        for row, day, expected in zip(rows.itertuples(), (365, 1826), line.reshape(3, 2).T, strict=True):
            status = exits[key].status[exits[key].days <= day]
            assert (row.n_patients, row.n_at_risk) == (len(exits[key]), sum(exits[key].days >= day))
            assert (row.n_events, row.n_deaths) == (sum(status == 1), sum(status == 2))
            if 0 < row.risk < 1:
                assert (row.risk, row.risk_low, row.risk_high) == approx(expected, rel=1e-5)
                compared_count += 1
    assert compared_count > 15


def test_hand_worked_boundaries(tmp_path):
    """Follow-up is the 366 days of 2004, and the gap is 10 days. Numbers are days of that year."""
    onset_days = {
        1: {"anaemia": 100, "cancer": 110},  # The first exposed day: 99 unexposed days, 1 exposed, an exposed event.
        2: {"anaemia": 100, "cancer": 109},  # In the gap: 99 unexposed, no event.
        3: {"anaemia": 100, "cancer": 100},  # One day: 99 unexposed, no event.
        4: {"anaemia": 100, "cancer": 99},  # The day before: 99 unexposed, an unexposed event.
        5: {"anaemia": -500, "cancer": 366},  # Prevalent A, B on the last day: 366 exposed, an exposed event.
        6: {"anaemia": 0},  # A on the day before entry: exposed from day 10, so 357 days.
        7: {"anaemia": -500, "cancer": 0},  # Prevalent B is never at risk.
        8: {"cancer": 1},  # B on the day of entry: 1 unexposed, an unexposed event.
        9: {"anaemia": 20, "cancer": 367},  # B after the study: 19 unexposed, 337 exposed.
        10: {"anaemia": 20},  # Dies on day 30: 19 unexposed, 1 exposed.
        11: {},  # No condition: 366 unexposed.
    }
    day_0 = date(2003, 12, 31)
    patients = [(key, "F", "1950-06-01", day_0 + timedelta(30) if key == 10 else None, "no") for key in onset_days]
    events = [(key, name, day_0 + timedelta(day)) for key, days in onset_days.items() for name, day in days.items()]
    write_extract(tmp_path / "extract", patients, events)
    warehouse = build(
        tmp_path, RESULTS, method="incidence", data="extract", cohort="everyone", stratify_by=[],
        study_start="2004-01-01", study_end="2004-12-31", min_gap_days=10,
    )  # fmt: skip
    assert query(
        warehouse,
        """
        select stratum, to_condition, n_events, round(exposed_person_years * 365.25), n_unexposed_events,
            round(unexposed_person_years * 365.25), is_tested, is_significant
        from results.transitions where from_condition = 'anaemia' order by all
        """,
    ) == [
        ("all", "cancer", 2, 1 + 366 + 357 + 337 + 1, 2, 4 * 99 + 1 + 19 + 19 + 366, False, False),
        ("all", "death", 1, 4 * 257 + 366 + 357 + 366 + 337 + 1, 0, 4 * 99 + 366 + 19 + 19 + 366, False, False),
    ]
    assert query(warehouse, "from results.comparison_rates") == []
