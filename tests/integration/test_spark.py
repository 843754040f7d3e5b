"""Spark and DuckDB build the same tables."""

import re
import sys

import duckdb
import pytest
import yaml
from pyarrow import parquet

from mltc.cli import main
from mltc.config import Study
from mltc.errors import EngineError
from mltc.paths import PROJECT
from mltc.spark.local_session import local_session
from mltc.worker import Worker
from support.build import build, list_differing_tables, query

# Low enough that a small cohort has significant results.
SETTINGS = {"data": "../extract", "min_pair_patients": 3, "min_trajectory_patients": 2, "pair_alpha": 0.5}
INCIDENCE = {"method": "incidence", "comparison_group": True, "adjust_for": ["deprivation_quintile"]}
# Together they read every record-level model.
RECORD_RESULTS = ["+transitions", "+comparison_rates", "+cohort", "+first_diagnoses", "+data_quality", "+matched_codes"]
# These name the engine and the sources.
ENGINE_SPECIFIC_TABLES = {"results.provenance", "results.input_files", "release.checks"}


@pytest.fixture(autouse=True)
def disable_optimizing_compiler(monkeypatch):
    """Java's optimizing compiler costs more than it saves on so few rows."""
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC")


def write_extract(directory, layout="standard"):
    assert main(["synth", "--patients", "400", "--layout", layout, "--out", str(directory)]) == 0
    return directory / "extract"


def assert_engines_agree(directory, spark_settings=(), select=(), **settings):
    expected = build(directory / "duckdb", select, **SETTINGS | settings)
    actual = build(directory / "spark", select, **SETTINGS | settings | {"engine": "spark"} | dict(spark_settings))
    assert set(list_differing_tables(expected, actual)) <= ENGINE_SPECIFIC_TABLES
    assert query(actual, "select count(*) > 0 from results.transitions where n_events > 0") == [(True,)]
    return actual


def write_cluster_profile(directory):
    """A profile like a user's, whose session keeps a Hive metastore in `directory`."""
    (directory / "shared").mkdir()
    parameters = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(directory / "tables"),
    }
    target = {"type": "spark", "method": "session", "host": "localhost", "server_side_parameters": parameters}
    profiles = {"lake": {"target": "none", "outputs": {"research": target | {"schema": "{{ env_var('DBT_SCHEMA') }}"}}}}
    (directory / "profiles.yml").write_text(yaml.safe_dump(profiles, default_style='"'), encoding="utf-8")
    return {
        "profile": "lake",
        "target": "research",
        "profiles_folder": "..",
        "handover_folder": "../shared",
    }, parameters


def run_spark_sql(parameters, statements):
    script = """
from pyspark.sql import SparkSession
with SparkSession.builder.config(map=parameters).enableHiveSupport().getOrCreate() as session:
    rows = [list(map(tuple, session.sql(statement).collect())) for statement in statements][-1]
"""
    with Worker() as worker:
        worker.submit(
            eval,
            "exec(script, globals()) or rows",
            {"script": script, **{"parameters": parameters, "statements": statements}},
        )
        return worker.wait_for_result()


def test_incidence_method_gives_the_same_tables_and_no_record_comes_back(tmp_path):
    write_extract(tmp_path)
    warehouse = assert_engines_agree(tmp_path, select=RECORD_RESULTS, **INCIDENCE)
    assert ("int_records_matched",) not in query(warehouse, "select table_name from information_schema.tables")


def test_every_dispatched_macro_has_a_spark_implementation():
    source = "".join(path.read_text(encoding="utf-8") for path in (PROJECT / "macros").rglob("*.sql"))
    assert set(re.findall(r"macro default__(\w+)", source)) <= set(re.findall(r"macro spark__(\w+)", source))


def test_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(EngineError, match=r"pip install .*\[spark\]"):
        build(tmp_path, engine="spark")


def test_missing_java_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(EngineError, match="Java was not found"), local_session(Study(), tmp_path):
        pass


@pytest.mark.spark_full
@pytest.mark.parametrize("layout", ["omop", "cprd_aurum", "cprd_gold", "uk_biobank"])
def test_layout(tmp_path, layout):
    write_extract(tmp_path, layout)
    assert_engines_agree(tmp_path, select=RECORD_RESULTS, layout=layout, method="incidence", cohort="everyone")


@pytest.mark.spark_full
def test_csv_wide_diagnoses_and_parts_of_different_types(tmp_path):
    extract = write_extract(tmp_path / "a [b] {c,d} 100% é")

    def split_table(table, **queries):
        rows = parquet.read_table(extract / f"{table}.parquet")
        (extract / f"{table}.parquet").unlink()
        (extract / table).mkdir()
        for name, sql in queries.items():
            duckdb.from_arrow(rows).query("rows", f"copy ({sql}) to '{extract / table / name.replace('_', '.')}'")

    regions = "['Môn', 'Mo\u0302n', 'it''s \\ ${x} {{ y }}'][patient_id % 3 + 1]"
    split_table("patients", all_csv=f'select *, {regions} as "home `area`" from rows')
    split_table("hospital_diagnoses", all_parquet="select *, if(patient_id % 2, 'I10', '-') as code_2 from rows")
    split_table(
        "gp_events",
        a_parquet="from rows where patient_id % 5 = 0",
        b_parquet="from rows where patient_id % 5 = 1",
        c_parquet="select patient_id, event_date::timestamp_ns as event_date, code, uuid() as event_id"
        " from rows where patient_id % 5 = 2",
        d_parquet="select patient_id::double as patient_id, timezone('Europe/London', event_date::timestamp)"
        " as event_date, code from rows where patient_id % 5 = 3",
        e_csv="select patient_id, strftime(event_date, '%d/%m/%Y') as event_date, code"
        " from rows where patient_id % 5 = 4",
    )
    tables = {"hospital_diagnoses": {"columns": {"code": "code*"}}, "deaths": "ignore"}
    assert_engines_agree(
        tmp_path / "100% é", data=str(extract), tables=tables, stratify_by=["home `area`"], **INCIDENCE
    )


@pytest.mark.spark_full
def test_catalog_tables_through_a_users_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Hive writes its metastore in the working directory.
    monkeypatch.setenv("DBT_SCHEMA", "work")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    cluster, parameters = write_cluster_profile(tmp_path)
    statements = ["create schema raw", "create schema work", "create table work.theirs using parquet as select 1 as a"]
    for path in write_extract(tmp_path, "sail").glob("*.parquet"):
        statements.append(f"create table raw.{path.stem.split('.')[1]} using parquet options (path '{path}')")
    run_spark_sql(parameters, statements)

    spark_settings = {"data": "raw", "data_in_catalog": True, "spark_cluster": cluster}
    warehouse = assert_engines_agree(tmp_path, spark_settings, layout="sail", synthetic=True)
    row_counts = "select source_table, row_count from results.input_files order by all"
    assert query(warehouse, row_counts) == query(tmp_path / "duckdb" / "warehouse.duckdb", row_counts)
    assert run_spark_sql(parameters, ["show tables in work"]) == [("work", "theirs", False)]
    assert list((tmp_path / "shared").iterdir()) == []
