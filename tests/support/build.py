"""Builds a warehouse for a test, and reads it."""

import os
import shutil
import subprocess
import sysconfig
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import duckdb

from mltc.build import build_warehouse
from mltc.config.loader import validate_study
from mltc.dbt.environment import build_dbt_environment
from mltc.paths import get_scratch_directory


def build(directory, select=(), exclude=(), **settings):
    """Paths in `settings` are relative to `directory`. Raises StudyError as the command line would."""
    study = validate_study({"study_folder": directory, "method": "paper"} | settings)
    with prepare_dbt(study, directory) as warehouse:
        build_warehouse(study, warehouse, select, exclude)
    return warehouse


@contextmanager
def prepare_dbt(study, directory):
    """Yield a warehouse path for dbt to build in this process, which saves importing dbt for each build."""
    directory.mkdir(parents=True, exist_ok=True)
    warehouse = directory / "warehouse.duckdb"
    with patch.dict(os.environ, build_dbt_environment(study), clear=True):
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager

        try:
            yield warehouse
        finally:
            DuckDBConnectionManager.close_all_connections()
            shutil.rmtree(get_scratch_directory(warehouse))


def query(warehouse, sql):
    with duckdb.connect(warehouse, read_only=True) as connection:
        return connection.sql(sql).fetchall()


def records(warehouse, sql):
    with duckdb.connect(warehouse, read_only=True) as connection:
        return connection.sql(sql).to_arrow_table().to_pylist()


def run_dbt(directory, *arguments):
    """Run the `dbt` command in `directory`, which also receives its artifacts."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("DBT_", "MLTC_"))}
    environment |= {"DBT_TARGET_PATH": str(directory / "target"), "DBT_LOG_PATH": str(directory / "logs")}
    command = [shutil.which("dbt", path=sysconfig.get_path("scripts")), *arguments, "--no-use-colors"]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, encoding="utf-8")


def list_differing_tables(expected, actual, schemas=("patient", "results", "release")):
    """Return the tables of `expected` whose columns or rows differ in `actual`. Floats must agree to 9 digits."""
    tables = {}
    for warehouse in (expected, actual):
        with duckdb.connect(warehouse, read_only=True) as connection:
            names = connection.sql("select table_schema, table_name from information_schema.tables").fetchall()
            relations = {
                f"{schema}.{name}": connection.table(f"{schema}.{name}") for schema, name in names if schema in schemas
            }
            tables[warehouse] = {
                name: (relation.columns, relation.types, Counter(map(_format_row, relation.fetchall())))
                for name, relation in relations.items()
            }
    return sorted(name for name, table in tables[expected].items() if table != tables[actual].get(name))


def _format_row(row):
    return tuple(f"{value:.9g}" if isinstance(value, float) else repr(value) for value in row)
