"""The rows of the `input_tables` model: what was found of each raw table."""

from typing import Any

import pyarrow as pa

from mltc.load.layouts import INPUT_TABLES, LAYOUTS
from mltc.load.raw_tables import Extract, RawTable
from mltc.load.sources import Source, get_data_path

_COUNTS = dict.fromkeys(("byte_count", "row_count", "malformed_count", "first_malformed_line"), pa.int64())
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("source_table", "input_table", "layout", "filtered_by"), pa.string()),
        **dict.fromkeys(("is_lookup", "is_found", "is_synthetic"), pa.bool_()),
        **dict.fromkeys(("found_columns", "blank_columns"), pa.list_(pa.string())),
        **dict.fromkeys(("record_count", "malformed_count"), pa.int64()),
        "files": pa.list_(pa.struct({"file": pa.string(), **_COUNTS})),
    }
)


def build_inventory(extract: Extract) -> pa.Table:
    return pa.Table.from_pylist([_describe_table(extract, *item) for item in extract.tables.items()], _SCHEMA)


def _describe_table(extract: Extract, name: str, table: RawTable) -> dict[str, Any]:
    spec = LAYOUTS[extract.study.layout].get(name)
    record_count = malformed_count = 0
    for part in table.parts:
        # Each wide diagnosis column gives a record.
        records_per_row = max(map(len, part.fields.values())) * (spec.records_per_row if spec else 1)
        record_count += part.row_count * records_per_row
        malformed_count += part.malformed_count * records_per_row
    return {
        "source_table": name,
        "input_table": table.input_table,
        "layout": extract.study.layout,
        "filtered_by": extract.filtered_by,
        "is_lookup": table.input_table not in INPUT_TABLES,
        "is_found": bool(table.parts),
        "is_synthetic": extract.is_synthetic,
        "found_columns": table.provided_columns,
        "blank_columns": [table.specs[column].names[0] for column in table.blank_columns],
        "record_count": record_count,
        "malformed_count": malformed_count,
        "files": [
            {
                "file": _format_source(extract, part.source),
                "byte_count": None if part.source.model else part.source.path.stat().st_size,
                "row_count": part.row_count,
                "malformed_count": part.malformed_count,
                "first_malformed_line": part.first_malformed_line,
            }
            for part in table.parts
        ],
    }


def _format_source(extract: Extract, source: Source) -> str:
    if source.model:
        return source.model
    if source.table:
        return f"{source.path.name}: {source.name}"
    data = get_data_path(extract.study)
    return (source.path.relative_to(data) if source.path.is_relative_to(data) else source.path).as_posix()
