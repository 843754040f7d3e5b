"""Absolute risks, worked by hand."""

import pyarrow as pa
from pytest import approx

from mltc.stats.risks import estimate_transition_risks

# Of 10 patients: 2 events on day 100, 2 deaths on day 200, 2 censored on day 300, 1 event on day 365, 3 censored later.
EXITS = [(400, 3, 0, 0), (100, 2, 0, 2), (200, 2, 2, 0), (300, 2, 0, 0), (365, 1, 0, 1)]


def estimate(has_deaths):
    exits = [dict(zip(["exit_day", "n_exits", "n_deaths", "n_events"], row, strict=True)) for row in EXITS]
    row = {"stratum": "all", "from_condition": "a", "to_condition": "b", "exits": exits}
    return estimate_transition_risks(pa.Table.from_pylist([row]), has_deaths).to_pylist()


def test_death_competes_and_the_risk_ends_with_follow_up():
    one_year, five_years, _ = estimate(has_deaths=True)
    assert (one_year["n_patients"], one_year["n_events"], one_year["n_deaths"], one_year["n_at_risk"]) == (10, 3, 2, 4)
    assert one_year["risk"] == approx(0.2 + 0.6 / 4)
    assert (five_years["n_at_risk"], five_years["risk"]) == (0, None)


def test_deaths_are_unknown_without_death_data():
    assert {row["n_deaths"] for row in estimate(has_deaths=False)} == {None}
