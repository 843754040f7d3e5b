"""Queries that decide how a table's values are read: its key types, its blank columns and its date order."""

from collections.abc import Callable
from typing import Any

from duckdb import DuckDBPyConnection

from mltc.errors import InputError
from mltc.load.dialects import DUCKDB
from mltc.load.parts import Part
from mltc.load.raw_tables import RawTable
from mltc.load.value_parsing import KeyStyle

_SAMPLE_ROW_COUNT = 20_000
# This many distinct leading numbers, with none above 12, are far more likely to be months than days.
_MIN_MONTH_COUNT = 8


def choose_key_styles(connection: DuckDBPyConnection, tables: dict[str, RawTable]) -> dict[str, KeyStyle]:
    """A key is an integer only if it is stored as one in every table."""
    families: dict[str, set[str]] = {}
    for table in tables.values():
        for column, spec in table.specs.items():
            if spec.type in ("key", "patient_id"):
                found = {field.family for part in table.parts for field in part.fields.get(column, ())}
                families.setdefault(column, set()).update({"text"} if column in table.mapping.values else found)
    styles: dict[str, KeyStyle] = {
        column: "integer" if found <= {"integer"} else "unpadded" for column, found in families.items()
    }
    if styles["patient_id"] != "integer" and _has_significant_leading_zeros(connection, tables["patients"].parts):
        if families["patient_id"] & {"integer", "float"}:
            raise InputError(
                "patients: some ids differ only in their leading zeros, and another table stores ids as "
                "numbers, which have lost them. Export every id as text."
            )
        styles["patient_id"] = "padded"
    return styles


def _has_significant_leading_zeros(connection: DuckDBPyConnection, parts: list[Part]) -> bool:
    ids = _select_column(parts, "patient_id")
    return bool(ids) and connection.sql(f"""
        select count(distinct digits) > count(distinct ltrim(digits, '0'))
        from (select regexp_extract(trim(value), '^[+]?([0-9]+)([.]0*)?$', 1) as digits from ({ids}))
        where digits != ''
    """).fetchall() == [(True,)]


def find_blank_columns(table: RawTable, typed_rows: str, fetch_rows: Callable[[str], Any]) -> list[str]:
    """The columns that hold only blanks and placeholders. A sample clears most, so few are scanned in full."""
    blank_columns = table.found_columns if any(part.row_count for part in table.parts) else []
    for limit in (" limit 2048", ""):
        if counts := [
            f"count(case when {column} is not null or {column}_problem != 'placeholder_date' then 1 end)"
            if table.specs[column].is_date
            else f"count(nullif(trim(cast({column} as string)), ''))"
            for column in blank_columns
        ]:
            [row] = fetch_rows(f"select {', '.join(counts)} from ({typed_rows}{limit}) as typed_rows")
            blank_columns = [column for column, count in zip(blank_columns, row, strict=True) if not int(count)]
    return blank_columns


def validate_date_order(connection: DuckDBPyConnection, table: RawTable) -> None:
    """Refuses month-first dates that would all pass as day-first, such as those rounded to the month."""
    for part in table.parts:
        for column, [field, *_] in part.fields.items():
            if not table.specs[column].is_date or field.family != "text":
                continue
            for limit in (_SAMPLE_ROW_COUNT, part.row_count):
                [(largest, distinct_count)] = connection.sql(f"""
                    select max(number), count(distinct number)
                    from (
                        select try_cast(regexp_extract(value, '^ *([0-9]{{1,2}})[-/.][0-9]+[-/.]', 1) as int) as number
                        from ({_select_column([part], column)} limit {limit})
                    )
                    where number > 0
                """).fetchall()
                if not largest or largest > 12:
                    break
            else:
                if distinct_count >= _MIN_MONTH_COUNT:
                    raise InputError(
                        f"no {column} in {part.source.name} starts with a number above 12, so the month may come "
                        "first. Give `date_format`, such as '%m/%d/%Y'."
                    )


def _select_column(parts: list[Part], column: str) -> str:
    return " union all ".join(
        f"select {DUCKDB.quote_identifier(field.name)}::varchar as value from {part.relation}"
        for part in parts
        for field in part.fields.get(column, ())
    )
