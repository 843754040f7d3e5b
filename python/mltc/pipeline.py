"""A whole run: build the warehouse, render the report and the release, then replace the previous outputs."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from mltc.build import build_warehouse, rebuild_warehouse
from mltc.config import Study
from mltc.config.loader import read_settings, validate_study
from mltc.dbt.environment import build_dbt_environment
from mltc.dbt.reuse import compute_fingerprint, list_changes
from mltc.temporary_directory import remove_abandoned_directories
from mltc.worker import Worker

if TYPE_CHECKING:
    from mltc.results import Results

_logger = logging.getLogger(__name__)


def run_study(
    study: str | PathLike[str] | Mapping[str, Any] | None,
    output_directory: str | PathLike[str],
    *,
    overwrite: bool = False,
    **overrides: Any,
) -> Results:
    """Run a study as `mltc run` does, and return its results.

    Args:
        study: The path of a study file, a mapping of settings, or None for the synthetic cohort.
        output_directory: Receives `warehouse.duckdb`, `report.html`, `figures/` and `release/`.
        overwrite: Discard files and tables that were added to or edited in the previous outputs.
        **overrides: Settings that replace the study's, such as `min_trajectory_patients=20`.

    Raises:
        StudyError: The settings, inputs or output directory are invalid. The previous outputs are unchanged.
    """
    given = study if isinstance(study, Mapping) else read_settings(None if study is None else Path(study))
    # An override may be a Path, a date or a NumPy number, where a study file has text.
    config = validate_study({**given, **to_jsonable_python(overrides, fallback=str)})
    # The worker imports dbt while this process imports DuckDB and checks the outputs.
    with Worker("dbt.cli.main", environment=build_dbt_environment(config)) as builder:
        _write_outputs(config, Path(output_directory), overwrite, builder)

    from mltc.results import open_results

    return open_results(output_directory)


def _write_outputs(study: Study, directory: Path, overwrite: bool, builder: Worker) -> None:
    from mltc.export.run_outputs import RELEASE_NAME, RunOutputDirectory
    from mltc.warehouse import WAREHOUSE_NAME

    remove_abandoned_directories(study.study_folder)
    fingerprint = compute_fingerprint(study)
    # Workers exit before the transaction does, so that none is writing when the draft is deleted.
    with RunOutputDirectory(directory, overwrite) as output, builder:
        warehouse = output.draft / WAREHOUSE_NAME
        if (previous := output.manifest.get("fingerprint")) and output.is_unmodified(WAREHOUSE_NAME):
            changes = list_changes(previous, fingerprint)
            builder.submit(rebuild_warehouse, study, warehouse, directory / WAREHOUSE_NAME, changes)
        else:
            builder.submit(build_warehouse, study, warehouse)

        # matplotlib is imported here, and then by the second worker, on the core that dbt leaves idle.
        from mltc.export.release import write_release
        from mltc.export.report import write_report

        with Worker("mltc.export.report", "mltc.export.release") as release_writer:
            builder.wait_for_result()
            _logger.info("Writing the report and the release")
            release_writer.submit(write_release, warehouse, output.draft / RELEASE_NAME)
            write_report(warehouse, output.draft)
            release_writer.wait_for_result()
        # Tables built from an input that changed during the run must not be reused.
        output.commit(fingerprint=fingerprint if fingerprint == compute_fingerprint(study) else None)
