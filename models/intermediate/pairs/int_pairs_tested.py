"""One row per resample, stratum and tested pair, with its tests of association and direction."""

from typing import Any

from mltc.dbt.model_support import load_study_config
from mltc.stats.pairs import assess_pairs


def model(dbt: Any, session: Any) -> Any:
    pairs = dbt.ref("mltc_trajectories", "int_pair_bands_summed").to_arrow_table()
    bands = dbt.ref("mltc_trajectories", "int_band_conditions_counted").filter("band is not null").to_arrow_table()
    return assess_pairs(pairs, bands, load_study_config(dbt.ref("mltc_trajectories", "settings")))
