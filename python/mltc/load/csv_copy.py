"""Copies the required columns of a CSV or TSV file to Parquet as text, and counts its malformed lines."""

import glob
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from duckdb import DuckDBPyConnection

from mltc.csv_reader import (
    DELIMITERS,
    NULL_VALUES,
    SAMPLE_LINE_COUNT,
    CsvDialect,
    CsvError,
    detect_dialect,
    open_text,
    split_line,
)
from mltc.load.column_mapping import ColumnSpecs, match_columns
from mltc.load.dialects import DUCKDB

_SPREADSHEET_MAX_LINES = 1_048_576


@dataclass(frozen=True)
class CsvCopy:
    """Column `i` of the file is `field_<i>` in the copy."""

    indexes: dict[str, list[int]]
    row_count: int
    malformed_count: int
    first_malformed_line: int | None
    error: str | None


def copy_csv(
    connection: DuckDBPyConnection,
    path: Path,
    target: Path,
    specs: ColumnSpecs,
    encoding: str,
    header: list[str] | None,
) -> CsvCopy:
    # DuckDB reads few encodings, and mishandles truncated gzip files and mixed line endings.
    utf8_path = target.with_suffix(".csv")
    try:
        with open_text(path, encoding) as original, utf8_path.open("w", encoding="utf-8", newline="\n") as utf8_file:
            lines = list(islice(original, SAMPLE_LINE_COUNT))
            dialect = _detect_dialect(lines, specs, header)
            indexes = match_columns(specs, dialect.header)
            utf8_file.writelines(lines)
            line_count = len(lines)
            while block := original.read(1 << 20) + original.readline():
                utf8_file.write(block)
                line_count += block.count("\n", 0, -1) + 1
        copy = _copy_rows(connection, utf8_path, target, dialect, indexes, is_quoted=True)
        # Tab-separated files are often unquoted, so a quote that breaks or joins lines may be a literal.
        if dialect.delimiter == "\t" and (
            copy.malformed_count or dialect.skip_line_count + copy.row_count < line_count
        ):
            unquoted_target = target.with_suffix(".unquoted")
            unquoted = _copy_rows(connection, utf8_path, unquoted_target, dialect, indexes, is_quoted=False)
            if copy.error or (unquoted.malformed_count, -unquoted.row_count) < (copy.malformed_count, -copy.row_count):
                unquoted_target.replace(target)
                copy = unquoted
    finally:
        utf8_path.unlink(missing_ok=True)
    if copy.error:
        raise CsvError(copy.error)
    return copy


def _detect_dialect(lines: list[str], specs: ColumnSpecs, header: list[str] | None) -> CsvDialect:
    dialect = detect_dialect(lines, lambda cells: sum(bool(spec.find_indexes(cells)) for spec in specs.values()))
    if not header:
        return dialect
    delimiter = max(DELIMITERS, key=lambda each: sum(len(split_line(line, each)) == len(header) for line in lines))
    first_row = [name.lower() for name in split_line(lines[0], delimiter)]
    return CsvDialect(delimiter, header, int(first_row in ([], [name.lower() for name in header])))


def _copy_rows(
    connection: DuckDBPyConnection,
    path: Path,
    target: Path,
    dialect: CsvDialect,
    indexes: dict[str, list[int]],
    is_quoted: bool,
) -> CsvCopy:
    fields = [f"field_{index}" for index in range(len(dialect.header))]
    values = fields if is_quoted else list(map(_unquote, fields))
    selected = [f"{values[index]} as {fields[index]}" for index in sorted(set().union(*indexes.values()))]
    is_filled = [f"trim({value}) != ''" for value in values]
    # Files joined with `cat` repeat their header.
    is_header = [
        f"{value} is not distinct from {DUCKDB.quote_literal(name)}"
        for value, name in zip(values, dialect.header, strict=True)
        if name
    ]
    connection.execute("drop table if exists temp.reject_errors; drop table if exists temp.reject_scans")
    # Nothing is left to DuckDB's sniffer, which can silently drop valid rows.
    [(row_count,)] = connection.execute(
        f"""
        copy (
            select {", ".join(selected)}
            from read_csv(
                $path, auto_detect = false, header = false, skip = $skip, delim = $delimiter, quote = $quote,
                escape = $quote, new_line = '\\n', columns = $columns, nullstr = $null_values, store_rejects = true,
                hive_partitioning = false
            )
            where case
                when {" and ".join(is_header[-2:])} then false
                when {is_filled[0]} then true
                else {" or ".join(is_filled)}
            end
        ) to $target (format parquet)
        """,
        {
            "path": glob.escape(str(path)),
            "target": str(target),
            "skip": dialect.skip_line_count,
            "delimiter": dialect.delimiter,
            "quote": '"' if is_quoted else "",
            "columns": dict.fromkeys(fields, "varchar"),
            "null_values": list(NULL_VALUES),
        },
    ).fetchall()
    [(malformed_count, first_line, open_quote_line, last_text)] = connection.sql(r"""
        select
            count(distinct line),
            min(line),
            min(line) filter (where contains(trim(csv_line, chr(10)), chr(10))),
            arg_max(trim(csv_line, chr(10)), line)
        from reject_errors
        where not regexp_full_match(csv_line, '[\s,;|]*')
    """).fetchall()
    error = None
    if open_quote_line:
        error = f"line {open_quote_line} has a quotation mark that is not closed, and hides later lines."
    elif last_text and _ends_with(path, f"\n{last_text}".encode()):
        error = "the last row is incomplete, so the file may be truncated. Copy it again."
    elif dialect.skip_line_count + row_count == _SPREADSHEET_MAX_LINES:
        error = (
            f"exactly {_SPREADSHEET_MAX_LINES:,} lines, where a spreadsheet truncates a file. Export it again "
            "without one. If it is complete, add an empty line at the top."
        )
    return CsvCopy(indexes, row_count + malformed_count, malformed_count, first_line, error)


def _unquote(field: str) -> str:
    inner = f"""replace({field}[2:-2], '""', '"')"""
    is_null = f"list_contains([{DUCKDB.quote_literals(NULL_VALUES)}], {inner})"
    return f"""case when {field} like '"%"' then if({is_null}, null, {inner}) else {field} end"""


def _ends_with(path: Path, suffix: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(suffix)))
        return file.read() == suffix
