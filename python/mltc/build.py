"""Builds a study's warehouse on the engine that it names. Runs in a worker process."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from mltc.config import Study
from mltc.dbt.reuse import select_stale_nodes
from mltc.dbt.runner import build_on_duckdb, parse_project, select_by_name

_logger = logging.getLogger(__name__)


def build_warehouse(study: Study, warehouse: Path, select: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
    """Build the nodes that the dbt selectors `select` and `exclude` give; by default, all."""
    # A test is selected only if all the tables that it reads are.
    selection = ["--indirect-selection", "cautious"]
    selection += ["--select", *select] if select else []
    # dbt compiles an ephemeral model when another selects from it, so the unused layouts' models cost nothing.
    selection += ["--exclude", "mltc_trajectories.staging.*", *exclude]
    if study.engine == "spark":
        from mltc.spark import build_with_spark

        build_with_spark(study, warehouse, selection)
    else:
        build_on_duckdb(study, warehouse, parse_project(warehouse), selection)


def rebuild_warehouse(study: Study, warehouse: Path, previous_warehouse: Path, changes: set[str]) -> None:
    """Build `warehouse` from a copy of `previous_warehouse`, keeping the tables that `changes` do not affect."""
    manifest = parse_project(warehouse)
    if (stale_nodes := select_stale_nodes(manifest, changes)) is None:
        return build_warehouse(study, warehouse)
    _logger.info("Reusing the previous run's records: the inputs, code lists and cohort are unchanged")
    warehouse.touch(mode=0o600)
    shutil.copyfile(previous_warehouse, warehouse)
    build_on_duckdb(study, warehouse, manifest, select_by_name(stale_nodes))
