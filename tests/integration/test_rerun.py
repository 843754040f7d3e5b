"""After a change to any reusable setting, a rerun gives the tables of a fresh build."""

import pytest

from mltc.build import rebuild_warehouse
from mltc.cli import main
from mltc.config.loader import validate_study
from mltc.dbt.reuse import SETTINGS_AFTER_RECORDS
from support.build import build, list_differing_tables, prepare_dbt

SETTINGS = {"method": "paper", "layout": "standard", "min_trajectory_patients": 3, "min_trajectories_to_split": 20}
CHANGES = {
    "association_test": "adjusted",
    "cluster_count": 4,
    "condition_similarity": "inverse",
    "correction": "benjamini_hochberg",
    "direction_alpha": 0.5,
    "edge_frequency": "as_published",
    "include_death_step": True,
    "long_stay_days": 20,
    "max_unscreened_conditions": 0,
    "min_gap_days": 30,
    "min_pair_patients": 40,
    "min_rate_ratio": 3,
    "min_trajectories_to_split": 1000,
    "min_trajectory_patients": 6,
    "pair_alpha": 0.05,
    "positive_only": True,
    "prefix_trajectories": "all",
    "random_seed": 1,
    "release_preset": "opensafely",
    "release_rounding": 10,
    "release_tables": "all",
    "release_threshold": 30,
    "replicate": None,
    "resamples": 2,
    "trajectory_length": 4,
    "trajectory_steps": "transitions",
    "transition_alpha": 0.5,
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rerun")
    assert main(["synth", "--patients", "4000", "--out", str(directory)]) == 0
    settings = SETTINGS | {"data": "extract", "study_folder": directory}
    return build(directory, **settings), settings


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(SETTINGS_AFTER_RECORDS))
def test_rerun_equals_fresh_build(first_run, tmp_path, caplog, name):
    previous_warehouse, settings = first_run
    settings = settings | {name: CHANGES[name]}
    study = validate_study(settings)
    with caplog.at_level("INFO", "mltc"), prepare_dbt(study, tmp_path / "rerun") as warehouse:
        rebuild_warehouse(study, warehouse, previous_warehouse, {name})
    assert any("Reusing" in message for message in caplog.messages)
    assert list_differing_tables(build(tmp_path / "fresh", **settings), warehouse) == []
