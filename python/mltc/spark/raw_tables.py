"""Creates the raw tables that staging selects from as Spark views, over Parquet files or a catalog's tables."""

import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from pyarrow import parquet

from mltc.config import Study
from mltc.errors import InputError
from mltc.load import load_extract
from mltc.load.column_mapping import get_column_specs
from mltc.load.connection import connect
from mltc.load.dialects import DUCKDB, SPARK, render_parquet_scan
from mltc.load.layouts import EVENT_TABLES, LAYOUTS
from mltc.load.parts import Part
from mltc.load.profiling import find_blank_columns
from mltc.load.raw_tables import Extract, render_raw_table, render_typed_rows
from mltc.load.sources import Source, find_sources
from mltc.spark.table_transfer import TableTransfer
from mltc.spark.target import SparkTarget

# Spark refuses a whole file for one column of these types. pandas before 3.0 writes dates in nanoseconds.
_REPLACEMENT_TYPES = {
    "TIMESTAMP_NS": "timestamp",
    "TIMESTAMPTZ_NS": "timestamptz",
    **dict.fromkeys(("UUID", "TIME", "TIME_NS", "TIME WITH TIME ZONE", "INTERVAL"), "varchar"),
}


def load_spark_extract(study: Study, target: SparkTarget, transfer: TableTransfer) -> Extract:
    if study.data_in_catalog:
        return _load_catalog(study, target, transfer)
    extract = load_extract(study, transfer.directory)
    for directory in filter(Path.is_dir, transfer.directory.iterdir()):
        shutil.copymode(transfer.directory, directory)  # The executors may run as another user.
    return extract


def create_raw_views(extract: Extract, target: SparkTarget, transfer: TableTransfer) -> None:
    def render_scans(parts: list[Part]) -> list[str]:
        # Spark would apply one file's types to all the files of a scan.
        groups: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for part in parts:
            if part.parquet:
                path = _make_readable(part, part.parquet, extract.study, transfer.directory)
                groups[path.parent, str(parquet.read_schema(path).remove_metadata())].append(path)
        return list(map(transfer.render_spark_scan, groups.values())) or [part.relation for part in parts]

    target.execute(
        *(
            f"create view {target.get_relation('input_tables')}__{name} as "
            + render_raw_table(extract, name, SPARK, render_scans)
            for name in LAYOUTS[extract.study.layout]
        )
    )


def _make_readable(part: Part, path: Path, study: Study, copy_directory: Path) -> Path:
    """Return `path`, or a copy of the columns in use if Spark cannot open it."""
    with connect(study, copy_directory) as connection:
        rows = connection.sql(f"from {render_parquet_scan([path])}")
        if _REPLACEMENT_TYPES.keys().isdisjoint(map(str, rows.types)):
            return path
        columns = {
            f"{name}::{_REPLACEMENT_TYPES.get(field.sql_type, field.sql_type)} as {name}"
            for fields in part.fields.values()
            for field in fields
            for name in [DUCKDB.quote_identifier(field.name)]
        }
        rows.select(", ".join(sorted(columns))).to_parquet(str(copy := copy_directory / f"{uuid4()}.parquet"))
        return copy


def _load_catalog(study: Study, target: SparkTarget, transfer: TableTransfer) -> Extract:
    """The loader finds tables and columns in a stub of each table: a Parquet file with its name, columns and no rows.

    Only `patients` keeps its rows, in the columns in use, because they decide how ids are compared.
    """
    schema = ".".join(map(SPARK.quote_identifier, str(study.data).split(".")))
    (stub_directory := transfer.directory / "catalog").mkdir()
    stub_study = study.model_copy(update={"data": str(stub_directory), "data_in_catalog": False})
    [tables] = target.execute(f"show tables in {schema}")
    relations = {name: f"{schema}.{SPARK.quote_identifier(name)}" for namespace, name, _ in tables if namespace}
    for name in relations:
        (stub_directory / name).touch()
    sources, problems = find_sources(stub_study)
    if problems:
        raise InputError(*problems)

    names = sorted({source.name for found in sources.values() for source in found})
    queries = {name: f"select /*+ repartition(1) */ * from {relations[name]} where false" for name in names}
    for source in sources.get("patients", []):
        [rows] = target.execute(f"show columns in {relations[source.name]}")
        header, specs = [name for (name,) in rows], get_column_specs(study, "patients", sources)
        indexes = sorted({index for spec in specs.values() for index in spec.find_indexes(header)})
        if columns := ", ".join(SPARK.quote_identifier(header[index]) for index in indexes):
            queries[source.name] = f"select /*+ repartition(1) */ {columns} from {relations[source.name]}"
    stub_files = transfer.export_queries({f"stub_{index}": queries[name] for index, name in enumerate(names)})
    for name, [path] in zip(names, stub_files.values(), strict=True):
        path.replace(stub_directory / name)

    extract = load_extract(stub_study, transfer.directory)
    results = target.execute(*(f"select count(*) from {relations[name]}" for name in names))
    row_counts = {name: int(rows[0][0]) for name, rows in zip(names, results, strict=True)}
    for table_name, table in extract.tables.items():
        table.parts = [
            replace(
                part,
                source=Source(part.source.path, model=f"{study.data}.{part.source.name}"),
                parquet=None,
                relation=relations[part.source.name],
                row_count=row_counts[part.source.name],
            )
            for part in table.parts
        ]
        if table_name != "patients" and table.input_table not in EVENT_TABLES:
            typed_rows = render_typed_rows(extract, table, SPARK)
            table.blank_columns = find_blank_columns(table, typed_rows, lambda query: target.execute(query)[0])
    return extract
