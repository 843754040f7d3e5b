"""Tests pairs of conditions for association and direction."""

import numpy as np
import pyarrow as pa

from mltc.config.analysis import AnalysisSettings
from mltc.stats.adjusted_test import Columns, compute_adjusted_test
from mltc.stats.correction import correct_p_values
from mltc.stats.effects import compute_odds_ratio, compute_relative_risk
from mltc.stats.exact_tests import compute_binomial_p, compute_fisher_log_p

_KEY_COLUMNS = ("resample", "stratum_number", "number_a", "number_b")


def assess_pairs(pair_table: pa.Table, band_table: pa.Table, settings: AnalysisSettings) -> pa.Table:
    """Return one row per row of `pair_table` (`int_pair_bands_summed`), with the key columns and the tests."""
    pairs = _convert_to_columns(pair_table)
    a = pairs["n_both"].astype(float)
    b, c = pairs["n_a"] - a, pairs["n_b"] - a
    d = pairs["n_stratum"] - a - b - c
    fisher_log_p = compute_fisher_log_p(a, b, c, d)
    adjusted = compute_adjusted_test(pairs, _convert_to_columns(band_table))

    columns = {name: pairs[name] for name in _KEY_COLUMNS}
    columns |= {"fisher_p": np.exp(fisher_log_p), "fisher_log10_p": fisher_log_p / np.log(10)}
    for name, ratio in {
        "odds_ratio": compute_odds_ratio(a, b, c, d),
        "relative_risk": compute_relative_risk(a, b, c, d),
        "adjusted_odds_ratio": adjusted.odds_ratio,
    }.items():
        columns[name], columns[f"{name}_low"], columns[f"{name}_high"] = ratio
    columns |= {"adjusted_p": np.exp(adjusted.log_p), "adjusted_log10_p": adjusted.log_p / np.log(10)}

    adjusted_p = correct_p_values(columns["adjusted_p"], pairs["family_id"], settings.correction)
    if settings.association_test == "adjusted":
        corrected_p, sign = adjusted_p, adjusted.sign
    else:
        corrected_p = correct_p_values(columns["fisher_p"], pairs["family_id"], settings.correction)
        sign = np.sign(a * d - b * c)
    is_significant = (corrected_p < settings.pair_alpha) & ((sign > 0) | (not settings.positive_only))
    survives_adjustment = (adjusted_p < settings.pair_alpha) & (adjusted.sign == sign)

    a_first, b_first = pairs["n_a_first"].astype(float), pairs["n_b_first"].astype(float)
    direction_p = np.full(len(a), np.nan)
    direction_p[is_significant] = compute_binomial_p(a_first[is_significant], b_first[is_significant])
    direction_indices = np.where(direction_p < settings.direction_alpha, a_first > b_first, 2)
    columns |= {
        "adjusted_corrected_p": adjusted_p,
        "corrected_p": corrected_p,
        "is_significant": is_significant,
        "survives_adjustment": pa.array(survives_adjustment, mask=np.isnan(adjusted_p)),
        "association": pa.array(["inverse", "positive"]).take(pa.array((sign > 0).astype(int), mask=sign == 0)),
        "direction_p": direction_p,
        "direction": pa.array(["b_to_a", "a_to_b", "either"]).take(pa.array(direction_indices, mask=~is_significant)),
    }
    # `from_pandas` converts NaN to null.
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def _convert_to_columns(table: pa.Table) -> Columns:
    """Add `family_id`, which identifies a resample and stratum. Null becomes NaN."""
    columns = {name: table[name].to_numpy() for name in table.column_names}
    return columns | {"family_id": columns["resample"].astype(np.int64) << 32 | columns["stratum_number"]}
