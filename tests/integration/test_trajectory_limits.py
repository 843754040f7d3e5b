"""The limit on kept trajectories, and the rules for studies of many conditions."""

import pytest

from mltc.errors import LimitError
from mltc.synthetic import PlantedParameters, derive_truth, write_planted_extract
from support.build import build, query, records
from support.naive_paths import get_conditions
from support.simulated import CONDITIONS


def test_too_many_trajectories_are_refused_before_clustering(tmp_path):
    """Ten patients have 32 conditions in one order, which gives C(32, 5) = 201,376 trajectories."""
    tables = {
        "patients": ["patient_id,sex,birth_date", *(f"{patient},female,1950-01-01" for patient in range(100))],
        "condition_events": [
            "patient_id,condition,event_date",
            *(f"{patient},{CONDITIONS[-1]},2001-01-01" for patient in range(10, 100)),
            *(
                f"{patient},{condition},{2001 + index // 12}-{index % 12 + 1:02}-01"
                for patient in range(10)
                for index, condition in enumerate(CONDITIONS[:32])
            ),
        ],
    }
    (tmp_path / "data").mkdir()
    for name, lines in tables.items():
        (tmp_path / "data" / f"{name}.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(LimitError, match="keeps 201,376 trajectories; the limit is 200,000"):
        build(tmp_path, ["+int_strata_clustered"], data="data", cohort="everyone", trajectory_length=5, min_gap_days=0)
    assert not query(tmp_path / "warehouse.duckdb", "from duckdb_tables() where table_name = 'int_strata_clustered'")


@pytest.mark.slow
def test_study_of_many_conditions_finds_chains_and_lists_only_tested_pairs(tmp_path):
    parameters = PlantedParameters(patient_count=50_000, seed=11, transition_count=40, condition_count=600)
    write_planted_extract(tmp_path, parameters)
    settings = {"data": "extract", "cohort": "everyone", "condition_set": "icd10_categories", "stratify_by": []}
    warehouse = build(tmp_path, method="incidence", **settings)

    trajectories = set(map(get_conditions, records(warehouse, "from results.trajectories")))
    assert len(trajectories) >= 10
    assert trajectories <= set(derive_truth(parameters).chains)
    pairs = "select bool_and(is_tested), count(fisher_p) = count(*), count(adjusted_p) from results.condition_pairs"
    assert query(warehouse, pairs) == [(True, True, 0)]
    assert not query(warehouse, "from results.clusters where cluster_name ilike '%other%'")
