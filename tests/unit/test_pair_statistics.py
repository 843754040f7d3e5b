"""The tests and effect sizes of pairs, against scipy and statsmodels."""

import csv
from itertools import product
from math import comb, log
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2
from statsmodels.stats.multitest import multipletests

import mltc
from mltc.config.analysis import AnalysisSettings
from mltc.stats.exact_tests import compute_binomial_p
from mltc.stats.pairs import assess_pairs

PAPER = Path(mltc.__file__).parent / "synthetic" / "paper"


def build_pair(*bands, **columns):
    """A row of `int_pair_bands_summed`, from the table (a, b, c, d) of each band."""
    a, b, c, d = np.array(bands, dtype=float).T
    n, n_a, n_b = a + b + c + d, a + b, a + c
    r, s, q = a * d / n, b * c / n, (b + c) / n
    baseline_s = n_a * n_b / n
    terms = {"n_both": a, "n_a": n_a, "n_b": n_b, "n_stratum": n, "n_a_first": a, "sum_r": r, "sum_pr": (1 - q) * r}
    terms |= {"sum_s_reduction": baseline_s - s, "sum_qs_reduction": baseline_s * (n_a + n_b) / n - q * s}
    defaults = {"resample": 0, "stratum_number": 1, "n_b_first": 0, "margins": np.array([n, n_a, n_b]).T.tolist()}
    return defaults | {name: values.sum() for name, values in terms.items()} | columns


def run_tests(*pairs, **settings):
    """Each pair gets its own two conditions and its own bands."""
    pair_rows, band_rows = [], []
    for index, pair in enumerate(pairs):
        pair_rows.append(pair | {"number_a": 2 * index, "number_b": 2 * index + 1})
        family = {"resample": pair["resample"], "stratum_number": pair["stratum_number"]}
        for band, (n_band, *totals) in enumerate(pair["margins"], start=10 * index):
            for number, total in enumerate(totals, start=2 * index):
                band_rows.append(
                    family | {"band": band, "n_band": n_band, "condition_number": number, "n_patients": total}
                )
    tables = map(pa.Table.from_pylist, (pair_rows, band_rows))
    return assess_pairs(*tables, AnalysisSettings(**settings)).to_pylist()


def get_interval(row, name):
    return row[name], row[f"{name}_low"], row[f"{name}_high"]


def generate_tables(count, patient_count, seed):
    random = np.random.default_rng(seed)
    n_a, n_b = random.integers(patient_count // 100, patient_count // 2, (2, count))
    a = random.hypergeometric(n_a, patient_count - n_a, n_b)
    a = np.clip(a + np.round(random.normal(0, 2, count) * np.sqrt(a)), 1, np.minimum(n_a, n_b))
    return np.array([a, n_a - a, n_b - a, patient_count - n_a - n_b + a]).T


def test_log10_p_survives_underflow():
    [row] = run_tests(build_pair((3000, 0, 0, 3000)))
    assert row["fisher_p"] == 0
    assert row["fisher_log10_p"] == pytest.approx((log(2) - log(comb(6000, 3000))) / log(10))


def test_the_papers_pairs_agree_with_scipy_and_four_are_inverse():
    with (PAPER / "prevalence.csv").open(encoding="utf-8") as file:
        prevalence = {(row["stratum"], row["condition"]): row for row in csv.DictReader(file)}
    tables = []
    for row in pd.read_csv(PAPER / "top_pairs.csv").itertuples():
        first, second = prevalence[row.stratum, row.condition_1], prevalence[row.stratum, row.condition_2]
        b, c = int(first["n_patients"]) - row.n_both, int(second["n_patients"]) - row.n_both
        tables.append((row.n_both, b, c, int(first["n_stratum"]) - row.n_both - b - c))

    rows = run_tests(*(build_pair(table) for table in tables))
    expected = [stats.fisher_exact(np.reshape(table, (2, 2))) for table in tables]
    assert len(rows) == 80
    assert [row["fisher_p"] for row in rows] == pytest.approx([e.pvalue for e in expected], rel=1e-8, abs=0)
    assert [row["odds_ratio"] for row in rows] == pytest.approx([e.statistic for e in expected])
    assert all(row["is_significant"] for row in rows)
    assert [row["association"] == "inverse" for row in rows] == [e.statistic < 1 for e in expected]
    assert sum(row["association"] == "inverse" for row in rows) == 4


def test_binomial_equals_scipy():
    counts = np.array([*product(range(12), range(1, 12)), (50_500, 49_500), (10, 900)])
    expected = [stats.binomtest(first, first + second).pvalue for first, second in counts]
    assert compute_binomial_p(*counts.T.astype(float)) == pytest.approx(expected, rel=1e-9, abs=0)


def test_ratios_equal_statsmodels():
    [row] = run_tests(build_pair((30, 70, 45, 855)))
    table = Table2x2([[30, 70], [45, 855]])
    assert get_interval(row, "odds_ratio") == pytest.approx((table.oddsratio, *table.oddsratio_confint()))
    assert get_interval(row, "relative_risk") == pytest.approx((table.riskratio, *table.riskratio_confint()))


def test_a_zero_cell_gives_a_finite_ratio_or_none_but_never_the_wrong_side_of_one():
    nested, reversible, universal = run_tests(
        build_pair((20, 0, 30, 950)), build_pair((10, 0, 990, 1)), build_pair((10, 0, 90, 0))
    )
    halved = Table2x2([[20.5, 0.5], [30.5, 950.5]])
    assert get_interval(nested, "odds_ratio") == pytest.approx((halved.oddsratio, *halved.oddsratio_confint()))
    assert nested["relative_risk"] == pytest.approx(980 / 30)
    assert (reversible["odds_ratio"], reversible["association"]) == (None, "positive")
    assert (universal["odds_ratio"], universal["association"], universal["fisher_p"]) == (None, None, 1)


def test_adjusted_figures_equal_statsmodels():
    bands = [(12, 30, 25, 400), (40, 55, 70, 300), (3, 0, 9, 20)]
    [row] = run_tests(build_pair(*bands))
    table = StratifiedTable([np.reshape(band, (2, 2)) for band in bands])
    expected = (table.oddsratio_pooled, *table.oddsratio_pooled_confint())
    assert get_interval(row, "adjusted_odds_ratio") == pytest.approx(expected)
    assert row["adjusted_p"] == pytest.approx(stats.chi2.sf(table.test_null_odds().statistic, 1), rel=1e-9, abs=0)


def test_adjustment_removes_confounding_and_detects_a_reversal():
    pairs = [
        build_pair((10, 90, 90, 810), (640, 160, 160, 40)),
        build_pair((10, 990, 990, 8010), (6100, 1900, 1900, 100)),
        build_pair((60, 40, 40, 860), (700, 100, 100, 100)),
        build_pair((50, 0, 0, 0), (0, 0, 0, 50)),
    ]
    crude, adjusted = run_tests(*pairs), run_tests(*pairs, association_test="adjusted")
    assert [(row["is_significant"], row["association"]) for row in crude] == [(True, "positive")] * 4
    assert [row["survives_adjustment"] for row in crude] == [False, False, True, False]
    assert [row["is_significant"] for row in adjusted] == [False, True, True, False]
    assert adjusted[1]["association"] == "inverse"
    assert (adjusted[3]["adjusted_p"], adjusted[3]["adjusted_odds_ratio"]) == (1, None)


@pytest.mark.parametrize(("correction", "method"), [("bonferroni", "b"), ("benjamini_hochberg", "fdr_bh")])
def test_correction_counts_the_tested_pairs_of_one_stratum_and_resample(correction, method):
    tables = generate_tables(50, 2000, seed=2).tolist()
    pairs = [build_pair(table, resample=index % 2, stratum_number=index % 3) for index, table in enumerate(tables)]
    rows = pd.DataFrame(run_tests(*pairs, correction=correction, pair_alpha=0.05))
    for _, family in rows.groupby(["resample", "stratum_number"]):
        adjusted = multipletests(family["adjusted_p"], 0.05, method)[1]
        assert family["adjusted_corrected_p"].tolist() == pytest.approx(adjusted, rel=1e-9, abs=0)
        rejected, corrected, *_ = multipletests(family["fisher_p"], 0.05, method)
        assert family["corrected_p"].tolist() == pytest.approx(corrected, rel=1e-9, abs=0)
        assert family["is_significant"].tolist() == rejected.tolist()


def test_only_significant_pairs_have_a_direction():
    pairs = [
        build_pair((60, 40, 40, 860), n_a_first=9, n_b_first=1),
        build_pair((60, 40, 40, 860), n_a_first=8, n_b_first=2),
        build_pair((60, 40, 40, 860), n_a_first=1, n_b_first=9),
        build_pair((20, 480, 480, 20)),
        build_pair((10, 90, 90, 810)),
    ]
    assert [row["direction"] for row in run_tests(*pairs)] == ["a_to_b", "either", "b_to_a", "a_to_b", None]
    positive = run_tests(*pairs, positive_only=True)
    assert [row["is_significant"] for row in positive] == [True, True, True, False, False]
    assert positive[3]["direction"] is None
