"""The directory that goes to an output checker."""

import logging
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from mltc.config.release import validate_table_names
from mltc.errors import SettingError, WarehouseError
from mltc.export.release.files import select_rows, write_note, write_table
from mltc.export.release.model import WITHHELD, CountId, Record, Release, Row, Table
from mltc.export.release.previous import PreviousRelease
from mltc.export.release.protection import compute_digest, protect_results
from mltc.warehouse import Warehouse, open_warehouse

_logger = logging.getLogger(__name__)


def write_release(
    warehouse_path: Path, directory: Path, *, previous: Sequence[Path] = (), table_names: Sequence[str] | None = None
) -> None:
    """Fill the new `directory` by applying the disclosure rules to `results`.

    `previous` holds earlier releases of the study. `table_names` overrides the study's `release_tables`.
    """
    # dbt imports this package, and need not wait for matplotlib.
    from mltc.export.report import write_release_page

    with open_warehouse(warehouse_path) as warehouse:
        release, selection = prepare_release(warehouse, previous, table_names)
        table_descriptions, column_descriptions = warehouse.list_tables("results"), warehouse.list_columns("results")
    directory.mkdir(parents=True)
    page_files = write_release_page(
        {table.name: list(map(_to_record, rows)) for table, rows in selection.items()}, directory
    )
    files = {file.path.as_posix(): file.description for file in page_files}
    for table, rows in selection.items():
        for name, row_count in write_table(table, rows, directory):
            files[name] = (
                f"{row_count:,} rows of `results.{table.name}`. In that table: {table_descriptions[table.name]}"
            )
    write_note(
        directory,
        release,
        files,
        {table.name: table.describe_columns(column_descriptions[table.name]) for table in selection},
    )


def prepare_release(
    warehouse: Warehouse, previous: Sequence[Path] = (), table_names: Collection[str] | None = None
) -> tuple[Release, Mapping[Table, list[Row]]]:
    """Return the release of the warehouse, and the rows to export."""
    try:
        validate_table_names(table_names or ())
    except ValueError as error:
        raise SettingError(f"--tables: {error}") from None
    earlier_releases = list(map(PreviousRelease, previous))
    warehouse.require_tables("release", "checks")
    results = {name: warehouse.connection.table(f"results.{name}") for name in warehouse.list_tables("results")}
    release = protect_results(warehouse.connection, results)
    _validate_digest(warehouse, release)
    if table_names is None:
        table_names = release.facts.get("release_tables", ())
    selection = select_rows(release, table_names)

    restricted: set[CountId] = set()
    for earlier in earlier_releases:
        earlier.validate_settings(release)
        restricted.update(earlier.find_restricted_counts(selection))
    # A name that now has twice the threshold cannot have gained only a few patients since it was too rare to show.
    naming_multiple = 2 if any(earlier.has_other_names(release) for earlier in earlier_releases) else 1
    if restricted or naming_multiple > 1:
        release = protect_results(warehouse.connection, results, release, restricted, naming_multiple)
        selection = select_rows(release, table_names)
        _logger.warning("%d values are withheld because their change since --previous could be small.", len(restricted))
    return release, selection


def _validate_digest(warehouse: Warehouse, release: Release) -> None:
    """A failed `dbt build` can leave tables of two builds, whose differences no rule has seen."""
    # Another version reads other rows, and so computes another digest.
    is_same_version = release.facts["mltc-trajectories"] == version("mltc-trajectories")
    if is_same_version and "results_digest" in warehouse.list_columns("release")["checks"]:
        [(digest,)] = warehouse.connection.sql("select any_value(results_digest) from release.checks").fetchall()
        if digest != compute_digest(release):
            raise WarehouseError(
                f"{warehouse.path}: `results` has changed since the release was built. "
                "Build the whole study again, with `mltc run` or `dbt build`."
            )


def _to_record(row: Row) -> Record:
    values = {column: row[column] for column in row.table.rules}
    blank_columns = {column for column, value in values.items() if value is None}
    return {column: None if value is WITHHELD else value for column, value in values.items()} | {
        "blank_columns": blank_columns
    }
