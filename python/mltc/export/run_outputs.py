"""The output directories of `mltc release`, and of `mltc run`, whose database analysts may have open."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from mltc.errors import OutputError
from mltc.export.output_directory import AtomicOutputDirectory
from mltc.warehouse import WAREHOUSE_NAME

REPORT_NAMES = ("report.html", "figures")
RELEASE_NAME = "release"

_LIST_OBJECTS = """
    select schema_name || '.' || table_name from duckdb_tables()
    union all
    select schema_name || '.' || view_name from duckdb_views() where not internal
"""


class ReleaseOutputDirectory(AtomicOutputDirectory):
    """Replacing a release requires `overwrite` unless `previous` has every release that it was compared with."""

    def __init__(
        self, directory: Path, names: Sequence[str], overwrite: bool = False, previous: Sequence[Path] = ()
    ) -> None:
        super().__init__(directory, names, overwrite)
        self._previous = [str(path.resolve()) for path in previous]

    def commit(self, **metadata: Any) -> None:
        previous_releases = self.manifest.get("previous_releases", {}) | dict.fromkeys(self._names, self._previous)
        super().commit(previous_releases=previous_releases, **metadata)

    def _validate_replacement(self) -> None:
        for name in self._names:
            recorded = self.manifest.get("previous_releases", {}).get(name, [])
            omitted = [path for path in recorded if path not in self._previous]
            if omitted and not self._overwrite and (self.directory / name).exists():
                raise OutputError(
                    f"{self.directory / name} was written with --previous {omitted[0]}, and its replacement would "
                    "lack that protection, so nothing was changed. Move it, choose another --out, or pass --overwrite."
                )
        super()._validate_replacement()


class RunOutputDirectory(ReleaseOutputDirectory):
    def __init__(self, directory: Path, overwrite: bool = False) -> None:
        # DuckDB would replay a write-ahead log of the old file into the new one, so the log is replaced too.
        names = [WAREHOUSE_NAME, f"{WAREHOUSE_NAME}.wal", *REPORT_NAMES, RELEASE_NAME]
        super().__init__(directory, names, overwrite)

    def commit(self, **metadata: Any) -> None:
        super().commit(warehouse_objects=_list_objects(self.draft / WAREHOUSE_NAME), **metadata)

    def _validate_replacement(self) -> None:
        # An idle writer has no log yet, and would later write one beside the new file. Opening fails on its lock.
        if (warehouse := self.directory / WAREHOUSE_NAME).is_file():
            _connect_read_only(warehouse).close()
        super()._validate_replacement()

    def _describe_conflict(self, name: str) -> str:
        description = super()._describe_conflict(name)
        if name == WAREHOUSE_NAME and name in self.manifest["files"]:
            with suppress(KeyError):
                if added := set(_list_objects(self.directory / name)) - set(self.manifest["warehouse_objects"]):
                    return f"{description} Added tables and views: {', '.join(sorted(added))}."
        return description


def _list_objects(warehouse: Path) -> list[str]:
    with _connect_read_only(warehouse) as connection:
        return [name for (name,) in connection.sql(_LIST_OBJECTS).fetchall()]


def _connect_read_only(warehouse: Path) -> duckdb.DuckDBPyConnection:
    try:
        # Without the prefix, DuckDB would look for an extension to read a file of another format.
        return duckdb.connect(f"duckdb:{warehouse}", read_only=True)
    except duckdb.Error:
        raise OutputError(
            f"{warehouse} is open for writing, so it cannot be replaced. Close that connection, or open it "
            "read-only. If no program has it open, it is not a readable DuckDB file: move or delete it."
        ) from None
