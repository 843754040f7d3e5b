"""Copies tables between the warehouse and Spark as Parquet, through a directory that exists for one run."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Self

import pyarrow as pa
from pyarrow import parquet

from mltc.config import Study
from mltc.dbt.runner import execute_on_duckdb, parse_project
from mltc.errors import EngineError, StudyError
from mltc.load.dialects import DUCKDB, SPARK, render_parquet_scan
from mltc.paths import get_scratch_directory
from mltc.spark.sql import format_parquet_relation
from mltc.spark.target import SparkTarget


class TableTransfer:
    def __init__(self, study: Study, warehouse: Path, target: SparkTarget) -> None:
        self._warehouse, self._target = warehouse, target
        self._manifest = parse_project(warehouse)
        cluster = study.spark_cluster
        shared = study.study_folder / cluster.handover_folder.expanduser() if cluster else None
        self._root = (shared or get_scratch_directory(warehouse)).resolve()
        self._root_url = cluster and cluster.handover_url
        self.directory = self._root / target.prefix

    def __enter__(self) -> Self:
        shutil.rmtree(self.directory, ignore_errors=True)
        try:
            self.directory.mkdir()
        except OSError as error:
            raise EngineError(f"Cannot write to the `handover_folder` {self._root}: {error.strerror}.") from None
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.directory)

    def render_spark_scan(self, paths: list[Path]) -> str:
        return format_parquet_relation(*map(self._get_url, paths))

    def write_to_duckdb(self, name: str, table: pa.Table) -> None:
        parquet.write_table(table, path := self.directory / f"{name}.parquet")
        self._load_files({name: [path]})

    def copy_to_spark(self, names: Collection[str]) -> None:
        paths = {name: self.directory / f"{name}.parquet" for name in names}
        exports = [
            f"copy {self._get_duckdb_relation(name)} to {DUCKDB.quote_literal(str(paths[name]))}" for name in names
        ]
        execute_on_duckdb(exports, self._warehouse, self._manifest)
        try:
            self._target.execute(
                *(
                    f"create table {self._target.get_relation(name)} as select * from {self.render_spark_scan([path])}"
                    for name, path in paths.items()
                )
            )
        except StudyError as error:
            raise EngineError(*error.problems, self._describe_sharing_problem()) from None

    def copy_to_duckdb(self, names: Collection[str]) -> None:
        relations = {name: self._target.get_relation(name) for name in names}
        files = self.export_queries({name: f"table {relation}" for name, relation in relations.items()})
        row_counts = self._target.execute(*(f"select count(*) from {relation}" for relation in relations.values()))
        # An executor that writes to a disk of its own would lose its rows silently.
        if [sum(parquet.read_metadata(path).num_rows for path in paths) for paths in files.values()] != [
            int(rows[0][0]) for rows in row_counts
        ]:
            raise EngineError(self._describe_sharing_problem())
        self._load_files(files)

    def export_queries(self, queries: dict[str, str]) -> dict[str, list[Path]]:
        """Return the Parquet files of each query. The executors write them, so the driver never holds the rows."""
        urls = {name: SPARK.quote_literal(self._get_url(self.directory / name)) for name in queries}
        self._target.execute(
            *(f"insert overwrite directory {url} using parquet {queries[name]}" for name, url in urls.items())
        )
        files = {name: sorted((self.directory / name).glob("part-*.parquet")) for name in queries}
        if not all(files.values()):
            raise EngineError(self._describe_sharing_problem())
        return files

    def _load_files(self, files: dict[str, list[Path]]) -> None:
        statements = []
        for name, paths in files.items():
            relation = self._get_duckdb_relation(name)
            statements.append(f"create schema if not exists {relation.rpartition('.')[0]}")
            statements.append(f"create or replace table {relation} as from {render_parquet_scan(paths)}")
        execute_on_duckdb(statements, self._warehouse, self._manifest)

    def _get_duckdb_relation(self, name: str) -> str:
        return next(node.relation_name for node in self._manifest.nodes.values() if node.name == name)

    def _get_url(self, path: Path) -> str:
        """Return Spark's name for `path`. Hadoop takes it literally, without percent-encoding."""
        if self._root_url and path.is_relative_to(self._root):
            return f"{self._root_url.rstrip('/')}/{path.relative_to(self._root).as_posix()}"
        return f"file:/{path.as_posix().removeprefix('/')}"

    def _describe_sharing_problem(self) -> str:
        return f"Check that Spark can read and write {self._root}, under the name {self._get_url(self._root)}."
