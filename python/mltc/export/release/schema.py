"""Writes a release into the warehouse, for analysts and for the models of a host project."""

from collections.abc import Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from mltc.export.release.model import WITHHELD
from mltc.export.release.protection import compute_digest, protect_results

_RESULT_DESCRIPTIONS = """
    select table_name, map(list(column_name), list(coalesce(comment, '')))
    from duckdb_columns()
    where database_name = current_database() and schema_name = replace(?, 'release', 'results')
    group by table_name
"""


def write_release_schema(
    connection: DuckDBPyConnection, schema: str, results: Mapping[str, DuckDBPyRelation]
) -> pa.Table:
    """Create the released tables in `schema`, with null for a withheld value. Return one row for each."""
    release = protect_results(connection, results)
    descriptions = dict(connection.execute(_RESULT_DESCRIPTIONS, [schema]).fetchall())
    digest, checks = compute_digest(release), []
    for name, table in release.tables.items():
        columns, withheld_count = {}, 0
        for column, rule in table.rules.items():
            values = [row[column] for row in table.listed_rows]
            withheld_count += values.count(WITHHELD)
            data_type = rule.added_as[0] if rule.added_as else table.schema.field(column).type
            columns[column] = pa.array([None if value is WITHHELD else value for value in values], data_type)
        target = f"{_quote(schema, '"')}.{name}"
        statements = [
            f"create or replace table {target} as from released_rows",
            f"comment on table {target} is '`results.{name}` as it may be released. Null may mean withheld.'",
            *(
                f"comment on column {target}.{_quote(column, '"')} is {_quote(text, "'")}"
                for column, text in table.describe_columns(descriptions.get(name, {})).items()
            ),
        ]
        connection.register("released_rows", pa.table(columns))
        connection.execute(";".join(statements))
        connection.unregister("released_rows")
        checks.append(
            {
                "table_name": name,
                "row_count": len(table.listed_rows),
                "withheld_count": withheld_count,
                "results_digest": digest,
            }
        )
    return pa.Table.from_pylist(checks)


def _quote(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
