"""`mltc compare`, and the reading of trajectories to replicate."""

import duckdb
import pytest

from mltc.cli import main
from mltc.config import Study
from mltc.errors import InputError
from mltc.stats.trajectory_file import REPLICATION_SCHEMA, load_replication_trajectories


def write_run(directory, strata, pairs, clusters, transitions=None):
    """Without `transitions`, the tables are those of version 0.1.0."""
    directory.mkdir()
    with duckdb.connect(directory / "warehouse.duckdb") as connection:
        connection.execute("""
            create schema results;
            create table results.provenance as select 'is_synthetic' as name, 'true' as value;
            create table results.stratum_summary (stratum_number int, stratum text);
            create table results.condition_pairs (
                condition_a text, condition_b text, association text, direction text,
                is_significant boolean as (direction is not null), stratum text as ('all'));
            create table results.trajectories (
                cluster int, condition_1 text, condition_2 text, condition_3 text,
                condition_4 text as (null), condition_5 text as (null), stratum text as ('all'));
        """)
        connection.executemany("insert into results.stratum_summary values (?, ?)", list(enumerate(strata)))
        connection.executemany("insert into results.condition_pairs values (?, ?, ?, ?)", pairs)
        rows = [(cluster, *conditions) for conditions, cluster in clusters.items()]
        connection.executemany("insert into results.trajectories values (?, ?, ?, ?)", rows)
        if transitions:
            connection.execute("""
                create table results.transitions (
                    from_condition text, to_condition text, is_significant boolean, stratum text as ('all'))
            """)
            connection.executemany("insert into results.transitions values (?, ?, ?)", transitions)
    return str(directory)


def parse_rows(output):
    return [line.split()[1:] for line in output.splitlines() if line.startswith(" all ")]


def test_overlap_and_differences_of_two_runs(tmp_path, capsys):
    common = [("a", "b", "positive", "either"), ("y", "z", "positive", None)]
    a = write_run(
        tmp_path / "a",
        ["all", "extra"],
        [*common, ("a", "c", "positive", "a_to_b"), ("a", "d", "positive", "either")],
        {"abc": 1, "abd": 1, "xyz": 2, "xyw": 2, "pqr": 2, "stu": 3},
        [("a", "b", True), ("b", "a", True), ("b", "death", True)],
    )
    b = write_run(
        tmp_path / "b",
        ["all"],
        [*common, ("a", "c", "positive", "b_to_a"), ("a", "d", "inverse", "either")],
        {"abc": 2, "abd": 2, "xyz": 1, "xyw": 2, "rqp": 1},
        [("a", "b", True), ("b", "a", False)],
    )
    assert main(["compare", a, b, "--list"]) == 0
    output = capsys.readouterr().out
    assert "synthetic data" in output
    assert "only in A, not compared: extra" in output
    assert parse_rows(output) == [[*"311"], [*"3321"], [*"6545"], [*"32", "0.00"]]
    assert output.split("\n\n")[-1].splitlines() == [
        "all: b > a: only in A",
        "all: b > death: only in A",
        "all: a, c (positive): a_to_b in A, b_to_a in B",
        "all: a, d (inverse): absent in A, either in B",
        "all: a, d (positive): either in A, absent in B",
        "all: p > q > r: only in A",
        "all: r > q > p: only in B",
        "all: s > t > u: only in A",
    ]

    old = write_run(tmp_path / "old", ["all"], common, {"abc": 1})
    assert main(["compare", old, a]) == 0
    assert parse_rows(capsys.readouterr().out) == [[*"1311"], [*"1611"], [*"13", "-"]]
    assert main(["compare", a, write_run(tmp_path / "other", ["male"], common, {"abc": 1})]) == 1
    assert "share no stratum" in capsys.readouterr().err


def test_database_without_results_is_rejected(tmp_path, capsys):
    duckdb.connect(tmp_path / "warehouse.duckdb").close()
    assert main(["compare", str(tmp_path), str(tmp_path)]) == 1
    assert "results.condition_pairs is missing" in capsys.readouterr().err


def test_replication_file_may_use_names_suppress_counts_and_omit_strata(tmp_path):
    text = "Condition 1,Condition 2,Condition 3,n_patients\nADDISON'S DISEASE,Cancer,gout,<10\n"
    (tmp_path / "theirs.csv").write_text(text, encoding="utf-8")
    study = Study(study_folder=tmp_path, replicate="theirs.csv")
    assert load_replication_trajectories(study, [], {"Addison's disease": "addisons_disease"}).to_pylist() == [
        {
            "source": "theirs.csv",
            "stratum": None,
            "conditions": ["addisons_disease", "cancer", "gout"],
            "n_patients": None,
        }
    ]


def test_replication_can_be_disabled_but_a_missing_file_is_an_error(tmp_path):
    assert load_replication_trajectories(Study(replicate=None), [], {}) == REPLICATION_SCHEMA.empty_table()
    with pytest.raises(InputError, match="cannot read"):
        load_replication_trajectories(Study(study_folder=tmp_path, replicate="absent.csv"), [], {})
