"""Makes one source scannable, and finds the fields that hold each column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb

from mltc.errors import InputError
from mltc.load.column_mapping import ColumnSpecs, match_columns
from mltc.load.connection import describe_read_error
from mltc.load.csv_copy import copy_csv
from mltc.load.dialects import DUCKDB, render_parquet_scan
from mltc.load.sources import Source
from mltc.load.value_parsing import TypeFamily

_TYPE_FAMILIES: dict[TypeFamily, str] = {
    "text": "VARCHAR",
    "integer": r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT|DECIMAL\((\d|1[0-8]),0\)",
    "float": r"FLOAT|DOUBLE|DECIMAL\(\d+,[1-9]\d*\)",
    "date": "DATE|TIMESTAMP(_[A-Z]+)?",
    "instant": "TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS",
}
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Field:
    name: str
    sql_type: str

    @property
    def family(self) -> TypeFamily:
        return next((name for name, pattern in _TYPE_FAMILIES.items() if re.fullmatch(pattern, self.sql_type)), "other")


@dataclass(frozen=True)
class Part:
    """One source. A host model has no `parquet`, and is scanned through `relation`."""

    source: Source
    parquet: Path | None
    relation: str
    fields: dict[str, tuple[Field, ...]]
    row_count: int
    malformed_count: int = 0
    first_malformed_line: int | None = None


@dataclass(frozen=True)
class PartReader:
    connection: duckdb.DuckDBPyConnection
    specs: ColumnSpecs
    encoding: str
    header: list[str] | None
    model_relations: Mapping[str, str]

    def read_part(self, source: Source, copy_path: Path) -> Part:
        """Parquet files and host models are scanned in place; any other source is written to `copy_path`."""
        try:
            if source.model:
                if source.model not in self.model_relations:
                    raise InputError("`model` needs `dbt build` in the project that defines it.")
                return self._describe_part(source, None, self.model_relations[source.model])
            if source.table:
                self._copy_table(source.path, source.table, copy_path)
                return self._describe_part(source, copy_path, render_parquet_scan([copy_path]))
            with source.path.open("rb") as file:
                signature = file.read(4)
            if signature == b"PAR1" or source.path.suffix.lower() == ".parquet":
                return self._describe_part(source, source.path, render_parquet_scan([source.path]))
            if signature in _ARCHIVE_SIGNATURES:
                raise InputError("a workbook or zip archive. Save the table as CSV or Parquet.")
            return self._copy_csv(source, copy_path)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        except (OSError, duckdb.Error) as error:
            raise InputError(f"{source.name} could not be read: {describe_read_error(error)}") from None

    def _copy_csv(self, source: Source, copy_path: Path) -> Part:
        copy = copy_csv(self.connection, source.path, copy_path, self.specs, self.encoding, self.header)
        fields = {
            column: tuple(Field(f"field_{index}", "VARCHAR") for index in indexes)
            for column, indexes in copy.indexes.items()
        }
        relation = render_parquet_scan([copy_path])
        return Part(
            source, copy_path, relation, fields, copy.row_count, copy.malformed_count, copy.first_malformed_line
        )

    def _copy_table(self, database: Path, table: tuple[str, str], copy_path: Path) -> None:
        self.connection.execute(f"attach {DUCKDB.quote_literal(str(database))} as mltc_extract (read_only)")
        try:
            rows = self.connection.sql(f"from mltc_extract.{'.'.join(map(DUCKDB.quote_identifier, table))}")
            columns = [
                # Parquet would store a 128-bit integer as a float.
                f"{name}::varchar as {name}" if "HUGEINT" in str(rows.types[index]) else name
                for index in sorted(set().union(*match_columns(self.specs, rows.columns).values()))
                for name in [DUCKDB.quote_identifier(rows.columns[index])]
            ]
            rows.select(", ".join(columns)).to_parquet(str(copy_path))
        finally:
            self.connection.execute("detach mltc_extract")

    def _describe_part(self, source: Source, parquet: Path | None, relation: str) -> Part:
        rows = self.connection.sql(f"from {relation}")
        fields = {
            column: tuple(Field(rows.columns[index], str(rows.types[index])) for index in indexes)
            for column, indexes in match_columns(self.specs, rows.columns).items()
        }
        return Part(source, parquet, relation, fields, _validate_fields(rows, set().union(*fields.values())))


def _validate_fields(rows: duckdb.DuckDBPyRelation, fields: set[Field]) -> int:
    """Returns the row count. Decodes the values here, because the error of a dbt model would quote them."""
    checks = {}
    for field in sorted(fields, key=lambda field: field.name):
        name = DUCKDB.quote_identifier(field.name)
        if field.family == "text":
            # Never true, but the file's statistics cannot answer it.
            checks[f"sum(strlen({name})) < 0"] = ""
        elif field.sql_type.startswith("TIMESTAMP"):
            checks[f"bool_or(abs(epoch_us({name})::double) > 9e18)"] = (
                f"{field.name} has a timestamp that is out of range. Export it as dates."
            )
        elif field.sql_type == "FLOAT":
            checks[f"bool_or({name} between 2 ** 24 and 1e38)"] = (
                f"{field.name} holds 4-byte floats, which have lost the last digits of numbers above 2^24. "
                "Export it again from the source, as integers or text."
            )
    [(row_count, *failures)] = rows.aggregate(", ".join(["count(*)", *checks])).fetchall()
    for message, has_failed in zip(checks.values(), failures, strict=True):
        if has_failed:
            raise InputError(message)
    return row_count
