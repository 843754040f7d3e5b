"""Opens a warehouse read-only, under the documented schema names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from mltc.errors import OutputError, WarehouseError
from mltc.temporary_directory import create_temp_directory

WAREHOUSE_NAME = "warehouse.duckdb"

# A host dbt project chooses its own schema names. Each is identified by tables that only it contains.
_IDENTIFYING_TABLES = {
    "patient": ["cohort", "first_diagnoses"],
    "results": ["provenance", "input_files"],
    "release": ["provenance", "checks"],
}


class Warehouse:
    """On `connection`, `patient.x`, `results.x` and `release.x` resolve whatever the schemas are named."""

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self.path = path
        self.connection = connection
        self._schemas = {schema: self._resolve_schema(schema) for schema in _IDENTIFYING_TABLES}
        if all(schema == stored_name for schema, stored_name in self._schemas.items()):
            connection.execute("use warehouse")
            return
        for schema, stored_name in self._schemas.items():
            connection.execute(f"create schema {schema}")
            for table in map(_quote, self.list_tables(schema)):
                connection.execute(f"create view {schema}.{table} as from warehouse.{_quote(stored_name)}.{table}")

    def list_tables(self, schema: str) -> dict[str, str]:
        """Return the description of each table and view in `schema`, by name."""
        rows = self.connection.execute(
            """
            select table_name, coalesce(table_comment, '') from information_schema.tables
            where table_catalog = 'warehouse' and table_schema = ?
            order by table_name
            """,
            [self._schemas.get(schema, schema)],
        )
        return dict(rows.fetchall())

    def list_columns(self, schema: str) -> dict[str, dict[str, str]]:
        """Return `{table: {column: description}}` for `schema`, with columns in their stored order."""
        rows = self.connection.execute(
            """
            select table_name, map(
                list(column_name order by column_index), list(coalesce(comment, '') order by column_index)
            )
            from duckdb_columns()
            where database_name = 'warehouse' and schema_name = ?
            group by table_name
            order by table_name
            """,
            [self._schemas.get(schema, schema)],
        )
        return dict(rows.fetchall())

    def require_tables(self, schema: str, *tables: str) -> None:
        """Raise WarehouseError unless `schema` contains all of `tables`."""
        if missing := sorted(set(tables) - self.list_tables(schema).keys()):
            raise WarehouseError(f"{self.path}: table {schema}.{missing[0]} is missing. Build the whole study first.")

    def _resolve_schema(self, schema: str) -> str:
        rows = self.connection.execute(
            """
            select table_schema from information_schema.tables
            where table_catalog = 'warehouse'
            group by table_schema
            having list_has_all(list(table_name), ?)
            order by table_schema
            """,
            [_IDENTIFYING_TABLES[schema]],
        )
        candidates = [name for (name,) in rows.fetchall()]
        if len(candidates) > 1:
            raise WarehouseError(
                f"{self.path}: found {len(candidates)} `{schema}` schemas ({', '.join(candidates)}); expected one. "
                "Drop the stale schema, or build each dbt target into its own file."
            )
        return candidates[0] if candidates else schema


@contextmanager
def open_warehouse(path: Path) -> Iterator[Warehouse]:
    """Open a warehouse file, or the one in an output directory."""
    if path.is_dir():
        path /= WAREHOUSE_NAME
    if not path.is_file():
        raise WarehouseError(f"{path}: no such warehouse. Give the output directory or .duckdb file of a run.")
    literal = str(path.absolute()).replace("'", "''")
    with ExitStack() as stack:
        try:
            spill_directory = str(stack.enter_context(create_temp_directory(path.absolute().parent)) / "spill")
        except OutputError:
            # The directory is read-only. An empty value disables spilling, so no patient data is written elsewhere.
            spill_directory = ""
        connection = stack.enter_context(
            duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill_directory})
        )
        try:
            connection.execute(f"attach '{literal}' as warehouse (type duckdb, read_only)")
            warehouse = Warehouse(path, connection)
        except duckdb.Error as error:
            raise WarehouseError(f"{path} is not a warehouse, or another program is writing to it: {error}") from None
        yield warehouse


def _quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
