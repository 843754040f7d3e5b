"""Writes batches of tables as the files of a synthetic extract, with its study file."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from mltc.errors import SettingError
from mltc.export.output_directory import AtomicOutputDirectory

MAX_PATIENTS = 50_000_000
MAX_RECORDS_PER_PATIENT = 500
BATCH_PATIENT_COUNT = 50_000

_ROW_GROUP_SIZE = 245_760
_CSV_OPTIONS = {
    "csv": csv.WriteOptions(),
    "txt": csv.WriteOptions(delimiter="\t", eol="\r\n", quoting_style="none", quoting_header="none"),
}
_NOTICE = "SYNTHETIC DATA: it describes no real person, and its results are not findings."


def validate_size(patient_count: int, records_per_patient: int | None) -> None:
    if not 1 <= patient_count <= MAX_PATIENTS:
        raise SettingError(f"patients must be from 1 to {MAX_PATIENTS:,}; got {patient_count:,}.")
    if records_per_patient is not None and not 1 <= records_per_patient <= MAX_RECORDS_PER_PATIENT:
        raise SettingError(
            f"records per patient must be from 1 to {MAX_RECORDS_PER_PATIENT}; got {records_per_patient:,}."
        )


def write_files(
    directory: Path,
    batches: Iterator[dict[str, pa.Table]],
    file_format: str,
    settings: dict[str, str],
    origin: str,
    text_files: dict[str, str],
    overwrite: bool,
) -> Path:
    """Write `extract/`, `study.yml` and `text_files` atomically, and return the path of the study file."""
    if file_format not in ("parquet", *_CSV_OPTIONS):
        raise SettingError(f"format must be parquet, csv or txt; got {file_format!r}.")
    study = f"# {_NOTICE}\n# Written by {origin}.\n" + "".join(f"{name}: {value}\n" for name, value in settings.items())
    marker = f"{_NOTICE}\nWhile this file exists, every result from this directory is marked synthetic.\n"
    with AtomicOutputDirectory(directory, ["extract", "study.yml", "truth.csv"], overwrite) as output:
        (output.draft / "extract").mkdir()
        _write_tables(output.draft / "extract", file_format, batches)
        for name, text in (text_files | {"study.yml": study, "extract/SYNTHETIC.txt": marker}).items():
            (output.draft / name).write_text(text, encoding="utf-8")
        output.commit()
    return directory / "study.yml"


def _write_tables(directory: Path, file_format: str, batches: Iterator[dict[str, pa.Table]]) -> None:
    with ExitStack() as stack:
        writers = {}
        for tables in batches:
            for name, table in tables.items():
                rows = _format_dates_day_first(table) if file_format == "txt" else table
                if name not in writers:
                    writers[name] = stack.enter_context(_open_writer(directory / name, file_format, rows.schema))
                writers[name].write_table(rows, _ROW_GROUP_SIZE)


def _open_writer(stem: Path, file_format: str, schema: pa.Schema) -> parquet.ParquetWriter | csv.CSVWriter:
    path = f"{stem}.{file_format}"
    if file_format in _CSV_OPTIONS:
        return csv.CSVWriter(path, schema, write_options=_CSV_OPTIONS[file_format])
    # Without the Arrow schema, readers see dictionary columns as plain text.
    text_columns = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    return parquet.ParquetWriter(path, schema, use_dictionary=text_columns, store_schema=False)


def _format_dates_day_first(table: pa.Table) -> pa.Table:
    def format_column(column: pa.ChunkedArray) -> pa.Array:
        # strftime is slow, so it formats each distinct date once.
        distinct = column.unique()
        return pc.strftime(distinct, "%d/%m/%Y").take(pc.index_in(column, distinct))

    columns = [format_column(column) if column.type == pa.date32() else column for column in table.columns]
    return pa.table(columns, names=table.column_names)
