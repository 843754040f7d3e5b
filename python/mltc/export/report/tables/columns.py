"""A table of the page, with its cells formatted, and the column types that tables are declared with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from mltc.export.report.formatting import format_interval, format_p_value, format_with_details
from mltc.export.report.source import ReportSource, Row

# These limits keep the page under 15 MB, and the release's page short enough to check.
MAX_ROWS, MAX_RELEASE_ROWS = 2000, 25


@dataclass(frozen=True)
class Column:
    """A column is omitted when `key` is absent or null in every row."""

    label: str
    key: str
    format_cell: Callable[[Row], str | None]
    is_numeric: bool = True


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[list[str]]
    total_row_count: int


def build_table(
    source: ReportSource,
    rows: Iterable[Row],
    *columns: Column,
    max_rows: int = MAX_ROWS,
    max_release_rows: int = MAX_RELEASE_ROWS,
    sort_key: Callable[[Row], Any] | None = None,
) -> Table:
    """Format the first `max_rows` of `rows`, reordered by `sort_key`."""
    rows = list(rows)
    shown = rows[: max_release_rows if source.is_release else max_rows]
    if sort_key:
        shown.sort(key=sort_key)
    present = [column for column in columns if any(row.get(column.key) is not None for row in shown)]

    def format_cell(column: Column, row: Row) -> str:
        if row.get(column.key) is None:
            return source.get_null_text(row, column.key)
        return column.format_cell(row) or source.null_text

    return Table(present, [[format_cell(column, row) for column in present] for row in shown], len(rows))


def join_rows(rows: Iterable[Row], others: Iterable[Row], *key_columns: str) -> list[Row]:
    """Left join `others`. Where a column is in both, `rows` takes precedence."""
    by_key = {tuple(other[column] for column in key_columns): other for other in others}
    return [by_key.get(tuple(row[column] for column in key_columns), {}) | row for row in rows]


def text_column(label: str, key: str, format_value: Callable[[Any], str] = str) -> Column:
    return Column(label, key, lambda row: format_value(row[key]), is_numeric=False)


def boolean_column(label: str, key: str) -> Column:
    return text_column(label, key, lambda value: "Yes" if value else "No")


def number_column(label: str, key: str, template: str = "{:,}") -> Column:
    return Column(label, key, lambda row: template.format(row[key]))


def percent_column(label: str, count_key: str, percent_key: str) -> Column:
    return Column(label, count_key, lambda row: format_with_details(row, count_key, "{:,}", [percent_key], "{:.1f}%"))


def mean_column(label: str, measure: str) -> Column:
    mean, sd = f"mean_{measure}", f"sd_{measure}"
    return Column(f"{label} (SD)", mean, lambda row: format_with_details(row, mean, "{:.1f}", [sd], "{:.1f}"))


def interval_column(label: str, key: str, template: str = "{:.2f}") -> Column:
    return Column(f"{label} (95% CI)", key, lambda row: format_interval(row, key, template))


def p_value_column(source: ReportSource, label: str, key: str) -> Column:
    if source.is_release:
        return number_column(label, f"{key}_band", "{}")
    return Column(label, key, lambda row: format_p_value(row[key]))


def stratum_column(source: ReportSource) -> Column:
    return text_column("Stratum", "stratum", source.get_stratum_name)


def cluster_column(source: ReportSource) -> Column:
    return Column("Cluster", "cluster", source.get_cluster_label, is_numeric=False)


def step_column(source: ReportSource, label: str) -> Column:
    def format_step(row: Row) -> str:
        return f"{source.get_name(row['from_condition'])} → {source.get_name(row['to_condition'])}"

    return Column(label, "from_condition", format_step, is_numeric=False)
